/** The real shim and function on a simulated clock, Lambda and S3, with a count of all that AWS would bill. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { randomBytes } from 'node:crypto';
import { setTimeout as pause, setImmediate as turn } from 'node:timers/promises';
import { MAX_INVOKE_PARCEL_BYTES } from '../../../core/bundle/invoke.ts';
import { answerParcel } from '../../../core/calls/parcels.ts';
import { Cluster } from '../../../core/cluster.ts';
import type { Host } from '../../../core/host.ts';
import { join, sizeOf } from '../../../core/protocol/bytes.ts';
import { decodeResponse, encodeRequest } from '../../../core/protocol/frames.ts';
import { readSettings } from '../../../core/settings.ts';
import { bucketJournal } from '../../../core/storage/bucket-journal.ts';
import { memoryBlobs } from '../../../core/storage/engines/memory.ts';
import type { Blobs } from '../../../core/storage/ports.ts';
import { prefixed } from '../../../core/storage/prefixed.ts';
import { runScheduled } from '../../../functions/schedule.ts';
import { Shim } from '../../../shim/shim.ts';
import { parcelTransport } from '../../../shim/transports/parcels.ts';
import { type RequestKind, SIMULATED_S3 } from '../../rig/delay.ts';

const MIB = 1024 * 1024;
/** Each way, and not billed. */
const INVOKE_MS = 8;
/** Lambda keeps an idle instance about this long. */
const INSTANCE_IDLE_MS = 6 * 60_000;
const COLD_START_MS = 400;
const MAX_HOLD_MS = 500;

export class LambdaModel {
  readonly counts = { calls: 0, waitingMs: 0, put: 0, get: 0, list: 0, delete: 0 };
  readonly host: Host;
  readonly bucket: Blobs;
  readonly shim: Shim;
  private nowMs = Date.now();
  private readonly timers: { atMs: number; run?: () => void }[] = [];
  /** The calls that are running, each with how many simulated waits it is in. */
  private readonly running = new Set<{ waits: number }>();
  private readonly current = new AsyncLocalStorage<{ waits: number }>();
  private readonly idle: { cluster: Cluster; usedAtMs: number }[] = [];

  constructor(
    private readonly env: Record<string, string>,
    flushMs?: number,
  ) {
    this.host = {
      now: () => this.nowMs,
      randomBytes,
      after: (delayMs, callback) => {
        const call = this.current.getStore() ?? { waits: 0 };
        const cancel = () => {
          if (timer.run) call.waits--;
          timer.run = undefined;
        };
        const run = () => {
          cancel();
          callback();
        };
        const timer: (typeof this.timers)[number] = { atMs: this.nowMs + Math.max(0, Math.ceil(delayMs)), run };
        this.timers.splice(this.timers.findLastIndex(({ atMs }) => atMs > timer.atMs) + 1, 0, timer);
        call.waits++;
        return cancel;
      },
      log: (level, message) => /warn|error/.test(level) && console.error(message),
    };
    this.bucket = this.billed(memoryBlobs());
    const overInvoke = (chunks) => Buffer.from(join(chunks).toString('base64'), 'base64');
    const transport = parcelTransport({
      maxBytes: MAX_INVOKE_PARCEL_BYTES,
      comfortableBytes: 4 * MIB,
      send: (body) => this.invoke(async (cluster) => overInvoke([await answerParcel(cluster, overInvoke(body))])),
    });
    this.shim = new Shim({ transport, host: this.host, brokers: [{ host: 'wadi', port: 9092 }], flushMs });
    void this.every(60_000, () => this.invoke(runScheduled));
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.host.after(ms, resolve));
  }

  async every(ms: number, work: () => unknown): Promise<never> {
    for (;;) await Promise.all([this.sleep(ms), work()]);
  }

  async runFor(ms: number): Promise<void> {
    for (const untilMs = this.nowMs + ms; this.nowMs < untilMs; await turn()) {
      for (const call of this.running) if (call.waits === 0) await this.holdFor(call);
      const timer = this.timers.pop();
      if (timer?.run) this.nowMs = timer.atMs;
      timer?.run?.();
    }
  }

  /** A client's connection: it sends a request, and gives the response. */
  connect() {
    const waiting: ((frame: Uint8Array) => void)[] = [];
    const client = this.shim.accept({
      address: '10.0.0.1',
      write(chunks) {
        const bytes = join(chunks);
        for (let at = 0; at < bytes.length; at += 4 + bytes.readInt32BE(at)) {
          waiting.shift()?.(bytes.subarray(at + 4, at + 4 + bytes.readInt32BE(at)));
        }
        return true;
      },
      pause() {},
      resume() {},
      close() {
        if (waiting.length > 0) throw new Error('the shim closed a connection');
      },
    });
    return async (api, version: number, body): Promise<any> => {
      const answered = new Promise<Uint8Array>((resolve) => waiting.push(resolve));
      client.received(join(encodeRequest(api, { version, correlationId: 0, clientId: 'cost' }, body)));
      return decodeResponse(api, version, await answered).body;
    };
  }

  /** A call that waits for something real, such as an import, holds the clock. One that waits for another call cannot. */
  private async holdFor(call: { waits: number }): Promise<void> {
    for (let tries = 0; tries < MAX_HOLD_MS && call.waits === 0 && this.running.has(call); tries++) await pause(1);
    if (call.waits === 0) this.running.delete(call);
  }

  private billed(blobs: Blobs): Blobs {
    const request = async <T>(kind: RequestKind, sentBytes: number, work: () => Promise<T>): Promise<T> => {
      const { baseMs, perMibMs } = SIMULATED_S3[kind];
      this.counts[kind]++;
      await this.sleep(baseMs / 2 + (perMibMs * sentBytes) / MIB);
      const reply = await work();
      await this.sleep(Math.floor(baseMs / 2 + (reply instanceof Uint8Array ? (perMibMs * reply.length) / MIB : 0)));
      return reply;
    };
    return {
      url: 's3://wadi/',
      billed: true,
      put: (key, body) => request('put', sizeOf(body), () => blobs.put(key, body)),
      create: (key, body) => request('put', sizeOf(body), () => blobs.create(key, body)),
      get: (key, range) => request('get', 0, () => blobs.get(key, range)),
      list: (prefix, options) => request('list', 0, () => blobs.list(prefix, options)),
      delete: (keys) => request('delete', 0, () => blobs.delete(keys)),
    };
  }

  private async coldStart(): Promise<Cluster> {
    await this.sleep(COLD_START_MS);
    const blobs = prefixed(this.bucket, 'cluster');
    return new Cluster({
      storage: { blobs, journal: bucketJournal(blobs), close: async () => {} },
      settings: readSettings({ STORAGE_ENGINE: blobs.url, ...this.env }),
      host: this.host,
      openBlobs: async (url) => prefixed(this.bucket, url.slice(this.bucket.url.length)),
    });
  }

  private async invoke<T>(work: (cluster: Cluster) => Promise<T>): Promise<T> {
    await this.sleep(INVOKE_MS);
    const startMs = this.nowMs;
    const warm = this.idle.pop();
    const cluster = warm && startMs - warm.usedAtMs < INSTANCE_IDLE_MS ? warm.cluster : await this.coldStart();
    const call = { waits: 0 };
    this.running.add(call);
    const result = await this.current.run(call, work, cluster).finally(() => this.running.delete(call));
    this.counts.calls++;
    // Time is billed in whole milliseconds.
    this.counts.waitingMs += this.nowMs - startMs + 1;
    this.idle.push({ cluster, usedAtMs: this.nowMs });
    await this.sleep(INVOKE_MS);
    return result;
  }
}
