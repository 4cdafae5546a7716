/**
 * Sends a session's messages, a window at a time.
 *
 * QoS 2 survives a crash because the session is saved at two points: a packet id is stored before its PUBLISH leaves,
 * so a repeat has the same id; and a PUBREC is stored before its PUBREL leaves, so no PUBLISH follows a release.
 */
import { groupBy } from '../../../client/partitions.ts';
import { partitionNamed } from '../log/feed.ts';
import { hasExpired, type Message, messageFrom, type Properties } from '../log/message.ts';
import type { StoredFlight, StoredSession } from '../log/session-store.ts';
import { readSlice } from '../log/slice.ts';
import type { Parts } from '../parts.ts';
import { Reason } from '../protocol/reasons.ts';
import { isShared } from '../protocol/topics.ts';
import { Ack, type Wire } from '../protocol/wire.ts';
import type { Session } from '../session/session.ts';
import type { Delivery } from './backlog.ts';
import type { Member, Share } from './share.ts';
import { deliveryOf, Subscriptions } from './subscriptions.ts';

interface Flight extends StoredFlight {
  /** A share's messages are its own to keep. */
  lent?: { share: Share; delivery: Delivery };
}

const MAX_PACKET_ID = 65_535;
const MAX_EXPIRY_SECONDS = 0xffff_ffff;
/** How much is encoded while a save holds it back. */
const MAX_HELD_BYTES = 256 * 1024;

function propertiesOf({ message, ids }: Delivery): Properties {
  const properties = { ...message.properties };
  if (ids.length > 0) properties.subscriptionIdentifier = ids;
  if (message.expiresAtMs !== undefined) {
    const seconds = Math.ceil((message.expiresAtMs - Date.now()) / 1000);
    properties.messageExpiryInterval = Math.max(0, Math.min(seconds, MAX_EXPIRY_SECONDS));
  }
  return properties;
}

export class Outbox implements Member {
  readonly subscriptions: Subscriptions;
  private readonly parts: Parts;
  private readonly session: Session;
  private readonly wire: Wire;
  private readonly flights = new Map<number, Flight>();
  private lastPacketId = 0;
  /** Until `start`, during a save, and after `close`. */
  private isBlocked = true;
  private isAwake = false;

  constructor(parts: Parts, session: Session) {
    this.parts = parts;
    this.session = session;
    this.wire = session.wire;
    this.subscriptions = new Subscriptions(parts, session.clientId, this);
  }

  get hasRoom(): boolean {
    return !this.isBlocked && this.flights.size < this.session.terms.window && !this.wire.isCongested;
  }

  /** Gives the packets that must be sent again. */
  async resume({ subscriptions, positions, flights }: StoredSession): Promise<Buffer[]> {
    for (const subscription of subscriptions) this.subscriptions.set(subscription, true);
    if (subscriptions.some(({ topic }) => !isShared(topic))) this.subscriptions.backlog.rewind(positions);
    const packets: Buffer[] = [];
    for (const flight of flights) {
      const message = flight.isReleased ? undefined : await this.read(flight);
      const packet = message && this.encode({ ...flight, message }, flight.packetId, true);
      if (!packet && flight.qos === 1) continue;
      // The client may hold the id of a message that can no longer be sent, and only a release frees it.
      this.flights.set(flight.packetId, { ...flight, isReleased: !packet });
      packets.push(packet ?? this.wire.encode({ cmd: 'pubrel', messageId: flight.packetId, reasonCode: 0 }));
    }
    return packets;
  }

  start(): void {
    this.isBlocked = this.session.isClosed;
    this.wake();
  }

  wake(): void {
    if (this.isAwake) return;
    this.isAwake = true;
    queueMicrotask(() => {
      this.isAwake = false;
      try {
        this.pump();
      } catch (error) {
        this.session.fail(error);
      }
    });
  }

  takeShared(delivery: Delivery, share: Share): void {
    const subscription = this.subscriptions.all.get(share.name);
    const own = deliveryOf(delivery.message, subscription ? [subscription] : []);
    const packet = this.launch(own, { share, delivery });
    if (packet) this.wire.write(packet);
    if (!packet || own.qos === 0) share.finished(delivery);
  }

  /** For PUBACK (1) and PUBCOMP (2). */
  finished(packetId: number, qos: number): void {
    const flight = this.flights.get(packetId);
    if (flight?.qos !== qos) return;
    this.flights.delete(packetId);
    flight.lent?.share.finished(flight.lent.delivery);
    this.session.saveSoon();
    this.wake();
  }

  /** For PUBREC. */
  received(packetId: number, reason = 0): void {
    const flight = this.flights.get(packetId);
    if (reason >= Reason.unspecified) this.finished(packetId, 2);
    else if (flight?.qos !== 2) this.wire.acknowledge(Ack.pubrel, packetId, Reason.packetIdNotFound);
    else {
      flight.isReleased = true;
      this.session.afterSave(() => this.wire.acknowledge(Ack.pubrel, packetId));
    }
  }

  stored(): Omit<StoredSession, 'expiresAtMs'> {
    return { ...this.subscriptions.stored(), flights: [...this.flights.values()].filter(({ lent }) => !lent) };
  }

  close(): void {
    this.isBlocked = true;
    const lent = [...this.flights.values()].flatMap(({ lent }) => lent ?? []);
    for (const [share, loans] of groupBy(lent, (loan) => loan.share))
      share.giveBack(loans.map((loan) => loan.delivery));
    this.subscriptions.close();
  }

  private pump(): void {
    const { subscriptions, session, wire } = this;
    const held: Buffer[] = [];
    for (let heldBytes = 0; this.hasRoom && heldBytes < MAX_HELD_BYTES; ) {
      const delivery = subscriptions.next;
      if (!delivery) break;
      subscriptions.shift();
      const packet = this.launch(delivery);
      if (!packet) continue;
      if (held.length === 0 && !(delivery.qos === 2 && session.isPersistent)) wire.write(packet);
      else {
        held.push(packet);
        heldBytes += packet.length;
      }
    }
    if (held.length > 0) {
      this.isBlocked = true;
      session.afterSave(() => {
        for (const packet of held) wire.write(packet);
        this.start();
      });
    } else if (this.hasRoom) for (const { share } of subscriptions.all.values()) share?.wake();
  }

  /** Gives the packet, unless the message is to be skipped. */
  private launch(delivery: Delivery, lent?: Flight['lent']): Buffer | undefined {
    const { message, qos, retain, ids } = delivery;
    if (hasExpired(message)) return undefined;
    const packetId = qos === 0 ? 0 : this.freePacketId();
    const packet = this.encode(delivery, packetId, false);
    if (!packet) return undefined;
    const { partition, offset } = message;
    if (qos > 0) this.flights.set(packetId, { packetId, partition, offset, qos, retain, ids, isReleased: false, lent });
    this.parts.counts.publishSent++;
    return packet;
  }

  private encode(delivery: Delivery, messageId: number, dup: boolean): Buffer | undefined {
    const { message, qos, retain } = delivery;
    const { topic, payload } = message;
    if (!this.session.permit('SUBSCRIBE', topic)) return undefined;
    const properties = this.wire.version === 5 ? propertiesOf(delivery) : undefined;
    const packet = this.wire.encode({ cmd: 'publish', topic, payload, qos, retain, dup, messageId, properties });
    return packet.length <= this.session.terms.maxPacketBytes ? packet : undefined;
  }

  private freePacketId(): number {
    do this.lastPacketId = (this.lastPacketId % MAX_PACKET_ID) + 1;
    while (this.flights.has(this.lastPacketId));
    return this.lastPacketId;
  }

  /** Undefined if retention or compaction has removed it. */
  private async read({ partition, offset }: StoredFlight): Promise<Message | undefined> {
    const { cluster, mapping } = this.parts;
    const [record] = (await readSlice(cluster, { partition, offset }, 1)).records;
    const topic = record?.offset === offset ? mapping.toMqtt(partitionNamed(partition).topic, record.key) : undefined;
    return topic === undefined ? undefined : messageFrom(topic, partition, record);
  }
}
