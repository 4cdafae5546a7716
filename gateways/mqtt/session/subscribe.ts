/** SUBSCRIBE and UNSUBSCRIBE. A persistent session is saved before either is acknowledged. */
import type { ISubscribePacket, ISubscription, IUnsubscribePacket } from 'mqtt-packet';
import type { StoredSubscription } from '../log/session-store.ts';
import type { Parts } from '../parts.ts';
import { Reason, Violation } from '../protocol/reasons.ts';
import { filterOf, isShared, isTopicName } from '../protocol/topics.ts';
import type { Session } from './session.ts';

/** These keep a session within one record. */
const MAX_SUBSCRIPTIONS = 1000;
const MAX_FILTER_BYTES = 256 * 1024;
const RetainHandling = { always: 0, ifNew: 1 } as const;

function check(session: Session, { subscriptions, properties }: ISubscribePacket): void {
  const id = properties?.subscriptionIdentifier;
  if (subscriptions.length === 0 || (id !== undefined && !(typeof id === 'number' && id > 0))) {
    throw new Violation(Reason.protocolError, 'a SUBSCRIBE has no filter, or a bad identifier');
  }
  for (const { topic, nl } of subscriptions) {
    const filter = filterOf(topic);
    if (filter === undefined) throw new Violation(Reason.filterInvalid, `${topic} is not a topic filter`);
    if (nl && isShared(topic)) throw new Violation(Reason.protocolError, 'a shared subscription cannot be no-local');
    if (isTopicName(filter) && !session.permit('SUBSCRIBE', filter)) {
      throw new Violation(Reason.notAuthorized, `may not subscribe to ${filter}`);
    }
  }
}

function optionsOf(asked: ISubscription, isNew: boolean): Omit<StoredSubscription, 'since'> {
  const { topic, qos, nl = false, rap = false, rh = RetainHandling.always } = asked;
  const wantsRetained = !isShared(topic) && (rh === RetainHandling.always || (rh === RetainHandling.ifNew && isNew));
  return {
    topic,
    // A share may repeat a message when its gateways change, so it does not promise QoS 2.
    qos: qos === 2 && isShared(topic) ? 1 : qos,
    noLocal: nl,
    retainAsPublished: rap,
    wantsRetained,
    ...(wantsRetained && { retainedAfter: '' }),
  };
}

export async function subscribe(parts: Parts, session: Session, packet: ISubscribePacket): Promise<void> {
  const { outbox, wire } = session;
  const { all } = outbox.subscriptions;
  parts.counts.subscribeReceived++;
  check(session, packet);
  // Whatever was acknowledged before now is then past: not delivered, but seen if it was retained.
  await session.inbox.idle();
  await parts.readMessages();
  if (session.isClosed) return;
  let sizeBytes = [...all.keys()].reduce((sum, topic) => sum + Buffer.byteLength(topic), 0);
  const granted = packet.subscriptions.map((asked) => {
    const isNew = !all.has(asked.topic);
    if (isNew) sizeBytes += Buffer.byteLength(asked.topic);
    if (isNew && (all.size >= MAX_SUBSCRIPTIONS || sizeBytes > MAX_FILTER_BYTES)) {
      return wire.version === 5 ? Reason.quotaExceeded : Reason.unspecified;
    }
    const options = optionsOf(asked, isNew);
    outbox.subscriptions.set({
      ...options,
      id: packet.properties?.subscriptionIdentifier,
      since: parts.feed.positions,
    });
    return options.qos;
  });
  const shares = packet.subscriptions.flatMap(({ topic }) => all.get(topic)?.share ?? []);
  await Promise.all([session.save(), ...shares.map((share) => parts.shares.announce(share))]);
  wire.send({ cmd: 'suback', messageId: packet.messageId, granted });
  parts.counts.subackSent++;
  outbox.wake();
}

export async function unsubscribe(session: Session, { messageId, unsubscriptions }: IUnsubscribePacket): Promise<void> {
  if (unsubscriptions.length === 0) throw new Violation(Reason.protocolError, 'an UNSUBSCRIBE has no filter');
  const { subscriptions } = session.outbox;
  const granted = unsubscriptions.map((topic) =>
    subscriptions.delete(topic) ? Reason.success : Reason.noSubscription,
  );
  await session.save();
  session.wire.send({ cmd: 'unsuback', messageId, granted });
}
