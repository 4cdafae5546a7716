/**
 * Merges a second time what the first merge left in small pieces, a range of partitions at a time, so that reading
 * the past takes few requests. It also empties old packs, after which a deleted topic shares no object with another.
 */
import { bytesOf } from '../protocol/bytes.ts';
import { currentRound, type Job, lastRound, NEVER, recordStep, roundDueAtMs } from './job.ts';
import { type Run, rewriteRuns } from './rewrite.ts';
import { stepBytesOf } from './segments.ts';
import { isFinal, type Stretch, stretchesOf } from './stretches.ts';

const NAME = 'consolidate';
const ENOUGH_PIECES = 32;
/** As much as a Fetch takes of one partition. Waiting for more would spread each step over more requests. */
const ENOUGH_BYTES = 1024 * 1024;
/** Neighbours' pieces lie together, so the same requests read a partition that has grown this far too. */
const NEIGHBOUR_SHARE = 0.75;
/** In merge delays: an hour by default. */
const MAX_AGE = 60;
/** Each may need an object of its own, and a step has only so many requests. */
const STEP_TOPICS = 200;
const STEP_OBJECTS = 500;

/** When it is merged even if it has not grown. */
function agedAtMs(stretch: Stretch, maxAgeMs: number): number {
  return isFinal(stretch) ? NEVER : Math.min(stretch.packedAtMs, stretch.writtenAtMs) + maxAgeMs;
}

function hasGrown({ pieceCount, extents }: Stretch, share: number): boolean {
  return pieceCount > 1 && (pieceCount >= share * ENOUGH_PIECES || bytesOf(extents) >= share * ENOUGH_BYTES);
}

export const consolidate: Job = {
  name: NAME,

  dueAtMs(draft, cluster) {
    return roundDueAtMs(lastRound(draft, cluster, NAME), draft.state.log.rewrittenAt, cluster.settings.mergeDelay / 4);
  },

  async run(cluster) {
    const view = cluster.view();
    const { log } = view.state;
    const runs: Run[] = [];
    const topics = new Set<number>();
    const sealed = new Set<number>();
    const objects = new Set<number>();
    let bytes = 0;
    let nextAtMs = NEVER;
    const stepBytes = stepBytesOf(cluster);
    const isFull = (): boolean => bytes >= stepBytes || objects.size >= STEP_OBJECTS || topics.size >= STEP_TOPICS;
    for (const partition of log.partitions()) {
      if (isFull()) break;
      for (const stretch of stretchesOf(log, partition).stretches) {
        const atMs = agedAtMs(stretch, MAX_AGE * cluster.settings.mergeDelay);
        // A closed stretch keeps everything after it from being paged.
        const seals = atMs <= view.nowMs || (stretch.isClosed && !isFinal(stretch));
        if (!seals && !hasGrown(stretch, topics.has(partition.topicNumber) ? NEIGHBOUR_SHARE : 1)) {
          nextAtMs = Math.min(nextAtMs, atMs);
          continue;
        }
        const run: Run = { partition, extents: [] };
        for (const extent of stretch.extents) {
          if (isFull()) break;
          run.extents.push(extent);
          objects.add(extent.objectId);
          bytes += extent.sizeBytes;
        }
        if (run.extents.length > 0) runs.push(run);
        topics.add(partition.topicNumber);
        if (seals) sealed.add(partition.topicNumber);
      }
    }
    // What is merged no longer qualifies, so the next step finds its own place, and the last finds nothing.
    if (runs.length > 0) return rewriteRuns(cluster, runs, sealed);
    const round = currentRound(view, cluster, NAME);
    await cluster.commit((draft) => recordStep(draft, round, '', nextAtMs));
  },
};
