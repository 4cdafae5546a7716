import { expect, test, vi } from 'vitest';
import { Prefetcher } from '../../core/log/prefetch.ts';
import { Fetch } from '../../core/protocol/messages/fetch.ts';
import { memoryBlobs } from '../../core/storage/engines/memory.ts';
import { until } from '../rig/until.ts';
import { MINUTE, recordsOf, rigFor } from './rig.ts';

const VALUES = ['a', 'b', 'c', 'd'].map((letter) => letter.repeat(1000));

/** Four records in a blob each, and a way to fetch one at a time. */
async function backlog(context) {
  const rig = await rigFor(context, { journal: { inlineBytes: 0 } });
  rig.cluster.prefetcher = new Prefetcher(rig.cluster);
  await rig.client.createTopic('t');
  for (const value of VALUES) await rig.client.produce('t', [value]);
  rig.reset();
  const fetchOne = async (offset) => {
    const topics = [
      { topic: 't', partitions: [{ partition: 0, fetchOffset: BigInt(offset), partitionMaxBytes: 1500 }] },
    ];
    const { responses } = await rig.client.request(Fetch, { maxBytes: 1500, topics }, 12);
    return recordsOf(responses[0].partitions[0]);
  };
  return { rig, fetchOne };
}

test('what a consumer asks for next is loaded before it does, and only once', async (context) => {
  const { rig, fetchOne } = await backlog(context);
  for (const [offset, value] of VALUES.entries()) {
    expect(await fetchOne(offset)).toEqual([{ offset, key: null, value }]);
    await until('the next load', () => rig.count('get') === Math.min(offset + 2, VALUES.length));
  }
});

test('a consumer that seeks elsewhere, or whose early load failed, gets the right records', async (context) => {
  const { rig, fetchOne } = await backlog(context);
  const { get } = rig.blobs;
  const spy = vi.spyOn(rig.blobs, 'get').mockImplementationOnce(get).mockRejectedValueOnce(new Error('outage'));
  await fetchOne(0);
  await until('the failed load', () => spy.mock.calls.length === 2);
  for (const offset of [1, 3, 0, 2, 2, 1])
    expect(await fetchOne(offset)).toEqual([{ offset, key: null, value: VALUES[offset] }]);
  expect(rig.logs).toEqual([]);
});

test("slices of many partitions' merged pieces are read in few requests", async (context) => {
  const PARTITIONS = Array.from({ length: 12 }, (_, partition) => partition);
  const SLICES = 4;
  const rig = await rigFor(context, { blobs: { ...memoryBlobs(), billed: true }, env: { FLUSH_MS: '0' } });
  rig.cluster.prefetcher = new Prefetcher(rig.cluster);
  await rig.client.createTopic('t', PARTITIONS.length);
  const valueAt = (partition, offset) => `${partition}/${offset}`.padEnd(200_000, '.');
  for (let offset = 0; offset < SLICES; offset++) {
    for (const partition of PARTITIONS) await rig.client.produce('t', [valueAt(partition, offset)], { partition });
  }
  await rig.pass(2 * MINUTE);
  rig.reset();
  for (let offset = 0; offset < SLICES; offset++) {
    const partitions = PARTITIONS.map((partition) => ({
      partition,
      fetchOffset: BigInt(offset),
      partitionMaxBytes: 250_000,
    }));
    const { responses } = await rig.client.request(Fetch, { maxBytes: 3e6, topics: [{ topic: 't', partitions }] }, 12);
    expect(responses[0].partitions.map((found) => recordsOf(found).map(({ value }) => value))).toEqual(
      PARTITIONS.map((partition) => [valueAt(partition, offset)]),
    );
  }
  // The first Fetch costs a request for each partition, as each of the others would by itself.
  expect(rig.count('get')).toBeLessThan(2 * PARTITIONS.length);
});
