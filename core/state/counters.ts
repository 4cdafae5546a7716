import { count } from '../protocol/types.ts';
import type { Draft } from './draft.ts';
import { table } from './table.ts';

/** Single numbers. */
const Counters = table({ id: 1, keys: ['name'], fields: { value: count } });

export type CounterName =
  | 'topicNumber'
  | 'topicRevision'
  /** The entry that last created a topic or changed one's settings. */
  | 'topicsConfiguredAt'
  /** Likewise, for a topic that is compacted. */
  | 'compactionConfiguredAt'
  | 'partitionCount'
  | 'producerId'
  /** The end offset of `__consumer_offsets`. */
  | 'offsetsTopicEnd'
  | 'userCount'
  | 'aclCount'
  | 'quotaCount'
  /** Blobs named with an earlier position may have been swept, and can no longer be committed. */
  | 'sweepHorizon'
  /** The entry that last dropped a shim's row. */
  | 'shimForgotten';

export function counter(draft: Draft, name: CounterName): number {
  return draft.get(Counters, name)?.value ?? 0;
}

export function raise(draft: Draft, name: CounterName, value: number): void {
  if (value > counter(draft, name)) draft.put(Counters, { name, value });
}

/** Returns the sum. Adding 1 gives out the next unused number. */
export function add(draft: Draft, name: CounterName, amount: number): number {
  return draft.put(Counters, { name, value: counter(draft, name) + amount }).value;
}
