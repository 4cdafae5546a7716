/** One bucket, and the unreliable way to it that each process has. */
import { Buffer } from 'node:buffer';
import { bucketJournal } from '../../../core/storage/bucket-journal.ts';
import { memoryBlobs } from '../../../core/storage/engines/memory.ts';
import type { Blobs, Journal, Storage } from '../../../core/storage/ports.ts';
import { checkEntrySize } from '../../../core/storage/slices.ts';
import type { Process } from './clock.ts';
import { INJECTED, type World } from './world.ts';

/** Is told of every change at the moment that it takes effect. */
export interface Watcher {
  created(key: string, body: Uint8Array): Promise<void>;
  deleting(key: string): void;
}

type Kind = 'read' | 'write' | 'create' | 'put';

export class Store {
  /** With no delay and no fault. */
  readonly direct: Storage;
  watcher: Watcher | undefined;
  requestCount = 0;
  private outage: { untilMs: number; sparesReads: boolean } = { untilMs: 0, sparesReads: false };
  private readonly world: World;

  constructor(world: World) {
    const memory = memoryBlobs();
    const blobs: Blobs = {
      ...memory,
      billed: world.plan.billed,
      create: async (key, body) => {
        const won = await memory.create(key, body);
        if (won) await world.spawn(this.watcher?.created(key, Buffer.concat(body)) ?? Promise.resolve());
        return won;
      },
      delete: (keys) => {
        for (const key of keys) this.watcher?.deleting(key);
        return memory.delete(keys);
      },
    };
    this.world = world;
    this.direct = { blobs, journal: bucketJournal(blobs), close: async () => {} };
  }

  /** `crash` kills the process. */
  storageOf(process: Process, crash: () => void): Storage {
    const { plan } = this.world;
    const { blobs: bucket, journal: table } = this.direct;
    const send = <T>(kind: Kind, effect: () => Promise<T>) => this.request(process, crash, kind, effect);
    const blobs: Blobs = {
      ...bucket,
      put: (key, body) => send('put', bucket.put.bind(bucket, key, [Buffer.concat(body)])),
      create: (key, body) => send('create', bucket.create.bind(bucket, key, [Buffer.concat(body)])),
      get: (key, range) => send('read', () => bucket.get(key, range)),
      list: (prefix, options) => send('read', () => bucket.list(prefix, options)),
      delete: (keys) => send('write', () => bucket.delete(keys)),
    };
    const inBucket = bucketJournal(blobs);
    const journal: Journal = {
      ...inBucket,
      billed: plan.billed && plan.journal === 'bucket',
      inlineBytes: plan.inlineBytes,
      maxEntryBytes: plan.maxEntryBytes,
      async append(sequence, entry) {
        checkEntrySize(entry, plan.maxEntryBytes);
        return inBucket.append(sequence, entry);
      },
    };
    if (plan.journal === 'table') {
      journal.read = (from, limit, prefixBytes) => send('read', () => table.read(from, limit, prefixBytes));
      journal.trim = (below) => send('write', () => table.trim(below));
    }
    return { blobs, journal, close: async () => {} };
  }

  /** The faults are those that are left when an engine's own retries have run out. */
  private request<T>(process: Process, crash: () => void, kind: Kind, effect: () => Promise<T>): Promise<T> {
    const { world } = this;
    const { chance, plan } = world;
    const strikes = (fault: Parameters<World['strikes']>[0]) => world.strikes(fault, process.name);
    const leastMs = world.isSteady ? Math.ceil(0.9 * plan.storeMs) : 1;
    const legMs = () => (strikes('store is slow') ? chance.spread(200, 8000) : chance.between(leastMs, plan.storeMs));
    const befall = () => {
      if (strikes('instance freezes')) world.freeze(process);
      else if (strikes('instance crashes')) crash();
    };
    this.requestCount++;
    return new Promise((resolve, reject) => {
      const refuse = (why: string) => process.after(legMs(), () => reject(new Error(`${INJECTED} ${why}`)));
      befall();
      process.after(legMs(), async () => {
        if (this.isOut(kind)) return refuse('503');
        if (strikes('store refuses')) return refuse(chance.pick(kind === 'create' ? ['409', '503'] : ['429', '503']));
        if (kind !== 'read' && strikes('write lands after it threw')) {
          world.hold(effect);
          return refuse('timeout');
        }
        const result = await effect();
        befall();
        // Nothing refers to the blob yet, so the sweeper may take it meanwhile (rule 6).
        if (kind === 'put' && strikes('instance freezes on a new blob')) world.freeze(process, 0.7);
        if (kind !== 'read' && strikes('store loses a reply')) return refuse('connection reset');
        const isOwnRetry = kind === 'create' && strikes('store calls its own write taken');
        process.after(legMs(), () => resolve(isOwnRetry ? (false as T) : result));
      });
    });
  }

  private isOut(kind: Kind): boolean {
    const { world } = this;
    const { chance, clock } = world;
    if (clock.nowMs >= this.outage.untilMs && world.strikes('store is out', 'store')) {
      this.outage = { untilMs: clock.nowMs + chance.spread(1000, 60_000), sparesReads: chance.happens(0.5) };
    }
    return world.hasFaults && clock.nowMs < this.outage.untilMs && !(kind === 'read' && this.outage.sparesReads);
  }
}
