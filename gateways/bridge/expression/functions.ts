/** What expressions can call. */
import { randomBytes, randomUUID } from 'node:crypto';
import { asBuffer } from '../../../core/protocol/bytes.ts';
import { headerOf, type Message, Refusal } from '../message.ts';

export type Direction = 'receiver' | 'sender';
export type Type = 'integer' | 'string' | 'bytes';
/** A key or header that a record lacks is null. */
export type Value = number | bigint | string | Uint8Array | null;

export interface Definition {
  takes: readonly Type[];
  /** How many of the last arguments may be left out. */
  optional?: number;
  gives: Type;
  /** Absent strings and bytes arrive as empty ones, and integers as numbers. */
  call(message: Message, ...args: never[]): Value;
}

/** Nested calls could otherwise multiply a header's length without bound. */
const MAX_RESULT_LENGTH = 1024 * 1024;
const MAX_RANDOM_BYTES = 1024;

function asText(bytes: Uint8Array | null): string | null {
  return bytes && asBuffer(bytes).toString();
}

function requireLength(length: number): void {
  if (length > MAX_RESULT_LENGTH) throw new Refusal(`an expression gives more than ${MAX_RESULT_LENGTH} characters`);
}

function replace(_: Message, source: string, old: string, next: string, count = -1): string {
  if (old === '') return source;
  const pieces = source.split(old);
  const replaced = Math.min(count < 0 ? pieces.length : count, pieces.length - 1);
  requireLength(source.length + replaced * (next.length - old.length));
  return [pieces.slice(0, replaced + 1).join(next), ...pieces.slice(replaced + 1)].join(old);
}

function field(gives: Type, call: (message: Message) => Value): Definition {
  return { takes: [], gives, call };
}

/** Characters of `2024-05-31T12:30:00`, for a time or for now. */
function datePart(start: number, end: number): Definition {
  const call = (_: Message, timeMs = Date.now()): string => {
    const date = new Date(timeMs);
    const year = date.getUTCFullYear();
    if (!(year >= 0 && year <= 9999)) throw new Refusal(`the timestamp ${timeMs} is not in the years 0 to 9999`);
    return date.toISOString().slice(start, end);
  };
  return { takes: ['integer'], optional: 1, gives: 'string', call };
}

function encoding(encode: (bytes: Buffer) => string): Definition {
  const call = (_: Message, bytes: Uint8Array): string => {
    requireLength(bytes.length);
    return encode(asBuffer(bytes));
  };
  return { takes: ['bytes'], gives: 'string', call };
}

function percentEncoded(bytes: Buffer): string {
  const percent = (byte: string): string => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
  return bytes.toString('latin1').replace(/[^\w.~-]/g, percent);
}

const topic: Definition = {
  takes: ['integer', 'string'],
  optional: 2,
  gives: 'string',
  call: ({ topic }, nth = 0, separator = '.') =>
    nth === 0 ? topic : (topic.split(separator).at(nth > 0 ? nth - 1 : nth) ?? null),
};

const headerAsString: Definition = {
  takes: ['string'],
  gives: 'string',
  call: ({ headers }, name: string) => asText(headerOf(headers, name)),
};

const keyAsString = field('string', ({ key }) => asText(key));

/** A queue is a Kafka topic too, so senders have the `kafka…` functions as well. */
const SHARED: Record<string, Definition> = {
  kafkaTopic: topic,
  kafkaPartitionNumber: field('integer', ({ partition }) => partition),
  kafkaPartitionOffset: field('integer', ({ offset }) => offset),
  kafkaTimestamp: field('integer', ({ timestamp }) => timestamp),
  kafkaPartitionKey: field('bytes', ({ key }) => key),
  kafkaPartitionKeyAsString: keyAsString,
  kafkaHeader: { takes: ['string'], gives: 'bytes', call: ({ headers }, name: string) => headerOf(headers, name) },
  kafkaHeaderAsString: headerAsString,
  replace: { takes: ['string', 'string', 'string', 'integer'], optional: 1, gives: 'string', call: replace },
  utcDate: datePart(0, 10),
  utcYear: datePart(0, 4),
  utcMonth: datePart(5, 7),
  utcDay: datePart(8, 10),
  utcTime: datePart(11, 19),
  utcHour: datePart(11, 13),
  utcMinute: datePart(14, 16),
  utcSecond: datePart(17, 19),
  now: field('integer', () => Date.now()),
  unixTime: {
    takes: ['integer'],
    optional: 1,
    gives: 'integer',
    call: (_, timeMs = Date.now()) => Math.floor(timeMs / 1000),
  },
  uuid: field('string', () => randomUUID()),
  UUID: field('string', () => randomUUID().toUpperCase()),
  randomBytes: {
    takes: ['integer'],
    gives: 'bytes',
    call(_, count: number) {
      if (count < 0 || count > MAX_RANDOM_BYTES) throw new Refusal(`randomBytes gives 0 to ${MAX_RANDOM_BYTES} bytes`);
      return randomBytes(count);
    },
  },
  base64: encoding((bytes) => bytes.toString('base64')),
  hex: encoding((bytes) => bytes.toString('hex')),
  urlEncode: encoding(percentEncoded),
};

/** `withDefault` takes any type, so the compiler has it. */
export const FUNCTIONS: Record<Direction, Record<string, Definition>> = {
  receiver: SHARED,
  sender: {
    ...SHARED,
    topic,
    partitionKey: field('bytes', ({ key }) => key),
    msgId: field('string', ({ partition, offset }) => `${partition}-${offset}`),
    correlationId: field('string', ({ headers }) => asText(headerOf(headers, 'mqtt.correlation-data'))),
    userPropertyAsString: headerAsString,
  },
};
