/**
 * A Parquet file as a list of row groups that can be moved between files without being decoded. That is how a large
 * file is built in little memory: the encoder only ever sees one row group.
 */
import { Buffer } from 'node:buffer';
import { asBuffer, type Chunks } from '../../protocol/bytes.ts';
import type { Folder } from '../folder.ts';
import { Struct } from './thrift.ts';

/** Field numbers of parquet.thrift. */
export const FILE = { schema: 2, rows: 3, groups: 4, notes: 5 } as const;
export const ELEMENT = { type: 1, childCount: 5, fieldId: 9, logicalType: 10 } as const;
const GROUP = { chunks: 1, rows: 3, offset: 5, ordinal: 7 } as const;
const CHUNK = { offset: 2, column: 3, pageIndexes: [4, 5, 6, 7] } as const;
export const COLUMN = { values: 5, sizeBytes: 7, dataOffset: 9, dictionaryOffset: 11, statistics: 12 } as const;
export const STATISTICS = { oldMax: 1, oldMin: 2, nulls: 3, max: 5, min: 6, exact: [7, 8] } as const;

const MAGIC = Buffer.from('PAR1');
const TRAILER_BYTES = 8;
const LIKELY_FOOTER_BYTES = 64 * 1024;
const NOTE_KEY = 'wadi';

export interface RowGroup {
  /** The footer of the file that it came from, for the schema. */
  readonly footer: Struct;
  /** Its part of that footer. A commit can have thousands, so they are decoded only one at a time. */
  readonly meta: Buffer;
  readonly bytes: Uint8Array;
  /** Where `bytes` began in that file. */
  readonly start: number;
}

export interface ParquetFile {
  readonly body: Chunks;
  readonly footer: Struct;
}

/** The footer of a whole file, or of its last bytes if they hold all of it. */
export function parseFooter(tail: Uint8Array): Struct {
  const end = tail.length - TRAILER_BYTES;
  return Struct.decode(tail.subarray(end - footerBytes(tail), end), FILE.groups);
}

function footerBytes(tail: Uint8Array): number {
  if (tail.length < TRAILER_BYTES || !MAGIC.equals(tail.subarray(-4))) throw new Error('this is not a Parquet file');
  return asBuffer(tail).readUInt32LE(tail.length - TRAILER_BYTES);
}

export async function fetchFooter(folder: Folder, key: string, sizeBytes: number): Promise<Struct> {
  const last = (length: number): Promise<Uint8Array> => folder.read(key, { offset: sizeBytes - length, length });
  const tail = await last(Math.min(sizeBytes, LIKELY_FOOTER_BYTES));
  const needed = footerBytes(tail) + TRAILER_BYTES;
  return parseFooter(needed <= tail.length ? tail : await last(needed));
}

export function columnsOf(group: Struct): Struct[] {
  return group.structs(GROUP.chunks).map((chunk) => chunk.struct(CHUNK.column));
}

/** The schema's leaves, in the order of a row group's columns. */
export function leavesOf(footer: Struct): Struct[] {
  return footer.structs(FILE.schema).filter((element) => !element.has(ELEMENT.childCount));
}

export function splitFile(file: Uint8Array, footer: Struct = parseFooter(file)): RowGroup[] {
  return footer.packed(FILE.groups).map((meta) => {
    const columns = columnsOf(Struct.decode(meta));
    const start = startOf(columns[0]);
    const last = columns[columns.length - 1];
    return { footer, meta, start, bytes: file.subarray(start, startOf(last) + last.number(COLUMN.sizeBytes)) };
  });
}

function startOf(column: Struct): number {
  return column.number(COLUMN.dictionaryOffset) || column.number(COLUMN.dataOffset);
}

/** Joins row groups that share the schema of `like`. The note is kept in the footer as JSON. */
export function joinFile(like: Struct, groups: readonly RowGroup[], note?: object): ParquetFile {
  let position = MAGIC.length;
  let rows = 0;
  const metas = groups.map((group) => {
    const meta = Struct.decode(group.meta).setLong(GROUP.offset, position);
    move(meta, position - group.start);
    position += group.bytes.length;
    rows += meta.number(GROUP.rows);
    return meta.encode();
  });
  const footer = like.copy().setLong(FILE.rows, rows).setStructs(FILE.groups, metas).remove(FILE.notes);
  if (note) footer.setStructs(FILE.notes, [new Struct().setText(1, NOTE_KEY).setText(2, JSON.stringify(note))]);
  const encoded = footer.encode();
  const length = Buffer.alloc(4);
  length.writeUInt32LE(encoded.length);
  return { body: [MAGIC, ...groups.map((group) => group.bytes), encoded, length, MAGIC], footer };
}

function move(group: Struct, byBytes: number): void {
  for (const chunk of group.remove(GROUP.ordinal).structs(GROUP.chunks)) {
    const column = chunk
      .remove(...CHUNK.pageIndexes)
      .setLong(CHUNK.offset, 0)
      .struct(CHUNK.column);
    for (const id of [COLUMN.dataOffset, COLUMN.dictionaryOffset]) {
      if (column.has(id)) column.setLong(id, column.number(id) + byBytes);
    }
  }
}

/** What `joinFile` was given, if it is in a version that this release knows. */
export function noteOf<T extends { version: 1 }>(footer: Struct): T {
  const entry = footer.structs(FILE.notes).find((note) => note.bytes(1)?.toString() === NOTE_KEY);
  const note = JSON.parse(entry?.bytes(2)?.toString() ?? '{}') as T;
  if (note.version !== 1) throw new Error('a Parquet file was written by another program, or by a newer Wadi');
  return note;
}
