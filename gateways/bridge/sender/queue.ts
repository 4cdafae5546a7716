/** One queue binding: keeps a share of the queue, a connection to the other cluster, and a copy running between them. */
import { Cluster } from '../../../client/cluster.ts';
import { ConnectionError } from '../../../client/errors.ts';
import { GroupMember } from '../../../client/group.ts';
import { committedOffsets, listOffsets } from '../../../client/offsets.ts';
import { messageOf } from '../../../core/host.ts';
import { Bell, retryMs } from '../bell.ts';
import type { QueueBinding, SenderAttributes } from '../file/attributes.ts';
import type { RemoteConnection } from '../file/connection.ts';
import { firstPartitionsOf, isOfTopic, positionMetadata } from '../first-partitions.ts';
import { Refusal } from '../message.ts';
import { factsOf, type Parts } from '../parts.ts';
import type { Sink, TopicFacts } from '../remote/ports.ts';
import { type SchemaCarrier, SchemaIds } from '../schemas.ts';
import type { Condition, Observation, Tally } from '../status.ts';
import { QueueCopy } from './copy.ts';
import { partitionerOf } from './partitioner.ts';
import { type Caution, Rounds, TryAgain } from './rounds.ts';

export interface QueueParts extends Parts {
  sender: SenderAttributes;
  connection: RemoteConnection;
  carrier?: SchemaCarrier;
}

/** How often the queue's end and size are looked at, for the lag and for new partitions. */
const SURVEY_MS = 5000;
const REMOTE_SURVEY_MS = 60_000;

export class Queue {
  private readonly parts: QueueParts;
  private readonly binding: QueueBinding;
  private readonly tally: Tally;
  private readonly cluster: Cluster;
  private readonly groupId: string;
  private readonly member: GroupMember;
  private readonly caution: Caution;
  private readonly bell = new Bell();
  private readonly done: Promise<void>;
  private readonly surveys: NodeJS.Timeout;
  private condition: Condition = { state: 'starting' };
  private sink: Sink | undefined;
  private rounds: Rounds | undefined;
  private queue: TopicFacts | undefined;
  private target: (TopicFacts & { seenAtMs: number }) | undefined;
  private positions = new Map<number, number>();
  private readonly ends = new Map<number, number>();
  private isSurveying = false;
  /** One of the topics has grown, or been made again. */
  private hasChanged = false;
  private isStopping = false;

  constructor(parts: QueueParts, binding: QueueBinding, tally: Tally) {
    const { sender, client, instanceId } = parts;
    this.parts = parts;
    this.binding = binding;
    this.tally = tally;
    this.cluster = new Cluster({ ...client, clientId: `wadi-bridge.tx.${sender.name}` });
    this.groupId = `wadi-bridge.tx.${sender.name}.${binding.queueName}`;
    this.member = new GroupMember(this.cluster, this.groupId, instanceId);
    this.caution = { batchBytes: sender.batchMaxSize, batchRecords: sender.batchMaxMsgCount, limit: 0, left: 0 };
    this.surveys = setInterval(() => void this.survey(), SURVEY_MS);
    this.done = this.run();
  }

  get brokers(): readonly string[] {
    return this.sink?.brokers ?? [];
  }

  observe(): Observation {
    const { lapse } = this.member;
    const wadiFault = lapse instanceof ConnectionError ? `Wadi: ${lapse.message}` : undefined;
    const fault = this.condition.state === 'up' ? (this.sink?.fault ?? wadiFault ?? this.rounds?.fault) : undefined;
    let lag = 0;
    for (const [partition, offset] of this.positions) lag += Math.max(0, (this.ends.get(partition) ?? 0) - offset);
    const partitions = this.condition.state === 'up' ? this.positions.size : 0;
    return { ...(fault ? { state: 'down', reason: fault } : this.condition), partitions, lag };
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    clearInterval(this.surveys);
    this.bell.ring();
    await this.done;
    this.cluster.close();
  }

  private async run(): Promise<void> {
    for (let failures = 0; !this.isStopping && this.condition.state !== 'stopped'; ) {
      const { records } = this.tally;
      try {
        await this.copy();
        failures = 0;
      } catch (error) {
        this.tally.failures++;
        const reason = messageOf(error);
        if (!(error instanceof TryAgain))
          this.condition = { state: error instanceof Refusal ? 'stopped' : 'down', reason };
        // What it has not delivered must not arrive among the records that are sent again.
        await this.closeSink();
        if (this.condition.state !== 'down') continue;
        if (this.tally.records > records) failures = 0;
        this.member.pause();
        await this.bell.wait(retryMs(++failures));
      }
    }
    await Promise.all([this.closeSink(), this.member.leave().catch(() => {})]);
  }

  private async closeSink(): Promise<void> {
    const { sink } = this;
    this.sink = undefined;
    await sink?.close();
  }

  private async copy(): Promise<void> {
    const { cluster, binding, member, caution, tally } = this;
    const { sender, connection, remote, carrier, log } = this.parts;
    const topic = binding.remoteTopic ?? binding.queueName;
    const queue = factsOf(await cluster.topic(binding.queueName));
    // A process that cannot reach the other cluster leaves the queue to those that can.
    this.sink ??= await remote.sink({ sender, binding, connection, topic });
    const { sink } = this;
    const [target] = await sink.describe([topic]);
    if (!target) throw new Error(`the other cluster has no topic ${topic}`);
    const partitionOf = partitionerOf(binding, target.partitions);
    const partitions = await member.join(queue.name, queue.partitions);
    const { positions, metadata } = await this.positionsOf(queue, partitions);
    this.positions = positions;
    this.queue = queue;
    this.target = { ...target, seenAtMs: Date.now() };
    this.hasChanged = false;
    this.condition = { state: 'up' };
    const isOver = (): boolean => this.isStopping || this.hasChanged || member.lapse !== undefined || sink.isBroken;
    const rounds = new Rounds(sink, this.positions, caution, tally, isOver);
    this.rounds = rounds;
    const schemaIds = carrier && new SchemaIds(carrier, [queue.name, topic], binding, !binding.remoteKey);
    const { ends } = this;
    await new QueueCopy({
      sender,
      binding,
      cluster,
      member,
      queue,
      target,
      rounds,
      partitionOf,
      schemaIds,
      ends,
      metadata,
      isOver,
      log,
    }).run();
    if (sink.isBroken) throw new Error(sink.fault);
  }

  /** Commits the first ones at once, or a restart would choose a later end. */
  private async positionsOf(
    queue: TopicFacts,
    partitions: readonly number[],
  ): Promise<{ positions: Map<number, number>; metadata: string }> {
    const { cluster, groupId } = this;
    const owned = partitions.map((partition) => ({ topic: queue.name, partition }));
    const [found, starts, ends] = await Promise.all([
      committedOffsets(cluster, groupId),
      listOffsets(cluster, owned, 'earliest'),
      listOffsets(cluster, owned, 'latest', 'read_committed'),
    ]);
    const committed = found.filter((position) => isOfTopic(position, queue.tag));
    const isMadeAgain = committed.length < found.length || (this.queue !== undefined && this.queue.tag !== queue.tag);
    const known = new Map(committed.map(({ partition, offset }) => [partition, offset]));
    const count = firstPartitionsOf(committed, isMadeAgain ? 0 : queue.partitions);
    const metadata = positionMetadata(count, queue.tag);
    const skipped = this.binding.initialOffset === 'end' ? count : 0;
    const positions = owned.map((where, at) => {
      const [start, end] = [starts[at].offset, ends[at].offset];
      const offset = known.get(where.partition) ?? (where.partition < skipped ? end : start);
      this.ends.set(where.partition, end);
      if (offset < start) {
        this.parts.log('warn', 'Wadi deleted records before they were sent', { ...where, from: offset, to: start });
      }
      return { ...where, offset: Math.max(start, offset), metadata };
    });
    const fresh = positions.filter(({ partition, offset }) => known.get(partition) !== offset);
    if (fresh.length > 0) await this.member.commit(fresh);
    return { positions: new Map(positions.map(({ partition, offset }) => [partition, offset])), metadata };
  }

  private async survey(): Promise<void> {
    const { cluster, queue, target, sink } = this;
    if (!queue || !target || this.isSurveying) return;
    this.isSurveying = true;
    const differs = (was: TopicFacts, is?: TopicFacts): boolean =>
      was.tag !== is?.tag || was.partitions !== is.partitions;
    try {
      if (differs(queue, factsOf(await cluster.topic(queue.name)))) this.hasChanged = true;
      if (sink && !sink.fault && Date.now() - target.seenAtMs >= REMOTE_SURVEY_MS) {
        target.seenAtMs = Date.now();
        if (differs(target, (await sink.describe([target.name]))[0])) this.hasChanged = true;
      }
      // While records flow, each fetch tells the end.
      if (this.observe().state === 'up') return;
      const owned = [...this.positions.keys()].map((partition) => ({ topic: queue.name, partition }));
      for (const end of await listOffsets(cluster, owned, 'latest', 'read_committed'))
        this.ends.set(end.partition, end.offset);
    } catch (error) {
      this.parts.log('debug', 'cannot look at a queue', { queue: queue.name, error: messageOf(error) });
    } finally {
      this.isSurveying = false;
    }
  }
}
