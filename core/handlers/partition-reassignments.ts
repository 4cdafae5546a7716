/** Brokers hold no data, so there is nothing to move: only a partition's present placement is accepted. */
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { AlterPartitionReassignments } from '../protocol/messages/alter-partition-reassignments.ts';
import { ListPartitionReassignments } from '../protocol/messages/list-partition-reassignments.ts';
import { findTopic } from '../topics/topics.ts';
import { placementOf } from './brokers.ts';
import { type Context, withPartition } from './context.ts';
import { attempt, handler } from './handler.ts';

function reassign(name: string, index: number, replicas: number[] | null, context: Context): { errorMessage: null } {
  const topic = withPartition(findTopic(context.draft, { name }) ?? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, index);
  if (typeof topic === 'number') throw new KafkaError(topic);
  if (replicas === null) throw new KafkaError(ErrorCode.NO_REASSIGNMENT_IN_PROGRESS);
  if (replicas.join() === placementOf(context, topic, index).replicaNodes.join()) return { errorMessage: null };
  throw new KafkaError(
    ErrorCode.INVALID_REPLICA_ASSIGNMENT,
    'Partitions cannot be moved: the store holds and replicates them.',
  );
}

export const alterPartitionReassignments = handler(AlterPartitionReassignments, {
  decide({ topics, allowReplicationFactorChange }, context) {
    context.require('Alter', 'Cluster');
    const responses = topics.map(({ name, partitions }) => ({
      name,
      partitions: partitions.map(({ partitionIndex, replicas }) => ({
        partitionIndex,
        ...attempt(() => reassign(name, partitionIndex, replicas, context)),
      })),
    }));
    return { allowReplicationFactorChange, errorMessage: null, responses };
  },
});

export const listPartitionReassignments = handler(ListPartitionReassignments, {
  decide(_, context) {
    context.require('Describe', 'Cluster');
    return { errorMessage: null };
  },
});
