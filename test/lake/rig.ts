/** A topic in memory, a lake over any store, and a way to read back what it wrote. */

import { createHash } from 'node:crypto';
import { DataType } from 'apache-arrow';
import type { Host } from '../../core/host.ts';
import { Delta } from '../../core/lake/delta/delta.ts';
import type { Feed, Position } from '../../core/lake/feed.ts';
import { Folder } from '../../core/lake/folder.ts';
import { FolderCatalog } from '../../core/lake/iceberg/folder-catalog.ts';
import { Iceberg } from '../../core/lake/iceberg/iceberg.ts';
import { Lake } from '../../core/lake/lake.ts';
import { type Limits, SERVER_LIMITS } from '../../core/lake/limits.ts';
import { decodeFile } from '../../core/lake/parquet/codec.ts';
import type { LakeFormat, LakeSettings } from '../../core/lake/settings.ts';
import { topicSettings } from '../../core/lake/topic-settings.ts';
import { buildBatch, type NewRecord } from '../../core/records/build.ts';
import { bareSide } from '../../core/schemas/compile.ts';
import type { JsonValue, Schema, Side, TopicSchemas } from '../../core/schemas/model.ts';
import type { Blobs } from '../../core/storage/ports.ts';
import { compile } from '../schemas/rig.ts';

export const NOON = Date.UTC(2026, 2, 14, 12);

export interface TestHost extends Host {
  timeMs: number;
  /** A whole number below the bound. */
  pick(bound: number): number;
  messages: string[];
}

export function testHost(seed: number | string = 0): TestHost {
  let draws = 0;
  const randomBytes = (length: number) =>
    createHash('sha256').update(`${seed} ${draws++}`).digest().subarray(0, length);
  const host: TestHost = {
    timeMs: NOON,
    messages: [],
    now: () => host.timeMs,
    randomBytes,
    pick: (bound) => randomBytes(4).readUInt32LE() % bound,
    after: () => () => {},
    log: (_, message) => host.messages.push(message),
  };
  return host;
}

export function openLake(
  blobs: Blobs,
  formats: LakeFormat[],
  host: Host = testHost(),
  more: Partial<Limits & LakeSettings> = {},
) {
  return new Lake({
    host,
    blobs,
    settings: { formats, namespace: 'wadi', ...more },
    limits: { ...SERVER_LIMITS, ...more },
    openBlobs: () => Promise.reject(new Error('no other store')),
    awsCredentials: async () => ({ accessKeyId: 'test', secretAccessKey: 'test' }),
  });
}

export function avro(fields: Record<string, unknown>, more: Record<string, object> = {}): Promise<Schema> {
  const list = Object.entries(fields).map(([name, type]) => ({ name, type, ...more[name] }));
  return compile('AVRO', JSON.stringify({ type: 'record', name: 'Value', fields: list }));
}

/** As a registry's side, with one byte in place of the prefix. The last schema is the newest. */
export function versioned(schemas: Schema[]): Side {
  const framings = schemas.map((schema) => ({ schema, prefixBytes: 1 }));
  const schema = schemas[schemas.length - 1];
  const encode = (value: JsonValue) => Buffer.concat([Buffer.of(schemas.length - 1), schema.fromJson(value)]);
  return { schema, framing: (source, start) => framings[source[start]], encode };
}

export class MemoryTopic {
  id = 'first';
  name = 't';
  configs: Record<string, string> = {};
  schemas: TopicSchemas;
  starts: number[];
  ends: number[];
  private readonly batches: { bytes: Uint8Array; end: number }[][];

  constructor(schema: Schema | TopicSchemas, partitions = 1) {
    this.schemas = 'format' in schema ? { value: bareSide(schema) } : schema;
    this.starts = Array(partitions).fill(0);
    this.ends = Array(partitions).fill(0);
    this.batches = this.ends.map(() => []);
  }

  /** Bytes are sent as they are. */
  produce(values: unknown[], partition = 0): void {
    const encode = (value: any) =>
      value instanceof Uint8Array || value === null ? value : this.schemas.value?.encode(value);
    this.append(
      values.map((value) => ({ timestamp: NOON, value: encode(value) })),
      partition,
    );
  }

  append(records: NewRecord[], partition = 0): void {
    const bytes = buildBatch(records, { baseOffset: this.ends[partition] });
    this.ends[partition] += records.length;
    this.batches[partition].push({ bytes, end: this.ends[partition] });
  }

  feed(): Feed {
    const ends = [...this.ends];
    const read = async (from: readonly Position[], maxBytes: number) => {
      let room = maxBytes;
      return from.map(({ partition, offset }) => {
        const all = this.batches[partition];
        const result = { batches: [] as Uint8Array[], nextOffset: offset };
        for (
          let at = all.findLastIndex(({ end }) => end <= offset) + 1;
          room > 0 && all[at]?.end <= ends[partition];
          at++
        ) {
          result.batches.push(all[at].bytes);
          result.nextOffset = all[at].end;
          room -= all[at].bytes.length;
        }
        return result;
      });
    };
    const { id, name, schemas } = this;
    return {
      id,
      name,
      schemas,
      settings: topicSettings(Object.entries(this.configs).map(([name, value]) => ({ name, value }))),
      starts: [...this.starts],
      ends,
      read,
    };
  }
}

/** Until the topic is in its table and no upkeep is due. */
export async function drain(lake: Lake, topic: MemoryTopic): Promise<void> {
  for (let isDone = false; !isDone; ) {
    const step = await lake.ingest(topic.feed());
    isDone = (await step.upkeep()) > 0 && !step.hasMore;
  }
}

export async function openTable(blobs: Blobs, format: 'iceberg' | 'delta', name = 'wadi.t') {
  const folder = new Folder(blobs).child(name);
  const host = testHost();
  const table =
    format === 'delta' ? new Delta(folder, host, false) : new Iceberg(new FolderCatalog(folder, host), host);
  const head = await table.load();
  return { table, folder, head, files: head ? await table.files('all') : [] };
}

function plain(value: any, type: DataType): unknown {
  if (value === null) return null;
  if (DataType.isStruct(type))
    return Object.fromEntries(type.children.map((field) => [field.name, plain(value[field.name], field.type)]));
  if (DataType.isList(type)) return [...value].map((item) => plain(item, type.valueType));
  if (DataType.isMap(type))
    return Object.fromEntries([...value].map(([key, item]) => [key, plain(item, type.valueType)]));
  if (value instanceof Uint8Array) return Buffer.from(value).toString('hex');
  return typeof value === 'bigint' ? Number(value) : value;
}

export function rowsIn(file: Uint8Array): any[] {
  return decodeFile(file).batches.flatMap((batch) => batch.toArray().map((row) => plain(row, batch.data.type)));
}

/** Rows as their files have them, by partition and offset. */
export async function readRows(blobs: Blobs, format: LakeFormat, { dead = false, name = 't' } = {}): Promise<any[]> {
  let keys: string[];
  if (format === 'parquet') {
    const listed = await blobs.list(dead ? `_dead_letters/${name}/` : `${name}/`);
    keys = listed.map(({ key }) => key).filter((key) => key.endsWith('.parquet'));
  } else {
    const folder = `${dead ? 'wadi_dead_letters' : 'wadi'}.${name}`;
    keys = (await openTable(blobs, format, folder)).files.map(({ key }) => `${folder}/${key}`);
  }
  const files = await Promise.all(keys.map((key) => new Folder(blobs).read(key)));
  return files.flatMap(rowsIn).sort((a, b) => a.meta?.partition - b.meta?.partition || a.meta?.offset - b.meta?.offset);
}

export function range(length: number): number[] {
  return Array.from({ length }, (_, index) => index);
}
