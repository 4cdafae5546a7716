/** The actions of Delta's log, and what they add up to. */
import { Buffer } from 'node:buffer';
import { formatDate } from '../../schemas/calendar.ts';
import { divide, formatScaled } from '../../schemas/scalars.ts';
import { decimalOf, type Field } from '../schema.ts';
import type { DataFile } from '../table/data-file.ts';
import type { Bound } from '../table/statistics.ts';

type Strings = Record<string, string | null>;

export interface Protocol {
  minReaderVersion: number;
  minWriterVersion: number;
  readerFeatures?: string[];
  writerFeatures?: string[];
}

export interface MetaData {
  id: string;
  format: { provider: string; options: Strings };
  schemaString: string;
  partitionColumns: string[];
  configuration: Strings;
  createdTime?: number;
}

export interface Add {
  path: string;
  partitionValues: Strings;
  size: number;
  modificationTime: number;
  dataChange: boolean;
  stats?: string;
}

export interface Remove {
  path: string;
  deletionTimestamp?: number;
  dataChange: boolean;
  extendedFileMetadata?: boolean;
  partitionValues?: Strings;
  size?: number;
}

export interface Action {
  commitInfo?: object;
  protocol?: Protocol;
  metaData?: MetaData;
  txn?: { appId: string; version: number };
  add?: Add;
  remove?: Remove;
}

export function parseActions(commit: Uint8Array): Action[] {
  const lines = Buffer.from(commit).toString().split('\n');
  return lines.filter((line) => line.trim()).map((line) => JSON.parse(line) as Action);
}

/** A table as of one version. */
export class Replay {
  protocol: Protocol | undefined;
  metaData: MetaData | undefined;
  readonly txns = new Map<string, NonNullable<Action['txn']>>();
  readonly files = new Map<string, Add>();
  readonly tombstones = new Map<string, Remove>();

  apply({ protocol, metaData, txn, add, remove }: Action): void {
    this.protocol = protocol ?? this.protocol;
    this.metaData = metaData ?? this.metaData;
    if (txn) this.txns.set(txn.appId, txn);
    if (add) {
      this.files.set(add.path, add);
      this.tombstones.delete(add.path);
    }
    if (remove) {
      this.files.delete(remove.path);
      this.tombstones.set(remove.path, remove);
    }
  }
}

/** `partitionedBy` are top-level columns by which the file is split. */
export function addOf(file: DataFile, partitionedBy: readonly Field[], nowMs: number, dataChange: boolean): Add {
  const partitionValues: Strings = {};
  for (const { id, name, type } of partitionedBy) {
    const value = identityOf(file, id)?.value ?? null;
    partitionValues[name] = value === null ? null : type === 'date' ? formatDate(Number(value)) : String(value);
  }
  const stats = statsOf(file, partitionedBy);
  return { path: file.key, partitionValues, size: file.sizeBytes, modificationTime: nowMs, dataChange, stats };
}

export function identityOf(file: DataFile, id: number): DataFile['partition'][number] | undefined {
  return file.partition.find(({ sourceId, transform }) => sourceId === id && transform === 'identity');
}

/** JSON texts by name, since longs and decimals must keep every digit. */
type Tree = Map<string, Tree | string>;

function statsOf(file: DataFile, partitionedBy: readonly Field[]): string {
  const root: Tree = new Map([['numRecords', String(file.rows)]]);
  const put = (path: readonly string[], text: string | undefined): void => {
    if (text === undefined) return;
    let tree = root;
    for (const name of path.slice(0, -1)) tree = (tree.get(name) ?? tree.set(name, new Map()).get(name)) as Tree;
    tree.set(path[path.length - 1], text);
  };
  for (const { path, field, nulls, bounds } of file.statistics()) {
    if (partitionedBy.some(({ id }) => id === field.id)) continue;
    put(['minValues', ...path], bounds && boundText(bounds[0], field.type, false));
    put(['maxValues', ...path], bounds && boundText(bounds[1], field.type, true));
    put(['nullCount', ...path], String(nulls));
  }
  const textOf = (tree: Tree | string): string =>
    typeof tree === 'string'
      ? tree
      : `{${[...tree].map(([name, inner]) => `${JSON.stringify(name)}:${textOf(inner)}`)}}`;
  return textOf(root);
}

/** The years 1 to 9999, beyond which readers fail to parse a time. */
const [FIRST_MS, LAST_MS] = [-62_135_596_800_000, 253_402_300_799_999];

function boundText(bound: Bound, type: string, isUpper: boolean): string | undefined {
  if (typeof bound === 'object') return type === 'string' ? JSON.stringify(bound.toString()) : undefined;
  if (typeof bound === 'number') return Number.isFinite(bound) ? String(bound) : undefined;
  if (type === 'boolean') return String(bound !== 0n);
  if (type !== 'date' && !type.startsWith('timestamp')) return formatScaled(bound, decimalOf(type)?.scale ?? 0);
  // Rounded outwards to milliseconds, so the bound holds whether or not a reader allows for truncation.
  const micros = (type === 'date' ? bound * 86_400_000_000n : bound) + (isUpper && type !== 'date' ? 999n : 0n);
  const timeMs = Number(divide(micros, 1000)[0]);
  if (timeMs < FIRST_MS || timeMs > LAST_MS) return undefined;
  const text = new Date(timeMs).toISOString();
  return `"${type === 'date' ? text.slice(0, 10) : type === 'timestamp' ? text.slice(0, -1) : text}"`;
}
