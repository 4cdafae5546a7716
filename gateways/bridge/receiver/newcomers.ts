/**
 * Tells the topics that a binding found when it first ran, to which `initialOffset` applies, from those that came later.
 * All of a later topic's records are new, and any offset of the remote group's belongs to an earlier topic of its name.
 *
 * Once the first topics all have positions, a mark in Wadi says so: from then on, and in every process, a topic without
 * a position is a later one.
 */
import { createHash } from 'node:crypto';
import { Cluster } from '../../../client/cluster.ts';
import { commitOffsets, committedOffsets } from '../../../client/offsets.ts';
import type { TopicFacts } from '../remote/ports.ts';
import { POSITIONS_TOPIC, positionsGroup, RENEW_MS } from './positions.ts';

export class Newcomers {
  private readonly cluster: Cluster;
  private readonly receiver: string;
  private readonly group: string;
  private firstTags: Set<string> | undefined;
  /** Those of the first topics that are not yet known to have their positions. */
  private unsettled: TopicFacts[] = [];
  private markedAtMs = 0;
  private marking: Promise<void> | undefined;

  constructor(cluster: Cluster, receiver: string, topicName: string) {
    this.cluster = cluster;
    this.receiver = receiver;
    this.group = `wadi-bridge.rx.${receiver}.${createHash('sha256').update(topicName).digest('hex').slice(0, 12)}`;
  }

  /** Told of the binding's topics at each look. */
  see(topics: readonly TopicFacts[]): void {
    const present = new Set(topics.map(({ tag }) => tag));
    this.unsettled = this.firstTags ? this.unsettled.filter(({ tag }) => present.has(tag)) : [...topics];
    this.firstTags ??= present;
  }

  /** For a topic of which a partition has no position. */
  async includes({ tag }: TopicFacts): Promise<boolean> {
    return this.firstTags?.has(tag) === false || (await committedOffsets(this.cluster, this.group)).length > 0;
  }

  /** Leaves the mark as soon as it may, and keeps it from expiring. A failure is left to the next call. */
  async mark(): Promise<void> {
    if (!this.firstTags || Date.now() - this.markedAtMs < RENEW_MS) return;
    this.marking ??= this.tryToMark()
      .catch(() => {})
      .finally(() => {
        this.marking = undefined;
      });
    await this.marking;
  }

  private async tryToMark(): Promise<void> {
    // Wadi closes a connection whose commit may have been overtaken by another process's, so it gets one of its own.
    const own = new Cluster(this.cluster.config);
    try {
      for (const topic of this.unsettled) {
        const positions = await committedOffsets(this.cluster, positionsGroup(this.receiver, topic), { stable: false });
        if (positions.length < topic.partitions) return;
        this.unsettled = this.unsettled.filter((other) => other !== topic);
      }
      await commitOffsets(own, this.group, [{ topic: POSITIONS_TOPIC, partition: 0, offset: 0, metadata: 'v1' }]);
      this.markedAtMs = Date.now();
    } finally {
      own.close();
    }
  }
}
