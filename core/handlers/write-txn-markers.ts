/**
 * For an administrator's abort. No transaction can hang here, open in a partition and unknown to its coordinator, so
 * unlike Kafka this aborts the whole transaction and fences its producer. It never commits one.
 */

import { ErrorCode } from '../protocol/errors.ts';
import { WriteTxnMarkers } from '../protocol/messages/write-txn-markers.ts';
import { findTopic } from '../topics/topics.ts';
import { end, isOngoing } from '../transactions/lifecycle.ts';
import { Transactions } from '../transactions/transactions.ts';
import { withPartition } from './context.ts';
import { handler } from './handler.ts';

export const writeTxnMarkers = handler(WriteTxnMarkers, {
  minVersion: 1,

  decide({ markers }, context) {
    const { draft } = context;
    const isAllowed = context.may('Alter', 'Cluster') || context.may('ClusterAction', 'Cluster');
    const ongoing = new Map(
      isAllowed
        ? draft
            .all(Transactions)
            .filter(isOngoing)
            .map((row) => [row.producerId, row])
        : [],
    );
    return {
      markers: markers.map(({ producerId, producerEpoch, transactionResult, topics }) => {
        const abort = (name: string, index: number): number => {
          if (!isAllowed) return ErrorCode.CLUSTER_AUTHORIZATION_FAILED;
          const topic = withPartition(findTopic(draft, { name }) ?? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, index);
          if (typeof topic === 'number') return topic;
          if (transactionResult) return ErrorCode.INVALID_TXN_STATE;
          const transaction = ongoing.get(Number(producerId));
          if (transaction && transaction.epoch > producerEpoch) return ErrorCode.INVALID_PRODUCER_EPOCH;
          if (transaction && ongoing.delete(transaction.producerId)) end(draft, transaction, false, true);
          return ErrorCode.NONE;
        };
        return {
          producerId,
          topics: topics.map(({ name, partitionIndexes }) => ({
            name,
            partitions: partitionIndexes.map((partitionIndex) => ({
              partitionIndex,
              errorCode: abort(name, partitionIndex),
            })),
          })),
        };
      }),
    };
  },
});
