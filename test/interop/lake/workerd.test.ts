import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { r2Blobs } from '../../../core/storage/engines/r2.ts';
import { prefixed } from '../../../core/storage/prefixed.ts';
import { connect, NUMBERS } from '../../lake/broker.ts';
import { range, readRows } from '../../lake/rig.ts';
import { until } from '../../rig/until.ts';
import { startWorker } from '../../rig/worker.ts';

test('a Worker writes, compacts and serves both formats in R2', async () => {
  const worker = await startWorker({
    LAKE: 'both',
    LAKE_INTERVAL: '0',
    DATA_LAKE: 'r2://wadi/tables',
    SCHEMA_REGISTRY: 'r2://wadi/schemas',
  });
  const client = connect(worker);
  onTestFinished(() => client.close().finally(worker.stop));
  const bucket = await worker.bucket();
  await bucket.put('schemas/t.json', NUMBERS);
  await client.create('t', { 'wadi.schema.validation': 'false' });
  const summary = async () => {
    const { metadata } = (await (await fetch(`${worker.httpUrl}/v1/namespaces/wadi/tables/t`)).json()) as any;
    return metadata.snapshots.at(-1).summary;
  };
  for (const n of range(17)) {
    await client.send('t', n === 0 ? [{ n }, 'wrong'] : [{ n }]);
    await until('the row', async () => Number((await summary())['total-records']) === n + 1, { intervalMs: 10 });
  }
  const blobs = prefixed(r2Blobs(bucket, 'wadi'), 'tables');
  await until('Delta', async () => (await readRows(blobs, 'delta')).length === 17);
  expect(Number((await summary())['total-data-files'])).toBeLessThan(5);
  expect((await readRows(blobs, 'delta')).map(({ value }) => value.n)).toEqual(range(17));
  expect(await readRows(blobs, 'delta', { dead: true })).toMatchObject([{ meta: { offset: 1 } }]);
});

test.each(['delta', 'parquet'] as const)('a Worker frees no buffer that it still needs for %s', async (format) => {
  const worker = await startWorker({ LAKE: format, LAKE_INTERVAL: '0', SCHEMA_REGISTRY: 'r2://wadi/schemas' });
  const clients = [connect(worker), connect(worker, { compression: 'lz4' })];
  onTestFinished(() => Promise.all(clients.map(({ close }) => close())).then(worker.stop));
  const bucket = await worker.bucket();
  await bucket.put('schemas/t.json', '{"type": "string"}');
  await clients[0].create('t', { 'wadi.schema.validation': 'false', 'max.message.bytes': '8000000' }, 2);
  const blobs = prefixed(r2Blobs(bucket, 'wadi'), 'lake');
  const commits = async () => (await blobs.list(format === 'delta' ? 'wadi.t/_delta_log/' : 't/0')).length;
  const sent: string[][] = [[], []];
  const wrong = randomBytes(50_000);
  // Row groups that compaction decodes, one that it copies, and one too large to compress.
  for (const [n, length] of [600_000, 5_000_000, ...Array(18).fill(20_000)].entries()) {
    const before = await commits();
    const text = Buffer.alloc(length, randomBytes(10_000).toString('hex')).toString();
    sent[n % 2].push(text);
    await clients[n % 2].send('t', n === 2 ? [wrong, text] : [text], n % 2);
    await until('a commit', async () => (await commits()) > before, { intervalMs: 10 });
  }
  const held = async () => (await readRows(blobs, format)).map(({ value }) => value);
  await until('every row', async () => (await held()).length === 20);
  expect((await held()).join() === sent.join()).toBe(true);
  expect(await readRows(blobs, format, { dead: true })).toMatchObject([{ value: wrong.toString('hex') }]);
});
