/**
 * A group moves between the protocols while it runs. The first member of the new protocol converts it, and classic
 * members go on in it with the server's assignments; when the last such member leaves, it is a classic group again.
 */
import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import { ConsumerProtocolAssignment } from '../../protocol/messages/consumer-protocol.ts';
import { DecodeError } from '../../protocol/reader.ts';
import type { Draft } from '../../state/draft.ts';
import {
  Assignments,
  BLANK_CONSUMER,
  type Group,
  GroupState,
  Groups,
  type Member,
  Members,
  Targets,
} from '../groups.ts';
import { startJoining } from '../rebalance.ts';
import { CONSUMER_PROTOCOL, classicAssignment, isClassic, namesIn, subscriptionOf } from './classic-protocol.ts';
import { byTopic } from './partitions.ts';
import { consumerOf, heldBy } from './targets.ts';

const FIRST_EPOCH = 1;

function converted(draft: Draft, group: Group, member: Member): Member {
  const refusal = new KafkaError(
    ErrorCode.GROUP_ID_NOT_FOUND,
    `Group ${group.groupId} is a classic group that cannot be converted.`,
  );
  const subscription = group.protocolType === CONSUMER_PROTOCOL ? subscriptionOf(draft, member) : undefined;
  if (!subscription) throw refusal;
  const stored = draft.get(Assignments, group.groupId, member.memberId)?.assignment;
  try {
    const { assignedPartitions = [], userData } = stored?.length ? ConsumerProtocolAssignment.decode(stored) : {};
    // An assignor that sends data of its own, as Kafka Streams' does, cannot be stood in for.
    if (userData?.length) throw refusal;
    const assigned = byTopic(namesIn(draft, assignedPartitions));
    const epoch = group.generation;
    const gains = [{ epoch, partitions: assigned }];
    return {
      ...member,
      consumer: { ...BLANK_CONSUMER, epoch, previousEpoch: epoch, topics: subscription.topics, assigned, gains },
    };
  } catch (error) {
    throw error instanceof DecodeError ? refusal : error;
  }
}

/** A cooperative assignor gives a partition to nobody until its owner has let go, and so must the server. */
function withRevocations(draft: Draft, members: Member[]): Member[] {
  const taken = new Set(members.map(consumerOf).flatMap(heldBy));
  return members.map((member) => {
    const owed = [...(subscriptionOf(draft, member)?.owned ?? [])].filter((partition) => !taken.has(partition));
    if (owed.length === 0) return member;
    const revokeByMs = draft.nowMs + member.rebalanceTimeoutMs;
    return { ...member, consumer: { ...consumerOf(member), revoking: byTopic(owed), revokeByMs } };
  });
}

/** Throws, having changed nothing, if a member is not an ordinary consumer. */
export function toConsumerGroup(draft: Draft, group: Group): Group {
  const { groupId } = group;
  const generation = group.state === GroupState.empty ? FIRST_EPOCH : group.generation;
  const members = draft.range(Members, groupId).map((member) => converted(draft, group, member));
  for (const member of withRevocations(draft, members)) {
    const { memberId } = draft.put(Members, member);
    draft.delete(Assignments, { ...Assignments.blank, groupId, memberId });
    draft.put(Targets, { groupId, memberId, partitions: consumerOf(member).assigned });
  }
  const start = { generation, assignedGeneration: generation, emptySinceMs: group.emptySinceMs };
  return draft.put(Groups, { ...Groups.blank, groupId, isConsumer: true, protocolType: CONSUMER_PROTOCOL, ...start });
}

/** After a member's rows have gone from a consumer group. */
export function afterDeparture(draft: Draft, group: Group): void {
  const members = draft.range(Members, group.groupId);
  const generation = group.generation + 1;
  if (members.length === 0) {
    draft.put(Groups, {
      ...group,
      state: GroupState.empty,
      generation,
      assignedGeneration: generation,
      topics: [],
      emptySinceMs: draft.nowMs,
    });
  } else if (!members.every(isClassic)) {
    draft.put(Groups, { ...group, generation });
  } else {
    for (const member of members) {
      // Should the group be converted again before it has rebalanced, this says who has what.
      const assignment = classicAssignment(draft, member, byTopic(heldBy(consumerOf(member))));
      draft.put(Assignments, { groupId: group.groupId, memberId: member.memberId, assignment });
      draft.put(Members, { ...member, consumer: null, joinedGeneration: 0 });
      draft.delete(Targets, { ...Targets.blank, groupId: group.groupId, memberId: member.memberId });
    }
    startJoining(draft, { ...group, isConsumer: false, topics: [], assignedGeneration: 0 });
  }
}
