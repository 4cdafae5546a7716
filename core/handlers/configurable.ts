/** The things that have settings. A broker's are set by flags and variables, so here they are read-only. */

import { GROUP_CONFIGS, GroupConfigs } from '../groups/configs.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { checkName } from '../security/limits.ts';
import { requireRoom } from '../state/room.ts';
import { type ConfigDefinition, flag, int } from '../topics/config-types.ts';
import {
  type Config,
  checkedConfigs,
  checkedTopicConfigs,
  TOPIC_CONFIGS,
  topicConfigDefinition,
} from '../topics/configs.ts';
import { brokerSynonymOf } from '../topics/synonyms.ts';
import { checkTopicName, configureTopic } from '../topics/topics.ts';
import { MAX_TRANSACTION_TIMEOUT_MS } from '../transactions/transactions.ts';
import { type Context, topicOrThrow } from './context.ts';

export const ConfigResource = { topic: 2, broker: 4, group: 32 } as const;
export const ConfigSource = { topic: 1, staticBroker: 4, default: 5, group: 8 } as const;

export type NewConfigs = readonly { name: string; value: string | null }[];

export interface Configurable {
  /** The settings that are reported even where they are not set. */
  names: Iterable<string>;
  definitionOf(name: string): ConfigDefinition | undefined;
  /** The broker setting that a default is said to come from. */
  synonymOf(name: string): string | undefined;
  own: readonly Config[];
  /** Where `own` is said to come from. */
  source: number;
  /** Checks a whole new set of settings, and returns what stores it. */
  prepare(configs: NewConfigs): () => void;
}

export function topicConfigurable(own: readonly Config[]): Omit<Configurable, 'prepare'> {
  return {
    names: TOPIC_CONFIGS.keys(),
    definitionOf: topicConfigDefinition,
    synonymOf: brokerSynonymOf,
    own,
    source: ConfigSource.topic,
  };
}

const BROKER_SYNONYMS = [...TOPIC_CONFIGS].flatMap(([name, definition]) => {
  const synonym = brokerSynonymOf(name);
  return synonym ? [[synonym, definition] as const] : [];
});

function broker(name: string, { settings }: Context): Configurable {
  const definitions = new Map(
    Object.entries({
      'auto.create.topics.enable': flag(settings.autoCreateTopicsEnable),
      'default.replication.factor': int(1, 1),
      'delete.topic.enable': flag(true),
      'group.initial.rebalance.delay.ms': int(settings.groupInitialRebalanceDelay, 0),
      ...Object.fromEntries(BROKER_SYNONYMS),
      'log.retention.ms': TOPIC_CONFIGS.get('retention.ms'),
      'num.partitions': int(settings.numPartitions, 1),
      'offsets.retention.minutes': int(Math.ceil(settings.offsetsRetention / 60_000), 1),
      'transaction.max.timeout.ms': int(MAX_TRANSACTION_TIMEOUT_MS, 1),
    }),
  );
  return {
    // No name means the defaults that were changed at run time, of which there are none.
    names: name === '' ? [] : definitions.keys(),
    definitionOf: (key) => definitions.get(key),
    synonymOf: (key) => key,
    own: [],
    source: ConfigSource.staticBroker,
    prepare(configs) {
      if (configs.length === 0) return () => {};
      throw new KafkaError(
        ErrorCode.INVALID_CONFIG,
        "A broker's settings cannot be changed while it runs: set them on a topic, or by flags.",
      );
    },
  };
}

export function findConfigurable(
  { resourceType, resourceName: name }: { resourceType: number; resourceName: string },
  operation: 'DescribeConfigs' | 'AlterConfigs',
  context: Context,
): Configurable {
  const { draft } = context;
  if (resourceType === ConfigResource.broker) {
    context.require(operation, 'Cluster');
    if (!/^\d*$/.test(name)) throw new KafkaError(ErrorCode.INVALID_REQUEST, 'A broker is named by its id.');
    return broker(name, context);
  }
  if (resourceType === ConfigResource.group) {
    context.require(operation, 'Group', name);
    if (name === '') throw new KafkaError(ErrorCode.INVALID_REQUEST, 'The group name is empty.');
    const definitionOf = (key: string): ConfigDefinition | undefined => GROUP_CONFIGS.get(key);
    const prepare = (configs: NewConfigs): (() => void) => {
      checkName(name, 'group id');
      if (configs.length > 0) requireRoom(context);
      const row = { groupId: name, configs: checkedConfigs(configs, definitionOf, 'group') };
      return () => (configs.length > 0 ? draft.put(GroupConfigs, row) : draft.delete(GroupConfigs, row));
    };
    return {
      names: GROUP_CONFIGS.keys(),
      definitionOf,
      synonymOf: (key) => `group.${key}`,
      own: draft.get(GroupConfigs, name)?.configs ?? [],
      source: ConfigSource.group,
      prepare,
    };
  }
  if (resourceType !== ConfigResource.topic)
    throw new KafkaError(ErrorCode.INVALID_REQUEST, 'Unsupported resource type.');
  context.require(operation, 'Topic', name);
  if (name === '' && operation === 'AlterConfigs')
    throw new KafkaError(ErrorCode.INVALID_REQUEST, 'The topic name is empty.');
  checkTopicName(name);
  const found = context.topic({ name }, operation);
  if (found === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION)
    throw new KafkaError(found, `The topic '${name}' does not exist.`);
  const topic = topicOrThrow(found);
  const prepare = (configs: NewConfigs): (() => void) => {
    const checked = checkedTopicConfigs(configs);
    if (checked.length > 0) requireRoom(context, ErrorCode.POLICY_VIOLATION, false);
    return () => configureTopic(draft, topic, checked);
  };
  return { ...topicConfigurable(topic.configs), prepare };
}
