/**
 * Sends each request to Kafka and to Wadi and compares the replies. A scenario sees only Kafka's replies and ids;
 * the pair learns Wadi's ids as they are given out, and translates.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '../../../client/connection.ts';
import type { Address } from '../../../core/protocol/address.ts';
import type { Api } from '../../../core/protocol/api.ts';
import { AlterClientQuotas } from '../../../core/protocol/messages/alter-client-quotas.ts';
import { CreateTopics } from '../../../core/protocol/messages/create-topics.ts';
import { DescribeClientQuotas } from '../../../core/protocol/messages/describe-client-quotas.ts';
import { DescribeTransactions } from '../../../core/protocol/messages/describe-transactions.ts';
import { NO_UUID } from '../../../core/protocol/types.ts';
import { MAX_LONG } from '../../../core/topics/config-types.ts';
import { seededRandom } from '../../rig/delay.ts';
import { until } from '../../rig/until.ts';
import { type Delta, deltasOf, ID_FIELD, type Ids, normalised, show, withIds } from './compare.ts';
import { DIFFERENCES, type Exchange } from './differences.ts';

export interface Findings {
  /** `Fetch 12`, for each version of each API that was compared. */
  asked: Set<string>;
  requestCount: number;
  listed: Set<string>;
  unlisted: string[];
}

export interface AskOptions {
  /** The versions to choose among, within those that both brokers serve. */
  from?: number;
  to?: number;
  /** A request that waits needs connections of its own. */
  line?: string;
  /** Leaves out of a listing what belongs to other scenarios. */
  isListing?: boolean;
}

/** Ends a scenario once the brokers' states may differ. */
export class Parted extends Error {}

const PASSING =
  /"(COORDINATOR_LOAD_IN_PROGRESS|NOT_COORDINATOR|CONCURRENT_TRANSACTIONS|NOT_LEADER_OR_FOLLOWER|REQUEST_TIMED_OUT)"/;
const READS = /^(Describe|List|Fetch|OffsetFetch|OffsetFor|ConsumerGroupDescribe|Find|ApiVersions|Metadata|Heartbeat)/;
const THROUGH_CONTROLLER = /^(Create|Alter|IncrementalAlter|DeleteTopics|DeleteAcls)/;
const GIVES_IDS =
  /^(CreateTopics|DeleteTopics|DescribeTopicPartitions|Metadata|DescribeCluster|InitProducerId|EndTxn|JoinGroup|ConsumerGroupHeartbeat)$/;
const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 10_000);
const NO_IDS = new Set<unknown>([null, '', NO_UUID, -1n]);

/** Kafka verifies these in batches, and words a whole batch's errors for one request's version. So they take turns. */
const VERIFIED = /^(Produce|TxnOffsetCommit)$/;
let lastTurn: Promise<unknown> = Promise.resolve();

function inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
  const turn = lastTurn.then(work);
  lastTurn = turn.catch(() => {});
  return turn;
}

class Side {
  private readonly address: Address;
  private readonly lines = new Map<string, Promise<Connection>>();

  constructor(address: Address) {
    this.address = address;
  }

  connection(line = ''): Promise<Connection> {
    if (!this.lines.has(line))
      this.lines.set(line, Connection.open(this.address, { timeoutMs: PATIENCE_MS * 4 + 8000 }));
    return this.lines.get(line) as Promise<Connection>;
  }

  /** Hanging up is an answer too. */
  async send(api: Api, body, version?: number, line = ''): Promise<any> {
    const connection = await this.connection(line);
    return connection.request(api, body as never, { version }).catch((error) => {
      if (!/closed the connection|ECONNRESET/.test(error.message)) throw new Error(`${error.message} ${show(body)}`);
      this.lines.delete(line);
      return { errorCode: -2 };
    });
  }

  async close() {
    for (const connection of this.lines.values()) (await connection).close();
  }
}

export class Pair {
  /** Starts the name of everything that this scenario makes. */
  readonly name: string;
  readonly kafka: Side;
  readonly wadi: Side;
  private readonly findings: Findings;
  private readonly random: () => number;
  private readonly toWadi: Ids = new Map();
  private readonly toKafka: Ids = new Map();
  private readonly history: string[] = [];
  private barriers = 0;

  constructor(name: string, seed: number, brokers: { kafka: Address; wadi: Address }, findings: Findings) {
    this.name = name;
    this.random = seededRandom(seed);
    this.kafka = new Side(brokers.kafka);
    this.wadi = new Side(brokers.wadi);
    this.findings = findings;
  }

  int = (below: number) => Math.floor(this.random() * below);
  chance = (share = 0.5) => this.random() < share;
  pick = <T>(...choices: T[]): T => choices[this.int(choices.length)];
  /** Mostly the first. */
  mostly = (usual, ...others): any => (this.chance(0.85) ? usual : this.pick(...others));
  /** One item, and sometimes two. */
  some = <T>(make: () => T): T[] => Array.from({ length: this.chance(0.75) ? 1 : 2 }, make);

  /** Takes `count` steps, each chosen at random. */
  async walk(count: number, ...steps: (() => unknown)[]) {
    for (let step = 0; step < count; step++) await this.pick(...steps)();
  }

  async versionsOf(api: Api, { from = 0, to = api.maxVersion }: AskOptions = {}): Promise<number[]> {
    const ranges = await Promise.all(
      [this.kafka, this.wadi].map(async (side) => (await side.connection()).versions.get(api.key)),
    );
    return Array.from({ length: to + 1 }, (_, version) => version).filter(
      (version) => version >= from && ranges.every((at) => at && version >= at.minVersion && version <= at.maxVersion),
    );
  }

  /** Compares the replies, and gives Kafka's. `body` may be a function of the version. */
  async ask(api: Api, body, options: AskOptions = {}): Promise<any> {
    // Drawn before anything is awaited, so that the order of draws is the order of calls.
    const draw = this.random();
    const versions = await this.versionsOf(api, options);
    const version = versions[Math.floor(draw * versions.length)];
    const request = typeof body === 'function' ? body(version) : body;
    const askKafka = async () => {
      for (const untilMs = Date.now() + PATIENCE_MS + 3000; ; await sleep(20)) {
        const send = () => this.kafka.send(api, request, version, options.line);
        const reply = await (request.transactionalId && VERIFIED.test(api.name) ? inTurn(send) : send());
        if (!PASSING.test(JSON.stringify(normalised(reply))) || Date.now() > untilMs) return reply;
      }
    };
    let [kafka, wadi] = await Promise.all([
      askKafka(),
      this.wadi.send(api, withIds(request, this.toWadi), version, options.line),
    ]);
    const deadlineMs = Date.now() + (READS.test(api.name) ? PATIENCE_MS : 0);
    let verdict = this.judge({ api: api.name, version, request, kafka, wadi }, options);
    while (verdict.unlisted.length > 0 && Date.now() < deadlineMs) {
      await sleep(100);
      kafka = await askKafka();
      verdict = this.judge({ api: api.name, version, request, kafka, wadi }, options);
    }
    this.record(`${api.name} ${version}`, request, kafka, verdict);
    if (
      !READS.test(api.name) &&
      !request.validateOnly &&
      (verdict.unlisted.length > 0 ||
        verdict.listed.some(({ parts }) => parts?.({ api: api.name, version, request, kafka, wadi })))
    )
      throw new Parted();
    if (THROUGH_CONTROLLER.test(api.name) && !request.validateOnly) await this.awaitMetadata();
    if (/^(EndTxn|InitProducerId)$/.test(api.name) && request.transactionalId)
      await this.awaitMarkers(request.transactionalId);
    return kafka;
  }

  async createTopic(suffix: string, numPartitions = 1, configs = {}): Promise<{ name: string; topicId: string }> {
    const entries = Object.entries({ 'retention.ms': -1, 'segment.ms': MAX_LONG, ...configs }).map(([name, value]) => ({
      name,
      value: String(value),
    }));
    const topics = [{ name: `${this.name}${suffix}`, numPartitions, replicationFactor: 1, configs: entries }];
    const [{ name, topicId }] = (await this.ask(CreateTopics, { topics }, { from: 7 })).topics;
    return { name, topicId };
  }

  /** Waits until both brokers' replies pass a check. Nothing is compared. */
  async until(api: Api, body, passes: (reply: any) => unknown) {
    const sides = [this.kafka, this.wadi];
    await Promise.all(sides.map((side) => until(`${api.name} ${show(body)}`, () => side.send(api, body).then(passes))));
  }

  /**
   * Kafka's controller answers before its broker has applied a change. The broker applies changes in order and shows
   * each before it acts on it, so once a later change shows, the earlier one has had all of its effects.
   */
  async awaitMetadata() {
    const entity = [{ entityType: 'client-id', entityName: `barrier-${this.name}` }];
    const components = [{ entityType: 'client-id', matchType: 0, match: entity[0].entityName }];
    for (const value of [++this.barriers, ++this.barriers]) {
      await this.kafka.send(AlterClientQuotas, { entries: [{ entity, ops: [{ key: 'producer_byte_rate', value }] }] });
      const shows = async () => (await this.kafka.send(DescribeClientQuotas, { components })).entries[0]?.values[0];
      await until('Kafka to apply its metadata', async () => (await shows())?.value === value, { intervalMs: 5 });
    }
  }

  close() {
    return Promise.all([this.kafka.close(), this.wadi.close()]);
  }

  private async awaitMarkers(transactionalId: string) {
    const describe = () => this.kafka.send(DescribeTransactions, { transactionalIds: [transactionalId] });
    const hasEnded = async () => !(await describe()).transactionStates[0].transactionState.startsWith('Prepare');
    await until('Kafka to write its markers', hasEnded, { intervalMs: 5 });
  }

  /** Pairs the ids that are new in two replies. */
  private learn(kafka, wadi, field = '') {
    if (Array.isArray(kafka)) {
      for (const item of kafka) this.learn(item, item.name && wadi?.find(({ name }) => name === item.name));
    } else if (kafka && wadi && typeof kafka === 'object') {
      for (const name of Object.keys(kafka)) this.learn(kafka[name], wadi[name], name);
    } else if (ID_FIELD.test(field) && ![kafka, wadi].some((id) => id === undefined || NO_IDS.has(id))) {
      if (this.toWadi.has(kafka) || this.toKafka.has(wadi)) return;
      this.toWadi.set(kafka, wadi);
      this.toKafka.set(wadi, kafka);
    }
  }

  private judge(exchange: Exchange, { isListing }: AskOptions) {
    const own = (value) => {
      if (!isListing || typeof value !== 'object' || value === null) return value;
      const isOwn = (item) =>
        (
          item.name ??
          item.topic ??
          item.entity?.[0].entityName ??
          item.groupId ??
          item.transactionalId ??
          item.resourceName ??
          item.user ??
          this.name
        ).startsWith(this.name);
      if (Array.isArray(value)) return value.filter(isOwn).map(own);
      return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, own(inner)]));
    };
    const [kafka, wadi] = [own(exchange.kafka), own(exchange.wadi)];
    if (GIVES_IDS.test(exchange.api)) this.learn(kafka, wadi);
    const deltas = deltasOf(normalised(kafka), normalised(withIds(wadi, this.toKafka)));
    const reasons = deltas.map((delta) => DIFFERENCES.find(({ covers }) => covers(delta, exchange)));
    return { listed: reasons.flatMap((reason) => reason ?? []), unlisted: deltas.filter((_, at) => !reasons[at]) };
  }

  private record(
    what: string,
    request,
    reply,
    { listed, unlisted }: { listed: { name: string }[]; unlisted: Delta[] },
  ) {
    const { findings, history } = this;
    findings.asked.add(what);
    findings.requestCount++;
    for (const { name } of listed) findings.listed.add(name);
    const asked = `${what} ${show(request)}`;
    if (unlisted.length > 0) {
      const lines = unlisted.map(({ path, kafka, wadi }) => `  ${path}: Kafka ${show(kafka)}, Wadi ${show(wadi)}`);
      findings.unlisted.push([`${this.name} ${asked}`, ...lines, ...history.slice(-12)].join('\n'));
    }
    if (!READS.test(what)) history.push(`    after ${asked} => ${show(reply)}`);
  }
}
