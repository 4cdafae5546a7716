import type { Buffer } from 'node:buffer';
import { allocate, giveBack, lend } from '../pool.ts';
import { asBuffer } from './bytes.ts';
import { DecodeError } from './reader.ts';

/** An unfinished frame is given room for at most this many times the bytes that have arrived. More room saves copying. */
export const Growth = { tight: 2, roomy: 16 } as const;
/** For less, it is better to read on into the next frame and copy. */
const MIN_SPACE_BYTES = 32 * 1024;
const PREFIX_BYTES = 4;

/** Cuts a byte stream into size-prefixed frames. Memory follows the bytes that arrived, not the size they claim. */
export class FrameSplitter {
  maxFrameBytes: number;
  growth: number;
  /** The bytes of an unfinished frame. */
  bufferedBytes = 0;
  private unfinished: Buffer | undefined;
  /** The size of the frame being gathered, or -1 while its prefix is. */
  private frameBytes = -1;

  constructor(maxFrameBytes: number, growth: number = Growth.tight) {
    this.maxFrameBytes = maxFrameBytes;
    this.growth = growth;
  }

  /** The memory that is set aside for what has not arrived. */
  get reservedBytes(): number {
    return (this.unfinished?.length ?? 0) - this.bufferedBytes;
  }

  /**
   * Hands on each frame that this chunk completes, without its prefix. Throws on an impossible size. A frame may be
   * given back to the pool.
   */
  push(chunk: Uint8Array, onFrame: (frame: Buffer) => void): void {
    const bytes = asBuffer(chunk);
    for (let at = 0; at < bytes.length; ) {
      const wanted = this.frameBytes < 0 ? PREFIX_BYTES : this.frameBytes;
      const piece = bytes.subarray(at, at + wanted - this.bufferedBytes);
      at += piece.length;
      const whole = piece.length === wanted ? piece : this.gather(piece, wanted);
      if (!whole) return;
      if (this.frameBytes < 0) this.frameBytes = this.checked(whole.readInt32BE());
      else {
        this.frameBytes = -1;
        onFrame(whole);
      }
    }
  }

  /** The place of an unfinished frame's next bytes, if many are missing. Those that are put there need no copy. */
  space(): Buffer | undefined {
    return this.reservedBytes >= MIN_SPACE_BYTES ? this.unfinished?.subarray(this.bufferedBytes) : undefined;
  }

  /** Copies a piece as it comes, so that its chunk is garbage while it is young and cheap to collect. */
  private gather(piece: Buffer, wanted: number): Buffer | undefined {
    const filled = this.bufferedBytes + piece.length;
    let room = this.unfinished;
    if (!room || room.length < filled) {
      const outgrown = room;
      let roomBytes = wanted;
      while (roomBytes > this.growth * filled) roomBytes = Math.ceil(roomBytes / this.growth);
      room = allocate(roomBytes);
      lend([room]);
      outgrown?.copy(room, 0, 0, this.bufferedBytes);
      if (outgrown) giveBack([outgrown]);
    }
    const isInPlace = piece.buffer === room.buffer && piece.byteOffset === room.byteOffset + this.bufferedBytes;
    if (!isInPlace) room.set(piece, this.bufferedBytes);
    const isWhole = filled === wanted;
    this.unfinished = isWhole ? undefined : room;
    this.bufferedBytes = isWhole ? 0 : filled;
    return isWhole ? room : undefined;
  }

  private checked(size: number): number {
    if (size > 0 && size <= this.maxFrameBytes) return size;
    throw new DecodeError(`a frame of ${size} bytes is outside the limit of 1 to ${this.maxFrameBytes}`);
  }
}
