/** A commit of what is already committed writes nothing, and the shim may answer a member's next such commit itself. */

import { type CommitRequest, commitEach, committingMember, hasMembers, refuseEach } from '../groups/commits.ts';
import { isClassic } from '../groups/consumer/classic-protocol.ts';
import { GroupState, Members, Offsets } from '../groups/groups.ts';
import { findMember, heardFrom, requireGroupRight } from '../groups/membership.ts';
import { storeOffset } from '../groups/offsets.ts';
import { partitionName } from '../groups/partition-names.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { OffsetCommit } from '../protocol/messages/offset-commit.ts';
import { outdater } from '../transactions/pending-offsets.ts';
import { PendingOffsets } from '../transactions/transactions.ts';
import type { Context } from './context.ts';
import { handler } from './handler.ts';
import { callerAsWriter, type LastWriter, nextWriter, OVERTAKEN } from './last-writer.ts';

/** It has the codes that members of the consumer protocol need. */
const FIRST_CONSUMER_VERSION = 9;

/**
 * Rule 4 without a member. Such consumers may share a group and know nothing of each other, so each offset has a last
 * writer of its own. Undefined if the caller was overtaken on any of them.
 */
function nextWriters({ groupId, topics }: CommitRequest, context: Context): Map<string, LastWriter> | undefined {
  const writers = new Map<string, LastWriter>();
  for (const ref of topics) {
    const topic = context.topic(ref, 'Read');
    if (typeof topic === 'number') continue;
    for (const { partitionIndex } of ref.partitions) {
      const partition = partitionName(topic.id, partitionIndex);
      const last = context.draft.get(Offsets, groupId, partition)?.lastWriter;
      const writer = last ? nextWriter(last, context) : callerAsWriter(context);
      if (!writer) return undefined;
      writers.set(partition, writer);
    }
  }
  return writers;
}

export const offsetCommit = handler(OffsetCommit, {
  decide(request, context) {
    const { draft, version } = context;
    requireGroupRight(request.groupId, context);
    const outdate = outdater(draft, draft.range(PendingOffsets, request.groupId));
    // A consumer that picks its own partitions, or an administrator.
    if (request.generationIdOrMemberEpoch < 0 && !hasMembers(draft, request.groupId)) {
      const writers = nextWriters(request, context);
      if (!writers) return OVERTAKEN;
      return commitEach(request, context, (offset) => {
        storeOffset(draft, { ...offset, lastWriter: writers.get(offset.partition) ?? null }, false);
        outdate(offset.partition);
      });
    }

    if (
      version < FIRST_CONSUMER_VERSION &&
      hasMembers(draft, request.groupId) &&
      !isClassic(findMember(draft, request).member)
    ) {
      throw new KafkaError(ErrorCode.UNSUPPORTED_VERSION);
    }
    const { group, member } = committingMember(request, draft, version >= FIRST_CONSUMER_VERSION);
    if (group.state === GroupState.syncing) throw new KafkaError(ErrorCode.REBALANCE_IN_PROGRESS);
    const lastWriter = nextWriter(member.lastWriter, context);
    if (!lastWriter) return OVERTAKEN;
    heardFrom(lastWriter === member.lastWriter ? member : draft.put(Members, { ...member, lastWriter }), context);
    const response = commitEach(request, context, (offset) => {
      storeOffset(draft, offset, true);
      outdate(offset.partition);
    });
    if (response.topics.every(({ partitions }) => partitions.every(({ errorCode }) => !errorCode))) context.lease();
    return response;
  },
  refuse: refuseEach,
});
