/** When more records are waiting than an entry should carry, stores them through stage calls, many at once. */
import { CallKind, OutcomeKind } from '../core/bundle/format.ts';
import { join } from '../core/protocol/bytes.ts';
import type { Backlog } from './backlog.ts';
import type { Request } from './connection.ts';
import { backoffMs, Pacer } from './pacer.ts';
import { MAX_FAILURES, type Parts } from './replies.ts';

/** Large enough that the request's price is lost in it, and small enough for one Lambda call. */
const FULL_BYTES = 4 * 1024 * 1024;
const MAX_CALLS = 32;
const MAX_REQUESTS = 10_000;

export class StageLane {
  private readonly pacer = new Pacer();
  private callCount = 0;
  private restUntilMs = 0;
  private readonly parts: Parts;

  constructor(parts: Parts) {
    this.parts = parts;
  }

  /** Whether records are on their way up, from producers that lose no throughput by waiting for a fuller write. */
  isFlowing({ isStarved }: Backlog): boolean {
    return this.callCount > 0 && !isStarved;
  }

  /** Takes what it stages out of `backlog`. Returns when to look again. */
  send(backlog: Backlog, nowMs: number): number {
    const { functions } = this.parts;
    const fullBytes = Math.min(Math.max(FULL_BYTES, functions.inlineBytes), functions.comfortableBytes);
    while (backlog.rawBytes > backlog.inlineBytes && this.callCount < MAX_CALLS) {
      const isFull = backlog.rawBytes >= fullBytes;
      const pacedAtMs = this.pacer.readyAtMs(functions.flushMs, backlog.isStalled);
      const fullerAtMs = this.isFlowing(backlog) ? this.pacer.patientUntilMs(functions.flushMs) : 0;
      const readyAtMs = Math.max(this.restUntilMs, isFull ? 0 : Math.max(pacedAtMs, fullerAtMs));
      if (readyAtMs > nowMs) return readyAtMs;
      const stage = { isPaced: !isFull };
      // A larger blob is cheaper by the byte, and slower.
      const requests = this.gather(fullBytes, backlog.isStarved ? fullBytes : functions.comfortableBytes);
      if (requests.length === 0) break;
      for (const request of requests) {
        backlog.rawBytes -= request.frame.length;
        request.connection.update(request, { stage });
      }
      this.pacer.spend(nowMs, functions.flushMs);
      void this.call(requests);
    }
    return Number.POSITIVE_INFINITY;
  }

  private gather(enoughBytes: number, maxBytes: number): Request[] {
    const gathered: Request[] = [];
    let bytes = 0;
    for (const { requests, rawBytes } of this.parts.connections.active) {
      if (rawBytes === 0) continue;
      for (const request of requests) {
        if (request.lane === 'barrier') break;
        if (!request.isRaw) continue;
        bytes += request.frame.length;
        if (gathered.length > 0 && (bytes > maxBytes || gathered.length === MAX_REQUESTS)) return gathered;
        gathered.push(request);
        if (bytes >= enoughBytes) return gathered;
      }
    }
    return gathered;
  }

  private async call(requests: Request[]): Promise<void> {
    const { functions, connections, host, wake } = this.parts;
    this.callCount++;
    const reply = await functions
      .call({ kind: CallKind.stage }, requests)
      .catch((error: unknown) => functions.failed(error));
    this.callCount--;
    for (const [at, request] of requests.entries()) {
      const { connection } = request;
      const outcome = reply?.outcomes[at];
      if (outcome?.kind === OutcomeKind.staged) {
        request.staged = join(outcome.frame);
      } else if (outcome?.kind === OutcomeKind.again) {
        connection.update(request, { stage: undefined });
      } else if (outcome || ++request.failures >= MAX_FAILURES) {
        connection.fail(request, outcome?.reason ?? 'its records could not be stored');
        connections.review(connection);
      } else {
        // A blob that was stored after all is never committed, and is swept.
        connection.update(request, { stage: undefined });
        this.restUntilMs = host.now() + backoffMs(request.failures);
      }
    }
    wake();
  }
}
