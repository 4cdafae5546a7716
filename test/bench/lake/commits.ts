/** What a commit costs in a new table and after 5,000 commits, upkeep included: `npx tsx test/bench/lake/commits.ts`. */

import { randomBytes } from 'node:crypto';
import type { LakeFormat } from '../../../core/lake/settings.ts';
import { memoryBlobs } from '../../../core/storage/engines/memory.ts';
import { meteredBlobs } from '../../../core/storage/metered.ts';
import { drain, MemoryTopic, NOON, openLake, range, testHost } from '../../lake/rig.ts';
import { compile } from '../../schemas/rig.ts';
import { cpuSeconds } from './load.ts';
import { order, SCHEMAS } from './orders.ts';

const ROWS = 100;
const INTERVAL_MS = 30_000;
const AGE = 5000;
/** Several rounds of compaction, checkpoints and hourly sweeps. */
const SAMPLE = 960;

const schema = await compile('AVRO', SCHEMAS.AVRO.text);

class Tally {
  counts = { ms: 0, put: 0, get: 0, list: 0, delete: 0 };

  show(title: string) {
    const { ms, ...kinds } = this.counts;
    const mean = (total: number) => (total / SAMPLE).toFixed(2);
    const requests = Object.values(kinds).reduce((sum, count) => sum + count);
    console.log(
      title.padEnd(30),
      `${mean(ms)} ms CPU  ${mean(requests)} requests (${Object.entries(kinds)
        .map(([kind, count]) => `${kind} ${mean(count)}`)
        .join(', ')})`,
    );
  }
}

function newTable(formats: LakeFormat[]) {
  const host = { ...testHost(), randomBytes, now: () => NOON + (topic.ends[0] / ROWS) * INTERVAL_MS };
  const topic = new MemoryTopic(schema);
  let counts = new Tally().counts;
  const lake = openLake(
    meteredBlobs(memoryBlobs(), ({ kind }) => counts[kind as 'put']++),
    formats,
    host,
  );
  return async (tally = new Tally()) => {
    counts = tally.counts;
    topic.produce(range(ROWS).map((at) => order(topic.ends[0] + at)));
    const before = cpuSeconds();
    await drain(lake, topic);
    counts.ms += 1000 * (cpuSeconds() - before);
  };
}

for (const formats of [['iceberg'], ['delta'], ['iceberg', 'delta']] as LakeFormat[][]) {
  const [first, late] = [new Tally(), new Tally()];
  const old = newTable(formats);
  for (const _ of range(AGE)) await old();
  // Turn and turn about, so that both meet the same warmed-up code and the same load on the machine.
  for (const _ of range(SAMPLE)) {
    await newTable(formats)(first);
    await old(late);
  }
  first.show(`${formats}: first`);
  late.show(`${formats}: after ${AGE}`);
}
