/** Moves one member towards its target. A partition is given only when its last owner has said that it let go. */
import type { Draft } from '../../state/draft.ts';
import { findTopic } from '../../topics/topics.ts';
import { type Consumer, type Group, GroupState, Groups, type Member, Members, Targets } from '../groups.ts';
import { byTopic, isSame, namesOf } from './partitions.ts';
import { assignTargets, consumerOf, heldBy, isReconciled, seesNewTopics, topicNamesOf } from './targets.ts';

/** The partitions of a member's target that it lacks, by whether another member still has them. */
export function missingOf(draft: Draft, member: Member): { free: string[]; isWaiting: boolean } {
  const { groupId, memberId } = member;
  const own = new Set(namesOf(consumerOf(member).assigned));
  const missing = namesOf(draft.get(Targets, groupId, memberId)?.partitions ?? []).filter(
    (partition) => !own.has(partition),
  );
  if (missing.length === 0) return { free: [], isWaiting: false };
  const others = draft
    .range(Members, groupId)
    .filter((other) => other.memberId !== memberId)
    .map(consumerOf);
  const taken = new Set(others.flatMap(heldBy));
  const free = missing.filter((partition) => !taken.has(partition));
  return { free, isWaiting: free.length < missing.length };
}

function gainsOf({ gains }: Consumer, kept: ReadonlySet<string>, epoch: number, gained: string[]): Consumer['gains'] {
  const still = gains.map((gain) => ({
    ...gain,
    partitions: byTopic(namesOf(gain.partitions).filter((name) => kept.has(name))),
  }));
  return [...still, { epoch, partitions: byTopic(gained) }].filter(({ partitions }) => partitions.length > 0);
}

/** A member that is still letting go learns of no new target, but it does lose the topics that it has left. */
function withoutUnwanted(draft: Draft, consumer: Consumer): Consumer {
  const wanted = new Set(topicNamesOf(consumer).map((name) => findTopic(draft, { name })?.id));
  const unwanted = consumer.assigned.filter(({ topicId }) => !wanted.has(topicId));
  if (unwanted.length === 0) return consumer;
  const assigned = consumer.assigned.filter(({ topicId }) => wanted.has(topicId));
  return { ...consumer, assigned, revoking: byTopic(namesOf([...consumer.revoking, ...unwanted])) };
}

/** `owned` is what the member says it has; undefined if it did not say, which means no change. */
function reconcile(draft: Draft, group: Group, member: Member, owned: ReadonlySet<string> | undefined): Consumer {
  const consumer = consumerOf(member);
  const hasAny = (partitions: string[]): boolean => partitions.some((partition) => owned?.has(partition) ?? true);
  if (isReconciled(group, consumer)) return consumer;
  if (hasAny(namesOf(consumer.revoking))) return withoutUnwanted(draft, consumer);
  const target = new Set(namesOf(draft.get(Targets, member.groupId, member.memberId)?.partitions ?? []));
  const assigned = namesOf(consumer.assigned);
  const kept = assigned.filter((partition) => target.has(partition));
  const lost = assigned.filter((partition) => !target.has(partition));
  if (hasAny(lost)) {
    return {
      ...consumer,
      assigned: byTopic(kept),
      revoking: byTopic(lost),
      revokeByMs: draft.nowMs + member.rebalanceTimeoutMs,
    };
  }
  const { free, isWaiting } = missingOf(draft, member);
  const epoch = group.generation;
  return {
    ...consumer,
    epoch,
    previousEpoch: epoch === consumer.epoch ? consumer.previousEpoch : consumer.epoch,
    gains: gainsOf(consumer, new Set(kept), epoch, free),
    assigned: byTopic([...kept, ...free]),
    revoking: [],
    revokeByMs: 0,
    isWaiting,
  };
}

/**
 * What a heartbeat, or a classic member's JoinGroup, does once the member is stored: a new epoch if anything that the
 * assignment rests on has changed, and then one step towards the target.
 */
export function advanceMember(
  draft: Draft,
  found: Group,
  member: Member,
  isChanged: boolean,
  owned?: ReadonlySet<string>,
): Member {
  let group = found;
  if (isChanged || seesNewTopics(draft, group, consumerOf(member))) {
    group = draft.put(Groups, { ...group, state: GroupState.stable, generation: group.generation + 1 });
  }
  if (group.assignedGeneration < group.generation) group = assignTargets(draft, group);
  const consumer = reconcile(draft, group, member, owned);
  return isSame(consumer, member.consumer) ? member : draft.put(Members, { ...member, consumer });
}
