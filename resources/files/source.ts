/** Finds and reads the files that a command names. */
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { readText, unreadable } from '../../core/text-file.ts';

const MAX_FILE_BYTES = 64 * 2 ** 20;
const DOWNLOAD_TIMEOUT_MS = 30_000;

const DEFAULT_FILE_NAME = '**/*.{yaml,yml}';

export interface Source {
  /** As shown in messages. */
  file: string;
  text: string;
}

function isUrl(location: string): boolean {
  return /^https?:\/\//i.test(location);
}

/** Replaces each folder by the files in it that match `fileName`. */
export async function findFiles(locations: readonly string[], fileName: string = DEFAULT_FILE_NAME): Promise<string[]> {
  const found = locations.map(async (location) => {
    if (isUrl(location) || !statSync(location, { throwIfNoEntry: false })?.isDirectory()) return [location];
    const { glob } = await import('tinyglobby');
    const pattern = fileName.replace(/^glob:/, '');
    const names = await glob(pattern.includes('/') ? pattern : `**/${pattern}`, {
      cwd: location,
      caseSensitiveMatch: false,
    });
    if (names.length === 0) throw new Error(`no file in ${location} matches ${fileName}`);
    return names.sort().map((name) => join(location, name));
  });
  return (await Promise.all(found)).flat();
}

function checkSize(sizeBytes: number, file: string): void {
  if (sizeBytes > MAX_FILE_BYTES) throw new Error(`${file} is larger than ${MAX_FILE_BYTES / 2 ** 20} MiB: split it`);
}

async function readStream(stream: AsyncIterable<Uint8Array>, file: string): Promise<Source> {
  async function* bounded(): AsyncIterable<Uint8Array> {
    let sizeBytes = 0;
    for await (const chunk of stream) {
      sizeBytes += chunk.length;
      checkSize(sizeBytes, file);
      yield chunk;
    }
  }
  const bytes = await buffer(bounded());
  try {
    return { file, text: new TextDecoder('utf-8', { fatal: true }).decode(bytes) };
  } catch (error) {
    throw unreadable(file, error);
  }
}

/** A path, an http(s) URL, or `-` for standard input. */
export async function readSource(location: string): Promise<Source> {
  if (location === '-') return readStream(process.stdin, 'standard input');
  if (!isUrl(location)) {
    checkSize(statSync(location, { throwIfNoEntry: false })?.size ?? 0, location);
    return { file: location, text: readText(location) };
  }
  // The query may hold a token, so messages leave it out.
  const { origin, pathname, search } = new URL(location);
  const file = origin + pathname;
  const response = await fetch(file + search, { signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) }).catch((error) => {
    throw unreadable(file, error.cause ?? error);
  });
  if (!response.ok || !response.body) throw new Error(`cannot read ${file}: HTTP ${response.status}`);
  return readStream(response.body, file);
}
