/** Writing, reading, searching and deleting records, with and without idempotence. */

import { DeleteRecords } from '../../../core/protocol/messages/delete-records.ts';
import { DescribeLogDirs } from '../../../core/protocol/messages/describe-log-dirs.ts';
import { DescribeProducers } from '../../../core/protocol/messages/describe-producers.ts';
import { Fetch } from '../../../core/protocol/messages/fetch.ts';
import { InitProducerId } from '../../../core/protocol/messages/init-producer-id.ts';
import { ListOffsets } from '../../../core/protocol/messages/list-offsets.ts';
import { OffsetForLeaderEpoch } from '../../../core/protocol/messages/offset-for-leader-epoch.ts';
import { Produce } from '../../../core/protocol/messages/produce.ts';
import { buildBatch } from '../../../core/records/build.ts';
import type { Pair } from './pair.ts';
import { UNKNOWN_ID } from './topics.ts';

export const THEN_MS = 1_700_000_000_000;

export function produceRequest(topic, index: number, records: Uint8Array | null, rest = {}) {
  return { acks: -1, timeoutMs: 60_000, topicData: [{ ...topic, partitionData: [{ index, records }] }], ...rest };
}

export function fetchRequest({ name, topicId }, partitions: object[], rest = {}) {
  return { topics: [{ topic: name, topicId, partitions }], ...rest };
}

export async function records(pair: Pair) {
  const { pick, mostly, some, chance, int } = pair;
  const configs = pick<any>(
    {},
    {},
    { 'cleanup.policy': pick('compact', 'compact,delete', '') },
    { 'message.timestamp.type': 'LogAppendTime' },
    { 'max.message.bytes': 200 },
    { 'message.timestamp.before.max.ms': Date.now() - THEN_MS + 86_400_000 },
  );
  const real = await pair.createTopic('t', 2, configs);
  const topic = () => mostly(real, real, { name: `${pair.name}absent`, topicId: UNKNOWN_ID });
  const partition = () => mostly(0, 1, 2, -1);
  const leaderEpoch = () => mostly(pick(-1, 0), 1, -2);
  const producerId = Number((await pair.ask(InitProducerId, { transactionalId: null })).producerId);
  const startOffsets = new Map<number, bigint>();
  let [producerEpoch, sequence, end] = [0, 0, 0];

  const produce = async () => {
    const isKeyless = chance(0.15);
    const timestamp = () => (isKeyless || chance(0.93) ? THEN_MS + int(10) : pick(-1, 0, 2 * THEN_MS));
    const record = () => ({
      key: isKeyless && chance(0.7) ? null : Buffer.from('k'),
      value: Buffer.alloc(mostly(3, 150), 'v'),
      timestamp: timestamp(),
    });
    const written = some(record);
    const producer = chance()
      ? {}
      : {
          producerId,
          producerEpoch: Math.max(0, producerEpoch + mostly(0, 1, -1)),
          baseSequence: Math.max(0, mostly(sequence, 0, sequence - 1, sequence - 2, sequence + 1)),
        };
    const batch = buildBatch(written, { compression: pick(0, 0, 0, 1, 2, 3, 4), ...producer });
    const index = partition();
    const request = produceRequest(topic(), index, chance(0.97) ? batch : new Uint8Array(), { acks: pick(-1, 1) });
    const result = (await pair.ask(Produce, request, { from: 3 })).responses?.[0].partitionResponses[0];
    if (result?.errorCode !== 0 || index !== 0 || Number(result.baseOffset) < end) return;
    end += written.length;
    if (producer.baseSequence !== undefined)
      [producerEpoch, sequence] = [producer.producerEpoch, producer.baseSequence + written.length];
  };
  const offset = () => BigInt(mostly(int(end + 1), end + 1, -1, -2));
  const fetch = () => {
    const wanted = (index) => ({
      partition: index,
      fetchOffset: offset(),
      partitionMaxBytes: pick(1 << 20, 1 << 20, 0, 100, 200),
      currentLeaderEpoch: leaderEpoch(),
    });
    const limits = {
      isolationLevel: int(2),
      maxBytes: mostly(1 << 20, 0, 150),
      minBytes: int(2),
      maxWaitMs: pick(0, 5),
    };
    const session = mostly({}, { sessionEpoch: 0 }, { sessionId: 7, sessionEpoch: 1 }, { sessionId: 7 });
    return pair.ask(
      Fetch,
      fetchRequest(topic(), mostly([partition()], [0, 1], [1, 0]).map(wanted), { ...limits, ...session }),
    );
  };
  const listOffsets = () => {
    const times = configs['message.timestamp.type'] ? [0] : [-3, -3, 0, THEN_MS + int(11), THEN_MS + int(11)];
    const wanted = () => ({
      partitionIndex: partition(),
      currentLeaderEpoch: leaderEpoch(),
      timestamp: BigInt(pick(-1, -2, -4, -5, -6, -7, ...times)),
    });
    return pair.ask(ListOffsets, {
      replicaId: -1,
      isolationLevel: int(2),
      timeoutMs: 60_000,
      topics: [{ ...topic(), partitions: some(wanted) }],
      known: { startOffsets: Object.fromEntries(startOffsets) },
    });
  };
  await pair.walk(
    60,
    ...[produce, produce, produce, produce, fetch, fetch, fetch, listOffsets, listOffsets],
    async () => {
      const partitions = [{ partitionIndex: partition(), offset: end > 4 ? offset() : 0n }];
      const { topics } = await pair.ask(DeleteRecords, { timeoutMs: 60_000, topics: [{ ...topic(), partitions }] });
      const [{ errorCode, partitionIndex, lowWatermark }] = topics[0].partitions;
      if (errorCode === 0) startOffsets.set(partitionIndex, lowWatermark);
    },
    () => {
      const partitions = [{ partition: partition(), currentLeaderEpoch: leaderEpoch(), leaderEpoch: mostly(0, -1, 1) }];
      return pair.ask(OffsetForLeaderEpoch, { replicaId: -1, topics: [{ topic: topic().name, partitions }] });
    },
    () => pair.ask(DescribeProducers, { topics: [{ ...topic(), partitionIndexes: [partition()] }] }),
  );
  await pair.ask(
    DescribeLogDirs,
    { topics: pick(null, [{ topic: topic().name, partitions: [0, 2] }]) },
    { isListing: true },
  );
  const plain = buildBatch([{ timestamp: THEN_MS, key: Buffer.from('k') }]);
  const keyless = buildBatch([{ timestamp: THEN_MS }, { timestamp: THEN_MS }]);
  await pair.ask(Produce, produceRequest(await pair.createTopic('c', 1, { 'cleanup.policy': 'compact' }), 0, keyless), {
    from: 8,
  });
  await pair.ask(Produce, produceRequest(topic(), 0, plain, { acks: 2 }), { from: 3 });
  await pair.ask(Produce, produceRequest(real, 0, plain), { to: 2 });
}

/** The record with the greatest timestamp is deleted, and the rest of its batch is not. */
export async function deletedLatest(pair: Pair) {
  const topic = await pair.createTopic('t');
  const batch = buildBatch([{ timestamp: THEN_MS + 1 }, { timestamp: THEN_MS }]);
  await pair.ask(Produce, produceRequest(topic, 0, batch), { from: 3 });
  const topics = [{ ...topic, partitions: [{ partitionIndex: 0, offset: 1n, timestamp: -3n }] }];
  await pair.ask(DeleteRecords, { timeoutMs: 60_000, topics });
  const known = { startOffsets: { 0: 1n } };
  await pair.ask(ListOffsets, { replicaId: -1, timeoutMs: 60_000, topics, known }, { from: 7 });
}
