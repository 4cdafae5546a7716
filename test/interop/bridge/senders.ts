import { expect, test } from 'vitest';
import { Fetch } from '../../../core/protocol/messages/fetch.ts';
import { type BatchHeader, readBatchHeader, splitBatches } from '../../../core/records/batch.ts';
import { Compression } from '../../../core/records/compression/index.ts';
import { run } from '../../rig/process.ts';
import { byPartition, numbered, type Sample, varied } from '../../rig/records.ts';
import { kcatCommand } from '../clients/kcat.ts';
import { arrived, inPlace, type Sides } from './sides.ts';

/** Each hash, and librdkafka's name for it. */
const HASHES = { crc: 'consistent', murmur2: 'murmur2', fnv1a: 'fnv1a' };

export function senderTests(sides: Sides): void {
  async function prepare(queue: string, samples: Sample[], partitions: number, targets: string[], width = partitions) {
    await Promise.all([
      sides.local.create(queue, partitions),
      ...targets.map((name) => sides.remote.create(name, width)),
    ]);
    await sides.local.write(queue, samples);
  }

  /** The batches of partition 0, as Kafka stores them. */
  async function batchesOf(topic: string): Promise<BatchHeader[]> {
    const topics = [{ topic, partitions: [{ partition: 0, fetchOffset: 0n, partitionMaxBytes: 1 << 24 }] }];
    const { responses } = await sides.remote.cluster.request(Fetch, { topics, maxBytes: 1 << 24 }, { maxVersion: 12 });
    return splitBatches(responses[0].partitions[0].records as Uint8Array).map((batch) => readBatchHeader(batch));
  }

  test('keeps keys, headers, timestamps, tombstones and order under each ack mode', async (context) => {
    const modes = ['none', 'one', 'all'];
    const samples = varied(900, 3);
    await prepare(
      'acks',
      samples,
      3,
      modes.map((mode) => `acks-${mode}`),
    );
    const senders = modes.map((ackMode) =>
      sides.link(`acks-${ackMode}`, { queueBindings: [inPlace('acks', { ackMode, remoteTopic: `acks-${ackMode}` })] }),
    );
    const bridge = await sides.bridge(context, { senders });
    for (const mode of modes) {
      expect(await arrived(bridge, sides.remote, `acks-${mode}`, samples.length)).toEqual(byPartition(samples));
    }
    await bridge.until('its counts', async () => (await bridge.links()).every((l) => l.records === 900 && l.lag === 0));
  });

  test('compresses, batches and numbers its batches as it is told', async (context) => {
    const compressed = (transportCompressionType: string, transportCompressionLevel = -1) => {
      return { transportCompressionEnabled: true, transportCompressionType, transportCompressionLevel };
    };
    const settings = {
      none: { batchMaxMsgCount: 50 },
      gzip: compressed('gzip', 9),
      snappy: compressed('snappy'),
      lz4: compressed('lz4', 12),
      zstd: compressed('zstd', 3),
      stored: compressed('gzip', 0),
      idempotent: { idempotenceEnabled: true },
    };
    const names = Object.keys(settings);
    const samples = numbered(500).map((sample) => ({ ...sample, value: `${sample.value} `.repeat(100) }));
    await prepare(
      'codecs',
      samples,
      1,
      names.map((name) => `codec-${name}`),
    );
    const senders = names.map((name) =>
      sides.link(`codec-${name}`, {
        ...settings[name],
        queueBindings: [inPlace('codecs', { remoteTopic: `codec-${name}` })],
      }),
    );
    const bridge = await sides.bridge(context, { senders });
    const stored: Record<string, BatchHeader[]> = {};
    for (const name of names) {
      expect(await arrived(bridge, sides.remote, `codec-${name}`, samples.length)).toEqual(samples);
      stored[name] = await batchesOf(`codec-${name}`);
    }
    for (const [name, code] of Object.entries(Compression)) {
      expect(new Set(stored[name].map(({ compression }) => compression)), name).toEqual(new Set([code]));
    }
    const sizeOf = (name: string) => stored[name].reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
    expect(sizeOf('stored')).toBeGreaterThan(3 * sizeOf('gzip'));
    expect(Math.max(...stored.none.map(({ recordCount }) => recordCount))).toBeLessThanOrEqual(50);
    expect(stored.idempotent.filter(({ producerId }) => producerId < 0)).toEqual([]);
  });

  test('places keys where librdkafka does under each hash, and in the same order', async (context) => {
    const samples = numbered(200);
    const hashes = Object.keys(HASHES);
    await prepare(
      'hashed',
      samples,
      1,
      hashes.flatMap((hash) => [`hash-${hash}`, `kcat-${hash}`]),
      7,
    );
    const senders = hashes.map((hash) =>
      sides.link(`hash-${hash}`, {
        queueBindings: [{ queueName: 'hashed', remoteTopic: `hash-${hash}`, partitionConsistentHash: hash }],
      }),
    );
    const bridge = await sides.bridge(context, { senders });
    const places = (found: Sample[]) => found.map(({ partition, key }) => `${partition} ${key}`);
    for (const [hash, partitioner] of Object.entries(HASHES)) {
      const settings = { 'bootstrap.servers': sides.kafka.bootstrap, partitioner };
      const [command, args, options] = await kcatCommand(settings, ['-P', '-t', `kcat-${hash}`, '-K', ' ']);
      await run(command, args, { ...options, input: samples.map(({ key }) => `${key} value\n`).join('') });
      const found = await arrived(bridge, sides.remote, `hash-${hash}`, samples.length);
      expect(places(found), hash).toEqual(places(await sides.remote.read(`kcat-${hash}`)));
    }
  });

  test('uses an explicit partition, random ones, and either for records with no key', async (context) => {
    const bindings = {
      explicit: { partitionScheme: 'explicit', partitionExplicitNumber: 2 },
      random: { partitionScheme: 'random', remoteKey: 'same' },
      scattered: { remoteKey: '' },
      together: { remoteKey: '', partitionRandomFallbackEnabled: false },
      keyed: { remoteKey: `\${topic()}-key` },
    };
    const names = Object.keys(bindings);
    await prepare(
      'placed',
      numbered(300),
      1,
      names.map((name) => `placed-${name}`),
      4,
    );
    const senders = names.map((name) =>
      sides.link(`placed-${name}`, {
        queueBindings: [{ queueName: 'placed', remoteTopic: `placed-${name}`, ...bindings[name] }],
      }),
    );
    const bridge = await sides.bridge(context, { senders });
    const used = async (name: string, part: 'partition' | 'key') => [
      ...new Set((await arrived(bridge, sides.remote, `placed-${name}`, 300)).map((sample) => sample[part])),
    ];
    expect(await used('explicit', 'partition')).toEqual([2]);
    expect(await used('random', 'partition')).toEqual([0, 1, 2, 3]);
    expect(await used('scattered', 'partition')).toEqual([0, 1, 2, 3]);
    expect(await used('scattered', 'key')).toEqual([null]);
    expect(await used('together', 'partition')).toHaveLength(1);
    expect(await used('keyed', 'partition')).toHaveLength(1);
    expect(await used('keyed', 'key')).toEqual(['placed-key']);
  });
}
