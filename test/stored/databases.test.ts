/** The databases' layouts, loaded without the engines. Postgres is in test/interop/storage-postgres.test.ts. */
import { join } from 'node:path';
import { DynamoDBClient, PutItemCommand } from '@aws-sdk/client-dynamodb';
import { build } from 'esbuild';
import Database from 'libsql';
import { Miniflare } from 'miniflare';
import { describe, expect, onTestFinished, test } from 'vitest';
import { awsSettings } from '../../core/storage/engines/aws.ts';
import { ROOT } from '../rig/cache.ts';
import { startDynamoDb } from '../rig/dynamodb.ts';
import { tempDir } from '../rig/temp.ts';
import { closingOpener, expectSetupError, text, WHOLE } from '../storage/contract.ts';
import { decode, encode } from '../storage/wire.ts';
import { expectStoredBlobs, expectStoredJournal, layout } from './layouts.ts';

const open = closingOpener();
const TO_VERSION_2 = 'UPDATE wadi_schema SET version = 2';
const NEWER = /schema version 2 needs a newer Wadi/;

describe('SQLite', () => {
  function load(more = '') {
    const folder = tempDir();
    onTestFinished(folder.remove);
    const path = join(folder.path, 'wadi.db');
    const database = new Database(path);
    database.exec(layout('sqlite.sql') + more);
    database.close();
    return open({ storageEngine: `sqlite://${path}`, env: {} });
  }

  test('version 1 is read and added to', async () => {
    const { blobs, journal } = await load();
    await expectStoredBlobs(blobs);
    await expectStoredJournal(journal, 'bucket');
  });

  test('a later version is refused', () => expectSetupError(load(TO_VERSION_2), NEWER));
});

describe('DynamoDB', () => {
  async function load(changes = {}) {
    const { url, env, endpoint, stop } = await startDynamoDb();
    onTestFinished(stop);
    const client = new DynamoDBClient(awsSettings(env, endpoint));
    for (const item of JSON.parse(layout('dynamodb.json'))) {
      const Item = { ...item, entry: { B: Buffer.from(item.entry.B, 'base64') }, ...changes };
      await client.send(new PutItemCommand({ TableName: 'wadi', Item }));
    }
    client.destroy();
    return async (path = '') => (await open({ storageEngine: 'memory://', journal: url + path, env })).journal;
  }

  test('version 1 is read and added to', async () => {
    const journalAt = await load();
    await expectStoredJournal(await journalAt(), 'dynamodb://wadi/wadi');
    expect(text(await (await journalAt('/team/kafka')).get(1, WHOLE))).toBe('other');
  });

  test.for([
    ['a later version', { N: '2' }, NEWER],
    ['an item without a version', undefined, /an item has no schema version/],
  ] as const)('%s is refused', async ([, v, message]) => {
    const journal = await (await load({ v }))();
    await expectSetupError(journal.read(1, 10, 10), message);
    await expectSetupError(journal.get(9, WHOLE), message);
  });
});

describe('a Durable Object', () => {
  async function load(more = '') {
    const { outputFiles } = await build({
      entryPoints: [join(ROOT, 'test/stored/object-worker.ts')],
      bundle: true,
      write: false,
      format: 'esm',
      external: ['node:*'],
    });
    const miniflare = new Miniflare({
      cf: false,
      host: '127.0.0.1',
      modules: [{ type: 'ESModule', path: 'worker.js', contents: outputFiles[0].text }],
      compatibilityDate: '2026-04-01',
      compatibilityFlags: ['nodejs_compat'],
      bindings: { SQL: layout('durable-object.sql') + more },
      durableObjects: { JOURNAL: { className: 'StoredObject', useSQLite: true } },
    });
    onTestFinished(() => miniflare.dispose());
    async function call(member?: string, ...args: unknown[]) {
      const body = encode({ cluster: 'wadi', port: 'object', member, args });
      const { value, error } = decode(await (await fetch(await miniflare.ready, { method: 'POST', body })).text());
      if (error) throw new Error(error);
      return value;
    }
    const methods = ['append', 'read', 'get', 'trim'].map((name) => [name, call.bind(null, name)]);
    return { journal: { ...(await call()), ...Object.fromEntries(methods) }, miniflare };
  }

  test('version 1 is read and added to', async () => {
    const { journal, miniflare } = await load();
    const namespace: any = await miniflare.getDurableObjectNamespace('JOURNAL');
    await expectStoredJournal(journal, `durable-object:${namespace.idFromName('wadi')}`);
  });

  test('a later version is refused', async () => {
    const { journal } = await load(TO_VERSION_2);
    const refusal = 'StorageSetupError: The Durable Object journal: schema version 2 needs a newer Wadi';
    await expect(journal.read(1, 10, 10)).rejects.toThrow(refusal);
    await expect(journal.append(11, [])).rejects.toThrow(refusal);
  });
});
