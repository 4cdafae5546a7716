/** One view of Avro, Protobuf and JSON Schema, for whatever checks, converts or describes records. */

/** Named as in Confluent's Schema Registry. */
export type Format = 'AVRO' | 'PROTOBUF' | 'JSON';

/** A place that holds a value: a record's field, a list's element, a map's key or value, a union's branch, the root. */
export interface Field {
  /** `element`, `key` and `value` inside lists and maps; a branch is named after its type. */
  readonly name: string;
  readonly type: Type;
  readonly nullable: boolean;
  /** The type as the schema spells it. */
  readonly declared: string;
  readonly doc?: string;
  /** A Protobuf field number, which identifies the field whatever it is called. */
  readonly number?: number;
  /** Of the Protobuf fields that share this, at most one is set. */
  readonly oneof?: string;
  /** Earlier names of an Avro field. */
  readonly aliases?: readonly string[];
  /** Not declared: it gathers the properties that an open JSON object has beyond its declared ones. */
  readonly rest?: true;
}

/** The key of a map in Avro and in JSON. */
export const MAP_KEY: Field = { name: 'key', type: { kind: 'string' }, nullable: false, declared: 'string' };

/** Each comment names the `Sink` method that receives the type's values. */
export type Type =
  /** Only ever `null`. */
  | { readonly kind: 'null' }
  | { readonly kind: 'boolean' }
  /** `integer`: 32 and 64 bits with a sign, 64 without; days since 1970; microseconds since midnight. */
  | { readonly kind: 'int' | 'long' | 'ulong' | 'date' | 'time' }
  /** `integer`, unscaled. The precision can be more than 38. */
  | { readonly kind: 'decimal'; readonly precision: number; readonly scale: number }
  /** `float`. */
  | { readonly kind: 'float' | 'double' }
  /** `timestamp`. One that is not `utc` is a wall-clock reading. */
  | { readonly kind: 'timestamp'; readonly utc: boolean }
  /** `bytes`: valid UTF-8; anything; sixteen bytes; JSON text, for recursion and whatever has no fixed shape. */
  | { readonly kind: 'string' | 'bytes' | 'uuid' | 'json' }
  | { readonly kind: 'fixed'; readonly sizeBytes: number }
  /** `bytes`, the symbol's name. A Protobuf number that has no name arrives as its digits. */
  | { readonly kind: 'enum'; readonly symbols: readonly string[] }
  /** `open`, one value for every child in order, `close`. It may have no fields. */
  | { readonly kind: 'record'; readonly name: string; readonly fields: readonly Field[] }
  /** `open`, a value for the only child per element, `close`. */
  | { readonly kind: 'list'; readonly fields: readonly [element: Field] }
  /** `open`, a value for each of the two children per entry, `close`. No key comes twice. */
  | { readonly kind: 'map'; readonly fields: readonly [key: Field, value: Field] }
  /** `branch`, a value for that child alone, `close`. Null is no branch: it makes the union's field nullable. */
  | { readonly kind: 'union'; readonly fields: readonly Field[] };

/**
 * Receives the values of one `Field`. Children hear nothing of a value that is null. When a decoder throws, the sinks
 * are left in mid-row. A sink may throw to refuse a value.
 */
export interface Sink {
  /** One for each of the type's `fields`, in order. */
  readonly children: readonly Sink[];
  null(): void;
  boolean(value: boolean): void;
  /** A bigint only where a number would not be exact. */
  integer(value: number | bigint): void;
  float(value: number): void;
  /** Microseconds since 1970, as for `integer` and possibly past 64 bits, and the 0 to 999 nanoseconds after that. */
  timestamp(micros: number | bigint, nanos: number): void;
  /** The range is only valid during the call. */
  bytes(source: Uint8Array, start: number, end: number): void;
  open(): void;
  branch(index: number): void;
  /** `count` is the number of a list's elements or a map's entries. */
  close(count: number): void;
}

/** A JSON number that a double would change, kept as it was written. */
export class ExactNumber {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export type JsonValue = null | boolean | number | ExactNumber | string | JsonValue[] | JsonObject;
export type JsonObject = { [name: string]: JsonValue };

/** Takes exactly one payload, with no registry prefix. Throws `InvalidDataError` unless it is valid. */
export type Decoder = (source: Uint8Array, start: number, end: number) => void;

/** A compiled schema. */
export interface Schema {
  readonly format: Format;
  /** A finite tree: recursion, and what is too deep or too wide for columns, is `json`. */
  readonly root: Field;
  readonly validate: Decoder;
  /** Binds sinks that mirror `root`. The decoder validates as it goes. */
  decoder(sink: Sink): Decoder;
  /** One payload as one line of JSON text, which `fromJson` turns back into the same value. */
  toJson(payload: Uint8Array): string;
  /** Throws `InvalidDataError` for a value that does not fit. */
  fromJson(value: JsonValue): Uint8Array;
  /** Makes up a value, where the schema asks more of one than `root` says. */
  sample?(random: () => number): JsonValue;
}

/** The schema that one payload was written with. The same schema and framing give the same object. */
export interface Framing {
  readonly schema: Schema;
  /** What comes before the payload proper. */
  readonly prefixBytes: number;
  /** The registry's id, where it tells one. */
  readonly id?: number;
}

export type SideName = 'key' | 'value';

/** The schemas of a topic's keys or of its values. */
export interface Side {
  /** The schema file's, or the subject's latest version. */
  readonly schema: Schema;
  /**
   * Finds the schema of a payload that is not null. `header` is the value of the record's last `__key_schema_id` or
   * `__value_schema_id` header. The result is a promise only the first time that a schema is met.
   */
  framing(source: Uint8Array, start: number, end: number, header?: Uint8Array): Framing | Promise<Framing>;
  /** A whole key or value by `schema`, with the registry's prefix if it needs one. */
  encode(value: JsonValue): Uint8Array;
}

/** A side that is absent has no schema. */
export interface TopicSchemas {
  readonly key?: Side;
  readonly value?: Side;
  /**
   * The schemas that were in force when a batch was produced. It is there for schema files, since a bare payload does
   * not say which version of its file it was written with.
   */
  at?(partition: number, offset: number): Promise<TopicSchemas>;
}

/** Schema files or a registry. */
export interface SchemaSource {
  /** Cheap to ask again: an unchanged schema is the same object. Rejects with `InvalidSchemaError` for a broken one. */
  forTopic(topic: string): Promise<TopicSchemas>;
}

/** A schema cannot be used. */
export class InvalidSchemaError extends Error {
  override readonly name = 'InvalidSchemaError';
}

/** A payload or a JSON value does not fit its schema. The message names the field. */
export class InvalidDataError extends Error {
  override readonly name = 'InvalidDataError';
  readonly reason: string;
  /** As in `items[2].price`; empty for the whole value. */
  path = '';

  constructor(reason: string) {
    super(reason);
    this.reason = reason;
  }
}

/** Adds an outer step, a name or an index, to the path of an error that is on its way out. */
export function within(error: unknown, step: string | number): unknown {
  if (!(error instanceof InvalidDataError)) return error;
  const rest = error.path === '' || error.path.startsWith('[') ? error.path : `.${error.path}`;
  error.path = (typeof step === 'number' ? `[${step}]` : shorten(step)) + rest;
  error.message = `field ${shorten(error.path, 300)}: ${error.reason}`;
  return error;
}

/** Users' text, cut to fit in a message. */
export function shorten(text: string, length = 80): string {
  return text.length > length ? `${text.slice(0, length)}…` : text;
}

/** A type's children; none for a scalar. */
export function fieldsOf(type: Type): readonly Field[] {
  return 'fields' in type ? type.fields : [];
}
