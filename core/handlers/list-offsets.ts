/** The whole log counts as local, and none of it as tiered. */
import pMap from 'p-map';
import type { Partition } from '../log/partition.ts';
import { latestRecord, recordByTime, type Stamped } from '../log/timestamps.ts';
import { ErrorCode } from '../protocol/errors.ts';
import { ListOffsets } from '../protocol/messages/list-offsets.ts';
import { type Context, withPartition } from './context.ts';
import { READ_COMMITTED } from './fetch.ts';
import { handler, repeated } from './handler.ts';

const Kind = {
  latest: -1,
  earliest: -2,
  maxTimestamp: -3,
  earliestLocal: -4,
  latestTiered: -5,
  pendingUpload: -6,
} as const;

const FIRST_VERSION = new Map<number, number>([
  [Kind.latest, 0],
  [Kind.earliest, 0],
  [Kind.maxTimestamp, 7],
  [Kind.earliestLocal, 8],
  [Kind.latestTiered, 9],
  [Kind.pendingUpload, 11],
]);

const MAX_PARALLEL_SEARCHES = 32;

async function find(
  partition: Partition,
  timestamp: number,
  untilOffset: number,
  context: Context,
): Promise<Stamped | undefined> {
  if (timestamp === Kind.latest) return { offset: untilOffset, timestamp: -1 };
  if (timestamp === Kind.earliest || timestamp === Kind.earliestLocal)
    return { offset: partition.startOffset, timestamp: -1 };
  if (timestamp < Kind.maxTimestamp) return undefined;
  const search = timestamp === Kind.maxTimestamp ? latestRecord : recordByTime;
  const record = await search(context.cluster, context.draft.state.log, partition, timestamp);
  return record && record.offset < untilOffset ? record : undefined;
}

export const listOffsets = handler(ListOffsets, {
  async read({ topics, isolationLevel }, context) {
    const twice = repeated(
      topics.flatMap(({ name, partitions }) => partitions.map((at) => `${at.partitionIndex} ${name}`)),
    );
    const answerTopic = async ({ name, partitions }: (typeof topics)[number]) => {
      const named = context.topic({ name }, 'Describe');
      const answer = async ({ partitionIndex, currentLeaderEpoch, timestamp: asked }: (typeof partitions)[number]) => {
        const timestamp = Number(asked);
        const topic = withPartition(named, partitionIndex, currentLeaderEpoch);
        if (twice.has(`${partitionIndex} ${name}`)) return { partitionIndex, errorCode: ErrorCode.INVALID_REQUEST };
        if (timestamp < 0 && context.version < (FIRST_VERSION.get(timestamp) ?? Number.POSITIVE_INFINITY)) {
          return { partitionIndex, errorCode: ErrorCode.UNSUPPORTED_VERSION };
        }
        if (typeof topic === 'number') return { partitionIndex, errorCode: topic };
        const partition = context.draft.partition(topic, partitionIndex);
        const untilOffset = isolationLevel === READ_COMMITTED ? partition.stableOffset : partition.endOffset;
        const found = await find(partition, timestamp, untilOffset, context);
        if (!found) return { partitionIndex };
        return { partitionIndex, offset: BigInt(found.offset), timestamp: BigInt(found.timestamp), leaderEpoch: 0 };
      };
      const distinct = new Map(partitions.map((partition) => [partition.partitionIndex, partition])).values();
      return { name, partitions: await pMap(distinct, answer, { concurrency: MAX_PARALLEL_SEARCHES }) };
    };
    return { topics: await pMap(topics, answerTopic, { concurrency: 2 }) };
  },
});
