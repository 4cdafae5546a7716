/** How far a shim has heard of the journal, and which keys changed when. It knows nothing of what they mean. */
import { newestEntries } from '../core/bundle/entries.ts';
import { type Call, CURSOR_AGE_MS, type Reply } from '../core/bundle/format.ts';

/** Past this many, all are forgotten and count as just changed. */
const MAX_KEYS = 200_000;
const MARK_MS = 1000;

/** Some keys as of a position. */
export interface Dependency {
  keys: readonly number[];
  position: number;
}

interface Watch extends Dependency {
  wake(): void;
}

export class Cursor {
  position = 0;
  clusterId = '';
  entries: Call['entries'] = [];
  private readonly changedAt = new Map<number, number>();
  private everythingAt = 0;
  /** Where it was at the end of each recent second in which it moved, oldest first. Only the first may be aged. */
  private readonly marks = [{ position: 0, atMs: 0 }];
  private readonly watchesByKey = new Map<number, Set<Watch>>();
  private readonly watches = new Set<Watch>();

  /** Takes in a reply, in whatever order replies come. True if another writer woke anything. */
  advance({ position, positionOf, changes, entries }: Reply, nowMs: number): boolean {
    if (position <= this.position) return false;
    const woken = new Set<Watch>();
    let wokeForOthers = false;
    if (changes === null || this.changedAt.size > MAX_KEYS) {
      this.changedAt.clear();
      this.everythingAt = position;
      for (const watch of this.watches) woken.add(watch);
      wokeForOthers = woken.size > 0;
    } else {
      for (const { sequence, keys, isOwn } of changes) {
        if (sequence <= this.position) continue;
        const before = woken.size;
        for (const key of keys) {
          this.changedAt.set(key, sequence);
          for (const watch of this.watchesByKey.get(key) ?? []) woken.add(watch);
        }
        wokeForOthers ||= !isOwn && woken.size > before;
      }
    }
    const fresh = entries.filter(({ sequence }) => sequence > this.position);
    const follows = fresh[0]?.sequence === this.position + 1;
    this.entries = newestEntries(follows ? this.entries.concat(fresh) : fresh);
    this.position = position;
    this.clusterId = positionOf;
    this.mark(nowMs);
    for (const watch of woken) watch.wake();
    return wokeForOthers;
  }

  /** A position that it had reached `CURSOR_AGE_MS` ago. */
  agedPosition(nowMs: number): number {
    const { marks } = this;
    while (marks.length > 1 && marks[1].atMs <= nowMs - CURSOR_AGE_MS) marks.shift();
    return marks[0].position;
  }

  hasChanged({ keys, position }: Dependency): boolean {
    return this.everythingAt > position || keys.some((key) => (this.changedAt.get(key) ?? 0) > position);
  }

  /** Calls `wake` at the next change of any key. Returns what ends the watch. */
  watch({ keys, position }: Dependency, wake: () => void): () => void {
    const watch = { keys, position, wake };
    this.watches.add(watch);
    for (const key of keys) this.watchesByKey.set(key, (this.watchesByKey.get(key) ?? new Set<Watch>()).add(watch));
    return () => {
      this.watches.delete(watch);
      for (const key of keys) {
        const watches = this.watchesByKey.get(key);
        if (watches?.delete(watch) && watches.size === 0) this.watchesByKey.delete(key);
      }
    };
  }

  private mark(nowMs: number): void {
    const { marks, position } = this;
    const last = marks[marks.length - 1];
    if (marks.length > 1 && last.atMs >= nowMs) last.position = position;
    else marks.push({ position, atMs: nowMs + MARK_MS });
  }
}
