/**
 * Reuses the large buffers that records pass through. V8 collects its whole heap for every 64 MB of buffers that it
 * has to free, which takes as long as all the rest of the work on those bytes.
 *
 * Giving back is optional: whatever is not given back is collected as usual. So only the paths that succeed do it, and
 * only where nothing can read the bytes again.
 */
import { Buffer } from 'node:buffer';

/** Smaller buffers are rarely worth the bookkeeping. */
const MIN_POOLED_BYTES = 64 * 1024;
const MAX_POOLED_BYTES = 64 * 1024 * 1024;
const MAX_SPARE_BYTES = 128 * 1024 * 1024;
/** Of a container's memory, if that is less. */
const MAX_SPARE_SHARE = 1 / 16;
/** Sizes are rounded up to one of this many between a power of two and the next. */
const SIZES_PER_DOUBLING = 4;
/** A spare serves for sizes that are up to this many times smaller. */
const MAX_OVERSIZE = 2;
/** Memory that has been spare for this long is let go. */
const SPARE_MS = 5000;

/** It does not name its memory, or a young collection would keep that alive even once every part is garbage. */
interface Loan {
  partCount: number;
}

/** Oldest first. */
const spares: ArrayBufferLike[] = [];
const allocated = new WeakSet<ArrayBufferLike>();
const loans = new WeakMap<Uint8Array, Loan>();
let spareBytes = 0;
let maxSpareBytes: number | undefined;
/** How many of the first spares have been there since the timer was set. */
let idleCount = 0;
let isTimerSet = false;

function roundedUp(sizeBytes: number): number {
  const stepBytes = 2 ** (31 - Math.clz32(sizeBytes)) / SIZES_PER_DOUBLING;
  return Math.ceil(sizeBytes / stepBytes) * stepBytes;
}

function takeAt(index: number): ArrayBufferLike {
  const [memory] = spares.splice(index, 1);
  spareBytes -= memory.byteLength;
  if (index < idleCount) idleCount--;
  return memory;
}

/** The smallest that is large enough, and of those the newest, which may still be in the processor's cache. */
function takeSpare(sizeBytes: number): ArrayBufferLike | undefined {
  let best = -1;
  let bestBytes = MAX_OVERSIZE * sizeBytes;
  for (let at = spares.length - 1; at >= 0 && bestBytes > roundedUp(sizeBytes); at--) {
    const { byteLength } = spares[at];
    if (byteLength < sizeBytes || byteLength >= bestBytes) continue;
    best = at;
    bestBytes = byteLength;
  }
  return best < 0 ? undefined : takeAt(best);
}

function trimLater(): void {
  if (isTimerSet || spares.length === 0) return;
  isTimerSet = true;
  idleCount = spares.length;
  setTimeout(() => {
    while (idleCount > 0) takeAt(0);
    isTimerSet = false;
    trimLater();
  }, SPARE_MS).unref();
}

function keepSpare(memory: ArrayBufferLike): void {
  spares.push(memory);
  spareBytes += memory.byteLength;
  maxSpareBytes ??= Math.min(MAX_SPARE_BYTES, MAX_SPARE_SHARE * (process.constrainedMemory() || Infinity));
  while (spareBytes > maxSpareBytes) takeAt(0);
  trimLater();
}

/** As `Buffer.allocUnsafe`: it holds whatever was there before. */
export function allocate(sizeBytes: number): Buffer {
  if (sizeBytes < MIN_POOLED_BYTES || sizeBytes > MAX_POOLED_BYTES) return Buffer.allocUnsafe(sizeBytes);
  const memory = takeSpare(sizeBytes) ?? Buffer.allocUnsafeSlow(roundedUp(sizeBytes)).buffer;
  allocated.add(memory);
  return Buffer.from(memory, 0, sizeBytes);
}

/**
 * Says that nothing but `parts` will be read of one buffer, so that it can be reused once each of those very objects
 * has been given back. It does nothing for a buffer that did not come from `allocate`.
 */
export function lend(parts: readonly Uint8Array[]): void {
  if (!allocated.delete(parts[0]?.buffer)) return;
  const loan = { partCount: parts.length };
  for (const part of parts) loans.set(part, loan);
}

/** Says that nothing will read these again, or any view of them. It passes over those that are not on loan. */
export function giveBack(parts: Iterable<Uint8Array>): void {
  for (const part of parts) {
    const loan = loans.get(part);
    if (loan && loans.delete(part) && --loan.partCount === 0) keepSpare(part.buffer);
  }
}
