import type { Buffer } from 'node:buffer';
import { type Lane, laneOf } from '../core/bundle/lanes.ts';
import { type Chunks, NO_BYTES, sizeOf } from '../core/protocol/bytes.ts';
import { Divided } from './divided.ts';
import type { Lease } from './leases.ts';

/** A client's socket, as much of it as the shim needs. */
export interface Link {
  readonly address: string;
  /** The subject of the client's verified certificate, if it gave one. */
  readonly certificate?: string;
  /**
   * False when the client is not keeping up; the link then reports `drained` once it has. It may call `onSent` once it
   * has no more need of the chunks.
   */
  write(chunks: Chunks, onSent?: () => void): boolean;
  pause(): void;
  resume(): void;
  /** Closes it once what was written has been sent. */
  close(): void;
}

/** What a request costs in memory besides its frame, so that a flood of tiny ones is bounded too. */
const REQUEST_OVERHEAD_BYTES = 512;
/** An idempotent producer sends no more than this many requests before it has an answer. */
const IDEMPOTENT_WINDOW = 5;
/** Requests are of one size if the smallest is this share of the largest. */
const ALIKE = 0.75;

/** A request that is not answered yet. */
export class Request {
  readonly connection: Connection;
  readonly frame: Buffer;
  readonly apiKey: number;
  readonly lane: Lane;
  readonly receivedAtMs: number;
  /** The stage call that has it or had it, and what that gave back. */
  stage: { isPaced: boolean } | undefined;
  staged: Uint8Array | undefined;
  /** The client's request, if this is one part of it. */
  whole: Divided | undefined;
  /** A read call found that it changes something. */
  needsCommit = false;
  resume = '';
  waitingSinceMs: number | undefined;
  failures = 0;
  /** Set when it can never be answered: the connection is closed when its turn comes. */
  fault: string | undefined;
  /** Answered or dropped. A call that still has it may come back after that. */
  isGone = false;

  constructor(connection: Connection, frame: Buffer, receivedAtMs: number) {
    this.receivedAtMs = receivedAtMs;
    this.connection = connection;
    this.frame = frame;
    this.apiKey = frame.length < 2 ? -1 : frame.readInt16BE(0);
    this.lane = laneOf(this.apiKey);
  }

  /** Itself, or parts of at most about `maxBytes` that stand for it. */
  within(maxBytes: number): Request[] {
    const found = this.isRaw && this.frame.length > maxBytes ? Divided.of(this.frame, maxBytes) : undefined;
    if (!found) return [this];
    const partOf = (frame: Buffer): Request => new Request(this.connection, frame, this.receivedAtMs);
    return found.frames.map((frame) => Object.assign(partOf(frame), { whole: found.divided }));
  }

  /** A Produce that still has its records, and that no stage call has. */
  get isRaw(): boolean {
    return this.lane === 'produce' && this.stage === undefined && this.fault === undefined;
  }
}

/**
 * One client's requests, oldest first. As in Kafka they take effect, and are answered, strictly in that order
 * (rule 2); unlike in Kafka, many are read ahead, and a call takes as many of them as it can.
 */
export class Connection {
  readonly id: number;
  readonly link: Link;
  readonly requests: Request[] = [];
  readonly leases = new Map<string, Lease>();
  bornAt: number;
  session: Uint8Array = NO_BYTES;
  /** It must log in, and has not yet. */
  isStranger = false;
  /** Its frames are SASL messages with no header. */
  isBare = false;
  /** It is over a quota, so for a while nothing is read from it or done for it. */
  isThrottled = false;
  openedAtMs = 0;
  /** When it last sent a whole request or was answered. */
  activeAtMs = 0;
  /** What it was sent since it last kept up. */
  unreadBytes = 0;
  answeredCount = 0;
  /** Its first requests are in a call, or its first is waiting. */
  isBusy = false;
  /** Ends the wait of its first request, if it is in one. */
  cancelWait: (() => void) | undefined;
  isClosed = false;
  isPaused = false;
  /** The client has not read what it was sent. */
  isClogged = false;
  /** Its last Fetch needed much from the store, so its next gets a call to itself. */
  isCatchingUp = false;
  /** The memory that its requests take, and that a frame still arriving does. */
  requestBytes = 0;
  partialBytes = 0;
  /** What is set aside for the rest of that frame. */
  reservedBytes = 0;
  private rawFrameBytes = 0;
  private barrierCount = 0;
  private produceCount = 0;
  private peakProduceCount = 0;

  constructor(id: number, link: Link, bornAt: number) {
    this.id = id;
    this.link = link;
    this.bornAt = bornAt;
  }

  /** Whether it looks like an idempotent producer that can send nothing more until it is answered. */
  get isStalled(): boolean {
    return this.produceCount === IDEMPOTENT_WINDOW && this.peakProduceCount === IDEMPOTENT_WINDOW;
  }

  /**
   * Whether it is stalled with more to send than its window carries. Its requests are then all as large as it makes them,
   * whereas one that keeps up sends what has gathered in one large request, and then small ones.
   */
  get isStarved(): boolean {
    if (!this.isStalled) return false;
    const sizes = this.requests.slice(0, IDEMPOTENT_WINDOW).map(({ frame }) => frame.length);
    return Math.min(...sizes) >= Math.max(...sizes) * ALIKE;
  }

  /** The size of the records that could be staged now. Those behind a barrier wait for the session that it makes. */
  get rawBytes(): number {
    if (this.barrierCount === 0) return this.rawFrameBytes;
    const before = this.requests.slice(
      0,
      this.requests.findIndex(({ lane }) => lane === 'barrier'),
    );
    return before.reduce((sum, { isRaw, frame }) => sum + (isRaw ? frame.length : 0), 0);
  }

  /** Whether nothing that the client sends from now on can be answered. */
  get isDoomed(): boolean {
    return this.isClosed || this.requests.at(-1)?.fault !== undefined;
  }

  add(request: Request): void {
    this.requests.push(request);
    this.count(request, 1);
    this.peakProduceCount = Math.max(this.peakProduceCount, this.produceCount);
  }

  remove(start: number, count: number = this.requests.length): void {
    for (const request of this.requests.splice(start, count)) {
      this.count(request, -1);
      request.isGone = true;
    }
  }

  /** Changes what a request has been through, keeping the counts true. */
  update(request: Request, change: Partial<Pick<Request, 'stage' | 'staged' | 'fault'>>): void {
    if (request.isGone) return;
    this.count(request, -1);
    Object.assign(request, change);
    this.count(request, 1);
  }

  /** Gives up on a request, and so on all after it. Those before it are still answered. */
  fail(request: Request, fault: string): void {
    if (request.isGone) return;
    this.remove(this.requests.indexOf(request) + 1);
    this.update(request, { fault });
  }

  send(frame: Chunks, onSent?: () => void): void {
    if (this.isClosed || frame.length === 0 || this.link.write(frame, onSent)) return;
    this.isClogged = true;
    this.unreadBytes += sizeOf(frame);
  }

  private count(request: Request, sign: 1 | -1): void {
    this.requestBytes += sign * (request.frame.length + REQUEST_OVERHEAD_BYTES);
    if (request.isRaw) this.rawFrameBytes += sign * request.frame.length;
    if (request.lane === 'produce') this.produceCount += sign;
    if (request.lane === 'barrier') this.barrierCount += sign;
  }
}
