/** Gets extents' bytes. Ranges that lie close together are one request; the requests run in parallel. */
import pMap from 'p-map';
import type { Cluster } from '../cluster.ts';
import { DamageError } from '../journal/envelope.ts';
import { lend } from '../pool.ts';
import { stampBatch } from '../records/batch.ts';
import { ensure } from '../state/rows.ts';
import { type Located, objectOf, sequenceOf, Tier } from './objects.ts';

/** Reading through a gap this small is cheaper than another request. */
const MAX_GAP_BYTES = 64 * 1024;
/**
 * Consolidating leaves holes between an object's small pieces, so a consumer's range that is still short also reads
 * through a gap of a few times the piece that follows.
 */
const SHORT_RANGE_BYTES = 2 * 1024 * 1024;
const WIDE_GAP_BYTES = 384 * 1024;
const WIDE_GAP_PIECES = 4;
/** Past this, two requests side by side are quicker than one. */
const MAX_RANGE_BYTES = 6 * 1024 * 1024;
const MAX_PARALLEL_READS = 64;

interface Range {
  start: number;
  end: number;
  extents: Located[];
}

function reaches({ start, end, extents }: Range, next: Located, isGenerous: boolean): boolean {
  const { object, position, sizeBytes, baseOffset } = next;
  const totalBytes = position + sizeBytes - start;
  // One partition's piece of a merged object is never split, which bounds the requests of its Fetch.
  const isOnePiece = object.tier !== Tier.young && extents[extents.length - 1].endOffset <= baseOffset;
  if (totalBytes > MAX_RANGE_BYTES && !isOnePiece) return false;
  const wideBytes = isGenerous && totalBytes <= SHORT_RANGE_BYTES ? WIDE_GAP_PIECES * sizeBytes : 0;
  return position - end <= Math.max(MAX_GAP_BYTES, Math.min(WIDE_GAP_BYTES, wideBytes));
}

function rangesOf(extents: readonly Located[], isGenerous: boolean): Range[] {
  const byObject = new Map<string | number, Located[]>();
  for (const extent of extents) ensure(byObject, objectOf(extent), () => []).push(extent);
  const ranges: Range[] = [];
  for (const together of byObject.values()) {
    let range: Range | undefined;
    for (const extent of together.sort((a, b) => a.position - b.position)) {
      const end = extent.position + extent.sizeBytes;
      if (!range || !reaches(range, extent, isGenerous)) {
        range = { start: extent.position, end, extents: [] };
        ranges.push(range);
      }
      range.end = Math.max(range.end, end);
      range.extents.push(extent);
    }
  }
  return ranges;
}

async function readRange(cluster: Cluster, { start, end, extents }: Range): Promise<Uint8Array> {
  const { blobs, journal } = cluster.storage;
  const { key, recordsAt } = extents[0].object;
  const sequence = sequenceOf(extents[0].objectId);
  const range = { offset: recordsAt + start, length: end - start };
  const bytes = await (key ? blobs.get(key, range) : journal.get(sequence, range));
  if (!key && !(await cluster.replica.vouchesFor(sequence))) {
    await cluster.replica.catchUp();
    throw new Error(`the records of entry ${sequence} moved while they were being read`);
  }
  if (bytes?.length === range.length) return bytes;
  throw new DamageError(`${key || `journal entry ${sequence}`} is ${bytes ? 'cut short' : 'missing'}`);
}

/** Only merged extents are read ahead, and their objects never change. */
function placeOf({ object, position }: Located): string {
  return `${position} ${object.key}`;
}

/**
 * Each extent's batches, with their offsets in place. If the store must be asked, `ahead` is read too and kept for the
 * next read, which makes a consumer's small Fetches into few large requests. Without `ahead` nothing is shared
 * with another read, and the buffers are the caller's own. Either way, the caller may give them back to the pool.
 */
export async function loadExtents(
  cluster: Cluster,
  extents: readonly Located[],
  ahead?: readonly Located[],
): Promise<Map<Located, Uint8Array>> {
  const { readAhead } = cluster;
  const loaded = new Map<Located, Uint8Array>();
  for (const extent of ahead && readAhead.size > 0 ? extents : []) {
    const batches = extent.object.tier === Tier.young ? undefined : readAhead.get(placeOf(extent));
    if (batches) loaded.set(extent, batches);
  }
  const missing = extents.filter((extent) => !loaded.has(extent));
  const extra = ahead && missing.length > 0 ? ahead.filter((extent) => !readAhead.has(placeOf(extent))) : [];
  const load = async (range: Range): Promise<void> => {
    const bytes = await readRange(cluster, range);
    const parts = range.extents.map((extent) => {
      const at = extent.position - range.start;
      const batches = bytes.subarray(at, at + extent.sizeBytes);
      stampBatch(batches, extent.baseOffset);
      loaded.set(extent, batches);
      return batches;
    });
    // What is kept for later may be read any number of times.
    if (extra.length === 0) lend(parts);
  };
  const isGenerous = ahead !== undefined && cluster.storage.blobs.billed && !cluster.settings.lowMemory;
  await pMap(rangesOf(missing.concat(extra), isGenerous), load, { concurrency: MAX_PARALLEL_READS });
  for (const extent of extra) readAhead.set(placeOf(extent), loaded.get(extent), { size: extent.sizeBytes });
  return loaded;
}
