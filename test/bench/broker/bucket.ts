/** Wadi on simulated S3: MinIO behind the proxy that adds a bucket's delays and counts requests. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { readUse, useBetween } from '../../../cli/tools/cost/counters.ts';
import { estimate, MONTH_SECONDS, PRICES, type Use } from '../../../cli/tools/cost/estimate.ts';
import { ROOT } from '../../rig/cache.ts';
import { SIMULATED_EXPRESS, SIMULATED_S3 } from '../../rig/delay.ts';
import { run } from '../../rig/process.ts';
import { type Client, franzGo, javaLatency, load, type Timing, type Workload } from './clients.ts';
import { GIB, MIB, measure, noSamples, once, requestCount, type Samples } from './measure.ts';
import { folder, memoryMb, newTopic, nisshi, type Peer, type Store, simulatedS3, using, wadi } from './peers.ts';
import { plot } from './plot.ts';
import { figure, median, spread, table } from './report.ts';

const FLOW: Workload = { size: 1024, partitions: 64, count: 1_000_000, isTuned: true, isKeyed: true, connections: 4 };
const TRICKLE: Workload = { size: 1024, partitions: 64, count: 10_000 };

async function bare({ env }: Store, width: number, into: Samples): Promise<void> {
  await run('sync');
  const args = ['--import', 'tsx', join(import.meta.dirname, 'bare.ts'), String(width)];
  const [puts, gets] = JSON.parse((await run(process.execPath, args, { env })).stdout);
  into.produce.push(puts);
  into.consume.push(gets);
  for (const requests of [into.produceRequests, into.consumeRequests]) requests.push(GIB / (4 * MIB));
}

export async function s3(runs: number): Promise<void> {
  const row = table(
    'Simulated S3: 1 KiB records with keys, 4 tuned producers, 1 consumer',
    'What',
    'Write, MB/s',
    'Read from the start, MB/s',
    'Requests per GiB written',
    'Requests per GiB read',
  );
  const report = (name: string, { produce, consume, produceRequests, consumeRequests }: Samples): void =>
    row(name, spread(produce), spread(consume), median(produceRequests), median(consumeRequests));
  const store = await simulatedS3(SIMULATED_S3);
  await using([await wadi(store)], async (peer) => {
    const turns: [string, (into: Samples) => Promise<void>][] = [
      ['Bare 4 MiB requests, 16 at once', (into) => bare(store, 16, into)],
      ['Bare 4 MiB requests, 32 at once', (into) => bare(store, 32, into)],
      ['Wadi, 64 partitions', (into) => once(peer, franzGo, FLOW, into)],
      ['Wadi, 1,000 partitions', (into) => once(peer, franzGo, { ...FLOW, partitions: 1000 }, into)],
    ];
    await measure([peer], franzGo, { ...FLOW, count: 200_000 }, 1);
    const samples = turns.map(noSamples);
    for (let round = 0; round < runs; round++) for (const [at, [, turn]] of turns.entries()) await turn(samples[at]);
    for (const [at, [name]] of turns.entries()) report(name, samples[at]);
  });
  await using([await wadi(await simulatedS3(SIMULATED_S3), { MERGE_DELAY: '1s' })], async (peer) => {
    const merging: Client = {
      ...franzGo,
      produce: (...all) => franzGo.produce(...all).finally(() => untilQuiet(peer)),
    };
    for (const partitions of [64, 1000]) {
      const [taken] = await measure([peer], merging, { ...FLOW, partitions }, runs);
      report(`Wadi, merging at once, ${figure(partitions)} partitions`, taken);
    }
  });
  if (!process.env.NISSHI) return;
  await using([await nisshi(process.env.NISSHI, await simulatedS3(SIMULATED_S3))], async (peer) =>
    report('Nisshi, 64 partitions', (await measure([peer], franzGo, { ...FLOW, count: 100_000 }, 1))[0]),
  );
}

/** What requests and functions cost, without the costs that are there anyway. */
function dollarsOf(use: Use): { requests: number; functions: number } {
  const lines = estimate({ ...use, storedBytes: 0 }, PRICES.aws);
  const sum = (prefix: string): number =>
    lines.filter(({ item }) => item.startsWith(prefix)).reduce((total, { dollars }) => total + dollars, 0) *
    (use.seconds / MONTH_SECONDS);
  return { requests: sum('store '), functions: sum('function ') };
}

export async function latency(runs: number): Promise<void> {
  const row = table(
    'Latency in ms, 1 KiB records over 64 partitions',
    'Store',
    'Load',
    'Acknowledged p50',
    'p99',
    'At a consumer p50',
    'p99',
    'PUTs/s',
    'GETs/s',
  );
  /** The first run is not counted. */
  const report = async (store: string, name: string, figures: () => Promise<number[]>): Promise<void> => {
    const taken: number[][] = [];
    while (taken.length <= runs) taken.push(await figures());
    row(store, name, ...taken[0].map((_, at) => spread(taken.slice(1).map((run) => run[at]))));
  };
  const fromGo = (store: string, peer: Peer, rate: number, count: number): Promise<void> =>
    report(store, `${rate}/s`, async () => {
      const topic = await newTopic(peer, TRICKLE.partitions);
      peer.store?.reset();
      const roles = { producers: 1, consumers: 1, rate, linger: rate < 10 ? 0 : 5 };
      const { seconds, ack, delivery } = (await load(peer, topic, { ...TRICKLE, count }, roles)) as Required<Timing>;
      const { put = Number.NaN, get = Number.NaN } = peer.store?.counts ?? {};
      return [ack.p50, ack.p99, delivery.p50, delivery.p99, put / seconds, get / seconds];
    });
  const fromBoth = async (store: string, peer: Peer): Promise<void> => {
    await fromGo(store, peer, 1000, TRICKLE.count);
    await report(store, "1000/s, Kafka's perf tool", async () => {
      const { p50, p99 } = await javaLatency(peer, await newTopic(peer, TRICKLE.partitions), TRICKLE, 1000);
      return [p50, p99];
    });
  };
  await using([await wadi(await simulatedS3(SIMULATED_S3))], async (peer) => {
    await fromGo('Simulated S3', peer, 2, 10);
    await fromBoth('Simulated S3', peer);
  });
  await using([await wadi(await simulatedS3(SIMULATED_EXPRESS), { FLUSH_MS: '0' })], (peer) =>
    fromBoth('Simulated Express, --flush-ms 0', peer),
  );
}

/** A short run may or may not have a merge in it, whose entries delay some commits. This one has its share. */
export async function sustained(): Promise<void> {
  const row = table('Simulated S3 at 1,000 records/s for 130 s', 'At a consumer p50, ms', 'p99, ms');
  await using([await wadi(await simulatedS3(SIMULATED_S3))], async (peer) => {
    const topic = await newTopic(peer, TRICKLE.partitions);
    const roles = { producers: 1, consumers: 1, rate: 1000 };
    const { delivery } = (await load(peer, topic, { ...TRICKLE, count: 130_000 }, roles)) as Required<Timing>;
    row(delivery.p50, delivery.p99);
  });
}

/** Writes docs/flush.svg. */
export async function flush(): Promise<void> {
  const row = table(
    'Simulated S3 at 1,000 records/s',
    '--flush-ms',
    'At a consumer p50, ms',
    'p99, ms',
    'Requests and functions, $ a month',
  );
  const points: Parameters<typeof plot>[0] = [];
  for (const flushMs of [0, 50, 100, 250, 500, 1000]) {
    await using([await wadi(await simulatedS3(SIMULATED_S3), { FLUSH_MS: String(flushMs) })], async (peer) => {
      const topic = await newTopic(peer, TRICKLE.partitions);
      const before = await readUse(peer.metricsUrl as string);
      const timing: any = await load(peer, topic, TRICKLE, { producers: 1, consumers: 1, rate: 1000 });
      const use = useBetween(before, await readUse(peer.metricsUrl as string));
      const { requests, functions } = dollarsOf(use);
      const dollars = ((requests + functions) / use.seconds) * MONTH_SECONDS;
      row(flushMs, timing.delivery.p50, timing.delivery.p99, dollars);
      points.push({ label: String(flushMs), dollars, ...timing.delivery });
    });
  }
  writeFileSync(join(ROOT, 'docs/flush.svg'), plot(points));
}

const STEADY_BYTES_PER_SECOND = 40 * MIB;
const QUIET_MS = 5000;

function steady(peer: Peer, topic: string, partitions: number, seconds: number, consumers: number): Promise<unknown> {
  const rate = STEADY_BYTES_PER_SECOND / FLOW.size;
  return load(peer, topic, { ...FLOW, partitions, count: rate * seconds }, { producers: 4, consumers, rate });
}

async function gauge(peer: Peer, name: string): Promise<number> {
  return Number(
    new RegExp(`^wadi_${name} (\\S+)$`, 'm').exec(await (await fetch(`${peer.metricsUrl}/metrics`)).text())?.[1],
  );
}

/** Until the store has had no request for longer than any step waits for one. */
async function untilQuiet({ store }: Peer): Promise<void> {
  for (let count = -1; count < requestCount(store); await sleep(QUIET_MS)) count = requestCount(store);
}

/**
 * A broker on its defaults takes the flow for long enough to merge and consolidate beside it. A second, with next to no
 * merge delay, then does what would have come later, so all of the records' maintenance is in the count.
 */
export async function cost(): Promise<void> {
  const seconds = 150;
  const gib = (STEADY_BYTES_PER_SECOND * seconds) / GIB;
  const row = table(
    'Simulated S3 at 40 MiB/s, with maintenance',
    'Partitions',
    'Consumers',
    'At a consumer p50, ms',
    'p99, ms',
    'Store requests per GiB',
    'Requests, $/GiB',
    'Functions, $/GiB',
    'In all, $/GiB',
  );
  for (const [partitions, consumers] of [
    [64, 1],
    [1000, 1],
    [64, 10],
  ]) {
    const store = await simulatedS3(SIMULATED_S3);
    const bill = { requests: 0, functions: 0 };
    const billed = async (MERGE_DELAY: string | undefined, work: (peer: Peer) => Promise<unknown>): Promise<void> =>
      using([await wadi({ ...store, stop() {} }, { MERGE_DELAY })], async (peer) => {
        await work(peer);
        await untilQuiet(peer);
        const { requests, functions } = dollarsOf(await readUse(peer.metricsUrl as string));
        bill.requests += requests / gib;
        bill.functions += functions / gib;
      });
    let timing: any;
    await billed(undefined, async (peer) => {
      timing = await steady(peer, await newTopic(peer, partitions), partitions, seconds, consumers);
    });
    await billed('50ms', () => sleep(5000));
    const { requests, functions } = bill;
    const { p50, p99 } = timing.delivery;
    row(partitions, consumers, p50, p99, requestCount(store.proxy) / gib, requests, functions, requests + functions);
    await store.stop();
  }
}

export async function soak(): Promise<void> {
  const row = table(
    'Ten minutes at 40 MiB/s on a local folder, with a consumer',
    'Minute',
    'Memory, MB',
    'Not merged, MB',
    'Its age, s',
  );
  await using([await wadi(folder(), { DELETION_GRACE: '1m', RETENTION_CHECK_INTERVAL: '30s' })], async (peer) => {
    const topic = await newTopic({ ...peer, topicConfigs: { 'retention.ms': '150000' } }, 64);
    const loading = steady(peer, topic, 64, 602, 1);
    for (let minute = 1; minute <= 10; minute++) {
      await sleep(60_000);
      row(
        minute,
        memoryMb(peer, 'VmRSS'),
        (await gauge(peer, 'maintenance_unmerged_bytes')) / 1e6,
        await gauge(peer, 'maintenance_unmerged_seconds'),
      );
    }
    await loading;
  });
}
