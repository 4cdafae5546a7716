/** An MQTT broker whose only storage is the topics of a Kafka cluster. */
import type { Server } from 'node:net';
import { Cluster } from '../../client/cluster.ts';
import type { ClientConfig } from '../../client/config.ts';
import { jsonLog } from '../../core/logging.ts';
import type { Address } from '../../core/protocol/address.ts';
import { type Env, readValues } from '../../core/setting.ts';
import { Telemetry } from '../../core/telemetry/telemetry.ts';
import { bind } from '../../shim/listener.ts';
import { monitoringServer } from '../monitoring.ts';
import { authenticator } from './access/authentication.ts';
import { authorizer } from './access/rules.ts';
import { type Accept, mqttTlsOf, tcpServer, webSocketServer } from './listeners.ts';
import { instrument } from './metrics.ts';
import { Parts } from './parts.ts';
import { MqttBridge } from './remote/bridge.ts';
import { readBridges } from './remote/config.ts';
import { Connection } from './session/connection.ts';
import { MQTT_SETTINGS } from './settings.ts';

export interface Gateway {
  address: Address;
  webSocketAddress?: Address;
  monitoringAddress: Address;
  stop(): Promise<void>;
}

/** Every setting and file is checked before the cluster is touched. */
export async function startGateway(client: ClientConfig, env: Env): Promise<Gateway> {
  const settings = readValues(MQTT_SETTINGS, {
    ...env,
    KAFKA_MESSAGES_DEFAULT_TOPIC: env.KAFKA_MESSAGES_DEFAULT_TOPIC || env.MESSAGES_TOPIC,
  });
  const { host, wsPort } = settings;
  const log = jsonLog(settings);
  const [authenticate, authorize, tls] = [authenticator(settings), authorizer(settings), mqttTlsOf(settings)];
  const bridgeConfigs = settings.bridges ? await readBridges(settings.bridges) : [];
  const telemetry = await Telemetry.start('wadi-mqtt', env, log);
  const cluster = new Cluster(client);
  const parts = new Parts(cluster, settings, log);
  telemetry.instrument((meter) => instrument(meter, parts.counts));
  const accept: Accept = (stream, socket) => {
    new Connection(parts, stream, (packet) => authorize(authenticate(packet, socket)));
  };
  const servers: Server[] = [];
  const bridges: MqttBridge[] = [];
  const serve = async (server: Server, address: Address): Promise<Address> => {
    const bound = await bind(server, address);
    // Running out of file descriptors loses the connection that was being accepted, and no other.
    servers.push(server.on('error', (error) => log('warn', 'cannot accept a connection', { error: error.message })));
    return bound;
  };
  const stop = async (): Promise<void> => {
    for (const closable of [...servers, ...bridges]) closable.close();
    await parts.stop().finally(() => cluster.close());
    await telemetry.flush();
  };
  try {
    await parts.start();
    const address = await serve(tcpServer(tls, accept), { host, port: settings.port });
    const webSocketAddress =
      wsPort === undefined
        ? undefined
        : await serve(webSocketServer(tls, settings.maxMessageSize, accept), { host, port: wsPort });
    const monitoring = { host: settings.monitoringHost, port: settings.monitoringPort };
    const monitoringAddress = await serve(monitoringServer(telemetry, settings.monitoringMetricsEndpoint), monitoring);
    bridges.push(...bridgeConfigs.map((config) => new MqttBridge(parts, config)));
    return { address, webSocketAddress, monitoringAddress, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
