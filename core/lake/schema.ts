/** A table's columns, in the one form that Iceberg, Delta and Parquet are all written from. */
import type { DecimalType } from '../schemas/scalars.ts';

export interface Field {
  /** Given once and never reused, so that files written years apart agree on what a column is. */
  readonly id: number;
  name: string;
  /** `struct`, `list`, `map`, or a primitive by its Iceberg name, such as `long` or `decimal(10, 2)`. */
  type: string;
  /** A struct's fields, a list's element, or a map's key and value. */
  readonly children: Field[];
  doc?: string;
  /** Earlier names and Protobuf numbers, by which a field that was renamed finds its column. */
  knownAs?: string[];
}

/** Every column may be null, except a map's key: a field that a later schema drops then needs no change. */
export interface TableSchema {
  readonly fields: Field[];
  lastId: number;
}

/** A primitive column outside any list or map, which can therefore have statistics, partition and sort. */
export interface Scalar {
  readonly path: readonly string[];
  readonly field: Field;
}

export function emptySchema(): TableSchema {
  return { fields: [], lastId: 0 };
}

/** Undefined for any other type. */
export function decimalOf(type: string): DecimalType | undefined {
  const match = /^decimal\((\d+), ?(\d+)\)$/.exec(type);
  return match ? { precision: Number(match[1]), scale: Number(match[2]) } : undefined;
}

export function decimalType({ precision, scale }: DecimalType): string {
  return `decimal(${precision}, ${scale})`;
}

export function scalarsOf(fields: readonly Field[], prefix: readonly string[] = []): Scalar[] {
  return fields.flatMap((field) => {
    const path = [...prefix, field.name];
    if (field.type === 'struct') return scalarsOf(field.children, path);
    return field.children.length === 0 ? [{ path, field }] : [];
  });
}

/** A column by its dotted path. The path of a field also finds the column that flattening made of it. */
export function findScalar(schema: TableSchema, name: string, separator = '.'): Scalar | undefined {
  const scalars = scalarsOf(schema.fields);
  const named = (wanted: string): Scalar | undefined => scalars.find(({ path }) => path.join('.') === wanted);
  return named(name) ?? named(name.replaceAll('.', separator));
}

/** A field to be given ids, as `[name, type, ...children]`. */
export type Sketch = readonly [name: string, type: string, ...children: Sketch[]];

/** A schema that never changes, numbered in the order written. */
export function schemaOf(sketches: readonly Sketch[]): TableSchema {
  let lastId = 0;
  const number = ([name, type, ...children]: Sketch): Field => ({
    id: ++lastId,
    name,
    type,
    children: children.map(number),
  });
  const fields = sketches.map(number);
  return { fields, lastId };
}
