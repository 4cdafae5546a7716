/** Runs the function: instances that come and go, and the unreliable way from a shim to them. */

import { Buffer } from 'node:buffer';
import { type Call, CallKind, Refusal, type Reply, type Transport } from '../../../core/bundle/format.ts';
import { CALL_WIRE, REPLY_WIRE } from '../../../core/bundle/wire.ts';
import { answer } from '../../../core/calls/answer.ts';
import { Cluster } from '../../../core/cluster.ts';
import { Prefetcher } from '../../../core/log/prefetch.ts';
import { readSettings, type Settings } from '../../../core/settings.ts';
import type { Process } from './clock.ts';
import type { Store } from './store.ts';
import { INJECTED, type World } from './world.ts';

export interface Instance {
  process: Process;
  cluster: Cluster;
  /** What fails each call that it is working on. */
  calls: Set<(error: Error) => void>;
}

const KIND_NAMES = Object.keys(CallKind);

export class Platform {
  readonly settings: Settings;
  private readonly instances: Instance[] = [];
  /** Each shim's newest commit call that has begun to run, and whether no copy of it has. */
  private readonly newest = new Map<string, { number: number; isAlone: boolean }>();
  private readonly world: World;
  private readonly store: Store;

  constructor(world: World, store: Store) {
    const { graceMs, mergeDelayMs, retentionCheckMs } = world.plan;
    this.world = world;
    this.store = store;
    this.settings = readSettings({
      DELETION_GRACE: `${graceMs}ms`,
      MERGE_DELAY: `${mergeDelayMs}ms`,
      RETENTION_CHECK_INTERVAL: `${retentionCheckMs}ms`,
      GROUP_INITIAL_REBALANCE_DELAY: world.chance.pick(['0', '1s']),
      AUTO_CREATE_TOPICS_ENABLE: 'false',
    });
  }

  /** `onCrash` is for an instance that shares its process with a shim. */
  newInstance(process = this.world.newProcess('function'), onCrash?: () => void): Instance {
    const calls: Instance['calls'] = new Set();
    const storage = this.store.storageOf(process, () => {
      onCrash?.();
      process.isDead = true;
      for (const fail of calls) fail(new Error(`${INJECTED} crash`));
    });
    const openBlobs = () => Promise.reject(new Error('the simulator has one bucket'));
    const cluster = new Cluster({ storage, settings: this.settings, host: this.world.hostOf(process), openBlobs });
    return { process, cluster, calls };
  }

  /** Work that no shim asked for, such as the scheduled trigger's. False if it failed. */
  run(work: (cluster: Cluster) => Promise<unknown>, instance = this.anyInstance()): Promise<boolean> {
    this.world.trace?.(`scheduled: ${work.name}`);
    return this.invoke(instance, work).then(
      () => true,
      () => false,
    );
  }

  /** The all-in-one broker's: no network, and so no timeout. */
  localTransport(instance: Instance): Transport {
    instance.cluster.prefetcher = new Prefetcher(instance.cluster);
    return { comfortableBytes: this.world.plan.comfortableBytes, call: (call) => this.answer(instance, call) };
  }

  remoteTransport(shim: Process): Transport {
    return { comfortableBytes: this.world.plan.comfortableBytes, call: (call) => this.carry(shim, call) };
  }

  private anyInstance(): Instance {
    const { chance, plan } = this.world;
    const at = chance.between(0, plan.instanceCount - 1);
    const old = this.instances[at];
    const isUsable = old && !old.process.isDead && !(old.process.isFrozen && chance.happens(0.8));
    if (isUsable && !chance.happens(plan.coldShare)) return old;
    // One that was set aside may be back hours later, with all that it had cached.
    if (old && !old.process.isDead && this.world.hasFaults) this.world.hold(() => this.instances.splice(at, 1, old));
    this.instances[at] = this.newInstance();
    return this.instances[at];
  }

  private invoke<T>({ process, cluster, calls }: Instance, work: (cluster: Cluster) => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      calls.add(reject);
      process.after(0, () =>
        work(cluster)
          .then(resolve, (error) => {
            this.world.sawError(process, error.message, error.stack);
            reject(error);
          })
          .finally(() => calls.delete(reject)),
      );
    });
  }

  private async answer(instance: Instance, call: Call): Promise<Reply> {
    const { trace } = this.world;
    const name = trace && `${instance.process.name}: ${KIND_NAMES[call.kind]} ${call.task || call.number}`;
    trace?.(`${name} of ${call.shimId} at ${call.cursor}, ${call.requests.length} requests`);
    this.world.count(`${KIND_NAMES[call.kind]} call`);
    const { shimId, number } = call;
    const newestNumber = this.newest.get(shimId)?.number ?? 0;
    if (number >= newestNumber) this.newest.set(shimId, { number, isAlone: number > newestNumber });
    const reply = await this.invoke(instance, (cluster) => answer(cluster, call));
    const newest = this.newest.get(shimId);
    if (reply.refusal === Refusal.late && newest?.number === number && newest.isAlone) {
      this.world.fail(`rule 3: call ${number} of ${shimId} took its own entry for another's`);
    }
    trace?.(
      `${name} ends at ${reply.position}, refusal ${reply.refusal}, outcomes ${reply.outcomes.map((o) => o.kind)}`,
    );
    if (reply.refusal) this.world.count('refused call');
    return reply;
  }

  private carry(shim: Process, call: Call): Promise<Reply> {
    const { world } = this;
    const { chance, clock, plan } = world;
    const strikes = (fault: Parameters<World['strikes']>[0]) => world.strikes(fault, shim.name);
    const isLate = strikes('call is late');
    const comesTwice = strikes('call comes twice');
    // A copy that outlives its call must not share memory with the shim.
    const wire = isLate || comesTwice || chance.happens(plan.wireShare) ? Buffer.concat(CALL_WIRE.encode(call)) : null;
    const run = async () => {
      if (!wire) return this.answer(this.anyInstance(), call);
      const reply = await this.answer(this.anyInstance(), CALL_WIRE.decode(Buffer.from(wire)));
      return REPLY_WIRE.decode(Buffer.concat(REPLY_WIRE.encode(reply)));
    };
    const runAgain = () => world.hold(() => run().catch(() => {}), 0.5);
    return new Promise<Reply>((resolve, reject) => {
      const cancelTimeout = shim.after(plan.callTimeoutMs, () => reject(new Error(`${INJECTED} timeout`)));
      const back = (settle: () => void) =>
        shim.after(chance.between(1, 5), () => {
          cancelTimeout();
          settle();
        });
      const lose = (error = new Error(`${INJECTED} connection reset`)) => back(() => reject(error));
      const deliver = async () => {
        let failure: Error | undefined;
        const reply = await run().catch((error) => {
          failure = error;
        });
        const isLost = !reply || strikes('reply is lost');
        // A commit call that answered and wrote nothing leaves no number to refuse its copy by. No transport repeats one.
        if (comesTwice && (isLost || reply.appended || call.kind !== CallKind.commit)) runAgain();
        if (isLost) lose(failure);
        else if (strikes('reply is late')) world.hold(() => back(() => resolve(reply)));
        else back(() => resolve(reply));
      };
      if (strikes('call is lost')) lose();
      else if (!isLate) clock.after(chance.between(1, 5), deliver);
      else {
        world.hold(deliver, 0.5);
        if (chance.happens(0.7)) lose();
      }
    });
  }
}
