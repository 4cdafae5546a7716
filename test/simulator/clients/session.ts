/** One connection as a Kafka client keeps it: requests are pipelined, and a slow answer closes it. */
import { Buffer } from 'node:buffer';
import type { Api, RequestInit, ResponseOf } from '../../../core/protocol/api.ts';
import { decodeResponse, encodeRequest } from '../../../core/protocol/frames.ts';
import { FrameSplitter } from '../../../core/protocol/splitter.ts';
import type { Fleet, Peer, Socket } from '../world/fleet.ts';
import type { World } from '../world/world.ts';

/** The requests that would do most harm if they landed after their successors (rule 4). */
const DELICATE = new Set(['OffsetCommit', 'TxnOffsetCommit', 'AddPartitionsToTxn', 'AddOffsetsToTxn', 'EndTxn']);

export class Session {
  isOpen: boolean;
  private correlationId = 0;
  private readonly awaited: { correlationId: number; settle(frame?: Buffer): void }[] = [];
  private readonly socket: Socket | undefined;
  private readonly world: World;
  private readonly clientId: string;
  private readonly timeoutMs: number;

  constructor(world: World, fleet: Fleet, clientId: string, timeoutMs: number, shim?: number) {
    const splitter = new FrameSplitter(2 ** 30);
    this.world = world;
    this.clientId = clientId;
    this.timeoutMs = timeoutMs;
    const peer: Peer = {
      received: (bytes) => splitter.push(bytes, (frame) => this.take(frame)),
      closed: () => this.close(),
    };
    this.socket = fleet.connect(peer, shim);
    this.isOpen = this.socket !== undefined;
  }

  /** Sends a request without waiting for a response. */
  tell<A extends Api>(api: A, version: number, body: RequestInit<A>, hasResponse = false): void {
    if (!this.isOpen) return;
    const header = { version, correlationId: ++this.correlationId, clientId: this.clientId };
    this.world.trace?.(
      `${this.clientId} > ${this.socket?.shimName}: ${api.name} ${header.correlationId} ${show(body)}`,
    );
    this.socket?.write(Buffer.concat(encodeRequest(api, header, body)), hasResponse);
  }

  /** Undefined when the connection closes first, and so the outcome is unknown. */
  ask<A extends Api>(api: A, version: number, body: RequestInit<A>, waitMs = 0): Promise<ResponseOf<A> | undefined> {
    if (!this.isOpen) return Promise.resolve(undefined);
    const { world, socket, clientId } = this;
    const isStranded = socket && DELICATE.has(api.name) && world.strikes('request is stranded', clientId);
    if (isStranded) world.strand(clientId, socket.block());
    this.tell(api, version, body, true);
    const { correlationId } = this;
    return new Promise((resolve) => {
      const cancel = world.clock.after(isStranded ? 100 : this.timeoutMs + waitMs, () => this.close());
      const settle = (frame?: Buffer) => {
        cancel();
        const response = frame && decodeResponse(api, version, frame).body;
        world.trace?.(`${this.clientId} < ${api.name} ${correlationId} ${show(response)}`);
        resolve(response);
      };
      this.awaited.push({ correlationId, settle });
    });
  }

  close(): void {
    this.isOpen = false;
    this.socket?.close();
    for (const { settle } of this.awaited.splice(0)) settle();
  }

  private take(frame: Buffer): void {
    if (!this.isOpen) return;
    const first = this.awaited.shift();
    if (first?.correlationId === frame.readInt32BE()) first.settle(frame);
    else this.world.fail(`rule 2: ${this.clientId} was answered out of order`);
  }
}

function show(message: unknown): string {
  const brief = (_: string, value: any) => {
    if (value instanceof Uint8Array || value?.type === 'Buffer') return `${(value.data ?? value).length} bytes`;
    return typeof value === 'bigint' ? Number(value) : value;
  };
  return JSON.stringify(message, brief)?.replaceAll('"', '') ?? 'closed';
}
