/** What OffsetCommit and TxnOffsetCommit have in common. */

import { type Context, withPartition } from '../handlers/context.ts';
import type { Failure } from '../handlers/handler.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import type { Draft } from '../state/draft.ts';
import { hasRoom } from '../state/room.ts';
import { findTopic, hasPartition } from '../topics/topics.ts';
import { isClassic } from './consumer/classic-protocol.ts';
import { namesOf } from './consumer/partitions.ts';
import { heldBy } from './consumer/targets.ts';
import { type Consumer, type Group, GroupState, Groups, type Member, Offsets } from './groups.ts';
import { findMember, generationOf, type MemberRef } from './membership.ts';
import { ensureGroup, type NewOffset } from './offsets.ts';
import { partitionName } from './partition-names.ts';

interface Committed {
  partitionIndex: number;
  committedOffset: bigint;
  committedLeaderEpoch: number;
  committedMetadata: string | null;
}

export interface CommitRequest extends MemberRef {
  generationIdOrMemberEpoch: number;
  topics: { name: string; topicId: string; partitions: Committed[] }[];
}

interface CommitResponse {
  topics: { name: string; topicId: string; partitions: { partitionIndex: number; errorCode: number }[] }[];
}

const MAX_METADATA_LENGTH = 4096;

/** A member's epoch rises with every change of the group, so an older one is good for what it has owned since. */
function hasOwnedSince(request: CommitRequest, consumer: Consumer, draft: Draft): boolean {
  const epoch = request.generationIdOrMemberEpoch;
  if (epoch > consumer.epoch) return false;
  const held = new Set(heldBy(consumer));
  const early = new Set(consumer.gains.flatMap((gain) => (gain.epoch <= epoch ? namesOf(gain.partitions) : [])));
  return request.topics.every((ref) => {
    const topic = findTopic(draft, ref);
    return ref.partitions.every((committed) => {
      // These are refused for themselves.
      if (!topic || !hasPartition(topic, committed.partitionIndex) || isTooLarge(committed)) return true;
      const partition = partitionName(topic.id, committed.partitionIndex);
      return held.has(partition) && early.has(partition);
    });
  });
}

function isTooLarge({ committedMetadata }: Committed): boolean {
  return (committedMetadata?.length ?? 0) > MAX_METADATA_LENGTH;
}

/** The member that commits, if it is not behind the group. Without `isPrecise`, being behind has only one code. */
export function committingMember(
  request: CommitRequest,
  draft: Draft,
  isPrecise: boolean,
): { group: Group; member: Member } {
  const behind = (code: number): KafkaError => new KafkaError(isPrecise ? code : ErrorCode.ILLEGAL_GENERATION);
  if (!draft.get(Groups, request.groupId)) throw behind(ErrorCode.GROUP_ID_NOT_FOUND);
  const { group, member } = findMember(draft, request);
  if (request.generationIdOrMemberEpoch === generationOf(group, member)) return { group, member };
  if (member.consumer && hasOwnedSince(request, member.consumer, draft)) return { group, member };
  throw behind(isClassic(member) ? ErrorCode.ILLEGAL_GENERATION : ErrorCode.STALE_MEMBER_EPOCH);
}

export function hasMembers(draft: Draft, groupId: string): boolean {
  return (draft.get(Groups, groupId)?.state ?? GroupState.empty) !== GroupState.empty;
}

/** Hands each valid offset of a request to `store`, and says how each went. */
export function commitEach(
  { groupId, topics }: CommitRequest,
  context: Context,
  store: (offset: NewOffset) => void,
): CommitResponse {
  const committedAtMs = context.draft.nowMs;
  return {
    topics: topics.map((ref) => {
      const named = context.topic(ref, 'Read');
      const partitions = ref.partitions.map((committed) => {
        const { partitionIndex, committedOffset, committedLeaderEpoch, committedMetadata } = committed;
        const topic = withPartition(named, partitionIndex);
        const metadata = committedMetadata ?? '';
        if (typeof topic === 'number') return { partitionIndex, errorCode: topic };
        if (isTooLarge(committed)) return { partitionIndex, errorCode: ErrorCode.OFFSET_METADATA_TOO_LARGE };
        const partition = partitionName(topic.id, partitionIndex);
        if (!hasRoom(context) && !hasRoom(context, !context.draft.get(Offsets, groupId, partition))) {
          return { partitionIndex, errorCode: ErrorCode.INVALID_COMMIT_OFFSET_SIZE };
        }
        ensureGroup(context.draft, groupId);
        store({
          groupId,
          partition,
          offset: committedOffset,
          leaderEpoch: committedLeaderEpoch,
          metadata,
          committedAtMs,
          lastWriter: null,
        });
        return { partitionIndex, errorCode: ErrorCode.NONE };
      });
      return { ...ref, partitions };
    }),
  };
}

const DENIALS: number[] = [ErrorCode.GROUP_AUTHORIZATION_FAILED, ErrorCode.TRANSACTIONAL_ID_AUTHORIZATION_FAILED];

/** What is wrong with a partition itself comes first, unless the caller may not commit at all. */
export function refuseEach({ topics }: CommitRequest, { errorCode }: Failure, context: Context): CommitResponse {
  return {
    topics: topics.map((ref) => {
      const named = DENIALS.includes(errorCode) ? errorCode : context.topic(ref, 'Read');
      const partitions = ref.partitions.map(({ partitionIndex }) => {
        const topic = withPartition(named, partitionIndex);
        return { partitionIndex, errorCode: typeof topic === 'number' ? topic : errorCode };
      });
      return { ...ref, partitions };
    }),
  };
}
