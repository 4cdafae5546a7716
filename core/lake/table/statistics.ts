/** A file's column statistics, summed up from those of its row groups. */
import { Buffer } from 'node:buffer';
import { readSigned } from '../../schemas/scalars.ts';
import { COLUMN, columnsOf, ELEMENT, FILE, leavesOf, STATISTICS } from '../parquet/file.ts';
import { Struct } from '../parquet/thrift.ts';
import { decimalOf, type Field, type Scalar, scalarsOf } from '../schema.ts';

/** Whole numbers of every kind are bigints; strings, binary values and UUIDs are their bytes. */
export type Bound = bigint | number | Buffer;

export interface ColumnStatistics extends Scalar {
  readonly sizeBytes: number;
  readonly nulls: number;
  /** Absent when every value is null, or one is NaN. Those of long strings are cut short, and rounded outwards. */
  readonly bounds?: readonly [lower: Bound, upper: Bound];
}

/** One column's sums over the row groups so far. */
interface Tally {
  readonly scalar: Scalar;
  readonly place: number;
  readonly isBigEndian: boolean;
  sizeBytes: number;
  nulls: number;
  /** The least and the greatest value; undefined once a group with values has had no bounds. */
  ends: Bound[] | undefined;
}

/** Keeps manifests and the log small for a very wide table. Row groups still have statistics for every column. */
const MAX_COLUMNS = 100;
const FIXED_LENGTH = 7;

export function statisticsOf(footer: Struct, fields: readonly Field[]): ColumnStatistics[] {
  const leaves = leavesOf(footer);
  const places = new Map(leaves.map((leaf, index) => [leaf.number(ELEMENT.fieldId), index]));
  // Top-level columns come first, because derived ones are the likeliest to be filtered on.
  const scalars = scalarsOf(fields).sort((one, other) => Math.min(one.path.length, 2) - Math.min(other.path.length, 2));
  const tallies = scalars.slice(0, MAX_COLUMNS).flatMap((scalar): Tally[] => {
    const place = places.get(scalar.field.id);
    if (place === undefined) return [];
    const isBigEndian = leaves[place].number(ELEMENT.type) === FIXED_LENGTH;
    return [{ scalar, place, isBigEndian, sizeBytes: 0, nulls: 0, ends: [] }];
  });
  for (const group of footer.packed(FILE.groups)) {
    const chunks = columnsOf(Struct.decode(group));
    // Its nulls are not known, and a wrong count would make readers skip rows.
    if (!chunks[0].has(COLUMN.statistics)) return [];
    for (const tally of tallies) count(tally, chunks[tally.place]);
  }
  return tallies.map(({ scalar, sizeBytes, nulls, ends }) => {
    return { ...scalar, sizeBytes, nulls, bounds: ends?.length ? [ends[0], ends[1]] : undefined };
  });
}

function count(tally: Tally, chunk: Struct): void {
  const statistics = chunk.struct(COLUMN.statistics);
  const nulls = statistics.number(STATISTICS.nulls);
  tally.sizeBytes += chunk.number(COLUMN.sizeBytes);
  tally.nulls += nulls;
  if (!tally.ends || nulls >= chunk.number(COLUMN.values)) return;
  const [min, max] = [statistics.bytes(STATISTICS.min), statistics.bytes(STATISTICS.max)];
  const ends = min && max && [min, max].map((end) => decode(end, tally.scalar.field.type, tally.isBigEndian));
  const sorted = ends?.concat(tally.ends).sort(compareBounds);
  tally.ends = sorted && [sorted[0], sorted[sorted.length - 1]];
}

function decode(bytes: Buffer, type: string, isBigEndian: boolean): Bound {
  // A copy, so that a bound does not keep its whole file in memory.
  if (type === 'string' || type === 'binary' || type === 'uuid') return Buffer.from(bytes);
  if (type === 'float') return bytes.readFloatLE();
  if (type === 'double') return bytes.readDoubleLE();
  if (isBigEndian && decimalOf(type)) return BigInt(readSigned(bytes, 0, bytes.length));
  return bytes.length === 8 ? bytes.readBigInt64LE() : BigInt(bytes.readIntLE(0, bytes.length));
}

export function compareBounds(one: Bound, other: Bound): number {
  if (typeof one === 'object' || typeof other === 'object') return Buffer.compare(one as Buffer, other as Buffer);
  if (one === other) return Number(Object.is(other, -0)) - Number(Object.is(one, -0));
  return one < other ? -1 : 1;
}
