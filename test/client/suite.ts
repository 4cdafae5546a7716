/** What the client must do against any cluster. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { describeConfigs, isOverride } from '../../client/admin/configs.ts';
import { deleteGroup, describeGroup, listGroups } from '../../client/admin/groups.ts';
import { succeeded } from '../../client/admin/outcomes.ts';
import { createPartitions, createTopics, deleteTopics } from '../../client/admin/topics.ts';
import { Cluster } from '../../client/cluster.ts';
import { parseAddress } from '../../client/config.ts';
import { commitOffsets, committedOffsets, listOffsets } from '../../client/offsets.ts';
import { Producer } from '../../client/producer.ts';
import { PartitionReader, type ReaderOptions } from '../../client/reader.ts';
import { ErrorCode } from '../../core/protocol/errors.ts';
import { until } from '../rig/until.ts';

/** The values of each partition, from its start to its present end. */
export async function readValues(cluster: Cluster, topic: string, options: ReaderOptions = {}): Promise<string[][]> {
  const partitions = (await cluster.topic(topic)).partitions.map((_, partition) => ({ topic, partition }));
  const ends = await listOffsets(cluster, partitions, 'latest', options.isolation ?? 'read_committed');
  const left = new Set(ends.filter(({ offset }) => offset > 0).map(({ partition }) => partition));
  const values = partitions.map((): string[] => []);
  const reader = new PartitionReader(cluster, options);
  for (const partition of left) reader.assign({ topic, partition, offset: 'earliest' });
  while (left.size > 0) {
    for (const { partition, records, nextOffset } of await reader.poll()) {
      for (const { value } of records) values[partition].push(String(value));
      if (nextOffset >= ends[partition].offset) left.delete(partition);
    }
  }
  reader.close();
  return values;
}

export function numbered(count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${index}`);
}

export function clientSuite(bootstrap: () => string): void {
  let cluster: Cluster;
  beforeAll(() => {
    cluster = new Cluster({ brokers: [parseAddress(bootstrap())] });
  });
  afterAll(() => cluster.close());

  async function create(name: string, partitions: number, configs?: Record<string, string>): Promise<string> {
    succeeded(await createTopics(cluster, [{ name, partitions, configs }]));
    await until(`topic ${name}`, () => cluster.topic(name));
    return name;
  }

  test.each(['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const)(
    'keeps order and offsets with %s',
    async (compression) => {
      const topic = await create(`client-${compression}`, 4);
      const producer = new Producer(cluster, { compression, batchBytes: 2000 });
      const sent = await Promise.all(numbered(3000).map((value) => producer.send({ topic, key: `k${value}`, value })));
      await producer.close();
      const values = await readValues(cluster, topic, { maxBytes: 10_000 });
      expect(sent.map(({ partition, offset }) => values[partition][offset])).toEqual(numbered(3000));
      for (const partition of values) expect(partition).toEqual(partition.toSorted((a, b) => Number(a) - Number(b)));
      expect(values.flat()).toHaveLength(3000);
    },
  );

  test('follows the tail from an offset inside a batch, with headers and timestamps', async () => {
    const topic = await create('client-tail', 1);
    const producer = new Producer(cluster);
    const timestamp = Date.now() - 1000;
    const headers = [{ key: 'h', value: Buffer.from('v') }];
    for (const value of numbered(3)) producer.write({ topic, value, headers, timestamp: timestamp + Number(value) });
    await producer.flush();
    const reader = new PartitionReader(cluster, { maxWaitMs: 20_000 });
    reader.assign({ topic, partition: 0, offset: 2 });
    const records = [{ offset: 2, timestamp: timestamp + 2, key: null, value: Buffer.from('2'), headers }];
    expect(await reader.poll()).toEqual([{ topic, partition: 0, records, nextOffset: 3, endOffset: 3 }]);
    const [tail] = await Promise.all([reader.poll(), producer.send({ topic, value: null })]);
    expect(tail).toMatchObject([{ records: [{ offset: 3, value: null }] }]);
    expect(await listOffsets(cluster, [{ topic, partition: 0 }], timestamp + 1)).toMatchObject([{ offset: 1 }]);
    const waiting = reader.poll();
    reader.close();
    expect(await waiting).toEqual([]);
  });

  test('shrinks batches for a low limit, and fails only the record that cannot fit', async () => {
    const topic = await create('client-small', 1, { 'max.message.bytes': '2000' });
    const producer = new Producer(cluster);
    const values = numbered(600).with(300, 'x'.repeat(5000));
    const results = await Promise.allSettled(values.map((value) => producer.send({ topic, value })));
    expect(results[300]).toMatchObject({ reason: { code: ErrorCode.MESSAGE_TOO_LARGE } });
    expect(await readValues(cluster, topic)).toEqual([values.toSpliced(300, 1)]);
  });

  test.each([0, 1])('delivers with acks=%i', async (acks) => {
    const topic = await create(`client-acks-${acks}`, 1);
    const producer = new Producer(cluster, { acks });
    expect(await producer.send({ topic, value: 'a' })).toEqual({ partition: 0, offset: acks - 1 });
    await until('the record', async () => (await readValues(cluster, topic))[0].length === 1);
  });

  test('names a missing topic, a missing partition and an offset out of range', async () => {
    const topic = await create('client-errors', 1);
    const producer = new Producer(cluster, { createTopics: false });
    const reader = new PartitionReader(cluster);
    reader.assign({ topic, partition: 0, offset: 99 });
    // A poll gives nothing while a new partition has no leader yet.
    const pollOn = async () => {
      while ((await reader.poll()).length === 0);
    };
    await Promise.all([
      expect(producer.send({ topic: 'client-missing' })).rejects.toThrow('topic client-missing does not exist'),
      expect(producer.send({ topic, partition: 7 })).rejects.toThrow('has no partition 7'),
      expect(pollOn()).rejects.toThrow('client-errors partition 0 at offset 99: OFFSET_OUT_OF_RANGE'),
    ]);
    reader.close();
  });

  test('creates, grows and deletes topics, with an outcome for each', async () => {
    const name = await create('client-admin', 1, { 'retention.ms': '60000' });
    const outcomes = await createTopics(cluster, [{ name }, { name: 'client-admin-2', partitions: 2 }]);
    expect(outcomes).toMatchObject([{ error: { code: ErrorCode.TOPIC_ALREADY_EXISTS } }, { error: undefined }]);
    succeeded(await createPartitions(cluster, [{ name, count: 3 }]));
    const [{ configs }] = await describeConfigs(cluster, [name]);
    expect(configs.filter(isOverride)).toMatchObject([{ name: 'retention.ms', value: '60000' }]);
    await until('3 partitions', async () => (await cluster.topic(name)).partitions.length === 3);
    const deleted = await deleteTopics(cluster, [name, 'client-missing']);
    expect(deleted.map(({ error }) => error?.code)).toEqual([undefined, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION]);
  });

  test('commits offsets, and lists and deletes their group', async () => {
    const topic = await create('client-offsets', 2);
    const offsets = [{ topic, partition: 1, offset: 2 ** 40, metadata: 'note' }];
    await commitOffsets(cluster, 'client-group', offsets);
    expect(await committedOffsets(cluster, 'client-group')).toEqual(offsets);
    expect(await listGroups(cluster)).toContainEqual({ group: 'client-group', state: 'Empty', type: 'classic' });
    await deleteGroup(cluster, 'client-group');
    expect(await describeGroup(cluster, 'client-group')).toBeUndefined();
  });
}

export function transactionSuite(bootstrap: () => string): void {
  test('shows only committed transactions, with their offsets, and fences an older producer', async () => {
    const cluster = new Cluster({ brokers: [parseAddress(bootstrap())] });
    const topic = 'client-transactions';
    succeeded(await createTopics(cluster, [{ name: topic, partitions: 2, configs: { 'max.message.bytes': '2000' } }]));
    await until('the topic', () => cluster.topic(topic));
    const producer = new Producer(cluster, { transactionalId: 'client-txn' });
    for (const [index, value] of ['a', 'aborted', 'b', 'x'.repeat(5000), 'c'].entries()) {
      await producer.begin();
      await producer.sendOffsets('client-txn-group', [{ topic, partition: 0, offset: index }]);
      for (const partition of [0, 1]) producer.write({ topic, partition, value });
      if (value.length > 100) await expect(producer.commit()).rejects.toThrow('MESSAGE_TOO_LARGE');
      await (value.length === 1 ? producer.commit() : producer.abort());
    }
    await producer.begin();
    await producer.send({ topic, partition: 0, value: 'zombie' });
    await new Producer(cluster, { transactionalId: 'client-txn' }).begin();
    await expect(producer.commit()).rejects.toThrow(/PRODUCER_FENCED|INVALID_PRODUCER_EPOCH/);
    await expect.poll(() => readValues(cluster, topic), { timeout: 30_000 }).toEqual(Array(2).fill(['a', 'b', 'c']));
    expect((await readValues(cluster, topic, { isolation: 'read_uncommitted' }))[1]).toEqual([
      'a',
      'aborted',
      'b',
      'c',
    ]);
    expect(await committedOffsets(cluster, 'client-txn-group')).toMatchObject([{ offset: 4 }]);
    cluster.close();
  });
}
