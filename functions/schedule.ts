import { SpanKind } from '@opentelemetry/api';
import type { Cluster } from '../core/cluster.ts';
import { runDueTasks, type Steps } from '../core/maintenance/schedule.ts';
import { traced } from '../core/telemetry/tracing.ts';

/** No step starts after this, which leaves the last one time to end within a deployment's two minutes. */
const BUDGET_MS = 45_000;

/** What a scheduler's trigger does, on every platform. What is left over waits for the next one. */
export function runScheduled(cluster: Cluster, budgetMs: number = BUDGET_MS): Promise<Steps> {
  return traced('maintain', { kind: SpanKind.INTERNAL }, () => runDueTasks(cluster, cluster.host.now() + budgetMs));
}
