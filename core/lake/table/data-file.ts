/** A table's Parquet files. Each describes itself in its footer, so either format can take it up from there alone. */

import { createHash } from 'node:crypto';
import { sizeOf } from '../../protocol/bytes.ts';
import { release } from '../../release.ts';
import { encodeRows } from '../parquet/codec.ts';
import { FILE, joinFile, noteOf, type ParquetFile, type RowGroup } from '../parquet/file.ts';
import type { Struct } from '../parquet/thrift.ts';
import { type Column, columnOf } from '../rows/column.ts';
import { zOrder } from '../rows/z-order.ts';
import type { Field } from '../schema.ts';
import type { Transform } from '../topic-settings.ts';
import { type ColumnStatistics, statisticsOf } from './statistics.ts';

export interface PartitionField {
  readonly sourceId: number;
  readonly transform: Transform;
}

export interface PartitionValue extends PartitionField {
  /** A long that a number would change is its digits. */
  readonly value: boolean | number | string | null;
}

/** What files must have in common to be merged. */
export interface Shape {
  readonly fields: Field[];
  readonly partition: readonly PartitionValue[];
}

export interface FileNote extends Shape {
  readonly version: 1;
  /** The memory that each row group takes once decoded, which its size in the file does not tell. */
  readonly decodedBytes: readonly number[];
}

/** A key within the table's folder. */
export interface FileRef {
  readonly key: string;
  readonly sizeBytes: number;
}

export interface DataFile extends FileRef, Shape {
  readonly rows: number;
  /** Worked out on demand, since they take more memory than the footer that they come from. */
  statistics(): ColumnStatistics[];
}

/** Sorting only helps a reader that can skip part of what was sorted. */
const SORTED_GROUP_ROWS = 16_384;

export function describeFile(
  file: FileRef,
  footer: Struct,
  { fields, partition }: Shape = noteOf<FileNote>(footer),
): DataFile {
  return { ...file, fields, partition, rows: footer.number(FILE.rows), statistics: () => statisticsOf(footer, fields) };
}

/** A file that is gathering row groups. */
export class FileDraft {
  readonly shape: Shape;
  /** The memory of the rows that it has encoded, with the footer that came with each group. */
  heldBytes = 0;
  private footer: Struct | undefined;
  private readonly groups: RowGroup[] = [];
  private readonly decodedBytes: number[] = [];

  constructor({ fields, partition }: Shape) {
    this.shape = { fields: fields.map(bare), partition };
  }

  /** Goes into the file's name, so that compaction can plan from names alone. */
  get shapeId(): string {
    return createHash('sha256').update(JSON.stringify(this.shape)).digest('hex').slice(0, 16);
  }

  addGroup(group: RowGroup, decodedBytes: number): void {
    this.footer ??= group.footer;
    this.groups.push({ ...group, footer: this.footer });
    this.decodedBytes.push(decodedBytes);
  }

  addRows(root: Column, rows: Int32Array, sortIds: readonly number[] = []): void {
    const sortBy = sortIds.flatMap((id) => columnOf(root, id) ?? []);
    const sorted = zOrder(sortBy, rows);
    const step = Math.ceil(rows.length / (sortBy.length > 0 ? Math.ceil(rows.length / SORTED_GROUP_ROWS) : 1));
    let start = 0;
    do {
      const part = sorted.subarray(start, start + step);
      const { footer, groups } = encodeRows(root, part);
      this.footer ??= footer;
      const share = Math.ceil((root.cursor.meter.bytes * part.length) / (root.cursor.row + 1));
      for (const group of groups) this.addGroup(group, share);
      this.heldBytes += groups[0]?.bytes.buffer.byteLength ?? 0;
      start += step;
    } while (start < rows.length);
  }

  finish(extra?: object): ParquetFile & { sizeBytes: number } {
    if (!this.footer) throw new Error('a Parquet file was finished before it was given rows');
    const note: FileNote = { version: 1, ...this.shape, decodedBytes: this.decodedBytes, ...extra };
    const file = joinFile(this.footer, this.groups, note);
    return { ...file, sizeBytes: sizeOf(file.body) };
  }

  /** Once the file is stored. It frees the whole of any file that row groups were taken from. */
  release(): void {
    release(this.groups.splice(0).map(({ bytes }) => bytes));
  }
}

function bare({ id, name, type, children }: Field): Field {
  return { id, name, type, children: children.map(bare) };
}
