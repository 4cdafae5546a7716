/**
 * The batches that this shim committed last. A function answers a Fetch for them with holes, which the shim fills,
 * so consumers at the tail cost no store request, and their bytes never cross to the function and back.
 */
import type { HeldBatch, Outcome } from '../core/bundle/format.ts';
import type { Chunks } from '../core/protocol/bytes.ts';
import { stampBatch } from '../core/records/batch.ts';
import type { Connection, Request } from './connection.ts';

const MAX_BYTES = 64 * 1024 * 1024;
const MAX_OBJECTS = 512;
/** What a batch costs in memory besides its bytes. */
const BATCH_OVERHEAD_BYTES = 256;
/** Holding makes the collector work harder, so it ends once every consumer has left, or has not asked for this long. */
const UNWANTED_AFTER_MS = 60_000;

interface HeldObject {
  batches: Map<number, Uint8Array>;
  sizeBytes: number;
}

/** What was held at some moment. It stays whole for the call that it was taken for. */
export type Snapshot = ReadonlyMap<number, HeldObject>;

export class Held {
  /** When each consumer last sent a Fetch, oldest first. */
  private readonly askers = new Map<Connection, number>();
  private readonly objects = new Map<number, HeldObject>();
  private sizeBytes = 0;
  private taken: Snapshot | undefined;

  fetched({ connection, receivedAtMs }: Request): void {
    this.askers.delete(connection);
    this.askers.set(connection, receivedAtMs);
    this.forgetAskers(receivedAtMs);
  }

  isWanted(nowMs: number): boolean {
    this.forgetAskers(nowMs);
    return this.askers.size > 0;
  }

  snapshot(): Snapshot {
    this.taken ??= new Map(this.objects);
    return this.taken;
  }

  hold(batches: readonly HeldBatch[], requests: readonly Request[], nowMs: number): void {
    for (const { objectId, position, baseOffset, request, frameAt, sizeBytes, bytes } of batches) {
      const batch = request < 0 ? bytes : requests[request].frame.subarray(frameAt, frameAt + sizeBytes);
      stampBatch(batch, baseOffset);
      const object = this.objects.get(objectId) ?? { batches: new Map(), sizeBytes: 0 };
      this.objects.set(objectId, object);
      object.batches.set(position, batch);
      object.sizeBytes += sizeBytes + BATCH_OVERHEAD_BYTES;
      this.sizeBytes += sizeBytes + BATCH_OVERHEAD_BYTES;
    }
    for (const [id, { sizeBytes }] of this.objects) {
      if (this.sizeBytes <= MAX_BYTES && this.objects.size <= MAX_OBJECTS && this.isWanted(nowMs)) break;
      this.objects.delete(id);
      this.sizeBytes -= sizeBytes;
    }
    this.taken = undefined;
  }

  /** Up to the first that is still there. */
  private forgetAskers(nowMs: number): void {
    for (const [connection, atMs] of this.askers) {
      if (!connection.isClosed && nowMs - atMs < UNWANTED_AFTER_MS) return;
      this.askers.delete(connection);
    }
  }
}

/** An outcome's frame with its holes filled. */
export function filled({ frame, holes }: Outcome, held: Snapshot): Chunks {
  if (holes.length === 0) return frame;
  const whole: Uint8Array[] = [];
  let next = 0;
  let chunkAt = 0;
  for (const chunk of frame) {
    let done = 0;
    for (; next < holes.length && holes[next].at <= chunkAt + chunk.length; next++) {
      const { at, objectId, position } = holes[next];
      const batch = held.get(objectId)?.batches.get(position);
      if (!batch) throw new Error(`a reply refers to a batch of object ${objectId} that is not held`);
      if (at - chunkAt > done) whole.push(chunk.subarray(done, at - chunkAt));
      done = at - chunkAt;
      whole.push(batch);
    }
    if (done < chunk.length) whole.push(chunk.subarray(done));
    chunkAt += chunk.length;
  }
  return whole;
}
