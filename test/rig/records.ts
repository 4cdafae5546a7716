/** Writes and reads records on any broker, in a form that tests can compare. */
import { succeeded } from '../../client/admin/outcomes.ts';
import { createTopics } from '../../client/admin/topics.ts';
import { Cluster } from '../../client/cluster.ts';
import { parseAddress } from '../../client/config.ts';
import { listOffsets } from '../../client/offsets.ts';
import { Producer, type ProducerOptions } from '../../client/producer.ts';
import { PartitionReader } from '../../client/reader.ts';
import type { KafkaRecord } from '../../core/records/cursor.ts';
import { until } from './until.ts';

/** Each character of a text stands for one byte. */
export interface Sample {
  partition: number;
  timestamp: number;
  key: string | null;
  value: string | null;
  headers: [name: string, value: string | null][];
}

const bytesOf = (text: string | null) => (text === null ? null : Buffer.from(text, 'latin1'));
const textOf = (bytes: Uint8Array | null) => (bytes === null ? null : Buffer.from(bytes).toString('latin1'));

/** Recent enough for any retention, and too old to pass for the time of a copy. */
const FIRST_TIMESTAMP = Date.now() - 3_600_000;

const AWKWARD: Partial<Sample>[] = [
  { value: null },
  { key: null },
  { key: '', value: '' },
  { key: '\0\xff\xfe', value: '\x80\0\xc3' },
  { headers: [] },
  {
    headers: [
      ['twice', 'a'],
      ['null', null],
      ['twice', 'b'],
      ['empty', ''],
      ['naïve', '\0\xff'],
    ],
  },
  { timestamp: FIRST_TIMESTAMP - 1000 },
];

/** Records numbered from `first`, dealt over the partitions. */
export function numbered(count: number, partitions = 1, first = 0): Sample[] {
  return Array.from({ length: count }, (_, index) => first + index).map((n) => ({
    partition: n % partitions,
    timestamp: FIRST_TIMESTAMP + n,
    key: `key-${n}`,
    value: `value-${n}`,
    headers: [['n', `${n}`]],
  }));
}

/** Like `numbered`, with tombstones, absent, empty and binary parts, repeated headers and times that go back. */
export function varied(count: number, partitions = 1, first = 0): Sample[] {
  return numbered(count, partitions, first).map((sample, index) => ({ ...sample, ...AWKWARD[index % 11] }));
}

/** The order in which `read` gives records. */
export function byPartition(samples: readonly Sample[]): Sample[] {
  return samples.toSorted((a, b) => a.partition - b.partition);
}

export function recordsOn(bootstrap: string) {
  const cluster = new Cluster({ brokers: [parseAddress(bootstrap)], timeoutMs: 120_000 });

  async function ends(topic: string) {
    const { partitions } = await cluster.topic(topic);
    const all = partitions.map((_, partition) => ({ topic, partition }));
    return listOffsets(cluster, all, 'latest', 'read_committed');
  }

  async function send(producer: Producer, topic: string, samples: readonly Sample[]): Promise<void> {
    for (const { key, value, headers, ...place } of samples) {
      const named = headers.map(([name, text]) => ({ key: name, value: bytesOf(text) }));
      producer.write({ ...place, topic, key: bytesOf(key), value: bytesOf(value), headers: named });
    }
    await producer.flush();
  }

  /** Visits the committed records that the topic has now, in order within each partition, moving `positions` along. */
  async function scan(
    topic: string,
    visit: (record: KafkaRecord, partition: number) => void,
    positions: number[] = [],
  ): Promise<void> {
    const last = await ends(topic);
    const behind = last.filter(({ partition, offset }) => offset > (positions[partition] ?? 0));
    const unread = new Set(behind.map(({ partition }) => partition));
    const reader = new PartitionReader(cluster, { maxWaitMs: 20 });
    for (const partition of unread) reader.assign({ topic, partition, offset: positions[partition] ?? 'earliest' });
    try {
      while (unread.size > 0) {
        for (const { partition, records, nextOffset } of await reader.poll()) {
          for (const record of records) visit(record, partition);
          positions[partition] = nextOffset;
          if (nextOffset >= last[partition].offset) unread.delete(partition);
        }
      }
    } finally {
      reader.close();
    }
  }

  return {
    cluster,
    ends,
    scan,
    async create(name: string, partitions = 1, configs: Record<string, string> = {}): Promise<void> {
      succeeded(await createTopics(cluster, [{ name, partitions, configs }]));
      // Kafka answers before its broker has heard of the topic.
      await until(`topic ${name}`, () => ends(name));
    },
    async write(topic: string, samples: readonly Sample[], options?: ProducerOptions): Promise<void> {
      const producer = new Producer(cluster, options);
      await send(producer, topic, samples).finally(() => producer.destroy());
    },
    /** Writes many times with one producer, which outlasts a restart of the broker. */
    writer(topic: string): (samples: readonly Sample[]) => Promise<void> {
      const producer = new Producer(cluster);
      return (samples) => send(producer, topic, samples);
    },
    /** Writes in a transaction, and leaves it to the caller to commit or abort. */
    async begin(topic: string, samples: readonly Sample[]): Promise<Producer> {
      const producer = new Producer(cluster, { transactionalId: crypto.randomUUID(), transactionTimeoutMs: 600_000 });
      await producer.begin();
      await send(producer, topic, samples);
      return producer;
    },
    async read(topic: string): Promise<Sample[]> {
      const samples: Sample[] = [];
      await scan(topic, ({ timestamp, key, value, headers }, partition) => {
        const named = headers.map((header): Sample['headers'][0] => [header.key, textOf(header.value)]);
        samples.push({ partition, timestamp, key: textOf(key), value: textOf(value), headers: named });
      });
      return byPartition(samples);
    },
    stop: () => cluster.close(),
  };
}
export type Records = ReturnType<typeof recordsOn>;
