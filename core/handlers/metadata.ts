/** Unlike Kafka, a topic that is created by asking for it is usable in the same reply. */

import type { RequestOf, ResponseInit } from '../protocol/api.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { Metadata } from '../protocol/messages/metadata.ts';
import { requireRoom } from '../state/room.ts';
import {
  allTopics,
  checkRoom,
  checkTopicName,
  createTopic,
  indexesOf,
  isById,
  isInternal,
  type Topic,
} from '../topics/topics.ts';
import { brokersOf, CONTROLLER_ID, placementOf } from './brokers.ts';
import type { Context } from './context.ts';
import { attempt, handler } from './handler.ts';

type Request = RequestOf<typeof Metadata>;
type Described = NonNullable<ResponseInit<typeof Metadata>['topics']>[number];

function rightsOn(name: string | null, request: Request, context: Context): Described {
  if (name === null || !request.includeTopicAuthorizedOperations || !context.may('Describe', 'Topic', name)) return {};
  return { topicAuthorizedOperations: context.allowedOn('Topic', name) };
}

function describe(topic: Topic, request: Request, context: Context): Described {
  context.draft.spend(topic.partitionCount);
  const partitions = indexesOf(topic).map((index) => placementOf(context, topic, index));
  return {
    name: topic.name,
    topicId: topic.id,
    isInternal: isInternal(topic),
    partitions,
    ...rightsOn(topic.name, request, context),
  };
}

function lookUp(ref: NonNullable<Request['topics']>[number], request: Request, context: Context): Topic {
  const { draft, settings } = context;
  const topic = context.topic(isById(ref) ? ref : { name: ref.name }, 'Describe');
  if (typeof topic !== 'number') return topic;
  if (topic !== ErrorCode.UNKNOWN_TOPIC_OR_PARTITION) throw new KafkaError(topic);
  const name = ref.name ?? '';
  checkTopicName(name);
  if (!request.allowAutoTopicCreation || !settings.autoCreateTopicsEnable) throw new KafkaError(topic);
  if (!context.may('Create', 'Cluster')) context.require('Create', 'Topic', name);
  checkRoom(draft, 0, settings.numPartitions);
  requireRoom(context);
  return createTopic(draft, name, settings.numPartitions, []);
}

export const metadata = handler(Metadata, {
  decide(request, context) {
    const refs = request.topics?.some(isById) ? request.topics.filter(isById) : request.topics;
    const asked = context.version === 0 && refs?.length === 0 ? null : refs;
    const topics: Described[] = asked
      ? [...new Map(asked.map((ref) => [isById(ref) ? `#${ref.topicId}` : ref.name, ref])).values()].map((ref) => ({
          ...ref,
          ...rightsOn(ref.name, request, context),
          ...attempt(() => describe(lookUp(ref, request, context), request, context)),
        }))
      : allTopics(context.draft)
          .filter(({ name }) => context.may('Describe', 'Topic', name))
          .map((topic) => describe(topic, request, context));
    if (topics.every(({ errorCode }) => !errorCode)) context.lease();
    return {
      brokers: brokersOf(context),
      clusterId: context.cluster.identity.clusterId,
      controllerId: CONTROLLER_ID,
      topics,
      clusterAuthorizedOperations: request.includeClusterAuthorizedOperations
        ? context.allowedOn('Cluster')
        : undefined,
    };
  },
});
