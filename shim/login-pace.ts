/** Bounds the calls that strangers cause, since each costs money. One who does log in gives its share back. */
import { LRUCache } from 'lru-cache';
import { TokenBucket } from '../core/token-bucket.ts';
import type { Connection } from './connection.ts';

/** Addresses that keep failing queue apart and more slowly, so that they delay nobody else. */
export type LoginQueue = 'login' | 'suspect';

const CALL_COST_MS: Record<LoginQueue, number> = { login: 200, suspect: 1000 };
const BURST_CALLS = { login: 100, suspect: 10 };
/** An address is suspect once it has failed fifty times more than once a second. */
const FAILURE_COST_MS = 1000;
const FAILURE_BURST_MS = 50 * FAILURE_COST_MS;
const MAX_ADDRESSES = 10_000;

export class LoginPace {
  private readonly calls: Record<LoginQueue, TokenBucket> = {
    login: new TokenBucket(BURST_CALLS.login * CALL_COST_MS.login),
    suspect: new TokenBucket(BURST_CALLS.suspect * CALL_COST_MS.suspect),
  };
  private readonly failures = new LRUCache<string, TokenBucket>({ max: MAX_ADDRESSES });
  /** The part of each call that a connection has been charged. */
  private readonly shares = new WeakMap<Connection, Record<LoginQueue, number>>();

  queueOf({ link }: Connection, nowMs: number): LoginQueue {
    return (this.failures.peek(link.address)?.readyAtMs ?? 0) > nowMs ? 'suspect' : 'login';
  }

  readyAtMs(queue: LoginQueue): number {
    return this.calls[queue].readyAtMs;
  }

  called(queue: LoginQueue, connections: readonly Connection[], nowMs: number): void {
    this.calls[queue].spend(CALL_COST_MS[queue], nowMs);
    for (const connection of connections) {
      const share = this.shares.get(connection) ?? { login: 0, suspect: 0 };
      share[queue] += CALL_COST_MS[queue] / connections.length;
      this.shares.set(connection, share);
    }
  }

  loggedIn(connection: Connection): void {
    const share = this.shares.get(connection);
    this.calls.login.refund(share?.login ?? 0);
    this.calls.suspect.refund(share?.suspect ?? 0);
    this.shares.delete(connection);
  }

  /** A connection that cost nothing, such as a load balancer's check, is not held against its address. */
  closed(connection: Connection, nowMs: number): void {
    if (!this.shares.delete(connection)) return;
    const bucket = this.failures.get(connection.link.address) ?? new TokenBucket(FAILURE_BURST_MS);
    // However long it has been failing, an address is forgiven soon after it stops.
    if (bucket.readyAtMs < nowMs + FAILURE_BURST_MS) bucket.spend(FAILURE_COST_MS, nowMs);
    this.failures.set(connection.link.address, bucket);
  }
}
