/** A shim's counts, and the cluster's gauges, as OpenTelemetry instruments. */

import type { Meter } from '@opentelemetry/api';
import { CallKind, CONFLICT, type Gauges } from '../core/bundle/format.ts';
import { secondsHistogram } from '../core/telemetry/histogram.ts';
import type { Points, Readings } from '../core/telemetry/readings.ts';
import type { Parts } from './replies.ts';

/** Gauges cost a call, so they are asked for at most this often, and only after the journal has moved. */
const GAUGES_MS = 10_000;
/** While the function is down the shim's own counts matter most, so they do not wait for that call. */
const PATIENCE_MS = 2000;

function gaugeSource({ functions, host }: Parts): () => Promise<Gauges | null> {
  let asked: { atMs: number; position: number; gauges: Promise<Gauges | null> } | undefined;
  return () => {
    const { position } = functions.cursor;
    if (!asked || (position > asked.position && host.now() - asked.atMs >= GAUGES_MS)) {
      const gauges = functions.call({ kind: CallKind.read, wantsGauges: true }).then(
        (reply) => reply.gauges,
        () => {
          asked = undefined;
          return null;
        },
      );
      asked = { atMs: host.now(), position, gauges };
    }
    const { gauges } = asked;
    return new Promise((resolve) => {
      const cancel = host.after(PATIENCE_MS, () => resolve(null));
      gauges.then(resolve).finally(cancel);
    });
  };
}

export function instrumentShim(meter: Meter, readings: Readings, parts: Parts, startedAtMs: number): void {
  const { functions, connections, host } = parts;
  const { tally } = functions;
  const counter = (name: string, description: string, label: string, sums: Map<string, number>): void =>
    meter.createObservableCounter(name, { description }).addCallback((result) => {
      for (const [key, sum] of sums) if (key !== CONFLICT) result.observe(sum, { [label]: key });
    });
  const latest = gaugeSource(parts);
  const clusterGauge = (name: string, description: string, points: (gauges: Gauges) => Points): void =>
    readings.add(name, description, () => latest().then((gauges) => (gauges ? points(gauges) : [])));

  tally.durations = secondsHistogram(meter, 'wadi.request.duration', 'From reading a request to answering it');
  counter('wadi.requests', 'Kafka requests', 'api', tally.requests);
  counter('wadi.request.bytes', 'Bytes of Kafka requests', 'api', tally.requestBytes);
  counter('wadi.response.bytes', 'Bytes of Kafka responses', 'api', tally.responseBytes);
  counter('wadi.function.calls', 'Calls to functions', 'kind', tally.calls);
  counter('wadi.function.failures', 'Calls that failed', 'kind', tally.failedCalls);
  counter('wadi.function.seconds', 'Time spent in calls', 'kind', tally.callSeconds);
  counter('wadi.store.requests', 'Requests to the store', 'kind', tally.storeRequests);
  counter('wadi.store.bytes', 'Bytes to and from the store', 'kind', tally.storeBytes);
  meter
    .createObservableCounter('wadi.journal.conflicts', { description: 'Appends that another writer won' })
    .addCallback((result) => result.observe(tally.storeRequests.get(CONFLICT) ?? 0));
  readings.add('wadi.connections', 'Open Kafka connections', () => [[connections.open.size]]);
  readings.add('wadi.uptime.seconds', 'Time since the shim started', () => [[(host.now() - startedAtMs) / 1000]]);
  clusterGauge('wadi.group.lag', "Records after a group's offsets", ({ groupLags }) =>
    groupLags.map(({ records, ...at }) => [records, at]),
  );
  clusterGauge('wadi.lake.lag', 'Records not in their table yet', ({ lakeLags }) =>
    lakeLags.map(({ records, ...at }) => [records, at]),
  );
  clusterGauge('wadi.log.bytes', 'Bytes of all partitions', ({ logBytes }) => [[logBytes]]);
  clusterGauge('wadi.maintenance.unmerged.bytes', 'Bytes not merged yet', ({ unmergedBytes }) => [[unmergedBytes]]);
  clusterGauge('wadi.maintenance.unmerged.seconds', 'Age of the oldest of them', ({ unmergedAgeMs }) => [
    [unmergedAgeMs / 1000],
  ]);
  clusterGauge('wadi.maintenance.due', 'Maintenance steps that are due', ({ dueTasks }) => [[dueTasks]]);
}
