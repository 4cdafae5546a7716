/** Moves settled extents out of the state into pages, so that its size follows the partitions and not their history. */
import pMap from 'p-map';
import type { Cluster } from '../cluster.ts';
import type { Aborted, PageRef } from '../log/events.ts';
import type { Log } from '../log/log.ts';
import { newBlobKey, SEGMENT_PREFIX } from '../log/objects.ts';
import { locateAll, sealPage } from '../log/pages.ts';
import { abortedWithin, type Partition } from '../log/partition.ts';
import { isSwept } from './horizon.ts';
import { currentRound, type Job, lastRound, recordStep, roundDueAtMs } from './job.ts';
import { isIntact, type Run, rangeOf } from './rewrite.ts';
import { isFinal, stretchesOf } from './stretches.ts';

const NAME = 'page';
const MIN_EXTENTS = 64;
/** Each partition's page is a write, so where those are billed it waits for as many extents as the state has room for. */
const MAX_EXTENTS = 512;
const STATE_EXTENTS = 200_000;
export const PAGE_EXTENTS = 2048;
const STEP_PARTITIONS = 64;
const MAX_PARALLEL = 16;

interface Paging extends Run {
  aborted: Aborted[];
  /** The partition's last page, which is written again with the new extents if it has room. */
  last: PageRef | undefined;
}

function pagingOf(log: Log, partition: Partition, minExtents: number): Paging | undefined {
  if (partition.extents.length < minExtents) return undefined;
  const { stretches, mergedCount } = stretchesOf(log, partition);
  const settledCount = stretches.find((stretch) => !stretch.isClosed || !isFinal(stretch))?.at ?? mergedCount;
  // A page lists its aborted transactions, so every transaction that touches it must have ended.
  const count = Math.min(settledCount, partition.extents.indexOf(partition.stableOffset), PAGE_EXTENTS);
  if (count < minExtents) return undefined;
  const index = log.indexOf(partition);
  const extents = Array.from({ length: count }, (_, at) => index.locate(at));
  const aborted = abortedWithin(partition.aborted, 0, extents[count - 1].endOffset);
  return { partition, extents, aborted, last: partition.pages.at(-1) };
}

async function write(
  cluster: Cluster,
  { partition, extents, aborted, last }: Paging,
): Promise<{ ref: PageRef; replacedPage: string }> {
  const extended = last && last.extentCount + extents.length <= PAGE_EXTENTS ? last : undefined;
  const old = extended && (await cluster.pages.get(extended));
  const { startOffset } = partition;
  // Those that end after the old page are the state's to tell, since compaction may have removed them there.
  const oldAborted = (old?.aborted ?? []).filter(
    ({ markerOffset }) => markerOffset >= startOffset && markerOffset < (extended?.endOffset ?? 0),
  );
  const { ref, body } = sealPage(
    newBlobKey(cluster.host, SEGMENT_PREFIX, cluster.state.sequence, 'page'),
    old ? locateAll(old, startOffset).concat(extents) : extents,
    [...oldAborted, ...aborted],
  );
  await cluster.storage.blobs.put(ref.key, body);
  return { ref, replacedPage: extended?.key ?? '' };
}

export const page: Job = {
  name: NAME,

  dueAtMs(draft, cluster) {
    return roundDueAtMs(lastRound(draft, cluster, NAME), draft.state.log.rewrittenAt, cluster.settings.mergeDelay / 4);
  },

  async run(cluster) {
    const view = cluster.view();
    const { log } = view.state;
    const round = currentRound(view, cluster, NAME);
    const pagings: Paging[] = [];
    const partitions = log.partitions();
    const roomExtents = cluster.storage.blobs.billed ? STATE_EXTENTS / partitions.length : 0;
    const minExtents = Math.min(MAX_EXTENTS, Math.max(MIN_EXTENTS, roomExtents));
    for (const partition of partitions) {
      const paging = pagingOf(log, partition, minExtents);
      if (paging && pagings.push(paging) === STEP_PARTITIONS) break;
    }
    const written = await pMap(pagings, (paging) => write(cluster, paging), { concurrency: MAX_PARALLEL });
    await cluster.commit((draft) => {
      for (const [at, paging] of pagings.entries()) {
        const { ref, replacedPage } = written[at];
        const range = rangeOf(paging);
        const last = draft.state.log.partition(range.topicNumber, range.index).pages.at(-1);
        if (last?.key !== paging.last?.key || isSwept(draft, ref.key) || !isIntact(draft, paging)) continue;
        draft.log.rewrite({ ...range, replacedPage, pages: [ref] });
      }
      if (pagings.length < STEP_PARTITIONS) recordStep(draft, round, '');
    });
  },
};
