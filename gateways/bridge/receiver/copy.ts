/** One source partition, from the moment that it is taken until it is let go or fails. */
import { messageOf } from '../../../core/host.ts';
import { Bell } from '../bell.ts';
import { OBJECT_BYTES } from '../garbage.ts';
import { type Message, payloadBytes, Refusal } from '../message.ts';
import type { Tally } from '../status.ts';
import { type Position, RENEW_MS } from './positions.ts';
import type { Route } from './route.ts';
import { BatchRefusal, Lane, type TransactionWriter } from './transaction.ts';

/** What one copy of a partition has found out, and the next must know. */
export interface Lessons {
  /** Halved when Wadi refuses a batch without naming a record, until the batch is accepted or is one record. */
  batchBytes: number;
  /** The first record that is known to be refused. All before it are copied, and then the binding stops. */
  barrier?: { offset: number; reason: string };
}

export interface CopyParts {
  writer: TransactionWriter;
  route: Route;
  tally: Tally;
  lessons: Lessons;
  /** Told of the bytes that are taken up, and given back. */
  hold(sizeBytes: number): void;
  /** Whether reading waits for room, so that gathering more gains nothing. */
  isFull(): boolean;
}

/** Records gather for this long after a transaction began, since each costs Wadi several writes. */
const GATHER_MS = 50;
const ENOUGH_BYTES = 2 * 1024 * 1024;

export class PartitionCopy {
  /** What is committed in Wadi. */
  position: Position;
  /** Whether it ended because everything before the barrier is committed. */
  isAtBarrier = false;
  readonly startedAtMs = Date.now();
  private readonly parts: CopyParts;
  private readonly bell = new Bell();
  private nextOffset: number;
  private gathered = { records: 0, bytes: 0, looped: 0 };
  private gatheredBytes = 0;
  private heldBytes = 0;
  /** Records that wait, in order, for the first one's topic or schema. */
  private backlog: Message[] | undefined;
  /** No more records are taken. */
  private isEnding = false;
  private failure: unknown;

  constructor(parts: CopyParts, position: Position) {
    this.parts = parts;
    this.position = position;
    this.nextOffset = position.offset;
  }

  add(message: Message): void {
    if (this.isEnding) return;
    if (this.backlog) {
      this.backlog.push(message);
      this.hold(payloadBytes(message) + OBJECT_BYTES);
      return;
    }
    const { route, writer, lessons } = this.parts;
    const { offset } = message;
    if (offset < this.nextOffset) this.fail(new Error(`its log went back from offset ${this.nextOffset} to ${offset}`));
    else if (lessons.barrier && offset >= lessons.barrier.offset) this.bar(offset, lessons.barrier.reason);
    else {
      try {
        const lane = route.direct(message);
        if (lane instanceof Lane) this.gather(message, writer.add(lane, message, offset, lessons.batchBytes));
        else if (typeof lane === 'string') this.pass(message, lane === 'looped');
        else void this.postpone(message, lane);
      } catch (error) {
        this.fail(error, offset);
      }
    }
  }

  /** Commits what it has without waiting for more. */
  hurry(): void {
    if (this.gatheredBytes > 0) this.bell.ring();
  }

  /** Makes `run` commit what it has, and return. */
  end(): void {
    this.isEnding = true;
    this.bell.ring();
  }

  /** Commits one transaction after another. Whatever it throws, the partition must be taken anew. */
  async run(): Promise<void> {
    try {
      for (let beganMs = Date.now() - GATHER_MS; ; ) {
        if (this.failure) throw this.failure;
        const isIdle = this.nextOffset === this.position.offset;
        if (isIdle && this.isEnding) return;
        const isUrgent = this.isEnding || this.gatheredBytes >= ENOUGH_BYTES || this.parts.isFull();
        const waitMs = beganMs + (isIdle ? RENEW_MS : isUrgent ? 0 : GATHER_MS) - Date.now();
        if (waitMs > 0) await this.bell.wait(waitMs);
        else {
          beganMs = Date.now();
          await this.commit();
        }
      }
    } catch (error) {
      this.isAtBarrier = false;
      if (error instanceof BatchRefusal) this.learn(error);
      throw error;
    } finally {
      this.isEnding = true;
      this.hold(-this.heldBytes);
    }
  }

  private async commit(): Promise<void> {
    const { writer, tally } = this.parts;
    const { gathered, gatheredBytes } = this;
    const position = { ...this.position, offset: this.nextOffset };
    this.gathered = { records: 0, bytes: 0, looped: 0 };
    this.gatheredBytes = 0;
    await writer.commit(position);
    this.position = position;
    tally.records += gathered.records;
    tally.bytes += gathered.bytes;
    tally.looped += gathered.looped;
    this.hold(-gatheredBytes);
  }

  private gather(message: Message, sizeBytes: number): void {
    const wasEnough = this.gatheredBytes >= ENOUGH_BYTES;
    this.pass(message, false);
    this.gathered.records++;
    this.gathered.bytes += payloadBytes(message);
    this.gatheredBytes += sizeBytes;
    this.hold(sizeBytes);
    if (!wasEnough && this.gatheredBytes >= ENOUGH_BYTES) this.bell.ring();
  }

  private pass({ offset }: Message, isLooped: boolean): void {
    if (this.nextOffset === this.position.offset) this.bell.ring();
    this.nextOffset = offset + 1;
    if (isLooped) this.gathered.looped++;
  }

  private async postpone(first: Message, wait: Promise<void>): Promise<void> {
    const backlog: Message[] = [];
    this.backlog = backlog;
    this.add(first);
    await wait.catch((error) => this.fail(error, first.offset));
    this.backlog = undefined;
    if (this.isEnding) return;
    for (const message of backlog) {
      this.hold(-payloadBytes(message) - OBJECT_BYTES);
      this.add(message);
    }
  }

  private learn({ offset, message, sizeBytes }: BatchRefusal): void {
    const { lessons } = this.parts;
    if (offset === undefined) lessons.batchBytes = Math.min(lessons.batchBytes, sizeBytes >> 1);
    else lessons.barrier = { offset, reason: message };
  }

  private bar(offset: number, reason: string): void {
    this.parts.lessons.barrier = { offset, reason };
    this.isAtBarrier = true;
    this.end();
  }

  private fail(error: unknown, offset = -1): void {
    if (error instanceof Refusal) this.bar(offset, messageOf(error));
    else {
      this.failure ??= error;
      this.end();
    }
  }

  private hold(sizeBytes: number): void {
    this.heldBytes += sizeBytes;
    this.parts.hold(sizeBytes);
  }
}
