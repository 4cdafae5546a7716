import { buryOffsetsOf } from '../groups/offsets.ts';
import { DeleteTopics } from '../protocol/messages/delete-topics.ts';
import { NO_UUID } from '../protocol/types.ts';
import { deleteTopic, isById, type Topic, type TopicRef } from '../topics/topics.ts';
import { type Context, topicOrThrow } from './context.ts';
import { attempt, distinct, handler, invalid } from './handler.ts';

function deletable(ref: TopicRef, isRepeated: boolean, context: Context): Topic {
  if (isById(ref) === (ref.name !== null)) invalid('Give either the name or the id of a topic.');
  if (isRepeated) invalid('The topic is given twice.');
  const { name } = topicOrThrow(context.topic(isById(ref) ? ref : { name: ref.name }, 'Describe'));
  return topicOrThrow(context.topic({ name }, 'Delete'));
}

export const deleteTopics = handler(DeleteTopics, {
  decide({ topics, topicNames }, context) {
    const { draft } = context;
    const refs = [...topics, ...topicNames.map((name) => ({ name, topicId: NO_UUID }))];
    const found = distinct(refs, ({ name, topicId }) => `${topicId}${name}`).map(([ref, isRepeated]) => ({
      ref,
      result: attempt(() => deletable(ref, isRepeated, context)),
    }));
    const refused = found.flatMap(({ ref, result }) => ('errorCode' in result ? { ...ref, ...result } : []));
    const allowed = found.flatMap(({ result }) => ('errorCode' in result ? [] : result));
    const deleted: Topic[] = [];
    const others = distinct(allowed, ({ id }) => id).map(([topic, isRepeated]) => ({
      name: topic.name,
      topicId: topic.id,
      ...attempt(() => {
        if (isRepeated) invalid('The topic is given both by its name and by its id.');
        deleteTopic(draft, topic);
        context.partitionsChanged += topic.partitionCount;
        deleted.push(topic);
        return {};
      }),
    }));
    buryOffsetsOf(draft, deleted);
    return { responses: [...refused, ...others] };
  },
});
