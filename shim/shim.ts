/**
 * The long-running half of Wadi: it holds the sockets, gathers their requests into calls, and does all the waiting.
 * It knows neither the cluster's state nor its store, and nothing in it outlives a restart or needs to.
 */

import { Buffer } from 'node:buffer';
import type { Meter } from '@opentelemetry/api';
import { CallKind } from '../core/bundle/format.ts';
import { type Host, messageOf } from '../core/host.ts';
import { giveBack } from '../core/pool.ts';
import { Fetch } from '../core/protocol/messages/fetch.ts';
import { FrameSplitter, Growth } from '../core/protocol/splitter.ts';
import type { Readings } from '../core/telemetry/readings.ts';
import { backlogOf } from './backlog.ts';
import { dress } from './bare-sasl.ts';
import { CommitLane } from './commit-lane.ts';
import { Connection, type Link, Request } from './connection.ts';
import { Connections } from './connections.ts';
import type { Reader } from './direct-reads.ts';
import { Door, type DoorOptions, MAX_STRANGER_FRAME_BYTES } from './door.ts';
import { Functions, type FunctionsOptions, MIN_TICK_MS } from './functions.ts';
import { Held } from './held.ts';
import { Members } from './members.ts';
import { instrumentShim } from './metrics.ts';
import { ReadLane } from './read-lane.ts';
import { type Parts, Replies } from './replies.ts';
import { StageLane } from './stage-lane.ts';
import { TaskLane } from './task-lane.ts';

/** As Kafka's `socket.request.max.bytes`. */
const MAX_FRAME_BYTES = 100 * 1024 * 1024;
const DEFAULT_BUFFER_BYTES = 128 * 1024 * 1024;

export interface ShimOptions extends FunctionsOptions, DoorOptions {
  /** When requests that are not answered yet take this much, sockets are no longer read. */
  bufferBytes?: number;
  maxFrameBytes?: number;
}

/** What a listener tells the shim of one socket. */
export interface Client extends Reader {
  drained(): void;
  /** What it had sent in whole frames is still committed. */
  closed(): void;
}

export class Shim {
  private readonly host: Host;
  private readonly parts: Parts;
  private readonly replies: Replies;
  private readonly reads: ReadLane;
  private readonly stages: StageLane;
  private readonly commits: CommitLane;
  private readonly tasks: TaskLane;
  private readonly door: Door;
  private readonly maxFrameBytes: number;
  private readonly startedAtMs: number;
  private connectionCount = 0;
  private timer: { atMs: number; cancel(): void } | undefined;
  private onIdle: (() => void) | undefined;
  private isStopped = false;

  constructor(options: ShimOptions) {
    const { host, bufferBytes = DEFAULT_BUFFER_BYTES } = options;
    const members = new Members();
    const functions = new Functions(options, members);
    const connections = new Connections(bufferBytes, host);
    this.door = new Door(options, connections);
    this.maxFrameBytes = options.maxFrameBytes ?? MAX_FRAME_BYTES;
    this.host = host;
    this.startedAtMs = host.now();
    this.parts = { host, functions, connections, members, held: new Held(), wake: () => this.wakeAt(0) };
    functions.onForeign = () => {
      this.parts.held = new Held();
      this.closeAll();
    };
    this.replies = new Replies(this.parts);
    this.reads = new ReadLane(this.parts, this.replies);
    this.stages = new StageLane(this.parts);
    this.tasks = new TaskLane(this.parts);
    this.commits = new CommitLane(this.parts, this.replies, () => this.tasks.isBusy);
  }

  /** Whether it can serve a client now, as far as it knows without a call. */
  get isReady(): boolean {
    const { connections, functions } = this.parts;
    // With no client there are no calls, and so none to show that a failure is over.
    return !connections.isDraining && (!functions.isFailing || connections.open.size === 0);
  }

  instrument(meter: Meter, readings: Readings): void {
    instrumentShim(meter, readings, this.parts, this.startedAtMs);
  }

  /** Makes one call, which shows that the function and its store work, and learns what maintenance is owed. */
  async start(): Promise<void> {
    await this.parts.functions.call({ kind: CallKind.read, probe: true });
    this.wakeAt(0);
  }

  /** Says that something else has just written, such as an HTTP route in the same process. */
  nudge(): void {
    this.parts.functions.tickMs = MIN_TICK_MS;
    this.parts.functions.call({ kind: CallKind.read, probe: true }).then(this.parts.wake, this.parts.wake);
  }

  accept(link: Link): Client {
    const { connections, functions, held } = this.parts;
    const connection = new Connection(++this.connectionCount, link, functions.cursor.position);
    const splitter = new FrameSplitter(MAX_STRANGER_FRAME_BYTES);
    const add = (frame: Buffer, fault?: string): void => {
      if (connection.isDoomed) return;
      const request = new Request(connection, connection.isBare ? dress(frame) : frame, this.host.now());
      request.fault = fault ?? (connection.isStranger ? this.door.faultOf(request) : undefined);
      connection.activeAtMs = request.receivedAtMs;
      const parts = request.within(functions.comfortableBytes);
      for (const part of parts) connection.add(part);
      functions.tally.received(request);
      if (request.apiKey === Fetch.key && !connection.isStranger) held.fetched(request);
      // Parts are copies.
      if (parts[0] !== request) giveBack([frame]);
      this.wakeAt(0);
    };
    connection.openedAtMs = connection.activeAtMs = this.host.now();
    this.wakeAt(this.door.admit(connection));
    return {
      received: (chunk) => {
        if (connection.isStranger) this.door.received(connection, chunk.length);
        else splitter.maxFrameBytes = this.maxFrameBytes;
        splitter.growth = connections.mayReserve(connection) ? Growth.roomy : Growth.tight;
        try {
          if (!connection.isDoomed) splitter.push(chunk, add);
        } catch (error) {
          add(Buffer.alloc(0), messageOf(error));
        }
        connection.partialBytes = splitter.bufferedBytes;
        connections.reserve(connection, splitter.reservedBytes);
        connections.review(connection);
      },
      space: () => splitter.space(),
      drained: () => {
        connection.isClogged = false;
        connection.unreadBytes = 0;
        connections.review(connection);
        this.wakeAt(0);
      },
      closed: () => {
        connections.closed(connection);
        this.wakeAt(0);
      },
    };
  }

  /** Stops reading, answers what was read, waits for running maintenance, and closes every connection. */
  async drain(timeoutMs: number): Promise<void> {
    if (this.isStopped) return;
    const { connections } = this.parts;
    connections.isDraining = true;
    for (const connection of connections.open) connections.review(connection);
    await new Promise<void>((resolve) => {
      const cancel = this.host.after(timeoutMs, resolve);
      this.onIdle = () => {
        cancel();
        resolve();
      };
      this.wakeAt(0);
    });
    this.stop();
  }

  /** Closes every connection at once, and makes no more calls. */
  stop(): void {
    this.isStopped = true;
    this.timer?.cancel();
    this.closeAll();
  }

  private closeAll(): void {
    const { connections } = this.parts;
    for (const connection of [...connections.open, ...connections.active]) connections.close(connection);
  }

  /** All that arrives in one turn of the event loop is looked at together, after it. */
  private wakeAt(atMs: number): void {
    if (this.isStopped || atMs >= (this.timer?.atMs ?? Number.POSITIVE_INFINITY)) return;
    this.timer?.cancel();
    const cancel = this.host.after(atMs === 0 ? 0 : Math.ceil(atMs - this.host.now()), () => {
      this.timer = undefined;
      this.send();
    });
    this.timer = { atMs, cancel };
  }

  private send(): void {
    const { connections, members, functions } = this.parts;
    const nowMs = this.host.now();
    const sweepAtMs = Math.min(this.door.sweep(nowMs), connections.shed(nowMs));
    const free = [...connections.active].filter((connection) => this.answerLocally(connection));
    connections.resume();
    const readAtMs = this.reads.send(free, nowMs);
    const backlog = backlogOf(connections.active, functions);
    const times = [
      sweepAtMs,
      readAtMs,
      members.count(nowMs, functions.isFailing),
      // Blobs that are staged while nothing can be committed would only be swept.
      this.commits.isInDoubt ? Number.POSITIVE_INFINITY : this.stages.send(backlog, nowMs),
      this.commits.send(free, backlog, this.stages.isFlowing(backlog), nowMs),
    ];
    if (connections.isDraining) {
      for (const connection of connections.open) {
        if (connection.requests.length === 0 || connection.cancelWait) connections.close(connection);
      }
      if (connections.active.size === 0 && !this.tasks.isBusy) this.onIdle?.();
    } else {
      times.push(this.reads.tick(nowMs), this.tasks.send(nowMs));
    }
    this.wakeAt(Math.min(...times));
  }

  /** Deals with those first requests of a connection that need no call. True if it then has one that does. */
  private answerLocally(connection: Connection): boolean {
    const { connections } = this.parts;
    while (!connection.isBusy && !connection.isThrottled && connection.requests.length > 0) {
      const [first] = connection.requests;
      if (first.fault !== undefined || (connection.isClosed && first.lane === 'barrier')) {
        connections.close(connection, first.fault);
      } else if (connection.isClosed && (first.lane === 'read' || first.lane === 'peek')) {
        connection.remove(0, 1);
        connections.review(connection);
      } else if (connection.isClogged || !this.replies.tryLease(first)) {
        return true;
      }
    }
    return false;
  }
}
