/** Copies topics of Wadi to another cluster, at least once. */
import type { QueueBinding, SenderAttributes } from '../file/attributes.ts';
import type { Link } from '../file/load.ts';
import type { Parts } from '../parts.ts';
import { SchemaCarrier } from '../schemas.ts';
import { DISABLED, type Observation, type RunningLink, Tally } from '../status.ts';
import { Queue } from './queue.ts';

/** Why a binding that the file allows can never run. */
function obstacleTo({ remoteTopic, ackMode }: QueueBinding, sender: SenderAttributes): string | undefined {
  if (remoteTopic === '') return 'remoteTopic is empty';
  return sender.idempotenceEnabled && ackMode !== 'all' ? 'idempotenceEnabled needs ackMode: all' : undefined;
}

export class Sender implements RunningLink {
  readonly name: string;
  readonly tallies: Tally[];
  /** One that does not run always looks the same. */
  private readonly bindings: (Queue | Observation)[];
  private readonly queues: Queue[];

  constructor(sender: Link<SenderAttributes>, parts: Parts) {
    const { connection, queueBindings } = sender;
    const carrier = connection?.registry && parts.registry && new SchemaCarrier(parts.registry, connection.registry);
    this.name = sender.name;
    this.tallies = queueBindings.map(({ queueName }) => new Tally(queueName));
    this.bindings = queueBindings.map((binding, at) => {
      if (!connection || !binding.enabled) return DISABLED;
      const reason = obstacleTo(binding, sender);
      if (reason) return { ...DISABLED, state: 'down', reason };
      return new Queue({ ...parts, sender, connection, carrier }, binding, this.tallies[at]);
    });
    this.queues = this.bindings.filter((binding) => binding instanceof Queue);
  }

  observe(): { brokers: readonly string[]; bindings: Observation[] } {
    return {
      brokers: this.queues.flatMap(({ brokers }) => brokers),
      bindings: this.bindings.map((binding) => (binding instanceof Queue ? binding.observe() : binding)),
    };
  }

  async stop(): Promise<void> {
    await Promise.all(this.queues.map((queue) => queue.stop()));
  }
}
