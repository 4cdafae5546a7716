import { requireCluster } from '../../core/journal/identity.ts';
import type { Env } from '../../core/setting.ts';
import { Telemetry } from '../../core/telemetry/telemetry.ts';
import { openCluster } from '../../functions/node.ts';
import { runScheduled } from '../../functions/schedule.ts';

export async function runMaintain(env: Env): Promise<void> {
  const cluster = await openCluster(env);
  const telemetry = await Telemetry.start('wadi-function', env, cluster.host.log);
  try {
    // A mistyped URL would otherwise become an empty cluster, in which nothing is ever due.
    await requireCluster(cluster.storage.blobs);
    const steps = Object.entries(await runScheduled(cluster, Number.POSITIVE_INFINITY)).map(
      ([job, count]) => `${job} ×${count}`,
    );
    console.log(steps.length > 0 ? `Done: ${steps.join(', ')}.` : 'Nothing was due.');
  } finally {
    await Promise.all([cluster.storage.close(), telemetry.flush()]);
  }
}
