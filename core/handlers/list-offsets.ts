/** The whole log counts as local, and none of it as tiered. */
import pMap from 'p-map';
import { boundsOf, changesFrom } from '../groups/offsets-topic.ts';
import { latestRecord, recordByTime, type Stamped } from '../log/timestamps.ts';
import { ErrorCode } from '../protocol/errors.ts';
import { ListOffsets } from '../protocol/messages/list-offsets.ts';
import type { Draft } from '../state/draft.ts';
import { isInternal, type Topic } from '../topics/topics.ts';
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

function searchOffsetsTopic(draft: Draft, timestamp: number): Stamped | undefined {
  const records = changesFrom(draft, 0);
  const wanted =
    timestamp === Kind.maxTimestamp ? records.reduce((max, at) => Math.max(max, at.timestamp), 0) : timestamp;
  return records.find((record) => record.timestamp >= wanted);
}

async function find(
  topic: Topic,
  index: number,
  timestamp: number,
  isolationLevel: number,
  { cluster, draft }: Context,
): Promise<Stamped | undefined> {
  const partition = boundsOf(draft, topic, index);
  const untilOffset = isolationLevel === READ_COMMITTED ? partition.stableOffset : partition.endOffset;
  if (timestamp === Kind.latest) return { offset: untilOffset, timestamp: -1 };
  if (timestamp === Kind.earliest || timestamp === Kind.earliestLocal)
    return { offset: partition.startOffset, timestamp: -1 };
  if (timestamp < Kind.maxTimestamp) return undefined;
  if (isInternal(topic)) return searchOffsetsTopic(draft, timestamp);
  const search = timestamp === Kind.maxTimestamp ? latestRecord : recordByTime;
  const record = await search(cluster, draft.state.log, partition, timestamp);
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
        const found = await find(topic, partitionIndex, timestamp, isolationLevel, context);
        if (!found) return { partitionIndex };
        return { partitionIndex, offset: BigInt(found.offset), timestamp: BigInt(found.timestamp), leaderEpoch: 0 };
      };
      const distinct = new Map(partitions.map((partition) => [partition.partitionIndex, partition])).values();
      return { name, partitions: await pMap(distinct, answer, { concurrency: MAX_PARALLEL_SEARCHES }) };
    };
    return { topics: await pMap(topics, answerTopic, { concurrency: 2 }) };
  },
});
