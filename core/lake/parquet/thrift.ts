/** Thrift's compact protocol, without a schema: a Parquet footer is read, changed in a few places and written back. */
import { Buffer } from 'node:buffer';
import { join } from '../../protocol/bytes.ts';
import { DecodeError, Reader } from '../../protocol/reader.ts';
import { Writer } from '../../protocol/writer.ts';
import { type Long, readZigzag, writeZigzag } from '../varint.ts';

const TRUE = 1;
const FALSE = 2;
const BYTE = 3;
const I16 = 4;
const I32 = 5;
const I64 = 6;
const DOUBLE = 7;
const BINARY = 8;
const LIST = 9;
const STRUCT = 12;

interface List {
  type: number;
  items: Value[];
}
type Value = Long | Buffer | List | Struct;

/** Fields by number. Those that nobody asks for are kept as they came. */
export class Struct {
  private readonly types: number[];
  private readonly values: Value[];

  constructor(types: number[] = [], values: Value[] = []) {
    this.types = types;
    this.values = values;
  }

  /** The structs in the list `packedId` stay as bytes, which take a twentieth of the memory. */
  static decode(bytes: Uint8Array, packedId?: number): Struct {
    return Struct.read(new Reader(bytes, Number.POSITIVE_INFINITY), packedId);
  }

  static read(reader: Reader, packedId?: number): Struct {
    const struct = new Struct();
    for (let id = 0, head = reader.int8() & 0xff; head !== 0; head = reader.int8() & 0xff) {
      id = head >> 4 ? id + (head >> 4) : Number(readZigzag(reader));
      const type = head & 0x0f;
      struct.set(id, type, type === TRUE || type === FALSE ? 0 : readValue(reader, type, id === packedId));
    }
    return struct;
  }

  encode(): Buffer {
    const writer = new Writer();
    this.write(writer);
    return join(writer.finish());
  }

  write(writer: Writer): void {
    let last = 0;
    for (let id = 1; id < this.types.length; id++) {
      const type = this.types[id];
      if (!type) continue;
      writer.int8(id - last <= 15 ? ((id - last) << 4) | type : type);
      if (id - last > 15) writeZigzag(writer, id);
      if (type !== TRUE && type !== FALSE) writeValue(writer, type, this.values[id]);
      last = id;
    }
    writer.int8(0);
  }

  /** A shallow copy. */
  copy(): Struct {
    return new Struct([...this.types], [...this.values]);
  }

  has(id: number): boolean {
    return this.types[id] > 0;
  }

  /** Zero when absent. */
  number(id: number): number {
    return this.has(id) ? Number(this.values[id]) : 0;
  }

  bytes(id: number): Buffer | undefined {
    return this.has(id) ? (this.values[id] as Buffer) : undefined;
  }

  /** Empty when absent. */
  struct(id: number): Struct {
    return this.has(id) ? (this.values[id] as Struct) : new Struct();
  }

  structs(id: number): Struct[] {
    return this.has(id) ? ((this.values[id] as List).items as Struct[]) : [];
  }

  /** A list of structs that are kept as bytes. */
  packed(id: number): Buffer[] {
    return this.has(id) ? ((this.values[id] as List).items as Buffer[]) : [];
  }

  setInt(id: number, value: number): this {
    return this.set(id, I32, value);
  }

  setLong(id: number, value: number): this {
    return this.set(id, I64, value);
  }

  setText(id: number, value: string): this {
    return this.set(id, BINARY, Buffer.from(value));
  }

  setStruct(id: number, value: Struct): this {
    return this.set(id, STRUCT, value);
  }

  setStructs(id: number, items: Struct[] | Buffer[]): this {
    return this.set(id, LIST, { type: STRUCT, items });
  }

  remove(...ids: number[]): this {
    for (const id of ids) if (this.has(id)) this.types[id] = 0;
    return this;
  }

  private set(id: number, type: number, value: Value): this {
    this.types[id] = type;
    this.values[id] = value;
    return this;
  }
}

function readValue(reader: Reader, type: number, isPacked = false): Value {
  if (type === I16 || type === I32 || type === I64) return readZigzag(reader);
  if (type === TRUE || type === FALSE || type === BYTE) return reader.int8();
  if (type === DOUBLE) return reader.take(8);
  if (type === BINARY) return reader.take(reader.uvarint());
  if (type === STRUCT) return Struct.read(reader);
  if (type !== LIST) throw new DecodeError(`a Parquet footer has a field of Thrift type ${type}`);
  const head = reader.int8() & 0xff;
  const length = head >> 4 === 15 ? reader.uvarint() : head >> 4;
  reader.claim(length);
  const items: Value[] = [];
  while (items.length < length) {
    const start = reader.position;
    const item = readValue(reader, head & 0x0f);
    items.push(isPacked ? reader.bytes.subarray(start, reader.position) : item);
  }
  return { type: head & 0x0f, items };
}

function writeValue(writer: Writer, type: number, value: Value): void {
  if (value instanceof Struct) value.write(writer);
  else if (value instanceof Uint8Array) {
    if (type === BINARY) writer.uvarint(value.length);
    writer.bytes(value);
  } else if (typeof value === 'object') {
    const { length } = value.items;
    writer.int8((Math.min(length, 15) << 4) | value.type);
    if (length >= 15) writer.uvarint(length);
    for (const item of value.items) writeValue(writer, value.type, item);
  } else if (type <= BYTE) writer.int8(Number(value));
  else writeZigzag(writer, value);
}
