/**
 * Files that appear whole or not at all, and survive power loss once written.
 *
 * A file is written under a scratch name, flushed, and only then given its real name, by `link` (which fails if the
 * name is taken, whoever took it) or `rename`. There are no locks, so a killed process leaves nothing to recover.
 * Calls that only touch the kernel's caches are synchronous: a trip through the thread pool costs more than they do.
 */
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { allocate } from '../../pool.ts';
import { type Chunks, sizeOf } from '../../protocol/bytes.ts';
import type { ByteRange } from '../ports.ts';
import { sliced } from '../slices.ts';
import { readDirect, writeDirect } from './direct-io.ts';

export const SCRATCH = '.scratch';
/** A scratch file this old belongs to a dead process. If that was only frozen, its write fails. */
export const SCRATCH_LIFE_MS = 60 * 60 * 1000;
const MAX_SYNCHRONOUS_BYTES = 64 * 1024;
/** Below this, the page cache is quicker. */
const MIN_DIRECT_BYTES = 128 * 1024;

const open = promisify(fs.open);
const read = promisify(fs.read);
const writev = promisify(fs.writev);
const fdatasync = promisify(fs.fdatasync);
const fsync = promisify(fs.fsync);

export interface FolderOptions {
  /** Large reads and writes go through the page cache too, which spares a slow disk the reading of recent records. */
  usesPageCache?: boolean;
}

function isDirect(sizeBytes: number, { usesPageCache }: FolderOptions): boolean {
  return sizeBytes >= MIN_DIRECT_BYTES && !usesPageCache;
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException).code ?? '');
}

/** Makes the names in a directory durable. Windows has no such call, and needs none. */
export async function syncDirectory(path: string): Promise<void> {
  if (process.platform === 'win32') return;
  const descriptor = fs.openSync(path, 'r');
  try {
    await fsync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Makes durable each name on the way from `top` down to a path. */
export async function syncParents(path: string, top: string): Promise<void> {
  const parents = [];
  for (let child = path; child.length > top.length; child = dirname(child)) parents.push(dirname(child));
  await Promise.all(parents.map(syncDirectory));
}

/** Creates the folder if need be, and clears what dead writers left. */
export async function prepareFolder(root: string): Promise<void> {
  const scratch = join(root, SCRATCH);
  const firstCreated = fs.mkdirSync(scratch, { recursive: true });
  if (firstCreated) await syncParents(scratch, dirname(firstCreated));
  fs.accessSync(scratch, fs.constants.W_OK);
  for (const name of fs.readdirSync(scratch)) {
    const stats = fs.statSync(join(scratch, name), { throwIfNoEntry: false });
    if (stats && Date.now() - stats.mtimeMs > SCRATCH_LIFE_MS) fs.rmSync(join(scratch, name), { force: true });
  }
}

/** An open, empty file that has no real name yet. */
export interface Scratch {
  path: string;
  descriptor: number;
  openedMs: number;
}

/** Finding a free inode can take longer than a flush, so this one call does use the thread pool. */
export async function openScratch(root: string): Promise<Scratch> {
  const path = join(root, SCRATCH, randomUUID());
  return { path, openedMs: Date.now(), descriptor: await open(path, 'wx') };
}

export function discard({ path, descriptor }: Scratch): void {
  fs.closeSync(descriptor);
  try {
    fs.unlinkSync(path);
  } catch {
    // It was renamed; or else a later start clears it.
  }
}

/** Fills and flushes a scratch file, lets `publish` name it, and discards it. False when the name was taken. */
export async function writeThen(
  scratch: Scratch,
  body: Chunks,
  options: FolderOptions,
  publish: (path: string) => void,
): Promise<boolean> {
  try {
    await writeAll(scratch, body, options);
    await fdatasync(scratch.descriptor);
    publish(scratch.path);
    return true;
  } catch (error) {
    if (hasCode(error, 'EEXIST') && (error as NodeJS.ErrnoException).syscall === 'link') return false;
    throw error;
  } finally {
    discard(scratch);
  }
}

async function writeAll({ path, descriptor }: Scratch, body: Chunks, options: FolderOptions): Promise<void> {
  const sizeBytes = sizeOf(body);
  let written = isDirect(sizeBytes, options) ? await writeDirect(path, body) : 0;
  if (written === sizeBytes) return;
  const rest = sliced(body, written, sizeBytes);
  written +=
    sizeBytes - written <= MAX_SYNCHRONOUS_BYTES
      ? fs.writevSync(descriptor, rest, written)
      : (await writev(descriptor, rest, written)).bytesWritten;
  // Node writes until it is done or meets an error, but hides an error that follows some progress.
  if (written < sizeBytes) throw new Error(`The disk is full: it took ${written} of ${sizeBytes} bytes`);
}

/** Undefined when there is no such file. */
export async function readFile(
  path: string,
  range: ByteRange | undefined,
  options: FolderOptions,
): Promise<Uint8Array | undefined> {
  let descriptor: number;
  try {
    const direct = range && isDirect(range.length, options) && (await readDirect(path, range));
    if (direct) return direct;
    descriptor = fs.openSync(path, 'r');
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'ENAMETOOLONG')) return undefined;
    throw error;
  }
  try {
    const stats = fs.fstatSync(descriptor);
    if (!stats.isFile()) return undefined;
    const offset = range?.offset ?? 0;
    const bytes = allocate(Math.max(0, Math.min(stats.size - offset, range?.length ?? stats.size)));
    let filled = 0;
    while (filled < bytes.length) {
      const wanted = bytes.length - filled;
      const count =
        wanted <= MAX_SYNCHRONOUS_BYTES
          ? fs.readSync(descriptor, bytes, filled, wanted, offset + filled)
          : (await read(descriptor, bytes, filled, wanted, offset + filled)).bytesRead;
      if (count === 0) break;
      filled += count;
    }
    return bytes.subarray(0, filled);
  } finally {
    fs.closeSync(descriptor);
  }
}
