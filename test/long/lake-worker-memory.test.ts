/** miniflare does not enforce a Worker's 128 MB, so the isolate is measured through its inspector. Needs `npm run build`. */
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { Miniflare, Response, fetch as upgrade } from 'miniflare';
import { expect, onTestFinished, test } from 'vitest';
import type { ProducerOptions } from '../../client/producer.ts';
import { PARTITIONS, produceOrders } from '../bench/lake/load.ts';
import { SCHEMAS } from '../bench/lake/orders.ts';
import { connect } from '../lake/broker.ts';
import { range } from '../lake/rig.ts';
import { ROOT } from '../rig/cache.ts';
import { freePort } from '../rig/ports.ts';
import { tempDir } from '../rig/temp.ts';
import { SECRET } from '../rig/wadi.ts';
import { startWorker } from '../rig/worker.ts';

const ENV = {
  STORAGE_ENGINE: 'r2://wadi',
  JOURNAL: '',
  SCHEMA_REGISTRY: 'r2://wadi/schemas',
  MERGE_DELAY: '1d',
  LOG_LEVEL: 'error',
};

/** The real Worker, stopped for a sample at each read or write of records. The inspector does not count WebAssembly's memory. */
const PROBE = `
  import worker from './worker.js';
  const memories = [];
  WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
    construct(Instance, args) {
      const instance = new Instance(...args);
      memories.push(instance.exports.memory);
      return instance;
    },
  });
  let env;
  const sampled = (bindings) => new Proxy(bindings.BUCKET, {
    get: (bucket, method) => async (...args) => {
      if (/^(log|journal)|parquet$/.test(args[0])) await bindings.SAMPLE.fetch('http://test/');
      return bucket[method](...args);
    },
  });
  export default {
    async fetch(request, bindings, context) {
      env ??= { ...bindings, BUCKET: sampled(bindings) };
      if (request.url.endsWith('/wasm')) return Response.json(memories.reduce((sum, memory) => sum + memory.buffer.byteLength, 0));
      if (request.url.endsWith('/cron')) return new Response(await worker.scheduled({}, env, context).then(() => 'ok', String));
      return worker.fetch(request, env, context);
    },
  };`;

async function inspector(port: number) {
  const { webSocket } = await upgrade(`http://127.0.0.1:${port}/core:user:wadi`, { headers: { upgrade: 'websocket' } });
  const waiting = new Map<number, (result: any) => void>();
  webSocket?.accept();
  webSocket?.addEventListener('message', ({ data }) => {
    const { id, result } = JSON.parse(String(data));
    waiting.get(id)?.(result);
  });
  return (method: string) =>
    new Promise<any>((resolve) =>
      webSocket?.send(JSON.stringify({ id: waiting.set(waiting.size + 1, resolve).size, method })),
    );
}

type Seed = (worker: Awaited<ReturnType<typeof startWorker>>, client: ReturnType<typeof connect>) => Promise<void>;

const orders =
  (count: number, configs = {}): Seed =>
  async (worker, client) => {
    await (await worker.bucket()).put('schemas/t.avsc', SCHEMAS.AVRO.text);
    await client.create('t', configs, PARTITIONS);
    await produceOrders(worker, 't', 'AVRO', 0, count);
  };

const blobs =
  (count: number, make: () => Uint8Array, options?: ProducerOptions): Seed =>
  async (worker, client) => {
    await client.create('t', { 'wadi.lake': 'true', 'max.message.bytes': '8000000' });
    const { send, close } = connect(worker, options);
    for (const _ of range(count / 2)) await send('t', [make(), make()]);
    await close();
  };

const SORTED = { 'wadi.lake.partition': 'value.country', 'wadi.lake.z_order': 'value.customer,value.price' };
/** 576 partitions, so every commit has the most files that it may, and compaction comes round. */
const SCATTERED = { 'wadi.lake.partition': 'meta.partition,value.country,value.quantity' };
const repetitive = () => Buffer.alloc(900_000, randomBytes(9000));

test.each<[string, number, Seed]>([
  ['300,000 orders', 300_000, orders(300_000)],
  ['3,000,000 orders', 3_000_000, orders(3_000_000)],
  ['1,000,000 orders, partitioned and sorted', 1_000_000, orders(1_000_000, SORTED)],
  ['270 MB that does not compress', 300, blobs(300, () => randomBytes(900_000))],
  ['540 MB in gzip batches', 600, blobs(600, repetitive, { compression: 'gzip' })],
  ['7 MB records', 20, blobs(20, () => randomBytes(7_000_000))],
  ['6,000 orders in 2,500 files', 6000, orders(6000, SCATTERED)],
])('a backlog of %s takes under 96 MB', async (title, rows, seed) => {
  const dir = tempDir();
  onTestFinished(() => dir.remove());
  const seeding = await startWorker(ENV, dir.path);
  const client = connect(seeding);
  await seed(seeding, client).finally(() => client.close().finally(seeding.stop));

  const modulesRoot = join(ROOT, 'dist/worker');
  const inspectorPort = await freePort();
  const peak = { heap: 0, samples: 0 };
  const sample = async () => {
    const { usedSize, backingStorageSize, embedderHeapUsedSize } = await ask('Runtime.getHeapUsage');
    peak.heap = Math.max(peak.heap, usedSize + backingStorageSize + embedderHeapUsedSize);
    peak.samples++;
    return new Response();
  };
  const miniflare = new Miniflare({
    name: 'wadi',
    host: '127.0.0.1',
    cf: false,
    inspectorPort,
    modulesRoot,
    modules: [
      { type: 'ESModule', path: join(modulesRoot, 'probe.js'), contents: PROBE },
      { type: 'ESModule', path: join(modulesRoot, 'worker.js') },
      { type: 'CompiledWasm', path: join(modulesRoot, 'parquet_wasm_bg.wasm') },
    ],
    compatibilityDate: '2026-04-01',
    compatibilityFlags: ['nodejs_compat'],
    bindings: { ...ENV, LAKE: 'both', WADI_FUNCTION_SECRET: SECRET, ALLOW_UNAUTHENTICATED_HTTP: 'true' },
    serviceBindings: { SAMPLE: sample },
    r2Buckets: { BUCKET: 'wadi' },
    defaultPersistRoot: dir.path,
  });
  onTestFinished(() => miniflare.dispose());
  const { origin } = await miniflare.ready;
  const ask = await inspector(inspectorPort);
  const held = async () => {
    const { metadata } = (await (await fetch(`${origin}/v1/namespaces/wadi/tables/t`)).json()) as any;
    return Number(metadata.snapshots.at(-1).summary['total-records']);
  };

  do expect(await (await fetch(`${origin}/cron`)).text()).toBe('ok');
  while ((await held()) !== rows);
  const wasm = (await (await fetch(`${origin}/wasm`)).json()) as number;
  console.log(
    `${title}: heap and buffers, garbage included, ${Math.round(peak.heap / 1e6)} MB in ${peak.samples} samples, WebAssembly ${Math.round(wasm / 1e6)} MB`,
  );
  expect(wasm).toBeGreaterThan(0);
  expect(peak.heap + wasm).toBeLessThan(96e6);
});
