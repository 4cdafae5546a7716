/** The one way that committed offsets change, so that each change has its place in the offsets topic. */
import { add } from '../state/counters.ts';
import type { Draft } from '../state/draft.ts';
import { ensure } from '../state/rows.ts';
import { findTopic, OFFSETS_TOPIC, type Topic } from '../topics/topics.ts';
import { Groups, type Offset, Offsets, Tombstones } from './groups.ts';
import { partitionOf } from './partition-names.ts';

/** The offsets of a group without members expire by their age, so an unchanged one is renewed this often. */
const RENEW_AFTER_MS = 3_600_000;

export type NewOffset = Omit<Offset, 'logOffset'>;

/** Gives the first of the next `count` offsets in the offsets topic. */
function reserve(draft: Draft, count: number): number {
  return add(draft, 'offsetsTopicEnd', count) - count;
}

export function ensureGroup(draft: Draft, groupId: string): void {
  if (!draft.get(Groups, groupId)) draft.put(Groups, { ...Groups.blank, groupId, emptySinceMs: draft.nowMs });
}

/** Writes nothing for what is committed already. */
export function storeOffset(draft: Draft, offset: NewOffset, isMember: boolean): void {
  const { groupId, partition, lastWriter } = offset;
  const old = draft.get(Offsets, groupId, partition);
  const isSame =
    old?.offset === offset.offset &&
    old.leaderEpoch === offset.leaderEpoch &&
    old.metadata === offset.metadata &&
    (!lastWriter || lastWriter === old.lastWriter);
  if (isSame && (isMember || draft.nowMs - old.committedAtMs < RENEW_AFTER_MS)) return;
  if (!isMember) ensureGroup(draft, groupId);
  // A reader of the offsets topic that committed into it would never come to rest.
  const logOffset = partition.startsWith(OFFSETS_TOPIC.id) ? -1 : reserve(draft, 1);
  draft.put(Offsets, { ...offset, logOffset });
}

/** Tells the offsets topic that some offsets are gone: those whose topics `nameOf` knows. */
function bury(draft: Draft, offsets: readonly Offset[], nameOf: (topicId: string) => string | undefined): void {
  const groups = new Map<string, Map<string, number[]>>();
  for (const offset of offsets) {
    const { topicId, index } = partitionOf(offset);
    const name = offset.logOffset < 0 ? undefined : nameOf(topicId);
    if (name === undefined) continue;
    const topics = ensure(groups, offset.groupId, () => new Map());
    ensure(topics, name, () => []).push(index);
  }
  for (const [groupId, byName] of groups) {
    const topics = [...byName].map(([name, partitions]) => ({ name, partitions }));
    const count = topics.reduce((sum, { partitions }) => sum + partitions.length, 0);
    draft.put(Tombstones, { logOffset: String(reserve(draft, count)), groupId, topics, removedAtMs: draft.nowMs });
  }
}

export function removeOffsets(draft: Draft, offsets: readonly Offset[]): void {
  for (const offset of offsets) draft.delete(Offsets, offset);
  bury(draft, offsets, (topicId) => findTopic(draft, { name: null, topicId })?.name);
}

/** For topics that were just deleted, while their names are known. The rows are left for maintenance to remove. */
export function buryOffsetsOf(draft: Draft, deleted: readonly Topic[]): void {
  const names = new Map(deleted.map(({ id, name }) => [id, name]));
  if (names.size > 0) bury(draft, draft.all(Offsets), (topicId) => names.get(topicId));
}
