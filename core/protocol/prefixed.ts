/** Messages that travel in opaque bytes, and so carry their own version: two bytes, then a body in that version. */
import { join } from './bytes.ts';
import type { Decoded, Encodable, Field, Shape } from './field.ts';
import { DecodeError, Reader } from './reader.ts';
import { type Struct, struct } from './types.ts';
import { Writer } from './writer.ts';

export interface Prefixed<Body extends Field<unknown, never>> {
  readonly body: Body;
  readonly maxVersion: number;
  encode(value: Encodable<Body>, version?: number): Uint8Array;
  /** Later versions only add fields at the end, so they read as the newest one known. */
  decode(bytes: Uint8Array): Decoded<Body> & { version: number };
}

export function prefixed<S extends Shape>(maxVersion: number, fields: S): Prefixed<Struct<S>> {
  const body = struct(fields);
  return {
    body,
    maxVersion,
    encode(value, version = maxVersion) {
      const writer = new Writer();
      writer.int16(version);
      body.codec(version, false).write(writer, value);
      return join(writer.finish());
    },
    decode(encoded) {
      const reader = new Reader(encoded);
      const version = reader.int16();
      if (version < 0) throw new DecodeError(`there is no version ${version}`);
      return { ...body.codec(Math.min(version, maxVersion), false).read(reader), version };
    },
  };
}
