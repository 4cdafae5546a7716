/** A journal of one file per entry, named as in a bucket, so that a folder and a bucket are copies of each other. */
import fs from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { messageOf } from '../../host.ts';
import { bucketJournal, entryKey, JOURNAL_PREFIX } from '../bucket-journal.ts';
import { type Journal, StorageSetupError } from '../ports.ts';
import { MIB, readRun } from '../slices.ts';
import { fileBlobs } from './file-blobs.ts';
import {
  discard,
  type FolderOptions,
  openScratch,
  prepareFolder,
  readFile,
  SCRATCH_LIFE_MS,
  type Scratch,
  syncDirectory,
  writeThen,
} from './folder.ts';

const PARALLEL_READS = 16;

export async function fileJournal(
  folder: string,
  options: FolderOptions,
): Promise<Journal & { close(): Promise<void> }> {
  const root = resolve(folder);
  const directory = join(root, JOURNAL_PREFIX);
  const pathOf = (sequence: number): string => join(root, entryKey(sequence));
  try {
    await prepareFolder(root);
    fs.mkdirSync(directory, { recursive: true });
    await syncDirectory(root);
  } catch (error) {
    throw new StorageSetupError(`Cannot keep data in the folder ${root}: ${messageOf(error)}`);
  }
  const blobs = fileBlobs(root, options);
  /** The next append's file, opened ahead of need. */
  let spare: Promise<Scratch | undefined> | undefined;

  function takeSpare(): typeof spare {
    const taken = spare;
    spare = undefined;
    return taken;
  }

  async function takeScratch(): Promise<Scratch> {
    const scratch = await takeSpare();
    // Another process may soon clear one that has waited long.
    if (scratch && Date.now() - scratch.openedMs < SCRATCH_LIFE_MS / 2) return scratch;
    if (scratch) discard(scratch);
    return openScratch(root);
  }

  return {
    ...bucketJournal(blobs),
    inlineBytes: 16 * MIB,
    async append(sequence, entry) {
      const won = await writeThen(await takeScratch(), entry, options, (scratch) =>
        fs.linkSync(scratch, pathOf(sequence)),
      );
      const synced = syncDirectory(directory);
      spare ??= openScratch(root).catch(() => undefined);
      await synced;
      return won;
    },
    async read(from, limit, prefixBytes) {
      let count = 0;
      while (count < limit && fs.statSync(pathOf(from + count), { throwIfNoEntry: false })) count++;
      if (count === 0) return [];
      // Their writer may not have flushed these names yet, and nobody may act on an entry that power loss can undo.
      await syncDirectory(directory);
      const range = { offset: 0, length: prefixBytes };
      return readRun(from, count, PARALLEL_READS, (sequence) => readFile(pathOf(sequence), range, options));
    },
    get: (sequence, range) => readFile(pathOf(sequence), range, options),
    async trim(below) {
      const [first, floor] = [entryKey(1), entryKey(below)];
      const keys = (await readdir(directory)).map((name) => JOURNAL_PREFIX + name);
      await blobs.delete(keys.filter((key) => key > first && key < floor).sort());
    },
    async close() {
      const scratch = await takeSpare();
      if (scratch) discard(scratch);
    },
  };
}
