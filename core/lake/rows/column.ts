/**
 * Rows held column by column in typed arrays. A value is written at its cursor's current row, so fields may come in
 * any order or not at all, and a record that fails half way needs no undoing: its row is simply never selected.
 */

import { Buffer } from 'node:buffer';
import { release } from '../../release.ts';
import { decimalOf, type Field } from '../schema.ts';

const FIRST_ROWS = 64;
/** Below this a loop beats the call into `set`. */
const SHORT_BYTES = 40;

/** 32-bit words a row. Text keeps its start and end in `data`; a list or a map, its first and last rows below. */
const WORDS: Record<string, number> = {
  struct: 0,
  boolean: 1,
  int: 1,
  date: 1,
  float: 1,
  long: 2,
  double: 2,
  timestamp: 2,
  timestamptz: 2,
  string: 2,
  binary: 2,
  list: 2,
  map: 2,
  uuid: 4,
};

/** Memory in use, shared by all columns of a set of rows. */
export class Meter {
  bytes = 0;
  /** Passing this throws, which stops one record that expands without bound. */
  limitBytes = Number.POSITIVE_INFINITY;

  add(bytes: number): void {
    this.bytes += bytes;
    if (this.bytes > this.limitBytes) throw new RangeError('the record is too large once decoded');
  }
}

/** The current row of the table, or of the elements of one list or map column. */
export class Cursor {
  row = -1;
  readonly meter: Meter;
  private capacity = FIRST_ROWS;
  private rowBytes = 0;
  private readonly columns: Column[] = [];

  constructor(meter: Meter) {
    this.meter = meter;
  }

  attach(column: Column): void {
    this.columns.push(column);
    this.rowBytes += 1 + 4 * column.width;
    column.resize(this.capacity);
  }

  /** Moves on by some rows, which start as nulls. */
  advance(rows: number): void {
    this.meter.add(rows * this.rowBytes);
    this.row += rows;
    if (this.row < this.capacity) return;
    this.capacity = Math.max(2 * this.capacity, this.row + 1);
    for (const column of this.columns) column.resize(this.capacity);
  }
}

const NO_WORDS = new Int32Array(0);
const NO_FLOATS = new Float32Array(0);
const NO_DOUBLES = new Float64Array(0);
const NO_DATA = Buffer.alloc(0);

/** One class for every type, so that the decoders' calls stay monomorphic. */
export class Column {
  readonly field: Field;
  readonly cursor: Cursor;
  readonly width: number;
  /** The cursor of the children: this column's own, unless it is a list or a map. */
  readonly inner: Cursor;
  readonly children: Column[];
  valid: Uint8Array = new Uint8Array(0);
  words: Int32Array = NO_WORDS;
  floats: Float32Array = NO_FLOATS;
  doubles: Float64Array = NO_DOUBLES;
  data: Buffer = NO_DATA;
  dataBytes = 0;

  constructor(field: Field, cursor: Cursor) {
    this.field = field;
    this.cursor = cursor;
    this.width = WORDS[field.type] ?? 4;
    this.inner = field.type === 'list' || field.type === 'map' ? new Cursor(cursor.meter) : cursor;
    this.children = field.children.filter(isWritable).map((child) => new Column(child, this.inner));
    cursor.attach(this);
  }

  resize(rows: number): void {
    const valid = new Uint8Array(rows);
    valid.set(this.valid);
    release([this.valid]);
    this.valid = valid;
    if (this.width === 0) return;
    const words = new Int32Array(rows * this.width);
    words.set(this.words);
    release([this.words]);
    this.words = words;
    if (this.field.type === 'float') this.floats = new Float32Array(words.buffer);
    if (this.field.type === 'double') this.doubles = new Float64Array(words.buffer);
  }

  /** Forgets every row and keeps the memory. */
  reset(): void {
    this.valid.fill(0);
    this.dataBytes = this.cursor.meter.bytes = 0;
    this.cursor.row = -1;
    for (const child of this.children) child.reset();
  }

  /** Frees the memory. The column cannot be used afterwards. */
  release(): void {
    release([this.valid, this.words, this.data]);
    for (const child of this.children) child.release();
  }

  /** Marks a struct as present. */
  present(): void {
    this.valid[this.cursor.row] = 1;
  }

  /** An int, a date, or a boolean as 0 or 1. */
  int(value: number): void {
    const { row } = this.cursor;
    this.valid[row] = 1;
    this.words[row] = value;
  }

  /** A long, a timestamp or a decimal's unscaled value, which the caller has checked to fit. */
  whole(value: number | bigint): void {
    const { words, width } = this;
    const { row } = this.cursor;
    const at = width * row;
    this.valid[row] = 1;
    if (typeof value === 'number') {
      words[at] = value;
      words[at + 1] = Math.floor(value / 2 ** 32);
      if (width === 4) words[at + 2] = words[at + 3] = value < 0 ? -1 : 0;
    } else {
      for (let word = 0, rest = value; word < width; word++, rest >>= 32n) {
        words[at + word] = Number(BigInt.asIntN(32, rest));
      }
    }
  }

  float(value: number): void {
    const { row } = this.cursor;
    this.valid[row] = 1;
    this.floats[row] = value;
  }

  double(value: number): void {
    const { row } = this.cursor;
    this.valid[row] = 1;
    this.doubles[row] = value;
  }

  /** Copies the bytes of a string or binary value. */
  bytes(source: Uint8Array, start: number, end: number): void {
    let at = this.reserve(end - start);
    this.range(at, this.dataBytes);
    const { data } = this;
    if (end - start > SHORT_BYTES) data.set(new Uint8Array(source.buffer, source.byteOffset + start, end - start), at);
    else for (let index = start; index < end; index++) data[at++] = source[index];
  }

  uuid(source: Uint8Array, start: number): void {
    const { row } = this.cursor;
    this.valid[row] = 1;
    for (let word = 0, at = start; word < 4; word++, at += 4) {
      this.words[4 * row + word] = source[at] | (source[at + 1] << 8) | (source[at + 2] << 16) | (source[at + 3] << 24);
    }
  }

  text(value: string): void {
    const at = this.reserve(Buffer.byteLength(value));
    this.data.write(value, at);
    this.range(at, this.dataBytes);
  }

  /** Starts an empty list or map. */
  open(): void {
    this.range(this.inner.row + 1, this.inner.row + 1);
  }

  /** Adds an element to the open list or map, for the children to fill. */
  append(): void {
    this.inner.advance(1);
    this.words[2 * this.cursor.row + 1] = this.inner.row + 1;
  }

  private range(start: number, end: number): void {
    const { row } = this.cursor;
    this.valid[row] = 1;
    this.words[2 * row] = start;
    this.words[2 * row + 1] = end;
  }

  /** Makes room in `data` and returns where it starts. */
  reserve(length: number): number {
    this.cursor.meter.add(length);
    const at = this.dataBytes;
    this.dataBytes += length;
    if (this.dataBytes > this.data.length) {
      const data = Buffer.allocUnsafe(Math.max(1024, 2 * this.data.length, this.dataBytes));
      this.data.copy(data, 0, 0, at);
      release([this.data]);
      this.data = data;
    }
    return at;
  }
}

/** Another program may add a column of a type that Wadi never writes. Files leave it out, and readers see nulls. */
function isWritable(field: Field): boolean {
  if (field.type === 'struct') return field.children.some(isWritable);
  return (field.type in WORDS || decimalOf(field.type) !== undefined) && field.children.every(isWritable);
}

/** A table's columns, as the children of one struct. */
export function rootColumn(fields: Field[]): Column {
  return new Column({ id: 0, name: '', type: 'struct', children: fields }, new Cursor(new Meter()));
}

/** The column of a field outside any list or map. */
export function columnOf(parent: Column, id: number): Column | undefined {
  for (const child of parent.children) {
    const found = child.field.id === id ? child : child.field.type === 'struct' ? columnOf(child, id) : undefined;
    if (found) return found;
  }
  return undefined;
}

export function everyRow({ cursor }: Column): Int32Array {
  const rows = new Int32Array(cursor.row + 1);
  for (let row = 0; row < rows.length; row++) rows[row] = row;
  return rows;
}
