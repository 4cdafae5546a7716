/** What every part of one run shares: time, chance, faults, and the verdict. */
import type { Host } from '../../../core/host.ts';
import { Chance } from './chance.ts';
import { Clock, HOUR_MS, Process, START_MS } from './clock.ts';
import { type Fault, type Plan, planFrom } from './plan.ts';

/** Starts the message of every error that the simulator makes up. */
export const INJECTED = 'injected';

/** What a call may fail with when a checkpoint overtakes it. It is tried again. */
const OVERTAKEN = /was trimmed|below the floor|while (it was|they were) being/;
/** And while there are faults. A process that was away for a whole grace finds blobs missing. */
const FAULTED = new RegExp(`${INJECTED}|is missing`);

export class World {
  readonly clock = new Clock();
  readonly chance: Chance;
  readonly plan: Plan;
  /** How often each fault, and each thing worth reaching, happened. */
  readonly counts: Record<string, number> = {};
  readonly trace: ((line: string) => void) | undefined;
  failure: string | undefined;
  hasFaults = true;
  /** Set once every fault and its echo is over. */
  expectsNoErrors = false;
  /** The store's requests all take about the same time, so that luck lets no loser of a race in. */
  isSteady = false;
  /** What ends each freeze or delay that is under way. */
  private readonly holds = new Set<() => void>();
  private readonly longHolds = new Set<() => void>();
  /** Those of the holds that are on a request which its client gave up on, and that client. */
  private readonly stranded = new Map<() => void, string>();
  private processCount = 0;

  constructor(seed: number, print?: (line: string) => void) {
    this.chance = new Chance(seed);
    this.plan = planFrom(this.chance);
    this.trace = print && ((line) => print(`${((this.clock.nowMs - START_MS) / 1000).toFixed(3)} ${line}`));
  }

  count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  /** The first failure ends the run. */
  fail(message: string): void {
    if (this.failure !== undefined) return;
    this.trace?.(`FAILED ${message}`);
    this.failure = message;
  }

  /** Runs something beside the rest. If it throws, the run fails. */
  spawn(work: Promise<unknown>): Promise<unknown> {
    return work.catch((error) => this.fail(error.stack));
  }

  strikes(fault: Fault, victim: string): boolean {
    if (!this.hasFaults || !this.chance.happens(this.plan.faults[fault])) return false;
    this.count(fault);
    this.trace?.(`${victim}: ${fault}`);
    return true;
  }

  /** Holds something up for a moment, for some graces, or until the clients are back from their next break. */
  hold(release: () => void, longChance = 0.25): () => void {
    const { chance, plan } = this;
    const end = () => {
      this.longHolds.delete(end);
      this.stranded.delete(end);
      if (this.holds.delete(end)) release();
    };
    this.holds.add(end);
    if (!this.hasFaults) this.clock.after(1, end);
    else if (chance.happens(longChance)) this.longHolds.add(end);
    else this.clock.after(chance.spread(300, 3 * plan.graceMs), end);
    return end;
  }

  /** Holds a client's request up until that client has moved on. */
  strand(client: string, release: () => void): void {
    this.stranded.set(this.hold(release, 1), client);
  }

  /** Ends the long holds, each at some moment within a span. */
  releaseWithin(spanMs: number): void {
    for (const end of this.longHolds) this.clock.after(this.chance.between(0, spanMs), end);
  }

  /** A client is at the point where a late request would do most harm, so one that is held may be let go now. */
  async tempt(client: string): Promise<void> {
    if (this.holds.size === 0 || !this.chance.happens(0.5)) return;
    const own = [...this.stranded.keys()].filter((end) => this.stranded.get(end) === client);
    for (const end of own.length > 0 ? own : [this.chance.pick([...this.holds].slice(-3))]) end();
    await this.clock.sleep(10 * this.plan.storeMs);
  }

  stopFaults(): void {
    this.hasFaults = false;
    for (const end of this.holds) this.clock.after(this.chance.between(0, 2000), end);
  }

  freeze(process: Process, longChance?: number): void {
    if (process.isFrozen) return;
    const sinceMs = this.clock.nowMs;
    process.freeze();
    this.hold(() => {
      if (this.clock.nowMs - sinceMs > HOUR_MS) this.count('freeze of hours');
      this.trace?.(`${process.name}: thaws`);
      process.thaw();
    }, longChance);
  }

  /** Any two clocks agree within half the grace. */
  get maxSkewMs(): number {
    return this.plan.graceMs / 4 - 1;
  }

  newProcess(kind: string): Process {
    const skewMs = this.chance.pick([0, 0, -this.maxSkewMs, this.maxSkewMs, this.chance.between(-500, 500)]);
    return new Process(this.clock, `${kind}${++this.processCount}`, skewMs);
  }

  hostOf(process: Process): Host {
    return {
      now: () => this.clock.nowMs + process.skewMs,
      randomBytes: (length) => this.chance.bytes(length),
      after: (delayMs, callback) => process.after(delayMs, callback),
      log: (level, message, fields) => {
        if (level === 'error') this.sawError(process, message, fields?.stack);
        else this.trace?.(`${process.name}: ${message}`);
      },
    };
  }

  sawError(process: Process, message: string, stack: unknown = message): void {
    this.trace?.(`${process.name}: error: ${message}`);
    const isExpected = OVERTAKEN.test(message) || (FAULTED.test(message) && !this.expectsNoErrors);
    if (!isExpected) this.fail(`${process.name} failed: ${stack}`);
  }
}
