/** Shows that the simulator has teeth: takes out one guard at a time, in a copy, and looks for a seed that fails. */
import { availableParallelism } from 'node:os';
import pMap from 'p-map';
import { type Edit, SHRINKING } from './build.ts';
import { GUARDS } from './guard-edits.ts';
import { Simulator } from './simulator.ts';

const MAX_SEEDS = 1000;

/** Arguments choose guards by parts of their names. */
const wanted = process.argv.slice(2);
const isWanted = (name: string) => wanted.length === 0 || wanted.some((part) => name.includes(part));
const whole = await Simulator.build(SHRINKING);

async function takeOut([guard, edit]: [string, Edit]): Promise<void> {
  const simulator = await Simulator.build([...SHRINKING, edit]);
  let seed = 0;
  let failure: string | undefined;
  while (!failure && seed < MAX_SEEDS) ({ failure } = await simulator.run(++seed));
  await simulator.close();
  const failsAnyway = failure && (await whole.run(seed)).failure;
  const verdict = failure ? `seed ${seed} fails: ${failure.split('\n')[0]}` : 'NO SEED FAILS WITHOUT IT';
  console.log(`${guard}\n  ${failsAnyway ? `SEED ${seed} FAILS WITH EVERY GUARD IN PLACE` : verdict}`);
  if (!failure || failsAnyway) process.exitCode = 1;
}

const chosen = Object.entries(GUARDS).filter(([name]) => isWanted(name));
await pMap(chosen, takeOut, { concurrency: availableParallelism() }).finally(() => whole.close());
