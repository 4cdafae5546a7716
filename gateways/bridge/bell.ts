/** Wakes one loop that waits for work. A ring while it is busy ends its next wait at once. */
export class Bell {
  private hasRung = false;
  private wake: (() => void) | undefined;

  ring(): void {
    this.hasRung = true;
    this.wake?.();
  }

  async wait(timeoutMs: number): Promise<void> {
    if (!this.hasRung) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.wake = resolve;
        timer = setTimeout(resolve, timeoutMs);
      });
      clearTimeout(timer);
    }
    this.hasRung = false;
    this.wake = undefined;
  }
}

const MAX_RETRY_MS = 5000;

/** How long to wait after so many failures in a row. */
export function retryMs(failures: number): number {
  return Math.min(MAX_RETRY_MS, 125 * 2 ** failures) * (0.8 + 0.4 * Math.random());
}
