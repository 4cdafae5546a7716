/**
 * Avro container files, as far as manifests need them. Records are read by field id, because writers have disagreed
 * on names, and longs keep all 64 bits.
 */
import { Buffer } from 'node:buffer';
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import { type Chunks, join } from '../../protocol/bytes.ts';
import { DecodeError, Reader } from '../../protocol/reader.ts';
import { Writer } from '../../protocol/writer.ts';
import { Compression, decompress, MAX_UNCOMPRESSED_BYTES } from '../../records/compression/index.ts';
import { type Long, readZigzag, writeZigzag } from '../varint.ts';

export interface AvroField {
  name: string;
  type: AvroType;
  'field-id'?: number;
  default?: null;
}

export type AvroType =
  | string
  | AvroType[]
  | {
      type: string;
      name?: string;
      fields?: AvroField[];
      items?: AvroType;
      values?: AvroType;
      size?: number;
      [more: string]: unknown;
    };

type AvroRecord = Record<string, unknown>;

/**
 * An array of the logical type `map` as it is encoded, a character for each byte. Such arrays are a file's statistics,
 * which Wadi only carries from manifest to manifest, and which would take ten times the memory as objects.
 */
export type Packed = string;

const MAGIC = Buffer.from('Obj\x01', 'latin1');
/** Only a reader that starts in mid-file looks for it, and these files have one block. */
const SYNC = Buffer.from('wadi.avro.sync.1');
const HEADER: AvroType = { type: 'map', values: 'bytes' };

export function writeContainer(schema: AvroType, records: readonly object[], metadata: Record<string, string>): Chunks {
  const writer = new Writer();
  const header = Object.entries({ ...metadata, 'avro.schema': JSON.stringify(schema), 'avro.codec': 'deflate' });
  writer.bytes(MAGIC);
  writeZigzag(writer, header.length);
  for (const text of header.flat()) write(writer, 'string', text);
  writer.int8(0);
  writer.bytes(SYNC);
  if (records.length > 0) {
    const block = new Writer();
    for (const record of records) write(block, schema, record);
    writeZigzag(writer, records.length);
    write(writer, 'bytes', deflateRawSync(join(block.finish()), { level: 1 }));
    writer.bytes(SYNC);
  }
  return writer.finish();
}

export function pack(type: AvroType, items: readonly object[]): Packed {
  const writer = new Writer();
  write(writer, type, items);
  return join(writer.finish()).toString('latin1');
}

function write(writer: Writer, type: AvroType, value: unknown): void {
  if (Array.isArray(type)) {
    const isNull = value === null || value === undefined;
    writer.int8(isNull ? 0 : 2);
    if (!isNull) write(writer, type[1], value);
  } else if (type === 'int' || type === 'long') {
    writeZigzag(writer, typeof value === 'string' ? BigInt(value) : (value as Long));
  } else if (type === 'boolean') {
    writer.int8(value ? 1 : 0);
  } else if (typeof type === 'string') {
    const bytes = typeof value === 'string' ? Buffer.from(value) : (value as Uint8Array);
    writeZigzag(writer, bytes.length);
    writer.bytes(bytes);
  } else if (type.fields) {
    for (const field of type.fields) write(writer, field.type, (value as AvroRecord)[field.name]);
  } else if (type.items && typeof value === 'string') {
    writer.bytes(Buffer.from(value, 'latin1'));
  } else if (type.items) {
    const items = value as unknown[];
    if (items.length > 0) writeZigzag(writer, items.length);
    for (const item of items) write(writer, type.items, item);
    writer.int8(0);
  } else write(writer, type.type, value);
}

/** Fields take the names that `like` gives their ids. Those that it lacks are named by id. */
export function readContainer<T>(file: Uint8Array, like: AvroType): T[] {
  const reader = new Reader(file);
  if (!MAGIC.equals(reader.take(MAGIC.length))) throw new DecodeError('this is not an Avro file');
  const header = read(reader, HEADER, new Map()) as Record<string, Buffer>;
  const schema = JSON.parse(header['avro.schema'].toString()) as AvroType;
  const names = namesOf(like, new Map());
  const records: T[] = [];
  for (reader.skip(SYNC.length); reader.remaining > 0; reader.skip(SYNC.length)) {
    const count = Number(readZigzag(reader));
    const bytes = inflate(header['avro.codec']?.toString() ?? 'null', reader.take(Number(readZigzag(reader))));
    const block = new Reader(bytes, bytes.length);
    block.claim(count);
    for (let index = 0; index < count; index++) records.push(read(block, schema, names) as T);
  }
  return records;
}

function inflate(codec: string, block: Uint8Array): Uint8Array {
  if (codec === 'null') return block;
  if (codec === 'deflate') return inflateRawSync(block, { maxOutputLength: MAX_UNCOMPRESSED_BYTES });
  if (codec === 'snappy') return decompress(Compression.snappy, block.subarray(0, -4));
  if (codec === 'zstandard') return decompress(Compression.zstd, block);
  throw new DecodeError(`an Avro file is compressed with ${codec}`);
}

function namesOf(type: AvroType, names: Map<unknown, string>): Map<unknown, string> {
  if (typeof type === 'string') return names;
  for (const inner of Array.isArray(type) ? type : [type.items ?? 'null']) namesOf(inner, names);
  for (const field of Array.isArray(type) ? [] : (type.fields ?? [])) {
    namesOf(field.type, names.set(field['field-id'], field.name));
  }
  return names;
}

function read(reader: Reader, type: AvroType, names: Map<unknown, string>): unknown {
  if (Array.isArray(type)) return read(reader, type[Number(readZigzag(reader))], names);
  if (typeof type === 'string') return readPrimitive(reader, type);
  if (type.type === 'fixed') return reader.take(type.size ?? 0);
  if (type.fields) {
    const record: AvroRecord = {};
    for (const field of type.fields) {
      record[names.get(field['field-id']) ?? String(field['field-id'])] = read(reader, field.type, names);
    }
    return record;
  }
  const inner = type.items ?? type.values;
  if (!inner) return read(reader, type.type, names);
  const items: unknown[] = [];
  const start = reader.position;
  for (let count = Number(readZigzag(reader)); count !== 0; count = Number(readZigzag(reader))) {
    if (count < 0) readZigzag(reader);
    reader.claim(Math.abs(count));
    for (let left = Math.abs(count); left > 0; left--) {
      items.push(
        type.items ? read(reader, inner, names) : [readPrimitive(reader, 'string'), read(reader, inner, names)],
      );
    }
  }
  if (type.logicalType === 'map') return reader.bytes.toString('latin1', start, reader.position);
  return type.items ? items : Object.fromEntries(items as [string, unknown][]);
}

function readPrimitive(reader: Reader, type: string): unknown {
  if (type === 'null') return null;
  if (type === 'int' || type === 'long' || type === 'enum') return readZigzag(reader);
  if (type === 'boolean') return reader.int8() !== 0;
  if (type === 'bytes') return reader.take(Number(readZigzag(reader)));
  if (type === 'string') return reader.text(Number(readZigzag(reader)));
  if (type === 'float') return reader.take(4).readFloatLE();
  if (type === 'double') return reader.take(8).readDoubleLE();
  throw new DecodeError(`an Avro file has the type ${type}`);
}
