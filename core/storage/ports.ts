/**
 * The two ports that every storage engine stands behind. Kafka's semantics are written once, above them.
 *
 * An engine retries what its service calls a passing fault, a few times, and then throws. A throw from a write
 * means that the outcome is unknown, and "taken" may be the write's own first try: the caller reads it back.
 * Bytes that an engine returns belong to the caller, who may change them.
 */
import type { Chunks } from '../protocol/bytes.ts';

/** Environment variables, or a Worker's text bindings. */
export type { Env } from '../setting.ts';

/** A range that runs past the end of an object is cut short. */
export interface ByteRange {
  offset: number;
  length: number;
}

export interface BlobInfo {
  key: string;
  sizeBytes: number;
}

export interface ListOptions {
  /** Only keys that sort after this one. */
  after?: string;
  /** At most this many keys; all of them when absent. */
  limit?: number;
}

/** Named objects. Keys are `/`-separated and relative to the engine's own prefix. A write is durable when it returns. */
export interface Blobs {
  /** Where key `''` is, as outside readers name it, ending in `/`: `s3://bucket/prefix/`. It holds no secret. */
  readonly url: string;
  /** Whether each request costs money, which makes it worth waiting to fill one. */
  readonly billed: boolean;
  put(key: string, body: Chunks): Promise<void>;
  /** Writes only if the key is absent, atomically. False means taken. */
  create(key: string, body: Chunks): Promise<boolean>;
  /** Undefined when the key is absent. */
  get(key: string, range?: ByteRange): Promise<Uint8Array | undefined>;
  /** Every key that starts with the prefix, at any depth, in ascending order. */
  list(prefix: string, options?: ListOptions): Promise<BlobInfo[]>;
  /** Any number of keys; absent ones are not an error. */
  delete(keys: readonly string[]): Promise<void>;
}

/** Opaque entries under consecutive numbers from 1. An append is durable when it returns. */
export interface Journal {
  /** Tells this journal from any other, so that a bucket can refuse the wrong one. It holds no secret or host name. */
  readonly name: string;
  /** Whether an append, however small, costs as much as a bucket's write, which makes it worth waiting to fill one. */
  readonly billed: boolean;
  /** Up to this many bytes of records are cheaper inside an entry than in a blob of their own. */
  readonly inlineBytes: number;
  /** The largest entry that `append` takes. */
  readonly maxEntryBytes: number;
  /** Writes only if the number is free, atomically. False means taken. */
  append(sequence: number, entry: Chunks): Promise<boolean>;
  /**
   * The entries from a number on, stopping at the first absent one. A result shorter than `limit` means that the
   * next entry was absent at some moment of the call. An engine may cut each entry to its first `prefixBytes`.
   */
  read(from: number, limit: number, prefixBytes: number): Promise<Uint8Array[]>;
  /** Part of one entry; undefined when it is absent. */
  get(sequence: number, range: ByteRange): Promise<Uint8Array | undefined>;
  /** Deletes every entry below a number, except entry 1, which ties the journal to its bucket. */
  trim(below: number): Promise<void>;
}

/** Both ports of one cluster. */
export interface Storage {
  readonly blobs: Blobs;
  readonly journal: Journal;
  /** Releases connections and file handles. */
  close(): Promise<void>;
}

/** A fault that no retry will cure, such as a missing bucket or refused credentials. Its message is for the user. */
export class StorageSetupError extends Error {
  override readonly name = 'StorageSetupError';
}
