/** The objects that hold records, and their names. */
import { type Host, randomHex } from '../host.ts';
import type { Extent } from './extents.ts';

export const Tier = {
  /** As produced: an entry's own records, or a staged blob. */
  young: 0,
  /** Merged, and shared by topics with too little data for objects of their own. */
  pack: 1,
  /** Merged, and of one topic alone. Only these are referred to from pages. */
  segment: 2,
} as const;

export interface LogObject {
  readonly id: number;
  /** The blob's key; empty when the records are inside the journal entry that committed them. */
  readonly key: string;
  readonly tier: number;
  /** Where positions count from: the length of the entry's head, or 0 in a blob. */
  readonly recordsAt: number;
  readonly committedAtMs: number;
  /** How many extents in the state refer to it, and their size. */
  extentCount: number;
  liveBytes: number;
}

/** An extent with all that it takes to read it, whatever happens to the state meanwhile. */
export interface Located extends Extent {
  object: Pick<LogObject, 'key' | 'tier' | 'recordsAt'>;
}

/** What tells an extent's object from all others. An id does not, in a page. */
export function objectOf({ object, objectId }: Located): string | number {
  return object.key || objectId;
}

/** An object's id is its entry's number and its place in that entry. */
export const OBJECTS_PER_ENTRY = 1024;

export function objectId(sequence: number, ordinal: number): number {
  return sequence * OBJECTS_PER_ENTRY + ordinal;
}

export function sequenceOf(id: number): number {
  return Math.floor(id / OBJECTS_PER_ENTRY);
}

/** Blobs that only the state refers to: staged records, packs and parts of oversized calls. */
export const YOUNG_PREFIX = 'log/young/';
/** Segments, and the pages that index them. */
export const SEGMENT_PREFIX = 'log/segments/';
export type BlobPrefix = typeof YOUNG_PREFIX | typeof SEGMENT_PREFIX;

const POSITION_DIGITS = 14;

/** A journal position as text that sorts as the number does. */
export function sortable(position: number): string {
  return String(position).padStart(POSITION_DIGITS, '0');
}

/** A name that is never used again, and that tells the sweeper how old its blob is (rule 6). */
export function newBlobKey(host: Host, prefix: BlobPrefix, position: number, extension: string): string {
  return `${prefix}${sortable(position)}-${randomHex(host, 8)}.${extension}`;
}

/** The position that a key's last part starts with; NaN for a name that Wadi did not make. */
export function positionOf(key: string): number {
  return Number(/\/(\d{14})-[^/]*$/.exec(key)?.[1]);
}
