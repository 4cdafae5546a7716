/** Writes record batches: new ones, transaction markers, and what compaction leaves of old ones. */
import { Buffer } from 'node:buffer';
import { At, Attribute, BATCH_HEADER_BYTES, MAGIC, sealBatch, setInt32, setInt64, stampBatch } from './batch.ts';
import { Compression, compress } from './compression/index.ts';
import { RecordCursor, type RecordHeader } from './cursor.ts';

/** A key or value that is left out is null. */
export interface NewRecord {
  /** Whole milliseconds since 1970. */
  timestamp: number;
  key?: Uint8Array | null;
  value?: Uint8Array | null;
  headers?: readonly RecordHeader[];
}

export interface BatchOptions {
  /** One of `Compression`. */
  compression?: number;
  producerId?: number;
  producerEpoch?: number;
  baseSequence?: number;
  isTransactional?: boolean;
  baseOffset?: number;
}

const NO_HEADERS: readonly RecordHeader[] = [];

function varintSize(value: number): number {
  let size = 1;
  for (let limit = 0x40; value >= limit || value < -limit; limit *= 0x80) size++;
  return size;
}

/** The sign is the lowest bit. It is set apart, because doubling a large number to make room would round it. */
function writeVarint(bytes: Uint8Array, position: number, value: number): number {
  const magnitude = value < 0 ? -value - 1 : value;
  let at = position;
  bytes[at] = ((magnitude & 0x3f) << 1) | (value < 0 ? 1 : 0);
  for (let rest = Math.floor(magnitude / 0x40); rest > 0; rest = Math.floor(rest / 0x80)) {
    bytes[at++] |= 0x80;
    bytes[at] = rest & 0x7f;
  }
  return at + 1;
}

function partSize(part: Uint8Array | null | undefined): number {
  return part ? varintSize(part.length) + part.length : 1;
}

function writePart(bytes: Uint8Array, position: number, part: Uint8Array | null | undefined): number {
  if (!part) return writeVarint(bytes, position, -1);
  const at = writeVarint(bytes, position, part.length);
  bytes.set(part, at);
  return at + part.length;
}

/** Nearly every header's name is short ASCII, for which a loop beats a call into the runtime. */
function nameSize(name: string): number {
  for (let at = 0; at < name.length; at++) if (name.charCodeAt(at) > 0x7f) return Buffer.byteLength(name);
  return name.length;
}

function writeName(bytes: Buffer, position: number, name: string): number {
  const size = nameSize(name);
  const start = writeVarint(bytes, position, size);
  if (size > name.length) bytes.write(name, start);
  else for (let at = 0; at < size; at++) bytes[start + at] = name.charCodeAt(at);
  return start + size;
}

/** Of what follows the record's own length. */
export function recordSize(
  { key, value, headers = NO_HEADERS }: NewRecord,
  index: number,
  timestampDelta: number,
): number {
  let size =
    1 + varintSize(timestampDelta) + varintSize(index) + partSize(key) + partSize(value) + varintSize(headers.length);
  for (const header of headers) {
    const keyBytes = nameSize(header.key);
    size += varintSize(keyBytes) + keyBytes + partSize(header.value);
  }
  return size;
}

/** Gives the position after it. */
export function writeRecord(
  bytes: Buffer,
  position: number,
  record: NewRecord,
  index: number,
  timestampDelta: number,
  size: number = recordSize(record, index, timestampDelta),
): number {
  const { key, value, headers = NO_HEADERS } = record;
  let at = writeVarint(bytes, position, size);
  bytes[at++] = 0;
  at = writeVarint(bytes, at, timestampDelta);
  at = writeVarint(bytes, at, index);
  at = writePart(bytes, at, key);
  at = writePart(bytes, at, value);
  at = writeVarint(bytes, at, headers.length);
  for (const header of headers) {
    at = writeName(bytes, at, header.key);
    at = writePart(bytes, at, header.value);
  }
  return at;
}

/** Compresses the records that follow a finished header, and seals the batch. */
export function finish(plain: Uint8Array, compression: number): Uint8Array {
  plain[At.attributes + 1] = (plain[At.attributes + 1] & ~Attribute.compression) | compression;
  if (compression === Compression.none) return sealBatch(plain);
  const body = compress(compression, plain.subarray(BATCH_HEADER_BYTES));
  return sealBatch(Buffer.concat([plain.subarray(0, BATCH_HEADER_BYTES), body]));
}

/** One batch of at least one record. */
export function buildBatch(records: readonly NewRecord[], options: BatchOptions = {}): Uint8Array {
  if (records.length === 0) throw new RangeError('a batch needs at least one record');
  const baseTimestamp = records[0].timestamp;
  let maxTimestamp = baseTimestamp;
  let sizeBytes = BATCH_HEADER_BYTES;
  for (let index = 0; index < records.length; index++) {
    const { timestamp } = records[index];
    if (!Number.isSafeInteger(timestamp)) throw new RangeError(`the timestamp ${timestamp} is not whole milliseconds`);
    if (timestamp > maxTimestamp) maxTimestamp = timestamp;
    const size = recordSize(records[index], index, timestamp - baseTimestamp);
    sizeBytes += varintSize(size) + size;
  }
  const batch = Buffer.allocUnsafe(sizeBytes);
  stampBatch(batch, options.baseOffset ?? 0);
  batch[At.magic] = MAGIC;
  batch.writeInt16BE(options.isTransactional ? Attribute.transactional : 0, At.attributes);
  setInt32(batch, At.lastOffsetDelta, records.length - 1);
  setInt64(batch, At.baseTimestamp, baseTimestamp);
  setInt64(batch, At.maxTimestamp, maxTimestamp);
  setInt64(batch, At.producerId, options.producerId ?? -1);
  batch.writeInt16BE(options.producerEpoch ?? -1, At.producerEpoch);
  setInt32(batch, At.baseSequence, options.baseSequence ?? -1);
  setInt32(batch, At.recordCount, records.length);
  for (let index = 0, at = BATCH_HEADER_BYTES; index < records.length; index++) {
    at = writeRecord(batch, at, records[index], index, records[index].timestamp - baseTimestamp);
  }
  return finish(batch, options.compression ?? Compression.none);
}

/** The end of a transaction, as one partition records it. */
export interface Marker {
  producerId: number;
  producerEpoch: number;
  committed: boolean;
  timestamp: number;
}

/** A control record's key is a version and one of these types, two bytes each. */
const ABORT = 0;
const COMMIT = 1;
/** A version and the coordinator's epoch, both 0. */
const MARKER_VALUE = new Uint8Array(6);

/** The control batch that ends a transaction, at offset 0. */
export function buildMarker({ producerId, producerEpoch, committed, timestamp }: Marker): Uint8Array {
  const key = Uint8Array.of(0, 0, 0, committed ? COMMIT : ABORT);
  const batch = buildBatch([{ timestamp, key, value: MARKER_VALUE }], {
    producerId,
    producerEpoch,
    isTransactional: true,
  });
  batch[At.attributes + 1] |= Attribute.control;
  return sealBatch(batch);
}

/** Nothing for a batch of data, for another kind of control batch, or for one that compaction has emptied. */
export function readMarker(batch: Uint8Array): Marker | undefined {
  if (!(batch[At.attributes + 1] & Attribute.control)) return undefined;
  const cursor = new RecordCursor(batch);
  if (!cursor.next() || cursor.keyLength < 4) return undefined;
  const type = cursor.bytes.readInt16BE(cursor.keyStart + 2);
  if (type !== ABORT && type !== COMMIT) return undefined;
  const { producerId, producerEpoch } = cursor.header;
  return { producerId, producerEpoch, committed: type === COMMIT, timestamp: cursor.timestamp };
}

/**
 * The batch with only the records that `keep` picks, or the same batch if it picks them all. Its range of offsets, its
 * producer and its sequence stay, so consumers and producers go on from where they would have. It may be left empty.
 */
export function filterBatch(batch: Uint8Array, keep: (cursor: RecordCursor) => boolean): Uint8Array {
  const cursor = new RecordCursor(batch);
  const { header, bytes } = cursor;
  /** The start and end of each run of kept records. */
  const runs: number[] = [];
  let recordCount = 0;
  let maxTimestamp = Number.NEGATIVE_INFINITY;
  while (cursor.next()) {
    if (!keep(cursor)) continue;
    if (runs.at(-1) === cursor.start) runs[runs.length - 1] = cursor.end;
    else runs.push(cursor.start, cursor.end);
    recordCount++;
    maxTimestamp = Math.max(maxTimestamp, cursor.timestamp);
  }
  if (recordCount === header.recordCount) return batch;
  const pieces = [batch.subarray(0, BATCH_HEADER_BYTES)];
  for (let at = 0; at < runs.length; at += 2) pieces.push(bytes.subarray(runs[at], runs[at + 1]));
  const plain = Buffer.concat(pieces);
  setInt32(plain, At.recordCount, recordCount);
  if (recordCount === 0) return finish(plain, Compression.none);
  setInt64(plain, At.maxTimestamp, maxTimestamp);
  return finish(plain, header.compression);
}
