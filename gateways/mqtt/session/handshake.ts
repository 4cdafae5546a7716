/** What a CONNECT asks for, and the CONNACK that answers it. */
import { randomUUID } from 'node:crypto';
import type { IConnackPacket, IConnectPacket } from 'mqtt-packet';
import type { Permit } from '../access/rules.ts';
import { clientHeader, headersOf, type Publication } from '../log/message.ts';
import { Reason, Violation } from '../protocol/reasons.ts';
import { isTopicName } from '../protocol/topics.ts';
import type { MqttSettings } from '../settings.ts';
import { MAX_TOPIC_ALIASES } from './inbox.ts';
import { FOREVER_SECONDS, type Terms } from './session.ts';

export interface Will {
  publication: Publication;
  delaySeconds: number;
}

export function numberIn(value: unknown, min: number, otherwise: number): number {
  if (value === undefined) return otherwise;
  if (typeof value === 'number' && value >= min) return value;
  throw new Violation(Reason.protocolError, 'a property is out of range or repeated');
}

export function termsOf(packet: IConnectPacket, settings: MqttSettings): Terms {
  const { clientId, clean: isClean = true, keepalive = 0, protocolVersion, properties = {} } = packet;
  if (properties.authenticationMethod !== undefined) {
    throw new Violation(Reason.badAuthenticationMethod, 'enhanced authentication is not supported');
  }
  if ((clientId === '' && !isClean && protocolVersion !== 5) || /[\0\ufffd]/.test(clientId)) {
    throw new Violation(Reason.clientIdInvalid, 'the client id is not text, or is empty in a persistent session');
  }
  return {
    clientId: clientId || `wadi-${randomUUID()}`,
    isClean,
    expirySeconds: numberIn(
      properties.sessionExpiryInterval,
      0,
      protocolVersion === 5 || isClean ? 0 : FOREVER_SECONDS,
    ),
    keepAliveMs: keepalive * 1000,
    window: Math.min(settings.maxInFlightMessages, numberIn(properties.receiveMaximum, 1, Number.POSITIVE_INFINITY)),
    maxPacketBytes: numberIn(properties.maximumPacketSize, 1, Number.POSITIVE_INFINITY),
  };
}

export function willOf({ will }: IConnectPacket, clientId: string, permit: Permit): Will | undefined {
  if (!will) return undefined;
  const { topic, payload, qos = 0, retain = false, properties } = will;
  if (!isTopicName(topic) || qos > 2) throw new Violation(Reason.topicInvalid, "the will's topic or QoS is not valid");
  if (!permit('PUBLISH', topic)) throw new Violation(Reason.notAuthorized, `may not leave a will on ${topic}`);
  const headers = headersOf(clientHeader(clientId), qos, retain, properties);
  return {
    publication: { topic, payload: Buffer.from(payload), qos, retain, headers },
    delaySeconds: numberIn(properties?.willDelayInterval, 0, 0),
  };
}

export function welcome(
  packet: IConnectPacket,
  terms: Terms,
  isResumed: boolean,
  settings: MqttSettings,
): IConnackPacket {
  const properties = {
    receiveMaximum: settings.maxInFlightMessages,
    maximumPacketSize: settings.maxMessageSize,
    topicAliasMaximum: MAX_TOPIC_ALIASES,
    ...(packet.clientId === '' && { assignedClientIdentifier: terms.clientId }),
  };
  const sessionPresent = isResumed && packet.protocolVersion !== 3;
  return { cmd: 'connack', sessionPresent, returnCode: 0, reasonCode: 0, properties };
}
