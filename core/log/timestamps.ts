/** Finds a place in a partition by time. Timestamps need not rise, so this is a scan of the index, not a bisection. */
import type { Cluster } from '../cluster.ts';
import { readBatchHeader, splitBatches } from '../records/batch.ts';
import { RecordCursor } from '../records/cursor.ts';
import type { PageRef } from './events.ts';
import { loadExtents } from './load.ts';
import type { Log } from './log.ts';
import type { Located } from './objects.ts';
import { locateAll } from './pages.ts';
import type { Partition } from './partition.ts';

export interface Stamped {
  offset: number;
  timestamp: number;
}

const NO_RECORD: Stamped = { offset: -1, timestamp: -1 };
/** Batches without timestamps are indexed by when they came, so a search among them could read the whole log. */
const MAX_LATEST_READS = 256;

/** The first extent that ends after `fromOffset` and has a timestamp of at least `timestamp`. */
export async function extentByTime(
  cluster: Cluster,
  log: Log,
  partition: Partition,
  timestamp: number,
  fromOffset: number = partition.startOffset,
): Promise<Located | undefined> {
  for (let from = fromOffset; ; ) {
    const ref = partition.pages.find(({ endOffset, maxTimestamp }) => endOffset > from && maxTimestamp >= timestamp);
    const index = ref ? await cluster.pages.get(ref) : log.indexOf(partition);
    for (let at = index.extents.indexOf(from); at < index.extents.length; at++) {
      if (index.extents.at(at).maxTimestamp >= timestamp) return index.locate(at);
    }
    if (!ref) return undefined;
    from = ref.endOffset;
  }
}

function* stampsIn(batches: Uint8Array, fromOffset: number): Generator<Stamped> {
  for (const batch of splitBatches(batches)) {
    if (readBatchHeader(batch).recordCount === 0) continue;
    for (const record = new RecordCursor(batch); record.next(); ) {
      if (record.offset >= fromOffset) yield { offset: record.offset, timestamp: record.timestamp };
    }
  }
}

async function recordsFrom(cluster: Cluster, extent: Located, fromOffset: number): Promise<Iterable<Stamped>> {
  const [batches] = (await loadExtents(cluster, [extent])).values();
  return stampsIn(batches, fromOffset);
}

/** The first record with a timestamp of at least `timestamp`. */
export async function recordByTime(
  cluster: Cluster,
  log: Log,
  partition: Partition,
  timestamp: number,
): Promise<Stamped | undefined> {
  for (let from = partition.startOffset; ; ) {
    const extent = await extentByTime(cluster, log, partition, timestamp, from);
    if (!extent) return undefined;
    for (const record of await recordsFrom(cluster, extent, from)) if (record.timestamp >= timestamp) return record;
    from = extent.endOffset;
  }
}

function outranks(a: Stamped, b: Stamped): boolean {
  return a.timestamp > b.timestamp || (a.timestamp === b.timestamp && a.offset < b.offset);
}

/** No record of a page or an extent outranks this. */
function ceilingOf({ baseOffset, maxTimestamp }: PageRef | Located): Stamped {
  return { offset: baseOffset, timestamp: maxTimestamp };
}

/**
 * The first record with the greatest timestamp. The index gives only ceilings: the record that set one may have been
 * deleted since. So parts are read from the highest ceiling down, until none is left that could hold a better record.
 */
export async function latestRecord(cluster: Cluster, log: Log, partition: Partition): Promise<Stamped | undefined> {
  const { startOffset } = partition;
  let parts: (PageRef | Located)[] = [...partition.pages, ...locateAll(log.indexOf(partition), startOffset)];
  let best = NO_RECORD;
  for (let reads = 0; reads < MAX_LATEST_READS && parts.length > 0; reads++) {
    const top = parts.reduce((a, b) => (outranks(ceilingOf(b), ceilingOf(a)) ? b : a));
    if (!outranks(ceilingOf(top), best)) break;
    parts = parts.filter((part) => part !== top);
    if ('key' in top) parts = parts.concat(locateAll(await cluster.pages.get(top), startOffset));
    else for (const record of await recordsFrom(cluster, top, startOffset)) if (outranks(record, best)) best = record;
  }
  return best === NO_RECORD ? undefined : best;
}
