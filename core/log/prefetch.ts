/**
 * Loads what a consumer that is catching up will ask for next, while its last request is being answered. This is only
 * for a function that lives on after its reply and gets the next call too; anywhere else the requests would be wasted.
 */
import type { Cluster } from '../cluster.ts';
import { bytesOf } from '../protocol/bytes.ts';
import { ensure } from '../state/rows.ts';
import { loadExtents } from './load.ts';
import { type Located, objectOf } from './objects.ts';
import { isHeldIn, type Plan, planReads, type ReadLimits } from './plan.ts';

/** What was loaded is never pushed out for more, so many consumers at once cannot multiply the requests. */
const MAX_BYTES = 192 * 1024 * 1024;
/** How many Fetches ahead it loads. A bucket takes longer over one than a consumer does. */
const DEPTH = { billed: 2, local: 1 };
const MAX_LOADS = 8;
const UNCLAIMED_AFTER_MS = 10_000;

/** One load, and its extents that no Fetch has claimed yet, by object and position. Neither blobs nor entries change. */
interface Early {
  unclaimed: Map<string | number, Map<number, Located>>;
  unclaimedCount: number;
  sizeBytes: number;
  cancelTimer(): void;
  /** It gives nothing if it failed, which the Fetch then finds for itself. */
  loading: Promise<Map<Located, Uint8Array> | undefined>;
}

function twinIn({ unclaimed }: Early, extent: Located): Located | undefined {
  const twin = unclaimed.get(objectOf(extent))?.get(extent.position);
  return twin?.sizeBytes === extent.sizeBytes ? twin : undefined;
}

export class Prefetcher {
  private loads: Early[] = [];
  private readonly cluster: Cluster;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  /** As `loadExtents`. */
  async load(extents: readonly Located[], ahead: readonly Located[]): Promise<Map<Located, Uint8Array>> {
    const claims = this.loads.map((early) => ({ early, twins: new Map<Located, Located>() }));
    const unclaimed = extents.filter((extent) => {
      for (const { early, twins } of claims) {
        const twin = twinIn(early, extent);
        if (!twin) continue;
        early.unclaimed.get(objectOf(extent))?.delete(extent.position);
        early.unclaimedCount--;
        twins.set(extent, twin);
        return false;
      }
      return true;
    });
    for (const { early } of claims) if (early.unclaimedCount === 0) this.drop(early);
    const loaded = await loadExtents(this.cluster, unclaimed, ahead);
    for (const { early, twins } of claims) {
      if (twins.size === 0) continue;
      const batches = (await early.loading) ?? (await loadExtents(this.cluster, [...twins.values()]));
      for (const [extent, twin] of twins) {
        loaded.set(extent, batches.get(twin) as Uint8Array);
        batches.delete(twin);
      }
    }
    return loaded;
  }

  /** Starts on what follows some plans, in the next turn of the event loop. */
  follow(plans: readonly Plan[], limits: ReadLimits): void {
    // A reader of few partitions has had its next records loaded along with these.
    if (!plans.some(({ hasMore }) => hasMore) || plans.some(({ ahead }) => ahead.length > 0)) return;
    this.cluster.host.after(0, () => this.start(plans, limits).catch(() => {}));
  }

  private async start(plans: readonly Plan[], limits: ReadLimits): Promise<void> {
    const { cluster } = this;
    const depth = DEPTH[cluster.storage.blobs.billed ? 'billed' : 'local'];
    const { maxBytes, maxLoadBytes = maxBytes, held } = limits;
    const wants = plans.map(({ want, extents }) => ({
      ...want,
      // Or else the partitions with large batches would leave holes in objects, each to be read by itself.
      maxBytes: 2 * depth * want.maxBytes,
      fromOffset: extents.at(-1)?.endOffset ?? want.fromOffset,
    }));
    // A Fetch takes a slice of each partition's merged piece. With the rest of those, neighbours join into few requests.
    const wider = {
      held,
      maxBytes: depth * maxBytes,
      maxLoadBytes: depth * maxLoadBytes,
      aheadBytes: maxBytes,
      isAheadAdjacent: true,
    };
    const isMissing = (extent: Located): boolean =>
      !isHeldIn(held, extent) && !this.loads.some((early) => twinIn(early, extent));
    const extents = (await planReads(cluster, cluster.state.log, wants, wider)).flatMap((plan) => {
      const missing = plan.extents.filter(isMissing);
      return missing.length > 0 ? missing.concat(plan.ahead.filter(isMissing)) : [];
    });
    const sizeBytes = bytesOf(extents);
    if (sizeBytes === 0 || this.loads.length === MAX_LOADS || bytesOf(this.loads) + sizeBytes > MAX_BYTES) return;
    const unclaimed: Early['unclaimed'] = new Map();
    for (const extent of extents) ensure(unclaimed, objectOf(extent), () => new Map()).set(extent.position, extent);
    const early: Early = {
      unclaimed,
      unclaimedCount: extents.length,
      sizeBytes,
      cancelTimer: cluster.host.after(UNCLAIMED_AFTER_MS, () => this.drop(early)),
      loading: loadExtents(cluster, extents, []).catch(() => undefined),
    };
    this.loads.push(early);
  }

  private drop(early: Early): void {
    early.cancelTimer();
    this.loads = this.loads.filter((other) => other !== early);
  }
}
