/** What one step does for one topic. A topic that fails is set aside for a while, and holds up no other. */
import type { Cluster } from '../cluster.ts';
import { messageOf } from '../host.ts';
import type { Log } from '../log/log.ts';
import type { Partition } from '../log/partition.ts';
import { readCommitted } from '../log/read.ts';
import { LakeProgress, type TopicProgress } from '../maintenance/lake-progress.ts';
import { schemasOf } from '../schemas/cluster-schemas.ts';
import type { Draft } from '../state/draft.ts';
import type { Topic } from '../topics/topics.ts';
import { Conflict } from './conflict.ts';
import type { Feed } from './feed.ts';
import type { AwsCredentials } from './iceberg/rest-client.ts';
import type { Lake, Step } from './lake.ts';
import { limitsOf } from './limits.ts';
import { type LakeSettings, lakeSettingsOf } from './settings.ts';
import { lakeBlobs, targetOf } from './target.ts';
import { topicSettings } from './topic-settings.ts';

const FIRST_RETRY_MS = 250;
const MAX_RETRY_MS = 60_000;
const MAX_FAILURE_CHARS = 500;
/** A runner that wins clears the count, so after this many conflicts in a row nobody is winning. */
const MAX_CONFLICTS = 5;

const lakes = new WeakMap<Cluster, Lake>();

async function lakeOf(cluster: Cluster): Promise<Lake> {
  const [{ Lake }, blobs] = await Promise.all([import('./lake.ts'), lakeBlobs(cluster)]);
  const { host, openBlobs, awsCredentials = environmentCredentials } = cluster;
  const settings = lakeSettingsOf(cluster.settings) as LakeSettings;
  const lake =
    lakes.get(cluster) ??
    new Lake({ host, blobs, settings, limits: limitsOf(cluster.settings), openBlobs, awsCredentials });
  lakes.set(cluster, lake);
  return lake;
}

async function environmentCredentials(): Promise<AwsCredentials> {
  const {
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
    AWS_SESSION_TOKEN: sessionToken,
  } = process.env;
  if (!accessKeyId || !secretAccessKey)
    throw new Error('--catalog-sigv4 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY');
  return { accessKeyId, secretAccessKey, sessionToken };
}

export class Visit {
  readonly topic: Topic;
  /** An estimate, from the partitions' average record. */
  readonly newBytes: number;
  /** What is to be recorded; undefined if the step did not get to this topic. */
  progress: TopicProgress | undefined;
  wasOutrun = false;
  private readonly cluster: Cluster;
  private readonly log: Log;
  private readonly before: TopicProgress;
  private step: Step | undefined;
  private hasMore = true;

  constructor(cluster: Cluster, view: Draft, topic: Topic) {
    this.cluster = cluster;
    this.topic = topic;
    this.log = view.state.log;
    this.before = view.get(LakeProgress, topic.id) ?? { ...LakeProgress.blank, topicId: topic.id };
    const isKnown = this.before.hasTable && this.before.target === targetOf(cluster);
    this.newBytes = this.log.partitionsOf(topic.number).reduce((sum, { index, startOffset, endOffset, sizeBytes }) => {
      const from = Math.max(startOffset, isKnown ? (this.before.offsets[index] ?? 0) : 0);
      return sum + (sizeBytes * (endOffset - from)) / Math.max(1, endOffset - startOffset);
    }, 0);
  }

  /** Whether the next step should follow at once. */
  get isUnfinished(): boolean {
    return this.hasMore || this.step !== undefined;
  }

  ingest(): Promise<void> {
    const { cluster, topic } = this;
    const servedAtMs = cluster.host.now();
    const partitions = Array.from({ length: topic.partitionCount }, (_, at) => this.log.partition(topic.number, at));
    // Taken first: the schemas that are then found are at least as new as these records. After a failure the same
    // records are tried again, which makes the same files, so a table that refuses commits gathers no garbage.
    const ends = partitions.map(({ stableOffset }, at) => this.before.triedEnds[at] ?? stableOffset);
    const served = { ...this.before, revision: topic.revision, target: targetOf(cluster), servedAtMs };
    this.progress = { ...served, triedEnds: ends };
    return this.guarded(async () => {
      const { feed, hasTable } = await this.feed(partitions, ends);
      this.step = hasTable ? await (await lakeOf(cluster)).ingest(feed) : undefined;
      this.hasMore = this.step?.hasMore || this.before.triedEnds.length > 0;
      const offsets = [...(this.step?.offsets ?? ends)];
      const dueAtMs = hasTable ? servedAtMs : 0;
      this.progress = { ...served, hasTable, offsets, dueAtMs, failures: 0, failure: '', triedEnds: [] };
    });
  }

  async upkeep(): Promise<void> {
    const { step, progress } = this;
    if (!step || !progress) return;
    await this.guarded(async () => {
      const dueAtMs = await step.upkeep();
      this.step = undefined;
      this.hasMore ||= dueAtMs === 0;
      if (!this.hasMore) this.progress = { ...progress, dueAtMs: Number.isFinite(dueAtMs) ? dueAtMs : 0 };
    });
  }

  private async feed(partitions: Partition[], ends: number[]): Promise<{ feed: Feed; hasTable: boolean }> {
    const { cluster, log } = this;
    const { id, name, configs } = this.topic;
    const settings = topicSettings(configs);
    const starts = partitions.map(({ startOffset }) => startOffset);
    const schemas = settings.enabled === false ? {} : await schemasOf(cluster).forTopic(name);
    const read: Feed['read'] = (from, maxBytes) => {
      const wants = from.map(({ partition, offset }) => ({
        partition: partitions[partition],
        fromOffset: offset,
        maxBytes,
      }));
      return readCommitted(cluster, log, wants, maxBytes);
    };
    const giveWay = (): Promise<void> => new Promise((resume) => cluster.host.after(0, resume));
    const hasTable =
      settings.enabled ?? (Boolean(schemas.key ?? schemas.value) || settings.sink || this.before.hasTable);
    return { feed: { id, name, settings, schemas, starts, ends, read, giveWay }, hasTable };
  }

  private async guarded(work: () => Promise<void>): Promise<void> {
    try {
      await work();
    } catch (error) {
      const { host } = this.cluster;
      const progress = this.progress as TopicProgress;
      this.step = undefined;
      this.hasMore = false;
      this.wasOutrun = error instanceof Conflict && this.before.failures < MAX_CONFLICTS;
      const failures = this.before.failures + 1;
      const failure = this.wasOutrun ? '' : messageOf(error).slice(0, MAX_FAILURE_CHARS);
      const waitMs = this.wasOutrun ? 0 : Math.min(MAX_RETRY_MS, FIRST_RETRY_MS * 2 ** this.before.failures);
      if (failure)
        host.log('error', `a table is not being written, and its records are kept: ${failure}`, {
          topic: this.topic.name,
        });
      const triedEnds = this.wasOutrun ? [] : progress.triedEnds;
      this.progress = { ...progress, dueAtMs: host.now() + waitMs, failures, failure, triedEnds };
    }
  }
}
