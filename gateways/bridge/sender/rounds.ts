/**
 * Sends a queue's records in rounds, of at most one batch for each remote partition. A cluster takes a batch whole or not
 * at all, and the next round waits for this one, so no record overtakes one that is retried or refused.
 *
 * Positions move only when the whole round is acknowledged: whatever fails, going back to them loses nothing. A refused
 * round is sent again in halves, until the refusal is one record's.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { PartitionOffset } from '../../../client/partitions.ts';
import { recordBytes } from '../../../client/produce/batch.ts';
import { BATCH_HEADER_BYTES } from '../../../core/records/batch.ts';
import { discarded } from '../garbage.ts';
import { type Message, payloadBytes, Refusal, refusalAt, TooLarge } from '../message.ts';
import type { Sink } from '../remote/ports.ts';
import type { Tally } from '../status.ts';

/** What a refusal has taught, for the rounds that follow it. */
export interface Caution {
  batchBytes: number;
  batchRecords: number;
  /** The most records in a round, and for how many more records that holds. */
  limit: number;
  left: number;
}

/** A round was refused, and smaller ones will tell more. */
export class TryAgain extends Error {}

/** These bound the memory, and what is sent twice after a crash. */
const ROUND_BYTES = 8 * 1024 * 1024;
const ROUND_RECORDS = 40_000;
/** A flush holds a thread. After this many, it is the cluster that is slow, and the thread is given back between tries. */
const EAGER_FLUSHES = 500;
const SLOW_FLUSH_MS = 100;
const OVERDUE_MS = 10_000;

export class Rounds {
  /** By partition: where to go on from, as far as the other cluster has acknowledged. */
  readonly acknowledged: Map<number, number>;
  private readonly sink: Sink;
  private readonly caution: Caution;
  private readonly tally: Tally;
  private readonly isAbandoned: () => boolean;
  private readonly sent = new Map<number, number>();
  private round = { records: 0, bytes: 0, sizeBytes: 0, looped: 0 };
  /** By remote partition. */
  private batches: { records: number; sizeBytes: number }[] = [];
  private beganAtMs = 0;
  private flushingSinceMs: number | undefined;
  private last: PartitionOffset | undefined;

  constructor(sink: Sink, positions: Map<number, number>, caution: Caution, tally: Tally, isAbandoned: () => boolean) {
    this.sink = sink;
    this.acknowledged = positions;
    this.caution = caution;
    this.tally = tally;
    this.isAbandoned = isAbandoned;
  }

  /** How long the round's first record has waited, if it has one. */
  get ageMs(): number | undefined {
    return this.round.records > 0 ? Date.now() - this.beganAtMs : undefined;
  }

  /** A partition without a leader, or with too few replicas, is retried for ever over connections that are well. */
  get fault(): string | undefined {
    const waitedMs = Date.now() - (this.flushingSinceMs ?? Date.now());
    if (waitedMs < OVERDUE_MS) return undefined;
    return `no acknowledgement for ${Math.floor(waitedMs / 1000)} s: has each remote partition a leader, and enough replicas?`;
  }

  /** Await what it gives before sending more. */
  send(message: Message, partition: number): Promise<void> | undefined {
    const { round, caution } = this;
    const sizeBytes = recordBytes(message);
    this.batches[partition] ??= { records: 0, sizeBytes: BATCH_HEADER_BYTES };
    const batch = this.batches[partition];
    if (
      batch.records >= caution.batchRecords ||
      (batch.records > 0 && batch.sizeBytes + sizeBytes > caution.batchBytes)
    ) {
      return this.finish().then(() => this.send(message, partition));
    }
    batch.records++;
    batch.sizeBytes += sizeBytes;
    if (round.records++ === 0) this.beganAtMs = Date.now();
    round.bytes += payloadBytes(message);
    round.sizeBytes += sizeBytes;
    this.sink.send(message, partition);
    this.last = message;
    // Its bytes are a view of a fetch, which lives on.
    discarded(1, 0);
    this.sent.set(message.partition, message.offset + 1);
    const limit = caution.left > 0 ? caution.limit : ROUND_RECORDS;
    return round.records >= limit || round.sizeBytes >= ROUND_BYTES ? this.finish() : undefined;
  }

  /** Moves past what is not to be sent. */
  pass(partition: number, nextOffset: number, looped = 0): void {
    this.sent.set(partition, nextOffset);
    this.round.looped += looped;
  }

  /** Waits for the round to be acknowledged. Throws `Refusal` with its record's place, or `TryAgain`, or another error. */
  async finish(): Promise<void> {
    const { round, tally } = this;
    this.flushingSinceMs = Date.now();
    try {
      for (let flushes = 1; round.records > 0 && !(await this.sink.flush()); flushes++) {
        if (flushes < EAGER_FLUSHES) continue;
        if (this.isAbandoned()) throw new Error(this.sink.fault ?? 'the other cluster has not acknowledged');
        await sleep(SLOW_FLUSH_MS);
      }
    } catch (error) {
      throw error instanceof Refusal ? this.learn(error) : error;
    } finally {
      this.flushingSinceMs = undefined;
    }
    for (const [partition, offset] of this.sent) this.acknowledged.set(partition, offset);
    this.sent.clear();
    this.batches = [];
    this.caution.left -= round.records;
    tally.records += round.records;
    tally.bytes += round.bytes;
    tally.looped += round.looped;
    this.round = { records: 0, bytes: 0, sizeBytes: 0, looped: 0 };
  }

  private learn(refusal: Refusal): Error {
    const { round, caution, last } = this;
    if (round.records === 1 && last) return refusalAt(last, `the other cluster refused it: ${refusal.message}`);
    if (refusal instanceof TooLarge) {
      const several = this.batches.filter(({ records }) => records > 1);
      const largest = several.reduce((most, { sizeBytes }) => Math.max(most, sizeBytes), 0);
      if (largest > 0) caution.batchBytes = Math.min(caution.batchBytes, largest >> 1);
    }
    caution.limit = Math.ceil(round.records / 2);
    caution.left = round.records;
    return new TryAgain(refusal.message);
  }
}
