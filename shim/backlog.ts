/** What is waiting to be written, from which the stage and commit lanes judge whether waiting longer is worth it. */
import type { Connection } from './connection.ts';
import type { Functions } from './functions.ts';

/** On a bucket, starved producers gain more from writes side by side than from one write fewer. */
const STARVED_INLINE_BYTES = 2 * 1024 * 1024;

export interface Backlog {
  /** The records that no call has yet. */
  rawBytes: number;
  /** How many of them a commit call may carry. */
  inlineBytes: number;
  /** Whether at least half of the producers with something waiting can send no more. */
  isStalled: boolean;
  /** Whether as many would send faster if they were answered sooner. */
  isStarved: boolean;
}

export function backlogOf(connections: Iterable<Connection>, functions: Functions): Backlog {
  let rawBytes = 0;
  let producers = 0;
  let stalled = 0;
  let starved = 0;
  for (const connection of connections) {
    rawBytes += connection.rawBytes;
    if (connection.requests[0].lane !== 'produce') continue;
    producers++;
    if (connection.isStalled) stalled++;
    if (connection.isStarved) starved++;
  }
  const half = Math.max(1, producers / 2);
  const isStarved = starved >= half;
  const isSpread = isStarved && functions.latest.billed;
  const inlineBytes = isSpread ? Math.min(functions.inlineBytes, STARVED_INLINE_BYTES) : functions.inlineBytes;
  return { rawBytes, inlineBytes, isStalled: stalled >= half, isStarved };
}
