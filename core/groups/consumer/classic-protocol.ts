/** The subscriptions and assignments that a classic consumer exchanges as opaque bytes. */
import { ConsumerProtocolAssignment, ConsumerProtocolSubscription } from '../../protocol/messages/consumer-protocol.ts';
import { DecodeError } from '../../protocol/reader.ts';
import type { Draft } from '../../state/draft.ts';
import { findTopic } from '../../topics/topics.ts';
import type { Member } from '../groups.ts';
import { partitionName } from '../partition-names.ts';
import type { ByTopic } from './partitions.ts';
import { consumerOf } from './targets.ts';

export const CONSUMER_PROTOCOL = 'consumer';

export function isClassic(member: Member): boolean {
  return member.protocols.length > 0;
}

/** The partitions of those topics that exist. */
export function namesIn(draft: Draft, byName: readonly { topic: string; partitions: number[] }[]): string[] {
  return byName.flatMap(({ topic: name, partitions }) => {
    const topic = findTopic(draft, { name });
    return topic ? partitions.map((index) => partitionName(topic.id, index)) : [];
  });
}

/** Undefined if the metadata is not a consumer's. */
export function subscriptionOf(
  draft: Draft,
  { protocols }: Pick<Member, 'protocols'>,
): { version: number; topics: string[]; owned: Set<string> } | undefined {
  try {
    const { version, topics, ownedPartitions } = ConsumerProtocolSubscription.decode(protocols[0].metadata);
    return { version, topics: [...new Set(topics)].sort(), owned: new Set(namesIn(draft, ownedPartitions)) };
  } catch (error) {
    if (error instanceof DecodeError) return undefined;
    throw error;
  }
}

/** What a classic member is told in SyncGroup. */
export function classicAssignment(
  draft: Draft,
  member: Member,
  held: ByTopic = consumerOf(member).assigned,
): Uint8Array {
  const assignedPartitions = held.flatMap(({ topicId, partitions }) => {
    const topic = findTopic(draft, { name: null, topicId });
    return topic ? { topic: topic.name, partitions } : [];
  });
  const version = Math.min(subscriptionOf(draft, member)?.version ?? 0, ConsumerProtocolAssignment.maxVersion);
  return ConsumerProtocolAssignment.encode({ assignedPartitions }, version);
}
