/** Lays batches out in new objects, sorted as they are given, and indexes them. */

import pMap from 'p-map';
import type { Cluster } from '../cluster.ts';
import type { Extent } from '../log/extents.ts';
import { type Located, newBlobKey, SEGMENT_PREFIX, Tier, YOUNG_PREFIX } from '../log/objects.ts';
import { readBatchHeader } from '../records/batch.ts';
import type { Draft } from '../state/draft.ts';
import { ensure } from '../state/rows.ts';
import { policyOf } from '../topics/policy.ts';
import type { Topic } from '../topics/topics.ts';
import { isSwept } from './horizon.ts';

/** A Fetch reads whole extents, so this is the most that it reads in vain. */
const EXTENT_BYTES = 256 * 1024;
/** What one step of merging reads. With the copy that an upload may make, it fits a Worker. */
const STEP_BYTES = 24 * 1024 * 1024;
/** Where requests are billed and memory is not scarce, steps are this many times as large, and so cheaper by the byte. */
const BILLED_STEP_FACTOR = 4;
/** A step's objects go up side by side, in the time that one of them takes. */
const OBJECTS_PER_STEP = 3;
/** Retention goes by whole extents, so each covers only a small part of its time. */
const EXTENTS_PER_RETENTION = 10;
const MAX_PARALLEL_WRITES = 32;

export function stepBytesOf({ storage, settings }: Cluster): number {
  return STEP_BYTES * (storage.blobs.billed && !settings.lowMemory ? BILLED_STEP_FACTOR : 1);
}

/** Whole batches with their offsets in place. */
export interface Piece extends Pick<Extent, 'baseOffset' | 'endOffset' | 'maxTimestamp'> {
  bytes: Uint8Array;
}

interface NewObject {
  key: string;
  tier: number;
  recordsAt: 0;
  chunks: Uint8Array[];
  sizeBytes: number;
}

export class SegmentWriter {
  private readonly objects: NewObject[] = [];
  /** The object being filled, for each topic with segments; under -1, the pack. */
  private readonly filling = new Map<number, NewObject>();
  private readonly cluster: Cluster;

  constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  /** Adds consecutive pieces of one partition, to a segment or else to the pack. `refer` gives the extents their ids. */
  add(pieces: readonly Piece[], topic: Topic, isSegment: boolean): Located[] {
    const spanMs = Math.max(1000, policyOf(topic).retentionMs / EXTENTS_PER_RETENTION);
    const extents: Located[] = [];
    let startsAtMs = 0;
    for (const { baseOffset, endOffset, maxTimestamp, bytes } of pieces) {
      let extent = extents.at(-1);
      if (!extent || extent.sizeBytes + bytes.length > EXTENT_BYTES || maxTimestamp - startsAtMs > spanMs) {
        const object = this.objectFor(isSegment ? topic.number : undefined);
        extent = { baseOffset, endOffset, maxTimestamp, objectId: 0, position: object.sizeBytes, sizeBytes: 0, object };
        extents.push(extent);
        const first = readBatchHeader(bytes).maxTimestamp;
        startsAtMs = first < 0 ? maxTimestamp : first;
      }
      const object = extent.object as NewObject;
      object.chunks.push(bytes);
      object.sizeBytes += bytes.length;
      extent.sizeBytes += bytes.length;
      extent.endOffset = endOffset;
      extent.maxTimestamp = Math.max(extent.maxTimestamp, maxTimestamp);
    }
    return extents;
  }

  async store(): Promise<void> {
    const { blobs } = this.cluster.storage;
    await pMap(this.objects, ({ key, chunks }) => blobs.put(key, chunks), { concurrency: MAX_PARALLEL_WRITES });
  }

  /** Whether a draft may still begin to refer to the new objects (rule 6). */
  isCommittable(draft: Draft): boolean {
    return !this.objects.some(({ key }) => isSwept(draft, key));
  }

  /** New extents as they will be if this draft wins. */
  refer(draft: Draft, extents: readonly Located[]): Located[] {
    return extents.map((extent) => ({ ...extent, objectId: draft.log.refer(extent.object.key, extent.object.tier) }));
  }

  private objectFor(topicNumber: number | undefined): NewObject {
    const owner = topicNumber ?? -1;
    const fullBytes = stepBytesOf(this.cluster) / OBJECTS_PER_STEP;
    if ((this.filling.get(owner)?.sizeBytes ?? 0) >= fullBytes) this.filling.delete(owner);
    return ensure(this.filling, owner, () => {
      const { host, state } = this.cluster;
      const isPack = topicNumber === undefined;
      const key = newBlobKey(host, isPack ? YOUNG_PREFIX : SEGMENT_PREFIX, state.sequence, isPack ? 'pack' : 'segment');
      const object: NewObject = {
        key,
        tier: isPack ? Tier.pack : Tier.segment,
        recordsAt: 0,
        chunks: [],
        sizeBytes: 0,
      };
      this.objects.push(object);
      return object;
    });
  }
}
