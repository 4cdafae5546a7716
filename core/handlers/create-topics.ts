/** Any replication factor, and any brokers in an assignment, are accepted: the store replicates. */

import type { RequestOf, ResponseInit } from '../protocol/api.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { CreateTopics } from '../protocol/messages/create-topics.ts';
import { requireRoom } from '../state/room.ts';
import { checkedTopicConfigs } from '../topics/configs.ts';
import { checkRoom, checkTopicName, createTopic, findTopic } from '../topics/topics.ts';
import { checkReplicas } from './brokers.ts';
import { topicConfigurable } from './configurable.ts';
import type { Context } from './context.ts';
import { configEntries } from './describe-configs.ts';
import { attempt, distinct, handler, invalid } from './handler.ts';

type Wanted = RequestOf<typeof CreateTopics>['topics'][number];
type Created = NonNullable<ResponseInit<typeof CreateTopics>['topics']>[number];

function partitionCountOf({ numPartitions, replicationFactor, assignments }: Wanted, context: Context): number {
  if (assignments.length > 0) {
    if (numPartitions !== -1 || replicationFactor !== -1) {
      throw new KafkaError(
        ErrorCode.INVALID_REQUEST,
        'With an assignment, partitions and replication factor must be -1.',
      );
    }
    const indexes = assignments.map(({ partitionIndex }) => partitionIndex).sort((a, b) => a - b);
    if (indexes.some((index, at) => index !== at)) {
      throw new KafkaError(ErrorCode.INVALID_REPLICA_ASSIGNMENT, 'Partitions must count up from 0.');
    }
    assignments.forEach(checkReplicas);
    return assignments.length;
  }
  if (replicationFactor === 0 || replicationFactor < -1) {
    throw new KafkaError(
      ErrorCode.INVALID_REPLICATION_FACTOR,
      'Replication factor must be above 0, or -1 for the default.',
    );
  }
  if (numPartitions === 0 || numPartitions < -1) {
    throw new KafkaError(ErrorCode.INVALID_PARTITIONS, 'Number of partitions must be above 0, or -1 for the default.');
  }
  return numPartitions === -1 ? context.settings.numPartitions : numPartitions;
}

function create(wanted: Wanted, validateOnly: boolean, context: Context): Created {
  const { draft } = context;
  const { name } = wanted;
  if (!context.may('Create', 'Cluster')) context.require('Create', 'Topic', name);
  checkTopicName(name);
  if (findTopic(draft, { name }))
    throw new KafkaError(ErrorCode.TOPIC_ALREADY_EXISTS, `Topic '${name}' already exists.`);
  const configs = checkedTopicConfigs(wanted.configs);
  const numPartitions = partitionCountOf(wanted, context);
  checkRoom(draft, 0, numPartitions);
  requireRoom(context);
  if (!validateOnly) context.partitionsChanged += numPartitions;
  const topicId = validateOnly ? draft.newId() : createTopic(draft, name, numPartitions, configs).id;
  if (!context.may('DescribeConfigs', 'Topic', name)) {
    return { topicId, topicConfigErrorCode: ErrorCode.TOPIC_AUTHORIZATION_FAILED };
  }
  const entries = configEntries(topicConfigurable(configs));
  draft.spend(entries.length);
  return { topicId, numPartitions, replicationFactor: 1, configs: entries };
}

export const createTopics = handler(CreateTopics, {
  decide({ topics, validateOnly }, context) {
    return {
      topics: distinct(topics, ({ name }) => name).map(([wanted, isRepeated]) => ({
        name: wanted.name,
        errorMessage: null,
        ...attempt(() => {
          if (isRepeated) invalid('Duplicate topic name.');
          return create(wanted, validateOnly, context);
        }),
      })),
    };
  },
});
