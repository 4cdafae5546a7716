/** The one place that calls parquet-wasm. Its memory never shrinks, so it is handed one row group at a time. */

import {
  type Struct as ArrowStruct,
  type Data,
  makeData,
  RecordBatch,
  Schema,
  Table,
  tableFromIPC,
  tableToIPC,
} from 'apache-arrow';
import * as wasm from 'parquet-wasm/esm';
import { parquetModule } from '#parquet-module';
import { IS_WORKER, release } from '../../release.ts';
import type { Column } from '../rows/column.ts';
import { toArrow } from './arrow.ts';
import {
  COLUMN,
  columnsOf,
  ELEMENT,
  FILE,
  leavesOf,
  parseFooter,
  type RowGroup,
  STATISTICS,
  splitFile,
} from './file.ts';
import { Struct } from './thrift.ts';

/** A column with more distinct bytes than this gives up its dictionary, which by then costs more time than it saves. */
const DICTIONARY_BYTES = 32 * 1024;
/** Rows this large seldom repeat, and a dictionary would be one more copy of each. */
const LARGE_ROW_BYTES = 64 * 1024;
/**
 * The encoder holds a value nine times over, or four times without compression and statistics. In a Worker only a
 * single huge record makes a group this large.
 */
const MAX_COMPRESSED_BYTES = IS_WORKER ? 4 * 1024 * 1024 : Number.POSITIVE_INFINITY;
const UUID_LOGICAL_TYPE = 14;

/** One for all the files of a set of rows, of which a commit can have a hundred. */
const footers = new WeakMap<Column, Struct>();

let isStarted = false;

function start(): void {
  if (!isStarted) wasm.initSync({ module: parquetModule() });
  isStarted = true;
}

/** Encodes the chosen rows, in the order given, as one row group. With no rows there is only a footer. */
export function encodeRows(root: Column, rows: Int32Array): { footer: Struct; groups: RowGroup[] } {
  start();
  const data = toArrow(root, rows) as Data<ArrowStruct>;
  const batch = new RecordBatch(
    new Schema(data.type.children),
    makeData({ type: data.type, length: rows.length, nullCount: 0, children: data.children }),
  );
  const stream = tableToIPC(new Table(batch), 'stream');
  const isHuge = stream.length > MAX_COMPRESSED_BYTES;
  const properties = new wasm.WriterPropertiesBuilder()
    .setCompression(isHuge ? wasm.Compression.UNCOMPRESSED : wasm.Compression.ZSTD)
    .setStatisticsEnabled(isHuge ? wasm.EnabledStatistics.None : wasm.EnabledStatistics.Chunk)
    .setDictionaryEnabled(stream.length < (rows.length + 1) * LARGE_ROW_BYTES)
    .setDictionaryPageSizeLimit(DICTIONARY_BYTES)
    .setMaxRowGroupSize(Math.max(1, rows.length))
    .build();
  const table = wasm.Table.fromIPCStream(stream);
  release([stream]);
  const file = wasm.writeParquet(table, properties);
  const own = parseFooter(file);
  const leaves = leafColumns(root);
  const footer = footers.get(root) ?? templateOf(own, leaves);
  footers.set(root, footer);
  const withNan = leaves.flatMap((column, index) => (hasNan(column, root, rows) ? [index] : []));
  const groups = splitFile(file, own).map((group) => ({ ...group, footer }));
  return { footer, groups: withNan.length > 0 ? groups.map((group) => withoutBounds(group, withNan)) : groups };
}

/** A copy of the schema that outlives its file. The encoder cannot be told which columns are UUIDs. */
function templateOf(own: Struct, leaves: readonly Column[]): Struct {
  const footer = Struct.decode(own.copy().remove(FILE.groups, FILE.notes).encode());
  for (const [index, element] of leavesOf(footer).entries()) {
    if (leaves[index].field.type !== 'uuid') continue;
    element.setStruct(ELEMENT.logicalType, new Struct().setStruct(UUID_LOGICAL_TYPE, new Struct()));
  }
  return footer;
}

/** The encoder's bounds ignore a NaN, which would make readers skip it. */
function withoutBounds(group: RowGroup, places: readonly number[]): RowGroup {
  const { oldMax, oldMin, max, min, exact } = STATISTICS;
  const meta = Struct.decode(group.meta);
  const columns = columnsOf(meta);
  for (const place of places) columns[place].struct(COLUMN.statistics).remove(oldMax, oldMin, max, min, ...exact);
  return { ...group, meta: meta.encode() };
}

function hasNan({ field, floats, doubles, valid, cursor }: Column, root: Column, rows: Int32Array): boolean {
  if (field.type !== 'float' && field.type !== 'double') return false;
  const values = field.type === 'float' ? floats : doubles;
  if (cursor !== root.cursor) return values.subarray(0, cursor.row + 1).includes(Number.NaN);
  for (let index = 0; index < rows.length; index++) {
    if (Number.isNaN(values[rows[index]]) && valid[rows[index]]) return true;
  }
  return false;
}

function leafColumns(column: Column): Column[] {
  return column.children.length === 0 ? [column] : column.children.flatMap(leafColumns);
}

/** A whole file. */
export function decodeFile(file: Uint8Array): Table {
  start();
  return tableFromIPC(wasm.readParquet(file, { batchSize: 65_536 }).intoIPCStream());
}
