/** Turns engine URLs into ports, in Node. Each engine, with its SDK, is loaded only when its URL is used. */

import { existsSync } from 'node:fs';
import { unescape as percentDecode } from 'node:querystring';
import { readValues } from '../setting.ts';
import { bucketJournal } from './bucket-journal.ts';
import { hedged } from './hedged.ts';
import { type Blobs, type Env, type Journal, type Storage, StorageSetupError } from './ports.ts';
import { prefixed } from './prefixed.ts';
import { FILE_SETTINGS } from './settings.ts';

/** What one URL offers. An engine with no journal of its own keeps one in its blobs. */
interface Engine {
  blobs?: Blobs;
  journal?: Journal;
  /** For a journal that must leave no trace when only the blobs are wanted. */
  openJournal?(): Promise<Journal>;
  close?(): void | Promise<void>;
}

const ENGINES: Record<string, (url: string, env: Env) => Promise<Engine>> = {
  async memory() {
    const { memoryBlobs } = await import('./engines/memory.ts');
    return { blobs: memoryBlobs() };
  },
  async file(url, env) {
    const { fileBlobs } = await import('./engines/file-blobs.ts');
    const { fileJournal } = await import('./engines/file-journal.ts');
    const folder = pathIn(url);
    const options = { usesPageCache: readValues(FILE_SETTINGS, env).filePageCache };
    let journal: Awaited<ReturnType<typeof fileJournal>> | undefined;
    const openJournal = async (): Promise<Journal> => {
      journal = await fileJournal(folder, options);
      return journal;
    };
    return { blobs: fileBlobs(folder, options), openJournal, close: () => journal?.close() };
  },
  async sqlite(url) {
    const { openSqlite } = await import('./engines/sqlite.ts');
    return openSqlite(pathIn(url));
  },
  postgres,
  postgresql: postgres,
  async s3(url, env) {
    const { name, prefix } = placeIn(url, 'bucket');
    const { s3Blobs } = await import('./engines/s3.ts');
    const bucket = s3Blobs(name, env);
    return { blobs: prefixed(hedged(bucket), prefix), close: bucket.close };
  },
  async gs(url, env) {
    const { name, prefix } = placeIn(url, 'bucket');
    const { gcsBlobs } = await import('./engines/gcs.ts');
    return { blobs: prefixed(hedged(gcsBlobs(name, env)), prefix) };
  },
  async dynamodb(url, env) {
    const { name, prefix } = placeIn(url, 'table');
    const { dynamoJournal } = await import('./engines/dynamodb.ts');
    const journal = dynamoJournal(name, prefix || 'wadi', env);
    return { journal, close: journal.close };
  },
};

async function postgres(url: string, env: Env): Promise<Engine> {
  const { openPostgres } = await import('./engines/postgres.ts');
  return openPostgres(url, env);
}

export interface StorageOptions {
  storageEngine: string;
  /** Overrides the storage engine's own journal. */
  journal?: string;
  env: Env;
}

export async function openStorage({ storageEngine, journal: journalUrl, env }: StorageOptions): Promise<Storage> {
  const engines = [await openEngine(storageEngine, env)];
  const close = async (): Promise<void> => {
    for (const engine of engines.splice(0)) await engine.close?.();
  };
  try {
    const blobs = blobsOf(engines[0], storageEngine);
    if (journalUrl && journalUrl !== storageEngine) engines.unshift(await openEngine(journalUrl, env));
    const [keeper] = engines;
    const home = keeper.blobs ?? blobs;
    const journal = keeper.journal ?? (await keeper.openJournal?.()) ?? bucketJournal(home);
    // A journal among the cluster's own blobs moves with them; one among other blobs is known by its place.
    const isElsewhere = !keeper.journal && home.url !== blobs.url;
    return { blobs, journal: isElsewhere ? { ...journal, name: home.url } : journal, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Blobs alone, such as a lake or a folder of schemas. Idle connections do not keep the process alive. */
export async function openBlobs(url: string, env: Env): Promise<Blobs> {
  return blobsOf(await openEngine(url, env), url);
}

/** A mistyped folder would otherwise mean "no schemas". A missing bucket fails by itself, on first use. */
export async function openSchemaFolder(url: string, env: Env): Promise<Blobs> {
  const blobs = await openBlobs(url, env);
  if (blobs.url.startsWith('file:') && !existsSync(new URL(blobs.url))) {
    throw new StorageSetupError(`the schema folder ${url} does not exist`);
  }
  return blobs;
}

function openEngine(url: string, env: Env): Promise<Engine> {
  const scheme = schemeOf(url);
  if (Object.hasOwn(ENGINES, scheme)) return ENGINES[scheme](url, env);
  // The rest of the URL may hold a password.
  const problem = scheme ? `Unknown storage engine ${scheme}://` : 'A storage URL needs a scheme';
  const known = Object.keys(ENGINES).map((name) => `${name}://`);
  throw new StorageSetupError(`${problem}; use one of ${known.join(', ')}`);
}

function schemeOf(url: string): string {
  return /^([a-z][a-z0-9+]*):\/\//i.exec(url)?.[1].toLowerCase() ?? '';
}

function blobsOf(engine: Engine, url: string): Blobs {
  if (engine.blobs) return engine.blobs;
  throw new StorageSetupError(`${schemeOf(url)}:// holds only a journal: give it as --journal, beside a bucket`);
}

/** All that follows `://`, so that `file://./x` and `sqlite://x.db` are relative. */
function pathIn(url: string): string {
  const path = percentDecode(url.slice(url.indexOf('://') + 3));
  if (path === '') throw new StorageSetupError(`${url} names no path`);
  return process.platform === 'win32' ? path.replace(/^\/(?=[a-z]:)/i, '') : path;
}

/** The bucket or table of a URL, and the prefix that follows it, without outer slashes. */
function placeIn(url: string, noun: string): { name: string; prefix: string } {
  const [, name, path = ''] = /^\w+:\/\/([\w.-]+)(\/[^?#]*)?$/.exec(url) ?? [];
  const folders = percentDecode(path).split('/').filter(Boolean);
  if (name && !folders.some((folder) => folder === '.' || folder === '..')) return { name, prefix: folders.join('/') };
  const form = `${schemeOf(url)}://${noun}/prefix`;
  throw new StorageSetupError(`Write the URL as ${form}; credentials and the endpoint come from the environment`);
}
