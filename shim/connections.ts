/** Every connection, and the bound on the memory that their requests take (rule 9). */

import type { Host } from '../core/host.ts';
import { TokenBucket } from '../core/token-bucket.ts';
import type { Connection } from './connection.ts';

/** No one connection takes more than this share. */
const SHARE = 1 / 4;
/** Replies that clients have not read may take this many times as much. Then whoever has stalled longest is closed. */
const UNREAD_FACTOR = 2;
/** Up to this share is set aside, besides, for the rest of frames that have only begun to arrive. */
const RESERVED_SHARE = 1 / 2;
/** A client that is sent much at once is not slow for that. */
const STALLED_MS = 5000;
/** Anyone can get a connection closed, and logs cost money too. */
const LOG_COST_MS = 100;
const LOG_BURST_MS = 100 * LOG_COST_MS;

export class Connections {
  /** Those whose client is there. */
  readonly open = new Set<Connection>();
  /**
   * Those with requests that can move, longest in line first: thousands in a wait cost the others nothing. One whose
   * client has gone stays until its writes are committed.
   */
  readonly active = new Set<Connection>();
  /** Set when the shim is stopping: nothing more is read. */
  isDraining = false;
  /** Told of each connection that has logged in, or that closes. */
  readonly watchers: { loggedIn(connection: Connection): void; closed(connection: Connection): void }[] = [];
  private strangerCount = 0;
  /** Those that have not read what they were sent, and since when; oldest first. */
  private readonly clogged = new Map<Connection, number>();
  private readonly logs = new TokenBucket(LOG_BURST_MS);
  private readonly paused = new Set<Connection>();
  private readonly counted = new Map<Connection, number>();
  private bufferedBytes = 0;
  private reservedBytes = 0;
  /** When memory is full of unfinished frames, the one connection that may finish its own. */
  private finisher: Connection | undefined;
  private readonly maxBytes: number;
  private readonly host: Host;

  constructor(maxBytes: number, host: Host) {
    this.maxBytes = maxBytes;
    this.host = host;
  }

  get isFull(): boolean {
    return this.bufferedBytes >= this.maxBytes;
  }

  /** Whether anyone is there who has logged in, or need not. Ticks are only for them. */
  get hasClients(): boolean {
    return this.open.size > this.strangerCount;
  }

  add(connection: Connection): void {
    this.open.add(connection);
    if (connection.isStranger) this.strangerCount++;
    this.review(connection);
  }

  loggedIn(connection: Connection): void {
    if (!connection.isStranger || connection.isClosed) return;
    connection.isStranger = false;
    this.strangerCount--;
    for (const watcher of this.watchers) watcher.loggedIn(connection);
  }

  mayReserve({ isStranger }: Connection): boolean {
    return !isStranger && this.reservedBytes < this.maxBytes * RESERVED_SHARE;
  }

  reserve(connection: Connection, bytes: number): void {
    const counted = connection.isClosed ? 0 : bytes;
    this.reservedBytes += counted - connection.reservedBytes;
    connection.reservedBytes = counted;
  }

  /** Closes stalled readers while too much is unread. Returns when to look again. */
  shed(nowMs: number): number {
    let unreadBytes = 0;
    for (const connection of this.clogged.keys()) unreadBytes += connection.unreadBytes;
    for (const [connection, sinceMs] of this.clogged) {
      if (unreadBytes <= this.maxBytes * UNREAD_FACTOR) break;
      if (sinceMs + STALLED_MS > nowMs) return sinceMs + STALLED_MS;
      unreadBytes -= connection.unreadBytes;
      this.close(connection, 'it does not read its replies, and memory is short');
    }
    return Number.POSITIVE_INFINITY;
  }

  /** To be called after a connection's requests have changed. */
  review(connection: Connection): void {
    if (!connection.isClogged) this.clogged.delete(connection);
    else if (!this.clogged.has(connection)) this.clogged.set(connection, this.host.now());
    // Strangers have a bound of their own, so that they cannot take the users' room.
    const bytes = connection.isStranger
      ? 0
      : connection.requestBytes + (connection.isClosed ? 0 : connection.partialBytes);
    this.bufferedBytes += bytes - (this.counted.get(connection) ?? 0);
    if (bytes > 0) this.counted.set(connection, bytes);
    else this.counted.delete(connection);
    if (connection.requests.length > 0 && !connection.cancelWait) this.active.add(connection);
    else this.active.delete(connection);
    if (this.finisher === connection && (connection.isClosed || connection.requests.length > 0))
      this.finisher = undefined;
    if (!connection.isClosed) this.setPaused(connection, !this.mayRead(connection));
  }

  /** Reads again from those that there is now room for. */
  resume(): void {
    for (const connection of this.paused) this.setPaused(connection, !this.mayRead(connection));
  }

  /** Puts a connection behind the others, because it has had its turn. */
  rotate(connection: Connection): void {
    if (this.active.delete(connection)) this.active.add(connection);
  }

  /** The client has gone. */
  closed(connection: Connection): void {
    connection.isClosed = true;
    connection.isClogged = false;
    connection.leases.clear();
    this.reserve(connection, 0);
    if (this.open.delete(connection)) {
      if (connection.isStranger) this.strangerCount--;
      for (const watcher of this.watchers) watcher.closed(connection);
    }
    this.paused.delete(connection);
    if (connection.cancelWait) {
      connection.cancelWait();
      connection.remove(0, 1);
    }
    this.review(connection);
  }

  /** Closes a connection, and drops what is left of its requests. */
  close(connection: Connection, reason?: string): void {
    if (!connection.isClosed) {
      if (reason) this.warn(`closed a connection: ${reason}`, connection.link.address);
      connection.link.close();
    }
    connection.remove(0);
    this.closed(connection);
  }

  /** Logs what a client did wrong, unless much has been logged lately. */
  warn(message: string, client: string): void {
    if (this.logs.take(LOG_COST_MS, this.host.now())) this.host.log('warn', message, { client });
  }

  private mayRead(connection: Connection): boolean {
    if (this.isDraining || connection.isClogged || connection.isThrottled || connection.isDoomed) return false;
    if (connection.isStranger) return true;
    if (connection.requestBytes >= this.maxBytes * SHARE) return false;
    if (!this.isFull) return true;
    // A connection that holds nothing may always ask something small, so that heartbeats get through.
    if (connection.requestBytes > 0) return false;
    if (connection.partialBytes === 0) return true;
    this.finisher ??= connection;
    return this.finisher === connection;
  }

  private setPaused(connection: Connection, isPaused: boolean): void {
    if (connection.isPaused === isPaused) return;
    connection.isPaused = isPaused;
    if (isPaused) {
      this.paused.add(connection);
      connection.link.pause();
    } else {
      this.paused.delete(connection);
      connection.link.resume();
    }
  }
}
