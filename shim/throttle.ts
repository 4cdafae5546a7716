/** Counts traffic against the quotas that a function names. As with Kafka's brokers, each shim counts for itself. */
import { LRUCache } from 'lru-cache';
import { type Charge, Measure } from '../core/bundle/format.ts';
import type { Api } from '../core/protocol/api.ts';
import { asBuffer, type Chunks, join, sizeOf } from '../core/protocol/bytes.ts';
import { type Shape, within } from '../core/protocol/field.ts';
import { decodeResponse, encodeResponse, SIZE_BYTES } from '../core/protocol/frames.ts';
import { Fetch } from '../core/protocol/messages/fetch.ts';
import { apiByKey } from '../core/protocol/messages/index.ts';
import { TokenBucket } from '../core/token-bucket.ts';
import type { Request } from './connection.ts';

const BURST_MS = 1000;
const MAX_BUCKETS = 50_000;
/** A longer debt stays, and throttles the next request too. */
const MAX_THROTTLE_MS = 5 * 60_000;
const HEADER_BYTES = SIZE_BYTES + 4;

/** A reply with its throttle time set, if its version has one. */
export function withThrottleTime(frame: Chunks, request: Request, throttleTimeMs: number): Chunks {
  const api = apiByKey(request.apiKey) as Api;
  const version = request.frame.readInt16BE(2);
  const field = (api.response.spec.fields as Shape).throttleTimeMs;
  if (frame.length === 0 || version > api.maxVersion || !within(field?.spec.versions, version)) return frame;
  // Its records are not to be copied, and the field comes first.
  if (api.key === Fetch.key) {
    asBuffer(frame[0]).writeInt32BE(throttleTimeMs, HEADER_BYTES + Number(version >= api.flexibleFrom));
    return frame;
  }
  const { correlationId, body } = decodeResponse(api, version, join(frame).subarray(SIZE_BYTES));
  return encodeResponse(api, { version, correlationId }, { ...(body as object), throttleTimeMs } as never);
}

export class Throttle {
  private readonly buckets = new LRUCache<string, { perSecond: number; bucket: TokenBucket }>({ max: MAX_BUCKETS });

  /** How long the client must now hold back. */
  charge(charges: readonly Charge[], request: Request, reply: Chunks, nowMs: number): number {
    let readyAtMs = nowMs;
    for (const { bucket: name, perSecond, measure, amount } of charges) {
      const kept = this.buckets.get(name);
      // A debt from a lower quota must not outlast it.
      const bucket = kept?.perSecond === perSecond ? kept.bucket : new TokenBucket(BURST_MS);
      if (bucket !== kept?.bucket) this.buckets.set(name, { perSecond, bucket });
      const bytes = measure === Measure.requestBytes ? request.frame.length : sizeOf(reply);
      bucket.spend(((measure === Measure.amount ? amount : bytes) * 1000) / perSecond, nowMs);
      readyAtMs = Math.max(readyAtMs, bucket.readyAtMs);
    }
    return Math.min(MAX_THROTTLE_MS, Math.floor(readyAtMs - nowMs));
  }
}
