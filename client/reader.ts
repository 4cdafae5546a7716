import { setTimeout as sleep } from 'node:timers/promises';
import { ErrorCode } from '../core/protocol/errors.ts';
import { Fetch } from '../core/protocol/messages/fetch.ts';
import { backoffMs, type Cluster, worthRetrying } from './cluster.ts';
import { check, refusal } from './errors.ts';
import { Fetched, type FetchedPartition, type ReadBatch } from './fetched.ts';
import { type Isolation, isolationLevel, listOffsets } from './offsets.ts';
import { byTopic, groupBy, partitionName, type TopicPartition } from './partitions.ts';
import { Pool } from './pool.ts';

export type { ReadBatch };
export type Edge = 'earliest' | 'latest';

export interface ReaderOptions {
  /** `read_committed` by default. */
  isolation?: Isolation;
  /** How long a broker holds a fetch that finds nothing. */
  maxWaitMs?: number;
  minBytes?: number;
  /** For one fetch from one broker. */
  maxBytes?: number;
  partitionMaxBytes?: number;
  /** Where to go when an offset is no longer, or not yet, in the log. By default `poll` throws. */
  onOutOfRange?: Edge;
  /** Gives each batch as a cursor, so that a large one need not be in memory as objects all at once. */
  cursors?: boolean;
}

interface Position extends TopicPartition {
  /** Of the next fetch, which may be ahead of what `poll` has given. */
  offset: number | Edge;
  leader?: number;
  /** A look-up, fetch or pause is under way for it. */
  busy: boolean;
  failures: number;
  failingSinceMs: number;
}

/** What is left of one response. It names its leader until `poll` reaches it. */
interface Arrival {
  leader?: number;
  parts: { position: Position; fetched: Fetched }[];
}

/** The last version that names topics. */
const MAX_VERSION = 12;
const MAX_BYTES = 8 * 1024 * 1024;
/** A poll stops opening batches once it has this many records. */
const POLL_RECORDS = 1000;

/** Reads the partitions that it is given, from all their leaders at once, one fetch ahead of its caller. */
export class PartitionReader {
  private readonly cluster: Cluster;
  private readonly options: ReaderOptions;
  private readonly isolation: Isolation;
  private readonly pool: Pool;
  private readonly detach: () => void;
  /** The one that has gone longest without data comes first, since a broker fills a fetch in order. */
  private readonly positions = new Map<string, Position>();
  /** Leaders with a fetch under way, or with a response that `poll` has not reached. */
  private readonly engaged = new Set<number>();
  private readonly arrivals: Arrival[] = [];
  private emptyFetches = 0;
  private failure: unknown;
  private wake: (() => void) | undefined;
  private closed = false;

  constructor(cluster: Cluster, options: ReaderOptions = {}) {
    this.cluster = cluster;
    this.options = options;
    this.isolation = options.isolation ?? 'read_committed';
    this.pool = new Pool(cluster.config);
    this.detach = cluster.onClose(() => this.close());
  }

  /** Starts reading a partition, or moves within it. It joins the next fetch from its leader. */
  assign({ topic, partition, offset }: TopicPartition & { offset: number | Edge }): void {
    const position = { topic, partition, offset, busy: false, failures: 0, failingSinceMs: 0 };
    this.positions.set(partitionName(position), position);
    this.wake?.();
  }

  unassign(where: TopicPartition): void {
    this.positions.delete(partitionName(where));
  }

  /**
   * The next batches, in order within each partition. Gives none when a fetch has waited in vain, or after `close`.
   * Throws when a partition has been failing for the cluster's timeout; polling again tries again.
   */
  async poll(): Promise<ReadBatch[]> {
    const { emptyFetches } = this;
    while (!this.closed) {
      const { failure } = this;
      this.failure = undefined;
      if (failure) throw failure;
      if (this.arrivals.length > 0) {
        const batches = this.take(this.arrivals[0]);
        if (batches.length > 0) return batches;
      } else if (this.emptyFetches > emptyFetches) break;
      else {
        this.advance();
        await new Promise<void>((resolve) => {
          this.wake = resolve;
        });
      }
    }
    return [];
  }

  /** Ends a poll that is waiting. */
  close(): void {
    this.closed = true;
    this.pool.close();
    this.detach();
    this.wake?.();
  }

  private isAssigned(position: Position): boolean {
    return this.positions.get(partitionName(position)) === position;
  }

  private take(arrival: Arrival): ReadBatch[] {
    if (arrival.leader !== undefined) {
      this.engaged.delete(arrival.leader);
      arrival.leader = undefined;
      this.advance();
    }
    const batches: ReadBatch[] = [];
    for (let count = 0; arrival.parts.length > 0; ) {
      const { position, fetched } = arrival.parts[0];
      if (fetched.isEmpty || !this.isAssigned(position)) arrival.parts.shift();
      else if (count >= POLL_RECORDS) return batches;
      else {
        try {
          batches.push(fetched.take(this.options));
        } catch (error) {
          // The damaged batch stays next, so the following poll throws.
          if (batches.length > 0) return batches;
          throw error;
        }
        const { records, unread } = batches[batches.length - 1];
        count += unread?.cursor.header.recordCount ?? records.length;
      }
    }
    this.arrivals.shift();
    return batches;
  }

  private advance(): void {
    const free = [...this.positions.values()].filter(({ busy }) => !busy);
    const unready = free.filter(({ leader, offset }) => leader === undefined || typeof offset === 'string');
    if (unready.length > 0) void this.attempt(unready, () => this.prepare(unready));
    const ready = free.filter(({ busy }) => !busy);
    for (const [leader, led] of groupBy(ready, (position) => position.leader as number)) {
      if (!this.engaged.has(leader)) void this.attempt(led, () => this.fetch(leader, led));
    }
  }

  /** Work drops the leader of each position that it fails for; those pause before they are looked up again. */
  private async attempt(positions: readonly Position[], work: () => Promise<void>): Promise<void> {
    for (const position of positions) position.busy = true;
    await work().catch((error) => {
      for (const position of positions) this.setBack(position, error);
    });
    const failed = positions.filter(({ leader }) => leader === undefined);
    for (const position of positions) position.busy = position.leader === undefined;
    this.wake?.();
    if (failed.length === 0 || this.closed) return;
    await sleep(backoffMs(failed[0].failures));
    for (const position of failed) position.busy = false;
    this.wake?.();
  }

  private setBack(position: Position, error: unknown): void {
    position.leader = undefined;
    if (position.failures++ === 0) position.failingSinceMs = Date.now();
    if (worthRetrying(error, position.failingSinceMs, this.cluster.timeoutMs) || !this.isAssigned(position)) return;
    this.failure ??= error;
  }

  private async prepare(positions: readonly Position[]): Promise<void> {
    for (const [index, leader] of (await this.cluster.locate(positions)).entries()) {
      if (typeof leader === 'number') positions[index].leader = leader;
      else this.setBack(positions[index], leader);
    }
    for (const edge of ['earliest', 'latest'] as const) {
      const open = positions.filter(({ leader, offset }) => leader !== undefined && offset === edge);
      if (open.length === 0) continue;
      const found = await listOffsets(this.cluster, open, edge, this.isolation);
      for (const [index, position] of open.entries()) position.offset = found[index].offset;
    }
  }

  private async fetch(leader: number, positions: readonly Position[]): Promise<void> {
    const { maxWaitMs = 500, minBytes = 1, maxBytes = MAX_BYTES, partitionMaxBytes = maxBytes } = this.options;
    const topics = byTopic(positions, ({ partition, offset }) => {
      return { partition, fetchOffset: BigInt(offset), partitionMaxBytes };
    }).map(({ name, partitions }) => ({ topic: name, partitions }));
    const body = { maxWaitMs, minBytes, maxBytes, isolationLevel: isolationLevel(this.isolation), topics };
    const asked = new Map(positions.map((position) => [partitionName(position), position]));
    const parts: Arrival['parts'] = [];
    this.engaged.add(leader);
    try {
      const connection = await this.cluster.broker(leader, this.pool);
      const response = await connection.request(Fetch, body, { maxVersion: MAX_VERSION, waitMs: maxWaitMs });
      check(response, 'cannot fetch');
      for (const { topic, partitions } of response.responses) {
        for (const result of partitions) {
          const position = asked.get(partitionName({ topic, partition: result.partitionIndex }));
          const fetched = position && this.accept(position, result);
          if (fetched) parts.push({ position, fetched });
        }
      }
      if (parts.length === 0) this.emptyFetches++;
    } finally {
      if (parts.length > 0) this.arrivals.push({ leader, parts });
      else this.engaged.delete(leader);
    }
  }

  private accept(position: Position, result: FetchedPartition): Fetched | undefined {
    const { onOutOfRange } = this.options;
    const name = partitionName(position);
    if (!this.isAssigned(position)) return undefined;
    if (result.errorCode !== ErrorCode.NONE) {
      if (result.errorCode === ErrorCode.OFFSET_OUT_OF_RANGE && onOutOfRange) position.offset = onOutOfRange;
      else this.setBack(position, refusal(result.errorCode, `${name} at offset ${position.offset}`));
      return undefined;
    }
    const fetched = new Fetched(position, position.offset as number, result, this.isolation);
    position.failures = 0;
    if (fetched.isEmpty) return undefined;
    position.offset = fetched.nextOffset;
    this.positions.delete(name);
    this.positions.set(name, position);
    return fetched;
  }
}
