/**
 * `wadi bridge` beside MirrorMaker 2: `npm run bench:bridge -- [--rounds 3] [--scale 1] [--only TEXT]`.
 *
 * Each copier runs for a whole case on a topic of its own, and they take turns. A turn writes the backlog in one open
 * transaction, which hides it from the copier; the clock runs from the commit until the last copy can be read. The
 * first turns warm the copier up and are not counted. Every copy is checked after the clock has stopped.
 */
import { randomBytes } from 'node:crypto';
import { parseArgs } from 'node:util';
import { deleteTopics } from '../../client/admin/topics.ts';
import { Producer } from '../../client/producer.ts';
import type { KafkaRecord } from '../../core/records/cursor.ts';
import { startBridge } from '../rig/bridge.ts';
import { MIRROR_MAKER_VERSION, startMirrorMaker } from '../rig/mirror-maker.ts';
import { type Child, run } from '../rig/process.ts';
import { type Records, recordsOn } from '../rig/records.ts';
import { until } from '../rig/until.ts';
import { cpuSeconds, folder, kafka, memoryMb, type Peer, using, wadi } from './broker/peers.ts';
import { figure, median, spread, table } from './broker/report.ts';

const { values: flags } = parseArgs({
  options: {
    rounds: { type: 'string', default: '3' },
    scale: { type: 'string', default: '1' },
    only: { type: 'string', default: '' },
  },
});

const PARTITIONS = 4;
/** After one, MirrorMaker's JVM is still getting faster. */
const WARM_UP_TURNS = 2;
const WORKLOADS = [
  { name: 'small', sizeBytes: 100, count: 400_000 },
  { name: 'large', sizeBytes: 10_000, count: 16_000 },
].map((workload) => ({ ...workload, count: Math.ceil(workload.count * Number(flags.scale)) }));
type Workload = (typeof WORKLOADS)[number];

const NOISE = randomBytes(1 << 20);
const FIRST_TIMESTAMP = Date.now();
const HEADERS = [{ key: 'origin', value: Buffer.from('bench') }];

function valueAt(n: number, { sizeBytes }: Workload): Buffer {
  const start = (n * 7919) % (NOISE.length - sizeBytes);
  return NOISE.subarray(start, start + sizeBytes);
}

function isCopyOf(n: number, workload: Workload, { key, value, timestamp, headers }: KafkaRecord): boolean {
  const isSame = key && value && Buffer.from(`${n}`).equals(key) && valueAt(n, workload).equals(value);
  return Boolean(isSame) && timestamp === FIRST_TIMESTAMP + n && headers[0]?.key === HEADERS[0].key;
}

interface Route {
  source: Peer;
  target: Peer;
}

interface Copier {
  name: string;
  /** Starts copying the topic `name` to `name.name`, as MirrorMaker would call it. */
  start(route: Route, name: string): Promise<{ child: Child; stop(): Promise<void> }>;
}

const bridge: Copier = {
  name: 'wadi bridge',
  start({ source, target }, name) {
    const isInward = target.name === 'Wadi';
    const [local, remote] = isInward ? [target, source] : [source, target];
    const link = { name, bootstrapAddressList: remote.bootstrap };
    const topicBindings = [{ topicName: name, localTopic: `${name}.${name}`, initialOffset: 'beginning' }];
    const queueBindings = [{ queueName: name, remoteTopic: `${name}.${name}`, partitionScheme: 'source' }];
    const file = isInward ? { receivers: [{ ...link, topicBindings }] } : { senders: [{ ...link, queueBindings }] };
    return startBridge({ bootstrap: local.bootstrap, httpUrl: `${local.metricsUrl}` }, file);
  },
};

/** The heap and collector that Kafka's start scripts give it, in place of the rig's small JVM. */
const SERVER_JVM = [
  '-Xms256m',
  '-Xmx2g',
  '-Xss1m',
  '-XX:-UseSerialGC',
  '-XX:+UseG1GC',
  '-XX:MaxGCPauseMillis=20',
  '-XX:InitiatingHeapOccupancyPercent=35',
  '-XX:TieredStopAtLevel=4',
];

/** It delivers at least once, its cheaper mode, and is spared the heartbeats and checkpoints that the bridge lacks. */
function mirrorMaker(name: string, tuning: (alias: string) => object = () => ({})): Copier {
  return {
    name,
    start({ source, target }, alias) {
      const properties = {
        topics: alias,
        'emit.heartbeats.enabled': false,
        'emit.checkpoints.enabled': false,
        [`${alias}.consumer.isolation.level`]: 'read_committed',
        ...tuning(alias),
      };
      const clusters = { source: source.bootstrap, target: target.bootstrap };
      return startMirrorMaker({ ...clusters, alias, properties, jvmArgs: SERVER_JVM });
    },
  };
}

const COPIERS = [
  bridge,
  mirrorMaker('MirrorMaker 2'),
  // Its batches are 16 KB by default, and the bridge's are 1 MB.
  mirrorMaker('MirrorMaker 2, tuned', (alias) => ({
    'target.producer.batch.size': 1_000_000,
    [`${alias}.consumer.max.poll.records`]: 10_000,
    [`${alias}.consumer.max.partition.fetch.bytes`]: 4 << 20,
    [`${alias}.consumer.receive.buffer.bytes`]: -1,
    'target.producer.send.buffer.bytes': -1,
  })),
];

let lanes = 0;

/** One copier at work between a topic and its copy. */
async function openLane(copier: Copier, route: Route, [source, target]: Records[], workload: Workload) {
  const topic = `lane${++lanes}`;
  const copy = `${topic}.${topic}`;
  await Promise.all([source.create(topic, PARTITIONS), target.create(copy, PARTITIONS)]);
  const { child, stop } = await copier.start(route, topic);
  const usage = { ...route.source, pids: () => [child.pid] };
  const producer = new Producer(source.cluster, { transactionalId: topic, transactionTimeoutMs: 600_000 });
  const positions: number[] = [];
  const next = Array.from({ length: PARTITIONS }, (_, partition) => partition);
  const reach = async () => (await target.ends(copy)).reduce((sum, { offset }) => sum + offset, 0);
  let written = 0;
  let checked = 0;

  function check(record: KafkaRecord, partition: number): void {
    if (!isCopyOf(next[partition], workload, record)) throw new Error(`${copier.name} miscopied ${next[partition]}`);
    next[partition] += PARTITIONS;
    checked++;
  }

  async function turn(): Promise<{ seconds: number; cpu: number }> {
    await producer.begin();
    for (const end = written + workload.count; written < end; written++) {
      const [key, value, timestamp] = [`${written}`, valueAt(written, workload), FIRST_TIMESTAMP + written];
      const record = { topic, partition: written % PARTITIONS, key, value, timestamp, headers: HEADERS };
      if (!producer.write(record)) await producer.drain();
    }
    await producer.flush();
    // What is in the page cache now is not this turn's to write out.
    await run('sync');
    let goal = (await reach()) + workload.count;
    const [startMs, startCpu] = [performance.now(), cpuSeconds(usage)];
    await producer.commit();
    for (;;) {
      await until('the copies', async () => (await reach()) >= goal, { timeoutMs: 120_000 }).catch((error) => {
        throw child.failure(error.message);
      });
      const used = { seconds: (performance.now() - startMs) / 1000, cpu: cpuSeconds(usage) - startCpu };
      await target.scan(copy, check, positions);
      if (checked === written) return used;
      // Transaction markers take offsets too, so the goal can be reached a few records early.
      goal = positions.reduce((sum, offset) => sum + offset) + written - checked;
    }
  }

  return {
    turn,
    turns: [] as { seconds: number; cpu: number }[],
    peakMb: () => memoryMb(usage),
    async close() {
      producer.destroy();
      await stop();
      await Promise.all([deleteTopics(source.cluster, [topic]), deleteTopics(target.cluster, [copy])]);
    },
  };
}

async function compare(title: string, route: Route, workload: Workload): Promise<void> {
  const sides = [route.source, route.target].map(({ bootstrap }) => recordsOn(bootstrap));
  const open = await Promise.all(COPIERS.map((copier) => openLane(copier, route, sides, workload)));
  for (let round = 0; round < WARM_UP_TURNS; round++) await Promise.all(open.map((lane) => lane.turn()));
  for (let round = 0; round < Number(flags.rounds); round++) {
    for (const step of open.keys()) {
      const lane = open[(round + step) % open.length];
      lane.turns.push(await lane.turn());
    }
  }

  const results = open.map(({ turns, peakMb }) => ({
    rates: turns.map(({ seconds }) => workload.count / seconds),
    cpu: median(turns.map(({ cpu }) => cpu)),
    peakMb: peakMb(),
  }));
  const heads = ['Records/s', 'MB/s', 'CPU-seconds', 'Peak MB', "Bridge's speed", "Bridge's memory"];
  const row = table(
    `${title}: ${figure(workload.count)} records of ${figure(workload.sizeBytes)} B`,
    'Copier',
    ...heads,
  );
  for (const [index, { rates, cpu, peakMb }] of results.entries()) {
    const ratios = [median(results[0].rates) / median(rates), results[0].peakMb / peakMb];
    const compared = ratios.map((ratio) => (index === 0 ? '' : `${ratio.toFixed(2)}×`));
    row(COPIERS[index].name, spread(rates), (median(rates) * workload.sizeBytes) / 1e6, cpu, peakMb, ...compared);
  }
  await Promise.all(open.map((lane) => lane.close()));
  for (const side of sides) side.stop();
}

console.log(`MirrorMaker ${MIRROR_MAKER_VERSION}; medians of ${flags.rounds} turns, with their range.`);
await using(await Promise.all([kafka(), wadi(folder())]), async (remote, local) => {
  const routes = { inward: { source: remote, target: local }, outward: { source: local, target: remote } };
  for (const [direction, route] of Object.entries(routes)) {
    for (const workload of WORKLOADS) {
      const title = `${route.source.name} → ${route.target.name} (${direction}-${workload.name})`;
      if (title.includes(flags.only)) await compare(title, route, workload);
    }
  }
});
