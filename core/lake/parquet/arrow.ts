/** Columns to and from Arrow, which is what the Parquet encoder takes and gives. */
import {
  Binary,
  Bool,
  type Data,
  type DataType,
  DateDay,
  Decimal,
  Field,
  FixedSizeBinary,
  Float32,
  Float64,
  Int32,
  Int64,
  List,
  Map_,
  makeData,
  Struct,
  TimestampMicrosecond,
  Utf8,
} from 'apache-arrow';
import type { DecimalType } from '../../schemas/scalars.ts';
import type { Column } from '../rows/column.ts';
import { decimalOf } from '../schema.ts';

const PRIMITIVES: Record<string, () => DataType> = {
  boolean: () => new Bool(),
  int: () => new Int32(),
  date: () => new DateDay(),
  long: () => new Int64(),
  float: () => new Float32(),
  double: () => new Float64(),
  timestamp: () => new TimestampMicrosecond(),
  timestamptz: () => new TimestampMicrosecond('UTC'),
  string: () => new Utf8(),
  binary: () => new Binary(),
  uuid: () => new FixedSizeBinary(16),
};

/** `makeData` has one overload for each type; here the type is only known at run time. */
const dataOf = makeData as (parts: { type: DataType; length: number } & Record<string, unknown>) => Data;

/** The chosen rows of a column, in the order given. */
export function toArrow(column: Column, rows: Int32Array): Data {
  const { type } = column.field;
  const common = { length: rows.length, ...validity(column.valid, rows) };
  if (type === 'struct') return structOf(column.children, rows, common);
  if (type === 'list' || type === 'map') {
    const { valueOffsets, elements } = elementsOf(column, rows);
    if (type === 'list') {
      const child = toArrow(column.children[0], elements);
      return dataOf({ ...common, type: new List(fieldOf(column.children[0], child)), valueOffsets, child });
    }
    const child = structOf(column.children, elements, { length: elements.length, nullCount: 0 }, column.children[0]);
    return dataOf({
      ...common,
      type: new Map_(new Field('key_value', child.type as Struct, false)),
      valueOffsets,
      child,
    });
  }
  const primitive = PRIMITIVES[type]?.() ?? arrowDecimal(decimalOf(type) as DecimalType);
  if (type === 'string' || type === 'binary') return dataOf({ ...common, type: primitive, ...textOf(column, rows) });
  const data = type === 'boolean' ? pack(column.words, rows).bits : new Uint8Array(wordsOf(column, rows).buffer);
  return dataOf({ ...common, type: primitive, data: new primitive.ArrayType(data.buffer) });
}

function arrowDecimal({ precision, scale }: DecimalType): DataType {
  return new Decimal(scale, precision, 128);
}

function structOf(
  columns: Column[],
  rows: Int32Array,
  common: { length: number; nullCount: number },
  key?: Column,
): Data {
  const children = columns.map((column) => toArrow(column, rows));
  const fields = columns.map((column, index) => fieldOf(column, children[index], column !== key));
  return dataOf({ ...common, type: new Struct(fields), children });
}

function fieldOf({ field }: Column, data: Data, nullable = true): Field {
  return new Field(field.name, data.type, nullable, new Map([['PARQUET:field_id', String(field.id)]]));
}

function pack(flags: Uint8Array | Int32Array, rows: Int32Array): { bits: Uint8Array; ones: number } {
  const bits = new Uint8Array(((rows.length + 63) >> 6) << 3);
  let ones = 0;
  for (let index = 0; index < rows.length; index++) {
    const flag = flags[rows[index]];
    bits[index >> 3] |= flag << (index & 7);
    ones += flag;
  }
  return { bits, ones };
}

function validity(valid: Uint8Array, rows: Int32Array): { nullCount: number; nullBitmap?: Uint8Array } {
  if (!valid.subarray(0, rows[rows.length - 1] + 1).includes(0) && ascending(rows)) return { nullCount: 0 };
  const { bits, ones } = pack(valid, rows);
  return { nullCount: rows.length - ones, nullBitmap: bits };
}

const knownAscending = new WeakMap<Int32Array, boolean>();

function ascending(rows: Int32Array): boolean {
  let known = knownAscending.get(rows);
  if (known === undefined) {
    known = true;
    for (let index = 1; known && index < rows.length; index++) known = rows[index - 1] < rows[index];
    knownAscending.set(rows, known);
  }
  return known;
}

function wordsOf({ words, width }: Column, rows: Int32Array): Int32Array {
  if (rows[rows.length - 1] === rows.length - 1 && ascending(rows)) return words.slice(0, rows.length * width);
  const gathered = new Int32Array(rows.length * width);
  for (let index = 0, to = 0; index < rows.length; index++) {
    for (let from = rows[index] * width, end = from + width; from < end; ) gathered[to++] = words[from++];
  }
  return gathered;
}

function offsetsOf({ valid, words }: Column, rows: Int32Array): Int32Array {
  const offsets = new Int32Array(rows.length + 1);
  for (let index = 0, total = 0; index < rows.length; index++) {
    const row = rows[index];
    if (valid[row]) total += words[2 * row + 1] - words[2 * row];
    offsets[index + 1] = total;
  }
  return offsets;
}

function textOf(column: Column, rows: Int32Array): { valueOffsets: Int32Array; data: Uint8Array } {
  const valueOffsets = offsetsOf(column, rows);
  const total = valueOffsets[rows.length];
  if (total === column.dataBytes && ascending(rows)) return { valueOffsets, data: column.data.subarray(0, total) };
  const data = new Uint8Array(total);
  const source = column.data;
  for (let index = 0; index < rows.length; index++) {
    let from = column.words[2 * rows[index]];
    for (let to = valueOffsets[index], end = valueOffsets[index + 1]; to < end; ) data[to++] = source[from++];
  }
  return { valueOffsets, data };
}

function elementsOf(column: Column, rows: Int32Array): { valueOffsets: Int32Array; elements: Int32Array } {
  const valueOffsets = offsetsOf(column, rows);
  const elements = new Int32Array(valueOffsets[rows.length]);
  for (let index = 0; index < rows.length; index++) {
    let from = column.words[2 * rows[index]];
    for (let to = valueOffsets[index], end = valueOffsets[index + 1]; to < end; ) elements[to++] = from++;
  }
  return { valueOffsets, elements };
}

/** Copies Arrow data of the column's own type into rows from `first` on, which its cursor has already passed. */
export function fromArrow(column: Column, data: Data, first: number): void {
  const { length, valueOffsets } = data;
  const { type } = column.field;
  if (data.nullCount === 0) column.valid.fill(1, first, first + length);
  else unpack(data.nullBitmap, column.valid, first, length);
  if (type === 'struct') {
    for (const [index, child] of column.children.entries()) fromArrow(child, data.children[index], first);
  } else if (type === 'boolean') {
    unpack(data.values, column.words, first, length);
  } else if (type === 'list' || type === 'map') {
    const base = column.inner.row + 1;
    const parts = type === 'map' ? data.children[0].children : data.children;
    column.inner.advance(data.children[0].length);
    for (const [index, child] of column.children.entries()) fromArrow(child, parts[index], base);
    setRanges(column, data, first, base);
  } else if (type === 'string' || type === 'binary') {
    const base = column.reserve(valueOffsets[length]);
    column.data.set(data.values.subarray(0, valueOffsets[length]), base);
    setRanges(column, data, first, base);
  } else {
    const rowBytes = 4 * column.width;
    const source = new Uint8Array(data.values.buffer, data.values.byteOffset, length * rowBytes);
    new Uint8Array(column.words.buffer).set(source, first * rowBytes);
  }
}

function unpack(bits: Uint8Array, flags: Uint8Array | Int32Array, first: number, length: number): void {
  for (let index = 0; index < length; index++) flags[first + index] = (bits[index >> 3] >> (index & 7)) & 1;
}

function setRanges({ words }: Column, { length, valueOffsets }: Data, first: number, base: number): void {
  for (let index = 0; index < length; index++) {
    words[2 * (first + index)] = base + valueOffsets[index];
    words[2 * (first + index) + 1] = base + valueOffsets[index + 1];
  }
}
