/** Copies runs of extents into new objects, and swaps them in with one entry wherever they are still as they were. */

import type { Cluster } from '../cluster.ts';
import { loadExtents } from '../log/load.ts';
import type { Located } from '../log/objects.ts';
import type { Partition } from '../log/partition.ts';
import { giveBack } from '../pool.ts';
import { bytesOf } from '../protocol/bytes.ts';
import type { Draft } from '../state/draft.ts';
import { type Topic, Topics } from '../topics/topics.ts';
import { SegmentWriter } from './segments.ts';

/** A topic with less in a step shares a pack with others, which costs one request for them all. */
const OWN_OBJECT_BYTES = 1024 * 1024;

/** Consecutive extents of one partition, all in the state. */
export interface Run {
  partition: Partition;
  extents: Located[];
}

export function topicsByNumber(draft: Draft): Map<number, Topic> {
  return new Map(draft.all(Topics).map((topic) => [topic.number, topic]));
}

export function rangeOf({ partition, extents }: Run): {
  topicNumber: number;
  index: number;
  fromOffset: number;
  toOffset: number;
} {
  const { topicNumber, index } = partition;
  return { topicNumber, index, fromOffset: extents[0].baseOffset, toOffset: extents[extents.length - 1].endOffset };
}

/** Whether some of a run is left, and nothing but retention has touched it. */
export function isIntact(draft: Draft, run: Run): boolean {
  const { topicNumber, index, fromOffset, toOffset } = rangeOf(run);
  const { extents, startOffset } = draft.state.log.partition(topicNumber, index);
  const expected = run.extents.filter(({ endOffset }) => endOffset > startOffset);
  const found = extents.slice(extents.indexOf(fromOffset), extents.indexOf(toOffset));
  const isSame =
    found.length === expected.length && found.every(({ objectId }, at) => objectId === expected[at].objectId);
  return isSame && found.length > 0;
}

/** `runs` are sorted by topic and partition. The topics in `sealed` get segments however little they have. */
export async function rewriteRuns(cluster: Cluster, runs: readonly Run[], sealed?: ReadonlySet<number>): Promise<void> {
  const topics = topicsByNumber(cluster.view());
  const topicBytes = new Map<number, number>();
  for (const { partition, extents } of runs) {
    topicBytes.set(partition.topicNumber, (topicBytes.get(partition.topicNumber) ?? 0) + bytesOf(extents));
  }
  const loaded = await loadExtents(
    cluster,
    runs.flatMap(({ extents }) => extents),
  );
  const writer = new SegmentWriter(cluster);
  const written = runs.map(({ partition: { topicNumber }, extents }) => {
    const pieces = extents.map((extent) => ({ ...extent, bytes: loaded.get(extent) as Uint8Array }));
    const ownsObject = sealed?.has(topicNumber) || (topicBytes.get(topicNumber) ?? 0) >= OWN_OBJECT_BYTES;
    return writer.add(pieces, topics.get(topicNumber) ?? Topics.blank, ownsObject);
  });
  await writer.store();
  giveBack(loaded.values());
  // A busy journal has moved on by now, and a read finds that out for less than a write that loses.
  await cluster.refresh();
  await cluster.commit((draft) => {
    if (!writer.isCommittable(draft)) return;
    for (const [at, run] of runs.entries()) {
      if (!isIntact(draft, run)) continue;
      draft.log.rewrite({ ...rangeOf(run), extents: writer.refer(draft, written[at]) });
    }
  });
}
