/** Manifests and manifest lists of format version 2. The numbers are the specification's field ids. */
import { Buffer } from 'node:buffer';
import { type Chunks, sizeOf } from '../../protocol/bytes.ts';
import { signedBytes } from '../../schemas/scalars.ts';
import { decimalOf, scalarsOf, type TableSchema } from '../schema.ts';
import type { DataFile } from '../table/data-file.ts';
import { type Bound, type ColumnStatistics, compareBounds } from '../table/statistics.ts';
import type { Long } from '../varint.ts';
import { type AvroField, type AvroType, type Packed, pack, readContainer, writeContainer } from './avro.ts';
import type { IcebergSchema, Snapshot, Spec } from './metadata.ts';

export const EXISTING = 0;
const ADDED = 1;
export const DELETED = 2;

/** A long may also be its digits. */
type AnyLong = Long | string;

export interface Entry {
  status: number;
  snapshot_id: AnyLong | null;
  sequence_number: Long | null;
  file_sequence_number: Long | null;
  data_file: {
    content: number;
    file_path: string;
    file_format: string;
    /** By partition field id. */
    partition: Record<number, AnyLong | boolean | null>;
    record_count: number;
    file_size_in_bytes: number;
    column_sizes: Packed;
    value_counts: Packed;
    null_value_counts: Packed;
    nan_value_counts: Packed;
    lower_bounds: Packed;
    upper_bounds: Packed;
  };
}

export interface Manifest {
  manifest_path: string;
  manifest_length: number;
  partition_spec_id: number;
  /** 0 for data files, 1 for delete files. */
  content: number;
  sequence_number: Long;
  min_sequence_number: Long;
  added_snapshot_id: AnyLong;
  added_files_count: number;
  existing_files_count: number;
  deleted_files_count: number;
  added_rows_count: Long;
  existing_rows_count: Long;
  deleted_rows_count: Long;
  partitions: { contains_null: boolean; contains_nan: boolean; lower_bound?: Uint8Array; upper_bound?: Uint8Array }[];
}

const required = (id: number, name: string, type: AvroType): AvroField => ({ name, type, 'field-id': id });
const optional = (id: number, name: string, type: AvroType): AvroField => ({
  ...required(id, name, ['null', type]),
  default: null,
});
const record = (name: string, ...fields: AvroField[]): AvroType => ({ type: 'record', name, fields });
const mapOf = (keyId: number, type: string): AvroType => {
  const items = record(`k${keyId}_v${keyId + 1}`, required(keyId, 'key', 'int'), required(keyId + 1, 'value', type));
  return { type: 'array', logicalType: 'map', items };
};
const byId = (id: number, name: string, keyId: number, type: string): AvroField =>
  optional(id, name, mapOf(keyId, type));

const entryType = (partition: AvroField[]): AvroType =>
  record(
    'manifest_entry',
    required(0, 'status', 'int'),
    optional(1, 'snapshot_id', 'long'),
    optional(3, 'sequence_number', 'long'),
    optional(4, 'file_sequence_number', 'long'),
    required(
      2,
      'data_file',
      record(
        'r2',
        required(134, 'content', 'int'),
        required(100, 'file_path', 'string'),
        required(101, 'file_format', 'string'),
        required(102, 'partition', record('r102', ...partition)),
        required(103, 'record_count', 'long'),
        required(104, 'file_size_in_bytes', 'long'),
        byId(108, 'column_sizes', 117, 'long'),
        byId(109, 'value_counts', 119, 'long'),
        byId(110, 'null_value_counts', 121, 'long'),
        byId(137, 'nan_value_counts', 138, 'long'),
        byId(125, 'lower_bounds', 126, 'bytes'),
        byId(128, 'upper_bounds', 129, 'bytes'),
      ),
    ),
  );

const SUMMARY = record(
  'r508',
  required(509, 'contains_null', 'boolean'),
  optional(518, 'contains_nan', 'boolean'),
  optional(510, 'lower_bound', 'bytes'),
  optional(511, 'upper_bound', 'bytes'),
);

const LIST = record(
  'manifest_file',
  required(500, 'manifest_path', 'string'),
  required(501, 'manifest_length', 'long'),
  required(502, 'partition_spec_id', 'int'),
  required(517, 'content', 'int'),
  required(515, 'sequence_number', 'long'),
  required(516, 'min_sequence_number', 'long'),
  required(503, 'added_snapshot_id', 'long'),
  required(504, 'added_files_count', 'int'),
  required(505, 'existing_files_count', 'int'),
  required(506, 'deleted_files_count', 'int'),
  required(512, 'added_rows_count', 'long'),
  required(513, 'existing_rows_count', 'long'),
  required(514, 'deleted_rows_count', 'long'),
  optional(507, 'partitions', { type: 'array', items: SUMMARY, 'element-id': 508 }),
  optional(519, 'key_metadata', 'bytes'),
);

export function readManifestList(file: Uint8Array): Manifest[] {
  return readContainer<Manifest>(file, LIST);
}

export function writeManifestList(manifests: readonly Manifest[], snapshot: Snapshot): Chunks {
  return writeContainer(LIST, manifests, {
    'format-version': '2',
    'snapshot-id': snapshot['snapshot-id'],
    'parent-snapshot-id': snapshot['parent-snapshot-id'] ?? 'null',
    'sequence-number': String(snapshot['sequence-number']),
  });
}

export function readManifest(file: Uint8Array): Entry[] {
  return readContainer<Entry>(file, entryType([]));
}

/** Sequence numbers are written out rather than inherited, since a manifest never outlives the attempt it was made for. */
export function addedEntry(file: DataFile, url: string, spec: Spec, snapshot: Snapshot): Entry {
  const statistics = file.statistics();
  const each = (type: string, pick: (column: ColumnStatistics) => number | Uint8Array | undefined): Packed => {
    const items = statistics.map((column) => ({ key: column.field.id, value: pick(column) }));
    return pack(
      mapOf(0, type),
      items.filter(({ value }) => value !== undefined),
    );
  };
  return {
    status: ADDED,
    snapshot_id: snapshot['snapshot-id'],
    sequence_number: snapshot['sequence-number'],
    file_sequence_number: snapshot['sequence-number'],
    data_file: {
      content: 0,
      file_path: url,
      file_format: 'PARQUET',
      partition: Object.fromEntries(spec.fields.map((field, at) => [field['field-id'], file.partition[at].value])),
      record_count: file.rows,
      file_size_in_bytes: file.sizeBytes,
      column_sizes: each('long', ({ sizeBytes }) => sizeBytes),
      value_counts: each('long', () => file.rows),
      null_value_counts: each('long', ({ nulls }) => nulls),
      nan_value_counts: each('long', ({ bounds }) => (typeof bounds?.[0] === 'number' ? 0 : undefined)),
      lower_bounds: each('bytes', ({ bounds, field }) => bounds && boundBytes(bounds[0], field.type)),
      upper_bounds: each('bytes', ({ bounds, field }) => bounds && boundBytes(bounds[1], field.type)),
    },
  };
}

function boundBytes(bound: Bound, type: string): Uint8Array {
  if (typeof bound === 'object') return bound;
  if (typeof bound === 'bigint' && decimalOf(type)) return signedBytes(bound);
  const bytes = Buffer.allocUnsafe(8);
  if (typeof bound === 'number')
    return bytes.subarray(0, type === 'float' ? bytes.writeFloatLE(bound) : bytes.writeDoubleLE(bound));
  bytes.writeBigInt64LE(bound);
  return bytes.subarray(0, type === 'boolean' ? 1 : type === 'int' || type === 'date' ? 4 : 8);
}

export interface ManifestContext {
  readonly schema: TableSchema;
  readonly icebergSchema: IcebergSchema;
  readonly snapshot: Snapshot;
}

/** The file, and the line for it in a manifest list. */
export function writeManifest(
  entries: readonly Entry[],
  spec: Spec,
  { schema, icebergSchema, snapshot }: ManifestContext,
): { body: Chunks; line: Omit<Manifest, 'manifest_path'> } {
  const scalars = spec.fields.length > 0 ? scalarsOf(schema.fields) : [];
  const parts = spec.fields.map(({ name, transform, 'field-id': id, 'source-id': sourceId }) => {
    const source = scalars.find(({ field }) => field.id === sourceId)?.field.type ?? 'string';
    return { id, name, type: transform === 'identity' ? source : transform === 'day' ? 'date' : 'int' };
  });
  const partitionType = parts.map(({ id, name, type }) =>
    optional(id, name, type === 'date' ? { type: 'int', logicalType: 'date' } : type),
  );
  const named = entries.map((entry) => {
    const partition = Object.fromEntries(parts.map(({ id, name }) => [name, entry.data_file.partition[id]]));
    return { ...entry, data_file: { ...entry.data_file, partition } };
  });
  const body = writeContainer(entryType(partitionType), named, {
    schema: JSON.stringify(icebergSchema),
    'schema-id': String(icebergSchema['schema-id']),
    'partition-spec': JSON.stringify(spec.fields),
    'partition-spec-id': String(spec['spec-id']),
    'format-version': '2',
    content: 'data',
  });
  const [existing, added, deleted] = [EXISTING, ADDED, DELETED].map((status) =>
    entries.filter((entry) => entry.status === status),
  );
  const sequence = snapshot['sequence-number'];
  const line = {
    manifest_length: sizeOf(body),
    partition_spec_id: spec['spec-id'],
    content: 0,
    sequence_number: sequence,
    min_sequence_number: existing.reduce((least, entry) => Math.min(least, Number(entry.sequence_number)), sequence),
    added_snapshot_id: snapshot['snapshot-id'],
    added_files_count: added.length,
    existing_files_count: existing.length,
    deleted_files_count: deleted.length,
    added_rows_count: rowsOf(added),
    existing_rows_count: rowsOf(existing),
    deleted_rows_count: rowsOf(deleted),
    partitions: parts.map(({ id, type }) =>
      summarize(
        entries.map((entry) => entry.data_file.partition[id]),
        type,
      ),
    ),
  };
  return { body, line };
}

export function rowsOf(entries: readonly Entry[]): number {
  return entries.reduce((sum, entry) => sum + entry.data_file.record_count, 0);
}

function summarize(values: (AnyLong | boolean | null)[], type: string): Manifest['partitions'][number] {
  const present = values.filter((value) => value !== null);
  const bounds = present
    .map((value) => (type === 'string' ? Buffer.from(String(value)) : BigInt(value)))
    .sort(compareBounds);
  const [lower_bound, upper_bound] = [bounds[0], bounds[bounds.length - 1]].map((bound) =>
    bound === undefined ? undefined : boundBytes(bound, type),
  );
  return { contains_null: present.length < values.length, contains_nan: false, lower_bound, upper_bound };
}
