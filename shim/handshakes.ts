/**
 * Turns TCP connections into TLS ones, in bounded time and number, and in little memory.
 *
 * Node sizes a TLS connection's input buffer by its first read, and keeps it. From the network that is 64 KiB, more
 * than all the rest of the connection. From bytes that the TCP socket already holds it is 1 KiB, and 16 KiB more once
 * that has been filled.
 */

import { Socket } from 'node:net';
import { createServer, type TlsOptions } from 'node:tls';
import { subjectOf } from './tls.ts';

/** Past this many unfinished handshakes, the oldest makes way. */
const MAX_HANDSHAKES = 4096;
/** So many connections at a time get the large buffer, which saves a busy one 0.1 ms of system calls for each MB. */
export const MAX_LARGE_BUFFERS = 256;
/** Too little to fill the small buffer, as a hello with a post-quantum key would. */
const PIECE_BYTES = 1000;

/** A client may use one port for several of this host's addresses at once. */
function endsOf({ remoteAddress, remotePort, localAddress, localPort }: Socket): string {
  return `${remoteAddress} ${remotePort} ${localAddress} ${localPort}`;
}

function readPiece(this: Socket, sizeBytes = Math.min(this.readableLength, PIECE_BYTES)): unknown {
  return Socket.prototype.read.call(this, sizeBytes);
}

function destroy(this: Socket): void {
  this.destroy();
}

/** Gives what takes each new TCP connection. `serve` gets those that succeed, with their certificate's subject. */
export function handshaker(
  tls: TlsOptions,
  timeoutMs: number,
  serve: (socket: Socket, subject: string) => void,
): (socket: Socket) => void {
  /** Oldest first. Node does not say which TCP socket a TLS one has come from, but their ends are the same. */
  const unfinished = new Map<string, { socket: Socket; forget(): void }>();
  let largeCount = 0;
  const server = createServer(tls, (socket) => {
    unfinished.get(endsOf(socket))?.forget();
    socket.disableRenegotiation();
    const subject = subjectOf(socket);
    if (subject === undefined) socket.destroy();
    else serve(socket, subject);
  });

  function watch(socket: Socket): void {
    const ends = endsOf(socket);
    // Node's own timeout starts again with every byte.
    const timer = setTimeout(() => socket.destroy(), timeoutMs).unref();
    const forget = (): void => {
      clearTimeout(timer);
      socket.off('close', forget);
      if (unfinished.get(ends)?.socket === socket) unfinished.delete(ends);
    };
    unfinished.set(ends, { socket, forget });
    socket.on('close', forget).on('error', destroy);
    if (unfinished.size <= MAX_HANDSHAKES) return;
    const [oldest] = unfinished.values();
    oldest.forget();
    oldest.socket.destroy();
  }

  function beginSmall(this: Socket): void {
    // The client has gone without a word.
    if (this.readableLength === 0) return void this.destroy();
    this.read = readPiece;
    server.emit('connection', this);
  }

  return (socket) => {
    watch(socket);
    if (largeCount === MAX_LARGE_BUFFERS) return void socket.once('readable', beginSmall);
    largeCount++;
    socket.once('close', () => largeCount--);
    server.emit('connection', socket);
  };
}
