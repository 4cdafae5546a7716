import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { DescribeTransactions } from '../protocol/messages/describe-transactions.ts';
import { ensure } from '../state/rows.ts';
import { OFFSETS_TOPIC } from '../topics/topics.ts';
import { partitionsOf } from '../transactions/lifecycle.ts';
import { TransactionGroups, Transactions } from '../transactions/transactions.ts';
import { attempt, handler } from './handler.ts';

export const describeTransactions = handler(DescribeTransactions, {
  decide({ transactionalIds }, context) {
    const describe = (transactionalId: string) => {
      context.require('Describe', 'TransactionalId', transactionalId);
      const transaction = context.draft.get(Transactions, transactionalId);
      if (!transaction)
        throw new KafkaError(transactionalId ? ErrorCode.TRANSACTIONAL_ID_NOT_FOUND : ErrorCode.INVALID_REQUEST);
      const indexes = new Map<string, number[]>();
      const partitions = partitionsOf(context.draft, transaction);
      const hasOffsets = context.draft.range(TransactionGroups, transactionalId).length > 0;
      for (const { topic, index } of hasOffsets ? [...partitions, { topic: OFFSETS_TOPIC, index: 0 }] : partitions) {
        if (context.may('Describe', 'Topic', topic.name)) ensure(indexes, topic.name, () => []).push(index);
      }
      return {
        transactionState: transaction.state,
        transactionTimeoutMs: transaction.timeoutMs,
        transactionStartTimeMs: BigInt(transaction.startedAtMs),
        producerId: BigInt(transaction.producerId),
        producerEpoch: transaction.epoch,
        topics: [...indexes].map(([topic, partitions]) => ({ topic, partitions })),
      };
    };
    return {
      transactionStates: transactionalIds.map((id) => ({ transactionalId: id, ...attempt(() => describe(id)) })),
    };
  },
});
