import { createServer } from 'node:net';
import { describe, expect, test } from 'vitest';
import { listGroups } from '../../client/admin/groups.ts';
import { createPartitions, deleteTopics } from '../../client/admin/topics.ts';
import { bind } from '../../shim/listener.ts';
import { byPartition, numbered, type Sample, varied } from '../rig/records.ts';
import { until } from '../rig/until.ts';
import { arrived, twoClusters } from './rig.ts';

const { sides, bridge } = twoClusters();

const receiver = (name: string, binding: object = {}, attributes: object = {}) => ({
  receivers: [{ name, ...attributes, topicBindings: [{ topicName: name, initialOffset: 'beginning', ...binding }] }],
});

async function fill(topic: string, samples: Sample[], partitions = 1) {
  await sides.remote.create(topic, partitions);
  await sides.remote.write(topic, samples);
}

describe.concurrent('a receiver', () => {
  test('keeps every part of a record, its partition and its order', async (context) => {
    await fill('whole', varied(300, 3), 3);
    const running = await bridge(context, receiver('whole', {}, { localCompressionType: 'lz4' }));
    expect(await arrived(sides.local, 'whole', 300)).toEqual(byPartition(varied(300, 3)));
    expect((await sides.local.read('whole'))[0].headers.map(([name]) => name)).toEqual(['n', 'k_topic', 'wadi.via']);
    await until('its counts', () => running.bindings()[0].records === 300);
    expect(running.status().receivers).toMatchObject([{ state: 'up', lag: 0, brokers: [sides.remote.wadi.bootstrap] }]);
    const metrics = await (await fetch(`${running.url}/metrics`)).text();
    expect(metrics).toMatch(/^wadi_bridge_records_total\{direction="receiver",name="whole",binding="whole".*\} 300$/m);
  });

  test('sends records to the topics and partitions that expressions and keys choose', async (context) => {
    await fill('split', numbered(40, 2), 2);
    await sides.local.create('split.0', 5);
    const binding = { localTopic: `split.\${kafkaPartitionNumber()}`, localKey: 'same', partitionScheme: 'consistent' };
    await bridge(context, receiver('split', binding));
    for (const topic of ['split.0', 'split.1']) {
      const samples = await arrived(sides.local, topic, 20);
      expect(new Set(samples.map(({ key, partition }) => `${key} ${partition}`)).size).toBe(1);
    }
  });

  test('starts at the end, and from then on misses nothing, in old partitions or new', async (context) => {
    await fill('late', numbered(5));
    const file = receiver('late', { initialOffset: 'end' });
    const first = await bridge(context, file);
    await first.reach('up');
    await first.stop();
    await createPartitions(sides.remote.cluster, [{ name: 'late', count: 2 }]);
    await sides.remote.write('late', numbered(6, 2, 10));
    await bridge(context, file);
    const values = (await arrived(sides.local, 'late', 6)).map(({ value }) => value);
    expect(values.sort()).toEqual(numbered(6, 2, 10).map(({ value }) => value));
  });

  test('copies each record once while two processes both believe that they have the partitions', async (context) => {
    await sides.remote.create('zombie', 2);
    const both = [await bridge(context, receiver('zombie')), await bridge(context, receiver('zombie'))];
    let count = 0;
    await until('each to have been fenced', async () => {
      await sides.remote.write('zombie', numbered(20, 2, count));
      count += 20;
      if (count % 100 === 0) await both[(count / 100) % 2].sources[0]?.rebalance();
      return both.every((one) => one.bindings()[0].failures >= 3 && one.bindings()[0].records > 0);
    });
    await both[0].stop();
    await both[1].sources[0].rebalance();
    expect(await arrived(sides.local, 'zombie', count)).toEqual(byPartition(numbered(count, 2)));
  });

  test.for([
    ['too-large', { 'max.message.bytes': '2000' }, { value: 'x'.repeat(3000) }, 'MESSAGE_TOO_LARGE'],
    ['keyless', { 'cleanup.policy': 'compact' }, { key: null }, 'INVALID_RECORD'],
  ] as const)('copies all before a %s record, and stops there', async ([name, configs, fault, code], context) => {
    const samples = numbered(200).with(150, { ...numbered(1)[0], ...fault });
    await sides.local.create(name, 1, configs);
    await fill(name, samples);
    const running = await bridge(context, receiver(name));
    const { reason } = await running.reach('stopped');
    expect(reason).toMatch(new RegExp(`^${name} partition 0 offset 150: .*${code}`));
    expect(await arrived(sides.local, name, 150)).toEqual(samples.slice(0, 150));
    await running.stop();
    await bridge(context, receiver(name, { skipRecordList: `${name}:0:150` }));
    expect(await arrived(sides.local, name, 199)).toEqual(samples.toSpliced(150, 1));
  });

  test('stops at a record whose topic cannot be named, and goes on with its other bindings', async (context) => {
    await fill('unnamed', numbered(3).with(2, { ...numbered(1)[0], headers: [['n', 'a/b']] }));
    await fill('beside', numbered(2));
    const topicBindings = [
      { topicName: 'unnamed', localTopic: `n\${kafkaHeaderAsString("n")}`, initialOffset: 'beginning' },
      { topicName: 'beside', initialOffset: 'beginning' },
    ];
    const running = await bridge(context, { receivers: [{ name: 'unnamed', topicBindings }] });
    expect((await running.reach('stopped')).reason).toContain('offset 2: localTopic gives "na/b"');
    await sides.remote.write('beside', numbered(2, 1, 2));
    expect(await arrived(sides.local, 'beside', 4)).toEqual(numbered(4));
    expect(running.bindings()).toMatchObject([{ records: 2 }, { state: 'up' }]);
  });

  test('follows patterns, names before them and excludes, and a topic that is made again', async (context) => {
    for (const name of ['shop.a', 'shop.b', 'shop.off', 'shop.t1']) await fill(name, numbered(2));
    const topicBindings = [
      { topicName: '^shop\\.' },
      { topicName: 'shop.b', localTopic: 'named', initialOffset: 'beginning' },
      { topicName: 'shop.off', enabled: false },
      { topicName: 'shop.absent' },
      { topicName: 'shop.nowhere', localTopic: '' },
    ];
    const attributes = { metadataTopicExcludeList: '^shop\\.t[[:digit:]]{1,,2}', metadataTopicRefreshInterval: 1000 };
    const running = await bridge(context, { receivers: [{ name: 'shop', ...attributes, topicBindings }] });
    expect(await running.reach('up')).toMatchObject({ partitions: 1 });
    await arrived(sides.local, 'named', 2);
    expect(running.bindings().map(({ state }) => state)).toEqual(['up', 'up', 'disabled', 'down', 'down']);
    await deleteTopics(sides.remote.cluster, ['shop.a']);
    await fill('shop.a', numbered(1, 1, 7));
    await fill('shop.c', numbered(1));
    expect(await arrived(sides.local, 'shop.a', 1)).toEqual(numbered(1, 1, 7));
    expect(await arrived(sides.local, 'shop.c', 1)).toEqual(numbered(1));
  });

  test("reads a topic that came during a restart whole, whatever the remote group's offset", async (context) => {
    await fill('gained.a', numbered(2));
    const file = { receivers: [{ name: 'gained', topicBindings: [{ topicName: '^gained\\.' }] }] };
    const first = await bridge(context, file);
    await until('the mark', async () => {
      const groups = await listGroups(sides.local.cluster);
      return groups.some(({ group }) => /^wadi-bridge\.rx\.gained\.\w{12}$/.test(group));
    });
    await first.stop();
    await fill('gained.b', numbered(3));
    const second = await bridge(context, file);
    (await until('its source', () => second.sources[0], { intervalMs: 0 })).committed = 2;
    expect(await arrived(sides.local, 'gained.b', 3)).toEqual(numbered(3));
    await second.reach('up');
    expect(second.bindings()).toMatchObject([{ partitions: 2 }]);
    expect((await sides.local.cluster.metadata(['gained.a'])).topics[0].errorCode).not.toBe(0);
  });

  test('reads only so far ahead while records cannot be written', async (context) => {
    const registry = createServer(() => {});
    const { port } = await bind(registry, { host: '127.0.0.1', port: 0 });
    context.onTestFinished(() => void registry.close());
    const value = `\0\0\0\0\x01${'x'.repeat(200_000)}`;
    await fill(
      'held',
      numbered(150).map((sample) => ({ ...sample, value })),
    );
    const running = await bridge(context, receiver('held', {}, { schemaRegistryUrl: `http://127.0.0.1:${port}` }));
    await until('the buffer to fill', () => running.sources[0].count >= 80);
    await sides.remote.read('held');
    expect(running.sources[0].count).toBeLessThan(100);
  });
});
