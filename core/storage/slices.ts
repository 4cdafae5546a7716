/** Cutting work and bytes to size, as every engine must. */
import { Buffer } from 'node:buffer';
import { type Chunks, sizeOf } from '../protocol/bytes.ts';
import type { BlobInfo, ByteRange, ListOptions } from './ports.ts';

export const MIB = 1024 * 1024;

/** The part of some bytes that a range names, cut short at their end. It shares their memory. */
export function within(bytes: Uint8Array, range?: ByteRange): Uint8Array {
  return range ? bytes.subarray(range.offset, range.offset + range.length) : bytes;
}

/** The bytes from `start` to `end` of some chunks. They share their memory. */
export function sliced(chunks: Chunks, start: number, end: number): Uint8Array[] {
  const parts: Uint8Array[] = [];
  let at = 0;
  for (const chunk of chunks) {
    if (at >= end) break;
    const isWhole = at >= start && at + chunk.length <= end;
    if (at + chunk.length > start) parts.push(isWhole ? chunk : chunk.subarray(Math.max(0, start - at), end - at));
    at += chunk.length;
  }
  return parts;
}

export function* groupsOf<T>(items: readonly T[], size: number): Generator<T[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

/** Reads `count` entries from a number on, `width` at a time, and stops at the first absent one. */
export async function readRun(
  from: number,
  count: number,
  width: number,
  read: (sequence: number) => Promise<Uint8Array | undefined>,
): Promise<Uint8Array[]> {
  const run: Uint8Array[] = [];
  while (run.length < count) {
    const first = from + run.length;
    const length = Math.min(width, count - run.length);
    for (const entry of await Promise.all(Array.from({ length }, (_, index) => read(first + index)))) {
      if (!entry) return run;
      run.push(entry);
    }
  }
  return run;
}

/** The most keys that S3, GCS and R2 list in one request, and that S3 and R2 delete in one. */
export const PAGE_KEYS = 1000;

export interface Page<T, Cursor> {
  items: T[];
  /** Absent on the last page. Any other page may be short, or empty. */
  next?: Cursor;
}

/** Follows a service's pages until they end or `limit` items are found. */
export async function gather<T, Cursor = string>(
  limit: number,
  page: (wanted: number, cursor?: Cursor) => Promise<Page<T, Cursor>>,
): Promise<T[]> {
  const found: T[] = [];
  for (let cursor: Cursor | undefined; found.length < limit; ) {
    const { items, next } = await page(Math.min(PAGE_KEYS, limit - found.length), cursor);
    found.push(...items.slice(0, limit - found.length));
    if (!next) break;
    cursor = next;
  }
  return found;
}

/** The entries of ascending rows that follow on from a number without a gap. */
export function unbroken(from: number, rows: readonly { sequence: number; entry: Uint8Array }[]): Uint8Array[] {
  const gap = rows.findIndex(({ sequence }, index) => sequence !== from + index);
  return rows.slice(0, gap < 0 ? undefined : gap).map(({ entry }) => entry);
}

/** What `Blobs.list` returns, for an engine that has only an unsorted heap of keys. */
export function selectListed(all: Iterable<BlobInfo>, prefix: string, { after = '', limit }: ListOptions): BlobInfo[] {
  const found = [];
  for (const info of all) if (info.key > after && info.key.startsWith(prefix)) found.push(info);
  return found.sort((a, b) => (a.key < b.key ? -1 : 1)).slice(0, limit);
}

/** HTTP cannot name an empty range, so this asks for one byte at least: cut the reply to length. */
export function rangeHeader({ offset, length }: ByteRange): string {
  return `bytes=${offset}-${Math.min(offset + Math.max(length, 1) - 1, Number.MAX_SAFE_INTEGER)}`;
}

/** A CRC as S3 and GCS write it. */
export function checksumText(crc: number): string {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(crc);
  return bytes.toString('base64');
}

/** Throws if a journal cannot hold the entry. */
export function checkEntrySize(entry: Chunks, maxEntryBytes: number): void {
  const sizeBytes = sizeOf(entry);
  if (sizeBytes > maxEntryBytes) {
    throw new RangeError(`An entry of ${sizeBytes} bytes is larger than the ${maxEntryBytes} that this journal takes`);
  }
}
