/**
 * V8 lets 64 MB of dead buffers gather before it collects any, which is half of a Worker's memory. So work that goes
 * through many large buffers frees each one as soon as it is done with it.
 */
import { Buffer } from 'node:buffer';

const { navigator } = globalThis as { navigator?: { userAgent: string } };
export const IS_WORKER = navigator?.userAgent === 'Cloudflare-Workers';

/**
 * Frees the whole buffer behind each view, which nothing may use afterwards: every view of it becomes empty. In Node
 * it does nothing, since a socket there may still be sending from a buffer after its request was given up.
 */
export function release(views: readonly ArrayBufferView[]): void {
  for (const { buffer } of IS_WORKER ? views : []) {
    // A small one may be shared by many.
    if (buffer.byteLength > Buffer.poolSize)
      (buffer as ArrayBuffer & { transfer(length: number): unknown }).transfer(0);
  }
}
