/** `__consumer_offsets`, which is made from the committed offsets. */
import { expect, test } from 'vitest';
import { Tombstones } from '../../core/groups/groups.ts';
import { tasksOf } from '../../core/maintenance/schedule.ts';
import { ErrorCode } from '../../core/protocol/errors.ts';
import { AlterConfigs } from '../../core/protocol/messages/alter-configs.ts';
import { CreatePartitions } from '../../core/protocol/messages/create-partitions.ts';
import { DeleteGroups } from '../../core/protocol/messages/delete-groups.ts';
import { DeleteRecords } from '../../core/protocol/messages/delete-records.ts';
import { DeleteTopics } from '../../core/protocol/messages/delete-topics.ts';
import { Metadata } from '../../core/protocol/messages/metadata.ts';
import { OffsetDelete } from '../../core/protocol/messages/offset-delete.ts';
import { OffsetCommitKey, OffsetCommitValue } from '../../core/protocol/messages/offset-records.ts';
import { readBatchHeader, splitBatches } from '../../core/records/batch.ts';
import { readRecords } from '../../core/records/cursor.ts';
import { until } from '../rig/until.ts';
import { commitAlone, memberOn } from './members.ts';
import { transactionalOn } from './producers.ts';
import { type Client, DAY, HOUR, rigFor } from './rig.ts';

const name = '__consumer_offsets';

/** Each record as `offset group/topic/partition=committed`. */
function linesOf({ records }): string[] {
  return splitBatches(records)
    .flatMap(readRecords)
    .map(({ offset, key, value }) => {
      const { group, topic, partition } = OffsetCommitKey.decode(key as Uint8Array);
      return `${offset} ${group}/${topic}/${partition}=${value && OffsetCommitValue.decode(value).offset}`;
    });
}

const read = async (client: Client, offset = 0, options = {}) => linesOf(await client.fetch(name, offset, options));

test('it holds the last offset of each partition, however that was committed, in the order of commits', async (context) => {
  const rig = await rigFor(context, { isCold: true });
  const { client } = rig;
  await client.createTopic('t', 2);
  await commitAlone(client, 't', { 0: 1, 1: 2 }, 'alone');
  const member = memberOn(client);
  await member.enter();
  await member.commit('t', 3);
  const producer = await transactionalOn(client, 2);
  await producer.sendOffset('t', 66, 'txn');
  await producer.end(false);
  await producer.sendOffset('t', 4, 'txn');
  expect(await read(client)).toEqual(['0 alone/t/0=1', '1 alone/t/1=2', '2 g/t/0=3']);
  await producer.end(true);
  await commitAlone(client, 't', { 1: 5 }, 'alone');
  await rig.pass(HOUR / 4);
  expect(await read(client)).toEqual(['0 alone/t/0=1', '2 g/t/0=3', '3 txn/t/0=4', '4 alone/t/1=5']);
  expect(await read(client, 1, { partitionMaxBytes: 0 })).toEqual(['2 g/t/0=3']);
  await commitAlone(client, 't', { 0: 6 }, 'later');
  const times = [-2, -1, -3, 0, rig.now() - HOUR / 8, rig.now() + HOUR];
  expect(await Promise.all(times.map((time) => client.offsetAt(name, time)))).toEqual([0, 6, 5, 0, 5, -1]);
  expect((await client.fetch(name, 7)).errorCode).toBe(ErrorCode.OFFSET_OUT_OF_RANGE);
});

test('whatever removes an offset leaves a tombstone, for a day or two', async (context) => {
  const rig = await rigFor(context, { env: { OFFSETS_RETENTION: '1h' } });
  const { client } = rig;
  await Promise.all([client.createTopic('t', 3), client.createTopic('gone')]);
  await commitAlone(client, 't', { 0: 1, 1: 1, 2: 1 });
  await commitAlone(client, 'gone', { 0: 1 });
  await commitAlone(client, 't', { 0: 1 }, 'idle');
  await client.request(OffsetDelete, { groupId: 'g', topics: [{ name: 't', partitions: [{ partitionIndex: 1 }] }] });
  await client.request(DeleteTopics, { topicNames: ['gone'] }, 5);
  await client.request(DeleteGroups, { groupsNames: ['g'] });
  await rig.pass(3 * HOUR, 3);
  const removed = ['5 g/t/1', '6 g/gone/0', '7 g/t/0', '8 g/t/2', '9 idle/t/0'];
  expect(await read(client)).toEqual(removed.map((line) => `${line}=null`));

  await rig.pass(2 * DAY + 3 * HOUR, 51);
  expect(rig.cluster.view().all(Tombstones)).toEqual([]);
  expect(tasksOf(rig.cluster, rig.cluster.view())).toEqual([]);
  const batches = splitBatches((await client.fetch(name, 0)).records).map((batch) => readBatchHeader(batch));
  expect(batches).toMatchObject([{ baseOffset: 9, lastOffsetDelta: 0, recordCount: 0 }]);
});

test('a reader at its end costs nothing, even if it commits, and is woken by the next commit', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t');
  await commitAlone(rig.client, 't', { 0: 1 });
  const reader = await rig.connect();
  expect(await commitAlone(reader, name, { 0: 1 }, 'reader')).toEqual([0]);
  expect(await read(reader, 1)).toEqual([]);
  rig.reset();
  expect(await read(reader, 1)).toEqual([]);
  expect(rig.calls.flatMap(({ requests }) => requests)).toEqual([]);

  const waiting = read(reader, 1, { maxWaitMs: 25_000 });
  await until('the Fetch', () => rig.calls.some(({ requests }) => requests.length > 0));
  await commitAlone(rig.client, 't', { 0: 2 });
  expect(await waiting).toEqual(['1 g/t/0=2']);
  expect([rig.count('journal-append'), rig.count('put'), rig.cluster.state.log.partitions()]).toEqual([1, 0, []]);
});

test('it is listed as internal, and no client can change it', async (context) => {
  const { client } = await rigFor(context);
  const [listed] = (await client.request(Metadata, { topics: null })).topics;
  expect(listed).toMatchObject({ name, isInternal: true, partitions: [{ partitionIndex: 0 }] });
  const producer = await transactionalOn(client, 2);
  const refusals = [
    await client.produce(name, ['forged']),
    { errorCode: await producer.send(name, ['forged']) },
    (await client.request(DeleteTopics, { topics: [{ name }] })).responses[0],
    (await client.request(DeleteTopics, { topics: [{ name: null, topicId: listed.topicId }] })).responses[0],
    (await client.request(DeleteRecords, { topics: [{ name, partitions: [{}] }] })).topics[0].partitions[0],
    (await client.request(CreatePartitions, { topics: [{ name, count: 2, assignments: null }] })).results[0],
    (await client.request(AlterConfigs, { resources: [{ resourceType: 2, resourceName: name }] })).responses[0],
  ];
  expect(refusals.map(({ errorCode }) => errorCode)).toEqual(refusals.map(() => ErrorCode.INVALID_TOPIC_EXCEPTION));
  expect((await client.createTopic(name)).errorCode).toBe(ErrorCode.TOPIC_ALREADY_EXISTS);
});
