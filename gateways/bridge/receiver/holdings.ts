/** The partitions that the group has given to this process: takes each, copies it, and takes it anew after a failure. */
import type { Cluster } from '../../../client/cluster.ts';
import { committedOffsets } from '../../../client/offsets.ts';
import { groupBy, type PartitionOffset, partitionName, type TopicPartition } from '../../../client/partitions.ts';
import { messageOf } from '../../../core/host.ts';
import { Compression } from '../../../core/records/compression/index.ts';
import { Bell, retryMs } from '../bell.ts';
import type { TopicBinding } from '../file/attributes.ts';
import { firstPartitionsOf, positionMetadata } from '../first-partitions.ts';
import { discarded } from '../garbage.ts';
import { type Message, payloadBytes, refusalAt } from '../message.ts';
import type { Source, Span, TopicFacts } from '../remote/ports.ts';
import type { Tally } from '../status.ts';
import { type Lessons, PartitionCopy } from './copy.ts';
import type { Newcomers } from './newcomers.ts';
import { firstOffset, POSITIONS_TOPIC, type Position, positionsGroup } from './positions.ts';
import { Route, type RouteParts } from './route.ts';
import { BatchRefusal, TransactionWriter } from './transaction.ts';

export interface Bound {
  binding: TopicBinding;
  tally: Tally;
  newcomers: Newcomers;
  /** Why it has stopped for good. */
  stopped?: string;
}

export interface Holding extends TopicPartition {
  bound: Bound;
  lessons: Lessons;
  /** The tag of the topic when it was last taken. */
  tag?: string;
  copy?: PartitionCopy;
  /** Whether the source's records for it are those of `copy`. */
  isReading: boolean;
  /** As last known. */
  offset?: number;
  lag: number;
  fault?: string;
  failures: number;
  /** When to take it. */
  dueAtMs: number;
}

export interface HoldingsParts extends RouteParts {
  cluster: Cluster;
}

/** Just under the default `max.message.bytes`. */
const BATCH_BYTES = 1_000_000;
/** Of records on their way to Wadi. Past it, nothing more is read. */
const BUFFER_BYTES = 16 * 1024 * 1024;
const IDLE_MS = 1000;
const NEVER = Number.POSITIVE_INFINITY;

export class Holdings {
  private readonly parts: HoldingsParts;
  private readonly source: Source;
  private readonly byTopic = new Map<string, Map<number, Holding>>();
  private readonly starts: Holding[] = [];
  private readonly running = new Set<Promise<void>>();
  private readonly takeBell = new Bell();
  private readonly roomBell = new Bell();
  private heldBytes = 0;
  private isClosed = false;

  constructor(parts: HoldingsParts, source: Source) {
    this.parts = parts;
    this.source = source;
  }

  get all(): Holding[] {
    return [...this.byTopic.values()].flatMap((partitions) => [...partitions.values()]);
  }

  add({ topic, partition }: TopicPartition, bound: Bound): void {
    this.remove({ topic, partition });
    const holding = { topic, partition, bound, lessons: { batchBytes: BATCH_BYTES } };
    const partitions = this.byTopic.get(topic) ?? new Map<number, Holding>();
    this.byTopic.set(
      topic,
      partitions.set(partition, { ...holding, isReading: false, lag: 0, failures: 0, dueAtMs: 0 }),
    );
    this.takeBell.ring();
  }

  remove({ topic, partition }: TopicPartition): void {
    const partitions = this.byTopic.get(topic);
    const holding = partitions?.get(partition);
    if (holding) this.halt(holding);
    if (partitions?.delete(partition) && partitions.size === 0) this.byTopic.delete(topic);
  }

  /** Takes and reads until `close`. */
  async run(): Promise<void> {
    void this.takeDue();
    while (!this.isClosed) {
      const starts = this.starts.splice(0).filter(({ copy, isReading }) => copy && !isReading);
      for (const holding of starts) holding.isReading = true;
      if (starts.length > 0) this.source.start([...new Set(starts)].map(positionOf));
      if (this.heldBytes < BUFFER_BYTES) discarded(...(await this.source.read().then(this.dispatch)));
      else {
        for (const { copy } of this.all) copy?.hurry();
        await this.roomBell.wait(IDLE_MS);
      }
    }
  }

  /** Resolves when what has been read is committed, or has failed. */
  async close(): Promise<void> {
    this.isClosed = true;
    for (const bell of [this.takeBell, this.roomBell]) bell.ring();
    for (const holding of this.all) holding.copy?.end();
    await Promise.all(this.running);
  }

  /** Gives how many records and bytes there were. */
  private readonly dispatch = (messages: readonly Message[]): [number, number] => {
    let sizeBytes = 0;
    let holding: Holding | undefined;
    for (const message of messages) {
      if (holding?.partition !== message.partition || holding.topic !== message.topic) {
        holding = this.byTopic.get(message.topic)?.get(message.partition);
      }
      sizeBytes += payloadBytes(message);
      if (holding?.isReading) holding.copy?.add(message);
    }
    return [messages.length, sizeBytes];
  };

  private holds(holding: Holding): boolean {
    return !this.isClosed && this.byTopic.get(holding.topic)?.get(holding.partition) === holding;
  }

  private halt(holding: Holding): void {
    if (holding.isReading) this.source.stop([{ topic: holding.topic, partition: holding.partition }]);
    holding.isReading = false;
    holding.copy?.end();
    holding.copy = undefined;
  }

  private async takeDue(): Promise<void> {
    while (!this.isClosed) {
      const waiting = this.all.filter(({ bound }) => !bound.stopped);
      const nowMs = Date.now();
      const due = waiting.filter(({ dueAtMs }) => dueAtMs <= nowMs);
      for (const holding of due) holding.dueAtMs = NEVER;
      for (const [topic, holdings] of groupBy(due, (holding) => holding.topic)) {
        this.take(topic, holdings).catch((error) => {
          for (const holding of holdings) this.setBack(holding, error);
        });
      }
      const nextMs = waiting.reduce((soonest, { dueAtMs }) => Math.min(soonest, dueAtMs), nowMs + 60 * IDLE_MS);
      await this.takeBell.wait(nextMs - nowMs);
    }
  }

  /** The order matters: fence, then read the positions, and only then see whether the source still has them. */
  private async take(name: string, wanted: readonly Holding[]): Promise<void> {
    const { cluster, receiver, topics } = this.parts;
    const [topic] = await this.source.describe([name]);
    if (!topic) throw new Error('the topic does not exist');
    await topics.widen(POSITIONS_TOPIC, topic.partitions);
    const holdings = wanted.filter((holding) => this.holds(holding));
    if (holdings.length === 0) return;
    const group = positionsGroup(receiver.name, topic);
    const compression = Compression[receiver.localCompressionType];
    const writers = holdings.map(({ partition }) => new TransactionWriter(cluster, group, partition, compression));
    await Promise.all(writers.map((writer) => writer.fence()));
    // These are final for the fenced partitions, so the open transactions of others need not be waited for.
    const committed = await committedOffsets(cluster, group, { stable: false });
    const positions = new Map(committed.map(({ partition, offset }) => [partition, offset]));
    const spans = await this.source.spans(holdings.map(({ partition }) => ({ topic: name, partition })));
    const { binding, newcomers } = holdings[0].bound;
    const isNew = holdings.some(({ partition }) => !positions.has(partition)) && (await newcomers.includes(topic));
    const firstPartitions = firstPartitionsOf(committed, isNew ? 0 : topic.partitions);
    const metadata = positionMetadata(firstPartitions, topic.tag);
    for (const [index, holding] of holdings.entries()) {
      const span = spans[index];
      const isLater = holding.partition >= firstPartitions;
      const first = isLater ? span.start : firstOffset(span, binding.initialOffset === 'beginning');
      const offset = positions.get(holding.partition) ?? first;
      const work = this.copy(holding, topic, writers[index], { offset, metadata }, span)
        .catch((error) => this.setBack(holding, error))
        .finally(() => this.running.delete(work));
      this.running.add(work);
    }
  }

  private async copy(
    holding: Holding,
    topic: TopicFacts,
    writer: TransactionWriter,
    position: Position,
    { start, end }: Span,
  ): Promise<void> {
    const { bound, partition } = holding;
    if (!this.holds(holding) || bound.stopped) return;
    if (holding.tag !== topic.tag) holding.lessons = { batchBytes: BATCH_BYTES };
    Object.assign(holding, { tag: topic.tag, offset: position.offset, lag: Math.max(0, end - position.offset) });
    if (position.offset > end) return this.stop(holding, position.offset, `the source's log now ends at ${end}`);
    if (position.offset < start) {
      const lost = { topic: topic.name, partition, from: position.offset, to: start };
      this.parts.log('warn', 'the source deleted records before they were copied', lost);
    }
    // Until the first position is committed, a restart would choose a later end, and skip what came between.
    const first = { ...position, offset: Math.max(start, position.offset) };
    await writer.commit(first);
    if (!this.holds(holding) || bound.stopped) return;
    const { lessons } = holding;
    const route = new Route(this.parts, bound.binding, topic);
    const isFull = (): boolean => this.heldBytes >= BUFFER_BYTES;
    const copy = new PartitionCopy({ writer, route, tally: bound.tally, lessons, hold: this.hold, isFull }, first);
    holding.copy = copy;
    this.starts.push(holding);
    try {
      await copy.run();
    } finally {
      holding.offset = copy.position.offset;
      if (holding.offset > first.offset) holding.failures = 0;
    }
    if (copy.isAtBarrier && lessons.barrier) this.stop(holding, lessons.barrier.offset, lessons.barrier.reason);
  }

  private readonly hold = (sizeBytes: number): void => {
    this.heldBytes += sizeBytes;
    if (sizeBytes < 0) this.roomBell.ring();
  };

  private stop({ bound, topic, partition }: Holding, offset: number, reason: string): void {
    bound.stopped ??= refusalAt({ topic, partition, offset }, reason).message;
    for (const holding of this.all) if (holding.bound === bound) this.halt(holding);
  }

  private setBack(holding: Holding, error: unknown): void {
    if (!this.holds(holding)) return;
    this.halt(holding);
    holding.bound.tally.failures++;
    // A refusal has taught the next copy something, so that one need not wait.
    const isLesson = error instanceof BatchRefusal;
    if (!isLesson) holding.fault = `${partitionName(holding)}: ${messageOf(error)}`;
    holding.dueAtMs = isLesson ? 0 : Date.now() + retryMs(++holding.failures);
    this.takeBell.ring();
  }
}

/** What is committed in Wadi, as far as is known. */
export function positionOf({ topic, partition, copy, offset = -1 }: Holding): PartitionOffset {
  return { topic, partition, offset: copy?.position.offset ?? offset };
}
