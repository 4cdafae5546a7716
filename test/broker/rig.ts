/** A shim and a function in this process, with a clock that tests can move, and raw Kafka requests to them. */
import { Connection } from '../../client/connection.ts';
import { type Call, CallKind } from '../../core/bundle/format.ts';
import { CALL_WIRE, REPLY_WIRE } from '../../core/bundle/wire.ts';
import { answer } from '../../core/calls/answer.ts';
import { Cluster } from '../../core/cluster.ts';
import { systemHost } from '../../core/host.ts';
import { runDueTasks } from '../../core/maintenance/schedule.ts';
import { join } from '../../core/protocol/bytes.ts';
import { CreateTopics } from '../../core/protocol/messages/create-topics.ts';
import { Fetch } from '../../core/protocol/messages/fetch.ts';
import { ListOffsets } from '../../core/protocol/messages/list-offsets.ts';
import { Produce } from '../../core/protocol/messages/produce.ts';
import { readBatchHeader, splitBatches } from '../../core/records/batch.ts';
import { buildBatch } from '../../core/records/build.ts';
import { readRecords } from '../../core/records/cursor.ts';
import { readValues } from '../../core/setting.ts';
import { readSettings } from '../../core/settings.ts';
import { bucketJournal } from '../../core/storage/bucket-journal.ts';
import { memoryBlobs } from '../../core/storage/engines/memory.ts';
import { metered, type StoreRequest } from '../../core/storage/metered.ts';
import { serveShim } from '../../shim/serve.ts';
import { SHIM_SETTINGS } from '../../shim/settings.ts';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const bytesOf = (text) => (typeof text === 'string' ? Buffer.from(text) : text);
const textOf = (bytes) => bytes && Buffer.from(bytes).toString();

/** Each record is a value, or `{key, value, timestamp}`. */
export function batchOf(records, options = {}, nowMs = Date.now()) {
  const full = records.map((record) => (typeof record === 'string' ? { value: record } : record));
  return buildBatch(
    full.map(({ key, value, timestamp = nowMs }) => ({ key: bytesOf(key), value: bytesOf(value), timestamp })),
    options,
  );
}

/** The records of a Fetch's partition, without markers. */
export function recordsOf({ records }) {
  return splitBatches(records)
    .filter((batch) => !readBatchHeader(batch).isControl)
    .flatMap(readRecords)
    .map(({ offset, key, value }) => ({ offset, key: textOf(key), value: textOf(value) }));
}

function clientOf(connection: Connection, now: () => number) {
  const client = {
    connection,
    request: (api, body, version?) => connection.request(api, body, { version, waitMs: 30_000 }) as Promise<any>,
    async createTopic(name, numPartitions = 1, configs = {}) {
      const entries = Object.entries(configs).map(([key, value]) => ({ name: key, value: String(value) }));
      const topics = [{ name, numPartitions, replicationFactor: -1, configs: entries }];
      return (await client.request(CreateTopics, { topics })).topics[0];
    },
    /** `records` are a finished batch, or what `batchOf` takes. */
    async produce(name, records, { partition = 0, transactionalId = null, version = 11, ...options }: any = {}) {
      const batch = Array.isArray(records) ? batchOf(records, options, now()) : records;
      const topicData = [{ name, partitionData: [{ index: partition, records: batch }] }];
      const { responses } = await client.request(Produce, { acks: -1, transactionalId, topicData }, version);
      return responses[0].partitionResponses[0];
    },
    async fetch(topic, offset, { partition = 0, partitionMaxBytes = 1 << 20, ...rest }: any = {}) {
      const topics = [{ topic, partitions: [{ partition, fetchOffset: BigInt(offset), partitionMaxBytes }] }];
      return (await client.request(Fetch, { minBytes: 1, topics, ...rest }, 12)).responses[0].partitions[0];
    },
    async offsetAt(name, timestamp, { partition = 0, isolationLevel = 0 } = {}) {
      const topics = [{ name, partitions: [{ partitionIndex: partition, timestamp: BigInt(timestamp) }] }];
      return Number((await client.request(ListOffsets, { isolationLevel, topics })).topics[0].partitions[0].offset);
    },
    /** Reads a partition from its start as a consumer does, leaving out what it is told was aborted. */
    async readAll(topic, { partition = 0, isolationLevel = 1 } = {}) {
      const all: any[] = [];
      const end = await client.offsetAt(topic, -1, { partition, isolationLevel });
      for (let offset = await client.offsetAt(topic, -2, { partition }); offset < end; ) {
        const { records, abortedTransactions } = await client.fetch(topic, offset, { partition, isolationLevel });
        if (records.length === 0) throw new Error(`${topic} gives nothing at offset ${offset} of ${end}`);
        const ahead = [...(abortedTransactions ?? [])];
        const aborting = new Set<number>();
        for (const batch of splitBatches(records)) {
          const { baseOffset, lastOffsetDelta, producerId, isControl, isTransactional } = readBatchHeader(batch);
          for (const txn of ahead.filter(({ firstOffset }) => firstOffset <= baseOffset + lastOffsetDelta)) {
            aborting.add(Number(ahead.splice(ahead.indexOf(txn), 1)[0].producerId));
          }
          if (isControl && readRecords(batch)[0].key?.[3] === 0) aborting.delete(producerId);
          if (!(isTransactional && aborting.has(producerId))) {
            all.push(...recordsOf({ records: batch }).filter((record) => record.offset >= offset));
          }
          offset = baseOffset + lastOffsetDelta + 1;
        }
      }
      return all;
    },
  };
  return client;
}
export type Client = ReturnType<typeof clientOf>;

export interface RigOptions {
  env?: Record<string, string>;
  /** Overrides parts of the journal, such as `inlineBytes`. */
  journal?: object;
  blobs?: ReturnType<typeof memoryBlobs>;
  /** A new function instance for every call. */
  isCold?: boolean;
  /** The function's time, before `pass` moves it on. */
  clock?: () => number;
  openBlobs?: () => Promise<ReturnType<typeof memoryBlobs>>;
}

/** Maintenance runs only when a test asks. Only the function's clock moves. */
export async function startRig({
  env = {},
  journal = {},
  blobs = memoryBlobs(),
  isCold = false,
  clock = Date.now,
  openBlobs = async () => memoryBlobs(),
}: RigOptions = {}) {
  const requests: StoreRequest[] = [];
  const calls: Call[] = [];
  const logs: string[] = [];
  const closers: (() => unknown)[] = [];
  const all = { GROUP_INITIAL_REBALANCE_DELAY: '0', LISTENER_URL: 'tcp://127.0.0.1:0', ...env };
  const system = systemHost((_, message) => void logs.push(message));
  let aheadMs = 0;
  const now = () => clock() + aheadMs;
  const ports = { blobs, journal: { ...bucketJournal(blobs), ...journal }, close: async () => {} };
  const storage = metered(ports, (request) => requests.push(request));
  const instance = () =>
    new Cluster({
      storage,
      settings: readSettings(all),
      host: { ...system, now },
      openBlobs,
    });
  const cluster = instance();

  async function run(call: Call) {
    const reply = await answer(isCold ? instance() : cluster, CALL_WIRE.decode(join(CALL_WIRE.encode(call))));
    const carried = REPLY_WIRE.decode(join(REPLY_WIRE.encode(reply)));
    for (const { onSent } of reply.outcomes) onSent?.();
    return { ...carried, tasks: [] };
  }

  async function startShim() {
    const shim = {
      /** Replace it to lose, delay or repeat calls. */
      send: (call: Call, deliver: typeof run) => deliver(call),
      address: { host: '', port: 0 },
      stop: () => running.shim.stop(),
      async connect() {
        const connection = await Connection.open(shim.address);
        closers.push(() => connection.close());
        return clientOf(connection, now);
      },
    };
    const call = (made: Call) => {
      calls.push(made);
      return shim.send(made, run);
    };
    const running = await serveShim(readValues(SHIM_SETTINGS, all), { comfortableBytes: 4 << 20, call }, system);
    shim.address = running.address;
    closers.push(() => {
      running.shim.stop();
      return running.stop();
    });
    return shim;
  }

  const shim = await startShim();
  const rig = {
    blobs,
    cluster,
    instance,
    requests,
    calls,
    logs,
    now,
    shim,
    startShim,
    connect: shim.connect,
    client: await shim.connect(),
    commits: () => calls.filter(({ kind }) => kind === CallKind.commit),
    count: (...kinds: string[]) => requests.filter(({ kind }) => kinds.includes(kind)).length,
    reset() {
      requests.length = 0;
      calls.length = 0;
    },
    /** Moves the function's clock on in steps, doing all the maintenance that falls due. */
    async pass(durationMs: number, steps = 1) {
      for (let step = 0; step < steps; step++) {
        aheadMs += durationMs / steps;
        await runDueTasks(cluster);
      }
    },
    async stop() {
      for (const close of closers.reverse()) await close();
    },
  };
  return rig;
}
export type Rig = Awaited<ReturnType<typeof startRig>>;

/** Starts a rig that is stopped when the test ends. */
export async function rigFor(context, options?: RigOptions) {
  const rig = await startRig(options);
  context.onTestFinished(() => rig.stop());
  return rig;
}
