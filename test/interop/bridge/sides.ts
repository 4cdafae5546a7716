/** Kafka on one side, Wadi on the other, and what a bridge between them should deliver. */
import type { TestContext } from 'vitest';
import { type Bridge, type BridgeFile, type BridgeOptions, startBridge } from '../../rig/bridge.ts';
import type { Kafka } from '../../rig/kafka.ts';
import { rdkafka } from '../../rig/rdkafka.ts';
import { byPartition, type Records, recordsOn, type Sample } from '../../rig/records.ts';
import { allInOne, deploy, type Env } from '../clients/deployments.ts';

export function startSides<K extends Kafka>(starting: Promise<K>, env: Env = {}) {
  return deploy(async (own) => {
    const [kafka, wadi] = await Promise.all([
      own(starting),
      own(allInOne({ GROUP_INITIAL_REBALANCE_DELAY: '0', ...env })),
      rdkafka(),
    ]);
    return {
      kafka,
      wadi,
      remote: await own(recordsOn(kafka.bootstrap)),
      local: await own(recordsOn(wadi.bootstrap)),
      /** A receiver or sender on Kafka's open listener. */
      link: (name: string, attributes: object) => ({ name, bootstrapAddressList: kafka.bootstrap, ...attributes }),
      /** A bridge that ends with the test. */
      async bridge({ onTestFinished }: TestContext, file: BridgeFile, options?: BridgeOptions): Promise<Bridge> {
        const bridge = await startBridge(wadi, file, options);
        onTestFinished(bridge.stop);
        return bridge;
      },
    };
  });
}
export type Sides<K extends Kafka = Kafka> = Awaited<ReturnType<typeof startSides<K>>>;

const ADDED_HEADERS = ['k_topic', 'wadi.via'];

/** What a topic holds, without the headers that bridges add. */
export async function contents(side: Records, topic: string): Promise<Sample[]> {
  return (await side.read(topic)).map((sample) => ({
    ...sample,
    headers: sample.headers.filter(([name]) => !ADDED_HEADERS.includes(name)),
  }));
}

/** A topic's contents, once it has at least so many records. */
export function arrived(bridge: Bridge, side: Records, topic: string, count: number): Promise<Sample[]> {
  return bridge.until(`${count} records in ${topic}`, async () => {
    const samples = await contents(side, topic);
    return samples.length >= count && samples;
  });
}

/** How these records read after a receiver. The one change is documented: a header's null value becomes empty. */
export function asReceived(samples: readonly Sample[]): Sample[] {
  return byPartition(samples).map((sample) => ({
    ...sample,
    headers: sample.headers.map(([name, value]) => [name, value ?? '']),
  }));
}

/** Drops the repeats that at-least-once delivery allows, from records whose values differ. */
export function firstCopies(samples: readonly Sample[]): Sample[] {
  const seen = new Set<string | null>();
  return samples.filter(({ value }) => !seen.has(value) && seen.add(value));
}

/** A topic binding that starts at the beginning. */
export function fromStart(topicName: string, attributes: object = {}): object {
  return { topicName, initialOffset: 'beginning', ...attributes };
}

/** A queue binding that keeps each record's partition. */
export function inPlace(queueName: string, attributes: object = {}): object {
  return { queueName, partitionScheme: 'source', ...attributes };
}
