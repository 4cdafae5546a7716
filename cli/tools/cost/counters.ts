/** Reads what a running shim has used from its `/metrics`. */
import { messageOf } from '../../../core/host.ts';
import type { Use } from './estimate.ts';

const TIMEOUT_MS = 30_000;

export async function readUse(metricsUrl: string): Promise<Use> {
  const url = new URL('/metrics', metricsUrl);
  const response = await fetch(url, { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch((error: Error) => {
    throw new Error(`cannot reach ${url.origin}: ${messageOf(error.cause ?? error)}`);
  });
  const samples = [...(await response.text()).matchAll(/^wadi_(\w+)(?:\{kind="([\w-]+)"\})? (\S+)$/gm)];
  const byKind = (name: string): [string, number][] =>
    samples.filter((sample) => sample[1] === name).map(([, , kind, value]) => [kind, Number(value)]);
  const sum = (name: string): number => byKind(name).reduce((total, [, value]) => total + value, 0);
  if (byKind('uptime_seconds').length === 0) {
    throw new Error(
      `${url.href} answered ${response.status} without Wadi's metrics: give the address of --metrics-url`,
    );
  }
  return {
    seconds: sum('uptime_seconds'),
    storeRequests: Object.fromEntries(byKind('store_requests_total')),
    calls: sum('function_calls_total'),
    callSeconds: sum('function_seconds_total'),
    storedBytes: sum('log_bytes'),
  };
}

export function useBetween(before: Use, after: Use): Use {
  if (after.seconds <= before.seconds) throw new Error('the shim restarted while it was being watched');
  const kinds = Object.entries(after.storeRequests);
  return {
    seconds: after.seconds - before.seconds,
    storeRequests: Object.fromEntries(kinds.map(([kind, count]) => [kind, count - (before.storeRequests[kind] ?? 0)])),
    calls: after.calls - before.calls,
    callSeconds: after.callSeconds - before.callSeconds,
    storedBytes: after.storedBytes,
  };
}
