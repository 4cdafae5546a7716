import { buryOffsetsOf } from '../groups/offsets.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { DeleteTopics } from '../protocol/messages/delete-topics.ts';
import { NO_UUID } from '../protocol/types.ts';
import { deleteTopic, isById, type Topic, type TopicRef } from '../topics/topics.ts';
import { type Context, topicOrThrow } from './context.ts';
import { attempt, handler, repeated } from './handler.ts';

function remove(ref: TopicRef, context: Context): Topic {
  if (isById(ref) === (ref.name !== null)) {
    throw new KafkaError(ErrorCode.INVALID_REQUEST, 'Give either the name or the id of a topic.');
  }
  const { name } = topicOrThrow(context.topic(isById(ref) ? ref : { name: ref.name }, 'Describe'));
  const topic = topicOrThrow(context.topic({ name }, 'Delete'));
  deleteTopic(context.draft, topic);
  context.partitionsChanged += topic.partitionCount;
  return topic;
}

export const deleteTopics = handler(DeleteTopics, {
  decide({ topics, topicNames }, context) {
    const refs = [...topics, ...topicNames.map((name) => ({ name, topicId: NO_UUID }))];
    const keyOf = ({ name, topicId }: TopicRef): string => `${topicId}${name}`;
    const twice = repeated(refs.map(keyOf));
    const deleted: Topic[] = [];
    const responses = [...new Map(refs.map((ref) => [keyOf(ref), ref]))].map(([key, ref]) => ({
      ...ref,
      ...attempt(() => {
        if (twice.has(key)) throw new KafkaError(ErrorCode.INVALID_REQUEST, 'Duplicate topic.');
        const topic = remove(ref, context);
        deleted.push(topic);
        return { name: topic.name, topicId: topic.id };
      }),
    }));
    buryOffsetsOf(context.draft, deleted);
    return { responses };
  },
});
