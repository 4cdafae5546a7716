/**
 * Each position remembers how many partitions its topic had when copying began. One that is added later holds only new
 * records, so it is copied from its beginning whatever `initialOffset` says.
 */
import type { CommittedOffset } from '../../client/offsets.ts';

const VERSION = '1';

export function positionMetadata(firstPartitions: number, tag: string): string {
  return `v${VERSION} ${firstPartitions} ${tag}`;
}

/** An offset that someone has reset says nothing. */
function factsOf({ metadata }: CommittedOffset): { firstPartitions?: string; tag?: string } {
  const [, version = VERSION, firstPartitions, tag] = /^v(\d+)(?: (\d+) (\S+))?/.exec(metadata ?? '') ?? [];
  if (version !== VERSION) throw new Error(`a stored position of version ${version} needs a newer Wadi`);
  return { firstPartitions, tag };
}

/** Offsets are committed by name, so a late one can land on a topic that has been made again. */
export function isOfTopic(position: CommittedOffset, tag: string): boolean {
  return (factsOf(position).tag ?? tag) === tag;
}

/** At most `count`. */
export function firstPartitionsOf(positions: readonly CommittedOffset[], count: number): number {
  return positions.reduce((least, one) => Math.min(least, Number(factsOf(one).firstPartitions ?? count)), count);
}
