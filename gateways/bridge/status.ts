/** What a bridge says of itself. */
import type { Log } from '../../core/host.ts';

/** `down` mends by itself when its cause does. `stopped` has met a record that cannot be copied, and stays. */
export type State = 'starting' | 'up' | 'down' | 'stopped' | 'disabled';

export interface Condition {
  state: State;
  reason?: string;
}

export interface Traffic {
  /** Committed in Wadi, or acknowledged by the other cluster. */
  records: number;
  /** Of keys and values. */
  bytes: number;
  recordsPerSecond: number;
  bytesPerSecond: number;
  /** Offsets that are still to be copied. */
  lag: number;
}

export interface BindingStatus extends Condition, Traffic {
  name: string;
  /** How many this process is copying. */
  partitions: number;
  /** Records that were left out because they had been in the target already. */
  looped: number;
  /** Times that copying went back to its last position. */
  failures: number;
}

export interface LinkStatus extends Condition, Traffic {
  name: string;
  uptimeMs: number;
  connections: number;
  brokers: string[];
  bindings: BindingStatus[];
}

export interface BridgeStatus {
  instance: string;
  receivers: LinkStatus[];
  senders: LinkStatus[];
}

/** What a receiver or sender sees of one binding just now. */
export interface Observation extends Condition {
  partitions: number;
  lag: number;
}

/** A receiver or a sender. */
export interface RunningLink {
  readonly name: string;
  readonly tallies: readonly Tally[];
  /** In the order of `tallies`. */
  observe(): { brokers: readonly string[]; bindings: Observation[] };
  stop(): Promise<void>;
}

export const DISABLED: Observation = { state: 'disabled', partitions: 0, lag: 0 };

const RATE_SAMPLES = 5;
/** A link is in the first of these that one of its bindings is in. */
const WORST_FIRST: State[] = ['stopped', 'down', 'starting', 'up'];
const TRAFFIC = ['records', 'bytes', 'recordsPerSecond', 'bytesPerSecond', 'lag'] as const;

/** One binding's counts. */
export class Tally {
  readonly name: string;
  records = 0;
  bytes = 0;
  looped = 0;
  failures = 0;
  private readonly samples = [{ atMs: Date.now(), records: 0, bytes: 0 }];

  constructor(name: string) {
    this.name = name;
  }

  /** Rates are taken from the oldest of the last few samples. */
  sample(): void {
    if (this.samples.push({ atMs: Date.now(), records: this.records, bytes: this.bytes }) > RATE_SAMPLES) {
      this.samples.shift();
    }
  }

  status(observation: Observation): BindingStatus {
    const { name, records, bytes, looped, failures } = this;
    const [since] = this.samples;
    const rate = (count: number): number => Math.round((count * 1000) / Math.max(1000, Date.now() - since.atMs));
    const rates = { recordsPerSecond: rate(records - since.records), bytesPerSecond: rate(bytes - since.bytes) };
    return { name, ...observation, records, bytes, looped, failures, ...rates };
  }
}

/** Follows one link: gives its status, and logs each change of a binding's state. */
export class Watch {
  readonly link: RunningLink;
  private readonly log: Log;
  private readonly states = new Map<string, State>();
  private readonly looping = new Set<string>();
  private upSinceMs: number | undefined;

  constructor(link: RunningLink, log: Log) {
    this.link = link;
    this.log = log;
  }

  /** Once a second. */
  tick(): void {
    for (const tally of this.link.tallies) tally.sample();
    this.status();
  }

  status(): LinkStatus {
    const { name, tallies } = this.link;
    const observed = this.link.observe();
    const bindings = tallies.map((tally, at) => tally.status(observed.bindings[at]));
    for (const binding of bindings) this.announce(binding);
    const worst = WORST_FIRST.map((state) => bindings.find((binding) => binding.state === state)).find(Boolean);
    this.upSinceMs = bindings.some(({ state }) => state === 'up') ? (this.upSinceMs ?? Date.now()) : undefined;
    const sums = TRAFFIC.map((field) => [field, bindings.reduce((sum, binding) => sum + binding[field], 0)]);
    return {
      name,
      state: worst?.state ?? 'disabled',
      reason: worst?.reason,
      uptimeMs: Date.now() - (this.upSinceMs ?? Date.now()),
      connections: observed.brokers.length,
      brokers: [...new Set(observed.brokers)].sort(),
      ...(Object.fromEntries(sums) as Traffic),
      bindings,
    };
  }

  private announce({ name, state, reason, looped }: BindingStatus): void {
    if (looped > 0 && !this.looping.has(name)) {
      this.looping.add(name);
      this.log('info', 'records that came from the target are being left out', { binding: name });
    }
    if (state === 'starting' || state === this.states.get(name)) return;
    this.states.set(name, state);
    const level = state === 'stopped' ? 'error' : state === 'down' ? 'warn' : 'info';
    this.log(level, `a binding is ${state}`, { binding: name, reason });
  }
}
