/** Blobs as ordinary files under one folder, which several processes may share. */
import fs from 'node:fs';
import { readdir, rmdir, unlink } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Chunks } from '../../protocol/bytes.ts';
import type { BlobInfo, Blobs } from '../ports.ts';
import { groupsOf } from '../slices.ts';
import {
  type FolderOptions,
  hasCode,
  openScratch,
  prepareFolder,
  readFile,
  SCRATCH,
  syncParents,
  writeThen,
} from './folder.ts';

/** Half of Node's thread pool, so that a sweep never makes a commit queue. */
const PARALLEL_DELETES = 2;
const MAX_PUBLISH_TRIES = 5;

/** The folder is created by the first write, so one that is only read may be read-only. */
export function fileBlobs(folder: string, options: FolderOptions = {}): Blobs {
  const root = resolve(folder);
  let prepared = false;

  function pathOf(key: string): string {
    const names = key.split('/');
    if (names[0].toLowerCase() === SCRATCH || names.some((name) => /^\.{0,2}$|[\\\0]/.test(name))) {
      throw new Error(`The key ${JSON.stringify(key)} does not name a file inside ${root}`);
    }
    return join(root, key);
  }

  async function write(key: string, body: Chunks, name: (from: string, to: string) => void): Promise<boolean> {
    const path = pathOf(key);
    if (!prepared) await prepareFolder(root);
    prepared = true;
    const won = await writeThen(await openScratch(root), body, options, (scratch) => {
      for (let tries = 1; ; tries++) {
        try {
          fs.mkdirSync(dirname(path), { recursive: true });
          return name(scratch, path);
        } catch (error) {
          // Another process may remove the directory while it is still empty.
          if (!hasCode(error, 'ENOENT') || tries === MAX_PUBLISH_TRIES) throw error;
        }
      }
    });
    // A loser flushes too: it is about to rely on the winner's file. A directory that is gone needs no flush.
    await syncParents(path, root).catch(unlessAbsent);
    return won;
  }

  /** Walks in key order, and opens only the directories that can hold a wanted key. */
  async function walk(base: string, prefix: string, after: string, limit: number, found: BlobInfo[]): Promise<void> {
    const entries = (await readdir(join(root, base), { withFileTypes: true }).catch(unlessAbsent)) ?? [];
    const keys = entries
      .map((entry) => base + entry.name + (entry.isDirectory() ? '/' : ''))
      .filter((key) => key.startsWith(prefix) && (key > after || (key.endsWith('/') && after.startsWith(key))));
    for (const key of keys.sort()) {
      if (found.length >= limit) return;
      if (key === `${SCRATCH}/`) continue;
      if (key.endsWith('/')) {
        await walk(key, prefix, after, limit, found);
      } else {
        const stats = fs.statSync(join(root, key), { throwIfNoEntry: false });
        if (stats?.isFile()) found.push({ key, sizeBytes: stats.size });
      }
    }
  }

  /** Top-level directories stay: there are few, and the journal counts on its own. */
  async function removeIfEmpty(directory: string): Promise<void> {
    try {
      for (let path = directory; path !== root && dirname(path) !== root; path = dirname(path)) await rmdir(path);
    } catch {
      // It still holds something.
    }
  }

  return {
    url: pathToFileURL(join(root, '/')).href,
    billed: false,
    async put(key, body) {
      await write(key, body, fs.renameSync);
    },
    create: (key, body) => write(key, body, fs.linkSync),
    get: async (key, range) => readFile(pathOf(key), range, options),
    async list(prefix, { after = '', limit = Infinity } = {}) {
      const base = prefix.slice(0, prefix.lastIndexOf('/') + 1);
      if (base) pathOf(base.slice(0, -1));
      const found: BlobInfo[] = [];
      await walk(base, prefix, after, limit, found);
      return found;
    },
    async delete(keys) {
      const paths = keys.map(pathOf);
      for (const group of groupsOf(paths, PARALLEL_DELETES)) {
        await Promise.all(group.map((path) => unlink(path).catch(unlessAbsent)));
      }
      for (const directory of new Set(paths.map((path) => dirname(path)))) await removeIfEmpty(directory);
    },
  };
}

function unlessAbsent(error: unknown): undefined {
  if (!hasCode(error, 'ENOENT', 'ENOTDIR', 'EISDIR')) throw error;
}
