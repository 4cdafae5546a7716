import type { Draft } from '../state/draft.ts';
import { findTopic } from '../topics/topics.ts';
import { PendingOffsets } from '../transactions/transactions.ts';
import { type Group, GroupState, Groups, type Offset, Offsets, PendingMembers } from './groups.ts';
import { removeOffsets } from './offsets.ts';
import { partitionOf } from './partition-names.ts';

/** The group must be empty. */
export function deleteGroup(draft: Draft, group: Group): void {
  removeOffsets(draft, draft.range(Offsets, group.groupId));
  for (const pending of draft.range(PendingMembers, group.groupId)) draft.delete(PendingMembers, pending);
  for (const pending of draft.range(PendingOffsets, group.groupId)) draft.delete(PendingOffsets, pending);
  draft.delete(Groups, group);
}

/**
 * Removes the offsets of deleted topics, and those that an empty group has not used for `retentionMs`; then the group,
 * if nothing is left of it. Returns when more of it can expire.
 */
export function expireOffsets(draft: Draft, group: Group, retentionMs: number): number {
  const isEmpty = group.state === GroupState.empty;
  const expired: Offset[] = [];
  let nextAtMs = Number.POSITIVE_INFINITY;
  for (const offset of draft.range(Offsets, group.groupId)) {
    const expiresAtMs = isEmpty
      ? Math.max(group.emptySinceMs, offset.committedAtMs) + retentionMs
      : Number.POSITIVE_INFINITY;
    const hasTopic = findTopic(draft, { name: null, topicId: partitionOf(offset).topicId }) !== undefined;
    if (!hasTopic || expiresAtMs <= draft.nowMs) expired.push(offset);
    else nextAtMs = Math.min(nextAtMs, expiresAtMs);
  }
  removeOffsets(draft, expired);
  const isAwaited =
    draft.range(PendingMembers, group.groupId).length + draft.range(PendingOffsets, group.groupId).length > 0;
  if (isEmpty && !isAwaited && !Number.isFinite(nextAtMs)) deleteGroup(draft, group);
  return nextAtMs;
}
