/** The other cluster's side of a bridge without librdkafka, on Wadi's own client. Tests play the group. */
import { setTimeout as sleep } from 'node:timers/promises';
import { Cluster } from '../../client/cluster.ts';
import { refusal } from '../../client/errors.ts';
import { listOffsets } from '../../client/offsets.ts';
import { groupBy, type PartitionOffset, partitionName, type TopicPartition } from '../../client/partitions.ts';
import { PartitionReader } from '../../client/reader.ts';
import { Produce } from '../../core/protocol/messages/produce.ts';
import { buildBatch } from '../../core/records/build.ts';
import { type Message, produceFailure } from '../../gateways/bridge/message.ts';
import { factsOf } from '../../gateways/bridge/parts.ts';
import type { Remote, Sink, SinkOptions, Source, SourceOptions } from '../../gateways/bridge/remote/ports.ts';

class StandInClient {
  readonly cluster: Cluster;
  readonly brokers: string[];
  fault: string | undefined;
  isBroken = false;

  constructor({ connection: { brokers } }: SourceOptions | SinkOptions) {
    this.cluster = new Cluster({ brokers });
    this.brokers = brokers.map(({ host, port }) => `${host}:${port}`);
  }

  async describe(names: readonly string[]) {
    return (await this.cluster.metadata(names)).topics.filter(({ errorCode }) => errorCode === 0).map(factsOf);
  }

  async close() {
    this.cluster.close();
  }
}

export class StandInSource extends StandInClient implements Source {
  /** How many records it has handed over. */
  count = 0;
  /** The remote group's offset, for every partition. */
  committed: number | undefined;
  private readonly reader = new PartitionReader(this.cluster, { maxWaitMs: 20, maxBytes: 1 << 20 });
  private readonly ends = new Map<string, number>();
  private topics: readonly string[] = [];
  private assigned: TopicPartition[] = [];
  private polled: Promise<void> | undefined;
  private messages: Message[] = [];

  constructor(readonly options: SourceOptions) {
    super(options);
  }

  async topicNames() {
    return (await this.cluster.metadata(null)).topics.map(({ name }) => name ?? '');
  }

  subscribe(topics: readonly string[]) {
    this.topics = topics;
    this.rebalance().catch(() => {});
  }

  /** Takes every partition away, and gives back those that are picked. */
  async rebalance(pick = (_: TopicPartition) => true) {
    const all = (await this.describe(this.topics)).flatMap(({ name: topic, partitions }) =>
      Array.from({ length: partitions }, (_, partition) => ({ topic, partition })),
    );
    this.options.revoked(this.assigned);
    this.assigned = all.filter(pick);
    this.options.assigned(this.assigned);
  }

  async spans(partitions: readonly TopicPartition[]) {
    const starts = await listOffsets(this.cluster, partitions, 'earliest');
    const ends = await listOffsets(this.cluster, partitions, 'latest');
    return starts.map(({ offset }, at) => ({ start: offset, end: ends[at].offset, committed: this.committed }));
  }

  start(positions: readonly PartitionOffset[]) {
    for (const position of positions) this.reader.assign(position);
  }

  stop(partitions: readonly TopicPartition[]) {
    for (const where of partitions) {
      this.reader.unassign(where);
      this.messages = this.messages.filter((message) => partitionName(message) !== partitionName(where));
    }
  }

  async read() {
    this.polled ??= this.poll().catch(() => sleep(10));
    await Promise.race([this.polled.then(() => (this.polled = undefined)), sleep(20)]);
    this.count += this.messages.length;
    return this.messages.splice(0);
  }

  lag(position: PartitionOffset) {
    const end = this.ends.get(partitionName(position));
    return end === undefined ? undefined : end - position.offset;
  }

  commit() {}

  private async poll() {
    for (const { topic, partition, records, endOffset } of await this.reader.poll()) {
      this.ends.set(partitionName({ topic, partition }), endOffset);
      for (const record of records) this.messages.push({ ...record, topic, partition });
    }
  }
}

export class StandInSink extends StandInClient implements Sink {
  private readonly round: Message[] = [];

  constructor(readonly options: SinkOptions) {
    super(options);
  }

  send(message: Message, partition: number) {
    this.round.push({ ...message, partition });
  }

  /** While it has a fault, nothing is acknowledged. */
  async flush() {
    if (this.fault) return sleep(1, false);
    const batches = [...groupBy(this.round.splice(0), ({ partition }) => partition)];
    const partitionData = batches.map(([index, records]) => ({ index, records: buildBatch(records) }));
    const body = { acks: -1, timeoutMs: 30_000, topicData: [{ name: this.options.topic, partitionData }] };
    const { responses } = await this.cluster.request(Produce, body, { maxVersion: 11 });
    for (const { errorCode } of responses[0].partitionResponses) {
      if (errorCode !== 0) throw produceFailure(refusal(errorCode, this.options.topic));
    }
    return true;
  }
}

export function standIn() {
  const sources: StandInSource[] = [];
  const sinks: StandInSink[] = [];
  const remote: Remote = {
    source: async (options) => sources[sources.push(new StandInSource(options)) - 1],
    sink: async (options) => sinks[sinks.push(new StandInSink(options)) - 1],
    close() {},
  };
  return { remote, sources, sinks };
}
