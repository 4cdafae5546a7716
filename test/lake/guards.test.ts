/** What keeps records from being lost before their table, and a table that is stuck from running up a bill. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import {
  applyUpdates,
  blankMetadata,
  currentSnapshot,
  type Metadata,
  parseIceberg,
  stringifyIceberg,
} from '../../core/lake/iceberg/metadata.ts';
import { lakeBlobs } from '../../core/lake/target.ts';
import { DeleteRecords } from '../../core/protocol/messages/delete-records.ts';
import { memoryBlobs } from '../../core/storage/engines/memory.ts';
import { createApp } from '../../functions/app.ts';
import { DAY, MINUTE, rigFor } from '../broker/rig.ts';
import { range, readRows } from './rig.ts';

const env = { LAKE: 'iceberg', LAKE_INTERVAL: '10m', RETENTION_CHECK_INTERVAL: '1s' };

test('old records of a topic that has just got its schema reach the table before retention takes them', async (context) => {
  const { client, cluster, pass, now } = await rigFor(context, { env });
  await client.createTopic('t');
  await pass(1000);
  const registered = await createApp({ cluster: () => cluster, openTo: 'anyone' }).request(
    '/subjects/t-value/versions',
    { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"schema":"\\"int\\""}' },
  );
  expect(registered.status).toBe(200);
  await client.produce('t', [{ value: Uint8Array.of(0, 0, 0, 0, 1, 2), timestamp: now() - 30 * DAY }]);
  await pass(12 * MINUTE, 12);
  expect(await readRows(await lakeBlobs(cluster), 'iceberg', { name: 't' })).toMatchObject([{ value: 1 }]);
  expect(await client.offsetAt('t', -2)).toBe(1);
});

test('a topic with no table is still trimmed: by DeleteRecords at once, by retention after a round', async (context) => {
  const { client, pass, now } = await rigFor(context, { env });
  await client.createTopic('t');
  await pass(1000);
  await client.produce(
    't',
    range(2).map(() => ({ value: 'x', timestamp: now() - 30 * DAY })),
  );
  await client.request(DeleteRecords, { topics: [{ name: 't', partitions: [{ partitionIndex: 0, offset: 1n }] }] });
  expect(await client.offsetAt('t', -2)).toBe(1);
  await pass(12 * MINUTE, 12);
  expect(await client.offsetAt('t', -2)).toBe(2);
});

test('a commit that always conflicts is tried less and less often, and is reported', async (context) => {
  const store = memoryBlobs();
  const create = async (key, body) => !key.endsWith('.metadata.json') && store.create(key, body);
  const { client, pass } = await rigFor(context, {
    env: { ...env, LAKE_INTERVAL: '0' },
    blobs: { ...store, create },
  });
  await client.createTopic('t', 1, { 'wadi.lake': true });
  await client.produce('t', ['x']);
  for (const _ of range(30)) await pass(1000).catch(() => {});
  expect((await store.list('lake/wadi.t/data/')).length).toBeLessThan(12);
  await expect(pass(0)).rejects.toThrow(/topic t: .*conflict/);
});

/** Just enough of a REST catalog for one writer. It answers a commit with whatever `statusOf` says. */
async function startCatalog(statusOf: (operation: string) => number) {
  const tables = new Map<string, Metadata>();
  const server = createServer(async (request, response) => {
    const { url = '' } = request;
    const { name, location, updates } = parseIceberg<any>((await text(request)) || '{}');
    if (location) tables.set(`${url}/${name}`, blankMetadata(url + name, location));
    if (!url.includes('/tables/')) return response.end('{}');
    const table = tables.get(url);
    const status = updates ? statusOf(updates.find(({ snapshot }) => snapshot).snapshot.summary.operation) : 200;
    if (!table || status !== 200) return response.writeHead(table ? status : 404).end();
    tables.set(url, applyUpdates(table, updates ?? []));
    return response.end(stringifyIceberg({ metadata: tables.get(url) }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const summary = () => currentSnapshot(tables.get('/v1/namespaces/wadi/tables/t') as Metadata)?.summary;
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, summary };
}

test.for([
  { status: 403, operation: 'append', commits: 0 },
  { status: 409, operation: 'append', commits: 2 },
  { status: 503, operation: 'append', commits: 2 },
  { status: 500, operation: 'replace', commits: 15 },
])('a catalog that answers $status to each $operation leaves no more files as time goes on', async (each, context) => {
  let isRefusing = false;
  const catalog = await startCatalog((operation) => (isRefusing && operation === each.operation ? each.status : 200));
  const { client, pass, blobs } = await rigFor(context, {
    env: { ...env, LAKE_INTERVAL: '0', ICEBERG_CATALOG: catalog.url },
  });
  await client.createTopic('t', 1, {
    'wadi.lake': true,
    'wadi.lake.generate.n': 'cast(meta.timestamp as date)',
    'wadi.lake.partition': 'n',
    'message.timestamp.after.max.ms': Number.MAX_SAFE_INTEGER,
  });
  const deadLetter = { value: 'x', timestamp: Date.now() * 1000 };
  const filesAfter = async (minutes: number, records?: unknown[]) => {
    for (const _ of range(minutes)) {
      if (records) await client.produce('t', records);
      await pass(MINUTE).catch(() => {});
    }
    return (await blobs.list('lake/')).length;
  };
  await filesAfter(each.commits, ['x']);
  isRefusing = true;
  const meanwhile = each.operation === 'append' ? ['x', deadLetter] : undefined;
  await filesAfter(1, ['x', deadLetter]);
  expect(await filesAfter(7, meanwhile)).toBe(await filesAfter(10, meanwhile));
  await expect(pass(0)).rejects.toThrow(/topic t: /);

  isRefusing = false;
  await pass(MINUTE);
  expect(catalog.summary()?.['total-records']).toBe(String(each.commits + (meanwhile ? 18 : 1)));
});
