/**
 * A server's heap is small, and the records that pass through it are not. V8 counts their buffers towards a limit that it
 * sets from the heap's size, and so collects the whole heap for every 40 MB of them, which takes half the process's time.
 * With more room, the cheap young collections free those buffers first.
 */
import { getHeapStatistics, setFlagsFromString } from 'node:v8';

const ROOM_BYTES = 112 * 1024 * 1024;
const MIN_PERCENT = 50;
const REVIEW_MS = 2000;

/** V8 takes the room as a share of the heap, so it is set again as the heap grows. */
export function giveHeapRoom(roomBytes: number = ROOM_BYTES): void {
  const review = (): void => {
    const percent = Math.round((100 * roomBytes) / getHeapStatistics().used_heap_size);
    setFlagsFromString(`--heap-growing-percent=${Math.max(MIN_PERCENT, percent)}`);
  };
  review();
  setInterval(review, REVIEW_MS).unref();
}
