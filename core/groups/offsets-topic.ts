/**
 * `__consumer_offsets` stores no records: they are made from the state when they are read. Each committed offset has
 * the place that its last change was given, so the topic reads as a log that is always fully compacted.
 */
import { Partition } from '../log/partition.ts';
import type { Stamped } from '../log/timestamps.ts';
import { OffsetCommitKey, OffsetCommitValue } from '../protocol/messages/offset-records.ts';
import { BATCH_HEADER_BYTES } from '../records/batch.ts';
import { buildBatch, filterBatch, type NewRecord } from '../records/build.ts';
import { counter } from '../state/counters.ts';
import type { Draft } from '../state/draft.ts';
import { ensure } from '../state/rows.ts';
import { findTopic, isInternal, type Topic } from '../topics/topics.ts';
import { type Offset, Offsets, Tombstones } from './groups.ts';
import { partitionOf } from './partition-names.ts';

/** More than the bytes that frame a record's key and value. */
const RECORD_OVERHEAD_BYTES = 32;

interface Change extends Stamped {
  group: string;
  topic: string;
  partition: number;
  /** Undefined in a tombstone. */
  committed: Offset | undefined;
}

/** Where any partition starts and ends. That of the offsets topic has no extents. */
export function boundsOf(draft: Draft, topic: Topic, index: number): Partition {
  if (!isInternal(topic)) return draft.partition(topic, index);
  const partition = new Partition(topic.number, index);
  partition.endOffset = counter(draft, 'offsetsTopicEnd');
  return partition;
}

/** The topic's records from an offset on, in order. It looks at every committed offset. */
export function changesFrom(draft: Draft, fromOffset: number): Change[] {
  const changes: Change[] = [];
  const names = new Map<string, string>();
  for (const committed of draft.all(Offsets)) {
    const { logOffset: offset, committedAtMs: timestamp, groupId: group } = committed;
    if (offset < fromOffset) continue;
    const { topicId, index: partition } = partitionOf(committed);
    const topic = ensure(names, topicId, () => findTopic(draft, { name: null, topicId })?.name ?? '');
    if (topic !== '') changes.push({ offset, timestamp, group, topic, partition, committed });
  }
  for (const { logOffset, removedAtMs: timestamp, groupId: group, topics } of draft.all(Tombstones)) {
    let offset = Number(logOffset);
    for (const { name: topic, partitions } of topics) {
      for (const partition of partitions) {
        if (offset >= fromOffset) changes.push({ offset, timestamp, group, topic, partition, committed: undefined });
        offset++;
      }
    }
  }
  return changes.sort((a, b) => a.offset - b.offset);
}

function recordOf(change: Change): NewRecord {
  const { timestamp, committed } = change;
  const value = committed && OffsetCommitValue.encode({ ...committed, commitTimestamp: BigInt(timestamp) });
  return { timestamp, key: OffsetCommitKey.encode(change), value };
}

/** Batches from an offset that is before the end: within `maxBytes`, but at least one. */
export function readOffsetsTopic(draft: Draft, fromOffset: number, maxBytes: number): Uint8Array[] {
  const runs: { baseOffset: number; records: NewRecord[] }[] = [];
  let nextOffset = -1;
  let sizeBytes = 0;
  for (const change of changesFrom(draft, fromOffset)) {
    const record = recordOf(change);
    const beginsRun = change.offset !== nextOffset;
    sizeBytes += (record.key?.length ?? 0) + (record.value?.length ?? 0) + RECORD_OVERHEAD_BYTES;
    if (beginsRun) sizeBytes += BATCH_HEADER_BYTES;
    if (sizeBytes > maxBytes && runs.length > 0) break;
    if (beginsRun) runs.push({ baseOffset: change.offset, records: [] });
    runs[runs.length - 1].records.push(record);
    nextOffset = change.offset + 1;
  }
  if (runs.length > 0) return runs.map(({ baseOffset, records }) => buildBatch(records, { baseOffset }));
  // The last tombstones have expired. As after Kafka's compaction, an empty batch takes the reader to the end.
  const last = buildBatch([{ timestamp: draft.nowMs }], { baseOffset: counter(draft, 'offsetsTopicEnd') - 1 });
  return [filterBatch(last, () => false)];
}
