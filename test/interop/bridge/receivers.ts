import { expect, test } from 'vitest';
import { createPartitions } from '../../../client/admin/topics.ts';
import { Compression, type CompressionName } from '../../../core/records/compression/index.ts';
import { freePort } from '../../rig/ports.ts';
import { numbered, varied } from '../../rig/records.ts';
import { arrived, asReceived, fromStart, type Sides } from './sides.ts';
import { SHORT_SESSION } from './survival.ts';

export function receiverTests(sides: Sides): void {
  const receiver = (name: string, topicBindings: object[], attributes: object = {}) => ({
    receivers: [sides.link(name, { ...SHORT_SESSION, topicBindings, ...attributes })],
  });
  async function fill(topic: string, samples = numbered(5), partitions = 1): Promise<void> {
    await sides.remote.create(topic, partitions);
    await sides.remote.write(topic, samples);
  }

  test('keeps keys, headers, timestamps, tombstones, partitions and order, from every codec', async (context) => {
    await sides.remote.create('faithful', 3);
    const codecs = Object.keys(Compression) as CompressionName[];
    const batches = codecs.map((_, index) => varied(300, 3, index * 300));
    for (const [index, compression] of codecs.entries()) {
      await sides.remote.write('faithful', batches[index], { compression });
    }
    const bootstrapAddressList = `127.0.0.1:${await freePort()},${sides.kafka.bootstrap}`;
    const bridge = await sides.bridge(context, receiver('faithful', [fromStart('faithful')], { bootstrapAddressList }));
    expect(await arrived(bridge, sides.local, 'faithful', 1500)).toEqual(asReceived(batches.flat()));
    for (const { headers } of await sides.local.read('faithful'))
      expect(headers).toContainEqual(['k_topic', 'faithful']);

    await bridge.until('its counts', async () =>
      (await bridge.links()).every(({ records, lag, connections }) => records === 1500 && lag === 0 && connections > 0),
    );
    expect(await bridge.metrics()).toMatch(/^wadi_bridge_records\w*\{.*faithful.*\} 1500$/m);
    expect(await bridge.statusCommand()).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(sides.kafka.bootstrap),
    });
  });

  test('computes topics and keys from expressions', async (context) => {
    const samples = numbered(4, 2);
    samples[1].headers.push(['site', 'aqaba']);
    await fill('mill.flour.weights', samples, 2);
    const binding = fromStart('mill.flour.weights', {
      localTopic: `\${replace(kafkaTopic(), ".", "-")}.\${withDefault(kafkaHeaderAsString("site"), "hq")}`,
      localKey: `\${kafkaPartitionNumber()}/\${kafkaPartitionOffset()}/\${kafkaPartitionKeyAsString()}`,
    });
    const bridge = await sides.bridge(context, receiver('expressions', [binding]));
    const keys = async (site: string, count: number) =>
      (await arrived(bridge, sides.local, `mill-flour-weights.${site}`, count)).map(({ key }) => key);
    expect(await keys('hq', 3)).toEqual(['0/0/key-0', '0/1/key-2', '1/1/key-3']);
    expect(await keys('aqaba', 1)).toEqual(['1/0/key-1']);
  });

  test('follows a pattern to new topics and partitions, except those that are excluded', async (context) => {
    for (const name of ['shop.a', 'shop.private', 'shop.test-1', 'shop.test-x', 'workshop.a']) await fill(name);
    const file = receiver('pattern', [fromStart('^shop\\.')], {
      metadataTopicExcludeList: 'shop.private,^shop\\.test-[[:digit:]]+$',
      metadataTopicRefreshInterval: 1000,
    });
    const bridge = await sides.bridge(context, file);
    for (const name of ['shop.a', 'shop.test-x']) await arrived(bridge, sides.local, name, 5);

    await fill('shop.test-2');
    await fill('shop.b');
    expect(await arrived(bridge, sides.local, 'shop.b', 5)).toEqual(numbered(5));
    await createPartitions(sides.remote.cluster, [{ name: 'shop.a', count: 2 }]);
    await bridge.until('the new partition', async () => (await sides.remote.ends('shop.a')).length === 2);
    await sides.remote.write('shop.a', numbered(1, 2, 7));
    expect((await arrived(bridge, sides.local, 'shop.a', 6))[5].value).toBe('value-7');

    const names = (await sides.local.cluster.metadata(null)).topics.map(({ name }) => `${name}`);
    expect(names.filter((name) => name.includes('shop.')).sort()).toEqual(['shop.a', 'shop.b', 'shop.test-x']);
  });

  test('starts at the end by default, and after that misses nothing while it is down', async (context) => {
    await fill('late', numbered(10, 2), 2);
    const bridge = await sides.bridge(context, receiver('late', [{ topicName: 'late' }]));
    await bridge.ready();
    // It has copied nothing yet, so only a stored starting point can tell it where the end was.
    await bridge.child.kill();
    await sides.remote.write('late', numbered(10, 2, 10));
    await bridge.restart();
    expect(await arrived(bridge, sides.local, 'late', 10)).toEqual(asReceived(numbered(10, 2, 10)));
  });
}
