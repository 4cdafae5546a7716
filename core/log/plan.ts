/** Chooses the extents that answer a read of some partitions, within its limits. */

import type { Cluster } from '../cluster.ts';
import { ensure } from '../state/rows.ts';
import type { Aborted } from './events.ts';
import type { Log } from './log.ts';
import { type Located, objectOf, positionOf, Tier } from './objects.ts';
import type { Index } from './pages.ts';
import { abortedWithin, byPlace, type Partition } from './partition.ts';

export interface Want {
  partition: Partition;
  fromOffset: number;
  /** Nothing at or after this offset. */
  untilOffset: number;
  maxBytes: number;
}

export interface ReadLimits {
  maxBytes: number;
  /** Objects that the receiver holds. They cost no request and no room in a reply. */
  held?: ReadonlySet<number>;
  /** A limit on the bytes that are not held. */
  maxLoadBytes?: number;
  /** How much of the merged records that follow to name in `ahead`. */
  aheadBytes?: number;
  /** Keeps `ahead` within the objects that are read anyway. */
  isAheadAdjacent?: boolean;
}

export interface Plan {
  want: Want;
  /** The first may start before the wanted offset; if merged, it may be larger than the wanted size. */
  extents: Located[];
  /** What the next read is likely to want, and costs no more requests than this one may make. */
  ahead: Located[];
  aborted: Aborted[];
  /** Whether limits left out something that is there to be read. */
  hasMore: boolean;
}

const MAX_OBJECTS = 256;
const MAX_PAGES = 128;
/** A reader of one merged partition pays at most this many requests a read, its page included. */
const MAX_MERGED_REQUESTS = 2;

export function isHeldIn(held: ReadonlySet<number> | undefined, { objectId, object }: Located): boolean {
  return object.tier === Tier.young && held?.has(objectId) === true;
}

async function loadPages(cluster: Cluster, wants: readonly Want[], maxBytes: number): Promise<Map<string, Index>> {
  const loading: Promise<[string, Index]>[] = [];
  let bytes = 0;
  for (const { partition, fromOffset, maxBytes: wanted } of wants) {
    const ref = partition.pageAt(fromOffset);
    if (!ref) continue;
    loading.push(cluster.pages.get(ref).then((page) => [ref.key, page]));
    bytes += Math.min(wanted, ref.sizeBytes);
    if (bytes >= maxBytes || loading.length === MAX_PAGES) break;
  }
  return new Map(await Promise.all(loading));
}

/** Walks one want's extents. */
class Walk {
  readonly plan: Plan;
  /** The next extent before the want's end, if there is one at hand. */
  next: Located | undefined;
  private readonly index: Index | undefined;
  private at = 0;
  private bytesLeft: number;
  private mergedRequests: number;

  constructor(want: Want, log: Log, pages: ReadonlyMap<string, Index>) {
    const { partition, fromOffset, untilOffset } = want;
    const ref = partition.pageAt(fromOffset);
    // Retention may have passed the offset while pages were loading, and a read never skips a record.
    const isPassed = fromOffset < partition.startOffset;
    this.index = isPassed ? undefined : ref ? pages.get(ref.key) : log.indexOf(partition);
    this.plan = { want, extents: [], ahead: [], aborted: [], hasMore: fromOffset < untilOffset && (isPassed || !!ref) };
    this.bytesLeft = want.maxBytes;
    this.mergedRequests = ref ? 1 : 0;
    if (fromOffset < untilOffset) this.moveTo(this.index?.extents.indexOf(fromOffset) ?? 0, undefined);
  }

  /** Whether the next extent is within the want's own limits and `roomBytes`. A merged one can be trimmed to fit. */
  fits({ sizeBytes, object }: Located, roomBytes: number): boolean {
    const room = Math.min(roomBytes, this.bytesLeft);
    const isTrimmable = object.tier !== Tier.young && this.plan.extents.length === 0;
    return this.mergedRequests <= MAX_MERGED_REQUESTS && (sizeBytes <= room || (isTrimmable && room > 0));
  }

  take(extent: Located): void {
    this.plan.extents.push(extent);
    this.bytesLeft -= extent.sizeBytes;
    this.moveTo(this.at + 1, extent);
  }

  finish(aheadBytes: number, isAdjacent: boolean): Plan {
    const { plan, index } = this;
    const last = plan.extents.at(-1);
    plan.hasMore ||= this.next !== undefined;
    if (!index || !last) return plan;
    plan.aborted = abortedWithin(index.aborted, plan.want.fromOffset, last.endOffset);
    let left = aheadBytes;
    while (this.next && this.next.object.tier !== Tier.young && this.mergedRequests <= MAX_MERGED_REQUESTS) {
      left -= this.next.sizeBytes;
      if (left < 0 || (isAdjacent && this.next.objectId !== last.objectId)) break;
      plan.ahead.push(this.next);
      this.moveTo(this.at + 1, this.next);
    }
    return plan;
  }

  private moveTo(at: number, previous: Located | undefined): void {
    const next = this.index && at < this.index.extents.length ? this.index.locate(at) : undefined;
    this.at = at;
    this.next = next && next.baseOffset < this.plan.want.untilOffset ? next : undefined;
    if (next && next.object.tier !== Tier.young && next.objectId !== previous?.objectId) this.mergedRequests++;
  }
}

/** Sorts objects by age. A partition's merged records are older than its young ones, though their objects are newer. */
function ageOf({ object, objectId }: Located): number {
  return object.tier === Tier.young ? objectId : positionOf(object.key) - Number.MAX_SAFE_INTEGER;
}

/**
 * The first want that has anything gets at least one extent, whatever the limits, so clients that take turns with
 * their partitions starve none. After that the oldest objects go first, each for all the partitions that are in it:
 * a reader of many partitions then reads few objects whole, and not a sliver of each of many.
 */
export async function planReads(cluster: Cluster, log: Log, wants: Want[], limits: ReadLimits): Promise<Plan[]> {
  const pages = await loadPages(cluster, wants, limits.maxBytes);
  const walks = wants.map((want) => new Walk(want, log, pages));
  const objects = new Set<string | number>();
  let bytesLeft = limits.maxBytes;
  let loadBytesLeft = limits.maxLoadBytes ?? limits.maxBytes;
  const tryTake = (walk: Walk, extent: Located, isOwed: boolean): boolean => {
    const name = objectOf(extent);
    const isHeld = isHeldIn(limits.held, extent);
    const isAffordable = isHeld || objects.has(name) || objects.size < MAX_OBJECTS;
    if (!isOwed && !(isAffordable && walk.fits(extent, isHeld ? bytesLeft : Math.min(bytesLeft, loadBytesLeft))))
      return false;
    walk.take(extent);
    bytesLeft -= extent.sizeBytes;
    if (isHeld) return true;
    loadBytesLeft -= extent.sizeBytes;
    objects.add(name);
    return true;
  };

  const first = walks.find(({ next }) => next);
  if (first?.next) tryTake(first, first.next, true);
  const byAge = new Map<number, Walk[]>();
  const enqueue = (walk: Walk): unknown => walk.next && ensure(byAge, ageOf(walk.next), () => []).push(walk);
  for (const walk of walks) enqueue(walk);
  while (byAge.size > 0 && bytesLeft > 0) {
    let oldest = Number.POSITIVE_INFINITY;
    for (const age of byAge.keys()) if (age < oldest) oldest = age;
    // An object's partitions are sorted, so if only some fit, those lie together.
    const due = (byAge.get(oldest) ?? []).sort(({ plan: a }, { plan: b }) =>
      byPlace(a.want.partition, b.want.partition),
    );
    byAge.delete(oldest);
    for (const walk of due) {
      const id = walk.next?.objectId;
      while (walk.next && walk.next.objectId === id && tryTake(walk, walk.next, false));
      if (walk.next?.objectId !== id) enqueue(walk);
    }
  }
  const aheadBytes = (limits.aheadBytes ?? 0) / walks.filter(({ plan }) => plan.extents.length > 0).length;
  return walks.map((walk) => walk.finish(aheadBytes, limits.isAheadAdjacent ?? false));
}
