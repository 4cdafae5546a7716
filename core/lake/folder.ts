import { Buffer } from 'node:buffer';
import pMap from 'p-map';
import { asBuffer, type Chunks } from '../protocol/bytes.ts';
import type { BlobInfo, Blobs, ByteRange, ListOptions } from '../storage/ports.ts';
import { prefixed } from '../storage/prefixed.ts';

/** A Worker has six connections; more would only queue. */
const PARALLEL_REQUESTS = 6;

/** The longest name of a file system, and so of MinIO. A topic's name alone can have 249 characters. */
const MAX_NAME_CHARS = 255;
/** No topic or namespace has this character, so a name in two parts is no other's, and neither part is `..`. */
const BREAK = '@/@';

/** Where the folder of a name is: too long a name goes on in a folder inside. */
export function pathOf(name: string): string {
  const cut = MAX_NAME_CHARS - 1;
  return name.length > MAX_NAME_CHARS ? name.slice(0, cut) + BREAK + name.slice(cut) : name;
}

/** The name of the folder that a key is in. */
export function nameIn(key: string): string {
  return key.replace(BREAK, '').split('/')[0];
}

/** The part of a store that holds a lake, or a table. */
export class Folder {
  /** As Iceberg's readers name it, ending in `/`. They take a file's path as it stands, without decoding it. */
  readonly url: string;
  private readonly blobs: Blobs;

  constructor(blobs: Blobs, url = blobs.url.startsWith('file:') ? decodeURIComponent(blobs.url) : blobs.url) {
    this.blobs = blobs;
    this.url = url;
  }

  child(path: string): Folder {
    return new Folder(prefixed(this.blobs, path), `${this.url}${path}/`);
  }

  /** The folder of an Iceberg or Delta table in this lake. */
  table(namespace: string, topic: string): Folder {
    return this.child(pathOf(`${namespace}.${topic}`));
  }

  /** Undefined for a URL outside this folder. */
  keyOf(url: string): string | undefined {
    return url.startsWith(this.url) ? url.slice(this.url.length) : undefined;
  }

  put(key: string, body: Chunks | string): Promise<void> {
    return this.blobs.put(key, chunksOf(body));
  }

  create(key: string, body: Chunks | string): Promise<boolean> {
    return this.blobs.create(key, chunksOf(body));
  }

  get(key: string, range?: ByteRange): Promise<Uint8Array | undefined> {
    return this.blobs.get(key, range);
  }

  async has(key: string): Promise<boolean> {
    return (await this.get(key, { offset: 0, length: 1 })) !== undefined;
  }

  /** For an object that the table's own metadata names, whose absence is damage. */
  async read(key: string, range?: ByteRange): Promise<Uint8Array> {
    const bytes = await this.get(key, range);
    if (!bytes) throw new Error(`${this.url}${key} is missing`);
    return bytes;
  }

  async text(key: string): Promise<string | undefined> {
    const bytes = await this.get(key);
    return bytes && asBuffer(bytes).toString();
  }

  /** One of Wadi's own JSON objects. */
  async note<T extends { version: 1 }>(key: string): Promise<T | undefined> {
    const text = await this.text(key);
    const note = text === undefined ? undefined : (JSON.parse(text) as T);
    if (note && note.version !== 1) throw new Error(`${this.url}${key} was written by a newer Wadi`);
    return note;
  }

  list(prefix: string, options?: ListOptions): Promise<BlobInfo[]> {
    return this.blobs.list(prefix, options);
  }

  delete(keys: readonly string[]): Promise<void> {
    return this.blobs.delete(keys);
  }
}

function chunksOf(body: Chunks | string): Chunks {
  return typeof body === 'string' ? [Buffer.from(body)] : body;
}

/** Makes a request for each item, a few at a time. */
export function inParallel<T, R>(items: readonly T[], request: (item: T) => Promise<R>): Promise<R[]> {
  return pMap(items, (item) => request(item), { concurrency: PARALLEL_REQUESTS });
}
