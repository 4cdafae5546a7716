/** The all-in-one broker: the same shim, calling the same function in process. */

import type { IncomingMessage, RequestListener } from 'node:http';
import { answer } from '../../core/calls/answer.ts';
import type { Cluster } from '../../core/cluster.ts';
import { Prefetcher } from '../../core/log/prefetch.ts';
import type { Address } from '../../core/protocol/address.ts';
import { isLocalHost } from '../../core/security/http.ts';
import { type Env, readValues } from '../../core/setting.ts';
import { createHttpServer, openCluster } from '../../functions/node.ts';
import { bind } from '../../shim/listener.ts';
import { checkExposure, serveShim } from '../../shim/serve.ts';
import { SHIM_SETTINGS } from '../../shim/settings.ts';
import { pathOf, STATUS_PATHS } from '../../shim/status.ts';
import { tlsOf } from '../../shim/tls.ts';
import { HTTP_SETTINGS } from './settings.ts';

/** Nothing is encoded or copied between shim and function, so this only bounds the memory of one call. */
const COMFORTABLE_BYTES = 64 * 1024 * 1024;

export interface RunningBroker {
  readonly cluster: Cluster;
  readonly address: Address;
  readonly advertised: Address;
  readonly httpAddress: Address;
  stop(): Promise<void>;
}

export async function startBroker(env: Env): Promise<RunningBroker> {
  const settings = readValues({ ...SHIM_SETTINGS, ...HTTP_SETTINGS }, env);
  checkExposure(settings.httpUrl, settings);
  const tls = tlsOf(settings.httpUrl, settings);
  const cluster = await openCluster(env);
  if (!cluster.settings.lowMemory) cluster.prefetcher = new Prefetcher(cluster);
  // Metrics name topics and groups, so they are served only to those whom the other routes would serve with no log-in.
  const isStatus = (request: IncomingMessage): boolean =>
    pathOf(request) === '/metrics'
      ? !settings.authentication && (settings.allowUnauthenticated || isLocalHost(request.headers.host ?? ''))
      : STATUS_PATHS.includes(pathOf(request));
  let status: RequestListener | undefined;
  const server = createHttpServer(
    { cluster: () => cluster, openTo: settings.allowUnauthenticated ? 'anyone' : 'local' },
    tls,
    (request) => (isStatus(request) ? status : undefined),
  );
  const close = async (): Promise<void> => {
    server.close();
    server.closeAllConnections();
    await cluster.storage.close();
  };
  try {
    const httpAddress = await bind(server, settings.httpUrl);
    const running = await serveShim(
      settings,
      { comfortableBytes: COMFORTABLE_BYTES, call: (call) => answer(cluster, call) },
      cluster.host,
      env,
    );
    ({ status } = running);
    // Consumers need not wait for a tick to see what an HTTP request wrote.
    server.on('request', ({ method }, response) => {
      if (method !== 'GET') response.once('finish', () => response.statusCode < 400 && running.shim.nudge());
    });
    return { ...running, cluster, httpAddress, stop: () => running.stop().finally(close) };
  } catch (error) {
    await close();
    throw error;
  }
}
