/** S3, its directory buckets (S3 Express One Zone) and S3-compatible servers. */
import { Readable, type Writable } from 'node:stream';
import { crc32 } from 'node:zlib';
import {
  DeleteObjectsCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { type Chunks, collect, join, NO_BYTES, sizeOf } from '../../protocol/bytes.ts';
import { writeChunks } from '../../protocol/write-chunks.ts';
import type { BlobInfo, Blobs, ByteRange, Env } from '../ports.ts';
import { retried, retrier, type Verdict } from '../retry.ts';
import { checksumText, gather, groupsOf, PAGE_KEYS, rangeHeader, selectListed, sliced } from '../slices.ts';
import { type AwsError, awsSettings, judgeAws, statusOf } from './aws.ts';

/** TLS copies what it is given, so a large body is written a piece at a time, and is never in memory twice. */
const PIECE_BYTES = 512 * 1024;

const PASSING = new Set([
  'RequestTimeout',
  'BadDigest',
  'XAmzContentChecksumMismatch',
  'IncompleteBody',
  'InternalError',
  'SlowDown',
]);

export function s3Blobs(Bucket: string, env: Env): Blobs & { close(): void } {
  const endpoint = env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL || env.AWS_ENDPOINT;
  const isDirectory = Bucket.endsWith('--x-s3');
  const client = new S3Client({
    ...awsSettings(env, endpoint),
    forcePathStyle: Boolean(endpoint) && !isDirectory,
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    // `Expect: 100-continue` costs a round trip, and the SDK opens a new connection for it.
    expectContinueHeader: false,
    cacheMiddleware: true,
    // Or else it prints that it does not retry a stream, whenever one is refused. Retries are made here.
    logger: { debug: ignore, info: ignore, warn: ignore, error: ignore },
  });
  const takesChecksums = env.AWS_REQUEST_CHECKSUM_CALCULATION?.toLowerCase() !== 'when_required';
  client.middlewareStack.add(unsignedPayload, { step: 'build' });
  const url = `s3://${Bucket}/`;
  const retry = retrier(url, judge);

  async function put(Key: string, body: Chunks, ifAbsent: boolean): Promise<boolean> {
    const IfNoneMatch = ifAbsent ? '*' : undefined;
    const ContentLength = sizeOf(body);
    // Only a body that is not signed can be a stream.
    const Body = takesChecksums && ContentLength > PIECE_BYTES ? new Upload(body) : join(body);
    const ChecksumCRC32 = takesChecksums ? checksumText(crcOf(body)) : undefined;
    try {
      await client.send(new PutObjectCommand({ Bucket, Key, Body, ContentLength, IfNoneMatch, ChecksumCRC32 }));
      return true;
    } catch (error) {
      if (IfNoneMatch && statusOf(error) === 412) return false;
      throw error;
    }
  }

  async function get(Key: string, range?: ByteRange): Promise<Uint8Array | undefined> {
    const Range = range && rangeHeader(range);
    try {
      const { Body, ContentLength } = await client.send(new GetObjectCommand({ Bucket, Key, Range }));
      const bytes = ContentLength ? collect(Body as Readable, ContentLength) : Body?.transformToByteArray();
      return ((await bytes) ?? NO_BYTES).subarray(0, range?.length);
    } catch (error) {
      if ((error as Error).name === 'NoSuchKey') return undefined;
      if (statusOf(error) === 416) return NO_BYTES;
      throw error;
    }
  }

  function list(Prefix: string, StartAfter: string | undefined, limit: number): Promise<BlobInfo[]> {
    return gather(limit, async (MaxKeys, ContinuationToken) => {
      const input = { Bucket, Prefix, StartAfter, MaxKeys, ContinuationToken };
      const page = await retry(() => client.send(new ListObjectsV2Command(input)));
      const items = (page.Contents ?? []).map(({ Key = '', Size = 0 }) => ({ key: Key, sizeBytes: Size }));
      return { items, next: page.IsTruncated ? page.NextContinuationToken : undefined };
    });
  }

  async function deletePage(keys: string[]): Promise<void> {
    const Delete = { Objects: keys.map((Key) => ({ Key })), Quiet: true };
    const { Errors = [] } = await client.send(new DeleteObjectsCommand({ Bucket, Delete }));
    // A 200 can carry a failure for each key.
    const failure = Errors.find(({ Code }) => Code !== 'NoSuchKey');
    if (failure)
      throw Object.assign(new Error(`cannot delete ${failure.Key}: ${failure.Code}`), { name: failure.Code });
  }

  return {
    url,
    billed: true,
    ...retried(retry, put, get),
    async list(prefix, options = {}) {
      if (!isDirectory) return list(prefix, options.after || undefined, options.limit ?? Infinity);
      // A directory bucket lists only whole folders, from their start and in no order.
      const folder = prefix.slice(0, prefix.lastIndexOf('/') + 1);
      return selectListed(await list(folder, undefined, Infinity), prefix, options);
    },
    async delete(keys) {
      for (const page of groupsOf(keys, PAGE_KEYS)) await retry(() => deletePage(page));
    },
    close: () => client.destroy(),
  };
}

function ignore(): void {}

/** A stream that the SDK pipes to its request, and that writes many chunks with each system call and copies none. */
class Upload extends Readable {
  private readonly chunks: Chunks;

  constructor(chunks: Chunks) {
    super();
    this.chunks = chunks;
  }

  override pipe<To extends NodeJS.WritableStream>(to: To): To {
    const request = to as unknown as Writable;
    const sizeBytes = sizeOf(this.chunks);
    const writeFrom = (start: number): unknown => {
      if (start >= sizeBytes) return request.end();
      const chunks = sliced(this.chunks, start, start + PIECE_BYTES);
      const goOn = (error?: Error | null): unknown => error || writeFrom(start + PIECE_BYTES);
      return writeChunks(request, chunks, goOn);
    };
    writeFrom(0);
    return to;
  }
}

function crcOf(body: Chunks): number {
  // zlib starts again from 0 for an empty chunk that has no memory behind it.
  return body.reduce((crc, chunk) => (chunk.length > 0 ? crc32(chunk, crc) : crc), 0);
}

/** The server checks a body against its signed CRC, so signing a SHA-256 of it too would only burn CPU. */
function unsignedPayload<Args extends { input: object; request: unknown }, Result>(
  next: (args: Args) => Result,
): (args: Args) => Result {
  return (args) => {
    const { headers } = args.request as { headers: Record<string, string> };
    if (Reflect.get(args.input, 'ChecksumCRC32')) headers['x-amz-content-sha256'] = 'UNSIGNED-PAYLOAD';
    return next(args);
  };
}

function judge(error: unknown): Verdict {
  const { name, $response } = error as AwsError;
  // 409 is a conditional write that raced another.
  if (PASSING.has(name) || statusOf(error) === 409) return 'passing';
  switch (name) {
    case 'NoSuchBucket':
    case 'InvalidBucketName':
      return { setup: 'the bucket does not exist; create it first' };
    case 'AccessDenied':
    case 'AllAccessDisabled':
      return { setup: 'access denied; Wadi needs s3:GetObject, s3:PutObject, s3:DeleteObject and s3:ListBucket' };
    case 'PermanentRedirect':
    case 'AuthorizationHeaderMalformed':
      return { setup: `set AWS_REGION to ${$response?.headers?.['x-amz-bucket-region'] ?? "the bucket's region"}` };
    case 'NotImplemented':
      return { setup: 'the server lacks conditional writes (If-None-Match) or CRC32 checksums' };
    default:
      return judgeAws(error);
  }
}
