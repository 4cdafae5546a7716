/**
 * Serves batches as they were produced. There are no fetch sessions, because a function keeps nothing: every reply
 * has session id 0, which tells a client to go on sending whole requests.
 */

import { boundsOf, readOffsetsTopic } from '../groups/offsets-topic.ts';
import { loadExtents } from '../log/load.ts';
import type { Located } from '../log/objects.ts';
import { isHeldIn, type Plan, planReads, type Want } from '../log/plan.ts';
import { wantedPart } from '../log/read.ts';
import { giveBack } from '../pool.ts';
import type { RequestOf, ResponseInit } from '../protocol/api.ts';
import { bytesOf, join, NO_BYTES } from '../protocol/bytes.ts';
import { ErrorCode } from '../protocol/errors.ts';
import { Fetch } from '../protocol/messages/fetch.ts';
import type { Hole } from '../protocol/writer.ts';
import { callerLimit, QuotaKey } from '../security/quotas.ts';
import { isInternal } from '../topics/topics.ts';
import { type Context, withPartition } from './context.ts';
import { handler, wait } from './handler.ts';

type Request = RequestOf<typeof Fetch>;
type TopicResult = NonNullable<ResponseInit<typeof Fetch>['responses']>[number];
type Writable<T> = { -readonly [K in keyof T]: T[K] };
type PartitionResult = Writable<NonNullable<TopicResult['partitions']>[number]>;

/** A batch that the shim holds, and will put into the reply itself. */
export interface HeldHole extends Hole {
  objectId: number;
  position: number;
}

export const READ_COMMITTED = 1;
/** A bucket's latency wants large replies. From a disk, smaller ones let broker and client work side by side. */
const MAX_FETCH_BYTES = { billed: 55 * 1024 * 1024, local: 16 * 1024 * 1024 };
/** Records that are made for a reply take the function's time and memory. */
const MAX_MADE_BYTES = 1024 * 1024;

/** A reader of more partitions asks for enough at once as it is. */
const MAX_AHEAD_PARTITIONS = 8;

interface Survey {
  responses: TopicResult[];
  /** The partitions that have something to read, each with its place in the response. */
  wants: Map<Want, PartitionResult>;
  /** The size of the offsets topic's records, which need no plan and are in the response already. */
  madeBytes: number;
  hasErrors: boolean;
}

function survey(request: Request, context: Context): Survey {
  const found: Survey = { responses: [], wants: new Map(), madeBytes: 0, hasErrors: false };
  const readsCommitted = request.isolationLevel === READ_COMMITTED;
  const fail = (partitionIndex: number, errorCode: number): PartitionResult => {
    found.hasErrors = true;
    const isOfLog = errorCode === ErrorCode.OFFSET_OUT_OF_RANGE || errorCode === ErrorCode.UNKNOWN_LEADER_EPOCH;
    return {
      partitionIndex,
      errorCode,
      highWatermark: -1n,
      abortedTransactions: isOfLog ? null : [],
      records: NO_BYTES,
    };
  };
  found.responses = request.topics.map(({ topic: name, topicId, partitions }) => {
    const named = context.topic({ name, topicId }, 'Read');
    const results = partitions.map(
      ({ partition: partitionIndex, currentLeaderEpoch, fetchOffset, partitionMaxBytes }) => {
        const topic = withPartition(named, partitionIndex, Math.max(-1, currentLeaderEpoch));
        if (typeof topic === 'number') return fail(partitionIndex, topic);
        const partition = boundsOf(context.draft, topic, partitionIndex);
        const { startOffset, endOffset, stableOffset } = partition;
        const fromOffset = Number(fetchOffset);
        if (fromOffset < startOffset || fromOffset > endOffset)
          return fail(partitionIndex, ErrorCode.OFFSET_OUT_OF_RANGE);
        const result: PartitionResult = {
          partitionIndex,
          highWatermark: BigInt(endOffset),
          lastStableOffset: BigInt(stableOffset),
          logStartOffset: BigInt(startOffset),
          abortedTransactions: readsCommitted ? [] : null,
          records: NO_BYTES,
        };
        const untilOffset = readsCommitted ? stableOffset : endOffset;
        if (fromOffset >= untilOffset) return result;
        if (!isInternal(topic)) {
          found.wants.set({ partition, fromOffset, untilOffset, maxBytes: partitionMaxBytes }, result);
        } else if (found.madeBytes === 0) {
          const maxBytes = Math.min(partitionMaxBytes, request.maxBytes, MAX_MADE_BYTES);
          const made = join(readOffsetsTopic(context.draft, fromOffset, maxBytes));
          result.records = made;
          found.madeBytes = made.length;
        }
        return result;
      },
    );
    return { topic: name, topicId, partitions: results };
  });
  return found;
}

/** Returns the buffers that it loaded for this reply. */
async function fill(
  plans: Plan[],
  { wants }: Survey,
  held: ReadonlySet<number>,
  context: Context,
): Promise<Uint8Array[]> {
  const isHeld = (extent: Located): boolean => isHeldIn(held, extent);
  const { cluster } = context;
  const stored = plans.flatMap(({ extents }) => extents.filter((extent) => !isHeld(extent)));
  const ahead = plans.flatMap((plan) => plan.ahead);
  const loaded = await (cluster.prefetcher?.load(stored, ahead) ?? loadExtents(cluster, stored, ahead));
  let isFirst = true;
  for (const { want, extents, aborted } of plans) {
    const result = wants.get(want) as PartitionResult;
    result.records = extents.map((extent): Uint8Array | HeldHole => {
      if (isHeld(extent)) return { length: extent.sizeBytes, objectId: extent.objectId, position: extent.position };
      return wantedPart(loaded.get(extent) as Uint8Array, extent, want, isFirst);
    });
    if (extents.length > 0) isFirst = false;
    result.abortedTransactions &&= aborted.map(({ producerId, firstOffset }) => ({
      producerId: BigInt(producerId),
      firstOffset: BigInt(firstOffset),
    }));
  }
  return stored.map((extent) => loaded.get(extent) as Uint8Array);
}

export const fetch = handler(Fetch, {
  mayLag: true,

  async read(request, context) {
    if (request.sessionEpoch > 0) return { errorCode: ErrorCode.FETCH_SESSION_ID_NOT_FOUND };
    let found = survey(request, context);
    if (found.hasErrors) {
      await context.refresh();
      found = survey(request, context);
    }
    const { responses, wants, madeBytes, hasErrors } = found;
    const { call, waitedMs } = context.asking;
    const patienceMs =
      hasErrors || request.minBytes <= 0 || responses.length === 0 ? 0 : Math.max(0, request.maxWaitMs);
    if (wants.size === 0 && madeBytes === 0) {
      if (!hasErrors) context.lease(patienceMs);
      return patienceMs > waitedMs ? wait(patienceMs - waitedMs, { response: { responses } }) : { responses };
    }

    const { storage, readAhead, prefetcher } = context.cluster;
    const held = new Set(call.held);
    const limits = {
      // At most a second's quota, so that the client is held back often and briefly.
      maxBytes: Math.min(
        request.maxBytes - madeBytes,
        callerLimit(context, QuotaKey.fetch)?.perSecond ?? request.maxBytes,
        MAX_FETCH_BYTES[storage.blobs.billed ? 'billed' : 'local'],
      ),
      maxLoadBytes: call.maxReplyBytes / call.requests.length,
      aheadBytes: wants.size > MAX_AHEAD_PARTITIONS ? 0 : readAhead.maxSize / 2 / call.requests.length,
      held,
    };
    const plans = await planReads(context.cluster, context.draft.state.log, [...wants.keys()], limits);
    const plannedBytes = madeBytes + bytesOf(plans.flatMap(({ extents }) => extents));
    const isEnough = plannedBytes >= request.minBytes || plans.some(({ hasMore }) => hasMore);
    if (!isEnough && patienceMs > waitedMs) return wait(patienceMs - waitedMs, {});
    // A bucket is slow, so its next load cannot start too soon. A disk's would only take turns with sending this reply.
    if (storage.blobs.billed) prefetcher?.follow(plans, limits);
    const loaded = await fill(plans, found, held, context);
    context.onSent = () => {
      giveBack(loaded);
      if (!storage.blobs.billed) prefetcher?.follow(plans, limits);
    };
    return { responses };
  },
});
