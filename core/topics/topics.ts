import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { array, count, NO_UUID, string, uuid } from '../protocol/types.ts';
import { add, counter, raise } from '../state/counters.ts';
import type { Draft } from '../state/draft.ts';
import { type RowOf, table } from '../state/table.ts';
import type { Config } from './configs.ts';
import { MAX_CLUSTER_PARTITIONS, MAX_TOPIC_NAME_LENGTH, MAX_TOPIC_PARTITIONS } from './limits.ts';
import { policyOf } from './policy.ts';

export const Topics = table({
  id: 2,
  keys: ['name'],
  fields: {
    id: uuid,
    /** The log's short name for it. Like the id, it is never used again. */
    number: count,
    partitionCount: count,
    configs: array({ name: string, value: string }),
    /** Differs after any change of its settings, and from every other topic's. */
    revision: count,
  },
});
export type Topic = RowOf<typeof Topics>;

const TopicNames = table({ id: 3, keys: ['id'], fields: { name: string } });

/** The one internal topic. It is no row and has no log, so maintenance never sees it: see `groups/offsets-topic.ts`. */
export const OFFSETS_TOPIC: Topic = {
  name: '__consumer_offsets',
  id: 'Y29uc3VtZXJfb2Zmc2V0cw',
  number: 0,
  partitionCount: 1,
  configs: [{ name: 'cleanup.policy', value: 'compact' }],
  revision: 0,
};

export function isInternal(topic: Topic): boolean {
  return topic === OFFSETS_TOPIC;
}

/** Every topic that clients can see. */
export function allTopics(draft: Draft): Topic[] {
  return [...draft.all(Topics), OFFSETS_TOPIC];
}

/** How a request names a topic: by id where its version has one, or else by name. */
export interface TopicRef {
  name: string | null;
  topicId?: string;
}

export function isById(ref: TopicRef): boolean {
  return ref.topicId !== undefined && ref.topicId !== NO_UUID;
}

export function findTopic(draft: Draft, ref: TopicRef): Topic | undefined {
  if (ref.topicId === OFFSETS_TOPIC.id) return OFFSETS_TOPIC;
  const name = isById(ref) ? draft.get(TopicNames, ref.topicId as string)?.name : ref.name;
  if (name === OFFSETS_TOPIC.name) return OFFSETS_TOPIC;
  return name ? draft.get(Topics, name) : undefined;
}

export function hasPartition(topic: Topic, index: number): boolean {
  return index >= 0 && index < topic.partitionCount;
}

export function indexesOf(topic: Topic): number[] {
  return Array.from({ length: topic.partitionCount }, (_, index) => index);
}

/** Throws INVALID_TOPIC_EXCEPTION. */
export function checkTopicName(name: string): void {
  if (name.length <= MAX_TOPIC_NAME_LENGTH && /^[\w.-]+$/.test(name) && name !== '.' && name !== '..') return;
  throw new KafkaError(
    ErrorCode.INVALID_TOPIC_EXCEPTION,
    `Topic name is invalid: it must be 1 to ${MAX_TOPIC_NAME_LENGTH} ASCII letters, digits, '.', '_' and '-', and not '.' or '..'`,
  );
}

/** Throws unless a topic may grow from one number of partitions to another. */
export function checkRoom(draft: Draft, from: number, to: number): void {
  if (to > MAX_TOPIC_PARTITIONS) {
    throw new KafkaError(ErrorCode.POLICY_VIOLATION, `A topic has at most ${MAX_TOPIC_PARTITIONS} partitions.`);
  }
  if (counter(draft, 'partitionCount') + to - from > MAX_CLUSTER_PARTITIONS) {
    throw new KafkaError(ErrorCode.POLICY_VIOLATION, `A cluster has at most ${MAX_CLUSTER_PARTITIONS} partitions.`);
  }
}

/** Gives a topic new settings, which must have been checked. */
export function configureTopic(draft: Draft, topic: Topic, configs: Config[]): Topic {
  raise(draft, 'topicsConfiguredAt', draft.position + 1);
  const configured = draft.put(Topics, { ...topic, configs, revision: add(draft, 'topicRevision', 1) });
  if (policyOf(configured).compacts) raise(draft, 'compactionConfiguredAt', draft.position + 1);
  return configured;
}

export function resizeTopic(draft: Draft, topic: Topic, partitionCount: number): Topic {
  add(draft, 'partitionCount', partitionCount - topic.partitionCount);
  return draft.put(Topics, { ...topic, partitionCount });
}

/** The name, the size and the settings must have been checked. */
export function createTopic(draft: Draft, name: string, partitionCount: number, configs: Config[]): Topic {
  const empty = { ...Topics.blank, name, id: draft.newId(), number: add(draft, 'topicNumber', 1) };
  draft.put(TopicNames, empty);
  return configureTopic(draft, resizeTopic(draft, empty, partitionCount), configs);
}

/** Its offsets are kept by its id, so they are out of reach at once; maintenance removes them and its bytes. */
export function deleteTopic(draft: Draft, topic: Topic): void {
  resizeTopic(draft, topic, 0);
  draft.delete(Topics, topic);
  draft.delete(TopicNames, topic);
  draft.log.events.droppedTopics.push(topic.number);
}
