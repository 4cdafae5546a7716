import { Buffer } from 'node:buffer';
import { allocate } from '../pool.ts';

/** Bytes that belong back to back. They stay in pieces so that whoever can gather them copies nothing. */
export type Chunks = readonly Uint8Array[];

export const NO_BYTES: Uint8Array = new Uint8Array(0);

/** The same memory, with Buffer's methods. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function sizeOf(chunks: readonly { length: number }[]): number {
  let size = 0;
  for (const chunk of chunks) size += chunk.length;
  return size;
}

/** The size of some extents, batches or partitions together. */
export function bytesOf(parts: readonly { sizeBytes: number }[]): number {
  return parts.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
}

/** One run of bytes. A lone chunk is not copied. */
export function join(chunks: Chunks): Buffer {
  return chunks.length === 1 ? asBuffer(chunks[0]) : Buffer.concat(chunks);
}

/** Copies chunks to the start of `bytes`, and returns how much that filled. */
export function copyInto(bytes: Uint8Array, chunks: Chunks): number {
  let filled = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, filled);
    filled += chunk.length;
  }
  return filled;
}

/** Always a copy, in memory that can be lent. */
export function joinPooled(chunks: Chunks): Buffer {
  const bytes = allocate(sizeOf(chunks));
  copyInto(bytes, chunks);
  return bytes;
}

/**
 * Copies a stream into one buffer as it arrives, so that its pieces are garbage while they are young and cheap to collect.
 * Throws a RangeError if it has more than `maxBytes`, which are all set aside at once.
 */
export async function collect(stream: AsyncIterable<Uint8Array>, maxBytes: number): Promise<Buffer> {
  const bytes = allocate(maxBytes);
  let filled = 0;
  for await (const chunk of stream) {
    bytes.set(chunk, filled);
    filled += chunk.length;
  }
  return bytes.subarray(0, filled);
}
