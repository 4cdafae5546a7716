import { expect, test, vi } from 'vitest';
import { Prefetcher } from '../../core/log/prefetch.ts';
import { Fetch } from '../../core/protocol/messages/fetch.ts';
import { until } from '../rig/until.ts';
import { recordsOf, rigFor } from './rig.ts';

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
