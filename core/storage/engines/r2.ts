/** An R2 bucket, through a Worker's binding. */
import { messageOf } from '../../host.ts';
import { type Chunks, join, NO_BYTES } from '../../protocol/bytes.ts';
import { release } from '../../release.ts';
import type { Blobs, ByteRange } from '../ports.ts';
import { retried, retrier, type Verdict } from '../retry.ts';
import { gather, groupsOf, PAGE_KEYS } from '../slices.ts';

/** The part of Cloudflare's `R2Bucket` that the engine uses. */
export interface R2Binding {
  head(key: string): Promise<{ size: number } | null>;
  get(key: string, options: { range?: ByteRange }): Promise<{ arrayBuffer(): Promise<ArrayBuffer> } | null>;
  put(key: string, body: Uint8Array, options?: { onlyIf: Headers }): Promise<object | null>;
  list(options: { prefix: string; limit: number; startAfter?: string; cursor?: string }): Promise<{
    objects: { key: string; size: number }[];
    truncated: boolean;
    cursor?: string;
  }>;
  delete(keys: string[]): Promise<void>;
}

/** A binding does not know its bucket's name, so `bucketName` tells what outside readers call it. */
export function r2Blobs(bucket: R2Binding, bucketName: string): Blobs {
  const url = `s3://${bucketName}/`;
  const retry = retrier(url, judge);

  async function put(key: string, body: Chunks, ifAbsent: boolean): Promise<boolean> {
    const options = ifAbsent ? { onlyIf: new Headers({ 'if-none-match': '*' }) } : undefined;
    const whole = join(body);
    const object = await bucket.put(key, whole, options);
    // Tables' files only: on miniflare, freeing the log's large writes too went with a rare stall of Produce.
    if (body.length > 1 && key.endsWith('.parquet')) release([whole]);
    return object !== null;
  }

  async function get(key: string, range?: ByteRange): Promise<Uint8Array | undefined> {
    // R2 refuses an empty range.
    const asked = range && { offset: range.offset, length: Math.min(Math.max(range.length, 1), 2 ** 32) };
    try {
      const object = await bucket.get(key, { range: asked });
      return object ? new Uint8Array(await object.arrayBuffer()).subarray(0, range?.length) : undefined;
    } catch (error) {
      // A range that starts at the end is an error, whose code differs between R2 and its emulator.
      const object = range && (await bucket.head(key));
      if (object && object.size <= range.offset) return NO_BYTES;
      throw error;
    }
  }

  return {
    url,
    billed: true,
    ...retried(retry, put, get),
    list: (prefix, { after, limit = Infinity } = {}) =>
      gather(limit, async (wanted, cursor) => {
        const start = cursor ? { cursor } : { startAfter: after || undefined };
        const page = await retry(() => bucket.list({ prefix, limit: wanted, ...start }));
        const items = page.objects.map(({ key, size }) => ({ key, sizeBytes: size }));
        return { items, next: page.truncated ? page.cursor : undefined };
      }),
    async delete(keys) {
      for (const page of groupsOf(keys, PAGE_KEYS)) await retry(() => bucket.delete(page));
    },
  };
}

/** A binding's errors give their code only at the end of the message. */
function codeOf(error: unknown): number {
  return Number(/\((\d+)\)$/.exec(messageOf(error))?.[1]);
}

function judge(error: unknown): Verdict {
  switch (codeOf(error)) {
    case 10006:
      return { setup: 'the bucket does not exist; create it first' };
    case 10002:
    case 10003:
    case 10042:
      return { setup: 'the account may not use this R2 bucket' };
    // Too large, or not a valid name.
    case 100100:
    case 10020:
      return undefined;
    default:
      return 'passing';
  }
}
