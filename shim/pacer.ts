/** After a quiet time, this many writes go at once, so that a client's first few steps never wait. */
const BURST = 4;
/** In intervals: how long a heavy flow waits for a write that is full. */
export const PATIENCE = 2.5;

/** Lets sparse writes go at once, and holds sustained ones to one an interval. */
export class Pacer {
  private paidUntilMs = 0;
  private lastAtMs = 0;

  /** When the producers that are waiting can send nothing more, the rest of the interval would gather nothing. */
  readyAtMs(intervalMs: number, isStalled: boolean): number {
    const readyAtMs = this.paidUntilMs - (BURST - 1) * intervalMs;
    return isStalled ? Math.min(readyAtMs, this.lastAtMs + intervalMs / 2) : readyAtMs;
  }

  patientUntilMs(intervalMs: number): number {
    return this.lastAtMs + PATIENCE * intervalMs;
  }

  spend(atMs: number, intervalMs: number): void {
    this.paidUntilMs = Math.min(Math.max(this.paidUntilMs, atMs) + intervalMs, atMs + BURST * intervalMs);
    this.lastAtMs = atMs;
  }
}

const FIRST_RETRY_MS = 50;
const LAST_RETRY_MS = 5000;

/** How long to wait after some failures in a row. */
export function backoffMs(failures: number, maxMs: number = LAST_RETRY_MS): number {
  return Math.min(maxMs, FIRST_RETRY_MS * 3 ** (failures - 1));
}
