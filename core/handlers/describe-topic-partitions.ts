/** Metadata in pages, by topic name and then partition. It never creates a topic. */
import type { ResponseInit } from '../protocol/api.ts';
import { ErrorCode } from '../protocol/errors.ts';
import { DescribeTopicPartitions } from '../protocol/messages/describe-topic-partitions.ts';
import { allTopics, checkTopicName, isInternal } from '../topics/topics.ts';
import { placementOf } from './brokers.ts';
import { attempt, handler } from './handler.ts';

type Described = NonNullable<ResponseInit<typeof DescribeTopicPartitions>['topics']>[number];

const MAX_PAGE_PARTITIONS = 2000;

export const describeTopicPartitions = handler(DescribeTopicPartitions, {
  decide({ topics: asked, responsePartitionLimit, cursor }, context) {
    const visible = (): { name: string }[] =>
      allTopics(context.draft).filter(({ name }) => context.may('Describe', 'Topic', name));
    const names = [...new Set((asked.length > 0 ? asked : visible()).map(({ name }) => name))].sort();
    if (cursor && (cursor.partitionIndex < 0 || (asked.length > 0 && !names.includes(cursor.topicName)))) {
      return { topics: asked.map(({ name }) => ({ name, errorCode: ErrorCode.INVALID_REQUEST })) };
    }
    const topics: Described[] = [];
    let left = Math.max(1, Math.min(responsePartitionLimit, MAX_PAGE_PARTITIONS));
    for (const name of names.filter((candidate) => candidate >= (cursor?.topicName ?? ''))) {
      if (left === 0) return { topics, nextCursor: { topicName: name, partitionIndex: 0 } };
      const topic = context.topic({ name }, 'Describe');
      if (typeof topic === 'number') {
        const invalid = topic === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION && attempt(() => checkTopicName(name));
        const topicAuthorizedOperations = context.allowedOn('Topic', name) || undefined;
        topics.push({ name, errorCode: invalid ? invalid.errorCode : topic, topicAuthorizedOperations });
        continue;
      }
      const first = name === cursor?.topicName ? cursor.partitionIndex : 0;
      const count = Math.max(0, Math.min(left, topic.partitionCount - first));
      const partitions = Array.from({ length: count }, (_, at) => ({
        ...placementOf(context, topic, first + at),
        eligibleLeaderReplicas: [],
        lastKnownElr: [],
      }));
      topics.push({
        name,
        topicId: topic.id,
        isInternal: isInternal(topic),
        partitions,
        topicAuthorizedOperations: context.allowedOn('Topic', name),
      });
      if (first + count < topic.partitionCount)
        return { topics, nextCursor: { topicName: name, partitionIndex: first + count } };
      left -= count;
    }
    return { topics };
  },
});
