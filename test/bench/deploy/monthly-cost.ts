/** The monthly bill of the AWS module, from the requests that steady traffic makes. Name rows to run only those. */
import { randomBytes } from 'node:crypto';
import { PRICES } from '../../../cli/tools/cost/estimate.ts';
import { CreateTopics } from '../../../core/protocol/messages/create-topics.ts';
import { Fetch } from '../../../core/protocol/messages/fetch.ts';
import { Heartbeat } from '../../../core/protocol/messages/heartbeat.ts';
import { JoinGroup } from '../../../core/protocol/messages/join-group.ts';
import { OffsetCommit } from '../../../core/protocol/messages/offset-commit.ts';
import { Produce } from '../../../core/protocol/messages/produce.ts';
import { SyncGroup } from '../../../core/protocol/messages/sync-group.ts';
import { readBatchHeader, splitBatches } from '../../../core/records/batch.ts';
import { buildBatch } from '../../../core/records/build.ts';
import { LambdaModel } from './lambda-model.ts';

const MINUTE_MS = 60_000;
const MONTH_HOURS = 730;
const MONTH_MS = MONTH_HOURS * 60 * MINUTE_MS;
const RECORD_BYTES = 1000;
const PARTITIONS = [0, 1, 2, 3, 4, 5, 6, 7];
const SCHEMA = {
  type: 'object',
  properties: { id: { type: 'integer' }, note: { type: 'string' } },
  additionalProperties: false,
};

const { aws } = PRICES;
/** Dollars for each GB through the load balancer. */
const BALANCED_GB = 0.006;
/** At 1,024 MiB an instance has this share of a core. */
const CORE_SHARE = 1024 / 1769;
const RETENTION_SHARE = (7 * 24) / MONTH_HOURS;

const ROWS = {
  idle: { gb: 0, minutes: 120, hasConsumer: false },
  'idle, a consumer': { gb: 0, minutes: 120 },
  '1 GB': { gb: 1, minutes: 60 },
  '100 GB': { gb: 100, minutes: 3, warmUpMinutes: 1.5 },
  '100 GB, FLUSH_MS=1000': { gb: 100, minutes: 20, flushMs: 1000 },
  '10 TB': { gb: 10_000, minutes: 2, warmUpMinutes: 1.25, shimSize: 2 },
};

const VALUES = Array.from({ length: 4099 }, (_, id) => {
  const start = `{"id":${id},"note":"`;
  return Buffer.from(
    `${start}${randomBytes(RECORD_BYTES).toString('hex', 0, (RECORD_BYTES - start.length - 2) >> 1)}"}`,
  );
});

/** As Java's producer does by default: it lingers 5 ms, and keeps up to five requests in flight. */
async function produce(model: LambdaModel, perMs: number, progress: { sent: number }): Promise<never> {
  const ask = model.connect();
  const startMs = model.host.now();
  const inFlight: Promise<unknown>[] = [];
  for (;;) {
    if (inFlight.length === 5) await inFlight.shift();
    await model.sleep(Math.max(5, startMs + (progress.sent + 1) / perMs - model.host.now()));
    const timestamp = model.host.now();
    const batches = PARTITIONS.map((): object[] => []);
    for (const due = Math.floor((timestamp - startMs) * perMs); progress.sent < due; progress.sent++) {
      batches[progress.sent % PARTITIONS.length].push({ timestamp, value: VALUES[progress.sent % VALUES.length] });
    }
    const partitionData = batches.flatMap((records: any, index) =>
      records.length ? { index, records: buildBatch(records) } : [],
    );
    if (partitionData.length > 0)
      inFlight.push(ask(Produce, 9, { acks: -1, topicData: [{ name: 't', partitionData }] }));
  }
}

/** One member of a group, with Java's default intervals. */
async function consume(model: LambdaModel, offsets: number[]): Promise<never> {
  const [coordinator, broker] = [model.connect(), model.connect()];
  const joining = { groupId: 'g', sessionTimeoutMs: 45_000, protocolType: 'consumer', protocols: [{ name: 'range' }] };
  const { generationId, memberId } = await coordinator(JoinGroup, 3, { ...joining, rebalanceTimeoutMs: 300_000 });
  const member = { groupId: 'g', generationId, generationIdOrMemberEpoch: generationId, memberId };
  await coordinator(SyncGroup, 3, { ...member, assignments: [{ memberId }] });
  void model.every(3000, () => coordinator(Heartbeat, 3, member));
  void model.every(5000, () => {
    const partitions = offsets.map((offset, partitionIndex) => ({ partitionIndex, committedOffset: BigInt(offset) }));
    return coordinator(OffsetCommit, 8, { ...member, topics: [{ name: 't', partitions }] });
  });
  return model.every(1, async () => {
    const partitions = offsets.map((offset, partition) => ({
      partition,
      fetchOffset: BigInt(offset),
      partitionMaxBytes: 1 << 20,
    }));
    const { responses } = await broker(Fetch, 12, {
      maxWaitMs: 500,
      minBytes: 1,
      maxBytes: 50 << 20,
      topics: [{ topic: 't', partitions }],
    });
    for (const { partitionIndex, records } of responses[0].partitions) {
      for (const batch of splitBatches(records)) offsets[partitionIndex] += readBatchHeader(batch).recordCount;
    }
  });
}

async function measure({ gb, minutes, warmUpMinutes = 5, hasConsumer = true, flushMs = undefined, shimSize = 1 }) {
  const model = new LambdaModel({ LAKE: 'iceberg', SCHEMA_REGISTRY: 's3://wadi/schemas' }, flushMs);
  const progress = { sent: 0 };
  const offsets = PARTITIONS.map(() => 0);
  void (async () => {
    await model.bucket.put('schemas/t.json', [Buffer.from(JSON.stringify(SCHEMA))]);
    await model.shim.start();
    if (!hasConsumer) return;
    await model.connect()(CreateTopics, 5, {
      topics: [{ name: 't', numPartitions: PARTITIONS.length, replicationFactor: 1 }],
    });
    await Promise.all([
      consume(model, offsets),
      gb > 0 && produce(model, (gb * 1e9) / RECORD_BYTES / MONTH_MS, progress),
    ]);
  })();
  await model.runFor(warmUpMinutes * MINUTE_MS);
  const [before, cpuBefore] = [{ ...model.counts }, process.cpuUsage()];
  await model.runFor(minutes * MINUTE_MS);
  const { user, system } = process.cpuUsage(cpuBefore);
  const read = offsets.reduce((sum, offset) => sum + offset);
  if (read < 0.98 * progress.sent - 1) throw new Error(`the consumer read ${read} of ${progress.sent} records`);

  const scale = MONTH_MS / (minutes * MINUTE_MS);
  const monthly = (name: string) => (model.counts[name] - before[name]) * scale;
  // All of this process's CPU is charged to the function, the shim's and the clients' too.
  const seconds = monthly('waitingMs') / 1e3 + (((user + system) / 1e6) * scale) / CORE_SHARE;
  const dollars = {
    lambda: (monthly('calls') * aws.call) / 1e6 + seconds * aws.callSecond,
    requests: ((monthly('put') + monthly('list')) * aws.put + monthly('get') * aws.get) / 1e6,
    storage: gb * RETENTION_SHARE * aws.gbMonth,
    shim: shimSize * aws.fixed.shim + aws.fixed['its address and secret'],
    balancer: aws.fixed['load balancer'] + 2 * gb * BALANCED_GB,
  };
  const total = Object.values(dollars).reduce((sum, part) => sum + part);
  const millions = (count: number) => Number((count / 1e6).toPrecision(2));
  return {
    'M calls': millions(monthly('calls')),
    'M GB-s': millions(seconds),
    'M PUT+LIST': millions(monthly('put') + monthly('list')),
    'M GET': millions(monthly('get')),
    ...Object.fromEntries(
      Object.entries({ ...dollars, total }).map(([name, cost]) => [`$ ${name}`, Number(cost.toFixed(2))]),
    ),
  };
}

const named = process.argv.slice(2);
const table = {};
for (const name of named.length > 0 ? named : Object.keys(ROWS)) table[name] = await measure(ROWS[name]);
console.table(table);
