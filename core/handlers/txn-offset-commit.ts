/** The offsets wait beside the group's until their transaction ends. */

import { type CommitRequest, commitEach, committingMember, hasMembers, refuseEach } from '../groups/commits.ts';
import { requireGroupRight } from '../groups/membership.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { TxnOffsetCommit } from '../protocol/messages/txn-offset-commit.ts';
import { requireRoom } from '../state/room.ts';
import { addGroup, hasGroup } from '../transactions/lifecycle.ts';
import { claimOffsets, NEVER_FENCED, ownTransaction } from '../transactions/ownership.ts';
import { nextOrder } from '../transactions/pending-offsets.ts';
import { PendingOffsets } from '../transactions/transactions.ts';
import { type Context, withPartition } from './context.ts';
import { attempt, handler } from './handler.ts';
import { OVERTAKEN } from './last-writer.ts';

const FIRST_ABORTABLE_VERSION = 4;
/** From here on the group joins the transaction without an AddOffsetsToTxn (KIP-890). */
const FIRST_ADDING_VERSION = 5;
const FIRST_VERSION_WITH_NOT_FOUND = 6;

function namesPartition({ topics }: CommitRequest, context: Context): boolean {
  return topics.some((ref) => {
    const topic = context.topic(ref, 'Read');
    return ref.partitions.some(({ partitionIndex }) => typeof withPartition(topic, partitionIndex) !== 'number');
  });
}

/** Older clients do not say which member they commit for. */
function checkMember(request: CommitRequest, { draft, version }: Context): void {
  const namesMember = request.memberId !== '' || request.groupInstanceId !== null;
  if (request.generationIdOrMemberEpoch >= 0 || (namesMember && hasMembers(draft, request.groupId))) {
    committingMember(request, draft, version >= FIRST_VERSION_WITH_NOT_FOUND);
  }
}

export const txnOffsetCommit = handler(TxnOffsetCommit, {
  decide(request, context) {
    const { draft, version } = context;
    const { groupId } = request;
    context.require('Write', 'TransactionalId', request.transactionalId);
    requireGroupRight(groupId, context);
    requireRoom(context, ErrorCode.INVALID_COMMIT_OFFSET_SIZE, false);
    const own = ownTransaction(request, context, NEVER_FENCED);
    if (version < FIRST_ADDING_VERSION && !hasGroup(draft, own, groupId)) {
      throw new KafkaError(
        version < FIRST_ABORTABLE_VERSION ? ErrorCode.INVALID_TXN_STATE : ErrorCode.TRANSACTION_ABORTABLE,
      );
    }
    const transaction = claimOffsets(own, groupId, context);
    if (!transaction) return OVERTAKEN;
    // As in Kafka, the group joins the transaction even if its offsets are then refused.
    if (namesPartition(request, context)) addGroup(draft, transaction, groupId);
    const refusal = attempt(() => checkMember(request, context));
    if (refusal) return refuseEach(request, refusal, context);
    const { producerId } = transaction;
    const order = nextOrder(draft, groupId);
    return commitEach(request, context, (offset) => {
      draft.put(PendingOffsets, { ...offset, producerId, order, slot: `${producerId} ${offset.partition}` });
    });
  },
  refuse: refuseEach,
});
