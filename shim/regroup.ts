/**
 * A producer that its window holds back answers a commit's replies with as many new requests, a moment later. A commit
 * that left before they came would split the window in two, and each half would wait out the other's commit, for ever.
 */

/** Of the last commit's time, the share that is worth waiting, besides a millisecond. */
const PATIENCE = 1 / 16;
/** A commit that was slow says nothing about the producer. */
const MAX_WAIT_MS = 5;
/** A larger commit's time goes by its bytes, and then two halves gain by taking turns. */
const MAX_BYTES = 512 * 1024;

export class Regroup {
  /** Until when the next commit waits. */
  untilMs = 0;
  private stalledAtMs = Number.POSITIVE_INFINITY;

  /** `isStalled` is the backlog's word. */
  see(isStalled: boolean, nowMs: number): void {
    this.stalledAtMs = isStalled ? Math.min(this.stalledAtMs, nowMs) : Number.POSITIVE_INFINITY;
    if (isStalled) this.untilMs = 0;
  }

  answered(sizeBytes: number, startedAtMs: number, nowMs: number): void {
    const commitMs = nowMs - startedAtMs;
    // One whose window has only just filled has nothing waiting.
    const hasMore = nowMs - this.stalledAtMs >= Math.floor(commitMs / 2);
    const waitMs = Math.min(MAX_WAIT_MS, 1 + Math.floor(PATIENCE * commitMs));
    this.untilMs = hasMore && sizeBytes <= MAX_BYTES ? nowMs + waitMs : 0;
    this.stalledAtMs = Number.POSITIVE_INFINITY;
  }
}
