/**
 * One life of a bridge: a client of the remote broker, joined to a client of this gateway. Publishes cross with their
 * packet ids and acknowledgements cross back, so the relay holds nothing, and each QoS keeps its promise from end to
 * end. Both subscribe no-local, so nothing returns the way it came.
 */
import { connect, isIP } from 'node:net';
import { type Duplex, duplexPair } from 'node:stream';
import { connect as connectTls } from 'node:tls';
import type { IConnackPacket, IConnectPacket, IPublishPacket, Packet } from 'mqtt-packet';
import { PERMIT_ALL } from '../access/rules.ts';
import type { Parts } from '../parts.ts';
import { Reason } from '../protocol/reasons.ts';
import { levelsMatch } from '../protocol/topics.ts';
import { Ack, Wire } from '../protocol/wire.ts';
import { Connection } from '../session/connection.ts';
import { FOREVER_SECONDS } from '../session/session.ts';
import type { BridgeConfig, Route } from './config.ts';

type Side = 'local' | 'remote';

const KEEP_ALIVE_SECONDS = 30;
const MAX_PACKET_BYTES = 268_435_460;
const OTHER = { local: 'remote', remote: 'local' } as const;

function dial({ host, tls, port = tls ? 8883 : 1883 }: BridgeConfig): Duplex {
  const socket = tls
    ? connectTls({ host, port, servername: isIP(host) ? undefined : host, ...tls })
    : connect({ host, port });
  return socket.setNoDelay();
}

export class Relay {
  connectedAtMs: number | undefined;
  private readonly parts: Parts;
  private readonly config: BridgeConfig;
  private readonly ended: (error: unknown) => void;
  private readonly wires: Partial<Record<Side, Wire>> = {};
  private readonly held = { local: false, remote: false };
  private readonly timer: NodeJS.Timeout;
  private isHeard = false;
  private isClosed = false;

  constructor(parts: Parts, config: BridgeConfig, ended: (error: unknown) => void) {
    const { name, remoteClientId = `wadi-bridge-${name}`, username, password } = config;
    const { maxInFlightMessages: receiveMaximum, maxMessageSize: maximumPacketSize } = parts.settings;
    this.parts = parts;
    this.config = config;
    this.ended = ended;
    this.timer = setInterval(() => this.ping(), KEEP_ALIVE_SECONDS * 1000);
    const credentials = { username, password: password === undefined ? undefined : Buffer.from(password) };
    const hello = { clientId: remoteClientId, keepalive: KEEP_ALIVE_SECONDS, ...credentials };
    this.open('remote', dial(config), hello, { receiveMaximum, maximumPacketSize });
  }

  close(error?: unknown): void {
    if (this.isClosed) return;
    this.isClosed = true;
    clearInterval(this.timer);
    for (const wire of Object.values(this.wires)) wire.close();
    this.ended(error);
  }

  private open(
    side: Side,
    stream: Duplex,
    hello: Omit<IConnectPacket, 'cmd'>,
    limits: IConnectPacket['properties'],
  ): void {
    const { protocolVersion, cleanSession: clean } = this.config;
    stream.on('error', (error) => this.close(error));
    const wire = new Wire(
      stream,
      side === 'remote' ? this.parts.settings.maxMessageSize : MAX_PACKET_BYTES,
      {
        received: (packet) => this.received(side, packet),
        failed: (error) => this.close(error),
        drained: () => this.throttle(OTHER[side], false),
        closed: () => this.close(new Error(`the ${side} broker closed the connection`)),
      },
      protocolVersion,
    );
    this.wires[side] = wire;
    const properties = { ...limits, sessionExpiryInterval: clean ? 0 : FOREVER_SECONDS };
    // Before MQTT 5, no-local is asked for by a bit in the version. Not every broker knows it, and one way needs none.
    const bridgeMode =
      protocolVersion === 4 && this.routesFrom('local').length > 0 && this.routesFrom('remote').length > 0;
    wire.send({ cmd: 'connect', protocolVersion, clean, properties, ...hello, ...{ bridgeMode } });
  }

  private routesFrom(side: Side): Route[] {
    return this.config.topics.filter(({ direction }) => direction !== (side === 'local' ? 'IN' : 'OUT'));
  }

  private received(side: Side, packet: Packet): void {
    if (side === 'remote') this.isHeard = true;
    if (packet.cmd === 'connack') this.accepted(side, packet);
    else if (packet.cmd === 'publish') this.forward(side, packet);
    else if (packet.cmd === 'disconnect')
      throw new Error(`the ${side} broker disconnected, reason ${packet.reasonCode}`);
    else if (packet.cmd === 'suback') {
      if (packet.granted.some((code) => Number(code) >= Reason.unspecified)) {
        throw new Error(`the ${side} broker refused a subscription`);
      }
    } else if (packet.cmd in Ack) {
      const { cmd, messageId, reasonCode } = packet as {
        cmd: keyof typeof Ack;
        messageId: number;
        reasonCode?: number;
      };
      this.wires[OTHER[side]]?.acknowledge(Ack[cmd], messageId, reasonCode);
    }
  }

  private accepted(side: Side, { returnCode, reasonCode, properties = {} }: IConnackPacket): void {
    const { parts, config } = this;
    const code = returnCode ?? reasonCode;
    if (code) throw new Error(`the ${side} broker refused the connection, code ${code}`);
    const subscriptions = this.routesFrom(side).map((route) => {
      return { topic: route[`${side}Prefix`] + route.pattern, qos: route.qos, nl: true, rap: true, rh: 1 };
    });
    if (subscriptions.length > 0) this.wires[side]?.send({ cmd: 'subscribe', messageId: 0xffff, subscriptions });
    if (side === 'local') {
      this.connectedAtMs = Date.now();
      parts.log('info', 'a bridge is connected', { bridge: config.name });
      return;
    }
    // The local side comes second, so that it can be held to the remote broker's limits.
    const [near, far] = duplexPair();
    const { receiveMaximum = 0xffff, maximumPacketSize = MAX_PACKET_BYTES } = properties;
    new Connection(parts, far, () => PERMIT_ALL);
    const clientId = config.localClientId ?? `wadi-bridge-${config.name}`;
    this.open('local', near, { clientId, keepalive: 0 }, { receiveMaximum, maximumPacketSize });
  }

  private forward(side: Side, packet: IPublishPacket): void {
    const { topic, qos, messageId = 0 } = packet;
    const levels = topic.split('/');
    const route = this.routesFrom(side).find((one) =>
      levelsMatch((one[`${side}Prefix`] + one.pattern).split('/'), levels),
    );
    const renamed = route && route[`${OTHER[side]}Prefix`] + topic.slice(route[`${side}Prefix`].length);
    const other = this.wires[OTHER[side]];
    if (renamed && other) {
      other.send({ ...packet, topic: renamed });
      if (other.isCongested) this.throttle(side, true);
    }
    // It came by a subscription that the file no longer has.
    else if (qos > 0) this.wires[side]?.acknowledge(qos === 1 ? Ack.puback : Ack.pubrec, messageId);
  }

  private throttle(side: Side, isHeld: boolean): void {
    if (this.held[side] === isHeld) return;
    this.held[side] = isHeld;
    if (isHeld) this.wires[side]?.hold();
    else this.wires[side]?.release();
  }

  private ping(): void {
    if (!this.isHeard && !this.held.remote) this.close(new Error('the remote broker is silent'));
    this.isHeard = false;
    this.wires.remote?.send({ cmd: 'pingreq' });
  }
}
