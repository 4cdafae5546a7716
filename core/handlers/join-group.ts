/** Protocol names and metadata are opaque, so any assignor works. A member waits in its shim until the joining ends. */

import { Buffer } from 'node:buffer';
import { MAX_SESSION_MS, MIN_SESSION_MS } from '../groups/configs.ts';
import { joinConsumerGroup, requireSubscription } from '../groups/consumer/classic-members.ts';
import { isClassic } from '../groups/consumer/classic-protocol.ts';
import { type Group, GroupState, Groups, Instances, type Member, Members, PendingMembers } from '../groups/groups.ts';
import {
  admit,
  findMember,
  heardFrom,
  identityOf,
  requireGroupAccess,
  requireMemberRoom,
  succeed,
} from '../groups/membership.ts';
import { chooseProtocol, finishIfAllJoined, hasJoined, sharedProtocols, startJoining } from '../groups/rebalance.ts';
import type { RequestOf, ResponseInit } from '../protocol/api.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { JoinGroup } from '../protocol/messages/join-group.ts';
import { checkName } from '../security/limits.ts';
import type { Draft } from '../state/draft.ts';
import type { Context } from './context.ts';
import { type Answer, handler, wait } from './handler.ts';

type Request = RequestOf<typeof JoinGroup>;

const FIRST_VERSION_WITH_ID_REQUIRED = 4;
const FIRST_VERSION_WITH_SKIP = 9;

function result(
  draft: Draft,
  group: Group,
  memberId: string,
  leader: string = group.leaderId,
): ResponseInit<typeof JoinGroup> {
  const { generation, protocolType, protocolName } = group;
  const members = (memberId === leader ? draft.range(Members, group.groupId) : []).map((member) => ({
    memberId: member.memberId,
    groupInstanceId: member.instanceId,
    metadata: member.protocols.find(({ name }) => name === protocolName)?.metadata,
  }));
  return { generationId: generation, protocolType, protocolName, leader, memberId, members };
}

/** Counts a member in for the next generation, and answers once that has begun. */
function joinNext(group: Group, member: Member, { draft }: Context): Answer<typeof JoinGroup> {
  if (group.isConsumer) return joinConsumerGroup(draft, group, member);
  const { groupId, memberId } = member;
  if (group.state === GroupState.joining && !hasJoined(group, member)) {
    draft.put(Members, { ...member, joinedGeneration: group.generation + 1 });
    finishIfAllJoined(draft, groupId);
  }
  const now = draft.get(Groups, groupId) as Group;
  if (now.state !== GroupState.joining) return result(draft, now, memberId);
  return wait(now.deadlineMs - draft.nowMs, { resume: memberId });
}

function described(request: Request, memberId: string, old: Member | undefined, context: Context): Member {
  const { groupId, groupInstanceId, sessionTimeoutMs, rebalanceTimeoutMs, protocols } = request;
  return {
    ...(old ?? Members.blank),
    groupId,
    memberId,
    instanceId: old?.instanceId ?? groupInstanceId,
    ...identityOf(context),
    sessionTimeoutMs,
    rebalanceTimeoutMs: rebalanceTimeoutMs < 0 ? sessionTimeoutMs : rebalanceTimeoutMs,
    protocols,
    joinedGeneration: 0,
  };
}

function addMember(found: Group, request: Request, memberId: string, context: Context): Answer<typeof JoinGroup> {
  const { draft, settings } = context;
  const member = heardFrom(admit(draft, described(request, memberId, undefined, context)), context);
  if (found.isConsumer) return joinNext(found, member, context);
  const wasEmpty = found.state === GroupState.empty;
  let group = startJoining(draft, wasEmpty ? { ...found, protocolType: request.protocolType } : found);
  // Members of a new group tend to start together: each one puts off the first assignment a little longer.
  const gatherUntilMs = wasEmpty && settings.groupInitialRebalanceDelay > 0 ? group.deadlineMs : group.gatherUntilMs;
  if (gatherUntilMs > 0) {
    const deadlineMs = Math.min(gatherUntilMs, draft.nowMs + settings.groupInitialRebalanceDelay);
    group = draft.put(Groups, { ...group, gatherUntilMs, deadlineMs });
  }
  return joinNext(group, member, context);
}

/** A static member that restarts takes over its old assignment, with no rebalance. */
function replaceMember(
  found: Group,
  old: Member,
  request: Request,
  memberId: string,
  context: Context,
): Answer<typeof JoinGroup> {
  const { draft, version } = context;
  const member = heardFrom(succeed(draft, old, described(request, memberId, old, context)), context);
  if (found.isConsumer) return joinNext(found, member, context);
  const group = found.leaderId === old.memberId ? draft.put(Groups, { ...found, leaderId: memberId }) : found;
  if (group.state !== GroupState.stable || chooseProtocol(draft.range(Members, group.groupId)) !== group.protocolName) {
    return joinNext(startJoining(draft, group), member, context);
  }
  // An older client must not learn that it leads, or it would make an assignment that nobody is waiting for.
  if (version < FIRST_VERSION_WITH_SKIP) return result(draft, group, memberId, found.leaderId);
  return { ...result(draft, group, memberId), skipAssignment: group.leaderId === memberId };
}

function joinWithoutId(group: Group, request: Request, context: Context): Answer<typeof JoinGroup> {
  const { draft, version, asking } = context;
  const { groupId, groupInstanceId } = request;
  const memberId = `${groupInstanceId ?? asking.header.clientId ?? ''}-${draft.newId()}`;
  const instance = groupInstanceId === null ? undefined : draft.get(Instances, groupId, groupInstanceId);
  const old = instance && draft.get(Members, groupId, instance.memberId);
  if (old) return replaceMember(group, old, request, memberId, context);
  if (groupInstanceId !== null || version < FIRST_VERSION_WITH_ID_REQUIRED)
    return addMember(group, request, memberId, context);
  if (draft.get(Groups, groupId) !== group) draft.put(Groups, group);
  draft.put(PendingMembers, { groupId, memberId, expiresAtMs: draft.nowMs + request.sessionTimeoutMs });
  return { errorCode: ErrorCode.MEMBER_ID_REQUIRED, memberId, protocolName: null };
}

function rejoin(request: Request, context: Context): Answer<typeof JoinGroup> {
  const { draft } = context;
  const { group, member: old } = findMember(draft, request);
  const isUnchanged =
    old.protocols.length === request.protocols.length &&
    old.protocols.every(({ name, metadata }, at) => {
      return name === request.protocols[at].name && Buffer.compare(metadata, request.protocols[at].metadata) === 0;
    });
  // It missed its answer. A leader that asks again in a stable group wants to assign again.
  const isFollower = group.state === GroupState.stable && group.leaderId !== old.memberId;
  if (!group.isConsumer && isUnchanged && (group.state === GroupState.syncing || isFollower)) {
    return result(draft, group, heardFrom(old, context).memberId);
  }
  const member = heardFrom(draft.put(Members, described(request, old.memberId, old, context)), context);
  return joinNext(group.isConsumer ? group : startJoining(draft, group), member, context);
}

function checkProtocols(draft: Draft, group: Group, request: Request): void {
  const members = draft.range(Members, group.groupId);
  const fitsType = members.length === 0 ? request.protocolType !== '' : request.protocolType === group.protocolType;
  if (!fitsType || sharedProtocols([request, ...members.filter(isClassic)]).size === 0) {
    throw new KafkaError(ErrorCode.INCONSISTENT_GROUP_PROTOCOL);
  }
  if (group.isConsumer) requireSubscription(draft, request);
}

export const joinGroup = handler(JoinGroup, {
  decide(request, context) {
    const { draft, resume } = context;
    const { groupId, memberId, sessionTimeoutMs } = request;
    requireGroupAccess(groupId, context);
    if (resume) {
      const { group, member } = findMember(draft, { ...request, memberId: resume });
      return joinNext(group, heardFrom(member, context), context);
    }
    if (sessionTimeoutMs < MIN_SESSION_MS || sessionTimeoutMs > MAX_SESSION_MS) {
      throw new KafkaError(ErrorCode.INVALID_SESSION_TIMEOUT);
    }
    const found = draft.get(Groups, groupId);
    if (!found && memberId !== '') throw new KafkaError(ErrorCode.UNKNOWN_MEMBER_ID);
    const known = found ?? { ...Groups.blank, groupId, emptySinceMs: draft.nowMs };
    // An empty group belongs to whichever protocol comes next.
    const group =
      known.isConsumer && known.state === GroupState.empty
        ? { ...Groups.blank, groupId, emptySinceMs: known.emptySinceMs }
        : known;
    checkName(request.protocolType, 'protocol type');
    requireMemberRoom(request, context);
    checkProtocols(draft, group, request);
    if (memberId === '') return joinWithoutId(group, request, context);
    const pending = request.groupInstanceId === null ? draft.get(PendingMembers, groupId, memberId) : undefined;
    if (!pending) return rejoin(request, context);
    draft.delete(PendingMembers, pending);
    return addMember(group, request, memberId, context);
  },
  refuse: ({ memberId }, { errorCode }) => ({ errorCode, memberId, protocolName: null }),
});
