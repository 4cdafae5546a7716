import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { Cluster } from '../../client/cluster.ts';
import { commitOffsets } from '../../client/offsets.ts';
import { Producer } from '../../client/producer.ts';
import { Telemetry } from '../../core/telemetry/telemetry.ts';
import { freePort } from '../rig/ports.ts';
import { run } from '../rig/process.ts';
import { until } from '../rig/until.ts';
import { startFunction, startShim, startWadi, WADI } from '../rig/wadi.ts';
import { startWorker } from '../rig/worker.ts';
import { open } from '../security/rig.ts';

async function startCollector({ onTestFinished }) {
  const spans: any[] = [];
  const metrics: any[] = [];
  const tokens = new Set();
  const server = createServer(async (request, response) => {
    const { resourceSpans = [], resourceMetrics = [] } = (await json(request)) as any;
    tokens.add(request.headers['x-token']);
    for (const { resource, scopeSpans } of resourceSpans) {
      const service = resource.attributes.find(({ key }) => key === 'service.name').value.stringValue;
      spans.push(...scopeSpans.flatMap((scope) => scope.spans).map((span) => ({ ...span, service })));
    }
    metrics.push(...resourceMetrics.flatMap(({ scopeMetrics }) => scopeMetrics).flatMap((scope) => scope.metrics));
    response.end('{}');
  });
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}`,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_EXPORTER_OTLP_HEADERS: 'x-token=open%20sesame',
    OTEL_EXPORTER_OTLP_TIMEOUT: '30000',
  };
  return { spans, metrics, tokens, env };
}

/** Five records, of which a group has read two. */
async function use({ host, port }) {
  const cluster = new Cluster({ brokers: [{ host, port }] });
  const producer = new Producer(cluster);
  for (let count = 0; count < 5; count++) await producer.send({ topic: 't', value: Buffer.from('v') });
  await producer.close();
  await commitOffsets(cluster, 'g"\n', [{ topic: 't', partition: 0, offset: 2 }]);
  cluster.close();
}

test('one trace runs from shim through function to store, and all is exported before they exit', async (context) => {
  const { spans, metrics, tokens, env } = await startCollector(context);
  const metricsUrl = `http://127.0.0.1:${await freePort()}`;
  const fn = await startFunction({ STORAGE_ENGINE: 'memory://', ...env });
  const shim = await startShim(fn.httpUrl, { METRICS_URL: metricsUrl, OTEL_SERVICE_NAME: 'front', ...env });
  await use(shim);
  expect((await fetch(`${metricsUrl}/readyz`)).status).toBe(200);
  expect([await shim.stop(), await fn.stop()]).toEqual([0, 0]);

  const chain = [spans.findLast(({ name }) => name === 'store journal-append')];
  while (chain[0].parentSpanId) chain.unshift(spans.find(({ spanId }) => spanId === chain[0].parentSpanId));
  expect(chain.map(({ service, name }) => `${service}: ${name}`)).toEqual([
    'front: call commit',
    'wadi-function: answer commit',
    'wadi-function: store journal-append',
  ]);
  expect(new Set(chain.map(({ traceId }) => traceId)).size).toBe(1);
  const requests = metrics.findLast(({ name }) => name === 'wadi.requests').sum.dataPoints;
  expect(requests.find(({ attributes }) => attributes[0].value.stringValue === 'Produce').asDouble).toBe(5);
  expect(metrics.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['wadi.request.duration', 'wadi.store.duration', 'wadi.group.lag']),
  );
  expect([...tokens]).toEqual(['open sesame']);
});

test('a busy broker traces some calls of each kind, and each of those whole', async (context) => {
  const CALLS = 150;
  const traced = async (more) => {
    const { spans, env } = await startCollector(context);
    const broker = await startWadi({ ...env, ...more });
    const startedAtMs = Date.now();
    const user = await open(broker);
    await user.createTopic('t');
    for (let count = 0; count < CALLS; count++) await user.produce('t', ['v']);
    const traceId = 'ab'.repeat(16);
    await fetch(`${broker.httpUrl}/topics`, { headers: { traceparent: `00-${traceId}-${'cd'.repeat(8)}-01` } });
    await broker.stop();
    const named = (wanted) => spans.filter(({ name }) => name === wanted);
    const traces = ['call commit', 'answer commit', 'store journal-append'].map((name) =>
      named(name).filter((span) => named('call commit').some(({ traceId }) => traceId === span.traceId)),
    );
    expect(traces[1].map(({ parentSpanId }) => parentSpanId)).toEqual(traces[0].map(({ spanId }) => spanId));
    // The first commit also checks the store, with appends of its own.
    expect(traces[2].slice(-15).map(({ parentSpanId }) => parentSpanId)).toEqual(
      traces[1].slice(-15).map(({ spanId }) => spanId),
    );
    expect(spans.filter(({ name, parentSpanId }) => !parentSpanId && !name.startsWith('call'))).toEqual([]);
    expect(named('http GET')).toMatchObject([{ traceId }]);
    return { count: traces[0].length, seconds: (Date.now() - startedAtMs) / 1000 };
  };
  const { count, seconds } = await traced({});
  expect(count).toBeGreaterThanOrEqual(20);
  expect(count).toBeLessThanOrEqual(21 + 2 * seconds);
  expect((await traced({ OTEL_TRACES_SAMPLER: 'always_on' })).count).toBeGreaterThan(CALLS);
  expect((await traced({ OTEL_TRACES_SAMPLER: 'parentbased_always_off' })).count).toBe(0);
});

test('a gauge has the series that exist now, however many there have been', async () => {
  const telemetry = await Telemetry.start('wadi', {}, () => {});
  let groups: string[] = [];
  telemetry.instrument((_, readings) => readings.add('lag', '', () => groups.map((group) => [1, { group }])));
  for (const round of 'abc') {
    groups = Array.from({ length: 1500 }, (_, at) => `${round}${at}`);
    expect((await telemetry.scrape()).match(/(?<=^lag\{group=")\w+/gm)).toEqual(groups);
  }
});

test('a Worker exports after each request', async (context) => {
  const { spans, env } = await startCollector(context);
  const worker = await startWorker(env);
  context.onTestFinished(() => worker.stop());
  await use(worker);
  const append = await until('a span', () => spans.findLast(({ name }) => name === 'store journal-append'));
  await until('its parent', () =>
    spans.find(({ spanId, name }) => spanId === append.parentSpanId && name === 'answer commit'),
  );
});

test('the broker serves Prometheus metrics, from which wadi cost makes a bill', async (context) => {
  const broker = await startWadi();
  context.onTestFinished(() => broker.stop());
  await use(broker);
  const text = await (await fetch(`${broker.httpUrl}/metrics`)).text();
  expect(text).toContain('wadi_requests_total{api="Produce"} 5');
  expect(text).toContain('wadi_group_lag{group="g\\"\\n",topic="t"} 3');

  const { stdout } = await run(process.execPath, [WADI, 'cost', '--json', '--metrics-url', broker.httpUrl]);
  const { seconds, lines } = JSON.parse(stdout);
  const writes = lines.find(({ item }) => item === 'store writes');
  const counted = [...text.matchAll(/store_requests_total\{kind="(?:put|journal-append)"\} (\d+)/g)].reduce(
    (sum, [, count]) => sum + Number(count),
    0,
  );
  expect(writes.quantity).toBeCloseTo((counted / seconds) * 730 * 3600);
  expect(writes.dollars).toBeCloseTo(writes.quantity * 5e-6);
});
