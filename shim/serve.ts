/** A shim on a real port. */

import { createServer, type RequestListener } from 'node:http';
import { hostname } from 'node:os';
import type { Transport } from '../core/bundle/format.ts';
import type { Host } from '../core/host.ts';
import { type Address, formatAddress, isLoopback } from '../core/protocol/address.ts';
import { type Env, SettingError } from '../core/setting.ts';
import { Telemetry } from '../core/telemetry/telemetry.ts';
import { steadyClock } from './clock.ts';
import { bind, type Listener, listen } from './listener.ts';
import type { ShimSettings } from './settings.ts';
import { Shim } from './shim.ts';
import { statusListener } from './status.ts';
import { kafkaTlsOf } from './tls.ts';

/** Within the 30 seconds that container platforms give by default. */
const DRAIN_MS = 20_000;

export interface RunningShim {
  readonly shim: Shim;
  readonly address: Address;
  /** The first address that clients are told of. */
  readonly advertised: Address;
  /** Answers the paths that `--metrics-url` serves. */
  readonly status: RequestListener;
  stop(): Promise<void>;
}

/** Throws if anyone on the network could use a listener, and nobody has said that they may. */
export function checkExposure(address: Address, { authentication, allowUnauthenticated }: ShimSettings): void {
  if (authentication || allowUnauthenticated || isLoopback(address.host)) return;
  throw new SettingError(
    `whoever reaches ${formatAddress(address)} could read and delete everything: add --authentication, or --allow-unauthenticated to permit that`,
  );
}

/** `env` has OpenTelemetry's standard variables. */
export async function serveShim(
  settings: ShimSettings,
  transport: Transport,
  host: Host,
  env: Env = {},
): Promise<RunningShim> {
  checkExposure(settings.listenerUrl, settings);
  const options = {
    tls: kafkaTlsOf(settings),
    handshakeTimeoutMs: settings.loginTimeout,
    maxPerAddress: settings.maxConnectionsPerIp,
    readsDirectly: true,
  };
  const brokers = [...(settings.advertisedListenerUrl ?? [])];
  const shim = new Shim({
    ...settings,
    transport,
    host: { ...host, now: steadyClock(host.now, () => performance.now()) },
    brokers,
    bufferBytes: settings.bufferSize,
    maxFrameBytes: settings.maxRequestSize,
  });
  const statusServer = createServer();
  const open = async (): Promise<{ telemetry: Telemetry; status: RequestListener; listener: Listener }> => {
    // A start that fails here is tried again, and must leave no exporter running.
    await shim.start();
    const telemetry = await Telemetry.start('wadi', env, host.log);
    telemetry.instrument((meter, readings) => shim.instrument(meter, readings));
    const status = statusListener(shim, telemetry);
    if (settings.metricsUrl) await bind(statusServer.on('request', status), settings.metricsUrl);
    return { telemetry, status, listener: await listen(settings.listenerUrl, (link) => shim.accept(link), options) };
  };
  const { telemetry, status, listener } = await open().catch((error: unknown) => {
    shim.stop();
    statusServer.close();
    throw error;
  });
  const { address } = listener;
  const isWildcard = address.host === '0.0.0.0' || address.host === '::';
  if (brokers.length === 0) brokers.push({ host: isWildcard ? hostname() : address.host, port: address.port });
  return {
    shim,
    address,
    advertised: brokers[0],
    status,
    async stop() {
      listener.close();
      await shim.drain(DRAIN_MS);
      statusServer.close().closeAllConnections();
      await telemetry.flush();
    },
  };
}
