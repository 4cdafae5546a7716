import { messageOf } from '../../core/host.ts';
import type { BridgeStatus, LinkStatus } from '../../gateways/bridge/status.ts';
import { type Cell, present, table } from '../output.ts';

const TIMEOUT_MS = 10_000;

async function fetchStatus(url: string): Promise<BridgeStatus> {
  try {
    const response = await fetch(new URL('/status', url), { signal: AbortSignal.timeout(TIMEOUT_MS) });
    const status = (await response.json().catch(() => undefined)) as Partial<BridgeStatus> | undefined;
    if (!Array.isArray(status?.receivers) || !Array.isArray(status.senders)) throw new Error('it is not a bridge');
    return status as BridgeStatus;
  } catch (error) {
    throw new Error(`cannot get a bridge's status from ${url}: ${messageOf((error as Error).cause ?? error)}`);
  }
}

function uptime(ms: number): string {
  const units = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000 });
  const [unit, unitMs] = units.find(([, unitMs]) => ms >= 2 * unitMs) ?? ['s', 1000];
  return `${Math.floor(ms / unitMs)}${unit}`;
}

function lines(links: readonly (readonly [string, LinkStatus])[]): string[] {
  const linkRows = links.map(([label, { state, uptimeMs, connections, brokers }]): Cell[] => {
    return [label, state, uptime(uptimeMs), connections, brokers.join(',') || null];
  });
  const bindings = links.flatMap(([label, link]) => link.bindings.map((binding) => ({ label, ...binding })));
  const bindingRows = bindings.map((one): Cell[] => {
    const { label, name, state, partitions, records, recordsPerSecond, bytesPerSecond, lag, looped, failures } = one;
    return [label, name, state, partitions, records, recordsPerSecond, bytesPerSecond, lag, looped, failures];
  });
  const reasons = bindings.flatMap(({ label, name, state, reason }) =>
    reason ? `${label}, ${name} is ${state}: ${reason}` : [],
  );
  return [
    ...table(['LINK', 'STATE', 'UPTIME', 'CONNECTIONS', 'BROKERS'], linkRows),
    '',
    ...table(
      ['LINK', 'BINDING', 'STATE', 'PARTITIONS', 'RECORDS', 'RECORDS/S', 'BYTES/S', 'LAG', 'LOOPED', 'FAILURES'],
      bindingRows,
    ),
    ...(reasons.length > 0 ? ['', ...reasons] : []),
  ];
}

export async function bridgeStatus(flags: { url: string; json?: boolean }): Promise<void> {
  const status = await fetchStatus(flags.url);
  const links = [
    ...status.receivers.map((link) => [`receiver ${link.name}`, link] as const),
    ...status.senders.map((link) => [`sender ${link.name}`, link] as const),
  ];
  present(flags, status, () => lines(links));
  if (links.some(([, { state }]) => state !== 'up' && state !== 'disabled')) process.exitCode = 1;
}
