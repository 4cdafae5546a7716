import { At, setInt32, setInt64 } from '../../core/records/batch.ts';
import { buildBatch, finish, type NewRecord, recordSize, writeRecord } from '../../core/records/build.ts';
import type { Buffers } from './buffers.ts';

/** The most that a record's own length takes. */
const LENGTH_BYTES = 5;

/** Encodes each record as it comes, so that none has to be kept until the batch is full. */
export class GrowingBatch {
  count = 1;
  sizeBytes: number;
  private readonly buffers: Buffers;
  private readonly maxBytes: number;
  private readonly baseTimestamp: number;
  private maxTimestamp: number;
  private bytes: Buffer;

  /** A first record of any size is taken. */
  constructor(
    first: NewRecord,
    maxBytes: number,
    buffers: Buffers,
    { isTransactional = false, expectedBytes = 0 } = {},
  ) {
    const head = buildBatch([first], { isTransactional });
    this.buffers = buffers;
    this.maxBytes = maxBytes;
    this.baseTimestamp = this.maxTimestamp = first.timestamp;
    this.sizeBytes = head.length;
    this.bytes = buffers.take(Math.max(head.length, Math.min(maxBytes, expectedBytes)));
    this.bytes.set(head);
  }

  /** Says whether it fitted. */
  add(record: NewRecord): boolean {
    const delta = record.timestamp - this.baseTimestamp;
    const size = recordSize(record, this.count, delta);
    const neededBytes = this.sizeBytes + LENGTH_BYTES + size;
    if (neededBytes > this.maxBytes) return false;
    if (neededBytes > this.bytes.length) {
      const grown = this.buffers.take(Math.min(this.maxBytes, 2 * neededBytes));
      this.bytes.copy(grown, 0, 0, this.sizeBytes);
      this.release();
      this.bytes = grown;
    }
    this.sizeBytes = writeRecord(this.bytes, this.sizeBytes, record, this.count++, delta, size);
    if (record.timestamp > this.maxTimestamp) this.maxTimestamp = record.timestamp;
    return true;
  }

  /** The sealed batch, in a producer's sequence. Nothing may be added afterwards. */
  close(producerId: bigint, producerEpoch: number, baseSequence: number, compression: number): Uint8Array {
    const batch = this.bytes.subarray(0, this.sizeBytes);
    setInt32(batch, At.lastOffsetDelta, this.count - 1);
    setInt32(batch, At.recordCount, this.count);
    setInt64(batch, At.maxTimestamp, this.maxTimestamp);
    setInt64(batch, At.producerId, Number(producerId));
    batch.writeInt16BE(producerEpoch, At.producerEpoch);
    setInt32(batch, At.baseSequence, baseSequence);
    return finish(batch, compression);
  }

  /** Only once no socket can still be writing it. */
  release(): void {
    this.buffers.give(this.bytes);
  }
}
