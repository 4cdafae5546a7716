/** Copies topics of another cluster into Wadi, exactly once. */
import { Cluster } from '../../../client/cluster.ts';
import type { TopicPartition } from '../../../client/partitions.ts';
import { messageOf } from '../../../core/host.ts';
import { Bell, retryMs } from '../bell.ts';
import type { ReceiverAttributes } from '../file/attributes.ts';
import type { RemoteConnection } from '../file/connection.ts';
import type { Link } from '../file/load.ts';
import type { Parts } from '../parts.ts';
import type { Source } from '../remote/ports.ts';
import { SchemaCarrier } from '../schemas.ts';
import { type Condition, DISABLED, type Observation, type RunningLink, Tally } from '../status.ts';
import { type Bound, type Holding, Holdings, positionOf } from './holdings.ts';
import { LocalTopics } from './local-topics.ts';
import { Newcomers } from './newcomers.ts';
import { POSITIONS_TOPIC } from './positions.ts';

const TICK_MS = 500;
/** As often as a consumer commits by default. */
const PUBLISH_MS = 5000;
/** How often to look for a topic that a binding names, while it is missing. */
const MISSING_REFRESH_MS = 2000;
/** A copy that has lasted this long has got over what ended the one before. */
const RECOVERED_MS = 1000;

export class Receiver implements RunningLink {
  readonly name: string;
  readonly tallies: Tally[];
  private readonly link: Link<ReceiverAttributes>;
  private readonly parts: Parts;
  private readonly cluster: Cluster;
  private readonly topics: LocalTopics;
  private readonly bounds: Bound[];
  private readonly bell = new Bell();
  private readonly done: Promise<void>;
  private connected: { source: Source; holdings: Holdings } | undefined;
  /** The topics that the group is asked for. */
  private subscribed: Map<string, Bound> | undefined;
  private isAssigned = false;
  private fault: string | undefined;
  private wadiFault: string | undefined;
  private isStopping = false;

  constructor(link: Link<ReceiverAttributes>, parts: Parts) {
    this.name = link.name;
    this.link = link;
    this.parts = parts;
    this.cluster = new Cluster({ ...parts.client, clientId: `wadi-bridge.rx.${link.name}` });
    this.topics = new LocalTopics(this.cluster);
    this.bounds = link.topicBindings.map((binding) => ({
      binding,
      tally: new Tally(binding.topicName.text),
      newcomers: new Newcomers(this.cluster, link.name, binding.topicName.text),
    }));
    this.tallies = this.bounds.map(({ tally }) => tally);
    this.done = link.connection && this.bounds.some(isActive) ? this.run(link.connection) : Promise.resolve();
  }

  observe(): { brokers: readonly string[]; bindings: Observation[] } {
    const { source, holdings } = this.connected ?? {};
    const all = holdings?.all ?? [];
    for (const holding of all) holding.lag = source?.lag(positionOf(holding)) ?? holding.lag;
    const bindings = this.bounds.map((bound): Observation => {
      if (!this.link.connection || !bound.binding.enabled) return DISABLED;
      const own = all.filter((holding) => holding.bound === bound);
      const partitions = own.filter(({ copy }) => copy).length;
      return { ...this.conditionOf(bound, own), partitions, lag: own.reduce((sum, { lag }) => sum + lag, 0) };
    });
    return { brokers: source?.brokers ?? [], bindings };
  }

  async stop(): Promise<void> {
    this.isStopping = true;
    this.bell.ring();
    await this.done;
    await this.mark();
    this.cluster.close();
  }

  private conditionOf(bound: Bound, own: readonly Holding[]): Condition {
    if (bound.stopped) return { state: 'stopped', reason: bound.stopped };
    if (!isActive(bound)) return { state: 'down', reason: 'localTopic is empty' };
    const missing = this.isMissing(bound) ? 'the topic does not exist, is excluded, or may not be read' : undefined;
    const reason =
      this.connected?.source.fault ?? this.fault ?? this.wadiFault ?? own.find(({ fault }) => fault)?.fault ?? missing;
    if (reason) return { state: 'down', reason };
    const isSettled = this.isAssigned || this.subscribed?.size === 0;
    return { state: isSettled && own.every(({ copy }) => copy) ? 'up' : 'starting' };
  }

  private isMissing(bound: Bound): boolean {
    const { isRegex, text } = bound.binding.topicName;
    return isActive(bound) && !isRegex && this.subscribed?.has(text) === false;
  }

  private async run(connection: RemoteConnection): Promise<void> {
    for (let failures = 0; !this.isStopping; ) {
      try {
        await this.connect(connection);
        failures = 0;
      } catch (error) {
        this.fault = messageOf(error);
      }
      await this.bell.wait(retryMs(++failures));
    }
  }

  /** Lasts until the receiver stops, or its clients can no longer be used. */
  private async connect(connection: RemoteConnection): Promise<void> {
    const { link: receiver, cluster, topics } = this;
    const { remote, instanceId, registry, log } = this.parts;
    const { tag } = await topics.ensure(POSITIONS_TOPIC, 1).catch((error) => {
      throw new Error(`Wadi: ${messageOf(error)}`);
    });
    const source = await remote.source({
      receiver,
      connection,
      instanceId,
      // Two Wadis that shared a group would each get a part of the partitions.
      groupId: receiver.groupId || `wadi-bridge.${receiver.name}.${tag}`,
      assigned: (partitions) => this.assigned(partitions),
      revoked: (partitions) => this.revoked(partitions),
    });
    const options = { ownsSubjects: true, prefix: `${receiver.name}.` };
    const carrier = connection.registry && registry && new SchemaCarrier(connection.registry, registry, options);
    const holdings = new Holdings({ receiver, cluster, topics, carrier, log }, source);
    this.connected = { source, holdings };
    const reading = holdings.run();
    try {
      await Promise.race([reading, this.attend(source, holdings)]);
    } finally {
      this.connected = this.subscribed = undefined;
      this.isAssigned = false;
      await holdings.close();
      await reading.catch(() => {});
      this.publish(source, holdings.all);
      await source.close();
    }
  }

  private async attend(source: Source, holdings: Holdings): Promise<void> {
    let [refreshedMs, publishedMs] = [0, 0];
    while (!this.isStopping && this.connected?.source === source) {
      if (source.isBroken) throw new Error(source.fault);
      const isEager = this.fault !== undefined || this.bounds.some((bound) => this.isMissing(bound));
      const intervalMs = Math.min(this.link.metadataTopicRefreshInterval, isEager ? MISSING_REFRESH_MS : Infinity);
      if (Date.now() - refreshedMs >= intervalMs && (!source.fault || source.brokers.length > 0)) {
        refreshedMs = Date.now();
        this.fault = await this.refresh(source, holdings).then(() => undefined, messageOf);
      }
      for (const holding of holdings.all) {
        if (holding.copy && Date.now() - holding.copy.startedAtMs >= RECOVERED_MS) holding.fault = undefined;
      }
      void this.mark();
      if (Date.now() - publishedMs >= PUBLISH_MS) {
        publishedMs = Date.now();
        this.publish(source, holdings.all);
        void this.checkWadi(holdings);
      }
      await this.bell.wait(TICK_MS);
    }
  }

  /** A name wins over a pattern, and an earlier pattern over a later. Patterns pass over the clusters' own topics. */
  private boundOf(topic: string): Bound | undefined {
    if (this.link.metadataTopicExcludeList.some(({ matches }) => matches(topic))) return undefined;
    const matching = this.bounds.filter(({ binding }) => binding.topicName.matches(topic));
    const named = matching.find(({ binding }) => !binding.topicName.isRegex);
    const bound = named ?? (topic.startsWith('__') || topic === POSITIONS_TOPIC ? undefined : matching.find(isActive));
    return bound && isActive(bound) ? bound : undefined;
  }

  private async refresh(source: Source, holdings: Holdings): Promise<void> {
    const subscribed = new Map<string, Bound>();
    for (const topic of (await source.topicNames()).sort()) {
      const bound = this.boundOf(topic);
      if (bound) subscribed.set(topic, bound);
    }
    const names = [...subscribed.keys()];
    const topics = await source.describe(names);
    const tags = new Map(topics.map(({ name, tag }) => [name, tag]));
    if (this.connected?.source !== source) return;
    for (const bound of this.bounds.filter(isActive)) {
      bound.newcomers.see(topics.filter(({ name }) => subscribed.get(name) === bound));
    }
    const hasChanged = names.join() !== [...(this.subscribed?.keys() ?? [])].join();
    this.subscribed = subscribed;
    if (hasChanged) source.subscribe(names);
    for (const holding of holdings.all) {
      if (!tags.has(holding.topic)) continue;
      if (holding.tag && holding.tag !== tags.get(holding.topic)) holdings.add(holding, holding.bound);
    }
    // The source says nothing more about a partition that is not being read.
    const idle = holdings.all.filter(({ copy, offset, topic }) => !copy && offset !== undefined && tags.has(topic));
    const spans = idle.length > 0 ? await source.spans(idle.map(positionOf)) : [];
    for (const [index, holding] of idle.entries()) {
      holding.lag = Math.max(0, spans[index].end - positionOf(holding).offset);
    }
  }

  /** Copies hide an outage for as long as they retry, and would go on with what they knew of a topic that is gone. */
  private async checkWadi(holdings: Holdings): Promise<void> {
    try {
      if (await this.topics.haveChanged()) for (const holding of holdings.all) holdings.add(holding, holding.bound);
      this.wadiFault = undefined;
    } catch (error) {
      this.wadiFault = `Wadi: ${messageOf(error)}`;
    }
  }

  /** Nothing renews a stopped binding's positions, and its mark must not outlive them. */
  private async mark(): Promise<void> {
    await Promise.all(this.bounds.filter(({ stopped }) => !stopped).map(({ newcomers }) => newcomers.mark()));
  }

  /** Shows the other cluster how far the receiver is. */
  private publish(source: Source, holdings: readonly Holding[]): void {
    const positions = holdings.map(positionOf).filter(({ offset }) => offset >= 0);
    if (positions.length > 0 && !source.fault) source.commit(positions);
  }

  private assigned(partitions: readonly TopicPartition[]): void {
    this.isAssigned = true;
    for (const where of partitions) {
      const bound = this.boundOf(where.topic);
      if (bound) this.connected?.holdings.add(where, bound);
    }
  }

  private revoked(partitions: readonly TopicPartition[]): void {
    this.isAssigned = false;
    for (const where of partitions) this.connected?.holdings.remove(where);
  }
}

function isActive({ binding }: Bound): boolean {
  return binding.enabled && binding.localTopic !== null;
}
