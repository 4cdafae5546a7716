/** Takes one client's publishes, and answers each, in the order they came, once its write is durable. */
import type { IPublishPacket } from 'mqtt-packet';
import type { RecordHeader } from '../../../core/records/cursor.ts';
import { clientHeader, headersOf, type Publication } from '../log/message.ts';
import { type Done, refusalOf } from '../log/writer.ts';
import type { Parts } from '../parts.ts';
import { Reason, Violation } from '../protocol/reasons.ts';
import { isTopicName } from '../protocol/topics.ts';
import { Ack } from '../protocol/wire.ts';
import type { Session } from './session.ts';

interface Answer {
  /** One of `Ack`, or 0 for none. */
  kind: number;
  packetId: number;
  /** Undefined until the write has ended. */
  reason?: number;
}

export const MAX_TOPIC_ALIASES = 64;
/** How many writes a new client may have under way. Each success adds one, so a burst of bad payloads starts small. */
const FIRST_ALLOWANCE = 32;
const ANSWERS = [0, Ack.puback, Ack.pubrec];

export class Inbox {
  /** QoS 2 publishes that await their PUBREL, each with the key of its receipt if one is stored. */
  receipts = new Map<number, string | undefined>();
  private readonly parts: Parts;
  private readonly session: Session;
  private readonly client: RecordHeader;
  private readonly answers: Answer[] = [];
  private readonly aliases: string[] = [];
  private allowance = FIRST_ALLOWANCE;
  /** It has one write at a time, so that changing lanes keeps its order. */
  private isSuspect: boolean;
  private isFull = false;
  private hasWarned = false;
  private whenIdle: (() => void) | undefined;

  constructor(parts: Parts, session: Session) {
    this.parts = parts;
    this.session = session;
    this.client = clientHeader(session.clientId);
    this.isSuspect = parts.suspects.has(session.clientId);
  }

  publish(packet: IPublishPacket): void {
    const { session, parts } = this;
    const { qos, retain, messageId: packetId = 0, properties } = packet;
    const topic = this.topicOf(packet);
    parts.counts.publishReceived++;
    if (!session.permit('PUBLISH', topic)) throw new Violation(Reason.notAuthorized, `may not publish to ${topic}`);
    const headers = headersOf(this.client, qos, retain, properties);
    const publication = { topic, payload: packet.payload as Buffer, qos, retain, headers };
    if (qos === 2) this.publishOnce(publication, packetId);
    else this.write(publication, this.expect(ANSWERS[qos], packetId));
  }

  /** The receipt goes before the PUBCOMP does, since the client may then use the id again. */
  release(packetId: number): void {
    const key = this.receipts.get(packetId);
    this.receipts.delete(packetId);
    const done = this.expect(Ack.pubcomp, packetId, false);
    if (key === undefined) done();
    else this.parts.store.delete([key]).then(() => done(), done);
  }

  /** Resolves when every publish so far has been written. The wire must be held. */
  idle(): Promise<void> {
    return new Promise((resolve) => {
      if (this.answers.length === 0) resolve();
      else this.whenIdle = resolve;
    });
  }

  private get lane(): Parts['quarantine'] {
    return this.isSuspect ? this.parts.quarantine : this.parts;
  }

  private topicOf({ topic, properties }: IPublishPacket): string {
    const alias = properties?.topicAlias;
    if (properties?.subscriptionIdentifier !== undefined) {
      throw new Violation(Reason.protocolError, 'a publish has a subscription identifier');
    }
    if (alias !== undefined) {
      if (!(alias >= 1 && alias <= MAX_TOPIC_ALIASES)) throw new Violation(Reason.topicAliasInvalid, 'no such alias');
      if (topic === '' && this.aliases[alias]) return this.aliases[alias];
      this.aliases[alias] = topic;
    }
    if (!isTopicName(topic)) throw new Violation(Reason.topicInvalid, 'a topic is empty, too deep, or has wildcards');
    return topic;
  }

  private write(publication: Publication, done: Done): void {
    const { writer } = this.lane;
    if (writer.publish(publication, done)) return;
    this.session.wire.hold();
    void writer.producer.drain().then(() => this.session.wire.release());
  }

  private publishOnce(publication: Publication, packetId: number): void {
    const { session, parts, receipts } = this;
    if (receipts.has(packetId)) return void this.expect(Ack.pubrec, packetId, false)();
    if (session.wire.version === 5 && receipts.size >= parts.settings.maxInFlightMessages) {
      parts.counts.overloadedClientsDisconnected++;
      throw new Violation(Reason.receiveMaximumExceeded, 'more QoS 2 publishes are open than the receive maximum');
    }
    const done = this.expect(Ack.pubrec, packetId);
    const receipt = session.isPersistent ? parts.store.receipt(session.clientId, session.epoch, packetId) : undefined;
    receipts.set(packetId, receipt?.key);
    if (receipt) this.lane.once.publish({ publication, receipt, isCurrent: () => !session.isClosed, done });
    else this.write(publication, done);
  }

  private expect(kind: number, packetId: number, isPublish = true): Done {
    const answer: Answer = { kind, packetId, reason: undefined };
    const wasSuspect = this.isSuspect;
    this.answers.push(answer);
    this.pace();
    return (error) => {
      if (!error && isPublish) this.succeeded(wasSuspect);
      answer.reason = error ? this.failed(answer, error) : Reason.success;
      this.answer();
    };
  }

  private succeeded(wasSuspect: boolean): void {
    this.parts.counts.publishedToKafka++;
    this.allowance++;
    if (!wasSuspect) return;
    this.isSuspect = false;
    this.parts.suspects.delete(this.session.clientId);
  }

  private failed({ kind, packetId }: Answer, error: Error): number {
    const { session, parts } = this;
    const reason = refusalOf(error);
    if (reason === undefined) {
      session.fail(error);
      return Reason.serverUnavailable;
    }
    if (kind === Ack.pubrec) this.receipts.delete(packetId);
    this.allowance = FIRST_ALLOWANCE;
    this.isSuspect = true;
    parts.suspects.set(session.clientId, true);
    parts.counts.publishRefused++;
    if (!this.hasWarned)
      parts.log('warn', 'a publish was refused', { clientId: session.clientId, error: error.message });
    this.hasWarned = true;
    return reason;
  }

  private answer(): void {
    const { answers, session } = this;
    while (answers[0]?.reason !== undefined) {
      const { kind, packetId, reason = 0 } = answers.shift() as Answer;
      if (kind === 0) continue;
      if (reason === Reason.success || session.wire.version === 5) session.wire.acknowledge(kind, packetId, reason);
      // Before MQTT 5 an acknowledgement can only mean success.
      else session.fail(new Violation(reason, 'a publish was refused'));
    }
    if (answers.length === 0) this.whenIdle?.();
    this.pace();
  }

  /** The client is not read while too many of its writes are under way. */
  private pace(): void {
    const { wire } = this.session;
    const limit = this.isSuspect ? 1 : Math.min(this.allowance, this.parts.settings.maxQueuedMessages);
    const isFull = this.isFull ? this.answers.length > limit / 2 : this.answers.length >= limit;
    if (isFull === this.isFull) return;
    this.isFull = isFull;
    if (isFull) wire.hold();
    // Not from within the producer's callback.
    else queueMicrotask(() => wire.release());
  }
}
