/**
 * Reads a plain TCP connection straight into the frame that is arriving. Node's usual way, a new 64 KiB buffer for each
 * read, costs a copy, many times the system calls, and the garbage that sets off collections of the whole heap.
 */
import { Buffer } from 'node:buffer';
import { Socket, type SocketConstructorOpts } from 'node:net';

export interface Reader {
  received(chunk: Uint8Array): void;
  /** Where the next bytes may be put, before `received` is given them there. */
  space?(): Uint8Array | undefined;
}

/** For all connections, since each read is dealt with before the next. */
const SCRATCH = Buffer.allocUnsafeSlow(64 * 1024);

/**
 * Takes over a connection that was accepted paused. A server cannot be asked for sockets with `onread`, so the handle
 * moves to a new one. Nothing is read before the next turn of the event loop.
 */
export function readDirectly(accepted: Socket, open: (socket: Socket) => Reader | undefined): void {
  const owner = accepted as Socket & { _handle: unknown };
  let reader: Reader | undefined;
  const onread = {
    buffer: (): Uint8Array => reader?.space?.() ?? SCRATCH,
    callback(sizeBytes: number, buffer: Uint8Array): boolean {
      const chunk = buffer.subarray(0, sizeBytes);
      reader?.received(buffer === SCRATCH ? Buffer.from(chunk) : chunk);
      return true;
    },
  };
  const socket = new Socket({ handle: owner._handle, onread } as SocketConstructorOpts);
  owner._handle = null;
  accepted.destroy();
  reader = open(socket);
}
