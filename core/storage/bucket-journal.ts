/** A bucket is a journal too: entry n is an object that is created only if absent. */
import type { Blobs, Journal } from './ports.ts';
import { MIB, PAGE_KEYS, readRun } from './slices.ts';

export const JOURNAL_PREFIX = 'journal/';

/** A LIST costs as much as a dozen GETs and a round trip of its own, so a short read just tries each number. */
const MAX_UNLISTED_READ = 4;
const PARALLEL_GETS = 256;

/** Padded, so that keys sort as their numbers do. */
export function entryKey(sequence: number): string {
  return JOURNAL_PREFIX + String(sequence).padStart(20, '0');
}

export function bucketJournal(blobs: Blobs): Journal {
  /** How many of the entries from a number on exist without a gap. */
  async function countRun(from: number, limit: number): Promise<number> {
    let count = 0;
    for (let after = entryKey(from - 1); count < limit; ) {
      const wanted = limit - count;
      const listed = await blobs.list(JOURNAL_PREFIX, { after, limit: wanted });
      // A key that sorts before the next entry is a stray file, not a gap.
      for (const { key } of listed) {
        const next = entryKey(from + count);
        if (key > next) return count;
        if (key === next) count++;
        after = key;
      }
      if (listed.length < wanted) break;
    }
    return count;
  }

  return {
    name: 'bucket',
    billed: blobs.billed,
    // On S3 that takes about a flush interval, so more would hold up the next commit.
    inlineBytes: (blobs.billed ? 3 : 4) * MIB,
    maxEntryBytes: 256 * MIB,
    append: (sequence, entry) => blobs.create(entryKey(sequence), entry),
    async read(from, limit, prefixBytes) {
      const count = limit <= MAX_UNLISTED_READ ? limit : await countRun(from, limit);
      const range = { offset: 0, length: prefixBytes };
      return readRun(from, count, PARALLEL_GETS, (sequence) => blobs.get(entryKey(sequence), range));
    },
    get: (sequence, range) => blobs.get(entryKey(sequence), range),
    async trim(below) {
      const floor = entryKey(below);
      for (let after = entryKey(1); ; ) {
        const listed = await blobs.list(JOURNAL_PREFIX, { after, limit: PAGE_KEYS });
        const keys = listed.map(({ key }) => key).filter((key) => key < floor);
        if (keys.length > 0) await blobs.delete(keys);
        if (keys.length < PAGE_KEYS) return;
        after = keys[keys.length - 1];
      }
    },
  };
}
