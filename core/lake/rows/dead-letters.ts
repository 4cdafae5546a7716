/** Records that could not become rows, kept whole beside the reason. */
import type { RecordCursor } from '../../records/cursor.ts';
import { ELEMENT, FILE, noteOf, parseFooter, splitFile } from '../parquet/file.ts';
import { emptySchema, type Field, type TableSchema } from '../schema.ts';
import { FileDraft, type FileNote } from '../table/data-file.ts';
import { type Column, everyRow, rootColumn } from './column.ts';
import { type Binding, evolve } from './evolve.ts';
import { declare, META, MetaWriter } from './meta.ts';
import { ColumnSink } from './sink.ts';
import { putValue } from './values.ts';

const MAX_REASON_CHARS = 1000;
const BYTES = { kind: 'bytes' } as const;
const FIELDS = [META, declare('key', BYTES), declare('value', BYTES), declare('reason', { kind: 'string' })];

/** The columns of every dead-letter table, added to those that it has. */
export function lettersSchema(base: TableSchema = emptySchema()): TableSchema {
  const schema = structuredClone(base);
  bindLetters(schema);
  return schema;
}

function bindLetters(schema: TableSchema): Binding[] {
  return evolve(schema, FIELDS, { forDelta: true, mayRename: false });
}

export class DeadLetters {
  readonly draft: FileDraft;
  count = 0;
  private readonly root: Column;
  private readonly meta: MetaWriter;

  constructor() {
    const schema = emptySchema();
    const [meta] = bindLetters(schema);
    this.root = rootColumn(schema.fields);
    this.meta = new MetaWriter(new ColumnSink(meta, this.root));
    this.draft = new FileDraft({ fields: schema.fields, partition: [] });
  }

  get pendingBytes(): number {
    return this.root.cursor.meter.bytes;
  }

  add(partition: number, record: RecordCursor, reason: string): void {
    const [, key, value, why] = this.root.children;
    this.root.cursor.advance(1);
    this.root.present();
    this.meta.write(partition, record, record.headers());
    putValue(key, record.key());
    putValue(value, record.value());
    why.text(reason.slice(0, MAX_REASON_CHARS));
    this.count++;
  }

  flush(): void {
    if (this.root.cursor.row >= 0) this.draft.addRows(this.root, everyRow(this.root));
    this.root.reset();
  }

  /** After the last flush. */
  release(): void {
    this.root.release();
  }
}

/** The staged rows under the dead-letter table's own field ids, which an outside catalog is free to choose. */
export function renumbered(staged: Uint8Array, schema: TableSchema): FileDraft {
  const footer = parseFooter(staged);
  const { fields, decodedBytes } = noteOf<FileNote>(footer);
  const elements = footer.structs(FILE.schema);
  const ids = new Map<number, number>();
  const renumber = (written: readonly Field[], columns: readonly Field[]): Field[] =>
    written.map((field) => {
      const column = columns.find(({ name }) => name === field.name);
      if (column?.type !== field.type) throw new Error(`a dead-letter table's column ${field.name} was changed`);
      ids.set(field.id, column.id);
      return { ...field, id: column.id, children: renumber(field.children, column.children) };
    });
  const draft = new FileDraft({ fields: renumber(fields, schema.fields), partition: [] });
  for (const element of elements) {
    const id = ids.get(element.number(ELEMENT.fieldId));
    if (id !== undefined) element.setInt(ELEMENT.fieldId, id);
  }
  for (const [index, group] of splitFile(staged, footer).entries()) draft.addGroup(group, decodedBytes[index]);
  return draft;
}
