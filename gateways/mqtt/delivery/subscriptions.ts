/** One session's subscriptions, and what they are owed: retained messages first, then the backlog. */
import type { QoS } from 'mqtt-packet';
import type { Positions } from '../log/feed.ts';
import type { Message } from '../log/message.ts';
import type { StoredSubscription } from '../log/session-store.ts';
import type { Parts } from '../parts.ts';
import { isShared } from '../protocol/topics.ts';
import { Backlog, type Delivery, isBefore, type Subscriber, type Subscription } from './backlog.ts';
import type { Member, Share } from './share.ts';

/** Only where a subscription began after its session's position does that need storing. */
function laterThan(since: Positions, positions: Positions): Positions {
  return Object.fromEntries(Object.entries(since).filter(([partition, offset]) => offset > positions[partition]));
}

export function deliveryOf(message: Message, matches: readonly StoredSubscription[]): Delivery {
  const delivery: Delivery = { message, qos: 0, retain: false, ids: [] };
  for (const { qos, retainAsPublished, id } of matches) {
    delivery.qos = Math.max(delivery.qos, Math.min(qos, message.qos)) as QoS;
    delivery.retain ||= retainAsPublished && message.retain;
    if (id !== undefined) delivery.ids.push(id);
  }
  return delivery;
}

export class Subscriptions implements Subscriber {
  readonly backlog: Backlog;
  readonly all = new Map<string, Subscription & { share?: Share }>();
  private readonly parts: Parts;
  private readonly clientId: string;
  private readonly member: Member & { wake(): void };
  /** What came with QoS 0 before these was missed, as MQTT has it. */
  private readonly connectedAt: Positions;
  /** The topics whose retained messages a subscription is owed, last first. */
  private readonly owed = new Map<Subscription, string[]>();

  constructor(parts: Parts, clientId: string, member: Member & { wake(): void }) {
    this.parts = parts;
    this.clientId = clientId;
    this.member = member;
    this.backlog = new Backlog(parts, this);
    this.connectedAt = parts.feed.positions;
  }

  get next(): Delivery | undefined {
    for (const [subscription, topics] of this.owed) {
      while (topics.length > 0) {
        const message = this.parts.router.retainedOn(topics[topics.length - 1]);
        if (message) return { ...deliveryOf(message, [subscription]), retain: true };
        topics.pop();
      }
      subscription.retainedAfter = undefined;
      this.owed.delete(subscription);
    }
    return this.backlog.next;
  }

  /** Removes what `next` gave. */
  shift(): void {
    if (this.owed.size === 0) return void this.backlog.shift();
    const [[subscription, topics]] = this.owed;
    subscription.retainedAfter = topics.pop();
  }

  /** Adds a subscription, or changes the options of one without a gap in its messages. */
  set(stored: StoredSubscription, isResumed = false): void {
    const { topic, retainedAfter } = stored;
    const { router, shares, counts } = this.parts;
    let subscription = this.all.get(topic);
    if (subscription) Object.assign(subscription, stored, { since: subscription.since });
    else {
      subscription = { ...stored, backlog: this.backlog };
      this.all.set(topic, subscription);
      counts.subscriptions++;
      if (isShared(topic)) subscription.share = shares.join(topic, this.member, isResumed ? stored.since : undefined);
      else router.subscriptions.add(topic, subscription);
    }
    if (retainedAfter === undefined) return;
    const topics = router.retainedTopicsOf(topic).filter((name) => name > retainedAfter);
    this.owed.set(subscription, topics.reverse());
  }

  delete(topic: string): boolean {
    const subscription = this.all.get(topic);
    if (!subscription) return false;
    this.all.delete(topic);
    this.owed.delete(subscription);
    this.parts.counts.subscriptions--;
    if (subscription.share) this.parts.shares.leave(subscription.share, this.member);
    else this.parts.router.subscriptions.delete(topic, subscription);
    return true;
  }

  accept(message: Message, matches: readonly Subscription[]): Delivery | undefined {
    const isOwn = message.clientId === this.clientId;
    const due = matches.filter(({ noLocal, since }) => !(noLocal && isOwn) && !isBefore(message, since));
    if (due.length === 0) return undefined;
    const delivery = deliveryOf(message, due);
    return delivery.qos === 0 && isBefore(message, this.connectedAt) ? undefined : delivery;
  }

  missed({ topic }: Message, subscription: Subscription): void {
    const topics = this.owed.get(subscription) ?? [];
    if (!subscription.wantsRetained || topics.includes(topic)) return;
    this.owed.set(subscription, [topic, ...topics]);
    this.wake();
  }

  wake(): void {
    this.member.wake();
  }

  stored(): { subscriptions: StoredSubscription[]; positions: Positions } {
    const positions = this.backlog.doneTo();
    const subscriptions = [...this.all.values()].map(({ backlog, share, ...subscription }) => {
      return { ...subscription, since: share ? share.doneTo : laterThan(subscription.since, positions) };
    });
    return { subscriptions, positions };
  }

  close(): void {
    for (const topic of this.all.keys()) this.delete(topic);
    this.backlog.close();
  }
}
