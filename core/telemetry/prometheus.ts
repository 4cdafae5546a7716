/** Loaded at the first scrape. Its library brings thousands of constants, which every full collection would have to mark. */
import { PrometheusSerializer } from '@opentelemetry/exporter-prometheus';
import type { ResourceMetrics } from '@opentelemetry/sdk-metrics';

const serializer = new PrometheusSerializer('', false, undefined, false, true);

export function prometheusText(metrics: ResourceMetrics): string {
  return serializer.serialize(metrics);
}
