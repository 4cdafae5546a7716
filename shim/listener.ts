/** Accepts TCP or TLS connections, and hands each to whoever serves it. */

import { Buffer } from 'node:buffer';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import type { TlsOptions } from 'node:tls';
import type { Address } from '../core/protocol/address.ts';
import { type Chunks, sizeOf } from '../core/protocol/bytes.ts';
import { writeChunks } from '../core/protocol/write-chunks.ts';
import type { Link } from './connection.ts';
import { readDirectly } from './direct-reads.ts';
import { handshaker } from './handshakes.ts';
import type { Client } from './shim.ts';

export interface Listener {
  /** With the port that was chosen, if 0 was asked for. */
  readonly address: Address;
  /** Accepts no more. Connections that are open stay so. */
  close(): void;
}

/** Chunks that average less are cheaper to copy together than to write one by one. */
const GATHER_BELOW_BYTES = 4096;
/** How long a client has to read what is left for it when its connection is closed. */
const LINGER_MS = 5000;
/** Below a load balancer's idle time, and it finds clients that vanished. */
const KEEP_ALIVE_MS = 60_000;
const BACKLOG = 4096;
const HANDSHAKE_TIMEOUT_MS = 10_000;
const SOCKET_OPTIONS = { noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS };

export interface ListenOptions {
  tls?: TlsOptions;
  handshakeTimeoutMs?: number;
  maxPerAddress?: number;
  /** For clients that have a `space`. A connection that is paused then learns of its end only once it is resumed. */
  readsDirectly?: boolean;
}

/** For a socket's errors: 'close' follows, and there is nothing more to do about a client that went away. */
function ignore(): void {}

function write(socket: Socket, chunks: Chunks, onSent?: () => void): boolean {
  const sizeBytes = sizeOf(chunks);
  const written = onSent && ((error?: Error | null) => error || onSent());
  if (chunks.length === 1) socket.write(chunks[0], written);
  else if (sizeBytes < chunks.length * GATHER_BELOW_BYTES) socket.write(Buffer.concat(chunks, sizeBytes), written);
  else writeChunks(socket, chunks, written);
  return !socket.writableNeedDrain;
}

function addressOf(socket: Socket): string {
  return socket.remoteAddress?.replace(/^::ffff:/, '') ?? '';
}

function attach(socket: Socket, accept: (link: Link) => Client, certificate?: string): Client {
  const client = accept({
    address: addressOf(socket),
    certificate,
    write: (chunks, onSent) => write(socket, chunks, onSent),
    pause: () => socket.pause(),
    resume: () => socket.resume(),
    close() {
      if (socket.bytesWritten === 0) return void socket.destroy();
      // Closing with bytes unread would reset the connection, and the client might lose its last replies.
      socket.end().resume();
      setTimeout(() => socket.destroy(), LINGER_MS).unref();
    },
  });
  socket.on('drain', client.drained).on('close', client.closed).on('error', ignore);
  return client;
}

/** Starts any server, and says plainly why if it cannot. */
export async function bind(server: Server, { host, port }: Address): Promise<Address> {
  try {
    await once(server.listen({ host, port, backlog: BACKLOG }), 'listening');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    throw new Error(`cannot listen on ${host}:${port}: ${code === 'EADDRINUSE' ? 'the port is in use' : message}`);
  }
  return { host, port: (server.address() as AddressInfo).port };
}

/** Gives what counts a new connection, and closes it if its address has too many. That says whether it stays. */
function limitPerAddress(max: number | undefined): (socket: Socket) => boolean {
  if (!max) return () => true;
  const counts = new Map<string, number>();
  const count = (address: string, more: number): number => {
    const sum = (counts.get(address) ?? 0) + more;
    if (sum > 0) counts.set(address, sum);
    else counts.delete(address);
    return sum;
  };
  return (socket) => {
    const address = addressOf(socket);
    socket.once('close', () => count(address, -1));
    if (count(address, 1) > max) socket.destroy();
    return !socket.destroyed;
  };
}

export async function listen(
  address: Address,
  accept: (link: Link) => Client,
  { tls, handshakeTimeoutMs = HANDSHAKE_TIMEOUT_MS, maxPerAddress, readsDirectly }: ListenOptions = {},
): Promise<Listener> {
  const stays = limitPerAddress(maxPerAddress);
  const serve = (socket: Socket, subject?: string): void =>
    void socket.on('data', attach(socket, accept, subject).received);
  const begin = tls ? handshaker(tls, handshakeTimeoutMs, serve) : serve;
  const isDirect = readsDirectly && !tls;
  const server = createServer({ ...SOCKET_OPTIONS, pauseOnConnect: isDirect }, (accepted) => {
    if (isDirect) readDirectly(accepted, (socket) => (stays(socket) ? attach(socket, accept) : undefined));
    else if (stays(accepted)) begin(accepted);
  });
  const bound = await bind(server, address);
  // Running out of file descriptors loses the connection that was being accepted, and no other.
  server.on('error', () => {});
  return { address: bound, close: () => server.close() };
}
