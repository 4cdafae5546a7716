/**
 * Each position remembers how many partitions its topic had when copying began. One that is added later holds only new
 * records, so it is copied from its beginning whatever `initialOffset` says.
 */
import type { CommittedOffset } from '../../client/offsets.ts';

export function positionMetadata(firstPartitions: number, tag: string): string {
  return `v1 ${firstPartitions} ${tag}`;
}

/** Offsets are committed by name, so a late one can land on a topic that has been made again. */
export function isOfTopic({ metadata }: CommittedOffset, tag: string): boolean {
  return (/^v1 \d+ (\S+)/.exec(metadata ?? '')?.[1] ?? tag) === tag;
}

/** At most `count`. An offset that someone has reset says nothing. */
export function firstPartitionsOf(positions: readonly CommittedOffset[], count: number): number {
  const counts = positions.map(({ metadata }) => Number(/^v1 (\d+)/.exec(metadata ?? '')?.[1] ?? count));
  return counts.reduce((least, one) => Math.min(least, one), count);
}
