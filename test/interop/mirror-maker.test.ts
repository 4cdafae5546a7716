/** Apache Kafka's MirrorMaker 2, with Wadi as its target. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import { describeConfigs } from '../../client/admin/configs.ts';
import { commitOffsets, committedOffsets } from '../../client/offsets.ts';
import { type Kafka, startKafka } from '../rig/kafka.ts';
import { mirrorMakerClasspath, startMirrorMaker } from '../rig/mirror-maker.ts';
import { freePort } from '../rig/ports.ts';
import { byPartition, recordsOn, varied } from '../rig/records.ts';
import { allInOne, deploy, on } from './clients/deployments.ts';

let kafka: Kafka;
beforeAll(async () => {
  [kafka] = await Promise.all([startKafka(), mirrorMakerClasspath()]);
});
afterAll(() => kafka?.stop());

const PARTITIONS = 3;
const COUNT = 600;

/** A topic with records on Kafka, and an empty Wadi. */
function clusters(topic: string) {
  return deploy(async (own) => {
    const wadi = await own(allInOne());
    const [source, target] = [await own(recordsOn(kafka.bootstrap)), await own(recordsOn(wadi.bootstrap))];
    await source.create(topic, PARTITIONS, { 'retention.ms': '123456789' });
    await source.write(topic, varied(COUNT, PARTITIONS));
    const mirror = (properties: object) =>
      own(
        startMirrorMaker({
          source: kafka.bootstrap,
          target: wadi.bootstrap,
          properties: { topics: topic, ...properties },
        }),
      );
    const arrived = async (count: number) => (await target.read(`source.${topic}`)).length >= count;
    return { source, target, mirror, arrived };
  });
}

test.concurrent("it copies a topic's records and settings, and a group's offsets", () =>
  on(clusters('orders'), async ({ source, target, mirror, arrived }) => {
    await commitOffsets(source.cluster, 'readers', await source.ends('orders'));
    const { child } = await mirror({
      'sync.group.offsets.enabled': true,
      'sync.group.offsets.interval.seconds': 1,
      'emit.checkpoints.interval.seconds': 1,
    });
    await child.waitFor(() => arrived(COUNT), 240_000);
    expect(await target.read('source.orders')).toEqual(byPartition(varied(COUNT, PARTITIONS)));

    const [{ configs }] = await describeConfigs(target.cluster, ['source.orders']);
    expect(configs.find(({ name }) => name === 'retention.ms')?.value).toBe('123456789');

    const translated = () => committedOffsets(target.cluster, 'readers');
    await child.waitFor(async () => (await translated()).length === PARTITIONS);
    // MirrorMaker's translation may fall short of the true position, but never passes it.
    for (const { topic, offset } of await translated()) {
      expect(topic).toBe('source.orders');
      expect(offset).toBeGreaterThan(0);
      expect(offset).toBeLessThanOrEqual(COUNT / PARTITIONS);
    }
  }));

test.concurrent('in exactly-once mode, it copies committed records in transactions', () =>
  on(clusters('payments'), async ({ source, target, mirror, arrived }) => {
    const { child } = await mirror({
      'target.exactly.once.source.support': 'enabled',
      'dedicated.mode.enable.internal.rest': true,
      listeners: `http://127.0.0.1:${await freePort()}`,
      'source.consumer.isolation.level': 'read_committed',
      'emit.heartbeats.enabled': false,
    });
    await child.waitFor(() => arrived(COUNT), 240_000);
    await (await source.begin('payments', varied(30, PARTITIONS, 10_000))).abort();
    const more = varied(30, PARTITIONS, COUNT);
    await (await source.begin('payments', more)).commit();
    await child.waitFor(() => arrived(COUNT + more.length));
    expect(await target.read('source.payments')).toEqual(byPartition([...varied(COUNT, PARTITIONS), ...more]));
    // Markers take offsets, which shows that there were transactions.
    expect((await target.ends('source.payments'))[0].offset).toBeGreaterThan((COUNT + more.length) / PARTITIONS);
  }));
