/** What a seed decides before the run begins. Each fault is absent from some runs, so that none hides another. */
import type { Chance } from './chance.ts';

export type Plan = ReturnType<typeof planFrom>;
export type Fault = keyof Plan['faults'];

export function planFrom(chance: Chance) {
  const rate = (most: number) => (chance.happens(0.4) ? 0 : most * chance.fraction());
  const inlineBytes = chance.pick([0, 400, 1500, 1 << 20]);
  return {
    shimCount: chance.pick([1, 2, 2, 3]),
    instanceCount: chance.between(1, 3),
    /** The share of shims that have their function in the same process. */
    brokerShare: chance.pick([0, 0, 0.5, 1]),
    wireShare: chance.pick([0, 0.1, 0.5]),
    coldShare: chance.pick([0, 0.01, 0.04]),
    /** A bucket's journal is many requests for one read; a table's is one. */
    journal: chance.pick(['bucket', 'table'] as const),
    billed: chance.happens(0.5),
    inlineBytes,
    maxEntryBytes: chance.pick([inlineBytes + 600, 1 << 24]),
    comfortableBytes: chance.pick([2000, 1 << 22]),
    bufferBytes: chance.pick([6000, 1 << 27]),
    storeMs: chance.pick([3, 20, 80]),
    callTimeoutMs: chance.pick([3000, 15_000, 60_000]),
    graceMs: chance.pick([16_000, 30_000, 60_000]),
    mergeDelayMs: chance.pick([1000, 4000, 10_000]),
    retentionCheckMs: chance.pick([4000, 20_000]),
    hasLake: chance.happens(0.25),
    /** The chance of each fault at each place where it can happen. */
    faults: {
      'store refuses': rate(0.03),
      'store is slow': rate(0.02),
      'store loses a reply': rate(0.06),
      'store calls its own write taken': rate(0.06),
      'write lands after it threw': rate(0.04),
      'store is out': rate(0.001),
      'instance freezes': rate(0.006),
      'instance freezes on a new blob': rate(0.1),
      'instance crashes': rate(0.003),
      'call is lost': rate(0.03),
      'call is late': rate(0.04),
      'call comes twice': rate(0.05),
      'reply is lost': rate(0.04),
      'reply is late': rate(0.03),
      'shim freezes': rate(0.008),
      'shim is cut off': rate(0.004),
      'shim crashes': rate(0.006),
      'connection stalls': rate(0.04),
      'request is stranded': rate(0.3),
      'connection breaks': rate(0.02),
      'client reads slowly': rate(0.03),
    },
  };
}
