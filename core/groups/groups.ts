/** The rows of a consumer group. */

import { LastWriter } from '../handlers/last-writer.ts';
import type { Decoded } from '../protocol/field.ts';
import { array, bool, count, countOrNone, int32, int64, ownBytes, string, struct, uuid } from '../protocol/types.ts';
import { type RowOf, table } from '../state/table.ts';
import { ByTopic } from './consumer/partitions.ts';

/** Stored, and reported, by Kafka's names. */
export const GroupState = {
  empty: 'Empty',
  joining: 'PreparingRebalance',
  syncing: 'CompletingRebalance',
  stable: 'Stable',
} as const;

export const Groups = table({
  id: 6,
  keys: ['groupId'],
  fields: {
    /** Whether the server assigns (KIP-848). Then the generation is the group's epoch, and it is only empty or stable. */
    isConsumer: bool,
    state: string.default(GroupState.empty),
    generation: count,
    /** Empty for a group that only keeps offsets. */
    protocolType: string,
    protocolName: string.optional(),
    leaderId: string,
    /** The generation that the members' assignments are for. */
    assignedGeneration: count,
    /** When the joining or the syncing ends, whoever is missing. */
    deadlineMs: count,
    /** While a group that was empty waits for more members: the latest that its deadline can be put off to. */
    gatherUntilMs: count,
    emptySinceMs: count,
    /** In a consumer group: the subscribed topics as they were when it last assigned. */
    topics: array({ name: string, id: uuid, partitionCount: count }),
  },
  deadline: (group) => group.deadlineMs,
});
export type Group = RowOf<typeof Groups>;

/** A member's part in a consumer group. */
const Consumer = struct({
  /** -2 while a static member is away. */
  epoch: int32,
  previousEpoch: int32,
  /** What it holds, by the epoch at which it got it. */
  gains: array({ epoch: int32, partitions: ByTopic }),
  topics: array(string),
  pattern: string,
  matchedTopics: array(string),
  assignor: string.optional(),
  rackId: string.optional(),
  assigned: ByTopic,
  /** What it has been told to give up, and by when. */
  revoking: ByTopic,
  revokeByMs: count,
  /** Whether part of its target is still with another member. */
  isWaiting: bool,
});
export type Consumer = Decoded<typeof Consumer>;
export const BLANK_CONSUMER = Consumer.spec.default as Consumer;

export const Members = table({
  id: 7,
  keys: ['groupId', 'memberId'],
  fields: {
    instanceId: string.optional(),
    clientId: string,
    clientHost: string,
    /** The shim that watches it. */
    shimId: string,
    lastWriter: LastWriter,
    sessionTimeoutMs: count,
    rebalanceTimeoutMs: count,
    /** Empty unless it speaks the classic protocol. */
    protocols: array({ name: string, metadata: ownBytes }),
    /** The generation that it has asked to be in. */
    joinedGeneration: count,
    consumer: Consumer.optional(),
  },
  deadline: ({ consumer }) => consumer?.revokeByMs ?? 0,
});
export type Member = RowOf<typeof Members>;

/** Apart from the member, so that neither is written again when only the other changes. */
export const Assignments = table({ id: 8, keys: ['groupId', 'memberId'], fields: { assignment: ownBytes } });

/** In a consumer group: what each member is meant to end up with. */
export const Targets = table({ id: 50, keys: ['groupId', 'memberId'], fields: { partitions: ByTopic } });

/** An id that was given out, and has not been joined with yet. */
export const PendingMembers = table({
  id: 9,
  keys: ['groupId', 'memberId'],
  fields: { expiresAtMs: count },
  deadline: (pending) => pending.expiresAtMs,
});

/** The member that a static instance is at present. */
export const Instances = table({ id: 10, keys: ['groupId', 'instanceId'], fields: { memberId: string } });

export const OffsetFields = { offset: int64, leaderEpoch: int32, metadata: string, committedAtMs: count };

export const Offsets = table({
  id: 11,
  keys: ['groupId', 'partition'],
  fields: {
    ...OffsetFields,
    /** The connection that committed it, if that was for no member and in no transaction (rule 4). */
    lastWriter: LastWriter.optional().tag(0),
    /** Its place in the offsets topic; -1 if it has none. */
    logOffset: countOrNone.tag(1),
  },
});
export type Offset = RowOf<typeof Offsets>;

/** Offsets that went together. In the offsets topic they have one place each, from `logOffset` on. */
export const Tombstones = table({
  id: 52,
  keys: ['logOffset'],
  fields: { groupId: string, topics: array({ name: string, partitions: array(count) }), removedAtMs: count },
});
