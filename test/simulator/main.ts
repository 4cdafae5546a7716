/** Runs a range of seeds: `npm run test:simulation -- --help`. */
import { availableParallelism } from 'node:os';
import { Command } from 'commander';
import pMap from 'p-map';
import { integer } from '../../core/values.ts';
import { SHRINKING } from './build.ts';
import { describeFailure } from './report.ts';
import { Simulator } from './simulator.ts';

const whole = integer(0, 2 ** 31 - 1);
const { seed, from, count, threads, trace, realSizes } = new Command('npm run test:simulation --')
  .option('--seed <seed>', 'run this seed alone', whole)
  .option('--from <seed>', 'the first seed', whole, 1)
  .option('--count <count>', 'how many seeds', whole, 10_000)
  .option('--threads <count>', 'how many seeds at once', integer(1, 256), availableParallelism())
  .option('--trace', 'print everything that happens')
  .option('--real-sizes', "keep Wadi's size limits as they ship")
  .parse()
  .opts();

const simulator = await Simulator.build(realSizes ? [] : SHRINKING);
const seeds = seed === undefined ? Array.from({ length: count }, (_, at) => from + at) : [seed];
const totals: Record<string, number> = { seeds: 0, events: 0 };
const failed: number[] = [];

async function run(seed: number): Promise<void> {
  const { failure, counts, eventCount } = await simulator.run(seed, trace ? console.log : undefined);
  const added = { ...counts, seeds: 1, events: eventCount };
  for (const [what, count] of Object.entries(added)) totals[what] = (totals[what] ?? 0) + count;
  if (failure) {
    failed.push(seed);
    console.error(describeFailure(seed, failure, realSizes ? '--real-sizes' : ''));
  }
  if (totals.seeds % 500 === 0) console.error(`${totals.seeds} seeds, ${failed.length} failed`);
}

await pMap(seeds, run, { concurrency: trace ? 1 : threads }).finally(() => simulator.close());
const { user, system } = process.cpuUsage();
console.log({ ...totals, 'CPU seconds': Math.round((user + system) / 1e6) });
console.log(`${seeds.length - failed.length} of ${seeds.length} seeds passed.`);
if (failed.length > 0) {
  console.log(`Failed: ${failed.sort((a, b) => a - b).join(', ')}`);
  process.exitCode = 1;
}
