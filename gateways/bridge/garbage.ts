/**
 * Each record that passes leaves objects and buffers behind, and V8 would let some 60 MB of them pile up. Collecting the
 * young ones sooner, at moments when few are alive, costs no more time and keeps the process small.
 */
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const GARBAGE_BYTES = 4 * 1024 * 1024;
/** What a record takes as objects, beside its own bytes. */
export const OBJECT_BYTES = 1000;

let collect: ((options: { type: 'minor' }) => void) | undefined;
let garbageBytes = 0;

/** Call it once nothing refers to the records any more. */
export function discarded(records: number, sizeBytes: number): void {
  garbageBytes += records * OBJECT_BYTES + sizeBytes;
  if (garbageBytes < GARBAGE_BYTES) return;
  garbageBytes = 0;
  if (!collect) setFlagsFromString('--expose-gc');
  collect ??= runInNewContext('gc');
  collect?.({ type: 'minor' });
}
