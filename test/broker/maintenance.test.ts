import { expect, test } from 'vitest';
import { LakeProgress, LakeState } from '../../core/maintenance/lake-progress.ts';
import { tasksOf } from '../../core/maintenance/schedule.ts';
import { DeleteRecords } from '../../core/protocol/messages/delete-records.ts';
import { DeleteTopics } from '../../core/protocol/messages/delete-topics.ts';
import { verify } from '../../core/verify.ts';
import { transactionalOn } from './producers.ts';
import { DAY, HOUR, MINUTE, type Rig, recordsOf, rigFor } from './rig.ts';

const large = (label) => String(label).padEnd(200_000);
const labelsIn = async (client, topic = 't') => (await client.readAll(topic)).map(({ value }) => value?.trim());
const range = (from, to) => Array.from({ length: to - from }, (_, at) => String(from + at));
const partitionOf = (rig: Rig) => rig.cluster.state.log.partitions()[0];

async function isStored({ blobs }: Rig, text) {
  const stored = await Promise.all((await blobs.list('')).map(({ key }) => blobs.get(key)));
  return stored.some((bytes) => Buffer.from(bytes ?? []).includes(text));
}

/** Checks the cluster from a new instance, which starts from the newest checkpoint. */
async function expectWhole(rig: Rig) {
  expect((await verify(rig.instance())).damage).toEqual([]);
  expect(rig.logs).toEqual([]);
}

test('a long log is merged and paged, and is read in at most two requests a Fetch', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t');
  for (const labels of [range(0, 80), range(80, 160)]) {
    await Promise.all(labels.map((label) => rig.client.produce('t', [large(label)])));
    await rig.pass(10 * MINUTE, 5);
  }
  expect([partitionOf(rig).pages.length, partitionOf(rig).extents.length < 5]).toEqual([1, true]);
  const labels: string[] = [];
  while (labels.length < 160) {
    rig.reset();
    labels.push(...recordsOf(await rig.client.fetch('t', labels.length)).map(({ value }) => value.trim()));
    expect(rig.count('get', 'journal-get')).toBeLessThanOrEqual(2);
  }
  expect(labels).toEqual(range(0, 160));
  await rig.pass(2 * HOUR, 24);
  const storedBytes = (await rig.blobs.list('')).reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
  expect(storedBytes).toBeLessThan(160 * 200_000 * 1.02);
  await expectWhole(rig);
});

test('a trickle over many merges ends up in few objects, and then nothing is due', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t', 1, { 'retention.ms': -1 });
  for (const label of range(0, 70)) {
    await rig.client.produce('t', [label]);
    await rig.pass(2 * MINUTE);
  }
  await rig.pass(4 * HOUR, 48);
  expect(await rig.blobs.list('log/')).toHaveLength(1);
  expect((await rig.blobs.list('journal/')).length).toBeLessThan(30);
  expect(tasksOf(rig.cluster, rig.cluster.view())).toEqual([]);
  expect(await labelsIn(rig.client)).toEqual(range(0, 70));
  await expectWhole(rig);
});

test('retention.ms removes old records and their bytes, and offsets go on', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t', 1, { 'retention.ms': DAY });
  await rig.client.produce('t', ['first-secret']);
  await rig.pass(12 * HOUR, 12);
  await rig.client.produce('t', ['second-secret']);
  await rig.pass(14 * HOUR, 14);
  expect(await labelsIn(rig.client)).toEqual(['second-secret']);
  await rig.pass(DAY, 24);
  expect([await rig.client.offsetAt('t', -2), await isStored(rig, '-secret')]).toEqual([2, false]);
  expect((await rig.client.produce('t', ['third'])).baseOffset).toBe(2n);
  await expectWhole(rig);
});

test('retention.bytes keeps at least that much, through pages too', async (context) => {
  const rig = await rigFor(context, { env: { RETENTION_CHECK_INTERVAL: '30m' } });
  await rig.client.createTopic('t', 1, { 'retention.bytes': 2_000_000 });
  await Promise.all(range(0, 100).map((label) => rig.client.produce('t', [large(label)])));
  await rig.pass(10 * MINUTE, 5);
  expect(partitionOf(rig).pages).toHaveLength(1);
  await rig.pass(2 * HOUR, 24);
  expect(await labelsIn(rig.client)).toEqual(range(90, 100));
  await expectWhole(rig);
});

test('the greatest timestamp is found in a page whose greater ones were deleted', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t');
  const base = rig.now();
  const send = (label, at) => rig.client.produce('t', [{ value: large(label), timestamp: base - at }]);
  await Promise.all(range(0, 100).map(send));
  await rig.pass(10 * MINUTE, 5);
  const topics = [{ name: 't', partitions: [{ partitionIndex: 0, offset: 7n }] }];
  await rig.client.request(DeleteRecords, { topics });
  expect(partitionOf(rig).pages).toHaveLength(1);
  rig.reset();
  expect(await rig.client.offsetAt('t', -3)).toBe(7);
  expect(rig.count('get')).toBeLessThanOrEqual(3);
});

test('neither retention nor DeleteRecords passes the lake', async (context) => {
  const rig = await rigFor(context);
  const { topicId } = await rig.client.createTopic('t', 1, { 'retention.ms': HOUR });
  for (const label of range(0, 3)) await rig.client.produce('t', [label]);
  await rig.cluster.commit((draft) => {
    draft.put(LakeState, LakeState.blank);
    draft.put(LakeProgress, { ...LakeProgress.blank, topicId, hasTable: true, offsets: [1] });
  });
  const topics = [{ name: 't', partitions: [{ partitionIndex: 0, offset: -1n }] }];
  expect((await rig.client.request(DeleteRecords, { topics })).topics[0].partitions[0].lowWatermark).toBe(1n);
  await rig.pass(DAY, 4);
  expect(await labelsIn(rig.client)).toEqual(['1', '2']);
});

test("a deleted topic's bytes go, even from objects that it shared", async (context) => {
  const rig = await rigFor(context);
  await Promise.all([rig.client.createTopic('t'), rig.client.createTopic('gone')]);
  await Promise.all([rig.client.produce('t', ['stays']), rig.client.produce('gone', ['merged-secret'])]);
  await rig.pass(2 * MINUTE);
  await Promise.all([rig.client.produce('t', ['too']), rig.client.produce('gone', ['young-secret'])]);
  await rig.client.request(DeleteTopics, { topics: [{ name: 'gone' }] });
  await rig.pass(2 * HOUR, 24);
  expect([await isStored(rig, '-secret'), await labelsIn(rig.client)]).toEqual([false, ['stays', 'too']]);
  await expectWhole(rig);
});

const COMPACT = { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': 0 };

test('compaction keeps the last of each key, and a tombstone for delete.retention.ms', async (context) => {
  const rig = await rigFor(context);
  const { client } = rig;
  await client.createTopic('t', 1, COMPACT);
  const pairs = [
    ['a', '1'],
    ['b', '2'],
    ['a', '3'],
    ['c', '4'],
    ['b', null],
  ];
  for (const [key, value] of pairs) await client.produce('t', [{ key, value }]);
  expect((await client.produce('t', ['no key'])).errorCode).not.toBe(0);
  await rig.pass(HOUR, 12);
  const kept = [
    { offset: 2, key: 'a', value: '3' },
    { offset: 3, key: 'c', value: '4' },
  ];
  expect(await client.readAll('t')).toEqual([...kept, { offset: 4, key: 'b', value: null }]);
  await rig.pass(2 * DAY, 48);
  expect(await client.readAll('t')).toEqual(kept);
  expect(tasksOf(rig.cluster, rig.cluster.view())).toEqual([]);
  await expectWhole(rig);
});

test('compaction leaves records alone for min.compaction.lag.ms', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t', 1, { ...COMPACT, 'min.compaction.lag.ms': DAY });
  for (const value of ['1', '2']) await rig.client.produce('t', [{ key: 'k', value }]);
  await rig.pass(12 * HOUR, 12);
  expect(await labelsIn(rig.client)).toEqual(['1', '2']);
  await rig.pass(DAY, 24);
  expect(await labelsIn(rig.client)).toEqual(['2']);
});

test('compaction copes with more keys than fit in memory, in pages and in the state', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t', 1, COMPACT);
  const keys = range(0, 200);
  for (const value of ['old', 'new'])
    await Promise.all(keys.map((key) => rig.client.produce('t', [{ key: large(key), value }])));
  await rig.pass(HOUR, 12);
  const records = await rig.client.readAll('t');
  expect(records.map(({ offset, key, value }) => `${offset} ${key.trim()} ${value}`)).toEqual(
    keys.map((key) => `${200 + Number(key)} ${key} new`),
  );
  expect(await rig.blobs.list('compaction/')).toEqual([]);
  await expectWhole(rig);
});

test.for([1, 200_000])(
  'compaction never lets an aborted write win or a committed one hide (%i-byte values)',
  async (size, context) => {
    const rig = await rigFor(context);
    await rig.client.createTopic('t', 1, COMPACT);
    const producer = await transactionalOn(rig.client, 1);
    const expected: string[] = [];
    for (const key of range(0, 40)) {
      for (const committed of [true, false]) {
        await producer.send('t', [{ key, value: `${key} ${committed}`.padEnd(size) }]);
        await producer.end(committed);
      }
      expected.push(`${key} true`);
    }
    for (const durationMs of [2 * MINUTE, HOUR, DAY, DAY, DAY]) {
      await rig.pass(durationMs, 6);
      expect(await labelsIn(rig.client)).toEqual(expected);
    }
    expect(await rig.client.readAll('t', { isolationLevel: 0 })).toHaveLength(40);
    expect((await verify(rig.instance())).recordCount).toBe(41);
    await expectWhole(rig);
  },
);
