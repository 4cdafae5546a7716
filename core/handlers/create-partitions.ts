import type { RequestOf } from '../protocol/api.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { CreatePartitions } from '../protocol/messages/create-partitions.ts';
import { checkRoom, resizeTopic } from '../topics/topics.ts';
import { checkReplicas } from './brokers.ts';
import { type Context, topicOrThrow } from './context.ts';
import { attempt, distinct, handler, invalid } from './handler.ts';

type Wanted = RequestOf<typeof CreatePartitions>['topics'][number];

function grow({ name, count, assignments }: Wanted, validateOnly: boolean, context: Context): void {
  const topic = topicOrThrow(context.topic({ name }, 'Alter'));
  const added = count - topic.partitionCount;
  if (added <= 0) {
    const message = `Topic '${name}' has ${topic.partitionCount} partitions already, and their number can only grow.`;
    throw new KafkaError(ErrorCode.INVALID_PARTITIONS, message);
  }
  if (assignments && assignments.length !== added) {
    const message = `${added} partitions are to be added, but ${assignments.length} are assigned.`;
    throw new KafkaError(ErrorCode.INVALID_REPLICA_ASSIGNMENT, message);
  }
  assignments?.forEach(checkReplicas);
  checkRoom(context.draft, topic.partitionCount, count);
  if (validateOnly) return;
  resizeTopic(context.draft, topic, count);
  context.partitionsChanged += added;
}

export const createPartitions = handler(CreatePartitions, {
  decide({ topics, validateOnly }, context) {
    return {
      results: distinct(topics, ({ name }) => name).map(([wanted, isRepeated]) => ({
        name: wanted.name,
        ...attempt(() => {
          if (isRepeated) invalid('Duplicate topic name.');
          grow(wanted, validateOnly, context);
          return {};
        }),
      })),
    };
  },
});
