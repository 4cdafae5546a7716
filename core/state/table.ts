import type { Shape } from '../protocol/field.ts';
import { decode, encode } from '../protocol/format.ts';
import { type StructOut, struct } from '../protocol/types.ts';

/** A kind of row in the state. Rows are found by a key and a subkey, and are never changed in place. */
export interface Table<Row> {
  /** Stored in every entry and checkpoint: never reuse or change one. */
  readonly id: number;
  /** Every field at its default, to spread into a new row. */
  readonly blank: Row;
  keysOf(row: Row): [key: string, subkey: string];
  /** When the row's deadline passes, or 0 if it has none. */
  deadlineOf(row: Row): number;
  encode(row: Row): Uint8Array[];
  decode(bytes: Uint8Array, key: string, subkey: string): Row;
}

export type RowOf<T> = T extends Table<infer Row> ? Row : never;
type RowFrom<S extends Shape, K extends string> = Readonly<StructOut<S> & Record<K, string>>;

/** By id, as far as they have been loaded. */
export const TABLES = new Map<number, Table<unknown>>();

/** Defines a table. A field added after a release must be tagged; bytes must be `ownBytes`. */
export function table<S extends Shape, K extends string>(definition: {
  id: number;
  keys: readonly [K] | readonly [K, K];
  fields: S;
  deadline?: (row: RowFrom<S, K>) => number;
}): Table<RowFrom<S, K>> {
  const { id, keys, fields, deadline = () => 0 } = definition;
  if (TABLES.has(id)) throw new Error(`table id ${id} is taken`);
  const type = struct(fields);
  const [keyName, subkeyName] = keys;
  const withKeys = (values: unknown, key: string, subkey: string): RowFrom<S, K> =>
    ({ ...(values as object), [keyName]: key, ...(subkeyName && { [subkeyName]: subkey }) }) as RowFrom<S, K>;
  const defined: Table<RowFrom<S, K>> = {
    id,
    blank: withKeys(type.spec.default, '', ''),
    keysOf: (row) => [row[keyName], subkeyName ? row[subkeyName] : ''],
    deadlineOf: deadline,
    encode: (row) => encode(type, row as never),
    decode: (bytes, key, subkey) => withKeys(decode(type, bytes), key, subkey),
  };
  TABLES.set(id, defined);
  return defined;
}
