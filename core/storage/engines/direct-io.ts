/**
 * Moves large runs of bytes between memory and a Linux disk without the page cache. Every write is flushed at once and
 * the shim holds the tail of the log, so that cache gains little, and filling it took half of a broker's CPU time.
 */
import { Buffer } from 'node:buffer';
import fs from 'node:fs';
import { promisify } from 'node:util';
import { allocate } from '../../pool.ts';
import { type Chunks, copyInto } from '../../protocol/bytes.ts';
import type { ByteRange } from '../ports.ts';
import { sliced } from '../slices.ts';

/** Positions, lengths and memory must all be multiples of the disk's block, which this is. */
const BLOCK_BYTES = 4096;
const BUFFER_BYTES = 2 * 1024 * 1024;
/** Of Node's four threads for files, one is always left for the other direction. */
const BUFFER_COUNT = 3;

const read = promisify(fs.read);
const write = promisify(fs.write);

/** Lends buffers, first come first served. Memory that may be resized always starts at a page's edge. */
function lender(): <Result>(use: (buffer: Buffer) => Promise<Result>) => Promise<Result> {
  const free: Buffer[] = [];
  const waiting: ((buffer: Buffer) => void)[] = [];
  let count = 0;
  const take = (): Buffer | Promise<Buffer> => {
    if (count === BUFFER_COUNT) return new Promise((resolve) => waiting.push(resolve));
    const memory = new ArrayBuffer(BUFFER_BYTES, { maxByteLength: BUFFER_BYTES });
    count++;
    return Buffer.from(memory, 0, BUFFER_BYTES);
  };
  return async (use) => {
    const buffer = free.pop() ?? (await take());
    try {
      return await use(buffer);
    } finally {
      const next = waiting.shift();
      if (next) next(buffer);
      else free.push(buffer);
    }
  };
}

const forReading = lender();
const forWriting = lender();

function floored(bytes: number): number {
  return bytes - (bytes % BLOCK_BYTES);
}

/** Gives `otherwise` where the system or the file system has no direct I/O. */
async function direct<Result>(
  path: string,
  access: number,
  otherwise: Result,
  work: (descriptor: number) => Promise<Result>,
): Promise<Result> {
  if (!fs.constants.O_DIRECT) return otherwise;
  let descriptor: number | undefined;
  try {
    descriptor = fs.openSync(path, access | fs.constants.O_DIRECT);
    return await work(descriptor);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EINVAL') return otherwise;
    throw error;
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}

/** Writes whole blocks of `body` at the start of a file, and returns how many bytes that was. The rest is the caller's. */
export function writeDirect(path: string, body: Chunks): Promise<number> {
  return direct(path, fs.constants.O_WRONLY, 0, async (descriptor) => {
    let written = 0;
    for (let isWhole = true; isWhole; ) {
      const count = await forWriting(async (buffer) => {
        const filled = copyInto(buffer, sliced(body, written, written + BUFFER_BYTES));
        return filled < BLOCK_BYTES ? 0 : (await write(descriptor, buffer, 0, floored(filled), written)).bytesWritten;
      });
      written += count;
      isWhole = count === BUFFER_BYTES;
    }
    return written;
  });
}

/** A range of a file, cut short at its end. Undefined when it must be read in the ordinary way. */
export function readDirect(path: string, { offset, length }: ByteRange): Promise<Uint8Array | undefined> {
  return direct(path, fs.constants.O_RDONLY, undefined, async (descriptor) => {
    const end = Math.min(offset + length, fs.fstatSync(descriptor).size);
    const bytes = allocate(Math.max(0, end - offset));
    const parts: Promise<boolean>[] = [];
    for (let start = floored(offset); start < end; start += BUFFER_BYTES) {
      const wanted = Math.min(BUFFER_BYTES, end - start);
      const part = async (buffer: Buffer): Promise<boolean> => {
        const { bytesRead } = await read(descriptor, buffer, 0, floored(wanted + BLOCK_BYTES - 1), start);
        buffer.copy(bytes, Math.max(0, start - offset), Math.max(0, offset - start), wanted);
        return bytesRead >= wanted;
      };
      parts.push(forReading(part));
    }
    // The descriptor must outlive every read, even after one has failed.
    await Promise.allSettled(parts);
    return (await Promise.all(parts)).every(Boolean) ? bytes : undefined;
  });
}
