import type { Call, ConnectionFacts, Member } from '../bundle/format.ts';
import type { Budget } from '../calls/budget.ts';
import type { Cluster } from '../cluster.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import type { RequestHeader } from '../protocol/frames.ts';
import { type Caller, STRANGER } from '../security/caller.ts';
import { CLUSTER, OPERATIONS_ON, Operation, type OperationName, type ResourceName } from '../security/rights.ts';
import type { Settings } from '../settings.ts';
import type { Draft } from '../state/draft.ts';
import { findTopic, hasPartition, isById, isInternal, type Topic, type TopicRef } from '../topics/topics.ts';

/** Ticks keep a lease true, so this only bounds how long a shim keeps it. */
const LEASE_MS = 24 * 3_600_000;

const DENIALS: Record<ResourceName, number> = {
  Topic: ErrorCode.TOPIC_AUTHORIZATION_FAILED,
  Group: ErrorCode.GROUP_AUTHORIZATION_FAILED,
  Cluster: ErrorCode.CLUSTER_AUTHORIZATION_FAILED,
  TransactionalId: ErrorCode.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
};

/** What no client may do to an internal topic. */
const CHANGES: ReadonlySet<OperationName> = new Set(['Write', 'Delete', 'Alter', 'AlterConfigs']);

/** One request: who asks, and the state to answer from. */
export interface Asking {
  readonly cluster: Cluster;
  readonly call: Call;
  readonly budget: Budget;
  readonly connection: ConnectionFacts;
  readonly header: RequestHeader;
  /** Its index in the call. */
  readonly index: number;
  readonly frame: Uint8Array;
  readonly resume: string;
  readonly waitedMs: number;
}

/** What a handler sees, and what it leaves for the shim besides its answer. Each run of a handler has a new one. */
export class Context {
  readonly asking: Asking;
  draft: Draft;
  /** Allowed nothing until the request is admitted. */
  caller: Caller = STRANGER;
  leaseMs = 0;
  /** Shorter when the session expires sooner. */
  maxLeaseMs = LEASE_MS;
  leaseWaitMs = 0;
  readonly members: Member[] = [];
  /** Set to change what the shim keeps for the connection. */
  session: Uint8Array | null = null;
  logsIn = false;
  /** As `Outcome.onSent`. */
  onSent: (() => void) | undefined;
  /** How many partitions the request made or deleted, for its quota. */
  partitionsChanged = 0;
  private readonly seeHead: (() => Promise<void>) | undefined;

  constructor(asking: Asking, draft: Draft, seeHead?: () => Promise<void>) {
    this.asking = asking;
    this.draft = draft;
    this.seeHead = seeHead;
  }

  /** Empty unless the request is back from a wait. */
  get resume(): string {
    return this.asking.resume;
  }

  get cluster(): Cluster {
    return this.asking.cluster;
  }

  get settings(): Settings {
    return this.asking.cluster.settings;
  }

  get version(): number {
    return this.asking.header.version;
  }

  /** For `prepare` and `read`: draws `draft` again, from the journal's head unless this call has seen that already. */
  async refresh(): Promise<void> {
    await this.seeHead?.();
    const { reads, budget } = this.draft;
    this.draft = this.cluster.view();
    this.draft.reads = reads;
    this.draft.budget = budget;
  }

  /** Lets the shim give this answer again, after `waitMs`, for as long as nothing that the handler read changes. */
  lease(waitMs = 0): void {
    this.leaseMs = this.maxLeaseMs;
    this.leaseWaitMs = waitMs;
  }

  /** Without authentication every caller may do everything. */
  may(operation: OperationName, type: ResourceName, name: string = CLUSTER): boolean {
    return this.caller.may(this.draft, operation, type, name);
  }

  require(operation: OperationName, type: ResourceName, name: string = CLUSTER): void {
    if (!this.may(operation, type, name)) throw new KafkaError(DENIALS[type], `${type} authorization failed.`);
  }

  /** A bit for each operation that the caller may do on a resource. */
  allowedOn(type: ResourceName, name: string = CLUSTER): number {
    if (!this.may('Describe', type, name)) return 0;
    const allowed = OPERATIONS_ON[type].filter((operation) => this.may(operation, type, name));
    return allowed.reduce((bits, operation) => bits | (1 << Operation[operation]), 0);
  }

  /** A topic that the caller may use, or Kafka's code for why not. Whoever lacks the right is not told if it exists. */
  topic(ref: TopicRef, operation: OperationName): Topic | number {
    const topic = findTopic(this.draft, ref);
    if (!topic && (isById(ref) || (ref.topicId !== undefined && !ref.name))) return ErrorCode.UNKNOWN_TOPIC_ID;
    if (!this.may(operation, 'Topic', topic?.name ?? ref.name ?? '')) return ErrorCode.TOPIC_AUTHORIZATION_FAILED;
    if (topic && isInternal(topic) && CHANGES.has(operation)) return ErrorCode.INVALID_TOPIC_EXCEPTION;
    return topic ?? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
  }
}

/** As `Context.topic` gave it, or thrown with its cause. */
export function topicOrThrow(topic: Topic | number): Topic {
  if (typeof topic !== 'number') return topic;
  const isReadOnly = topic === ErrorCode.INVALID_TOPIC_EXCEPTION;
  throw new KafkaError(topic, isReadOnly ? 'An internal topic can only be read.' : undefined);
}

/** Narrows what `Context.topic` gave to one partition. Leader epochs are always 0, so a later one is unknown. */
export function withPartition(topic: Topic | number, index: number, currentLeaderEpoch = -1): Topic | number {
  if (typeof topic === 'number') return topic;
  if (!hasPartition(topic, index)) return ErrorCode.UNKNOWN_TOPIC_OR_PARTITION;
  if (currentLeaderEpoch > 0) return ErrorCode.UNKNOWN_LEADER_EPOCH;
  return currentLeaderEpoch < -1 ? ErrorCode.FENCED_LEADER_EPOCH : topic;
}
