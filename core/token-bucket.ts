/** A token bucket, kept as the time up to which its rate has paid for what was spent. */
export class TokenBucket {
  private paidUntilMs = 0;
  private readonly burstMs: number;

  /** After a quiet time, `burstMs` worth of the rate may be spent at once. */
  constructor(burstMs: number) {
    this.burstMs = burstMs;
  }

  /** When the debt is down to the burst. */
  get readyAtMs(): number {
    return this.paidUntilMs - this.burstMs;
  }

  spend(costMs: number, nowMs: number): void {
    this.paidUntilMs = Math.max(this.paidUntilMs, nowMs) + costMs;
  }

  /** Spends only if there is no debt beyond the burst, and says whether it has. */
  take(costMs: number, nowMs: number): boolean {
    if (this.readyAtMs > nowMs) return false;
    this.spend(costMs, nowMs);
    return true;
  }

  refund(costMs: number): void {
    this.paidUntilMs -= costMs;
  }
}
