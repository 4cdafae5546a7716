/** Where one source partition's records go in Wadi, and what they look like there. */
import { type Log, messageOf } from '../../../core/host.ts';
import { partitionOfKey } from '../../../core/records/murmur2.ts';
import { checkTopicName } from '../../../core/topics/topics.ts';
import type { ReceiverAttributes, TopicBinding } from '../file/attributes.ts';
import { isSkipped, type Message, Refusal } from '../message.ts';
import type { TopicFacts } from '../remote/ports.ts';
import { type SchemaCarrier, SchemaIds } from '../schemas.ts';
import { hasVisited, Stamp } from '../trail.ts';
import type { LocalTopics } from './local-topics.ts';
import { Lane } from './transaction.ts';

export interface RouteParts {
  receiver: ReceiverAttributes;
  topics: LocalTopics;
  carrier?: SchemaCarrier;
  log: Log;
}

interface Target extends TopicFacts {
  lanes: Lane[];
  schemaIds?: SchemaIds;
}

const SOURCE_HEADER = 'k_topic';
/** An expression of a key or a clock can name new topics without end. */
const MAX_TARGETS = 10_000;

export class Route {
  private readonly parts: RouteParts;
  private readonly binding: TopicBinding;
  private readonly source: TopicFacts;
  private readonly stamp: Stamp;
  private readonly targets = new Map<string, Target>();
  /** The name of a record's topic is worked out once, since it may be random. */
  private waiting: { message: Message; name: string } | undefined;

  constructor(parts: RouteParts, binding: TopicBinding, source: TopicFacts) {
    const { loopPreventionEnabled, sourceHeaderEnabled } = parts.receiver;
    const others = sourceHeaderEnabled ? [{ key: SOURCE_HEADER, value: Buffer.from(source.name) }] : [];
    this.parts = parts;
    this.binding = binding;
    this.source = source;
    this.stamp = new Stamp(loopPreventionEnabled ? source.tag : undefined, others);
  }

  /**
   * Makes a record ready for Wadi, in place, and gives its lane, or why it is left out. If something must be looked
   * up first, it gives that to wait for, and is then asked again. Throws `Refusal`.
   */
  direct(message: Message): Lane | Promise<void> | 'looped' | 'skipped' {
    const { localTopic, localKey, partitionScheme, skipRecordList } = this.binding;
    if (isSkipped(skipRecordList, message, this.parts.log)) return 'skipped';
    const name = this.waiting?.message === message ? this.waiting.name : (localTopic?.(message) ?? this.source.name);
    const target = this.targets.get(name);
    if (target && this.parts.receiver.loopPreventionEnabled) {
      if (target.tag === this.source.tag || hasVisited(message.headers, target.tag)) return 'looped';
    }
    const key = localKey ? localKey(message) : message.key;
    if (!target) return this.wait(message, name, this.open(name));
    const learning = target.schemaIds?.translate(message);
    if (learning) return this.wait(message, name, learning);
    message.key = key;
    message.headers = this.stamp.on(message.headers);
    const { partitions, lanes } = target;
    const partition =
      partitionScheme === 'consistent' && key ? partitionOfKey(key, partitions) : message.partition % partitions;
    lanes[partition] ??= new Lane(name, partition);
    return lanes[partition];
  }

  private wait(message: Message, name: string, work: Promise<void>): Promise<void> {
    this.waiting = { message, name };
    return work;
  }

  private async open(name: string): Promise<void> {
    const { binding, source } = this;
    const { topics, carrier } = this.parts;
    try {
      checkTopicName(name);
    } catch (error) {
      throw new Refusal(`localTopic gives ${JSON.stringify(name.slice(0, 300))}. ${messageOf(error)}`);
    }
    if (this.targets.size >= MAX_TARGETS) throw new Refusal(`localTopic has given more than ${MAX_TARGETS} topics`);
    const schemaIds = carrier && new SchemaIds(carrier, [source.name, name], binding, !binding.localKey);
    this.targets.set(name, { ...(await topics.ensure(name, source.partitions)), lanes: [], schemaIds });
  }
}
