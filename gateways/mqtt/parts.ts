/** The pieces of one gateway, and how the log feeds them. */
import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Cluster } from '../../client/cluster.ts';
import { type Log, messageOf } from '../../core/host.ts';
import type { KafkaRecord } from '../../core/records/cursor.ts';
import { Replay } from './delivery/replay.ts';
import { Router } from './delivery/router.ts';
import { HEARTBEAT_MS, MISSED_HEARTBEATS, Shares } from './delivery/shares.ts';
import { createMissing } from './log/create.ts';
import { Feed, type Source } from './log/feed.ts';
import { type Notify, noticeFrom, notifier } from './log/notices.ts';
import { OnceWriter } from './log/once.ts';
import { SessionStore } from './log/session-store.ts';
import { Writer } from './log/writer.ts';
import { Mapping } from './mapping.ts';
import { newCounts } from './metrics.ts';
import { Reason } from './protocol/reasons.ts';
import { Claims } from './session/claims.ts';
import type { Connection } from './session/connection.ts';
import { REFRESH_MS } from './session/session.ts';
import { Wills } from './session/wills.ts';
import type { MqttSettings } from './settings.ts';

const SILENCE_CHECK_MS = 500;
const MAX_SUSPECTS = 50_000;

export class Parts {
  readonly id = randomUUID();
  readonly counts = newCounts();
  readonly connections = new Set<Connection>();
  /** The newest connection here for each client id. */
  readonly clients = new Map<string, Connection>();
  readonly shares: Shares = new Shares(this);
  readonly wills: Wills = new Wills(this);
  readonly cluster: Cluster;
  readonly settings: MqttSettings;
  readonly log: Log;
  readonly mapping: Mapping;
  readonly feed: Feed;
  readonly router: Router;
  readonly replay: Replay;
  readonly writer: Writer;
  readonly once: OnceWriter;
  /** Each refusal costs its partition two round trips, so clients whose last publish was refused write apart. */
  readonly quarantine: { writer: Writer; once: OnceWriter };
  readonly suspects = new LRUCache<string, true>({ max: MAX_SUSPECTS });
  readonly store: SessionStore;
  readonly notify: Notify;
  readonly claims: Claims;
  /** Each resolves when the feed has reached what its topics held at the call. */
  readonly readClaims: () => Promise<void>;
  readonly readMessages: () => Promise<void>;
  private timers: NodeJS.Timeout[] = [];

  constructor(cluster: Cluster, settings: MqttSettings, log: Log) {
    const { connectionTopic, sessionTopic, retainedMessagesTopic, compression } = settings;
    this.cluster = cluster;
    this.settings = settings;
    this.log = log;
    this.mapping = new Mapping(settings);
    this.feed = new Feed(cluster, this.mapping.kafkaTopics, log);
    this.readClaims = this.feed.barrier([connectionTopic], 'read_committed');
    this.readMessages = this.feed.barrier([...this.mapping.kafkaTopics, retainedMessagesTopic], 'read_committed');
    this.router = new Router(this.mapping, log);
    this.replay = new Replay(cluster, this.feed, this.router, log);
    this.writer = new Writer(cluster, this.mapping, settings);
    this.once = new OnceWriter(cluster, this.writer, this.readClaims, { compression });
    const writer = new Writer(cluster, this.mapping, settings);
    this.quarantine = { writer, once: new OnceWriter(cluster, writer, this.readClaims, { compression }) };
    this.store = new SessionStore(this.writer.producer, sessionTopic);
    this.notify = notifier(this.writer.producer, connectionTopic);
    this.claims = new Claims(this.notify, this.feed.barrier([connectionTopic, sessionTopic], 'read_uncommitted'));
  }

  async start(): Promise<void> {
    const { settings, router, mapping } = this;
    const messages: Source = { from: 'latest', take: (topic, name, records) => router.route(topic, name, records) };
    const noticesFromMs = Date.now() - HEARTBEAT_MS * MISSED_HEARTBEATS;
    await createMissing(this.cluster, settings, mapping.kafkaTopics);
    await this.feed.start([
      ...mapping.kafkaTopics.map((topic): [string, Source] => [topic, messages]),
      [
        settings.retainedMessagesTopic,
        { from: 'earliest', take: (_, name, records) => router.takeRetained(name, records) },
      ],
      [settings.sessionTopic, { from: 'earliest', take: (_, __, records) => this.takeSessions(records) }],
      [settings.connectionTopic, { from: noticesFromMs, take: (_, __, records) => this.takeNotices(records) }],
    ]);
    this.timers = [
      setInterval(() => this.checkSilence(), SILENCE_CHECK_MS),
      setInterval(() => this.shares.heartbeat(), HEARTBEAT_MS),
      setInterval(() => this.refreshSessions(), REFRESH_MS),
    ];
  }

  /** Saves every session, and writes what has been received. */
  async stop(): Promise<void> {
    for (const timer of this.timers) clearInterval(timer);
    await Promise.all([...this.connections].map((connection) => connection.end(Reason.shuttingDown)));
    await this.wills.close();
    await Promise.all([this, this.quarantine].flatMap(({ writer, once }) => [writer.flush(), once.flush()]));
  }

  private takeNotices(records: readonly KafkaRecord[]): void {
    for (const { value, offset } of records) {
      const notice = noticeFrom(value);
      if (notice?.kind === 'claim') this.claims.take(notice, offset);
      else if (notice) this.shares.take(notice);
    }
  }

  /** What an ousted connection wrote too late is deleted, or it would outlive its successor's session. */
  private takeSessions(records: readonly KafkaRecord[]): void {
    this.store.take(records, (clientId, epoch, key) => {
      const session = this.clients.get(clientId)?.session;
      const isReplaced = session && (session.isOpen || session.terms.isClean) && epoch < session.epoch;
      if (isReplaced) this.store.delete([key]).catch(this.warn);
    });
  }

  private checkSilence(): void {
    const nowMs = Date.now();
    for (const connection of this.connections) connection.checkSilence(nowMs);
  }

  private refreshSessions(): void {
    for (const { session } of this.connections) if (session?.isOpen) session.saveSoon();
    this.store.sweep().catch(this.warn);
  }

  private readonly warn = (error: unknown): void => {
    this.log('warn', 'cannot delete old sessions', { error: messageOf(error) });
  };
}
