import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { Miniflare } from 'miniflare';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { durableObjectJournal } from '../../core/storage/engines/durable-object.ts';
import { r2Blobs } from '../../core/storage/engines/r2.ts';
import { blobsContract, bytes, expectSetupError, journalContract, namedJournalContract, newName } from './contract.ts';
import { decode, encode } from './wire.ts';

let miniflare: Miniflare;
beforeAll(async () => {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL('ports-worker.ts', import.meta.url))],
    bundle: true,
    write: false,
    format: 'esm',
    external: ['node:*'],
  });
  miniflare = new Miniflare({
    cf: false,
    modules: [{ type: 'ESModule', path: 'worker.js', contents: outputFiles[0].text }],
    compatibilityDate: '2026-04-01',
    compatibilityFlags: ['nodejs_compat'],
    r2Buckets: ['BUCKET'],
    durableObjects: { JOURNAL: { className: 'JournalObject', useSQLite: true } },
  });
});
afterAll(() => miniflare.dispose());

async function remote(cluster: string, port: string): Promise<any> {
  async function call(member?: string, ...args: unknown[]) {
    const response = await fetch(await miniflare.ready, {
      method: 'POST',
      body: encode({ cluster, port, member, args }),
    });
    const { value, error } = decode(await response.text());
    if (error) throw new Error(error);
    return value;
  }
  const methods = ['put', 'create', 'get', 'list', 'delete', 'append', 'read', 'trim'];
  return { ...(await call()), ...Object.fromEntries(methods.map((name) => [name, call.bind(null, name)])) };
}

const openWith = (journal: string) => async (cluster: string) => ({
  blobs: await remote(cluster, 'blobs'),
  journal: await remote(cluster, journal),
  close: async () => {},
});

describe('R2', () => {
  blobsContract(openWith('r2'), { many: 20 });
  journalContract(openWith('r2'), { many: 20 });

  test('a loser that is told to slow down finds the key taken', async () => {
    const put = vi
      .fn()
      .mockRejectedValue(new Error('put: Reduce your concurrent request rate for the same object. (10058)'));
    const get = async () => new Response('taken');
    expect(await r2Blobs({ put, get } as any, 'b').create('k', [])).toBe(false);
    expect(put).toHaveBeenCalledOnce();
  });

  test('a listing goes on past an internal error and short pages', async () => {
    const list = vi
      .fn()
      .mockResolvedValueOnce({ objects: [{ key: 'a', size: 1 }], truncated: true, cursor: '1' })
      .mockRejectedValueOnce(new Error('list: We encountered an internal error. Please try again. (10001)'))
      .mockResolvedValueOnce({ objects: [], truncated: true, cursor: '2' })
      .mockResolvedValueOnce({ objects: [{ key: 'b', size: 1 }], truncated: false });
    expect(await r2Blobs({ list } as any, 'b').list('')).toHaveLength(2);
    expect(list.mock.calls.map(([{ cursor, limit }]) => [cursor, limit])).toEqual(
      [undefined, '1', '1', '2'].map((cursor) => [cursor, 1000]),
    );
  });

  test('deletes go a thousand at a time', async () => {
    const sizes: number[] = [];
    await r2Blobs({ delete: async (keys: string[]) => sizes.push(keys.length) } as any, 'b').delete(
      Array(1001).fill('k'),
    );
    expect(sizes).toEqual([1000, 1]);
  });

  test('a missing bucket is named', async () => {
    const get = vi.fn().mockRejectedValue(new Error('get: The specified bucket does not exist. (10006)'));
    await expectSetupError(r2Blobs({ get } as any, 'b').get('k'), /bucket does not exist/);
  });
});

describe('a Durable Object', () => {
  journalContract(openWith('object'), { many: 20 });
  namedJournalContract(openWith('object'));

  test('refuses an entry that no row can hold', async () => {
    const journal = await remote(newName(), 'object');
    await expect(journal.append(1, [new Uint8Array(journal.maxEntryBytes + 1)])).rejects.toThrow('is larger than');
  });

  test('is retried through a new stub, unless it is overloaded', async () => {
    const fault = (flags: object) => Object.assign(new Error('no luck'), flags);
    const fetch = vi
      .fn()
      .mockRejectedValueOnce(fault({ retryable: true }))
      .mockResolvedValueOnce(new Response())
      .mockRejectedValueOnce(fault({ retryable: true, overloaded: true }));
    const get = vi.fn(() => ({ fetch }));
    const journal = durableObjectJournal({ idFromName: String, get }, 'wadi');
    expect(await journal.append(1, bytes('e'))).toBe(true);
    await expect(journal.append(2, bytes('e'))).rejects.toThrow('no luck');
    expect(get).toHaveBeenCalledTimes(3);
  });
});
