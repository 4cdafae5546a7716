/** One run: clients work in shifts among faults; then the faults stop, and everything must come right and go quiet. */
import assert from 'node:assert/strict';
import { nextDeadlinesMs } from '../../core/deadlines.ts';
import { Groups } from '../../core/groups/groups.ts';
import { Shims } from '../../core/groups/presence.ts';
import { runDueTasks, tasksOf } from '../../core/maintenance/schedule.ts';
import { Transactions } from '../../core/transactions/transactions.ts';
import { verify } from '../../core/verify.ts';
import { isCompacted, tableOf } from './checks/fetched.ts';
import { Ledger } from './checks/ledger.ts';
import { Witness } from './checks/witness.ts';
import { ClassicMember } from './clients/classic-member.ts';
import type { Client, Scene } from './clients/client.ts';
import { Consumer } from './clients/consumer.ts';
import { contend } from './clients/contenders.ts';
import { cutOff } from './clients/cut-off.ts';
import { HeartbeatMember } from './clients/heartbeat-member.ts';
import { feedLake, startLake, stopLake } from './clients/lake.ts';
import { LoneCommitter } from './clients/lone-committer.ts';
import type { Member } from './clients/member.ts';
import { KEPT, Operator } from './clients/operator.ts';
import { IdempotentProducer, PlainProducer } from './clients/producers.ts';
import { Transactor } from './clients/transactor.ts';
import { HOUR_MS, MINUTE_MS, Process } from './world/clock.ts';
import { Fleet } from './world/fleet.ts';
import { Platform } from './world/platform.ts';
import { Store } from './world/store.ts';
import { World } from './world/world.ts';

/** Many times what any run needs. */
const MAX_EVENTS = 150_000;
const RECOVERY_MS = 5 * MINUTE_MS;
/** By this long after the last fault, every slow request has arrived. */
const ECHO_MS = 12_000;
const IDLE_MS = 30_000;
/** Long enough for a shim's presence to run out by any clock. */
const PRESENT_MS = 100_000;
/** Offsets and transactional ids are kept for a week, and a week more may pass before that is looked at. */
const LAST_WORK_MS = 16 * 24 * HOUR_MS;

class Run {
  private readonly world: World;
  private readonly ledger = new Ledger();
  private readonly store: Store;
  private readonly witness: Witness;
  private readonly platform: Platform;
  private readonly scene: Scene;
  private readonly operator: Operator;
  private readonly writers: Client[];
  private readonly consumers: Consumer[];
  private readonly members: Member[];

  constructor(world: World) {
    const { chance } = world;
    const some = <T>(counts: number[], make: (at: number) => T) =>
      Array.from({ length: chance.pick(counts) }, (_, at) => make(at));
    this.world = world;
    this.store = new Store(world);
    this.witness = new Witness(world, this.ledger, this.store.direct);
    this.store.watcher = this.witness;
    this.platform = new Platform(world, this.store);
    const scene = { world, ledger: this.ledger, fleet: new Fleet(world, this.platform) };
    const MemberKind = chance.pick([ClassicMember, ClassicMember, HeartbeatMember]);
    this.scene = scene;
    this.operator = new Operator(scene, 'operator');
    this.writers = [
      new PlainProducer(scene, 'plain'),
      ...some([0, 1, 1, 2], (at) => new IdempotentProducer(scene, `idempotent${at}`)),
      ...some([0, 0, 1, 2], (at) => new Transactor(scene, `transactor${at}`)),
      ...some([0, 0, 1], () => new LoneCommitter(scene, 'lone')),
    ];
    this.members = some([0, 0, 1, 2, 3], (at) => new MemberKind(scene, `member${at}`));
    this.consumers = some([1, 1, 2], (at) => {
      return new Consumer(scene, `consumer${at}`, {
        readsCommitted: chance.happens(0.6),
        maxWaitMs: chance.pick([500, 5000]),
        maxBytes: chance.pick([300, 1 << 20]),
        seekChance: chance.pick([0, 0.2]),
      });
    });
  }

  async play(): Promise<void> {
    await this.suffer();
    await this.recover();
    await this.idle(await this.readEverything());
    await this.goQuiet();
    await this.inspect();
    this.world.counts.entries = this.witness.state.sequence;
  }

  private async suffer(): Promise<void> {
    const { world, operator, platform } = this;
    const { chance, clock, plan } = world;
    const setUpByMs = clock.nowMs + MINUTE_MS;
    await operator.work(() => {
      if (world.hasFaults && clock.nowMs > setUpByMs) world.stopFaults();
      return !operator.hasSetUp;
    });
    world.hasFaults = false;
    if (plan.hasLake) await startLake(platform.newInstance().cluster);
    for (let shifts = chance.between(2, 3); shifts > 0; shifts--) {
      const lengthMs = chance.spread(1500, 20_000);
      const endMs = clock.nowMs + lengthMs;
      world.hasFaults = true;
      world.trace?.('a shift begins');
      world.releaseWithin(lengthMs / 2);
      if (chance.happens(0.5)) clock.after(chance.between(0, lengthMs), () => platform.run(runDueTasks));
      for (let count = plan.hasLake ? chance.between(0, 4) : 0; count > 0; count--) {
        clock.after(chance.between(0, lengthMs), () => this.feedLake(chance.pick([500, 1 << 20])));
      }
      await this.work([operator, ...this.writers, ...this.consumers, ...this.members], () => clock.nowMs < endMs);
      if (shifts === 1) break;
      // Retention that the lake holds back looks again at every interval, which would be most of the run.
      const longestMs = plan.hasLake ? 0 : chance.between(HOUR_MS, 4 * HOUR_MS);
      const breakMs = chance.pick([0, 3 * plan.graceMs, longestMs]);
      await this.rest(breakMs);
    }
  }

  /** A break between shifts. The schedule may run in it, and what was held up may come back before the clients do. */
  private async rest(breakMs: number): Promise<void> {
    const { world, platform } = this;
    const { chance, clock } = world;
    for (let count = chance.pick([0, 1, 4]); count > 0; count--) {
      clock.after(chance.between(0, breakMs), () => platform.run(runDueTasks));
    }
    await clock.sleep(breakMs);
    if (chance.happens(0.5)) return;
    await Promise.race([platform.run(runDueTasks), clock.sleep(3000)]);
    world.releaseWithin(1000);
    await clock.sleep(2000);
  }

  /** Every client gets on again, with no help. */
  private async recover(): Promise<void> {
    const { world, members, consumers } = this;
    world.trace?.('the faults stop');
    world.stopFaults();
    const writing = [this.operator, ...this.writers].map((client) => {
      const { successCount } = client;
      return this.workUntil(`${client.name} succeeds`, [client], () => client.successCount > successCount);
    });
    const successCounts = members.map(({ successCount }) => successCount);
    const isStable = () =>
      members.every((member, at) => member.partitions && member.successCount > successCounts[at] + 1) &&
      members.every(({ generation }) => generation === members[0].generation) &&
      (members.length === 0 ||
        members.flatMap(({ partitions }) => partitions).length === this.ledger.topic(KEPT)?.logs.length);
    await Promise.all([...writing, this.workUntil('the group is stable', members, isStable)]);
    await this.workUntil('consumers reach the end', consumers, () => consumers.every(({ isAtTheEnd }) => isAtTheEnd));
    if (!world.plan.hasLake) return;
    const logs = this.ledger.liveTopics().flatMap(({ logs }) => logs);
    for (let steps = 0; logs.some(({ lakeOffset, stableOffset }) => lakeOffset < stableOffset); steps++) {
      assert(steps < 200, 'no recovery: the lake never catches up');
      await this.feedLake(1 << 20);
    }
    while (!(await this.platform.run(stopLake)));
    world.count('lake fed');
  }

  private feedLake(maxBytes: number): Promise<boolean> {
    return this.platform.run((cluster) => feedLake(cluster, this.ledger, maxBytes));
  }

  /** A new consumer reads all that there is. */
  private async readEverything(): Promise<Consumer> {
    const { world, witness, writers } = this;
    const { clock } = world;
    // Whatever a fault left behind is swept after the next write.
    await clock.sleep(ECHO_MS);
    if (world.plan.shimCount > 1 && world.chance.happens(0.1)) await contend(this.scene);
    if (world.plan.shimCount > 1 && world.chance.happens(0.15)) await cutOff(this.scene);
    const { appendedAt } = witness.state.log;
    await this.workUntil('a write lands', [writers[0]], () => witness.state.log.appendedAt > appendedAt);
    await this.maintainFor(HOUR_MS);
    world.expectsNoErrors = true;

    const habits = { readsCommitted: true, maxWaitMs: 2000, maxBytes: 1 << 20, seekChance: 0 };
    const reader = new Consumer(this.scene, 'reader', habits);
    await this.workUntil('the reader reaches the end', [reader], () => reader.isAtTheEnd);
    for (const { log, delivered } of reader.readings.values()) {
      const committed = [...log.slots.keys()].filter((offset) => offset >= log.startOffset && log.isCommitted(offset));
      if (!isCompacted(log)) assert.deepEqual(delivered, committed, `${log.name} does not have its records`);
      else assert.deepEqual(tableOf(log, delivered), tableOf(log, committed), `${log.name} has the wrong values`);
      if (log.topic.configs['min.cleanable.dirty.ratio'] !== '0') continue;
      const keys = delivered.map((offset) => log.slots[offset].record?.key);
      assert.equal(new Set(keys).size, keys.length, `${log.name} was never compacted`);
    }
    return reader;
  }

  /** A consumer and a member cost next to nothing while they wait, and the member stays in its group. */
  private async idle(reader: Consumer): Promise<void> {
    const { world, store, witness, ledger, platform } = this;
    const { clock } = world;
    const members = this.members.slice(0, 1);
    const clients = [reader, ...members];
    const endMs = clock.nowMs + (members.length > 0 ? PRESENT_MS : 2 * IDLE_MS);
    const idling = this.work(clients, () => clock.nowMs < endMs);
    await clock.sleep(IDLE_MS);
    const [requestCount, sequence] = [store.requestCount, witness.state.sequence];
    const callCount = world.counts['read call'];
    const group = () => [...ledger.members, ...members.map(({ generation }) => generation)];
    const settled = group();
    await clock.sleep(IDLE_MS);
    const cost = `${world.counts['read call'] - callCount} calls and ${store.requestCount - requestCount} requests`;
    // A tick every 6 s for each client's shim. A presence is asked for by a fast clock and renewed, and another ends.
    const isQuiet =
      world.counts['read call'] - callCount <= 7 * clients.length && witness.state.sequence - sequence <= 3;
    assert(isQuiet, `idle clients cost ${cost}, and ${witness.state.sequence - sequence} entries`);
    await platform.run(runDueTasks, platform.newInstance(new Process(clock, 'fast cron', world.maxSkewMs)));
    await clock.sleep(endMs - clock.nowMs);
    assert.deepEqual(group(), settled, 'a live member was expelled');
    await idling;
  }

  /** With no clients, maintenance comes to an end. */
  private async goQuiet(): Promise<void> {
    const { world, store } = this;
    assert(await this.maintainFor(LAST_WORK_MS), 'maintenance never ends');
    await world.clock.sleep(LAST_WORK_MS);
    const { requestCount } = store;
    await world.clock.sleep(LAST_WORK_MS);
    assert.equal(store.requestCount, requestCount, 'an idle cluster goes on making requests');
  }

  private async inspect(): Promise<void> {
    const { witness, ledger } = this;
    const { cluster } = this.platform.newInstance();
    assert.deepEqual((await verify(cluster)).damage, [], 'verify found damage');
    assert.equal(cluster.state.lastId, witness.state.lastId, 'a new instance does not reach the head');
    assert.deepEqual(await witness.references.garbage(), [], 'garbage is left');
    const view = cluster.view();
    assert.deepEqual([...view.all(Groups), ...view.all(Shims), ...view.all(Transactions)], [], 'idle rows are left');
    assert.equal(cluster.state.log.young.size + cluster.state.log.producerCount, 0, 'the state has not shrunk');
    for (const log of ledger.topic('aged')?.logs ?? []) assert.equal(log.startOffset, log.endOffset, 'nothing expired');
  }

  /** A scheduled trigger, whenever anything is due within a span. True if nothing is due after it. */
  private async maintainFor(spanMs: number): Promise<boolean> {
    const { clock } = this.world;
    const endMs = clock.nowMs + spanMs;
    const { cluster } = this.platform.newInstance(new Process(clock, 'cron', 0));
    for (;;) {
      await runDueTasks(cluster);
      const tasks = tasksOf(cluster, await cluster.refresh());
      const dueAtMs = Math.min(nextDeadlinesMs(cluster.state).any, ...tasks.map(({ atMs }) => atMs));
      if (dueAtMs > endMs) return !Number.isFinite(dueAtMs);
      await clock.sleep(Math.max(1000, dueAtMs - clock.nowMs + this.world.plan.graceMs));
    }
  }

  private async work(clients: Client[], isOn: () => boolean): Promise<void> {
    await Promise.all(clients.map((client) => client.work(isOn)));
  }

  private async workUntil(what: string, clients: Client[], isDone: () => boolean): Promise<void> {
    const { clock } = this.world;
    const endMs = clock.nowMs + RECOVERY_MS;
    let wasDone = false;
    await this.work(clients, () => {
      wasDone ||= isDone();
      assert(wasDone || clock.nowMs < endMs, `no recovery: waited in vain until ${what}`);
      return !wasDone;
    });
  }
}

export interface Result {
  failure: string | undefined;
  counts: Record<string, number>;
  /** The same for every run of one seed. */
  eventCount: number;
}

/** `print` is given a line for everything that happens. */
export async function simulate(seed: number, print?: (line: string) => void): Promise<Result> {
  const world = new World(seed, print);
  const { clock } = world;
  let isOver = false;
  print?.(JSON.stringify(world.plan));
  const onStray = (error: unknown) => world.fail(`a promise was left to reject: ${(error as Error).stack}`);
  process.on('unhandledRejection', onStray);
  world.spawn(new Run(world).play()).then(() => {
    isOver = true;
  });
  await world.spawn(clock.run(() => isOver || world.failure !== undefined || clock.eventCount > MAX_EVENTS));
  await new Promise(setImmediate);
  process.off('unhandledRejection', onStray);
  if (!isOver) world.fail(clock.eventCount > MAX_EVENTS ? 'the run never ends' : 'the run is stuck');
  return { failure: world.failure, counts: world.counts, eventCount: clock.eventCount };
}
