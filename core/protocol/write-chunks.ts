import type { Writable } from 'node:stream';
import type { Chunks } from './bytes.ts';

/** Writes some chunks with one system call, and copies none. `onWritten` follows the last of them. */
export function writeChunks(stream: Writable, chunks: Chunks, onWritten?: (error?: Error | null) => void): void {
  stream.cork();
  for (const [at, chunk] of chunks.entries()) stream.write(chunk, at === chunks.length - 1 ? onWritten : undefined);
  stream.uncork();
}
