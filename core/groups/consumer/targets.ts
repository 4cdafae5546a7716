/** A consumer-protocol group's epoch, and the assignment that its members work towards (KIP-848). */
import type { Draft } from '../../state/draft.ts';
import { findTopic } from '../../topics/topics.ts';
import { type Consumer, type Group, Groups, type Member, Members, Targets } from '../groups.ts';
import { ASSIGNORS, DEFAULT_ASSIGNOR } from './assignors.ts';
import { byTopic, namesOf } from './partitions.ts';

/** Every member of such a group has this part, whichever protocol it speaks. */
export function consumerOf(member: Member): Consumer {
  if (!member.consumer) throw new Error(`member ${member.memberId} is in a consumer group without a subscription`);
  return member.consumer;
}

/** The partitions that nobody else may be given. */
export function heldBy({ assigned, revoking }: Consumer): string[] {
  return [...namesOf(assigned), ...namesOf(revoking)];
}

export function topicNamesOf({ topics, matchedTopics }: Consumer): string[] {
  return [...new Set([...topics, ...matchedTopics])];
}

/** The one that most members ask for. */
export function assignorOf(members: readonly Member[]): string {
  const votes = [...ASSIGNORS.keys()].map((name) => ({
    name,
    count: members.filter(({ consumer }) => consumer?.assignor === name).length,
  }));
  return votes.reduce((best, vote) => (vote.count > best.count ? vote : best), { name: DEFAULT_ASSIGNOR, count: 0 })
    .name;
}

/** Whether a topic that a member wants was created, grown or deleted since the group last assigned. */
export function seesNewTopics(draft: Draft, group: Group, consumer: Consumer): boolean {
  const known = new Map(group.topics.map((topic) => [topic.name, topic]));
  return topicNamesOf(consumer).some((name) => {
    const [now, then] = [findTopic(draft, { name }), known.get(name)];
    return now?.id !== then?.id || now?.partitionCount !== then?.partitionCount;
  });
}

/** Makes the target assignment of the group's epoch, and writes what differs from the last. */
export function assignTargets(draft: Draft, group: Group): Group {
  const { groupId } = group;
  const members = draft.range(Members, groupId);
  const wanted = members.map((member) =>
    topicNamesOf(consumerOf(member)).flatMap((name) => findTopic(draft, { name }) ?? []),
  );
  const topics = [...new Set(wanted.flat())].map(({ name, id, partitionCount }) => ({ name, id, partitionCount }));
  const previous = members.map(({ memberId }) => draft.get(Targets, groupId, memberId)?.partitions ?? []);
  const subscribers = members.map(({ memberId, instanceId }, at) => ({
    sortKey: instanceId ?? memberId,
    topicIds: new Set(wanted[at].map(({ id }) => id)),
    previous: namesOf(previous[at]),
  }));
  const shares =
    ASSIGNORS.get(assignorOf(members))?.(
      subscribers,
      new Map(topics.map(({ id, partitionCount }) => [id, partitionCount])),
    ) ?? [];
  for (const [at, { memberId }] of members.entries()) {
    const had = new Set(subscribers[at].previous);
    if (had.size === shares[at].length && shares[at].every((partition) => had.has(partition))) continue;
    draft.put(Targets, { groupId, memberId, partitions: byTopic(shares[at]) });
  }
  return draft.put(Groups, { ...group, topics, assignedGeneration: group.generation });
}

export function consumerGroupState(draft: Draft, group: Group): string {
  const consumers = draft.range(Members, group.groupId).map(consumerOf);
  if (consumers.length === 0) return 'Empty';
  if (group.assignedGeneration < group.generation) return 'Assigning';
  return consumers.every((consumer) => isReconciled(group, consumer)) ? 'Stable' : 'Reconciling';
}

export function isReconciled(group: Group, { epoch, revoking, isWaiting }: Consumer): boolean {
  return epoch === group.generation && revoking.length === 0 && !isWaiting;
}
