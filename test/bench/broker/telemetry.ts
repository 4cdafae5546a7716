/**
 * What exporting telemetry costs, on a folder: a store in memory would mostly time the system handing out pages. Two
 * processes differ by more than that cost, and so do two runs, so many fresh pairs of brokers take short turns, and each
 * pair gives one ratio.
 */
import { createServer } from 'node:http';
import { bind } from '../../../shim/listener.ts';
import { franzGo, type Workload } from './clients.ts';
import { dropTopic } from './measure.ts';
import { cpuSeconds, folder, newTopic, type Peer, using, wadi } from './peers.ts';
import { table } from './report.ts';

const WORKLOAD: Workload = { size: 1024, partitions: 64, count: 100_000 };
/** Of each broker in a pair. The first are not counted: they compile the code. */
const TURNS = 8;
const WARMING_TURNS = 2;
const MS_PER_RUN = 60_000;
const FIGURES = ['Produce, time', 'Produce, CPU time', 'Consume, time', 'Consume, CPU time'];

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** The seconds of each of `FIGURES`. */
async function turn(peer: Peer): Promise<number[]> {
  const topic = await newTopic(peer, WORKLOAD.partitions);
  const seconds: number[] = [];
  for (const role of ['produce', 'consume'] as const) {
    const before = cpuSeconds(peer);
    seconds.push(await franzGo[role](peer, topic, WORKLOAD), cpuSeconds(peer) - before);
  }
  await dropTopic(peer, topic);
  return seconds;
}

/** For each of `FIGURES`, the logarithm of the second peer's over the first's. */
async function compare(peers: Peer[], first: number): Promise<number[]> {
  const turns = peers.map((): number[][] => []);
  for (let round = 0; round < TURNS; round++) {
    for (const at of (round + first) % 2 ? [1, 0] : [0, 1]) turns[at].push(await turn(peers[at]));
  }
  const total = (at: number, figure: number): number =>
    sum(turns[at].slice(WARMING_TURNS).map((seconds) => seconds[figure]));
  return FIGURES.map((_, figure) => Math.log(total(1, figure) / total(0, figure)));
}

/** The mean and its 95% interval, in percent. */
function estimate(logs: number[]): string[] {
  const { length } = logs;
  const mean = sum(logs) / length;
  const error = Math.sqrt(sum(logs.map((log) => (log - mean) ** 2)) / (length - 1) / length);
  const studentsT = 1.96 + 2.4 / (length - 1) + 3.5 / (length - 1) ** 2;
  const percent = (log: number): string => `${(100 * Math.expm1(log)).toFixed(1)}%`;
  return [percent(mean), `${percent(mean - studentsT * error)} to ${percent(mean + studentsT * error)}`];
}

export async function telemetry(runs: number): Promise<void> {
  let exportCount = 0;
  const collector = createServer((request, response) => request.resume().on('end', () => response.end()));
  collector.on('request', () => exportCount++);
  const { port } = await bind(collector, { host: '127.0.0.1', port: 0 });
  // Five times as often as by default, so that the first export, which loads code, is over before turns count.
  const envs = [{}, { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}`, OTEL_BSP_SCHEDULE_DELAY: '1000' }];
  const pairs: number[][] = [];
  for (const endMs = Date.now() + runs * MS_PER_RUN; Date.now() < endMs || pairs.length < 4; ) {
    await using(await Promise.all(envs.map((env) => wadi(folder(), env))), async (...peers) => {
      pairs.push(await compare(peers, pairs.length));
    });
  }
  collector.close();
  const title = `Telemetry, with franz-go: 1 KiB records, 64 partitions; ${pairs.length} pairs, ${exportCount} exports`;
  const row = table(title, 'Figure', 'More when exporting, mean', '95% interval');
  for (const [at, figure] of FIGURES.entries()) row(figure, ...estimate(pairs.map((logs) => logs[at])));
}
