/** When what is ready is worth a commit: a write is billed whatever it holds, and whoever misses it waits for the next. */
import { sizeOf } from '../core/protocol/bytes.ts';
import type { Backlog } from './backlog.ts';
import type { Connection, Request } from './connection.ts';
import type { Functions } from './functions.ts';
import { PATIENCE, Pacer } from './pacer.ts';
import { Regroup } from './regroup.ts';

/** Staged records among which the price of one more write is lost. */
const FULL_BYTES = 16 * 1024 * 1024;

function isFull(ready: readonly Connection[]): boolean {
  let stagedBytes = 0;
  for (const { requests } of ready) {
    for (let at = 0; requests[at]?.staged; at++) stagedBytes += requests[at].frame.length;
  }
  return stagedBytes >= FULL_BYTES;
}

export class CommitPace {
  readonly regroup = new Regroup();
  private readonly pacer = new Pacer();
  /** Since when requests have been ready, with the lane free. */
  private readyAtMs: number | undefined;
  private readonly functions: Functions;

  constructor(functions: Functions) {
    this.functions = functions;
  }

  /** `isFlowing` is the stage lane's word. */
  dueAtMs(ready: readonly Connection[], backlog: Backlog, isFlowing: boolean, nowMs: number): number {
    const { flushMs, latest } = this.functions;
    this.readyAtMs = ready.length > 0 ? (this.readyAtMs ?? nowMs) : undefined;
    if (isFull(ready)) return 0;
    // What a paced stage call stored has waited its interval already.
    const hasWaited = ready.some(({ requests }) => requests[0].stage?.isPaced);
    const pacedAtMs = hasWaited ? 0 : this.pacer.readyAtMs(flushMs, backlog.isStalled);
    // Anything other than records, such as the end of a transaction, does not wait for more of them.
    const canWait =
      isFlowing && latest.isJournalBilled && ready.every(({ requests }) => requests[0].lane === 'produce');
    const fullerAtMs = canWait && this.readyAtMs !== undefined ? this.readyAtMs + PATIENCE * flushMs : 0;
    return Math.max(pacedAtMs, fullerAtMs, this.regroup.untilMs);
  }

  called(): void {
    this.readyAtMs = undefined;
  }

  won(requests: readonly Request[], calledAtMs: number, nowMs: number): void {
    this.regroup.answered(sizeOf(requests.map(({ frame }) => frame)), calledAtMs, nowMs);
    this.pacer.spend(calledAtMs, this.functions.flushMs);
  }
}
