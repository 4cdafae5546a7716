/**
 * Every file's name begins with the table's tag and the number of the commit that it was made for. A commit is never
 * retried on a newer version, so a file that its own commit did not take up can never be taken up. The name ends in a
 * hash of the file, so a commit that is tried again and again leaves its files once. The names have the shape of a
 * UUID, because some table buckets refuse any other.
 */
import { createHash } from 'node:crypto';
import type { Marks } from './format.ts';

function hex(value: number): string {
  return value.toString(16).padStart(8, '0');
}

export function tagOf(marks: Marks): string {
  return hex(marks.table ?? 0);
}

function stemOf(marks: Marks): string {
  return `${tagOf(marks)}-${hex(marks.commit).replace(/^..../, '$&-')}`;
}

function digestOf(parts: readonly (Uint8Array | string)[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(part);
  return hash.digest('hex');
}

export function nameOf(marks: Marks, body: readonly Uint8Array[]): string {
  return `${stemOf(marks)}-${digestOf(body).slice(0, 16).replace(/^..../, '$&-')}`;
}

/** A number above zero that is the same only for the same parts. */
export function numberOf(lengthBytes: number, parts: readonly (Uint8Array | string)[]): number {
  return Number.parseInt(digestOf(parts).slice(0, 2 * lengthBytes), 16) || 1;
}

/** Where a commit's dead letters wait to be passed on. */
export function stagedKey(marks: Marks): string {
  return `_wadi/${stemOf(marks)}-letters-${marks.letters}.parquet`;
}

/** Undefined for a file that was not made for this table by Wadi. */
export function commitOf(key: string, marks: Marks): number | undefined {
  const match = /^(?:data|metadata|_wadi)\/([0-9a-f]{8})-([0-9a-f]{4})-([0-9a-f]{4})-[\w-]+\.(?:parquet|avro)$/.exec(
    key,
  );
  return match?.[1] === tagOf(marks) ? Number.parseInt(match[2] + match[3], 16) : undefined;
}
