/**
 * Where a receiver is in each source partition. A position is an offset that is committed in Wadi, in a group for the
 * source topic, on the partition of the same number of one empty topic: offsets can be committed only for local topics,
 * and a source's records may go to any number of them.
 */
import type { Span, TopicFacts } from '../remote/ports.ts';

export const POSITIONS_TOPIC = 'wadi-bridge-positions';
/** An idle position is committed again this often, or it would expire. */
export const RENEW_MS = 3_600_000;

export interface Position {
  offset: number;
  metadata: string;
}

/** The tag gives a topic that is made again, or that is another cluster's, positions of its own. */
export function positionsGroup(receiver: string, { name, tag }: TopicFacts): string {
  return `wadi-bridge.rx.${receiver}.${name}.${tag}`;
}

/** Where to begin a partition that was there before the binding first ran. */
export function firstOffset({ start, end, committed = -1 }: Span, fromBeginning: boolean): number {
  if (committed >= 0 && committed <= end) return committed;
  return fromBeginning ? start : end;
}
