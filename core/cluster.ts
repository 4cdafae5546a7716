import { LRUCache } from 'lru-cache';
import type { Host } from './host.ts';
import { appendEntry } from './journal/append.ts';
import { type Entry, sealEntry } from './journal/entry.ts';
import type { Identity } from './journal/identity.ts';
import { FEW_ENTRIES, MANY_ENTRIES, Replica } from './journal/replica.ts';
import type { AwsCredentials } from './lake/iceberg/rest-client.ts';
import { Pages } from './log/pages.ts';
import type { Prefetcher } from './log/prefetch.ts';
import { memoryLimits } from './memory.ts';
import type { Settings } from './settings.ts';
import { Draft } from './state/draft.ts';
import type { State } from './state/state.ts';
import { checkCreateIfAbsent } from './storage/check.ts';
import type { Blobs, Storage } from './storage/ports.ts';
import { Usage } from './telemetry/usage.ts';

/** A steady winner pauses long before this (rule 8), so it is only reached when something is wrong. */
const MAX_COMMIT_ATTEMPTS = 200;

export interface ClusterOptions {
  storage: Storage;
  settings: Settings;
  host: Host;
  /** What counts the requests to `storage`, if anything does. */
  usage?: Usage;
  /** Opens a store that a setting names, such as the lake's or the schema folder. The entry point knows its engines. */
  openBlobs(url: string): Promise<Blobs>;
  /** For signing requests to an outside catalog, where the platform knows more than the environment's variables. */
  awsCredentials?(): Promise<AwsCredentials>;
}

export interface Commit<Result> {
  result: Result;
  draft: Draft;
  /** Undefined when nothing changed, and so nothing was written. */
  entry: Entry | undefined;
}

/** A cluster as one function instance sees it. All that it keeps is a cache: a new one for every call works too. */
export class Cluster {
  readonly storage: Storage;
  readonly settings: Settings;
  readonly host: Host;
  readonly openBlobs: ClusterOptions['openBlobs'];
  readonly awsCredentials: ClusterOptions['awsCredentials'];
  readonly usage: Usage;
  readonly replica: Replica;
  readonly pages: Pages;
  /** Merged batches that a consumer is about to ask for. */
  readonly readAhead: LRUCache<string, Uint8Array>;
  /** Set by an entry point whose one instance answers every call. */
  prefetcher: Prefetcher | undefined;

  constructor({ usage = new Usage(), storage, settings, host, openBlobs, awsCredentials }: ClusterOptions) {
    this.usage = usage;
    this.storage = storage;
    this.settings = settings;
    this.host = host;
    this.openBlobs = openBlobs;
    this.awsCredentials = awsCredentials;
    this.replica = new Replica(storage, settings, host);
    this.pages = new Pages(storage.blobs);
    this.readAhead = new LRUCache({ maxSize: memoryLimits(settings).readAheadBytes });
  }

  /** The cached state, which may lag. Only there after `open`, `refresh` or `commit`. */
  get state(): State {
    return this.replica.state;
  }

  get identity(): Identity {
    return this.replica.identity;
  }

  /** A draft to read the cached state through. */
  view(): Draft {
    return new Draft(this.state, this.host);
  }

  /** Makes sure that there is a state. True if it was read just now, and so is fresh. */
  async open(): Promise<boolean> {
    if (this.replica.isLoaded) return false;
    await this.replica.load();
    return true;
  }

  /** Brings the state up to the journal's head, and returns a view of it (rule 7). */
  async refresh(): Promise<Draft> {
    if (!(await this.open())) await this.replica.catchUp();
    return this.view();
  }

  /** Brings the state up to a shim's cursor, through the entries that it passed on if they reach. True if fresh. */
  async reach(cursor: number, entries: readonly { sequence: number; head: Uint8Array }[]): Promise<boolean> {
    if (await this.open()) return true;
    await this.replica.absorb(entries);
    const behind = cursor - this.state.sequence;
    if (behind <= 0) return false;
    await this.replica.catchUp(behind < FEW_ENTRIES ? behind + 1 : MANY_ENTRIES);
    return true;
  }

  /**
   * Decides on a draft, and makes its changes durable before returning the result. `decide` is synchronous, does no
   * I/O, and runs again whenever another writer was first. If it changes nothing, or throws, it has seen the head.
   * When this throws for any other reason, the changes may or may not have been made.
   */
  async commit<Result>(decide: (draft: Draft) => Result): Promise<Result> {
    return (await this.commitAs('', false, decide)).result;
  }

  /** `commit` for a shim's bundle. `fresh` says that the head was read during this call already. */
  async commitAs<Result>(writer: string, fresh: boolean, decide: (draft: Draft) => Result): Promise<Commit<Result>> {
    let sawHead = (await this.open()) || fresh;
    for (let attempt = 0; attempt < MAX_COMMIT_ATTEMPTS; attempt++, sawHead = true) {
      const draft = this.view();
      // The first entry stays empty, because it is never trimmed.
      if (draft.position === 0) {
        await this.append(draft, '');
        continue;
      }
      let result: Result;
      try {
        result = decide(draft);
      } catch (error) {
        if (sawHead || (await this.isHead(draft))) throw error;
        continue;
      }
      const entry = draft.isEmpty ? undefined : await this.append(draft, writer);
      if (draft.isEmpty ? sawHead || (await this.isHead(draft)) : entry) return { result, draft, entry };
    }
    throw new Error(`other writers won the journal ${MAX_COMMIT_ATTEMPTS} times in a row`);
  }

  private async isHead(draft: Draft): Promise<boolean> {
    await this.replica.catchUp();
    return this.state.sequence === draft.position;
  }

  private async append(draft: Draft, writer: string): Promise<Entry | undefined> {
    const { position, state, nowMs, log } = draft;
    // A journal can be tested once it has an entry, and one that fails never gets a second.
    if (position === 1) await checkCreateIfAbsent(this.storage);
    const facts = { sequence: position + 1, id: draft.newId(), previousId: state.lastId, timeMs: nowMs, writer };
    const [entry, records] = await sealEntry(
      this.storage,
      this.host,
      { ...facts, events: draft.events() },
      log.records,
    );
    return (await appendEntry(this.storage.journal, this.replica, entry, records)) ? entry : undefined;
  }
}
