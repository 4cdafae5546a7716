/**
 * One gateway's part of a shared subscription. Gateways with members divide the messages by rendezvous hashing, and
 * each gives its part to its members in turn. When one leaves or falls silent, the others read its part again from
 * where it last said it was done. So a change of gateways can repeat a message, but not lose one.
 */
import { randomUUID } from 'node:crypto';
import { murmur2 } from '../../../core/records/murmur2.ts';
import type { Positions } from '../log/feed.ts';
import type { Message } from '../log/message.ts';
import type { Notice } from '../log/notices.ts';
import type { Parts } from '../parts.ts';
import { filterOf } from '../protocol/topics.ts';
import { Backlog, type Delivery, isBefore, type Subscriber, type Subscription } from './backlog.ts';

export type ShareNotice = Notice & { kind: 'share' };

export interface Member {
  readonly hasRoom: boolean;
  /** It must call `finished` or `giveBack` for the delivery in the end. */
  takeShared(delivery: Delivery, share: Share): void;
}

function earliest(first: Positions, others: readonly Positions[]): Positions {
  const lowest = ([partition, offset]: [string, number]): [string, number] => [
    partition,
    Math.min(offset, ...others.map((positions) => positions[partition] ?? 0)),
  ];
  return Object.fromEntries(Object.entries(first).map(lowest));
}

function scoreOf(gateway: string, { partition, offset }: Message): number {
  return murmur2(Buffer.from(`${offset} ${gateway} ${partition}`));
}

export class Share implements Subscriber {
  readonly name: string;
  /** The one whose turn it is comes first. */
  readonly members = new Set<Member>();
  private readonly parts: Parts;
  /** A gateway that leaves and returns counts as another. */
  private readonly gateway: string;
  private readonly peers: () => Iterable<ShareNotice>;
  private readonly subscription: Subscription;
  private readonly backlog: Backlog;
  private readonly taken = new Set<Delivery>();
  /** Gateways that left, and how far this one had read its own part when it went back for theirs. */
  private departed: string[] = [];
  private readTo: Record<string, number> = {};
  private isAwake = false;

  constructor(parts: Parts, name: string, since: Positions, peers: () => Iterable<ShareNotice>) {
    const backlog = new Backlog(parts, this);
    this.parts = parts;
    this.name = name;
    this.gateway = `${parts.id}/${randomUUID()}`;
    this.peers = peers;
    this.backlog = backlog;
    const options = { noLocal: false, retainAsPublished: false, wantsRetained: false };
    this.subscription = { topic: filterOf(name) as string, qos: 1, ...options, since, backlog };
    parts.router.subscriptions.add(this.subscription.topic, this.subscription);
    backlog.rewind(since);
  }

  /** Below these, every gateway has delivered its part. */
  get doneTo(): Positions {
    const { done, others } = this.notice;
    return earliest(done, Object.values(others));
  }

  get notice(): ShareNotice {
    const { name, gateway, subscription, members } = this;
    const done = this.backlog.doneTo(this.taken);
    const others = Object.fromEntries([...this.peers()].map((peer) => [peer.gateway, this.owedBy(peer)]));
    return { kind: 'share', name, gateway, since: subscription.since, done, others, hasLeft: members.size === 0 };
  }

  accept(message: Message): Delivery | undefined {
    let own: number | undefined;
    const beatsThis = (gateway: string): boolean => {
      own ??= scoreOf(this.gateway, message);
      return scoreOf(gateway, message) > own;
    };
    for (const { gateway, since } of this.peers())
      if (!isBefore(message, since) && beatsThis(gateway)) return undefined;
    const wasSeen = isBefore(message, this.readTo) && !isBefore(message, this.subscription.since);
    if (wasSeen && !this.departed.some(beatsThis)) return undefined;
    return { message, qos: message.qos === 0 ? 0 : 1, retain: false, ids: [] };
  }

  /** Takes on the part of a gateway that has gone, and of those that went before it could take on theirs. */
  inherit(gone: ShareNotice): void {
    const owed = this.owedBy(gone);
    // Some of it falls to the others, which may be dead too. Each owes it until it is heard from again.
    for (const peer of this.peers()) peer.done = earliest(peer.done, [owed]);
    if (this.backlog.behind.size === 0) this.departed = [];
    this.departed.push(gone.gateway);
    for (const [partition, offset] of Object.entries(this.backlog.readTo())) {
      this.readTo[partition] = Math.max(offset, this.readTo[partition] ?? 0);
    }
    this.backlog.rewind(owed);
  }

  finished(delivery: Delivery): void {
    this.taken.delete(delivery);
  }

  giveBack(deliveries: readonly Delivery[]): void {
    for (const delivery of deliveries) this.taken.delete(delivery);
    this.backlog.putBack(deliveries);
    this.wake();
  }

  wake(): void {
    if (this.isAwake || !this.backlog.next) return;
    this.isAwake = true;
    queueMicrotask(() => this.deal());
  }

  close(): void {
    this.parts.router.subscriptions.delete(this.subscription.topic, this.subscription);
    this.backlog.close();
  }

  /** From where a gateway may still owe messages: its own, or those of gateways that this one no longer counts on. */
  private owedBy({ done, others }: ShareNotice): Positions {
    const living = new Set([this.gateway, ...[...this.peers()].map(({ gateway }) => gateway)]);
    const orphaned = Object.entries(others).flatMap(([gateway, positions]) => (living.has(gateway) ? [] : [positions]));
    return earliest(done, orphaned);
  }

  private deal(): void {
    // A member that is put at the back comes up again in the same loop.
    for (const member of this.members) {
      const delivery = this.backlog.next;
      if (!delivery) break;
      if (!member.hasRoom) continue;
      this.members.delete(member);
      this.members.add(member);
      this.backlog.shift();
      this.taken.add(delivery);
      member.takeShared(delivery, this);
    }
    this.isAwake = false;
  }
}
