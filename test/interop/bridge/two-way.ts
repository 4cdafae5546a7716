/** What receivers and senders have in common, and what they do together. */
import { expect, test } from 'vitest';
import { alterConfigs, describeConfigs } from '../../../client/admin/configs.ts';
import { succeeded } from '../../../client/admin/outcomes.ts';
import { byPartition, numbered } from '../../rig/records.ts';
import { until } from '../../rig/until.ts';
import { arrived, contents, firstCopies, fromStart, inPlace, type Sides } from './sides.ts';
import { SHORT_SESSION } from './survival.ts';

const DIRECTIONS = ['receiver', 'sender'];

export function twoWayTests(sides: Sides): void {
  const receivers = (topics: string[]) => [
    sides.link(topics[0], { ...SHORT_SESSION, topicBindings: topics.map((topic) => fromStart(topic)) }),
  ];
  const senders = (topics: string[]) => [
    sides.link(topics[0], { queueBindings: topics.map((topic) => inPlace(topic)) }),
  ];

  /** Creates topics on both sides, and gives the file that copies them one way. */
  async function oneWay(direction: string, topics: string[]) {
    const isInward = direction === 'receiver';
    const [source, target] = isInward ? [sides.remote, sides.local] : [sides.local, sides.remote];
    await Promise.all(topics.flatMap((topic) => [source.create(topic), target.create(topic)]));
    return { source, target, file: isInward ? { receivers: receivers(topics) } : { senders: senders(topics) } };
  }

  test.for(DIRECTIONS)('a %s copies no aborted record, and none before its commit', async (direction, context) => {
    const topic = `aborted-${direction}`;
    const { source, target, file } = await oneWay(direction, [topic]);
    await (await source.begin(topic, numbered(5, 1, 100))).abort();
    await (await source.begin(topic, numbered(5))).commit();
    const doomed = await source.begin(topic, numbered(5, 1, 200));
    const open = await source.begin(topic, numbered(5, 1, 5));
    const bridge = await sides.bridge(context, file);
    expect(await arrived(bridge, target, topic, 5)).toEqual(numbered(5));
    await open.commit();
    await doomed.abort();
    expect(await arrived(bridge, target, topic, 10)).toEqual(numbered(10));
    // The log ends with markers, which are never delivered.
    await bridge.until('no lag', async () => (await bridge.links())[0].lag === 0);
  });

  test.for(DIRECTIONS)('a refused record stops the binding of a %s, and is not skipped', async (direction, context) => {
    const [topic, neighbour] = [`refused-${direction}`, `neighbour-${direction}`];
    const { source, target, file } = await oneWay(direction, [topic, neighbour]);
    async function limit(bytes: number): Promise<void> {
      succeeded(await alterConfigs(target.cluster, [{ name: topic, configs: { 'max.message.bytes': `${bytes}` } }]));
      await until('the new limit', async () => {
        const [{ configs }] = await describeConfigs(target.cluster, [topic]);
        return configs.some(({ name, value }) => name === 'max.message.bytes' && value === `${bytes}`);
      });
    }
    await limit(5000);
    const samples = numbered(20);
    samples[7].value = 'x'.repeat(10_000);
    await source.write(topic, samples);
    const bridge = await sides.bridge(context, file);

    await bridge.until('the binding to stop', async () => (await bridge.bindings())[0].state === 'stopped');
    await source.write(neighbour, numbered(5));
    expect(await arrived(bridge, target, neighbour, 5)).toEqual(numbered(5));
    expect((await bridge.bindings())[0]).toMatchObject({
      state: 'stopped',
      reason: expect.stringMatching(/offset 7\b/),
    });
    expect(await bridge.statusCommand()).toMatchObject({ code: 1, stdout: expect.stringMatching(/stopped/) });
    expect(bridge.child.stderr).toMatch(/offset 7\b/);
    const before = firstCopies(await contents(target, topic));
    expect(before).toEqual(samples.slice(0, Math.min(before.length, 7)));

    await limit(50_000);
    await bridge.child.stop();
    await bridge.restart();
    const after = await bridge.until('the rest', async () => {
      const found = await contents(target, topic);
      return firstCopies(found).length === samples.length && found;
    });
    expect(direction === 'receiver' ? after : firstCopies(after)).toEqual(samples);
  });

  test('a topic that is bridged both ways holds each record once on each side', async (context) => {
    const [theirs, ours] = [numbered(40, 2), numbered(40, 2, 1000)];
    await Promise.all([sides.remote.create('loop', 2), sides.local.create('loop', 2)]);
    await Promise.all([sides.remote.write('loop', theirs), sides.local.write('loop', ours)]);
    const bridge = await sides.bridge(context, { receivers: receivers(['loop']), senders: senders(['loop']) });
    // Each direction has then seen the other's copies, and there is nothing left that could come round.
    await bridge.until('both directions to turn back the copies', async () =>
      (await bridge.bindings()).every(({ records, looped }) => records === 40 && looped === 40),
    );
    expect(await contents(sides.remote, 'loop')).toEqual(byPartition([...theirs, ...ours]));
    expect(await contents(sides.local, 'loop')).toEqual(byPartition([...ours, ...theirs]));
  });
}
