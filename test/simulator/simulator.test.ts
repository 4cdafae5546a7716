import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ROOT } from '../rig/cache.ts';
import { SHRINKING } from './build.ts';
import { GUARDS } from './guard-edits.ts';
import { describeFailure } from './report.ts';
import { Simulator } from './simulator.ts';
import { Chance } from './world/chance.ts';
import { planFrom } from './world/plan.ts';

const SEED_COUNT = 200;
/** A simulator that no longer got this far would pass, and prove nothing. */
const REACHED = [
  ...Object.keys(planFrom(new Chance(1)).faults),
  'freeze of hours',
  'stage call',
  'refused call',
  'socket paused',
  'entry trimmed',
  'spill trimmed',
  'trimmed number won again',
  'page written',
  'replaced blob swept',
  'orphan swept',
  'records deleted',
  'records expired',
  'topic deleted',
  'compacted gap read',
  'lake fed',
  'contest',
  'cut-off lease',
  'classic assignment',
  'heartbeat assignment',
  'transaction committed',
  'transaction aborted',
];

let simulator: Simulator;
beforeAll(async () => {
  simulator = await Simulator.build(SHRINKING);
});
afterAll(() => simulator?.close());

test(`${SEED_COUNT} seeds keep every rule, recover and go quiet`, { timeout: 900_000 }, async () => {
  const reached = new Set<string>();
  for (let seed = 1; seed <= SEED_COUNT; seed++) {
    const { failure, counts } = await simulator.run(seed);
    if (failure) expect.fail(describeFailure(seed, failure));
    for (const what of Object.keys(counts)) reached.add(what);
  }
  expect(REACHED.filter((what) => !reached.has(what))).toEqual([]);
});

test('a seed replays line for line', async () => {
  const traces: string[][] = [[], []];
  for (const lines of traces) await simulator.run(7, (line) => lines.push(line));
  expect(traces[0].length).toBeGreaterThan(100);
  expect(traces[1]).toEqual(traces[0]);
});

test('guard-edits.ts still finds every guard that it takes out', () => {
  const lost = Object.values(GUARDS).filter(({ file, from, to }) => {
    const source = readFileSync(join(ROOT, file), 'utf8');
    return source.replace(from, to) === source;
  });
  expect(lost).toEqual([]);
});
