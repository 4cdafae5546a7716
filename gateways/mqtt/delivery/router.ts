/** Hands records to the backlogs of the subscriptions that match them, and keeps the retained messages. */
import { groupBy } from '../../../client/partitions.ts';
import type { Log } from '../../../core/host.ts';
import { asBuffer } from '../../../core/protocol/bytes.ts';
import type { KafkaRecord } from '../../../core/records/cursor.ts';
import { hasExpired, type Message, messageFrom, unknownVersionOf } from '../log/message.ts';
import type { Mapping } from '../mapping.ts';
import { isTopicName } from '../protocol/topics.ts';
import { Trie } from '../protocol/trie.ts';
import { type Backlog, isBefore, type Subscription } from './backlog.ts';

export class Router {
  readonly subscriptions = new Trie<Subscription>();
  private readonly mapping: Mapping;
  private readonly log: Log;
  private readonly retained = new Map<string, Message>();
  private readonly retainedTopics = new Trie<string>();

  constructor(mapping: Mapping, log: Log) {
    this.mapping = mapping;
    this.log = log;
  }

  /** New records go to all who are not behind; old ones go to `riders`, from which those that fill up are removed. */
  route(kafkaTopic: string, partition: string, records: readonly KafkaRecord[], riders?: Set<Backlog>): void {
    if (this.subscriptions.isEmpty) return;
    const isDue = (backlog: Backlog, offset: number): boolean =>
      riders ? riders.has(backlog) && offset >= (backlog.behind.get(partition) ?? 0) : !backlog.behind.has(partition);
    for (const record of records) {
      if (riders?.size === 0) return;
      const topic = this.mapping.toMqtt(kafkaTopic, record.key);
      if (topic === undefined) continue;
      const matches = this.subscriptions.matching(topic).filter(({ backlog }) => isDue(backlog, record.offset));
      if (matches.length === 0) continue;
      const message = messageFrom(topic, partition, record);
      if (hasExpired(message)) continue;
      for (const [backlog, own] of groupBy(matches, (subscription) => subscription.backlog)) {
        if (!backlog.offer(message, own)) riders?.delete(backlog);
      }
    }
  }

  takeRetained(partition: string, records: readonly KafkaRecord[]): void {
    for (const record of records) {
      const topic = record.key ? asBuffer(record.key).toString() : '';
      if (!isTopicName(topic)) continue;
      const version = unknownVersionOf(record);
      if (version !== undefined) this.log('error', 'a retained message needs a newer Wadi', { topic, version });
      if (record.value?.length && version === undefined) this.retain(messageFrom(topic, partition, record));
      else if (this.retained.delete(topic)) this.retainedTopics.delete(topic, topic);
    }
  }

  /** In order. */
  retainedTopicsOf(filter: string): string[] {
    return this.retainedTopics.matchedBy(filter).sort();
  }

  retainedOn(topic: string): Message | undefined {
    return this.retained.get(topic);
  }

  private retain(message: Message): void {
    const { topic, origin } = message;
    this.retained.set(topic, message);
    this.retainedTopics.add(topic, topic);
    // Whoever subscribed between a publish and its retained copy would otherwise get neither.
    for (const subscription of this.subscriptions.matching(topic)) {
      if (origin && isBefore(origin, subscription.since))
        subscription.backlog.subscriber.missed?.(message, subscription);
    }
  }
}
