/** One librdkafka client: connecting it, asking it about topics, and knowing how it fares. */
import { dial } from '../../../client/socket.ts';
import { type Log, messageOf } from '../../../core/host.ts';
import type { Address } from '../../../core/protocol/address.ts';
import { ErrorCode } from '../../../core/protocol/errors.ts';
import { tagOf } from '../trail.ts';
import {
  type Binding,
  called,
  type Done,
  type NativeAdmin,
  type NativeClient,
  type NativeError,
  type NativeTopic,
} from './binding.ts';
import type { TopicFacts } from './ports.ts';

export const CALL_TIMEOUT_MS = 10_000;
const [ERROR, WARNING] = [3, 4];
/** The binding keeps only the text of an error event. */
const FATAL = /fatal error/i;

interface Statistics {
  brokers: Record<string, { state: string; nodename: string }>;
}

/** Runs a few calls at once, and the rest in turn. */
class Lanes {
  private readonly tails: Promise<unknown>[];
  private readonly lengths: number[];

  constructor(count: number) {
    this.tails = Array.from({ length: count }, () => Promise.resolve());
    this.lengths = this.tails.map(() => 0);
  }

  run<Result>(call: (done: Done<Result>) => void): Promise<Result> {
    const lane = this.lengths.indexOf(Math.min(...this.lengths));
    this.lengths[lane]++;
    const result = this.tails[lane].then(() => called(call)).finally(() => this.lengths[lane]--);
    this.tails[lane] = result.catch(() => {});
    return result;
  }
}

/**
 * A call that waits for the network blocks one of Node's four worker threads. One is kept free for the records, and one
 * for clusters that are connected, so that links which cannot log in hold up neither.
 */
const CONNECTS = new Lanes(2);
const QUESTIONS = new Lanes(1);

/** Finds a cluster that is away without holding a thread, and says why in plain words. */
export async function requireReachable(brokers: readonly Address[]): Promise<void> {
  await Promise.any(brokers.map(async (address) => (await dial(address, {})).destroy())).catch((error) => {
    throw new Error(`no bootstrap server answered: ${(error as AggregateError).errors.map(messageOf).join('; ')}`);
  });
}

/** Before Kafka 2.8, and on some services, a topic has none. */
function idOf({ topicId }: NativeTopic): Buffer | undefined {
  const id = Buffer.alloc(16);
  id.writeBigInt64BE(topicId.mostSignificantBits);
  id.writeBigInt64BE(topicId.leastSignificantBits, 8);
  return id.some((byte) => byte !== 0) ? id : undefined;
}

export class Client<Native extends NativeClient> {
  readonly native: Native;
  brokers: string[] = [];
  isBroken = false;
  private readonly binding: Binding;
  private readonly log: Log;
  private ownAdmin: NativeAdmin | undefined;
  /** The last thing that went wrong. It counts only while no broker is connected. */
  private trouble: string | undefined;
  /** Why there is no OAuth token or Kerberos ticket. */
  private tokenTrouble: string | undefined;
  private clusterId: string | null = null;
  private isClosing = false;
  private readonly calls = new Set<Promise<unknown>>();

  constructor(binding: Binding, native: Native, log: Log) {
    this.binding = binding;
    this.native = native;
    this.log = log;
    native.on('event.stats', ({ message }) => {
      const { brokers } = JSON.parse(message) as Statistics;
      this.brokers = Object.values(brokers).flatMap(({ state, nodename }) => (state === 'UP' ? nodename : []));
      if (this.brokers.length > 0 && !this.isBroken) this.trouble = this.tokenTrouble = undefined;
    });
    native.on('event.log', ({ severity, fac, message }) => {
      // A connection's failures repeat at every attempt, and the link's state tells of them once.
      const isFailure = fac === 'FAIL' || (fac === 'SASLREFRESH' && severity <= ERROR);
      if (fac === 'FATAL') this.break(message);
      else if (fac === 'FAIL' && !this.isBroken) this.trouble = message.replace(/ \(after \d+ms.*/s, '');
      else if (isFailure) this.tokenTrouble = message;
      log(severity <= WARNING && !isFailure ? 'warn' : 'debug', message, { facility: fac });
    });
    native.on('event.error', (error) => this.note(error));
    native.on('error', ({ message }) => {
      this.tokenTrouble = message.replace(/^\w+_cb: /, '');
    });
  }

  get fault(): string | undefined {
    return this.isBroken || this.brokers.length === 0 ? (this.tokenTrouble ?? this.trouble) : undefined;
  }

  get admin(): NativeAdmin {
    this.ownAdmin ??= this.binding.AdminClient.createFrom(this.native);
    return this.ownAdmin;
  }

  /** With a topic, the cluster is asked to create it if it may. */
  async connect(topic?: string): Promise<void> {
    const options = { topic, allTopics: false, timeout: CALL_TIMEOUT_MS };
    await this.ask((done) => this.native.connect(options, done), CONNECTS);
    this.trouble = this.tokenTrouble = undefined;
  }

  /** A call that waits for the network. Its failure is given the cause that librdkafka only logs. */
  async ask<Result>(call: (done: Done<Result>) => void, lanes = QUESTIONS): Promise<Result> {
    const asked = lanes.run<Result>((done) => {
      if (this.isClosing || this.fault) throw new Error('the client is closed');
      call(done);
    });
    this.calls.add(asked);
    try {
      return await asked;
    } catch (error) {
      throw new Error(this.fault ?? messageOf(error));
    } finally {
      this.calls.delete(asked);
    }
  }

  async describe(names: readonly string[]): Promise<TopicFacts[]> {
    if (names.length === 0) return [];
    const topics = await this.ask<NativeTopic[]>((done) =>
      this.admin.describeTopics(names, { timeout: CALL_TIMEOUT_MS }, done),
    );
    const existing = topics.filter((topic) => {
      if (topic.error?.code === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION) return false;
      if (topic.error?.code) throw new Error(`topic ${topic.name}: ${topic.error.message}`);
      return true;
    });
    if (!existing.every(idOf)) {
      this.clusterId ||= await this.ask<string | null>((done) => this.native.clusterId(CALL_TIMEOUT_MS, done));
      // By their names alone, topics of two clusters would pass for one, and their records for loops.
      if (!this.clusterId) throw new Error('the cluster gives no id for itself or its topics');
    }
    return existing.map((topic) => {
      const { name, partitions } = topic;
      return { name, tag: tagOf(idOf(topic) ?? `${this.clusterId} ${name}`), partitions: partitions.length };
    });
  }

  break(reason: string): void {
    this.isBroken = true;
    this.trouble = reason;
  }

  note(error: NativeError): void {
    if (this.isBroken) return;
    if (FATAL.test(error.message)) this.break(this.trouble ? `${error.message}, after ${this.trouble}` : error.message);
    else this.trouble ??= error.message;
    this.log('debug', error.message, { code: error.code });
  }

  /** The admin calls use the client's memory without a lock, so they must end before it is freed. */
  async close(disconnect: (done: Done<unknown>) => void): Promise<void> {
    if (this.isClosing) return;
    this.isClosing = true;
    await Promise.allSettled(this.calls);
    if (this.native.isConnected()) await called(disconnect).catch(() => {});
  }
}
