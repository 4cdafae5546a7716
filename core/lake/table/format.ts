/** What Iceberg and Delta have in common, as far as writing a table goes. */
import type { Folder } from '../folder.ts';
import type { TableSchema } from '../schema.ts';
import type { DataFile, FileRef, PartitionField } from './data-file.ts';

/**
 * Wadi's own numbers, which change only in the same atomic commit as the table's files: Iceberg table properties,
 * Delta `txn` actions. Above all they say which offsets the table holds.
 */
export type Marks = Readonly<Record<string, number>>;

export interface Head {
  /** The format's own id of the table. */
  readonly id?: string;
  readonly marks: Marks;
  readonly schema: TableSchema;
  /** The ids of columns by which every file must be split. */
  readonly pinned: readonly number[];
}

export interface Change {
  /** The same for each try at one change, whose files then need writing under no new names. */
  readonly id: string;
  /** All of them, as they are to be. */
  readonly marks: Marks;
  readonly schema: TableSchema;
  readonly partitioning: readonly PartitionField[];
  readonly add: readonly DataFile[];
  readonly remove: readonly FileRef[];
  /** The rows stay the same; it is also the time to merge metadata. */
  readonly isRewrite: boolean;
  /** How many versions stay readable. */
  readonly history: number;
}

export interface Retained {
  /** The keys of every file that a readable version refers to. */
  readonly needed: Set<string>;
  /** The format's own numbered files that no readable version needs. */
  readonly obsolete: string[];
}

/** One table in one format. It caches what it last saw, so only one run may use it at a time. */
export interface Format {
  readonly name: 'Iceberg' | 'Delta';
  readonly folder: Folder;
  /** Undefined when there is no table. A catalog that must hear of a table before its files exist is told `first`. */
  load(first?: () => TableSchema): Promise<Head | undefined>;
  /**
   * Applies a change to exactly the version last loaded or committed. After false or a throw the change may or may
   * not have been made, and only loading again tells.
   */
  commit(change: Change): Promise<boolean>;
  /** Writes what helps readers find the newest version. Safe to repeat, and needed after a crash. */
  publish(): Promise<void>;
  /** Every live data file, or only those that compaction may replace. */
  files(which: 'all' | 'open'): Promise<FileRef[]>;
  /** Undefined when the table forbids deleting its files. */
  retained(history: number): Promise<Retained | undefined>;
}

/** Nothing is deleted until it has been unneeded for this long, which outlasts queries and stalled writers alike. */
export const GRACE_MS = 60 * 60_000;

/** The prefix of Wadi's marks among other programs' properties. */
export const MARK_PREFIX = 'wadi.';

export function offsetMark(topicId: string, partition: number): string {
  return `offset.${topicId}.${partition}`;
}
