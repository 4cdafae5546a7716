/** Gateways in this process, and MQTT.js clients that keep what they get. */
import { once } from 'node:events';
import { connect as connectTcp } from 'node:net';
import { connect, type IClientOptions } from 'mqtt';
import { generate, parser } from 'mqtt-packet';
import { startGateway } from '../../gateways/mqtt/gateway.ts';
import { until } from '../rig/until.ts';

const QUIET = { MQTT_PORT: '0', MONITORING_PORT: '0', LOG_LEVEL: 'error' };

export async function gatewayOn({ host, port }: { host: string; port: number }, env: Record<string, string> = {}) {
  const gateway = await startGateway({ brokers: [{ host, port }] }, { ...QUIET, ...env });
  return { ...gateway, port: gateway.address.port };
}

let serial = 0;
export const unique = (stem = 'x') => `${stem}${process.pid}n${serial++}`;

/** Options that resume a session, in either version. */
export function lasting(clientId: string, more: IClientOptions = {}): IClientOptions {
  return { clientId, clean: false, ...more, properties: { sessionExpiryInterval: 3600, ...more.properties } };
}

/** Rejects with the CONNACK's code if it is refused. The client is ended with the test. */
export async function join(context, port: number, options: IClientOptions = {}) {
  const client = connect({
    host: '127.0.0.1',
    port,
    protocol: 'mqtt',
    protocolVersion: 5,
    reconnectPeriod: 0,
    ...options,
  });
  context.onTestFinished(() => void client.end(true));
  const packets: any[] = [];
  let reason: number | undefined;
  client.on('message', (_, __, packet) => packets.push(packet));
  client.on('disconnect', (packet) => (reason = packet.reasonCode));
  const closed = new Promise<number | undefined>((resolve) => client.once('close', () => resolve(reason)));
  const connack: any = await new Promise((resolve, reject) => {
    client.once('connect', resolve).on('error', reject);
    closed.then(() => reject(new Error('closed before CONNACK')));
  });
  const texts = () => packets.map(({ payload }) => String(payload));
  return {
    client,
    connack,
    packets,
    closed,
    texts,
    publish: (topic: string, payload: string | Buffer, more = {}) =>
      client.publishAsync(topic, payload, { qos: 1, ...more }),
    subscribe: (filter: string | string[], more = {}) => client.subscribeAsync(filter, { qos: 1, ...more }),
    /** The payloads so far, once there are so many, or once this one is among them. */
    async got(wanted: number | string) {
      const isThere = () => (typeof wanted === 'number' ? packets.length >= wanted : texts().includes(wanted));
      await until(`message ${wanted}`, isThere, { intervalMs: 5, timeoutMs: 45_000 });
      return texts();
    },
    end: () => client.endAsync(),
    drop: () => client.stream.destroy(),
  };
}

/** A client that sends exactly what it is told to, and acknowledges nothing by itself. */
export async function raw(context, port: number, hello?: object) {
  const socket = connectTcp({ host: '127.0.0.1', port }).on('error', () => {});
  context.onTestFinished(() => void socket.destroy());
  const packets: any[] = [];
  const reader = parser({ protocolVersion: 5 }).on('packet', (packet) => packets.push(packet));
  socket.on('data', (chunk) => reader.parse(chunk));
  const closed = new Promise<any[]>((resolve) => socket.once('close', () => resolve(packets)));
  await once(socket, 'connect');
  const send = (...all: object[]) =>
    socket.write(Buffer.concat(all.map((one) => generate(one as never, { protocolVersion: 5 }))));
  const next = () => until('a packet', () => packets.shift(), { intervalMs: 2 });
  if (hello) send({ cmd: 'connect', protocolVersion: 5, clientId: unique(), ...hello });
  return { socket, packets, closed, send, next, connack: hello && (await next()) };
}

export const numbers = (count: number) => Array.from({ length: count }, (_, index) => String(index));
