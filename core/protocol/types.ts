/** The vocabulary that messages, journal entries and bundles are defined in. */
import { Buffer } from 'node:buffer';
import { type Chunks, NO_BYTES, sizeOf } from './bytes.ts';
import { type Codec, type Decoded, type Encodable, Field, field, type Layout, type Shape } from './field.ts';
import { DecodeError, type Reader } from './reader.ts';
import { compileStruct, defaultsOf } from './struct.ts';
import type { Hole, Writer } from './writer.ts';

function scalar<T>(kind: string, zero: T, read: Codec<T>['read'], write: Codec<T>['write']): Field<T> {
  return field<T>(kind, zero, () => ({ read, write }));
}

export const bool: Field<boolean> = scalar(
  'bool',
  false,
  (reader) => reader.int8() !== 0,
  (writer, value) => writer.int8(value ? 1 : 0),
);
export const int8: Field<number> = scalar(
  'int8',
  0,
  (reader) => reader.int8(),
  (writer, value) => writer.int8(value),
);
export const int16: Field<number> = scalar(
  'int16',
  0,
  (reader) => reader.int16(),
  (writer, value) => writer.int16(value),
);
export const int32: Field<number> = scalar(
  'int32',
  0,
  (reader) => reader.int32(),
  (writer, value) => writer.int32(value),
);
export const int64: Field<bigint> = scalar(
  'int64',
  0n,
  (reader) => reader.int64(),
  (writer, value) => writer.int64(value),
);
export const float64: Field<number> = scalar(
  'float64',
  0,
  (reader) => reader.float64(),
  (writer, value) => writer.float64(value),
);

export const NO_UUID = 'AAAAAAAAAAAAAAAAAAAAAA';

/** Sixteen bytes, spelt as Kafka's tools spell them: unpadded base64url. */
export const uuid: Field<string> = scalar(
  'uuid',
  NO_UUID,
  (reader) => reader.text(16, 'base64url'),
  (writer, value) => writer.text(value, 16, 'base64url'),
);

/** For Wadi's own formats: a safe integer from 0 up, as a varint. */
export const count: Field<number> = scalar(
  'count',
  0,
  (reader) => reader.uvarint(),
  (writer, value) => writer.uvarint(value),
);

/** For Wadi's own formats: a safe integer from -1 up, as a varint. -1, the default, is Kafka's "none". */
export const countOrNone: Field<number> = scalar(
  'countOrNone',
  -1,
  (reader) => reader.uvarint() - 1,
  (writer, value) => writer.uvarint(value + 1),
);

/** Something behind a length, where -1 is null. Before flexible versions the length has a fixed width. */
function sized<Out, In>(
  { flexible, nullable }: Layout,
  width: 'int16' | 'int32',
  empty: In,
  body: {
    length(value: In): number;
    read(reader: Reader, length: number): Out;
    write(writer: Writer, value: In, length: number): void;
  },
): Codec<Out | null, In | null> {
  const writeLength = (writer: Writer, length: number): void => {
    if (flexible) writer.uvarint(length + 1);
    else if (width === 'int32') writer.int32(length);
    else if (length <= 0x7fff) writer.int16(length);
    else throw new RangeError(`a string of ${length} bytes is too long for this version`);
  };
  return {
    read(reader) {
      const length = flexible ? reader.uvarint() - 1 : reader[width]();
      if (length >= 0) return body.read(reader, length);
      if (!nullable) throw new DecodeError(`null before position ${reader.position}, where a value is required`);
      return null;
    },
    write(writer, given) {
      if (given === null && nullable) return writeLength(writer, -1);
      const value = given ?? empty;
      const length = body.length(value);
      writeLength(writer, length);
      body.write(writer, value, length);
    },
  };
}

export const string: Field<string> = field<string>('string', '', (layout) =>
  sized<string, string>(layout, 'int16', '', {
    length: (value) => Buffer.byteLength(value),
    read: (reader, length) => reader.text(length),
    write: (writer, value, length) => writer.text(value, length),
  }),
);

type Pieces = Uint8Array | readonly (Uint8Array | Hole)[];

function binary<Out>(kind: string, wrap: (bytes: Uint8Array) => Out): Field<Out, Pieces> {
  return field<Out, Pieces>(kind, wrap(NO_BYTES), (layout) =>
    sized<Out, Pieces>(layout, 'int32', NO_BYTES, {
      length: (value) => (value instanceof Uint8Array ? value.length : sizeOf(value)),
      read: (reader, length) => wrap(reader.take(length)),
      write(writer, value) {
        if (value instanceof Uint8Array) writer.bytes(value);
        else for (const piece of value) writer.bytes(piece);
      },
    }),
  );
}

/** Decodes to a view of the message, which keeps the whole message alive. */
export const bytes: Field<Uint8Array, Pieces> = binary('bytes', (view) => view);
export const records: Field<Uint8Array, Pieces> = binary('records', (view) => view);
/** For Wadi's own formats: bytes that outlive their message, so they are copied out of it. */
export const ownBytes: Field<Uint8Array, Pieces> = binary('bytes', (view) => new Uint8Array(view));
/** For Wadi's own formats: bytes that stay in pieces when they are handed over in process. */
export const chunks: Field<Chunks, Pieces> = binary<Chunks>('bytes', (view) => [view]);

export type StructOut<S extends Shape> = { [K in keyof S]: Decoded<S[K]> };
export type StructIn<S extends Shape> = { readonly [K in keyof S]?: Encodable<S[K]> };
export type Struct<S extends Shape> = Field<StructOut<S>, StructIn<S>>;

export function struct<S extends Shape>(fields: S): Struct<S> {
  const compile = (layout: Layout): Codec<unknown, unknown> => compileStruct(fields, layout);
  return field<unknown, unknown>('struct', defaultsOf(fields), compile, { fields }) as Struct<S>;
}

export function array<Out, In>(element: Field<Out, In>): Field<Out[], readonly In[]>;
export function array<S extends Shape>(fields: S): Field<StructOut<S>[], readonly StructIn<S>[]>;
export function array(of: Field<unknown, never> | Shape): Field<unknown[], never> {
  const element = (of instanceof Field ? of : struct(of)) as Field<unknown, unknown>;
  const compile = (layout: Layout): Codec<unknown[] | null, readonly unknown[] | null> => {
    const { read, write } = element.codec(layout.version, layout.flexible);
    return sized<unknown[], readonly unknown[]>(layout, 'int32', [], {
      length: (values) => values.length,
      read(reader, length) {
        reader.claim(length);
        const values: unknown[] = [];
        for (let index = 0; index < length; index++) values.push(read(reader));
        return values;
      },
      write(writer, values) {
        for (const value of values) write(writer, value);
      },
    });
  };
  return field<unknown[], readonly unknown[]>('array', Object.freeze([]) as never[], compile, { element });
}
