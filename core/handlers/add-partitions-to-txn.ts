/** Adds all of a request's partitions or none. Versions from 4 are those that Kafka's brokers send each other. */
import type { RequestOf, ResponseOf } from '../protocol/api.ts';
import { ErrorCode } from '../protocol/errors.ts';
import { AddPartitionsToTxn } from '../protocol/messages/add-partitions-to-txn.ts';
import type { Topic } from '../topics/topics.ts';
import { addPartition, isEnlisted } from '../transactions/lifecycle.ts';
import { claim, ownTransaction } from '../transactions/ownership.ts';
import { type Context, withPartition } from './context.ts';
import { failureOf, handler } from './handler.ts';
import { OVERTAKEN } from './last-writer.ts';

type Wanted = RequestOf<typeof AddPartitionsToTxn>['transactions'][number];
type Results = ResponseOf<typeof AddPartitionsToTxn>['resultsByTopicV3AndBelow'];

const FIRST_VERSION_WITH_FENCED = 2;
const FIRST_BATCHED_VERSION = 4;

/** Undefined if the caller's connection was overtaken. */
function addAll(wanted: Wanted, context: Context): Results | undefined {
  const { draft } = context;
  const found = wanted.topics.map(({ name, partitions }) => {
    const named = context.topic({ name }, 'Write');
    return { name, partitions: partitions.map((index) => ({ index, topic: withPartition(named, index) })) };
  });
  const results = (codeOf: (topic: Topic | number, index: number) => number): Results =>
    found.map(({ name, partitions }) => ({
      name,
      resultsByPartition: partitions.map(({ topic, index }) => ({
        partitionIndex: index,
        partitionErrorCode: codeOf(topic, index),
      })),
    }));
  try {
    context.require('Write', 'TransactionalId', wanted.transactionalId);
    if (found.some(({ partitions }) => partitions.some(({ topic }) => typeof topic === 'number'))) {
      return results((topic) => (typeof topic === 'number' ? topic : ErrorCode.OPERATION_NOT_ATTEMPTED));
    }
    const own = ownTransaction(wanted, context, FIRST_VERSION_WITH_FENCED);
    if (wanted.verifyOnly) {
      return results((topic, index) =>
        isEnlisted(draft, own, topic as Topic, index) ? ErrorCode.NONE : ErrorCode.TRANSACTION_ABORTABLE,
      );
    }
    const transaction = claim(own, context);
    if (!transaction) return undefined;
    for (const { topic, index } of found.flatMap(({ partitions }) => partitions))
      addPartition(draft, transaction, topic as Topic, index);
    return results(() => ErrorCode.NONE);
  } catch (error) {
    const { errorCode } = failureOf(error);
    return results(() => errorCode);
  }
}

export const addPartitionsToTxn = handler(AddPartitionsToTxn, {
  decide(request, context) {
    if (context.version >= FIRST_BATCHED_VERSION) {
      context.require('ClusterAction', 'Cluster');
      const resultsByTransaction = request.transactions.map((wanted) => ({
        ...wanted,
        topicResults: addAll(wanted, context),
      }));
      return resultsByTransaction.every(({ topicResults }) => topicResults) ? { resultsByTransaction } : OVERTAKEN;
    }
    const wanted = {
      transactionalId: request.v3AndBelowTransactionalId,
      producerId: request.v3AndBelowProducerId,
      producerEpoch: request.v3AndBelowProducerEpoch,
      topics: request.v3AndBelowTopics,
      verifyOnly: false,
    };
    const resultsByTopicV3AndBelow = addAll(wanted, context);
    return resultsByTopicV3AndBelow ? { resultsByTopicV3AndBelow } : OVERTAKEN;
  },
});
