/**
 * A Produce request that is larger than a call should be is divided, by partitions, into requests that follow each other,
 * and their replies are joined again. Kafka promises nothing across the partitions of a request, so no client can tell.
 * Undivided, it would go through blobs at three times the cost, and might not fit a Worker at all.
 */
import type { Buffer } from 'node:buffer';
import { lend } from '../core/pool.ts';
import type { RequestOf, ResponseOf } from '../core/protocol/api.ts';
import { type Chunks, join, joinPooled, sizeOf } from '../core/protocol/bytes.ts';
import {
  decodeResponse,
  encodeRequest,
  encodeResponse,
  type RequestHeader,
  readRequestBody,
  readRequestHeader,
  SIZE_BYTES,
} from '../core/protocol/frames.ts';
import { Produce } from '../core/protocol/messages/produce.ts';
import { DecodeError, Reader } from '../core/protocol/reader.ts';

/** Far more partitions than a request has. This bounds the time for which one holds up the shim. */
const MAX_ELEMENTS = 100_000;

type Body = RequestOf<typeof Produce>;
type Response = ResponseOf<typeof Produce>;

function shares({ topicData }: Body, maxBytes: number): Body['topicData'][] {
  const all: Body['topicData'][] = [[]];
  let bytes = 0;
  for (const topic of topicData) {
    let part: typeof topic | undefined;
    for (const partition of topic.partitionData) {
      const sizeBytes = partition.records?.length ?? 0;
      if (bytes > 0 && bytes + sizeBytes > maxBytes) {
        all.push([]);
        bytes = 0;
        part = undefined;
      }
      if (!part) {
        part = { ...topic, partitionData: [] };
        all[all.length - 1].push(part);
      }
      part.partitionData.push(partition);
      bytes += sizeBytes;
    }
  }
  return all;
}

export class Divided {
  private readonly header: RequestHeader;
  private readonly responses: Response['responses'] = [];
  private throttleTimeMs = 0;
  private unansweredCount: number;

  private constructor(header: RequestHeader, count: number) {
    this.header = header;
    this.unansweredCount = count;
  }

  /** Undefined for a request that cannot be divided. What is wrong with a malformed one is the function's to say. */
  static of(frame: Buffer, maxBytes: number): { divided: Divided; frames: Buffer[] } | undefined {
    try {
      const reader = new Reader(frame, MAX_ELEMENTS);
      const header = readRequestHeader(reader);
      if (header.version < Produce.minVersion || header.version > Produce.maxVersion) return undefined;
      const body = readRequestBody(Produce, header.version, reader);
      const parts = shares(body, maxBytes);
      if (parts.length === 1) return undefined;
      const frameOf = (topicData: Body['topicData']): Buffer => {
        const frame = joinPooled(encodeRequest(Produce, header, { ...body, topicData })).subarray(SIZE_BYTES);
        lend([frame]);
        return frame;
      };
      return { divided: new Divided(header, parts.length), frames: parts.map(frameOf) };
    } catch (error) {
      if (error instanceof DecodeError) return undefined;
      throw error;
    }
  }

  /** Takes the reply to the next part. Gives nothing until the last, and then the whole reply. */
  take(reply: Chunks): Chunks {
    if (sizeOf(reply) === 0) return [];
    const { responses, throttleTimeMs } = decodeResponse(
      Produce,
      this.header.version,
      join(reply).subarray(SIZE_BYTES),
    ).body;
    this.throttleTimeMs = Math.max(this.throttleTimeMs, throttleTimeMs);
    for (const topic of responses) {
      const last = this.responses.at(-1);
      if (last?.name !== topic.name || last.topicId !== topic.topicId) this.responses.push(topic);
      else for (const partition of topic.partitionResponses) last.partitionResponses.push(partition);
    }
    if (--this.unansweredCount > 0) return [];
    return encodeResponse(Produce, this.header, { responses: this.responses, throttleTimeMs: this.throttleTimeMs });
  }
}
