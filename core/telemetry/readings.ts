/**
 * Gauges whose series come and go. The SDK's own would repeat a deleted group's last lag for ever, and drop every new
 * group once they had seen 2,000.
 */
import { type Attributes, ValueType } from '@opentelemetry/api';
import { millisToHrTime } from '@opentelemetry/core';
import type { Resource } from '@opentelemetry/resources';
import {
  AggregationTemporality,
  type CollectionResult,
  DataPointType,
  type GaugeMetricData,
  type MetricProducer,
} from '@opentelemetry/sdk-metrics';

export type Points = [value: number, attributes?: Attributes][];

export class Readings implements MetricProducer {
  private readonly gauges: (() => Promise<GaugeMetricData>)[] = [];
  private readonly resource: Resource;

  constructor(resource: Resource) {
    this.resource = resource;
  }

  /** Each collection has the series that `read` gives then, and no others. */
  add(name: string, description: string, read: () => Points | Promise<Points>): void {
    this.gauges.push(async () => {
      const points = await read();
      const time = millisToHrTime(Date.now());
      return {
        descriptor: { name, description, unit: '', valueType: ValueType.DOUBLE },
        aggregationTemporality: AggregationTemporality.CUMULATIVE,
        dataPointType: DataPointType.GAUGE,
        dataPoints: points.map(([value, attributes = {}]) => ({ value, attributes, startTime: time, endTime: time })),
      };
    });
  }

  async collect(): Promise<CollectionResult> {
    const all = await Promise.all(this.gauges.map((gauge) => gauge()));
    const metrics = all.filter(({ dataPoints }) => dataPoints.length > 0);
    const scopeMetrics = metrics.length > 0 ? [{ scope: { name: 'wadi' }, metrics }] : [];
    return { resourceMetrics: { resource: this.resource, scopeMetrics }, errors: [] };
  }
}
