/** OpenTelemetry's SDK: OTLP exporters for what is configured, and a reader for Prometheus. */
import { randomUUID } from 'node:crypto';
import type { Meter } from '@opentelemetry/api';
import { parseKeyPairsIntoRecord, setGlobalErrorHandler } from '@opentelemetry/core';
import { OTLPMetricExporter as JsonMetrics } from '@opentelemetry/exporter-metrics-otlp-http';
import { OTLPMetricExporter as ProtobufMetrics } from '@opentelemetry/exporter-metrics-otlp-proto';
import { OTLPTraceExporter as JsonTraces } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufTraces } from '@opentelemetry/exporter-trace-otlp-proto';
import { type Resource, resourceFromAttributes } from '@opentelemetry/resources';
import {
  MeterProvider,
  type MetricProducer,
  MetricReader,
  PeriodicExportingMetricReader,
} from '@opentelemetry/sdk-metrics';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { type Log, messageOf } from '../host.ts';
import type { Env } from '../setting.ts';
import { secondsHistogram } from './histogram.ts';
import { Readings } from './readings.ts';
import { Spans } from './spans.ts';
import type { Destination } from './telemetry.ts';
import { useSpans } from './tracing.ts';
import { useStoreHistogram } from './usage.ts';

export interface Sdk {
  readonly meter: Meter;
  readonly readings: Readings;
  scrape(): Promise<string>;
  flush(): Promise<void>;
}

/** A function that waits for a flush is keeping a client waiting, so a collector that is down gets little time. */
const DEFAULT_TIMEOUT_MS = 1000;
const DEFAULT_INTERVAL_MS = 60_000;

class PulledReader extends MetricReader {
  protected async onForceFlush(): Promise<void> {}
  protected async onShutdown(): Promise<void> {}
}

function optionsOf(
  { url, headers }: Destination,
  env: Env,
): { url: string; headers: Record<string, string>; timeoutMillis: number } {
  return {
    url,
    headers: parseKeyPairsIntoRecord(headers),
    timeoutMillis: Number(env.OTEL_EXPORTER_OTLP_TIMEOUT) || DEFAULT_TIMEOUT_MS,
  };
}

function startTracing(resource: Resource, to: Destination, env: Env): BasicTracerProvider {
  const exporter = new (to.isJson ? JsonTraces : ProtobufTraces)(optionsOf(to, env));
  const provider = new BasicTracerProvider({ resource, spanProcessors: [new BatchSpanProcessor(exporter)] });
  useSpans(new Spans(provider.getTracer('wadi'), !env.OTEL_TRACES_SAMPLER));
  return provider;
}

function pushingReader(to: Destination, env: Env, producer: MetricProducer): MetricReader {
  const exporter = new (to.isJson ? JsonMetrics : ProtobufMetrics)(optionsOf(to, env));
  return new PeriodicExportingMetricReader({
    exporter,
    metricProducers: [producer],
    exportIntervalMillis: Number(env.OTEL_METRIC_EXPORT_INTERVAL) || DEFAULT_INTERVAL_MS,
  });
}

export function startSdk(
  service: string,
  to: { traces?: Destination; metrics?: Destination },
  env: Env,
  log: Log,
): Sdk {
  const warn = (error: unknown): void => log('warn', `telemetry was not exported: ${messageOf(error)}`);
  setGlobalErrorHandler((error) => warn(typeof error === 'string' ? error : (error.message ?? error)));
  const resource = resourceFromAttributes({
    'service.name': service,
    'service.instance.id': randomUUID(),
    ...parseKeyPairsIntoRecord(env.OTEL_RESOURCE_ATTRIBUTES),
    ...(env.OTEL_SERVICE_NAME && { 'service.name': env.OTEL_SERVICE_NAME }),
  });
  const traces = to.traces && startTracing(resource, to.traces, env);
  const readings = new Readings(resource);
  const pulled = new PulledReader({ metricProducers: [readings] });
  // The SDK keeps whatever one reader collects until the other has collected too, and nobody may ever scrape.
  const afterPulling = { collect: () => pulled.collect().then(() => readings.collect()) };
  const metrics = new MeterProvider({
    resource,
    readers: to.metrics ? [pulled, pushingReader(to.metrics, env, afterPulling)] : [pulled],
  });
  const meter = metrics.getMeter('wadi');
  useStoreHistogram(secondsHistogram(meter, 'wadi.store.duration', 'How long the store takes to answer'));
  return {
    meter,
    readings,
    scrape: async () => (await import('./prometheus.ts')).prometheusText((await pulled.collect()).resourceMetrics),
    flush: async () => void (await Promise.all([traces?.forceFlush().catch(warn), metrics.forceFlush().catch(warn)])),
  };
}
