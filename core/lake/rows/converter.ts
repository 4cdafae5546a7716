/** Turns records into the files of one commit. Every record ends as a row or as a dead letter. */

import { messageOf } from '../../host.ts';
import type { RecordCursor, RecordHeader } from '../../records/cursor.ts';
import {
  type Decoder,
  type Framing,
  InvalidDataError,
  type Schema,
  type SideName,
  type TopicSchemas,
} from '../../schemas/model.ts';
import { schemaHeader } from '../../schemas/payloads.ts';
import type { Limits } from '../limits.ts';
import type { TableSchema } from '../schema.ts';
import { FileDraft } from '../table/data-file.ts';
import type { TopicSettings } from '../topic-settings.ts';
import { rootColumn } from './column.ts';
import { DeadLetters } from './dead-letters.ts';
import { type Binding, evolve, type Rules } from './evolve.ts';
import { type Layout, layOut } from './layout.ts';
import { declare, META, MetaWriter, separatorOf } from './meta.ts';
import { type Bucket, RowSet } from './row-set.ts';
import { ColumnSink } from './sink.ts';

export interface ConverterOptions {
  readonly schemas: TopicSchemas;
  readonly settings: TopicSettings;
  readonly limits: Limits;
  readonly forDelta: boolean;
  /** The ids of columns that must split files, whatever the settings say. */
  readonly pinned: readonly number[];
}

const NO_HEADERS: readonly RecordHeader[] = [];
const MAX_FILES = 128;
/** Bounds the time of one commit for rows that compress very well. */
const MAX_GROUPS = 24;
/** The room for one record, which comes on top of a row group that is nearly full. */
const MAX_RECORD_GROUPS = 4;

/** Null for a null payload; undefined for a side without a schema. */
type Found = Framing | null | undefined;

export class Converter {
  /** The table's schema with all that these records needed. */
  schema: TableSchema;
  readonly layout: Layout;
  readonly letters = new DeadLetters();
  readonly drafts: FileDraft[] = [];
  firstOffset: number | undefined;
  private readonly options: ConverterOptions;
  private readonly rules: Rules;
  private readonly metaBinding: Binding;
  /** By side, then by writer's schema. A side without one is under undefined; null is for one that got no columns. */
  private readonly bindings = {
    key: new Map<Schema | undefined, Binding | null>(),
    value: new Map<Schema | undefined, Binding | null>(),
  };
  private decoders = { key: new Map<Schema | undefined, Decoder>(), value: new Map<Schema | undefined, Decoder>() };
  private readonly draftOf = new Map<Bucket, FileDraft>();
  private sides: TopicSchemas;
  private rows: RowSet;
  private meta: MetaWriter;
  private decodedBytes = 0;
  private heldBytes = 0;
  private retiredFiles = 0;

  constructor(base: TableSchema, options: ConverterOptions) {
    const { schemas, settings, forDelta, pinned } = options;
    this.options = options;
    this.sides = schemas;
    this.schema = structuredClone(base);
    this.rules = { forDelta, separator: separatorOf(base, settings.separator), mayRename: false };
    [this.metaBinding] = evolve(this.schema, [META], this.rules);
    for (const side of ['key', 'value'] as const) {
      this.bindings[side].set(schemas[side]?.schema, this.bind(this.schema, side, schemas[side]?.schema));
    }
    this.layout = layOut(this.schema, settings, this.rules, pinned);
    [this.rows, this.meta] = this.newRows();
  }

  /** Whether it is time to commit. */
  get isFull(): boolean {
    const { fileBytes, groupBytes } = this.options.limits;
    const files = this.retiredFiles + this.rows.buckets.size;
    return this.heldBytes >= fileBytes || this.decodedBytes >= MAX_GROUPS * groupBytes || files >= MAX_FILES;
  }

  /** The schemas that the next records were written with. Records from before there was one are tried with today's. */
  use({ key, value }: TopicSchemas): void {
    this.sides = { key: key ?? this.options.schemas.key, value: value ?? this.options.schemas.value };
  }

  /** Returns a promise only when a schema must be fetched. It rejects if that should be tried again later. */
  add(partition: number, record: RecordCursor): Promise<void> | undefined {
    this.firstOffset ??= record.offset;
    this.makeRoom(record.end - record.start);
    const headers = record.headerCount > 0 ? record.headers() : NO_HEADERS;
    let key: Found | Promise<Framing>;
    let value: Found | Promise<Framing>;
    try {
      key = this.find('key', record, record.keyStart, record.keyLength, headers);
      if (key instanceof Promise) return this.addLater(partition, record, headers, key);
      value = this.find('value', record, record.valueStart, record.valueLength, headers);
      if (value instanceof Promise) return this.addLater(partition, record, headers, key, value);
    } catch (error) {
      this.refuse(partition, record, error);
      return undefined;
    }
    this.convert(partition, record, headers, key, value);
    return undefined;
  }

  /** Encodes the rows that are waiting. No more can be added. */
  finish(): void {
    this.flush();
    this.rows.root.release();
    this.letters.release();
  }

  private flush(): void {
    const { root, buckets } = this.rows;
    for (const bucket of buckets.values()) {
      if (bucket.count === 0) continue;
      let draft = this.draftOf.get(bucket);
      if (!draft) {
        draft = new FileDraft({ fields: this.schema.fields, partition: bucket.partition });
        this.draftOf.set(bucket, draft);
        this.drafts.push(draft);
      }
      draft.addRows(root, bucket.rows.subarray(0, bucket.count), this.layout.sortIds);
    }
    this.decodedBytes += root.cursor.meter.bytes + this.letters.pendingBytes;
    this.rows.empty();
    this.letters.flush();
    this.heldBytes = this.drafts.reduce((sum, draft) => sum + draft.heldBytes, this.letters.draft.heldBytes);
  }

  /** A file with the table's columns and no rows. */
  emptyDraft(): FileDraft {
    const draft = new FileDraft({ fields: this.schema.fields, partition: [] });
    draft.addRows(rootColumn(this.schema.fields), new Int32Array(0));
    return draft;
  }

  private find(
    name: SideName,
    { bytes }: RecordCursor,
    start: number,
    length: number,
    headers: readonly RecordHeader[],
  ): Found | Promise<Framing> {
    if (length < 0) return null;
    const side = name === 'key' ? this.sides.key : this.sides.value;
    const header = headers.length > 0 ? schemaHeader(name, headers) : undefined;
    return side?.framing(bytes, start, start + length, header);
  }

  private async addLater(
    partition: number,
    record: RecordCursor,
    headers: readonly RecordHeader[],
    key: Found | Promise<Framing>,
    value?: Promise<Framing>,
  ): Promise<void> {
    let found: [Found, Found];
    try {
      found = [await key, await (value ?? this.find('value', record, record.valueStart, record.valueLength, headers))];
    } catch (error) {
      return this.refuse(partition, record, error);
    }
    this.convert(partition, record, headers, ...found);
  }

  private refuse(partition: number, record: RecordCursor, error: unknown): void {
    if (!(error instanceof InvalidDataError)) throw error;
    this.letters.add(partition, record, error.message);
    this.makeRoom(0);
  }

  private convert(
    partition: number,
    record: RecordCursor,
    headers: readonly RecordHeader[],
    key: Found,
    value: Found,
  ): void {
    const { bytes, keyStart, keyLength, valueStart, valueLength } = record;
    if (key !== null && !this.bindings.key.has(key?.schema)) this.meet('key', key?.schema);
    if (value !== null && !this.bindings.value.has(value?.schema)) this.meet('value', value?.schema);
    let part = 'headers: ';
    try {
      this.rows.root.cursor.advance(1);
      this.meta.write(partition, record, headers);
      part = 'key: ';
      if (key !== null)
        this.decoder('key', key?.schema)(bytes, keyStart + (key?.prefixBytes ?? 0), keyStart + keyLength);
      part = 'value: ';
      if (value !== null) {
        this.decoder('value', value?.schema)(bytes, valueStart + (value?.prefixBytes ?? 0), valueStart + valueLength);
      }
      part = '';
      this.rows.keep();
    } catch (error) {
      this.letters.add(partition, record, part + messageOf(error));
    }
    this.makeRoom(0);
  }

  /** Before a record as well as after it, so that a large one does not come on top of a full row group. */
  private makeRoom(recordBytes: number): void {
    const pendingBytes = this.rows.root.cursor.meter.bytes + this.letters.pendingBytes;
    if (pendingBytes > 0 && pendingBytes + recordBytes > this.options.limits.groupBytes) this.flush();
  }

  private decoder(side: SideName, writer: Schema | undefined): Decoder {
    const decoders = side === 'key' ? this.decoders.key : this.decoders.value;
    let decoder = decoders.get(writer);
    if (!decoder) {
      const binding = this.bindings[side].get(writer);
      if (!binding) throw new InvalidDataError('its schema would give the table too many columns');
      const sink = new ColumnSink(binding, this.rows.root);
      decoder = writer ? writer.decoder(sink) : (source, start, end): void => sink.bytes(source, start, end);
      decoders.set(writer, decoder);
    }
    return decoder;
  }

  /** Makes columns for a writer's schema. Rows that are waiting go into files of the schema that they were laid out in. */
  private meet(side: SideName, writer: Schema | undefined): void {
    const schema = structuredClone(this.schema);
    try {
      this.bindings[side].set(writer, this.bind(schema, side, writer));
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      this.bindings[side].set(writer, null);
      return;
    }
    if (JSON.stringify(schema) === JSON.stringify(this.schema)) return;
    this.flush();
    this.rows.root.release();
    this.retiredFiles = this.drafts.length;
    this.schema = schema;
    this.decoders = { key: new Map(), value: new Map() };
    [this.rows, this.meta] = this.newRows();
  }

  private bind(schema: TableSchema, side: SideName, writer: Schema | undefined): Binding {
    const declared = writer ? { ...writer.root, name: side } : declare(side, { kind: 'bytes' });
    return evolve(schema, [declared], { ...this.rules, mayRename: writer === this.options.schemas[side]?.schema })[0];
  }

  private newRows(): [RowSet, MetaWriter] {
    const rows = new RowSet(this.schema, this.layout);
    rows.root.cursor.meter.limitBytes = (1 + MAX_RECORD_GROUPS) * this.options.limits.groupBytes;
    return [rows, new MetaWriter(new ColumnSink(this.metaBinding, rows.root))];
  }
}
