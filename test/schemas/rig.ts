import { Buffer } from 'node:buffer';
import { define, type Reference } from '../../core/schemas/compile.ts';
import { parseJson } from '../../core/schemas/json-value.ts';
import { type Field, type Format, fieldsOf, type Schema, type Sink } from '../../core/schemas/model.ts';

export const textOf = (schema: unknown) => (typeof schema === 'string' ? schema : JSON.stringify(schema));
export const compile = async (format: Format, schema: unknown, references?: Reference[]) =>
  (await define({ format, text: textOf(schema), references })).schema();

export const record = (fields: Record<string, unknown>, name = 'Row', extras: Record<string, object> = {}) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([name, type]) => ({ name, type, ...extras[name] })),
});
export const proto3 = (body: string) => `syntax = "proto3";\n${body}`;
export const hex = (text: string) => Buffer.from(text.replaceAll(' ', ''), 'hex');

export const encode = (schema: Schema, json: string) => schema.fromJson(parseJson(json));
export const validate = (schema: Schema, payload: Uint8Array) => schema.validate(payload, 0, payload.length);

export async function problems(format: Format, reader: unknown, writer: unknown) {
  const [read, written] = await Promise.all([reader, writer].map((schema) => define({ format, text: textOf(schema) })));
  return read.problemsReading(written).join('; ');
}

/** A type as short text, with `?` for nullable. */
export function shapeOf({ type, nullable }: Field): string {
  const named = type.kind === 'record' || type.kind === 'union';
  const inner = fieldsOf(type).map((field) => (named ? `${field.name} ` : '') + shapeOf(field));
  return type.kind + ('fields' in type ? `<${inner.join(', ')}>` : '') + (nullable ? '?' : '');
}

/** A sink that builds plain values, and throws if it is called in any way that the model does not promise. */
function builder(field: Field, emit: (value: unknown) => void): Sink {
  const { kind } = field.type;
  const fields = fieldsOf(field.type);
  let got: [number, unknown][] = [];
  let branch = -1;
  const check = (holds: boolean, what: string) => {
    if (!holds) throw new Error(`a sink for ${field.name} (${kind}) got ${what}`);
  };
  const scalar = (kinds: string, method: string, value: unknown) => {
    check(kinds.split(' ').includes(kind), method);
    emit(value);
  };
  return {
    children: fields.map((child, index) => builder(child, (value) => got.push([index, value]))),
    null() {
      check(field.nullable, 'null');
      emit(null);
    },
    boolean: (value) => scalar('boolean', 'a boolean', value),
    integer(value) {
      check(Number.isSafeInteger(Number(value)) === (typeof value === 'number'), `${typeof value} ${value}`);
      scalar('int long ulong date time decimal', 'an integer', value);
    },
    float: (value) => scalar('float double', 'a float', value),
    timestamp: (micros, nanos) => scalar('timestamp', 'a timestamp', nanos ? [micros, nanos] : micros),
    bytes(source, start, end) {
      const binary = kind === 'bytes' || kind === 'fixed' || kind === 'uuid';
      const text = Buffer.from(source.subarray(start, end)).toString(binary ? 'hex' : 'utf8');
      if (kind === 'json') JSON.parse(text);
      scalar('string enum json bytes fixed uuid', 'bytes', text);
    },
    open() {
      got = [];
    },
    branch(index) {
      got = [];
      branch = index;
    },
    close(count) {
      const expected = kind === 'union' ? 1 : kind === 'record' ? fields.length : count * fields.length;
      const inOrder = got.every(([index], at) => index === (kind === 'union' ? branch : at % fields.length));
      check(inOrder && got.length === expected, 'children out of turn');
      const values = got.map(([, value]) => value);
      if (kind === 'list') emit(values);
      else if (kind === 'map') emit(values.flatMap((key, at) => (at % 2 ? [] : [[key, values[at + 1]]])));
      else emit(Object.fromEntries(got.map(([index, value]) => [fields[index].name, value])));
    },
  };
}

/** What the lake would be given. The payload is set amid other bytes, as it is in a batch. */
export function columns(schema: Schema, payload: Uint8Array): any {
  let row: unknown;
  const padded = Buffer.concat([Buffer.from('"1}'), payload, Buffer.from('1"}]\x01\0\0\0\0\0\0\0\0')]);
  schema.decoder(
    builder(schema.root, (value) => {
      row = value;
    }),
  )(padded, 3, 3 + payload.length);
  return row;
}

export function seeded(seed: number) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}
