/** KIP-848: one request joins, subscribes, reconciles and leaves. One that changes nothing is the shim's to answer. */

import { timingOf } from '../groups/configs.ts';
import { ASSIGNORS } from '../groups/consumer/assignors.ts';
import { isClassic } from '../groups/consumer/classic-protocol.ts';
import { toConsumerGroup } from '../groups/consumer/migration.ts';
import { isSame, namesOf } from '../groups/consumer/partitions.ts';
import { advanceMember } from '../groups/consumer/reconcile.ts';
import { consumerOf } from '../groups/consumer/targets.ts';
import {
  BLANK_CONSUMER,
  type Consumer,
  type Group,
  Groups,
  Instances,
  type Member,
  Members,
} from '../groups/groups.ts';
import {
  admit,
  findMember,
  heardFrom,
  identityOf,
  removeMember,
  requireGroupRight,
  requireMemberRoom,
  succeed,
} from '../groups/membership.ts';
import type { RequestOf, ResponseInit } from '../protocol/api.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { ConsumerGroupHeartbeat } from '../protocol/messages/consumer-group-heartbeat.ts';
import { checkName } from '../security/limits.ts';
import { allTopics } from '../topics/topics.ts';
import type { Context } from './context.ts';
import { handler } from './handler.ts';
import { loadPatterns, wholeMatcher } from './pattern.ts';

type Request = RequestOf<typeof ConsumerGroupHeartbeat>;

/** A rebalance takes a few heartbeats, so a member that is in one comes back sooner. */
const SETTLING_INTERVAL_MS = 1500;

const Epoch = { joining: 0, leaving: -1, away: -2 } as const;

function hasSubscription({ subscribedTopicNames, subscribedTopicRegex }: Request): boolean {
  return subscribedTopicNames !== null || subscribedTopicRegex !== null;
}

function faultOf(request: Request, version: number): string | undefined {
  const { groupId, memberId, memberEpoch, instanceId, rackId } = request;
  if (memberId.trim() === '' && (version >= 1 || memberEpoch !== Epoch.joining)) return "MemberId can't be empty.";
  if ([groupId, instanceId, rackId].some((id) => id?.trim() === ''))
    return "GroupId, InstanceId and RackId can't be empty.";
  if (memberEpoch < Epoch.away) return 'MemberEpoch is invalid.';
  if (memberEpoch === Epoch.away && instanceId === null) return 'Only a static member can leave for a while.';
  if (memberEpoch !== Epoch.joining) return undefined;
  if (request.rebalanceTimeoutMs < 0) return 'RebalanceTimeoutMs must be given when joining.';
  if (request.topicPartitions?.length !== 0) return 'TopicPartitions must be empty when joining.';
  return hasSubscription(request)
    ? undefined
    : 'SubscribedTopicNames or SubscribedTopicRegex must be given when joining.';
}

function check(request: Request, context: Context): void {
  const { groupId, serverAssignor, subscribedTopicNames, subscribedTopicRegex } = request;
  requireGroupRight(groupId, context);
  for (const name of subscribedTopicNames ?? []) context.require('Describe', 'Topic', name);
  const fault = faultOf(request, context.version);
  if (fault) throw new KafkaError(ErrorCode.INVALID_REQUEST, fault);
  checkName(request.memberId, 'member id');
  if (request.memberEpoch >= Epoch.joining)
    requireMemberRoom({ ...request, groupInstanceId: request.instanceId }, context);
  if (serverAssignor !== null && !ASSIGNORS.has(serverAssignor)) {
    throw new KafkaError(ErrorCode.UNSUPPORTED_ASSIGNOR, `The assignors are ${[...ASSIGNORS.keys()].join(' and ')}.`);
  }
  if (subscribedTopicRegex) wholeMatcher(subscribedTopicRegex);
}

/** A member that the group knows, at the epoch that it should have. It may have missed the last answer. */
function knownMember(request: Request, context: Context): { group: Group; member: Member } {
  const { groupId, memberEpoch, topicPartitions } = request;
  if (!context.draft.get(Groups, groupId)?.isConsumer) {
    throw new KafkaError(ErrorCode.GROUP_ID_NOT_FOUND, `Consumer group ${groupId} not found.`);
  }
  const found = findMember(context.draft, { ...request, groupInstanceId: request.instanceId });
  const { epoch, previousEpoch, assigned } = consumerOf(found.member);
  if (memberEpoch < 0 || memberEpoch === epoch) return found;
  const allowed = new Set(namesOf(assigned));
  const ownsNoMore = topicPartitions !== null && namesOf(topicPartitions).every((partition) => allowed.has(partition));
  if (epoch > 0 && memberEpoch === previousEpoch && ownsNoMore) return found;
  throw new KafkaError(
    ErrorCode.FENCED_MEMBER_EPOCH,
    `The member's epoch is ${epoch}, not ${memberEpoch}: it must join again.`,
  );
}

/** A new member, one that joins again, or a static one that takes over from its earlier self. */
function joiningMember(request: Request, context: Context): { group: Group; member: Member; isNew: boolean } {
  const { draft } = context;
  const { groupId, instanceId } = request;
  const memberId = request.memberId || draft.newId();
  const instance = instanceId === null ? undefined : draft.get(Instances, groupId, instanceId);
  const earlier =
    instance?.memberId === memberId ? undefined : instance && draft.get(Members, groupId, instance.memberId);
  if (earlier && !isClassic(earlier) && earlier.consumer?.epoch !== Epoch.away) {
    throw new KafkaError(
      ErrorCode.UNRELEASED_INSTANCE_ID,
      `Instance ${instanceId} belongs to a member that has not left.`,
    );
  }
  const found = draft.get(Groups, groupId) ?? { ...Groups.blank, groupId };
  const group = found.isConsumer ? found : toConsumerGroup(draft, found);
  const old = draft.get(Members, groupId, earlier?.memberId ?? memberId);
  // Whoever joins owns nothing, so there is nothing left for it to give up.
  const consumer = { ...(old?.consumer ?? BLANK_CONSUMER), epoch: Epoch.joining, revoking: [], revokeByMs: 0 };
  const member = {
    ...(old ?? { ...Members.blank, instanceId }),
    ...identityOf(context),
    groupId,
    memberId,
    protocols: [],
    consumer,
  };
  if (!old) return { group, member: admit(draft, member), isNew: true };
  return {
    group,
    member: old.memberId === memberId ? draft.put(Members, member) : succeed(draft, old, member),
    isNew: false,
  };
}

function subscriptionOf(
  old: Consumer,
  request: Request,
  context: Context,
): Pick<Consumer, 'topics' | 'pattern' | 'matchedTopics' | 'assignor'> {
  const pattern = request.subscribedTopicRegex ?? old.pattern;
  const matches = pattern === '' ? undefined : wholeMatcher(pattern);
  const matched = matches
    ? allTopics(context.draft).filter(({ name }) => matches(name) && context.may('Describe', 'Topic', name))
    : [];
  return {
    topics: request.subscribedTopicNames ? [...new Set(request.subscribedTopicNames)].sort() : old.topics,
    pattern,
    matchedTopics: matched.map(({ name }) => name).sort(),
    assignor: request.serverAssignor ?? old.assignor,
  };
}

function leave(request: Request, context: Context): ResponseInit<typeof ConsumerGroupHeartbeat> {
  const { groupId, memberId, memberEpoch } = request;
  const { member } = knownMember(request, context);
  if (memberEpoch === Epoch.away) {
    // Its partitions wait for it until its session runs out.
    const consumer = { ...consumerOf(member), epoch: Epoch.away, revoking: [], revokeByMs: 0 };
    heardFrom(context.draft.put(Members, { ...member, consumer }), context);
  } else {
    removeMember(context.draft, member);
    context.members.push({ groupId, memberId, sessionTimeoutMs: 0 });
  }
  return { memberId, memberEpoch };
}

export const consumerGroupHeartbeat = handler(ConsumerGroupHeartbeat, {
  load: loadPatterns,

  decide(request, context) {
    const { draft } = context;
    const { memberEpoch, topicPartitions, rackId } = request;
    check(request, context);
    if (memberEpoch < 0) return leave(request, context);
    const found =
      memberEpoch === Epoch.joining
        ? joiningMember(request, context)
        : { ...knownMember(request, context), isNew: false };
    const old = consumerOf(found.member);
    const { heartbeatIntervalMs, sessionTimeoutMs } = timingOf(draft, request.groupId);
    const rebalanceTimeoutMs =
      request.rebalanceTimeoutMs < 0 ? found.member.rebalanceTimeoutMs : request.rebalanceTimeoutMs;
    const subscribed = { ...old, ...subscriptionOf(old, request, context) };
    const updated = {
      ...found.member,
      sessionTimeoutMs,
      rebalanceTimeoutMs,
      consumer: { ...subscribed, rackId: rackId ?? old.rackId },
    };
    const stored = heardFrom(isSame(updated, found.member) ? found.member : draft.put(Members, updated), context);
    const owned = topicPartitions ? new Set(namesOf(topicPartitions)) : undefined;
    const member = advanceMember(draft, found.group, stored, found.isNew || !isSame(subscribed, old), owned);

    const { epoch, assigned, isWaiting, revoking } = consumerOf(member);
    // A client sends everything after any error, since it may have missed an assignment.
    const isWhole = request.rebalanceTimeoutMs >= 0 && hasSubscription(request) && topicPartitions !== null;
    const hasNews = !isSame(assigned, old.assigned);
    // Whole requests too: a librdkafka member that has no partitions sends everything each time.
    if (!hasNews && epoch === memberEpoch) context.lease();
    const isSettling = hasNews || epoch !== memberEpoch || isWaiting || revoking.length > 0;
    return {
      memberId: member.memberId,
      memberEpoch: epoch,
      heartbeatIntervalMs: isSettling ? Math.min(heartbeatIntervalMs, SETTLING_INTERVAL_MS) : heartbeatIntervalMs,
      assignment: isWhole || hasNews ? { topicPartitions: assigned } : null,
    };
  },
});
