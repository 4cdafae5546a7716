/**
 * A receiver's two clients. One is in the group and fetches nothing; the other fetches what it is told to, from exact
 * offsets. So a Wadi that is slow or away, which stops the reading, never holds up the group or costs a place in it.
 */
import { type PartitionOffset, partitionName, type TopicPartition } from '../../../client/partitions.ts';
import { type Log, messageOf } from '../../../core/host.ts';
import type { RecordHeader } from '../../../core/records/cursor.ts';
import { Bell } from '../bell.ts';
import { type Message, payloadBytes } from '../message.ts';
import {
  type Binding,
  called,
  NativeCode,
  type NativeConsumer,
  type NativeError,
  type NativeHeader,
  type NativeMessage,
} from './binding.ts';
import { CALL_TIMEOUT_MS, Client } from './client.ts';
import type { Source, SourceOptions, Span, TopicFacts } from './ports.ts';
import { memberProperties, readerProperties } from './properties.ts';

const IDLE_MS = 250;
/** One read is small enough for its objects to die young. */
const READ_BYTES = 512 * 1024;
const MAX_READ_RECORDS = 500;
/** librdkafka tells of a lasting error again at each attempt, so one that is not repeated has passed. */
const ERROR_LIFE_MS = 5000;
const [EARLIEST, LATEST] = [-2, -1];
const NO_HEADERS: RecordHeader[] = [];

function headerFrom(header: NativeHeader): RecordHeader {
  // The binding assigns each value by its header's name, so this one name sets the prototype.
  const [key = '__proto__'] = Object.keys(header);
  return { key, value: header[key] };
}

function messageFrom({ topic, partition, offset, timestamp, key, value, headers }: NativeMessage): Message {
  return { topic, partition, offset, timestamp, key, value, headers: headers?.map(headerFrom) ?? NO_HEADERS };
}

export class NativeSource implements Source {
  private readonly member: Client<NativeConsumer>;
  private readonly reader: Client<NativeConsumer>;
  private readonly options: SourceOptions;
  private readonly log: Log;
  private readonly memberBell = new Bell();
  private readonly readerBell = new Bell();
  /** For each partition, the last record that was read and, if only markers follow it, where they end. */
  private readonly tails = new Map<string, { after: number; end: number }>();
  private readonly reachedEnds: PartitionOffset[] = [];
  /** librdkafka gathers the next records on another thread while the last are being dealt with. */
  private ahead: Promise<NativeMessage[]> | undefined;
  private readonly starts = new Map<string, PartitionOffset>();
  private readRecords = MAX_READ_RECORDS;
  private lastError = { message: '', atMs: 0 };
  private isClosed = false;

  constructor(binding: Binding, options: SourceOptions, log: Log) {
    this.options = options;
    this.log = log;
    const consumer = (properties: object, bell: Bell): Client<NativeConsumer> => {
      const all = { ...properties, queue_non_empty_cb: () => bell.ring() };
      const native = new binding.KafkaConsumer(all, { 'auto.offset.reset': 'earliest' });
      native.setDefaultConsumeTimeout(0);
      return new Client(binding, native, log);
    };
    this.member = consumer({ ...memberProperties(options), rebalance_cb: this.rebalance }, this.memberBell);
    this.reader = consumer(readerProperties(options), this.readerBell);
    this.reader.native.on('partition.eof', (end) => this.reachedEnds.push(end));
  }

  get brokers(): string[] {
    return [...this.member.brokers, ...this.reader.brokers];
  }

  get fault(): string | undefined {
    const { message, atMs } = this.lastError;
    return (
      this.member.fault ??
      (this.reader.isBroken ? this.reader.fault : undefined) ??
      (Date.now() - atMs < ERROR_LIFE_MS ? message : undefined)
    );
  }

  get isBroken(): boolean {
    return this.member.isBroken || this.reader.isBroken;
  }

  async connect(): Promise<void> {
    await this.member.connect();
    await this.reader.connect();
    void this.attend();
  }

  async topicNames(): Promise<string[]> {
    const { topics } = await this.member.ask<{ topics: { name: string }[] }>((done) =>
      this.member.native.getMetadata({ allTopics: true, timeout: CALL_TIMEOUT_MS }, done),
    );
    return topics.map(({ name }) => name);
  }

  describe(topics: readonly string[]): Promise<TopicFacts[]> {
    return this.member.describe(topics);
  }

  subscribe(topics: readonly string[]): void {
    if (topics.length > 0) this.member.native.subscribe(topics);
    else this.member.native.unsubscribe();
  }

  async spans(partitions: readonly TopicPartition[]): Promise<Span[]> {
    const committed = await this.member.ask<Partial<PartitionOffset>[]>((done) =>
      this.member.native.committed(partitions, CALL_TIMEOUT_MS, done),
    );
    const [starts, ends] = [await this.edges(partitions, EARLIEST), await this.edges(partitions, LATEST)];
    const kept = new Map(committed.map((found) => [partitionName(found as TopicPartition), found.offset]));
    return partitions.map((where, at) => ({
      start: starts[at],
      end: ends[at],
      committed: kept.get(partitionName(where)),
    }));
  }

  start(positions: readonly PartitionOffset[]): void {
    for (const position of positions) this.starts.set(partitionName(position), position);
  }

  stop(partitions: readonly TopicPartition[]): void {
    for (const where of partitions) this.starts.delete(partitionName(where));
    const started = partitions.filter((where) => this.tails.delete(partitionName(where)));
    if (started.length > 0 && !this.isClosed && !this.isBroken) this.reader.native.incrementalUnassign(started);
  }

  async read(): Promise<Message[]> {
    let messages = ((await this.ahead) ?? []).map(messageFrom);
    const wasAsked = this.ahead !== undefined;
    // With no call under way, this is where a partition's earlier records end and those from its new offset begin.
    if (this.starts.size > 0) messages = messages.filter((message) => !this.starts.has(partitionName(message)));
    this.follow(messages);
    this.ahead = undefined;
    if (this.isClosed || this.isBroken) return this.readerBell.wait(IDLE_MS).then(() => []);
    if (this.starts.size > 0) this.reader.native.incrementalAssign([...this.starts.values()]);
    for (const [name, { offset }] of this.starts) this.tails.set(name, { after: offset, end: -1 });
    this.starts.clear();
    if (wasAsked && messages.length === 0) await this.readerBell.wait(IDLE_MS);
    else this.ahead = this.consume(this.reader, this.readRecords);
    return messages;
  }

  lag({ topic, partition, offset }: PartitionOffset): number | undefined {
    const tail = this.tails.get(partitionName({ topic, partition }));
    if (!tail || this.isClosed) return undefined;
    const { highOffset } = this.reader.native.getWatermarkOffsets(topic, partition);
    if (highOffset < 0) return undefined;
    return Math.max(0, highOffset - (offset >= tail.after ? Math.max(offset, tail.end) : offset));
  }

  commit(positions: readonly PartitionOffset[]): void {
    const beyondMarkers = positions.map((position) => {
      const tail = this.tails.get(partitionName(position));
      return tail && position.offset >= tail.after && tail.end > position.offset
        ? { ...position, offset: tail.end }
        : position;
    });
    this.quietly(() => this.member.native.commit(beyondMarkers));
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.readerBell.ring();
    await Promise.all(
      [this.member, this.reader].map((client) => client.close((done) => client.native.disconnect(done))),
    );
  }

  /** librdkafka wants an answer to each, though this client reads none of them. */
  private readonly rebalance = ({ code }: NativeError, partitions: TopicPartition[]): void => {
    const { native } = this.member;
    const isCooperative = this.options.receiver.groupPartitionSchemeList[0] === 'cooperative-sticky';
    if (code === NativeCode.assign) {
      this.quietly(() => (isCooperative ? native.incrementalAssign([]) : native.assign([])));
      if (!this.isClosed) this.options.assigned(partitions);
    } else {
      if (!this.isClosed) this.options.revoked(partitions);
      this.quietly(() => (isCooperative ? native.incrementalUnassign([]) : native.unassign()));
    }
  };

  /** Keeps up with where each partition's records end, and with their size. */
  private follow(messages: readonly Message[]): void {
    let sizeBytes = 1;
    for (let at = 0; at < messages.length; at++) {
      const message = messages[at];
      const next = messages[at + 1];
      sizeBytes += payloadBytes(message);
      if (next?.partition === message.partition && next.topic === message.topic) continue;
      const tail = this.tails.get(partitionName(message));
      if (tail) tail.after = message.offset + 1;
    }
    for (const end of this.reachedEnds.splice(0)) {
      const tail = this.tails.get(partitionName(end));
      if (tail) tail.end = end.offset;
    }
    if (messages.length === 0) return;
    this.readRecords = Math.min(MAX_READ_RECORDS, Math.ceil((READ_BYTES * messages.length) / sizeBytes));
  }

  private quietly(call: () => void): void {
    try {
      call();
    } catch (error) {
      this.log('debug', messageOf(error));
    }
  }

  /** Rebalances and statistics arrive only while a client is polled. */
  private async attend(): Promise<void> {
    while (!this.isClosed) {
      await this.consume(this.member, 1);
      await this.memberBell.wait(IDLE_MS);
    }
  }

  private async consume(client: Client<NativeConsumer>, count: number): Promise<NativeMessage[]> {
    try {
      return await called<NativeMessage[]>((done) => client.native.consume(count, done));
    } catch (error) {
      // librdkafka may go on behind the damaged batch.
      if ((error as NativeError).code === NativeCode.badMessage) client.break('the source sent a damaged batch');
      else client.note(error as NativeError);
      this.lastError = { message: messageOf(error), atMs: Date.now() };
      return [];
    }
  }

  private async edges(partitions: readonly TopicPartition[], timestamp: number): Promise<number[]> {
    const asked = partitions.map(({ topic, partition }) => ({ topic, partition, offset: { timestamp } }));
    const results = await this.member.ask<(PartitionOffset & { error?: NativeError })[]>((done) =>
      this.member.admin.listOffsets(asked, { timeout: CALL_TIMEOUT_MS }, done),
    );
    const byName = new Map(results.map((result) => [partitionName(result), result]));
    return partitions.map((where) => {
      const { offset = -1, error } = byName.get(partitionName(where)) ?? {};
      if (error?.code || offset < 0) throw new Error(`${partitionName(where)}: ${error?.message ?? 'no offsets'}`);
      return offset;
    });
  }
}
