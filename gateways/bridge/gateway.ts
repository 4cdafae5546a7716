/** Runs the receivers and senders of one file. */
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ClientConfig } from '../../client/config.ts';
import type { Log } from '../../core/host.ts';
import { jsonLog } from '../../core/logging.ts';
import type { Address } from '../../core/protocol/address.ts';
import type { RemoteRegistry } from '../../core/registry/remote.ts';
import { type Env, readValues } from '../../core/setting.ts';
import { Telemetry } from '../../core/telemetry/telemetry.ts';
import { bind } from '../../shim/listener.ts';
import { monitoringServer } from '../monitoring.ts';
import { type BridgeFile, loadBridgeFile } from './file/load.ts';
import { instrument } from './metrics.ts';
import type { Parts } from './parts.ts';
import { Receiver } from './receiver/receiver.ts';
import { librdkafka } from './remote/librdkafka.ts';
import type { Remote } from './remote/ports.ts';
import { Sender } from './sender/sender.ts';
import { BRIDGE_SETTINGS } from './settings.ts';
import { type BridgeStatus, type RunningLink, Watch } from './status.ts';

export interface BridgeOptions {
  file: string;
  env: Env;
  /** Wadi, and its schema registry. */
  client: ClientConfig;
  registry?: RemoteRegistry;
  openRemote?(file: BridgeFile, log: Log): Remote;
}

export interface Bridge {
  monitoringAddress: Address;
  status(): BridgeStatus;
  stop(): Promise<void>;
}

const TICK_MS = 1000;
/** Nothing is lost by not waiting for a cluster that is away. */
const STOP_MS = 10_000;

/** The file and the settings are checked first. Neither cluster has to be there yet. */
export async function startBridge({
  file,
  env,
  client,
  registry,
  openRemote = librdkafka,
}: BridgeOptions): Promise<Bridge> {
  const settings = readValues(BRIDGE_SETTINGS, env);
  const links = loadBridgeFile(file, env, { hasRegistry: registry !== undefined });
  const log = jsonLog(settings);
  const telemetry = await Telemetry.start('wadi-bridge', env, log);
  const remote = openRemote(links, log);
  const server = monitoringServer(telemetry, '/metrics', () => status());
  const monitoring = { host: settings.monitoringHost, port: settings.monitoringPort };
  const monitoringAddress = await bind(server, monitoring).catch((error) => {
    remote.close();
    throw error;
  });
  const instanceId = settings.instanceId ?? `${hostname()}-${monitoringAddress.port}`;
  const watch = (labels: object, start: (parts: Parts) => RunningLink): Watch => {
    const own: Log = (level, message, fields) => log(level, message, { ...labels, ...fields });
    return new Watch(start({ client, registry, remote, instanceId, log: own }), own);
  };
  const receivers = links.receivers.map((link) => watch({ receiver: link.name }, (parts) => new Receiver(link, parts)));
  const senders = links.senders.map((link) => watch({ sender: link.name }, (parts) => new Sender(link, parts)));
  const watches = [...receivers, ...senders];
  const status = (): BridgeStatus => ({
    instance: instanceId,
    receivers: receivers.map((one) => one.status()),
    senders: senders.map((one) => one.status()),
  });
  telemetry.instrument((meter) => instrument(meter, status));
  const ticks = setInterval(() => {
    for (const one of watches) one.tick();
  }, TICK_MS);
  const stop = async (): Promise<void> => {
    clearInterval(ticks);
    await Promise.race([Promise.all(watches.map(({ link }) => link.stop())), sleep(STOP_MS, null, { ref: false })]);
    await telemetry.flush();
    server.close().closeAllConnections();
    remote.close();
  };
  return { monitoringAddress, status, stop };
}
