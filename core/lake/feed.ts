/** What the lake needs of a topic, and the loop that moves its records into a converter. */

import { hasValidCrc } from '../records/batch.ts';
import { RecordCursor } from '../records/cursor.ts';
import { release } from '../release.ts';
import type { TopicSchemas } from '../schemas/model.ts';
import type { Converter } from './rows/converter.ts';
import type { TopicSettings } from './topic-settings.ts';

export interface Position {
  readonly partition: number;
  readonly offset: number;
}

export interface Read {
  /** Committed data batches. The first may begin before the wanted offset. */
  readonly batches: readonly Uint8Array[];
  readonly nextOffset: number;
  /** Whether its buffers are needed again after `fill`, which otherwise frees them. */
  readonly isKept?: boolean;
}

/** One topic, as of the start of a run. */
export interface Feed {
  readonly id: string;
  readonly name: string;
  readonly settings: TopicSettings;
  readonly schemas: TopicSchemas;
  /** By partition: the first offset in the log, and the last stable offset. */
  readonly starts: readonly number[];
  readonly ends: readonly number[];
  /** One result for each position; earlier ones are served first. */
  read(from: readonly Position[], maxBytes: number): Promise<Read[]>;
  /** Lets other work run: in the all-in-one broker, clients share this thread. */
  giveWay?(): Promise<void>;
}

export interface Progress {
  /** By partition: the first offset that is not in the table. */
  readonly offsets: readonly number[];
  /** Whether a bound, rather than the end of the log, stopped the step. */
  readonly hasMore: boolean;
}

/** Keeps one topic in one kind of table. */
export interface TopicWriter {
  /** One bounded step. What it reports is durable, and visible to readers. */
  ingest(feed: Feed): Promise<Progress>;
  /** One bounded step of compaction and sweeping, after `ingest`. Returns when more is due, if ever. */
  upkeep(): Promise<number>;
}

/** Bounds a step's requests when the log is in many small objects. */
const MAX_READS = 32;
/** A few milliseconds of decoding. */
const MAX_UNBROKEN_BYTES = 256 * 1024;

/** Converts records until the converter is full or the partitions are at their ends. Returns where each then stands. */
export async function fill(
  converter: Converter,
  feed: Feed,
  from: readonly Position[],
  readBytes: number,
): Promise<Position[]> {
  const positions = from.map((position) => ({ ...position }));
  for (let turn = 0, hasMoved = true; hasMoved && turn < MAX_READS && !converter.isFull; turn++) {
    const behind = positions.filter(({ partition, offset }) => offset < feed.ends[partition]);
    hasMoved = false;
    const reads = behind.length > 0 ? await feed.read(behind, readBytes) : [];
    for (const [index, read] of reads.entries()) {
      const position = behind[index];
      const offset = await convert(converter, feed, position, read);
      hasMoved ||= offset > position.offset;
      position.offset = offset;
    }
    for (const { batches, isKept } of reads) if (!isKept) release(batches);
  }
  converter.finish();
  return positions;
}

async function convert(converter: Converter, feed: Feed, { partition, offset }: Position, read: Read): Promise<number> {
  let unbrokenBytes = 0;
  for (const batch of read.batches) {
    if (unbrokenBytes >= MAX_UNBROKEN_BYTES) await feed.giveWay?.();
    const record = new RecordCursor(batch);
    unbrokenBytes = (unbrokenBytes >= MAX_UNBROKEN_BYTES ? 0 : unbrokenBytes) + record.bytes.length;
    // A later batch may have a schema that is newer than the feed's.
    if (record.header.baseOffset >= feed.ends[partition]) break;
    if (!hasValidCrc(batch)) {
      throw new Error(
        `the batch at offset ${record.header.baseOffset} of ${feed.name} partition ${partition} is damaged`,
      );
    }
    converter.use((await feed.schemas.at?.(partition, record.header.baseOffset)) ?? feed.schemas);
    let stop = addUntilStopped(converter, partition, record, offset);
    for (; stop instanceof Promise; stop = addUntilStopped(converter, partition, record, offset)) await stop;
    if (record.bytes.buffer !== batch.buffer) release([record.bytes]);
    if (stop === 'full') return record.offset;
  }
  return Math.max(offset, Math.min(read.nextOffset, feed.ends[partition]));
}

/** The hot loop, kept out of the async function so that it is optimized like any other. */
function addUntilStopped(
  converter: Converter,
  partition: number,
  record: RecordCursor,
  from: number,
): 'full' | Promise<void> | undefined {
  while (record.next()) {
    if (record.offset < from) continue;
    if (converter.isFull) return 'full';
    const waiting = converter.add(partition, record);
    if (waiting) return waiting;
  }
  return undefined;
}
