/** How a transaction begins, grows and ends. */
import { storeOffset } from '../groups/offsets.ts';
import { partitionName, partitionOf } from '../groups/partition-names.ts';
import { BatchKind } from '../log/events.ts';
import { buildMarker } from '../records/build.ts';
import { add } from '../state/counters.ts';
import type { Draft } from '../state/draft.ts';
import { findTopic, type Topic } from '../topics/topics.ts';
import { outdater } from './pending-offsets.ts';
import {
  PendingOffsets,
  type Transaction,
  TransactionGroups,
  TransactionPartitions,
  TransactionState,
  Transactions,
} from './transactions.ts';

/** One below the greatest, which is kept for the markers that end this epoch. */
const LAST_EPOCH = 2 ** 15 - 2;

export function isOngoing(transaction: Transaction): boolean {
  return transaction.state === TransactionState.ongoing;
}

export function save(draft: Draft, transaction: Transaction): Transaction {
  return draft.put(Transactions, { ...transaction, updatedAtMs: draft.nowMs });
}

function begin(draft: Draft, transaction: Transaction): void {
  if (isOngoing(draft.get(Transactions, transaction.transactionalId) ?? transaction)) return;
  save(draft, { ...transaction, state: TransactionState.ongoing, startedAtMs: draft.nowMs });
}

export function isEnlisted(draft: Draft, { transactionalId }: Transaction, topic: Topic, index: number): boolean {
  return draft.get(TransactionPartitions, transactionalId, partitionName(topic.id, index)) !== undefined;
}

export function addPartition(draft: Draft, transaction: Transaction, topic: Topic, index: number): void {
  if (isEnlisted(draft, transaction, topic, index)) return;
  begin(draft, transaction);
  draft.put(TransactionPartitions, {
    transactionalId: transaction.transactionalId,
    partition: partitionName(topic.id, index),
  });
}

export function hasGroup(draft: Draft, { transactionalId }: Transaction, groupId: string): boolean {
  return draft.get(TransactionGroups, transactionalId, groupId) !== undefined;
}

export function addGroup(draft: Draft, transaction: Transaction, groupId: string): void {
  if (hasGroup(draft, transaction, groupId)) return;
  begin(draft, transaction);
  draft.put(TransactionGroups, { transactionalId: transaction.transactionalId, groupId });
}

/** The partitions of a transaction whose topics still exist. */
export function partitionsOf(draft: Draft, { transactionalId }: Transaction): { topic: Topic; index: number }[] {
  return draft.range(TransactionPartitions, transactionalId).flatMap((row) => {
    const { topicId, index } = partitionOf(row);
    const topic = findTopic(draft, { name: null, topicId });
    return topic ? { topic, index } : [];
  });
}

/** The next epoch, or a new producer id when epochs have run out. */
export function bumped(draft: Draft, transaction: Transaction): Transaction {
  const { producerId, epoch } = transaction;
  const next = epoch < LAST_EPOCH ? { epoch: epoch + 1 } : { producerId: add(draft, 'producerId', 1), epoch: 0 };
  return { ...transaction, ...next, previousProducerId: producerId, previousEpoch: epoch };
}

function settleOffsets(draft: Draft, groupId: string, producerId: number, committed: boolean): void {
  const pendings = draft.range(PendingOffsets, groupId);
  const outdate = outdater(
    draft,
    pendings.filter((pending) => pending.producerId !== producerId),
  );
  for (const pending of pendings) {
    if (pending.producerId !== producerId) continue;
    draft.delete(PendingOffsets, pending);
    if (!committed || pending.order === 0) continue;
    storeOffset(draft, { ...pending, lastWriter: null }, false);
    outdate(pending.partition, pending.order);
  }
}

/** Writes the markers and settles the offsets, all in this draft. With `bumps`, the epoch that wrote it is over. */
export function end(draft: Draft, transaction: Transaction, committed: boolean, bumps: boolean): Transaction {
  const { transactionalId, producerId } = transaction;
  const producerEpoch = transaction.epoch + Number(bumps);
  const marker = buildMarker({ producerId, producerEpoch, committed, timestamp: draft.nowMs });
  const kind = committed ? BatchKind.commitMarker : BatchKind.abortMarker;
  const facts = {
    kind,
    producerId,
    producerEpoch,
    baseSequence: -1,
    recordCount: 1,
    maxTimestamp: draft.nowMs,
    sizeBytes: marker.length,
  };
  for (const { topic, index } of partitionsOf(draft, transaction)) {
    // A copy each, because a shim that holds one gives it its offset in place.
    draft.log.append(draft.log.tail(topic.number, index), facts, new Uint8Array(marker));
  }
  for (const row of draft.range(TransactionPartitions, transactionalId)) draft.delete(TransactionPartitions, row);
  for (const row of draft.range(TransactionGroups, transactionalId)) {
    draft.delete(TransactionGroups, row);
    settleOffsets(draft, row.groupId, producerId, committed);
  }
  const state = committed ? TransactionState.committed : TransactionState.aborted;
  const startedAtMs = isOngoing(transaction) ? transaction.startedAtMs : draft.nowMs;
  const unbumped = { ...transaction, previousProducerId: -1, previousEpoch: -1 };
  return save(draft, { ...(bumps ? bumped(draft, transaction) : unbumped), state, startedAtMs });
}
