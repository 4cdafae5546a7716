/** The leader's request stores every assignment; the others wait in their shims until it has. */
import { classicAssignment, isClassic } from '../groups/consumer/classic-protocol.ts';
import { Assignments, type Group, GroupState, Groups, Members } from '../groups/groups.ts';
import { findMember, generationOf, heardFrom, requireGroupAccess } from '../groups/membership.ts';
import type { RequestOf } from '../protocol/api.ts';
import { NO_BYTES } from '../protocol/bytes.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { SyncGroup } from '../protocol/messages/sync-group.ts';
import { MAX_MEMBER_BYTES } from '../security/limits.ts';
import type { Draft } from '../state/draft.ts';
import { requireRoom } from '../state/room.ts';
import { handler, wait } from './handler.ts';

function assign(draft: Draft, group: Group, { assignments }: RequestOf<typeof SyncGroup>): Group {
  const given = new Map(assignments.map(({ memberId, assignment }) => [memberId, assignment]));
  for (const { groupId, memberId } of draft.range(Members, group.groupId)) {
    draft.put(Assignments, { groupId, memberId, assignment: given.get(memberId) ?? NO_BYTES });
  }
  return draft.put(Groups, { ...group, state: GroupState.stable, assignedGeneration: group.generation, deadlineMs: 0 });
}

export const syncGroup = handler(SyncGroup, {
  decide(request, context) {
    const { draft, resume } = context;
    const { groupId, memberId, generationId } = request;
    requireGroupAccess(groupId, context);
    let { group, member } = findMember(draft, request);
    const { protocolType } = group;
    const protocolName = group.isConsumer ? request.protocolName : group.protocolName;
    if (!isClassic(member)) throw new KafkaError(ErrorCode.UNKNOWN_MEMBER_ID);
    if (generationId !== generationOf(group, member)) {
      throw new KafkaError(resume ? ErrorCode.REBALANCE_IN_PROGRESS : ErrorCode.ILLEGAL_GENERATION);
    }
    if (
      (request.protocolType ?? protocolType) !== protocolType ||
      (request.protocolName ?? protocolName) !== protocolName
    ) {
      throw new KafkaError(ErrorCode.INCONSISTENT_GROUP_PROTOCOL);
    }
    if (request.assignments.some(({ assignment }) => assignment.length > MAX_MEMBER_BYTES)) {
      throw new KafkaError(ErrorCode.MESSAGE_TOO_LARGE);
    }
    requireRoom(context, ErrorCode.GROUP_MAX_SIZE_REACHED, false);
    heardFrom(member, context);
    if (group.isConsumer) return { protocolType, protocolName, assignment: classicAssignment(draft, member) };
    if (group.state === GroupState.syncing) {
      if (memberId !== group.leaderId) return wait(group.deadlineMs - draft.nowMs, { resume: memberId });
      group = assign(draft, group, request);
    }
    // One that was waiting when the leader assigned gets its share, even if the next rebalance began before it woke.
    const isAssigned = resume ? group.assignedGeneration === generationId : group.state === GroupState.stable;
    if (!isAssigned) return { errorCode: ErrorCode.REBALANCE_IN_PROGRESS };
    return { protocolType, protocolName, assignment: draft.get(Assignments, groupId, memberId)?.assignment };
  },
});
