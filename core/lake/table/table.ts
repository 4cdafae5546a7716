/**
 * One table, in one format or in two over the same data files.
 *
 * Each change is committed to the formats in a fixed order, and only on top of formats that agree. So the first one
 * decides, and whoever finds another behind brings it level from the files that the first has.
 */
import type { Host } from '../../host.ts';
import { asBuffer } from '../../protocol/bytes.ts';
import { Conflict } from '../conflict.ts';
import { type Folder, inParallel } from '../folder.ts';
import { fetchFooter } from '../parquet/file.ts';
import { emptySchema, type Field, type TableSchema } from '../schema.ts';
import { type DataFile, describeFile, type FileDraft, type FileRef } from './data-file.ts';
import type { Change, Format, Head, Marks } from './format.ts';
import { commitOf, nameOf, numberOf } from './names.ts';

const MARKS_VERSION = 1;

export class Table {
  /** Those that are written. */
  readonly formats: readonly Format[];
  /** Those that the folder may hold from an earlier setting. Their rows are taken over, and their files kept. */
  readonly others: readonly Format[];
  /** For Wadi's own files. It is the table's folder, unless a catalog has placed the table elsewhere. */
  readonly notes: Folder;
  head: Head;
  history = 1;
  /** When the sweeper next has work here; undefined until it has looked. */
  sweepAt: number | undefined;
  private readonly host: Host;
  private hasSeenOthers = false;

  constructor(host: Host, notes: Folder, formats: readonly Format[], others: readonly Format[]) {
    this.host = host;
    this.notes = notes;
    this.formats = formats;
    this.others = others;
    this.head = { marks: {}, schema: emptySchema(), pinned: [] };
  }

  get folder(): Folder {
    return this.formats[0].folder;
  }

  get forDelta(): boolean {
    return this.formats.some(({ name }) => name === 'Delta');
  }

  /** The marks that the next commit starts from. */
  get nextMarks(): Marks {
    return { ...this.head.marks, commit: this.head.marks.commit + 1, letters: 0 };
  }

  async load(history: number, first: () => TableSchema): Promise<void> {
    this.history = history;
    const all = this.hasSeenOthers ? this.formats : [...this.formats, ...this.others];
    const heads = await Promise.all(
      all.map((format) => format.load(this.formats.includes(format) ? first : undefined)),
    );
    const newest = Math.max(...heads.map((head) => head?.marks.commit ?? 0));
    const leader = heads.findIndex((head) => head && (head.marks.commit ?? 0) === newest);
    const { marks, schema } = heads[leader] ?? { marks: {} as Marks, schema: emptySchema() };
    if (marks.version > MARKS_VERSION) throw new Error(`${this.folder.url} was written by a newer Wadi`);
    for (const [index, format] of this.formats.entries()) {
      if (newest === 0 || heads[index]?.marks.nonce === marks.nonce) continue;
      await this.mirror(all[leader], heads[leader] as Head, format, heads[index]);
      heads[index] = await format.load();
    }
    this.hasSeenOthers = true;
    const written = heads.slice(0, this.formats.length);
    if (newest > 0 && written.some((head) => head?.marks.nonce !== marks.nonce)) throw new Conflict();
    // An outside catalog has the table before its first commit, and every try at that commit must get the same tag.
    const tag = heads[0]?.id ? numberOf(4, [heads[0].id]) : this.random(4);
    const fresh = { version: MARKS_VERSION, table: tag, commit: 0 };
    this.head = { marks: newest > 0 ? marks : fresh, schema, pinned: written.flatMap((head) => head?.pinned ?? []) };
  }

  /** Writes a file for the next commit, and uses the draft up. */
  async write(draft: FileDraft): Promise<DataFile> {
    const { body, footer, sizeBytes } = draft.finish();
    const key = `data/${nameOf(this.nextMarks, body)}-${draft.shapeId}.parquet`;
    const file = describeFile({ key, sizeBytes }, footer, draft.shape);
    await this.folder.put(key, body);
    draft.release();
    return file;
  }

  /** `marks` are those that change. */
  async commit(change: Omit<Change, 'id' | 'history'>): Promise<void> {
    const id = JSON.stringify([this.head.marks.nonce, change.marks, change.add.map(({ key }) => key)]);
    const marks = { ...this.nextMarks, ...change.marks, nonce: this.random(6) };
    for (const format of this.formats) {
      if (!(await format.commit({ ...change, id, marks, history: this.history }))) throw new Conflict();
    }
    this.head = { ...this.head, marks, schema: change.schema };
  }

  async publish(): Promise<void> {
    await Promise.all(this.formats.map((format) => format.publish()));
  }

  /** Above zero. */
  private random(lengthBytes: number): number {
    return asBuffer(this.host.randomBytes(lengthBytes)).readUIntBE(0, lengthBytes) || 1;
  }

  private async mirror(source: Format, { marks, schema }: Head, target: Format, behind?: Head): Promise<void> {
    const refusal = (reason: string): Error =>
      new Error(`the ${source.name} table in ${this.folder.url} cannot also be ${target.name}: ${reason}`);
    const offsets = Object.keys({ ...marks, ...behind?.marks }).filter((name) => name.startsWith('offset.'));
    if (offsets.some((name) => (behind?.marks[name] ?? 0) > (marks[name] ?? 0))) {
      throw refusal('they were written apart, and each has rows that the other lacks');
    }
    const [wanted, present] = await Promise.all([source.files('all'), behind ? target.files('all') : []]);
    const isForeign = (files: FileRef[], of: Marks): boolean =>
      files.some(({ key }) => commitOf(key, of) === undefined);
    if (isForeign(wanted, marks) || isForeign(present, behind?.marks ?? {}))
      throw refusal('another program wrote to it');
    const [wantedKeys, presentKeys] = [wanted, present].map((files) => new Set(files.map(({ key }) => key)));
    const add = await inParallel(
      wanted.filter(({ key }) => !presentKeys.has(key)),
      async (file) => describeFile(file, await fetchFooter(this.folder, file.key, file.sizeBytes)),
    );
    if (target.name === 'Delta' && add.some((file) => !readsByName(file.fields, schema.fields))) {
      throw refusal('it has a UUID column, or one that was renamed or widened');
    }
    const isRewrite = behind !== undefined && offsets.every((name) => behind.marks[name] === marks[name]);
    const partitioning = add.toSorted((one, other) => (one.key < other.key ? -1 : 1)).at(-1)?.partition ?? [];
    const remove = present.filter(({ key }) => !wantedKeys.has(key));
    // The sweeper may already have doomed the files of an earlier try, since their commit is over in the other format.
    const id = String(this.random(6));
    const change = { id, marks, schema, partitioning, add, remove, isRewrite, history: this.history };
    if (!(await target.commit(change))) throw new Conflict();
  }
}

function readsByName(written: readonly Field[], columns: readonly Field[]): boolean {
  return written.every(({ id, name, type, children }) => {
    const column = columns.find((candidate) => candidate.id === id);
    return type !== 'uuid' && column?.name === name && column.type === type && readsByName(children, column.children);
  });
}
