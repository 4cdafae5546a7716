/** Rule 10: retention never passes the lake. */
import { array, bool, count, string } from '../protocol/types.ts';
import type { Settings } from '../settings.ts';
import type { Draft } from '../state/draft.ts';
import { type RowOf, table } from '../state/table.ts';
import { configOf } from '../topics/configs.ts';
import type { Topic } from '../topics/topics.ts';

/** The lake's job writes this after each table commit, so it may lag the table but never leads it. */
export const LakeProgress = table({
  id: 4,
  keys: ['topicId'],
  fields: {
    /** False for a topic that the job has looked at, and that gets no table. */
    hasTable: bool,
    /** By partition: the first offset that is not in the table yet, or without a table, that is new to the job. */
    offsets: array(count),
    /** The topic's revision and the lake's target that this was true for. */
    revision: count,
    target: string,
    servedAtMs: count,
    /** When to come back even without new records: for a backlog, upkeep or another try. 0 for never. */
    dueAtMs: count,
    /** Failures in a row, and the last one's cause. */
    failures: count,
    failure: string,
    /** While new records cannot be committed: by partition, where the first try stopped looking. */
    triedEnds: array(count).tag(0),
  },
});
export type TopicProgress = RowOf<typeof LakeProgress>;

/** One row, under the key `''`, for as long as the cluster has a lake. */
export const LakeState = table({
  id: 30,
  keys: ['key'],
  fields: {
    /** Stands for the formats and the place that were last written. */
    target: string,
    /** When two runners last did the same work. For a while after that, a runner first claims its step. */
    contendedAtMs: count,
    claimedUntilMs: count,
  },
});

/**
 * The first offset of a partition that a table may still need; `Infinity` if none does. It goes by the state and not by
 * this instance's settings alone, so that maintenance which was started without the lake's flags loses nothing.
 */
export function neededFrom(draft: Draft, settings: Settings, topic: Topic, index: number): number {
  const hasLake = settings.lake?.length || draft.get(LakeState, '');
  if (!hasLake || configOf(topic, 'wadi.lake')?.trim().toLowerCase() === 'false') return Number.POSITIVE_INFINITY;
  const progress = draft.get(LakeProgress, topic.id);
  // A topic that had no table may have got a schema since, so its newer records wait for the job to look again.
  return progress?.hasTable || isKnownWithoutTable(draft, topic) ? (progress?.offsets[index] ?? 0) : 0;
}

/** Whether the job found that a topic gets no table, when it last looked and under the topic's present settings. */
export function isKnownWithoutTable(draft: Draft, topic: Topic): boolean {
  const progress = draft.get(LakeProgress, topic.id);
  return progress?.revision === topic.revision && !progress.hasTable && progress.failures === 0;
}
