/** A publish as a Kafka record: the payload is the value, untouched, and all else is in headers. */
import { isUtf8 } from 'node:buffer';
import type { IPublishPacket, QoS } from 'mqtt-packet';
import { asBuffer, NO_BYTES } from '../../../core/protocol/bytes.ts';
import type { KafkaRecord, RecordHeader } from '../../../core/records/cursor.ts';
import { Reason, Violation } from '../protocol/reasons.ts';
import { isTopicName } from '../protocol/topics.ts';

export type Properties = NonNullable<IPublishPacket['properties']>;

/** Where a record is. The partition is named `topic/number`. */
export interface Place {
  partition: string;
  offset: number;
}

/** A publish on its way in. */
export interface Publication {
  topic: string;
  payload: Buffer;
  qos: QoS;
  retain: boolean;
  headers: readonly RecordHeader[];
}

/** A record on its way out, shared by all who get it. */
export interface Message extends Place {
  topic: string;
  payload: Buffer;
  qos: QoS;
  retain: boolean;
  clientId?: string;
  expiresAtMs?: number;
  properties?: Properties;
  /** For a retained copy: where the publish itself is. */
  origin?: Place;
  /** About what it takes in memory. */
  sizeBytes: number;
}

/** Other headers are user properties. A user property whose name starts like ours is put behind `mqtt.user.`. */
const OWN = 'mqtt.';
const ESCAPED = 'mqtt.user.';
const MAX_FIELD_BYTES = 65_535;

function header(key: string, value: string | Buffer): RecordHeader {
  return { key, value: typeof value === 'string' ? Buffer.from(value) : value };
}

const QOS_HEADERS = ['0', '1', '2'].map((qos) => header('mqtt.qos', qos));
const RETAIN_HEADER = header('mqtt.retain', 'true');
const VERSION = '1';
export const VERSION_HEADER = header('mqtt.version', VERSION);

/** The version of a retained copy, if it is not this release's. Other producers need not give one. */
export function unknownVersionOf({ headers }: KafkaRecord): string | undefined {
  const bytes = headers.find(({ key }) => key === VERSION_HEADER.key)?.value;
  const version = bytes ? asBuffer(bytes).toString() : VERSION;
  return version === VERSION ? undefined : version;
}

export function clientHeader(clientId: string): RecordHeader {
  return header('mqtt.client-id', clientId);
}

export function originHeader({ partition, offset }: Place): RecordHeader {
  return header('mqtt.origin', `${partition}@${offset}`);
}

/** The parser gives a list for a property that came twice, and null or -1 for one that was cut short. */
function checked(value: unknown, name: string): string | Buffer {
  if (Buffer.isBuffer(value) || (typeof value === 'string' && !value.includes('\0'))) return value;
  if (typeof value === 'boolean' || (typeof value === 'number' && value >= 0)) return String(value);
  throw new Violation(Reason.malformedPacket, `the property ${name} is malformed or repeated`);
}

const PROPERTY_HEADERS = [
  ['payloadFormatIndicator', 'mqtt.utf8'],
  ['messageExpiryInterval', 'mqtt.expiry-seconds'],
  ['contentType', 'mqtt.content-type'],
  ['responseTopic', 'mqtt.response-topic'],
  ['correlationData', 'mqtt.correlation-data'],
] as const;

export function headersOf(client: RecordHeader, qos: QoS, retain: boolean, properties?: Properties): RecordHeader[] {
  const headers = [QOS_HEADERS[qos], client];
  if (retain) headers.push(RETAIN_HEADER);
  if (!properties) return headers;
  for (const [name, key] of PROPERTY_HEADERS) {
    if (properties[name] !== undefined) headers.push(header(key, checked(properties[name], name)));
  }
  if (properties.responseTopic !== undefined && !isTopicName(properties.responseTopic)) {
    throw new Violation(Reason.protocolError, 'the response topic is not a topic name');
  }
  for (const [name, values] of Object.entries(properties.userProperties ?? {})) {
    checked(name, 'userProperties');
    const key = name.startsWith(OWN) ? ESCAPED + name : name;
    for (const value of [values].flat()) headers.push(header(key, checked(value, 'userProperties')));
  }
  return headers;
}

function addUserProperty(message: Message, name: string, value: string): void {
  message.properties ??= {};
  message.properties.userProperties ??= Object.create(null);
  const all = message.properties.userProperties as Record<string, string[]>;
  all[name] ??= [];
  all[name].push(value);
}

/** Any Kafka producer may have written the header, so what MQTT cannot carry is left out. */
function readHeader(message: Message, key: string, bytes: Buffer, timestamp: number): void {
  const set = (property: Properties): void => {
    message.properties = Object.assign(message.properties ?? {}, property);
  };
  if (key === 'mqtt.correlation-data') set({ correlationData: Buffer.from(bytes) });
  if (!isUtf8(bytes) || bytes.includes(0)) return;
  const text = bytes.toString();
  if (key === 'mqtt.qos') message.qos = text === '0' ? 0 : text === '1' ? 1 : 2;
  else if (key === 'mqtt.client-id') message.clientId = text;
  else if (key === 'mqtt.retain') message.retain = text === 'true';
  else if (key === 'mqtt.utf8') set({ payloadFormatIndicator: text === 'true' });
  else if (key === 'mqtt.content-type') set({ contentType: text });
  else if (key === 'mqtt.response-topic' && isTopicName(text)) set({ responseTopic: text });
  else if (key === 'mqtt.expiry-seconds' && /^\d+$/.test(text)) message.expiresAtMs = timestamp + Number(text) * 1000;
  else if (key === 'mqtt.origin')
    message.origin = { partition: text.split('@')[0], offset: Number(text.split('@')[1]) };
  else if (key.includes('\0') || Buffer.byteLength(key) > MAX_FIELD_BYTES) return;
  else if (key.startsWith(ESCAPED)) addUserProperty(message, key.slice(ESCAPED.length), text);
  else if (!key.startsWith(OWN)) addUserProperty(message, key, text);
}

/** It holds copies, since a record's bytes keep their whole fetch in memory. A record with no QoS has the highest. */
export function messageFrom(topic: string, partition: string, record: KafkaRecord): Message {
  const payload = Buffer.from(record.value ?? NO_BYTES);
  const sizeBytes = topic.length + payload.length;
  const message: Message = { topic, partition, offset: record.offset, payload, qos: 2, retain: false, sizeBytes };
  for (const { key, value } of record.headers) {
    if (!value || value.length > MAX_FIELD_BYTES) continue;
    message.sizeBytes += key.length + value.length;
    readHeader(message, key, asBuffer(value), record.timestamp);
  }
  return message;
}

export function hasExpired({ expiresAtMs }: Message): boolean {
  return expiresAtMs !== undefined && expiresAtMs <= Date.now();
}
