/** The tables of one lake. This is where the heavy part begins: it is loaded only when there is work for it. */
import type { Host } from '../host.ts';
import type { Blobs } from '../storage/ports.ts';
import { Delta } from './delta/delta.ts';
import type { Feed, Progress, TopicWriter } from './feed.ts';
import { Folder } from './folder.ts';
import { FolderCatalog } from './iceberg/folder-catalog.ts';
import { Iceberg } from './iceberg/iceberg.ts';
import { RestCatalog } from './iceberg/rest-catalog.ts';
import { type AwsCredentials, RestClient } from './iceberg/rest-client.ts';
import type { Limits } from './limits.ts';
import { PlainWriter } from './plain.ts';
import { type LakeSettings, lettersNamespace } from './settings.ts';
import { Table } from './table/table.ts';
import { TableWriter } from './table/writer.ts';

export interface LakeOptions {
  readonly host: Host;
  readonly blobs: Blobs;
  readonly settings: LakeSettings;
  readonly limits: Limits;
  /** For a table that an outside catalog places outside the lake. */
  openBlobs(url: string): Promise<Blobs>;
  awsCredentials(): Promise<AwsCredentials>;
}

export interface Step extends Progress {
  /** Compacts and sweeps a little, and returns when more of that is due. */
  upkeep(): Promise<number>;
}

/** When another run holds the topic, which then does the upkeep itself. */
const RETRY_UPKEEP_MS = 60_000;

export class Lake {
  private readonly options: LakeOptions;
  private readonly root: Folder;
  private readonly client: RestClient | undefined;
  /** Writers that no run is using, least recently used first. One that throws is never put back. */
  private readonly idle = new Map<string, TopicWriter[]>();

  constructor(options: LakeOptions) {
    const { blobs, host, settings, awsCredentials } = options;
    this.options = options;
    this.root = new Folder(blobs);
    this.client = settings.catalog && new RestClient(settings.catalog, host, awsCredentials);
  }

  /** Moves a bounded part of a topic's new records into its tables. Throws `Conflict` if another runner was faster. */
  async ingest(feed: Feed): Promise<Step> {
    const writers = this.take(feed.name) ?? this.writersFor(feed.name);
    const steps: Progress[] = [];
    for (const writer of writers) steps.push(await writer.ingest(feed));
    this.putBack(feed.name, writers);
    return {
      offsets: feed.ends.map((_, partition) => Math.min(...steps.map(({ offsets }) => offsets[partition]))),
      hasMore: steps.some(({ hasMore }) => hasMore),
      upkeep: () => this.upkeep(feed.name, writers),
    };
  }

  private async upkeep(topic: string, writers: TopicWriter[]): Promise<number> {
    if (this.idle.get(topic) !== writers) return this.options.host.now() + RETRY_UPKEEP_MS;
    this.take(topic);
    let dueAt = Number.POSITIVE_INFINITY;
    for (const writer of writers) dueAt = Math.min(dueAt, await writer.upkeep());
    this.putBack(topic, writers);
    return dueAt;
  }

  private take(topic: string): TopicWriter[] | undefined {
    const writers = this.idle.get(topic);
    this.idle.delete(topic);
    return writers;
  }

  private putBack(topic: string, writers: TopicWriter[]): void {
    this.idle.set(topic, writers);
    if (this.idle.size > this.options.limits.cachedTopics) this.idle.delete(this.idle.keys().next().value as string);
  }

  private writersFor(topic: string): TopicWriter[] {
    const { host, limits, settings } = this.options;
    if (settings.formats.includes('parquet')) return [new PlainWriter(this.root, host, limits)];
    const letters = this.tablesFor(lettersNamespace(settings.namespace), topic);
    return this.tablesFor(settings.namespace, topic).map(
      (table, at) => new TableWriter(table, letters[at], host, limits),
    );
  }

  /** An outside catalog may rewrite and delete its tables' files, so Delta then has files of its own. */
  private tablesFor(namespace: string, name: string): Table[] {
    const { client, options } = this;
    const { host } = options;
    const [hasIceberg, hasDelta] = (['iceberg', 'delta'] as const).map((format) =>
      options.settings.formats.includes(format),
    );
    const folder = this.root.table(namespace, name);
    const iceberg = new Iceberg(new FolderCatalog(folder, host), host);
    const delta = new Delta(folder, host, hasIceberg);
    if (hasIceberg && hasDelta && !client) return [new Table(host, folder, [iceberg, delta], [])];
    const tables = hasDelta ? [new Table(host, folder, [delta], [iceberg])] : [];
    if (!hasIceberg) return tables;
    if (!client) return [new Table(host, folder, [iceberg], [delta])];
    const catalog = new RestCatalog({ client, namespace, name, proposed: folder, open: (url) => this.open(url) });
    return [new Table(host, folder, [new Iceberg(catalog, host)], []), ...tables];
  }

  private async open(url: string): Promise<Folder> {
    const key = this.root.keyOf(url);
    if (key) return this.root.child(key.slice(0, -1));
    // A catalog chooses among buckets. It does not get to name this machine's files, or a database.
    if (!/^(s3a?|gs):\/\//.test(url))
      throw new Error(`the catalog put a table at ${url}, which is neither in the lake nor in a bucket`);
    return new Folder(await this.options.openBlobs(url.replace(/^s3a/, 's3')), url);
  }
}
