/**
 * Merges small files into large ones. Only files of about the same size are merged, so a row is rewritten a few times
 * in all, however long the table lives.
 */
import { bytesOf, join } from '../../protocol/bytes.ts';
import { release } from '../../release.ts';
import { ensure } from '../../state/rows.ts';
import { inParallel } from '../folder.ts';
import type { Limits } from '../limits.ts';
import { fromArrow } from '../parquet/arrow.ts';
import { decodeFile } from '../parquet/codec.ts';
import { joinFile, noteOf, parseFooter, splitFile } from '../parquet/file.ts';
import { everyRow, rootColumn } from '../rows/column.ts';
import type { Layout } from '../rows/layout.ts';
import { type DataFile, FileDraft, type FileNote, type FileRef } from './data-file.ts';
import type { Marks } from './format.ts';
import { commitOf } from './names.ts';
import type { Table } from './table.ts';

const COMMITS_BETWEEN = 16;
/** Each size class is this many times the one below, and this many files of a class are worth merging. */
const FAN_IN = 8;
const SMALLEST_CLASS_BYTES = 32 * 1024;
/** A partition that has had no new file for this many commits gets one last merge of all that it has. */
const QUIET_COMMITS = 256;
const MAX_INPUT_FILES = 512;
const MAX_INPUT_TARGETS = 4;
const FILES_READ_AT_ONCE = 16;

export function isCompactionDue({ head: { marks } }: Table): boolean {
  return marks.commit - (marks.compacted ?? 0) >= COMMITS_BETWEEN;
}

/** One bounded round. It stays due if there was more to do. */
export async function compact(table: Table, layout: Omit<Layout, 'derived'>, limits: Limits): Promise<void> {
  const merges = plan(await table.formats[0].files('open'), table.head.marks, limits);
  const add: DataFile[] = [];
  const remove: FileRef[] = [];
  for (const files of merges) {
    if (remove.length >= MAX_INPUT_FILES || bytesOf(remove) >= MAX_INPUT_TARGETS * limits.fileBytes) break;
    add.push(await table.write(await merge(table, files, layout.sortIds, limits)));
    remove.push(...files);
  }
  const marks: Record<string, number> = add.length === merges.length ? { compacted: table.nextMarks.commit } : {};
  await table.commit({
    marks,
    schema: table.head.schema,
    partitioning: layout.partitioning,
    add,
    remove,
    isRewrite: true,
  });
}

function plan(files: readonly FileRef[], marks: Marks, { fileBytes }: Limits): FileRef[][] {
  const small = files.filter(({ key, sizeBytes }) => commitOf(key, marks) !== undefined && sizeBytes < fileBytes / 2);
  small.sort((one, other) => (one.key < other.key ? -1 : 1));
  return groupBy(small, ({ key }) => key.slice(key.lastIndexOf('-'))).flatMap((alike) => {
    const isQuiet = marks.commit - (commitOf(alike[alike.length - 1].key, marks) as number) > QUIET_COMMITS;
    return groupBy(alike, (file) => (isQuiet ? 0 : sizeClass(file)))
      .flatMap((peers) => pack(peers, fileBytes))
      .filter((bin) => bin.length >= (isQuiet || bytesOf(bin) >= fileBytes / 2 ? 2 : FAN_IN));
  });
}

function sizeClass({ sizeBytes }: FileRef): number {
  return Math.max(0, Math.ceil(Math.log(sizeBytes / SMALLEST_CLASS_BYTES) / Math.log(FAN_IN)));
}

function groupBy<T>(items: readonly T[], keyOf: (item: T) => unknown): T[][] {
  const groups = new Map<unknown, T[]>();
  for (const item of items) ensure(groups, keyOf(item), () => []).push(item);
  return [...groups.values()];
}

/** Runs of files, each within a size. */
function pack(files: readonly FileRef[], maxBytes: number, maxFiles = MAX_INPUT_FILES): FileRef[][] {
  const bins: FileRef[][] = [];
  let roomBytes = -1;
  for (const file of files) {
    if (file.sizeBytes > roomBytes || bins[bins.length - 1].length === maxFiles) {
      bins.push([]);
      roomBytes = maxBytes;
    }
    bins[bins.length - 1].push(file);
    roomBytes -= file.sizeBytes;
  }
  return bins;
}

/** Small row groups are decoded and encoded together; those that are large enough already are copied as they are. */
async function merge(table: Table, files: FileRef[], sortIds: readonly number[], limits: Limits): Promise<FileDraft> {
  let merger: Merger | undefined;
  for (const some of pack(files, limits.readBytes, FILES_READ_AT_ONCE)) {
    for (const bytes of await inParallel(some, ({ key }) => table.folder.read(key))) {
      const footer = parseFooter(bytes);
      const note = noteOf<FileNote>(footer);
      merger ??= mergerOf(note, sortIds, limits);
      const groups = splitFile(bytes, footer);
      const isLarge = (index: number): boolean => note.decodedBytes[index] >= limits.groupBytes / 4;
      for (const [index, group] of groups.entries()) {
        if (isLarge(index)) merger.draft.addGroup(group, note.decodedBytes[index]);
        else merger.add(groups.length === 1 ? bytes : join(joinFile(footer, [group]).body));
      }
      if (!groups.some((_, index) => isLarge(index))) release([bytes]);
    }
  }
  return (merger as Merger).finish();
}

interface Merger {
  readonly draft: FileDraft;
  add(file: Uint8Array): void;
  finish(): FileDraft;
}

function mergerOf(note: FileNote, sortIds: readonly number[], { groupBytes }: Limits): Merger {
  const draft = new FileDraft(note);
  const root = rootColumn(note.fields);
  const flush = (): void => {
    if (root.cursor.row >= 0) draft.addRows(root, everyRow(root), sortIds);
    root.reset();
  };
  const finish = (): FileDraft => {
    flush();
    root.release();
    return draft;
  };
  const add = (file: Uint8Array): void => {
    for (const { data } of decodeFile(file).batches) {
      const first = root.cursor.row + 1;
      root.cursor.advance(data.length);
      fromArrow(root, data, first);
    }
    if (root.cursor.meter.bytes >= 0.75 * groupBytes) flush();
  };
  return { draft, add, finish };
}
