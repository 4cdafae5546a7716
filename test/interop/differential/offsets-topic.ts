/** `__consumer_offsets`. Every scenario commits into it, so its records are compared here, and only this group's. */
import { deepStrictEqual } from 'node:assert';
import { AlterConfigs } from '../../../core/protocol/messages/alter-configs.ts';
import { CreatePartitions } from '../../../core/protocol/messages/create-partitions.ts';
import { CreateTopics } from '../../../core/protocol/messages/create-topics.ts';
import { DeleteRecords } from '../../../core/protocol/messages/delete-records.ts';
import { DescribeTopicPartitions } from '../../../core/protocol/messages/describe-topic-partitions.ts';
import { Fetch } from '../../../core/protocol/messages/fetch.ts';
import { Metadata } from '../../../core/protocol/messages/metadata.ts';
import { Produce } from '../../../core/protocol/messages/produce.ts';
import { readBatchHeader, splitBatches } from '../../../core/records/batch.ts';
import { buildBatch } from '../../../core/records/build.ts';
import { readRecords } from '../../../core/records/cursor.ts';
import { groupRequests } from './offsets.ts';
import type { Pair } from './pair.ts';
import { fetchRequest, produceRequest, THEN_MS } from './records.ts';

const name = '__consumer_offsets';
const OFFSET_KEY_VERSION = 1;

/** By key, the offset and the leader epoch that its last value starts with. Kafka's values are of a later version. */
async function compacted(side: Pair['kafka'], groupId: string) {
  const partitions = [{ partition: 0, fetchOffset: 0n, partitionMaxBytes: 1 << 25 }];
  const { responses } = await side.send(Fetch, fetchRequest({ name, topicId: undefined }, partitions), 12);
  const entries = splitBatches(responses[0].partitions[0].records)
    .filter((batch) => !readBatchHeader(batch).isControl)
    .flatMap(readRecords)
    .filter(({ key }) => key?.[1] === OFFSET_KEY_VERSION && Buffer.from(key).includes(groupId))
    .map(({ key, value }) => [
      Buffer.from(key ?? []).toString('hex'),
      value && Buffer.from(value).toString('hex', 2, 14),
    ]);
  return Object.fromEntries(entries);
}

export async function offsetsTopic(pair: Pair) {
  const { topics } = await pair.ask(Metadata, { topics: [{ name }] }, { from: 10 });
  await pair.ask(DescribeTopicPartitions, { topics: [{ name }] });
  await pair.ask(
    Produce,
    produceRequest({ name, topicId: topics[0].topicId }, 0, buildBatch([{ timestamp: THEN_MS }])),
    { from: 3 },
  );
  await pair.ask(DeleteRecords, { topics: [{ name, partitions: [{}] }], timeoutMs: 60_000 });
  await pair.ask(CreateTopics, { topics: [{ name, numPartitions: 1, replicationFactor: 1 }], validateOnly: true });
  await pair.ask(CreatePartitions, {
    topics: [{ name, count: 2, assignments: null }],
    validateOnly: true,
    timeoutMs: 60_000,
  });
  await pair.ask(AlterConfigs, { resources: [{ resourceType: 2, resourceName: name }], validateOnly: true });

  const groupId = `${pair.name}g`;
  const { commit, remove, drop } = groupRequests(pair, groupId, await pair.createTopic('t', 2));
  const seen = new Set<boolean>();
  for (let round = 0; round < 10; round++) {
    await pair.walk(3, commit, commit, remove, drop);
    const [kafka, wadi] = await Promise.all([compacted(pair.kafka, groupId), compacted(pair.wadi, groupId)]);
    deepStrictEqual(wadi, kafka);
    for (const value of Object.values(wadi)) seen.add(value === null);
  }
  deepStrictEqual(seen, new Set([true, false]), 'both offsets and tombstones must have been compared');
}
