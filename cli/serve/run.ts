/** The work of the server commands. */

import { once } from 'node:events';
import { functionSecret } from '../../core/bundle/http.ts';
import { systemHost } from '../../core/host.ts';
import { jsonLog } from '../../core/logging.ts';
import { formatAddress } from '../../core/protocol/address.ts';
import { type Env, readValues } from '../../core/setting.ts';
import { Telemetry } from '../../core/telemetry/telemetry.ts';
import { bind } from '../../shim/listener.ts';
import { serveShim } from '../../shim/serve.ts';
import { SHIM_SETTINGS } from '../../shim/settings.ts';
import { tlsOf } from '../../shim/tls.ts';
import { openTransport, whenReachable } from '../../shim/transports/open.ts';
import { UsageError } from '../flags/parsers.ts';
import { HTTP_SETTINGS, TRANSPORT_SETTINGS } from './settings.ts';
import { serveUntilSignal } from './until-signal.ts';

export async function runBroker(env: Env): Promise<void> {
  const [{ startBroker }, { hasUsers }] = await Promise.all([
    import('./broker.ts'),
    import('../../core/security/users.ts'),
  ]);
  const { cluster, address, advertised, httpAddress, stop } = await startBroker(env);
  const { authentication, adminPassword, adminUser } = cluster.settings;
  const broker = (env.TLS_CERT ? 'tls://' : '') + formatAddress(advertised);
  const user = authentication ? ` --username ${adminPassword ? adminUser : 'NAME'}` : '';
  const flag = (broker === '127.0.0.1:9092' ? '' : ` --broker ${broker}`) + user;
  const isLocked = authentication && !adminPassword && !hasUsers(cluster.view());
  const greeting = [
    `Wadi serves Kafka on ${formatAddress(address)} and HTTP on ${formatAddress(httpAddress)}, from ${cluster.storage.blobs.url}`,
    '',
    'Point any Kafka client at it, or try:',
    `  npx wadi topic create demo${flag}`,
    `  echo '{"value": "hello"}' | npx wadi cat produce demo${flag}`,
    `  npx wadi cat consume demo${flag}`,
    ...(isLocked ? ['', 'No user has a password yet. Make one: npx wadi user create admin --storage-engine URL'] : []),
  ];
  await serveUntilSignal(greeting.join('\n'), stop);
}

export async function runFunction(env: Env): Promise<void> {
  const secret = functionSecret(env);
  // Cloud Run and its like name the port, and reach it from outside the container.
  const HTTP_URL = env.HTTP_URL || (env.PORT && `http://0.0.0.0:${env.PORT}`);
  const settings = readValues(HTTP_SETTINGS, { ...env, HTTP_URL });
  const tls = tlsOf(settings.httpUrl, settings);
  const { createHttpServer, openCluster } = await import('../../functions/node.ts');
  const cluster = await openCluster(env);
  const telemetry = await Telemetry.start('wadi-function', env, cluster.host.log);
  await cluster.open();
  const server = createHttpServer({ cluster: () => cluster, secret }, tls);
  const address = await bind(server, settings.httpUrl);
  await serveUntilSignal(
    `Wadi's function serves HTTP on ${formatAddress(address)}, from ${cluster.storage.blobs.url}`,
    async () => {
      await once(server.close(), 'close');
      await Promise.all([cluster.storage.close(), telemetry.flush()]);
    },
  );
}

export async function runShim(env: Env): Promise<void> {
  const settings = readValues({ ...SHIM_SETTINGS, ...TRANSPORT_SETTINGS }, env);
  if (!settings.functionUrl) throw new UsageError('--function-url (FUNCTION_URL) is required');
  const host = systemHost(jsonLog(settings));
  const transport = await openTransport(settings.functionUrl, env);
  const { address, stop } = await whenReachable(() => serveShim(settings, transport, host, env), host.log);
  await serveUntilSignal(`Wadi's shim serves Kafka on ${formatAddress(address)}`, stop);
}
