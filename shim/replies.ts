/** Carries out what a function, or a lease, says about a connection's first requests: answer, wait, or send again. */

import { type Outcome, OutcomeKind } from '../core/bundle/format.ts';
import type { Host } from '../core/host.ts';
import { type Chunks, sizeOf } from '../core/protocol/bytes.ts';
import { ApiVersions } from '../core/protocol/messages/api-versions.ts';
import { Fetch } from '../core/protocol/messages/fetch.ts';
import { beginsBareSasl, undress } from './bare-sasl.ts';
import type { Connection, Request } from './connection.ts';
import type { Connections } from './connections.ts';
import type { Dependency } from './cursor.ts';
import type { Functions } from './functions.ts';
import { filled, type Held, type Snapshot } from './held.ts';
import { findLease, keepLease, leasedReply } from './leases.ts';
import type { Members } from './members.ts';
import { backoffMs } from './pacer.ts';
import { Throttle, withThrottleTime } from './throttle.ts';

/** After this many failed calls a request may be the cause, so its client is left to decide. */
export const MAX_FAILURES = 3;
/** How long a connection rests when a commit call sends its first request back, which means backpressure. */
const BACKPRESSURE_MS = 250;
/** A wait whose deadline has passed ends with the commit that passes it, so asking again sooner would be a loop. */
const OVERDUE_MS = 1000;
const CATCHING_UP_BYTES = 256 * 1024;

/** The parts of a shim that its lanes share. */
export interface Parts {
  host: Host;
  functions: Functions;
  connections: Connections;
  members: Members;
  held: Held;
  /** Asks for another look at what can be sent. */
  wake(): void;
}

/** The requests of one call by connection. Those of one connection are its first, in order. */
export function byConnection(requests: readonly Request[]): Map<Connection, number[]> {
  const indexes = new Map<Connection, number[]>();
  for (const [at, { connection }] of requests.entries()) {
    if (!indexes.get(connection)?.push(at)) indexes.set(connection, [at]);
  }
  return indexes;
}

export class Replies {
  /** How many JoinGroup and SyncGroup requests are waiting, perhaps for members on other shims. */
  groupWaitCount = 0;
  private readonly throttle = new Throttle();
  private readonly parts: Parts;

  constructor(parts: Parts) {
    this.parts = parts;
  }

  /** Answers a connection's first request from a lease, or makes it wait as the lease says. False if it has none. */
  tryLease(request: Request): boolean {
    const { host, functions, members } = this.parts;
    const { connection } = request;
    if (connection.leases.size === 0 || request.waitingSinceMs !== undefined || !functions.isCurrent) return false;
    const lease = findLease(request, (kept) => kept.untilMs > host.now() && !functions.cursor.hasChanged(kept));
    if (!lease) return false;
    members.heardFrom(lease.members, connection);
    if (lease.waitMs > 0) this.wait(request, lease, lease.waitMs, leasedReply(lease, request));
    else this.answerFirst(connection, leasedReply(lease, request));
    return true;
  }

  /** Carries out a call's outcomes, and frees its connections. */
  settle(requests: readonly Request[], outcomes: readonly Outcome[], held: Snapshot, wasCommit: boolean): void {
    for (const [connection, indexes] of byConnection(requests)) {
      connection.isBusy = false;
      const frames: Uint8Array[] = [];
      let answered = 0;
      let throttleMs = 0;
      for (const at of indexes) {
        // It was given up on while the call was under way.
        if (connection.requests[answered] !== requests[at]) break;
        const outcome = outcomes[at];
        const { isBare } = connection;
        this.note(requests[at], outcome);
        if (outcome.kind !== OutcomeKind.reply) break;
        let frame = isBare ? undress(outcome.frame) : filled(outcome, held);
        if (outcome.charges.length > 0) {
          const ms = this.throttle.charge(outcome.charges, requests[at], frame, this.parts.host.now());
          if (ms > 0) frame = withThrottleTime(frame, requests[at], ms);
          throttleMs = Math.max(throttleMs, ms);
        }
        for (const chunk of requests[at].whole?.take(frame) ?? frame) frames.push(chunk);
        answered++;
      }
      // Only a Fetch has `onSent`, and a call has no other request of its connection.
      if (answered > 0) this.answer(connection, answered, frames, outcomes[indexes[0]].onSent);
      if (throttleMs > 0) this.mute(connection, throttleMs);
      const next = indexes[answered];
      if (next !== undefined && connection.requests[0] === requests[next]) {
        this.leaveUnanswered(requests[next], outcomes[next], wasCommit && answered === 0);
      }
      this.parts.connections.review(connection);
    }
  }

  /** After a call that failed without any effect: its requests are sent again, after a while and a few times. */
  retry(requests: readonly Request[]): void {
    for (const [connection, [first]] of byConnection(requests)) {
      const request = requests[first];
      if (++request.failures >= MAX_FAILURES) connection.fail(request, 'its calls keep failing');
      this.rest(connection, backoffMs(request.failures));
    }
  }

  private note(request: Request, outcome: Outcome): void {
    const { connection, apiKey } = request;
    if (outcome.kind === OutcomeKind.again || outcome.kind === OutcomeKind.restage) return;
    // A client sends nothing else until it has this answer, so everything it sends is newer than this position.
    if (connection.answeredCount++ === 0 && apiKey === ApiVersions.key) connection.bornAt = outcome.position;
    if (apiKey === Fetch.key)
      connection.isCatchingUp = outcome.kind === OutcomeKind.reply && sizeOf(outcome.frame) > CATCHING_UP_BYTES;
    this.parts.members.heardFrom(outcome.members, connection);
    if (outcome.session) {
      connection.session = outcome.session;
      connection.leases.clear();
      connection.isBare = !outcome.logsIn && (connection.isBare || beginsBareSasl(request));
    }
    if (outcome.logsIn) this.parts.connections.loggedIn(connection);
    connection.activeAtMs = this.parts.host.now();
    const isLeased = outcome.leaseMs > 0 && !connection.isClosed && !this.parts.functions.cursor.hasChanged(outcome);
    if (isLeased) keepLease(request, outcome, this.parts.host.now());
  }

  private leaveUnanswered(request: Request, outcome: Outcome, wasFirstOfCommit: boolean): void {
    const { connection } = request;
    if (outcome.kind === OutcomeKind.wait) {
      request.resume = outcome.resume;
      request.needsCommit = false;
      this.wait(request, outcome, outcome.waitMs || OVERDUE_MS, outcome.frame);
    } else if (outcome.kind === OutcomeKind.restage) {
      connection.update(request, { stage: undefined, staged: undefined });
    } else if (outcome.kind === OutcomeKind.again) {
      request.needsCommit = true;
      if (wasFirstOfCommit) this.rest(connection, BACKPRESSURE_MS);
    } else {
      // A bare message cannot say that it is a refusal.
      if (!connection.isBare) connection.send(outcome.frame);
      this.parts.connections.close(connection, outcome.reason);
    }
  }

  private answer(connection: Connection, count: number, frames: Chunks, onSent?: () => void): void {
    const { functions, host } = this.parts;
    connection.activeAtMs = host.now();
    functions.tally.answered(connection.requests[0], sizeOf(frames), connection.activeAtMs);
    connection.send(frames, onSent);
    connection.remove(0, count);
  }

  private answerFirst(connection: Connection, frame: Chunks): void {
    this.answer(connection, 1, frame);
    this.parts.connections.review(connection);
  }

  private wait(request: Request, dependency: Dependency, waitMs: number, fallback: Chunks): void {
    const { host, functions, connections, wake } = this.parts;
    const { connection } = request;
    request.waitingSinceMs ??= host.now();
    if (connection.isClosed) connection.remove(0, 1);
    if (connection.isClosed || functions.cursor.hasChanged(dependency)) return;
    const weight = request.apiKey === Fetch.key || request.lane === 'barrier' ? 0 : 1;
    const end = (): void => {
      stopWatching();
      stopTimer();
      this.groupWaitCount -= weight;
      connection.cancelWait = undefined;
      connection.isBusy = false;
      connections.review(connection);
      wake();
    };
    const stopWatching = functions.cursor.watch(dependency, end);
    const stopTimer = host.after(Math.max(1, waitMs), () => {
      end();
      // The answer was true a tick ago at most, or else it is asked for again (rule 7).
      if (sizeOf(fallback) > 0 && functions.isCurrent) this.answerFirst(connection, fallback);
    });
    this.groupWaitCount += weight;
    connection.cancelWait = end;
    connection.isBusy = true;
    connections.review(connection);
  }

  /** As in Kafka, a client that ignores its throttle time gains nothing by that. */
  private mute(connection: Connection, delayMs: number): void {
    connection.isThrottled = true;
    this.parts.host.after(delayMs, () => {
      connection.isThrottled = false;
      this.parts.wake();
    });
  }

  private rest(connection: Connection, delayMs: number): void {
    connection.isBusy = true;
    this.parts.host.after(delayMs, () => {
      connection.isBusy = false;
      this.parts.wake();
    });
  }
}
