/** All that receivers and senders need of the other cluster. */
import type { PartitionOffset, TopicPartition } from '../../../client/partitions.ts';
import type { QueueBinding, ReceiverAttributes, SenderAttributes } from '../file/attributes.ts';
import type { RemoteConnection } from '../file/connection.ts';
import type { Message } from '../message.ts';

/** A topic of either cluster. */
export interface TopicFacts {
  name: string;
  /** See `tagOf`. A topic that is deleted and made again has another. */
  tag: string;
  partitions: number;
}

/** The offsets that a partition holds, and the one that the receiver's group has committed there. */
export interface Span {
  start: number;
  end: number;
  committed?: number;
}

export interface RemoteClient {
  /** One address for each open connection. */
  readonly brokers: readonly string[];
  /** Why nothing can be done just now. */
  readonly fault: string | undefined;
  /** It will never work again, and must be replaced. */
  readonly isBroken: boolean;
  /** Leaves out those that do not exist. */
  describe(topics: readonly string[]): Promise<TopicFacts[]>;
  close(): Promise<void>;
}

/** The group only shares out the work. What is read, and from where, is for `start` and `stop` to say. */
export interface Source extends RemoteClient {
  topicNames(): Promise<string[]>;
  subscribe(topics: readonly string[]): void;
  spans(partitions: readonly TopicPartition[]): Promise<Span[]>;
  /** Not during a `read`, so that no read mixes records from before and after. */
  start(positions: readonly PartitionOffset[]): void;
  stop(partitions: readonly TopicPartition[]): void;
  /** Committed records, in order within each partition. It gives none after a short wait. */
  read(): Promise<Message[]>;
  /** How many offsets there are from this one on, as last seen. */
  lag(position: PartitionOffset): number | undefined;
  /** For those who watch the group's lag. A failure is ignored. */
  commit(positions: readonly PartitionOffset[]): void;
}

export interface SourceOptions {
  receiver: ReceiverAttributes;
  connection: RemoteConnection;
  groupId: string;
  instanceId: string;
  assigned(partitions: TopicPartition[]): void;
  revoked(partitions: TopicPartition[]): void;
}

/** Writes to one topic, and keeps trying for as long as the cluster is away. */
export interface Sink extends RemoteClient {
  /** Nothing leaves before `flush`, and then each partition's records leave as one batch. */
  send(message: Message, partition: number): void;
  /** Whether all that was sent is acknowledged, after a short wait. Throws `Refusal` if the records are at fault. */
  flush(): Promise<boolean>;
}

export interface SinkOptions {
  sender: SenderAttributes;
  binding: QueueBinding;
  connection: RemoteConnection;
  topic: string;
}

/** Each resolves once it is connected and logged in. */
export interface Remote {
  source(options: SourceOptions): Promise<Source>;
  sink(options: SinkOptions): Promise<Sink>;
  close(): void;
}
