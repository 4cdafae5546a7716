/** Wadi on a local folder, beside Apache Kafka on the same disk. */
import { Producer } from '../../../client/producer.ts';
import { franzGo, java, kcat, load, type Workload } from './clients.ts';
import { dropTopic, MB, measure } from './measure.ts';
import {
  clientOf,
  flushing,
  folder,
  kafka,
  memoryMb,
  newTopic,
  type Peer,
  using,
  wadi,
  wadiOnLambda,
  wadiOnWorkerd,
  wadiOverHttp,
} from './peers.ts';
import { median, spread, table } from './report.ts';

export const HEADLINE: Workload = { size: 1024, partitions: 64, count: 300_000 };

/** From starting the process on its existing data to an acknowledged record. */
async function firstAckMs(peer: Peer, topic: string): Promise<number> {
  const startedAtMs = performance.now();
  await peer.restart?.();
  const client = clientOf(peer);
  const producer = new Producer(client, { lingerMs: 0 });
  await producer.send({ topic, value: new Uint8Array(1) });
  const elapsedMs = performance.now() - startedAtMs;
  await producer.close();
  client.close();
  return elapsedMs;
}

/** Both run a JIT, so each peer first takes load that is not counted. */
async function besideKafka(work: (peers: Peer[]) => Promise<void>): Promise<void> {
  await using([await wadi(folder()), await kafka()], async (ours, theirs) => {
    const peers = [ours, theirs, flushing(theirs)];
    await measure(peers, franzGo, HEADLINE, 1);
    await work(peers);
  });
}

export async function local(runs: number): Promise<void> {
  await besideKafka(async (peers) => {
    const row = table(
      'Local engine: 1 KiB records, 64 partitions',
      'Client',
      'Broker',
      'Produce, MB/s',
      'Consume, MB/s',
      'Produced per CPU-s, MB',
      'Consumed per CPU-s, MB',
    );
    for (const client of [java, kcat, franzGo]) {
      for (const [at, taken] of (await measure(peers, client, HEADLINE, runs)).entries()) {
        row(
          client.name,
          peers[at].name,
          spread(taken.produce),
          spread(taken.consume),
          median(taken.producePerCpu),
          median(taken.consumePerCpu),
        );
      }
    }
    const more = table(
      'Memory, latency at 1,000 records/s, and start',
      'Broker',
      'Peak memory, MB',
      'Send to consumer p50, ms',
      'p99, ms',
      'Start to first acknowledgement, ms',
    );
    const peaks = peers.map((peer) => memoryMb(peer));
    const topics: string[] = [];
    const timings: any[] = [];
    for (const peer of peers) {
      topics.push(await newTopic(peer, 64));
      timings.push(
        await load(
          peer,
          topics.at(-1) as string,
          { ...HEADLINE, count: 5000 },
          { producers: 1, consumers: 1, rate: 1000 },
        ),
      );
    }
    for (const [at, peer] of peers.entries()) {
      more(
        peer.name,
        peaks[at],
        timings[at].delivery.p50,
        timings[at].delivery.p99,
        await firstAckMs(peer, topics[at]),
      );
    }
  });
}

const GRID: [string, Partial<Workload>][] = [
  ['100 B records', { size: 100, count: 1_000_000 }],
  ['100 KiB records', { size: 102_400, count: 1500 }],
  ['1 partition', { partitions: 1, count: 50_000 }],
  ['1 partition, tuned', { partitions: 1, isTuned: true }],
  ['64 partitions, keyed', { isKeyed: true }],
  ['64 partitions, tuned', { isTuned: true }],
  ['1,000 partitions', { partitions: 1000 }],
  ['1,000 partitions, keyed', { partitions: 1000, isKeyed: true }],
  ['100 connections', { connections: 100 }],
  ['100 connections, keyed, 100 B', { connections: 100, isKeyed: true, size: 100, count: 500_000 }],
  ['lz4', { compress: true }],
  ['lz4, tuned', { compress: true, isTuned: true }],
];

export async function grid(runs: number): Promise<void> {
  await besideKafka(async (peers) => {
    const names = peers.map(({ name }) => name);
    const row = table(
      'MB/s with franz-go; 1 KiB, 64 partitions and 1 connection unless said',
      'Workload',
      ...names.map((name) => `Produce: ${name}`),
      ...names.slice(0, 2).map((name) => `Consume: ${name}`),
    );
    const base = { ...HEADLINE, count: 150_000 };
    for (const [name, change] of GRID) {
      const taken = await measure(peers, franzGo, { ...base, ...change }, runs);
      row(
        name,
        ...taken.map(({ produce }) => spread(produce)),
        ...taken.slice(0, 2).map(({ consume }) => spread(consume)),
      );
    }
    const tail = table('MB/s produced while consumers read at the tail', 'Consumers', ...names);
    for (const consumers of [1, 10]) {
      const workload = { ...base, count: 100_000 };
      const rates = peers.map((): number[] => []);
      for (let round = 0; round < runs * peers.length; round++) {
        const peer = peers[round % peers.length];
        const topic = await newTopic(peer, workload.partitions);
        const { seconds } = await load(peer, topic, workload, { producers: 1, consumers });
        rates[round % peers.length].push((workload.size * workload.count) / MB / seconds);
        await dropTopic(peer, topic);
      }
      tail(consumers, ...rates.map(spread));
    }
  });
}

export async function platforms(runs: number): Promise<void> {
  const row = table(
    'Each way to run, with franz-go, tuned: 1 KiB records, 64 partitions',
    'Broker',
    'Produce, MB/s',
    'Consume, MB/s',
    'Produced per CPU-s, MB',
  );
  const starts = [() => wadi(folder()), () => wadiOverHttp(folder()), () => wadiOnLambda(folder()), wadiOnWorkerd];
  for (const start of starts) {
    await using([await start()], async (peer) => {
      const workload = { ...HEADLINE, isTuned: true, count: peer.pids().length > 0 ? 300_000 : 50_000 };
      await measure([peer], franzGo, workload, 1);
      const [taken] = await measure([peer], franzGo, workload, runs);
      row(peer.name, spread(taken.produce), spread(taken.consume), median(taken.producePerCpu));
    });
  }
}
