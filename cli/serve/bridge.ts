import { formatAddress } from '../../core/protocol/address.ts';
import type { Env } from '../../core/setting.ts';
import { startBridge } from '../../gateways/bridge/gateway.ts';
import { clientConfig } from '../connect/cluster.ts';
import { openRegistry } from '../connect/registry.ts';
import type { SchemaFlags } from '../flags/schemas.ts';
import { plural } from '../output.ts';
import { serveUntilSignal } from './until-signal.ts';

/** Less than a broker's, since a bridge frees most of its buffers while they are young. */
const HEAP_ROOM_BYTES = 48 * 1024 * 1024;

export async function bridge(file: string, flags: SchemaFlags, env: Env): Promise<void> {
  const registry = flags.schemaRegistry ? openRegistry(flags.schemaRegistry, flags) : undefined;
  const { monitoringAddress, status, stop } = await startBridge({
    file,
    env,
    client: await clientConfig(flags),
    registry,
  });
  const { receivers, senders } = status();
  const links = `${plural(receivers.length, 'receiver')} and ${plural(senders.length, 'sender')}`;
  await serveUntilSignal(
    `Wadi runs ${links}, and serves their status on ${formatAddress(monitoringAddress)}`,
    stop,
    HEAP_ROOM_BYTES,
  );
}
