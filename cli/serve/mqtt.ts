import { formatAddress } from '../../core/protocol/address.ts';
import type { Env } from '../../core/setting.ts';
import { startGateway } from '../../gateways/mqtt/gateway.ts';
import { clientConfig } from '../connect/cluster.ts';
import type { ClientFlags } from '../flags/client.ts';
import { serveUntilSignal } from './until-signal.ts';

export async function mqtt(flags: ClientFlags, env: Env): Promise<void> {
  const { address, webSocketAddress, monitoringAddress, stop } = await startGateway(await clientConfig(flags), env);
  const webSocket = webSocketAddress ? `, WebSocket on ${formatAddress(webSocketAddress)}` : '';
  const metrics = `metrics on ${formatAddress(monitoringAddress)}`;
  await serveUntilSignal(`Wadi serves MQTT on ${formatAddress(address)}${webSocket} and ${metrics}`, stop);
}
