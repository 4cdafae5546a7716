/** Smaller ones are cheap to make and to collect. */
const MIN_KEPT_BYTES = 32 * 1024;

/** Buffers for batches, used again. One that has waited for a broker is too old for the quick collector to free. */
export class Buffers {
  private readonly maxBytes: number;
  /** By the logarithm of their size. */
  private readonly free: Buffer[][] = [];
  private freeBytes = 0;

  /** `maxBytes` bounds those that are not in use. */
  constructor(maxBytes: number) {
    this.maxBytes = maxBytes;
  }

  /** At least this large, and holding anything. */
  take(sizeBytes: number): Buffer {
    if (sizeBytes < MIN_KEPT_BYTES) return Buffer.allocUnsafe(sizeBytes);
    const order = Math.ceil(Math.log2(sizeBytes));
    const kept = this.free[order]?.pop();
    this.freeBytes -= kept?.length ?? 0;
    return kept ?? Buffer.allocUnsafeSlow(2 ** order);
  }

  give(buffer: Buffer): void {
    if (buffer.length < MIN_KEPT_BYTES || this.freeBytes + buffer.length > this.maxBytes) return;
    const order = Math.log2(buffer.length);
    this.free[order] ??= [];
    this.free[order].push(buffer);
    this.freeBytes += buffer.length;
  }
}
