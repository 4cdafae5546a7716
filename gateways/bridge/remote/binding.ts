/** The part of Confluent's librdkafka binding that is used. It is typed here, since it may not be installed. */
import { createRequire } from 'node:module';
import type { PartitionOffset, TopicPartition } from '../../../client/partitions.ts';
import { messageOf } from '../../../core/host.ts';

export type Properties = Record<string, unknown>;
export type NativeError = Error & { code: number };
export type Done<Result = void> = (error: NativeError | null | undefined, result: Result) => void;
/** One header is an object with one property. */
export type NativeHeader = Record<string, Uint8Array>;

export interface NativeMessage extends PartitionOffset {
  timestamp: number;
  key: Buffer | null;
  value: Buffer | null;
  headers?: NativeHeader[];
}

interface MetadataOptions {
  topic?: string;
  allTopics?: boolean;
  timeout: number;
}

export interface NativeClient {
  connect(options: MetadataOptions, done: Done<unknown>): void;
  isConnected(): boolean;
  clusterId(timeoutMs: number, done: Done<string | null>): void;
  getMetadata(options: MetadataOptions, done: Done<{ topics: { name: string }[] }>): void;
  on(event: 'error' | 'event.error', listener: (error: NativeError) => void): void;
  on(event: 'event.stats', listener: (stats: { message: string }) => void): void;
  on(event: 'event.log', listener: (log: { severity: number; fac: string; message: string }) => void): void;
  on(event: 'partition.eof', listener: (end: PartitionOffset) => void): void;
}

export interface NativeConsumer extends NativeClient {
  setDefaultConsumeTimeout(timeoutMs: number): void;
  consume(count: number, done: Done<NativeMessage[]>): void;
  subscribe(topics: readonly string[]): void;
  unsubscribe(): void;
  assign(partitions: readonly TopicPartition[]): void;
  unassign(): void;
  incrementalAssign(positions: readonly PartitionOffset[]): void;
  incrementalUnassign(partitions: readonly TopicPartition[]): void;
  committed(partitions: readonly TopicPartition[], timeoutMs: number, done: Done<Partial<PartitionOffset>[]>): void;
  commit(positions: readonly PartitionOffset[]): void;
  getWatermarkOffsets(topic: string, partition: number): { highOffset: number };
  disconnect(done: Done<unknown>): void;
}

export interface NativeProducer extends NativeClient {
  produce(
    topic: string,
    partition: number,
    value: Uint8Array | null,
    key: Uint8Array | null,
    timestamp: number,
    opaque: undefined,
    headers: NativeHeader[],
  ): void;
  setPollInterval(intervalMs: number): void;
  flush(timeoutMs: number, done: Done): void;
  disconnect(flushTimeoutMs: number, done: Done<unknown>): void;
}

export interface NativeTopic {
  name: string;
  topicId: { mostSignificantBits: bigint; leastSignificantBits: bigint };
  partitions: unknown[];
  error?: NativeError;
}

export interface NativeAdmin {
  describeTopics(topics: readonly string[], options: { timeout: number }, done: Done<NativeTopic[]>): void;
  listOffsets(
    partitions: (TopicPartition & { offset: { timestamp: number } })[],
    options: { timeout: number },
    done: Done<(PartitionOffset & { error?: NativeError })[]>,
  ): void;
}

export interface Binding {
  features: string[];
  KafkaConsumer: new (global: Properties, topic: Properties) => NativeConsumer;
  Producer: new (global: Properties, topic: Properties) => NativeProducer;
  AdminClient: { createFrom(client: NativeClient): NativeAdmin };
}

/** librdkafka's own codes. Those above 0 are Kafka's. */
export const NativeCode = { badMessage: -199, timedOut: -185, assign: -175 } as const;

const PACKAGE = '@confluentinc/kafka-javascript';

/** Throws the command that installs it. In Wadi's own folder, npm passes over an optional peer without `--save-prod`. */
export function loadBinding(): Binding {
  try {
    return createRequire(import.meta.url)(PACKAGE);
  } catch (error) {
    const [reason] = messageOf(error).split('\n');
    if (!reason.includes(`Cannot find module '${PACKAGE}'`)) throw new Error(`cannot load ${PACKAGE}: ${reason}`);
    throw new Error(
      `a bridge needs librdkafka, which is installed apart. Beside Wadi, run: npm install --save-prod ${PACKAGE}`,
    );
  }
}

export function called<Result>(call: (done: Done<Result>) => void): Promise<Result> {
  return new Promise((resolve, reject) => call((error, result) => (error ? reject(error) : resolve(result))));
}
