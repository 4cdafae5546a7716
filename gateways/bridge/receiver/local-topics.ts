/** The topics that a receiver writes to, made when they are first needed. */
import { LRUCache } from 'lru-cache';
import { succeeded } from '../../../client/admin/outcomes.ts';
import { createPartitions, createTopics } from '../../../client/admin/topics.ts';
import { type Cluster, existing } from '../../../client/cluster.ts';
import { hasCode } from '../../../client/errors.ts';
import { ErrorCode } from '../../../core/protocol/errors.ts';
import { factsOf } from '../parts.ts';
import type { TopicFacts } from '../remote/ports.ts';

const MAX_CACHED = 10_000;
/** Long enough for the partitions that start together to share one look. */
const CACHE_MS = 1000;

export class LocalTopics {
  private readonly cluster: Cluster;
  private readonly looks = new LRUCache<string, Promise<TopicFacts>>({ max: MAX_CACHED, ttl: CACHE_MS });
  /** Of each topic when it was last looked up. */
  private readonly tags = new LRUCache<string, string>({ max: MAX_CACHED });

  constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  /** One that exists keeps its number of partitions. */
  ensure(name: string, partitions: number): Promise<TopicFacts> {
    const look = this.looks.get(name) ?? this.lookUp(name, partitions).then((topic) => this.note(topic));
    this.looks.set(name, look, { noUpdateTTL: true });
    return look;
  }

  /** Adds partitions if it has too few. */
  async widen(name: string, count: number): Promise<void> {
    if ((await this.ensure(name, count)).partitions >= count) return;
    const outcomes = await createPartitions(this.cluster, [{ name, count }]);
    succeeded(outcomes.filter(({ error }) => !hasCode(error, ErrorCode.INVALID_PARTITIONS)));
    this.looks.delete(name);
  }

  /** Whether one has been deleted, or made again, since it was looked up. Throws at once if Wadi is away. */
  async haveChanged(): Promise<boolean> {
    const { topics } = await this.cluster.refresh([...this.tags.keys()]);
    const changed = topics.map(factsOf).filter(({ name, tag }) => this.tags.has(name) && this.tags.get(name) !== tag);
    for (const { name } of changed) this.tags.delete(name);
    return changed.length > 0;
  }

  private note(topic: TopicFacts): TopicFacts {
    this.tags.set(topic.name, topic.tag);
    return topic;
  }

  private async lookUp(name: string, partitions: number): Promise<TopicFacts> {
    const [topic] = (await this.cluster.refresh([name])).topics;
    if (topic.errorCode !== ErrorCode.UNKNOWN_TOPIC_OR_PARTITION) return factsOf(existing(topic));
    const outcomes = await createTopics(this.cluster, [{ name, partitions }]);
    succeeded(outcomes.filter(({ error }) => !hasCode(error, ErrorCode.TOPIC_ALREADY_EXISTS)));
    return factsOf(await this.cluster.topic(name));
  }
}
