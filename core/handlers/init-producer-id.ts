/** Unlike Kafka, it aborts an ongoing transaction and answers in one step, never with CONCURRENT_TRANSACTIONS. */

import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { InitProducerId } from '../protocol/messages/init-producer-id.ts';
import { checkName } from '../security/limits.ts';
import { add } from '../state/counters.ts';
import { requireRoom } from '../state/room.ts';
import { bumped, end, isOngoing, save } from '../transactions/lifecycle.ts';
import { fenced, isCurrent, isPrevious, type ProducerRef } from '../transactions/ownership.ts';
import {
  MAX_TRANSACTION_TIMEOUT_MS,
  type Transaction,
  TransactionState,
  Transactions,
} from '../transactions/transactions.ts';
import type { Context } from './context.ts';
import { handler } from './handler.ts';
import { callerAsWriter } from './last-writer.ts';

const FIRST_VERSION_WITH_FENCED = 4;

function initialise(ref: ProducerRef, timeoutMs: number, context: Context): Transaction {
  const { draft } = context;
  const { transactionalId } = ref;
  const found = draft.get(Transactions, transactionalId);
  const writers = { lastWriter: callerAsWriter(context), offsetWriter: Transactions.blank.offsetWriter };
  const fresh = { state: TransactionState.empty, timeoutMs, startedAtMs: -1, ...writers };
  if (!found) {
    requireRoom(context);
    return save(draft, { ...Transactions.blank, transactionalId, producerId: add(draft, 'producerId', 1), ...fresh });
  }
  const isNewcomer = ref.producerEpoch < 0;
  // It missed the answer that raised its epoch, or its transaction timed out.
  if (isPrevious(found, ref)) return found;
  if (!isNewcomer && !isCurrent(found, ref)) throw fenced(context, FIRST_VERSION_WITH_FENCED);
  const ended = isOngoing(found) ? end(draft, found, false, true) : undefined;
  const next = ended && !isNewcomer ? ended : bumped(draft, ended ?? found);
  // Whoever had the id before a newcomer is fenced for good.
  return save(draft, { ...next, ...fresh, ...(isNewcomer && { previousProducerId: -1, previousEpoch: -1 }) });
}

export const initProducerId = handler(InitProducerId, {
  decide({ transactionalId, transactionTimeoutMs, producerId, producerEpoch }, context) {
    if (transactionalId !== null) context.require('Write', 'TransactionalId', transactionalId);
    else if (!context.caller.mayOnSome(context.draft, 'Write', 'Topic')) context.require('IdempotentWrite', 'Cluster');
    checkName(transactionalId, 'transactional id');
    if (transactionalId === '' || (producerId === -1n) !== (producerEpoch === -1))
      throw new KafkaError(ErrorCode.INVALID_REQUEST);
    if (transactionalId === null) return { producerId: BigInt(add(context.draft, 'producerId', 1)), producerEpoch: 0 };
    if (transactionTimeoutMs <= 0 || transactionTimeoutMs > MAX_TRANSACTION_TIMEOUT_MS) {
      throw new KafkaError(ErrorCode.INVALID_TRANSACTION_TIMEOUT);
    }
    const transaction = initialise({ transactionalId, producerId, producerEpoch }, transactionTimeoutMs, context);
    return { producerId: BigInt(transaction.producerId), producerEpoch: transaction.epoch };
  },
  refuse: (_, failure) => ({ ...failure, producerEpoch: -1 }),
});
