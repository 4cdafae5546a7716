/** JoinGroup, SyncGroup and Heartbeat for a classic member of a consumer group. Its generation is its member epoch. */
import type { ResponseInit } from '../../protocol/api.ts';
import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import type { JoinGroup } from '../../protocol/messages/join-group.ts';
import type { Draft } from '../../state/draft.ts';
import { BLANK_CONSUMER, type Group, type Member, Members } from '../groups.ts';
import { CONSUMER_PROTOCOL, subscriptionOf } from './classic-protocol.ts';
import { isSame } from './partitions.ts';
import { advanceMember, missingOf } from './reconcile.ts';
import { consumerOf, seesNewTopics } from './targets.ts';

/** Throws unless a JoinGroup comes from an ordinary consumer. */
export function requireSubscription(
  draft: Draft,
  request: Pick<Member, 'protocols'>,
): NonNullable<ReturnType<typeof subscriptionOf>> {
  const subscription = subscriptionOf(draft, request);
  if (!subscription) throw new KafkaError(ErrorCode.INCONSISTENT_GROUP_PROTOCOL);
  return subscription;
}

/** Nobody waits, and nobody leads: the member is answered at once, and finds its partitions in SyncGroup. */
export function joinConsumerGroup(draft: Draft, group: Group, joining: Member): ResponseInit<typeof JoinGroup> {
  const { topics, owned } = requireSubscription(draft, joining);
  const isChanged = !joining.consumer || !isSame(joining.consumer.topics, topics);
  const stored = draft.put(Members, { ...joining, consumer: { ...(joining.consumer ?? BLANK_CONSUMER), topics } });
  const member = advanceMember(draft, group, stored, isChanged, owned);
  const { memberId, protocols } = member;
  return {
    generationId: consumerOf(member).epoch,
    protocolType: CONSUMER_PROTOCOL,
    protocolName: protocols[0].name,
    memberId,
  };
}

export function mustRejoin(draft: Draft, group: Group, member: Member): boolean {
  const consumer = consumerOf(member);
  if (consumer.epoch < group.generation || consumer.revoking.length > 0 || seesNewTopics(draft, group, consumer))
    return true;
  return consumer.isWaiting && missingOf(draft, member).free.length > 0;
}
