import { bytesOf } from '../../protocol/bytes.ts';
import { type Change, MARK_PREFIX } from '../table/format.ts';
import { type Entry, rowsOf } from './manifest.ts';
import type { Snapshot } from './metadata.ts';

const OFFSET_PREFIX = `${MARK_PREFIX}offset.`;
/** Every retained snapshot repeats in every metadata file, so a topic of thousands of partitions is cut short here. */
const MAX_LISTED_OFFSETS = 64;

/** What a snapshot did, in the keys that query planners read, and the offsets that it brought the table up to. */
export function summaryOf(
  change: Change,
  removed: readonly Entry[],
  parent: Snapshot | undefined,
  changed: Record<string, string>,
): Record<string, string> {
  const operation = change.isRewrite ? 'replace' : removed.length > 0 ? 'overwrite' : 'append';
  const summary: Record<string, string> = { operation, [`${MARK_PREFIX}commit`]: String(change.marks.commit) };
  const count = (name: string, added: number, gone: number, goneName = `deleted-${name}`): void => {
    if (added > 0) summary[`added-${name}`] = String(added);
    if (gone > 0) summary[goneName] = String(gone);
    const total = (parent ? Number(parent.summary[`total-${name}`]) : 0) + added - gone;
    if (total >= 0) summary[`total-${name}`] = String(total);
  };
  count('data-files', change.add.length, removed.length);
  count(
    'records',
    change.add.reduce((sum, file) => sum + file.rows, 0),
    rowsOf(removed),
  );
  count('files-size', bytesOf(change.add), bytesOf(change.remove), 'removed-files-size');
  for (const name of ['delete-files', 'position-deletes', 'equality-deletes']) count(name, 0, 0);
  const offsets = Object.entries(changed).filter(([name]) => name.startsWith(OFFSET_PREFIX));
  return { ...summary, ...Object.fromEntries(offsets.slice(0, MAX_LISTED_OFFSETS)) };
}
