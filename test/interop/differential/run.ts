/** Runs every scenario with some seeds against both brokers. */
import pMap from 'p-map';
import type { Address } from '../../../core/protocol/address.ts';
import { FindCoordinator } from '../../../core/protocol/messages/find-coordinator.ts';
import { classicGroups } from './classic-groups.ts';
import { cluster, emptyRequests, security } from './cluster.ts';
import { configs, everyConfig } from './configs.ts';
import { consumerGroups, migration, patterns } from './consumer-groups.ts';
import { offsets } from './offsets.ts';
import { offsetsTopic } from './offsets-topic.ts';
import { type Findings, Pair, Parted } from './pair.ts';
import { deletedLatest, records } from './records.ts';
import { topics } from './topics.ts';
import { refusedSequence, transactions } from './transactions.ts';

type Scenario = (pair: Pair) => Promise<void>;

export const SEEDED = {
  topics,
  configs,
  records,
  offsets,
  classicGroups,
  consumerGroups,
  migration,
  transactions,
  cluster,
  security,
};
export const FIXED = { emptyRequests, everyConfig, patterns, offsetsTopic, deletedLatest, refusedSequence };

export async function compare(
  brokers: { kafka: Address; wadi: Address },
  runs: { name: string; scenario: Scenario; seed: number }[],
): Promise<Findings> {
  const findings: Findings = { asked: new Set(), requestCount: 0, listed: new Set(), unlisted: [] };
  // Kafka makes its coordinators' topics when it is first asked for one.
  const first = new Pair('first', 0, brokers, findings);
  for (const keyType of [0, 1])
    await first.until(
      FindCoordinator,
      { keyType, coordinatorKeys: ['a'] },
      (reply) => !reply.coordinators[0].errorCode,
    );
  await first.close();
  const play = async ({ name, scenario, seed }) => {
    const pair = new Pair(`${name}-${seed}-`, seed, brokers, findings);
    try {
      await scenario(pair);
    } catch (error) {
      if (!(error instanceof Parted)) findings.unlisted.push(`${pair.name} failed: ${(error as Error).stack}`);
    } finally {
      await pair.close();
    }
  };
  await pMap(runs, play, { concurrency: 12 });
  return findings;
}

export function runsOf(scenarios: Record<string, Scenario>, firstSeed: number, count: number) {
  const seeds = Array.from({ length: count }, (_, at) => firstSeed + at);
  return seeds.flatMap((seed) => Object.entries(scenarios).map(([name, scenario]) => ({ name, scenario, seed })));
}
