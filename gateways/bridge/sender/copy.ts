/** Copies one queue to one remote topic, for as long as this process's share of the queue stands. */
import type { Cluster } from '../../../client/cluster.ts';
import type { GroupMember } from '../../../client/group.ts';
import { PartitionReader, type ReadBatch } from '../../../client/reader.ts';
import type { Log } from '../../../core/host.ts';
import type { QueueBinding, SenderAttributes } from '../file/attributes.ts';
import { isSkipped, type Message, Refusal, refusalAt } from '../message.ts';
import type { TopicFacts } from '../remote/ports.ts';
import type { SchemaIds } from '../schemas.ts';
import { hasVisited, Stamp } from '../trail.ts';
import type { Rounds } from './rounds.ts';

export interface CopyParts {
  sender: SenderAttributes;
  binding: QueueBinding;
  cluster: Cluster;
  log: Log;
  member: GroupMember;
  queue: TopicFacts;
  target: TopicFacts;
  rounds: Rounds;
  partitionOf(message: Message): number;
  schemaIds?: SchemaIds;
  /** Told where each partition ends. */
  ends: Map<number, number>;
  /** Goes with each position. */
  metadata: string;
  /** Whether to finish the round and return. */
  isOver(): boolean;
}

/** While more records are at hand, a round goes on filling for this long, whatever the sender's delay. */
const ROUND_MS = 200;
/** Each commit is a write to Wadi's store. */
const COMMIT_MS = 1000;
const FETCH_BYTES = 4 * 1024 * 1024;

export class QueueCopy {
  private readonly parts: CopyParts;
  private readonly stamp: Stamp;
  private readonly committed: Map<number, number>;
  private committing: Promise<void> | undefined;
  private committedAtMs = 0;

  constructor(parts: CopyParts) {
    this.parts = parts;
    this.stamp = new Stamp(parts.sender.loopPreventionEnabled ? parts.queue.tag : undefined);
    this.committed = new Map(parts.rounds.acknowledged);
  }

  /** However it ends, it first tries to commit what was acknowledged. */
  async run(): Promise<void> {
    const { cluster, queue, rounds, binding } = this.parts;
    const reader = new PartitionReader(cluster, { maxBytes: FETCH_BYTES, cursors: true });
    for (const [partition, offset] of rounds.acknowledged) reader.assign({ topic: queue.name, partition, offset });
    // A poll may wait for as long as Wadi is away.
    const watch = setInterval(() => this.parts.isOver() && reader.close(), ROUND_MS);
    let isRefused = false;
    try {
      await this.copy(reader);
    } catch (error) {
      isRefused = error instanceof Refusal;
      throw error;
    } finally {
      clearInterval(watch);
      reader.close();
      await this.committing;
      if (binding.ackMode !== 'none' || isRefused) await this.commit(rounds.acknowledged).catch(() => {});
    }
  }

  private async copy(reader: PartitionReader): Promise<void> {
    const { rounds, sender, binding, isOver } = this.parts;
    while (!isOver()) {
      const batches = await this.poll(reader);
      const isAtMostOnce = binding.ackMode === 'none';
      if (isAtMostOnce) await this.commit(new Map(batches.map(({ partition, nextOffset }) => [partition, nextOffset])));
      for (const batch of batches) await this.send(batch);
      if ((rounds.ageMs ?? Infinity) >= Math.max(ROUND_MS, sender.batchDelay)) await rounds.finish();
      if (!isAtMostOnce) this.commitSoon();
    }
    await rounds.finish();
  }

  /** Ends the round meanwhile, if its delay passes with nothing to add to it. */
  private async poll(reader: PartitionReader): Promise<ReadBatch[]> {
    const { rounds, sender } = this.parts;
    const polled = reader.poll();
    if (rounds.ageMs === undefined) return polled;
    let timer: NodeJS.Timeout | undefined;
    const delayMs = Math.max(0, sender.batchDelay - rounds.ageMs);
    const late = new Promise<undefined>((resolve) => {
      timer = setTimeout(resolve, delayMs, undefined);
    });
    if (!(await Promise.race([polled, late]).finally(() => clearTimeout(timer)))) await rounds.finish();
    return polled;
  }

  private async send({ topic, partition, unread, nextOffset, endOffset }: ReadBatch): Promise<void> {
    this.parts.ends.set(partition, endOffset);
    const { rounds, sender, binding, queue, target, schemaIds, partitionOf } = this.parts;
    const { cursor, fromOffset = 0 } = unread ?? {};
    while (cursor?.next()) {
      const { offset, timestamp } = cursor;
      if (offset < fromOffset) continue;
      const [key, headers] = [cursor.key(), cursor.headers()];
      if (sender.loopPreventionEnabled && (queue.tag === target.tag || hasVisited(headers, target.tag))) {
        rounds.pass(partition, offset + 1, 1);
        continue;
      }
      const message: Message = { topic, partition, offset, timestamp, key, value: cursor.value(), headers };
      if (isSkipped(binding.skipRecordList, message, this.parts.log)) {
        rounds.pass(partition, offset + 1);
        continue;
      }
      try {
        const newKey = binding.remoteKey ? binding.remoteKey(message) : key;
        for (let wait = schemaIds?.translate(message); wait; wait = schemaIds?.translate(message)) await wait;
        message.key = newKey;
        message.headers = this.stamp.on(headers);
      } catch (error) {
        await rounds.finish();
        throw error instanceof Refusal ? refusalAt(message, error.message) : error;
      }
      const wait = rounds.send(message, partitionOf(message));
      if (wait) await wait;
    }
    rounds.pass(partition, nextOffset);
  }

  /** A failure only leaves more to be sent twice. If the share has lapsed, the heartbeats say so. */
  private commitSoon(): void {
    if (this.committing || Date.now() - this.committedAtMs < COMMIT_MS) return;
    this.committing = this.commit(this.parts.rounds.acknowledged)
      .catch(() => {})
      .finally(() => {
        this.committing = undefined;
      });
  }

  private async commit(positions: ReadonlyMap<number, number>): Promise<void> {
    const { queue, member, metadata } = this.parts;
    const moved = [...positions].filter(([partition, offset]) => this.committed.get(partition) !== offset);
    if (moved.length === 0) return;
    this.committedAtMs = Date.now();
    await member.commit(moved.map(([partition, offset]) => ({ topic: queue.name, partition, offset, metadata })));
    for (const [partition, offset] of moved) this.committed.set(partition, offset);
  }
}
