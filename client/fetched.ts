import type { ResponseOf } from '../core/protocol/api.ts';
import { NO_BYTES } from '../core/protocol/bytes.ts';
import { ErrorCode, KafkaError } from '../core/protocol/errors.ts';
import type { Fetch } from '../core/protocol/messages/fetch.ts';
import { hasValidCrc, readBatchHeader, splitBatches } from '../core/records/batch.ts';
import { readMarker } from '../core/records/build.ts';
import { type KafkaRecord, RecordCursor, readRecords } from '../core/records/cursor.ts';
import type { Isolation } from './offsets.ts';
import { partitionName, type TopicPartition } from './partitions.ts';

export type FetchedPartition = ResponseOf<typeof Fetch>['responses'][number]['partitions'][number];

/** One batch of a partition. A transaction's marker, or an aborted batch, has no records but moves `nextOffset`. */
export interface ReadBatch extends TopicPartition {
  /** Keys and values are views, which keep the whole response in memory: copy those that are kept for long. */
  records: KafkaRecord[];
  /** In place of `records`, for a reader that asks for cursors. Its records before `fromOffset` are to be skipped. */
  unread?: { cursor: RecordCursor; fromOffset: number };
  /** Where to resume, and what to commit, after these records. */
  nextOffset: number;
  /** Where the readable log ended at the time of the fetch. */
  endOffset: number;
}

/** What one fetch brought for one partition. Batches are opened one at a time, since each may expand a hundredfold. */
export class Fetched {
  /** Where the next fetch starts. */
  readonly nextOffset: number;
  private readonly where: TopicPartition;
  private readonly fromOffset: number;
  private readonly endOffset: number;
  private readonly batches: Uint8Array[];
  /** Aborted transactions that have not begun yet, latest first. */
  private readonly aborted: { producerId: bigint; firstOffset: bigint }[];
  private readonly abortedProducers = new Set<number>();

  constructor(where: TopicPartition, fromOffset: number, response: FetchedPartition, isolation: Isolation) {
    const committed = isolation === 'read_committed';
    this.where = where;
    this.fromOffset = fromOffset;
    this.endOffset = Number(committed ? response.lastStableOffset : response.highWatermark);
    this.batches = splitBatches(response.records ?? NO_BYTES).reverse();
    this.aborted = [...((committed && response.abortedTransactions) || [])];
    this.aborted.sort((left, right) => Number(right.firstOffset - left.firstOffset));
    const last = this.batches.length > 0 ? readBatchHeader(this.batches[0]) : undefined;
    this.nextOffset = last ? Math.max(fromOffset, last.baseOffset + last.lastOffsetDelta + 1) : fromOffset;
  }

  get isEmpty(): boolean {
    return this.batches.length === 0;
  }

  /** Opens the next batch. One that is damaged throws, and stays the next. */
  take({ cursors = false } = {}): ReadBatch {
    const { topic, partition } = this.where;
    const batch = this.batches[this.batches.length - 1];
    const { baseOffset, lastOffsetDelta, producerId, isControl, isTransactional } = readBatchHeader(batch);
    if (!hasValidCrc(batch)) {
      const message = `${partitionName(this.where)}: the batch at offset ${baseOffset} fails its checksum`;
      throw new KafkaError(ErrorCode.CORRUPT_MESSAGE, message);
    }
    const nextOffset = Math.max(this.fromOffset, baseOffset + lastOffsetDelta + 1);
    while (this.aborted.length > 0 && this.aborted[this.aborted.length - 1].firstOffset < nextOffset) {
      this.abortedProducers.add(Number(this.aborted.pop()?.producerId));
    }
    if (isControl && readMarker(batch)?.committed === false) this.abortedProducers.delete(producerId);
    const hidden = isControl || (isTransactional && this.abortedProducers.has(producerId));
    const unread = cursors && !hidden ? { cursor: new RecordCursor(batch), fromOffset: this.fromOffset } : undefined;
    let records = hidden || cursors ? [] : readRecords(batch);
    if (baseOffset < this.fromOffset) records = records.filter(({ offset }) => offset >= this.fromOffset);
    this.batches.pop();
    return { topic, partition, records, unread, nextOffset, endOffset: this.endOffset };
  }
}
