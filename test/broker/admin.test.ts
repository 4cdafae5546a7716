import { expect, test } from 'vitest';
import { ErrorCode } from '../../core/protocol/errors.ts';
import { AlterConfigs } from '../../core/protocol/messages/alter-configs.ts';
import { DescribeConfigs } from '../../core/protocol/messages/describe-configs.ts';
import { DescribeLogDirs } from '../../core/protocol/messages/describe-log-dirs.ts';
import { DescribeTopicPartitions } from '../../core/protocol/messages/describe-topic-partitions.ts';
import { IncrementalAlterConfigs } from '../../core/protocol/messages/incremental-alter-configs.ts';
import { OffsetDelete } from '../../core/protocol/messages/offset-delete.ts';
import { committed, memberOn } from './members.ts';
import { batchOf, rigFor } from './rig.ts';

const TOPIC = { resourceType: 2, resourceName: 't' };

async function ownConfigs(client) {
  const { results } = await client.request(DescribeConfigs, { resources: [{ ...TOPIC, configurationKeys: null }] });
  return Object.fromEntries(
    results[0].configs.filter(({ configSource }) => configSource === 1).map(({ name, value }) => [name, value]),
  );
}

test('settings change all together or not at all, and take effect at once', async (context) => {
  const { client } = await rigFor(context);
  await client.createTopic('t', 1, { 'retention.ms': 1000 });
  const alter = async (api, configs, validateOnly = false) =>
    (await client.request(api, { resources: [{ ...TOPIC, configs }], validateOnly })).responses[0].errorCode;
  const append = { name: 'cleanup.policy', value: 'compact', configOperation: 2 };
  expect(await alter(IncrementalAlterConfigs, [append, { name: 'retention.bytes', value: 'much' }])).toBe(
    ErrorCode.INVALID_CONFIG,
  );
  expect(await alter(IncrementalAlterConfigs, [append], true)).toBe(0);
  expect(await ownConfigs(client)).toEqual({ 'retention.ms': '1000' });
  await alter(IncrementalAlterConfigs, [append]);
  expect(await ownConfigs(client)).toEqual({ 'retention.ms': '1000', 'cleanup.policy': 'delete,compact' });
  const [, produced] = await Promise.all([
    alter(AlterConfigs, [{ name: 'max.message.bytes', value: '10' }]),
    client.produce('t', [{ key: 'k' }]),
  ]);
  expect([produced.errorCode, await ownConfigs(client)]).toEqual([
    ErrorCode.MESSAGE_TOO_LARGE,
    { 'max.message.bytes': '10' },
  ]);
});

test('DescribeTopicPartitions goes through every partition in pages', async (context) => {
  const { client } = await rigFor(context);
  await Promise.all([client.createTopic('b', 2), client.createTopic('a', 4), client.createTopic('c', 1)]);
  const pages: string[] = [];
  let cursor = null;
  do {
    const { topics, nextCursor } = await client.request(DescribeTopicPartitions, { responsePartitionLimit: 3, cursor });
    pages.push(
      topics.flatMap(({ name, partitions }) => partitions.map(({ partitionIndex }) => name + partitionIndex)).join(),
    );
    cursor = nextCursor;
  } while (cursor);
  expect(pages).toEqual(['__consumer_offsets0,a0,a1', 'a2,a3,b0', 'b1,c0']);
});

test("DescribeLogDirs gives each partition's size", async (context) => {
  const { client } = await rigFor(context);
  await client.createTopic('t');
  const batch = batchOf(['v']);
  await client.produce('t', batch);
  const { results } = await client.request(DescribeLogDirs, { topics: null });
  expect(results[0].topics.slice(0, 1)).toMatchObject([
    { name: 't', partitions: [{ partitionSize: BigInt(batch.length) }] },
  ]);
});

test('an offset is deleted unless a member may be using its topic', async (context) => {
  const { client } = await rigFor(context);
  await client.createTopic('t');
  const remove = async () =>
    (await client.request(OffsetDelete, { groupId: 'g', topics: [{ name: 't', partitions: [{ partitionIndex: 0 }] }] }))
      .topics[0].partitions[0].errorCode;
  await memberOn(client).commit('t', 4);
  expect([await remove(), (await committed(client, 't')).committedOffset]).toEqual([0, -1n]);
  await memberOn(client).enter();
  expect(await remove()).toBe(ErrorCode.GROUP_SUBSCRIBED_TO_TOPIC);
});
