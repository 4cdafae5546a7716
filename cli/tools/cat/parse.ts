import type { ProducerRecord } from '../../../client/producer.ts';
import { messageOf } from '../../../core/host.ts';
import type { RecordHeader } from '../../../core/records/cursor.ts';
import { compact } from '../../../core/schemas/json-split.ts';
import { Tape, Token } from '../../../core/schemas/json-tape.ts';
import { isObject, stringifyJson, valueAt } from '../../../core/schemas/json-value.ts';
import type { JsonValue, SideName } from '../../../core/schemas/model.ts';
import { parseBase64, parseInstant } from '../../../core/values.ts';
import type { Formats } from './formats.ts';

const KEY = Buffer.from('key');
const VALUE = Buffer.from('value');

function fromBase64(value: JsonValue | undefined, name: string): Uint8Array {
  const bytes = typeof value === 'string' ? parseBase64(value) : undefined;
  if (bytes) return bytes;
  throw new Error(`${name} is not a base64 string`);
}

function textBytes(value: JsonValue = null): Uint8Array | null {
  return value === null ? null : Buffer.from(typeof value === 'string' ? value : stringifyJson(value));
}

function headersOf(headers: JsonValue): RecordHeader[] {
  if (isObject(headers)) return Object.entries(headers).map(([key, value]) => ({ key, value: textBytes(value) }));
  if (headers === null) return [];
  return (Array.isArray(headers) ? headers : [null]).map((header) => {
    const { key, value, valueBase64, ...rest } = isObject(header) ? header : { key: null };
    if (typeof key !== 'string' || Object.keys(rest).length > 0) {
      throw new Error('headers are {"name": "text"} or [{"key": "name", "value": "text"}]');
    }
    return { key, value: valueBase64 === undefined ? textBytes(value) : fromBase64(valueBase64, `header ${key}`) };
  });
}

function wholeNumber(value: JsonValue, max: number, complaint: string): number | undefined {
  if (value === null) return undefined;
  if (typeof value === 'number' && Number.isInteger(value) && value >= 0 && value <= max) return value;
  throw new Error(complaint);
}

function timestampOf(value: JsonValue): number | undefined {
  // -1 is Kafka's "none", which `cat consume` prints as it finds it.
  if (value === -1) return value;
  const timeMs = typeof value === 'string' ? parseInstant(value) : undefined;
  const complaint =
    'a timestamp is whole milliseconds since 1970, or a time with its zone such as 2027-01-31T09:00:00Z';
  return timeMs ?? wholeNumber(value, Number.MAX_SAFE_INTEGER, complaint);
}

/** Turns the objects of `cat produce` into records. Without a schema, JSON keeps every digit as it was written. */
export class RecordParser {
  private readonly topic: string;
  private readonly formats: Formats;
  private readonly tape = new Tape();

  constructor(topic: string, formats: Formats) {
    this.topic = topic;
    this.formats = formats;
  }

  parse(bytes: Buffer, start: number, end: number, spaced: boolean): ProducerRecord {
    const { tape, topic } = this;
    try {
      tape.load(bytes, start, end);
    } catch (error) {
      throw new Error(`the object that starts here ${messageOf(error).replace(/column \d+$/, '$& of the object')}`);
    }
    const record: ProducerRecord = { topic, partition: undefined, key: undefined, value: undefined };
    for (let label = tape.first(0); label < tape.next(0); label = tape.next(tape.next(label))) {
      const name = tape.spells(label, VALUE) ? 'value' : tape.spells(label, KEY) ? 'key' : tape.string(label);
      const token = tape.next(label);
      if (name === 'value' || name === 'key') set(record, name, this.payload(name, token, spaced));
      else this.other(record, name, valueAt(tape, token));
    }
    if (record.key === undefined && record.value === undefined) throw new Error('the object has no "key" or "value"');
    return record;
  }

  private payload(name: SideName, token: number, spaced: boolean): Uint8Array | null {
    const { tape } = this;
    const format = this.formats[name];
    if (tape.kind(token) === Token.Null) return null;
    if (format === 'json') {
      const start = tape.start(token);
      return tape.bytes.subarray(start, spaced ? compact(tape.bytes, start, tape.end(token)) : tape.end(token));
    }
    const value = valueAt(tape, token);
    if (format === 'text') return textBytes(value);
    if (format === 'base64') return fromBase64(value, `the ${name}`);
    try {
      return format.encode(value);
    } catch (error) {
      throw new Error(`the ${name} does not fit its schema: ${messageOf(error)}`);
    }
  }

  private other(record: ProducerRecord, name: string, value: JsonValue): void {
    if (name === 'keyBase64') set(record, 'key', fromBase64(value, name));
    else if (name === 'valueBase64') set(record, 'value', fromBase64(value, name));
    else if (name === 'headers') record.headers = headersOf(value);
    else if (name === 'timestamp') record.timestamp = timestampOf(value);
    else if (name === 'partition') record.partition = wholeNumber(value, 2 ** 31 - 1, 'a partition is a whole number');
    else if (name !== 'offset') {
      throw new Error(
        `"${name.slice(0, 80)}" is not one of key, value, headers, timestamp and partition: data goes inside "value"`,
      );
    }
  }
}

function set(record: ProducerRecord, name: SideName, payload: Uint8Array | null): void {
  if (record[name] !== undefined) throw new Error(`the object has two ${name}s`);
  record[name] = payload;
}
