/**
 * Google Cloud Storage, through four calls of its JSON API. Google's storage client is not used: its download never
 * settles when the connection breaks in mid-reply, and cannot be given a deadline.
 */
import { Buffer } from 'node:buffer';
import { randomUUID } from 'node:crypto';
import { type Chunks, NO_BYTES } from '../../protocol/bytes.ts';
import { crc32c } from '../../records/crc32c.ts';
import { type Blobs, type ByteRange, type Env, StorageSetupError } from '../ports.ts';
import { isPassingStatus, retried, retrier, type Verdict } from '../retry.ts';
import { checksumText, gather, groupsOf, rangeHeader } from '../slices.ts';
import { googleHeaders } from './google-credentials.ts';

/** The JSON API deletes one object a request. */
const PARALLEL_DELETES = 32;
const TIMEOUT_MS = 30_000;

interface Call {
  method?: string;
  headers?: Record<string, string>;
  body?: Uint8Array;
  /** Failing statuses that are answers. */
  expected?: number[];
}

interface Listing {
  items?: { name: string; size?: string }[];
  nextPageToken?: string;
}

class Refusal extends Error {
  readonly status: number;

  constructor(status: number, body: string) {
    super(`HTTP ${status} ${body.replace(/\s+/g, ' ').slice(0, 300)}`);
    this.status = status;
  }
}

export function gcsBlobs(bucket: string, env: Env): Blobs {
  const url = `gs://${bucket}/`;
  const emulator = env.STORAGE_EMULATOR_HOST?.replace(/^(?!https?:)(?=.)/, 'http://');
  if (emulator && !URL.canParse(emulator)) throw new StorageSetupError('STORAGE_EMULATOR_HOST must be a URL');
  const origin = emulator ? new URL(emulator).origin : 'https://storage.googleapis.com';
  const authorize = emulator ? undefined : googleHeaders(env);
  const objects = `/storage/v1/b/${bucket}/o`;
  const retry = retrier(url, judge);
  let bucketSeen = false;

  async function call(path: string, { method, headers, body, expected }: Call = {}): Promise<[number, Buffer]> {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(origin + path, {
      method,
      body,
      signal,
      headers: { ...(await authorize?.()), ...headers },
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    if (!response.ok && !expected?.includes(response.status)) throw new Refusal(response.status, bytes.toString());
    return [response.status, bytes];
  }

  /** The server checks the body against the CRC before it stores anything. */
  async function put(name: string, chunks: Chunks, ifAbsent: boolean): Promise<boolean> {
    const condition = ifAbsent ? '&ifGenerationMatch=0' : '';
    const checksum = chunks.reduce((crc, chunk) => crc32c(chunk, crc), 0);
    const boundary = randomUUID();
    const part = (type: string): string => `--${boundary}\r\nContent-Type: application/${type}\r\n\r\n`;
    const head = `${part('json')}${JSON.stringify({ name, crc32c: checksumText(checksum) })}\r\n${part('octet-stream')}`;
    const [status] = await call(`/upload${objects}?uploadType=multipart&fields=size${condition}`, {
      method: 'POST',
      headers: { 'content-type': `multipart/related; boundary=${boundary}` },
      body: Buffer.concat([Buffer.from(head), ...chunks, Buffer.from(`\r\n--${boundary}--`)]),
      expected: condition ? [412] : [],
    });
    return status !== 412;
  }

  async function get(key: string, range?: ByteRange): Promise<Uint8Array | undefined> {
    const headers = range && { range: rangeHeader(range) };
    const [status, bytes] = await call(`${objects}/${encodeURIComponent(key)}?alt=media`, {
      headers,
      expected: [404, 416],
    });
    // A missing bucket is a 404 too, and must not pass for an empty one.
    if (status === 404 && !bucketSeen) await call(`${objects}?maxResults=1`);
    bucketSeen = true;
    if (status === 404) return undefined;
    return status === 416 ? NO_BYTES : bytes.subarray(0, range?.length);
  }

  return {
    url,
    billed: true,
    ...retried(retry, put, get),
    list: (prefix, { after, limit = Infinity } = {}) =>
      gather(limit, async (wanted, pageToken) => {
        // `startOffset` includes the key that it names, so one more is asked for.
        const query = new URLSearchParams({
          prefix,
          maxResults: `${wanted + 1}`,
          fields: 'items(name,size),nextPageToken',
        });
        if (after) query.set('startOffset', after);
        if (pageToken) query.set('pageToken', pageToken);
        const [, body] = await retry(() => call(`${objects}?${query}`));
        const { items = [], nextPageToken }: Listing = JSON.parse(body.toString());
        const listed = items.map(({ name, size }) => ({ key: name, sizeBytes: Number(size ?? 0) }));
        return { items: listed.filter(({ key }) => key !== after), next: nextPageToken };
      }),
    async delete(keys) {
      const remove = (key: string): Promise<unknown> =>
        retry(() => call(`${objects}/${encodeURIComponent(key)}`, { method: 'DELETE', expected: [404] }));
      for (const group of groupsOf(keys, PARALLEL_DELETES)) await Promise.all(group.map(remove));
    },
  };
}

function judge(error: unknown): Verdict {
  if (!(error instanceof Refusal)) return 'passing';
  const { status, message } = error;
  if (status === 401) return { setup: 'the Google credentials were refused' };
  if (status === 403) return { setup: 'access denied; Wadi needs the role roles/storage.objectUser on the bucket' };
  if (status === 404) return { setup: 'the bucket does not exist; create it first' };
  return status === 409 || isPassingStatus(status) || message.includes('CRC32C') ? 'passing' : undefined;
}
