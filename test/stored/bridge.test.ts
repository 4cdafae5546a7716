/** What a bridge keeps in Wadi: committed offsets and a header. The tags come from topic ids, which differ each run. */
import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { commitOffsets, committedOffsets } from '../../client/offsets.ts';
import { arrived, twoClusters } from '../bridge/rig.ts';
import { numbered } from '../rig/records.ts';
import { until } from '../rig/until.ts';

const { sides, bridge } = twoClusters();
const POSITIONS = 'wadi-bridge-positions';

/** Gives the topic's tag. */
async function fill(side, topic: string, samples, partitions = 1) {
  await side.create(topic, partitions);
  await side.write(topic, samples);
  const id = Buffer.from((await side.cluster.metadata([topic])).topics[0].topicId, 'base64url');
  return createHash('sha256').update(id).digest('base64url').slice(0, 10);
}

const commit = (group: string, topic: string, offset: number, metadata: string) =>
  commitOffsets(sides.local.cluster, group, [{ topic, partition: 0, offset, metadata }]);

/** The metadata of a group's positions, once they are at these offsets. */
async function metadataAt(group: string, offsets: number[]) {
  const probe = async () => {
    const found = await committedOffsets(sides.local.cluster, group);
    return `${found.map(({ offset }) => offset)}` === `${offsets}` && found.map(({ metadata }) => metadata);
  };
  return until(`${group} at ${offsets}`, probe, { timeoutMs: 20_000 });
}

const keysIn = async (side, topic: string, count: number) => (await arrived(side, topic, count)).map(({ key }) => key);

// Each binding starts at the end, so only what is stored makes it copy anything.
const sender = (queueName: string) => ({
  senders: [{ name: 'out', queueBindings: [{ queueName, initialOffset: 'end', partitionScheme: 'source' }] }],
});
const receiver = (topicName: string) => ({
  receivers: [{ name: 'in', topicBindings: [{ topicName, initialOffset: 'end' }] }],
});

describe.concurrent('version 1', () => {
  test('a sender resumes, copies a later partition whole, and returns nothing by its trail', async (context) => {
    const target = await fill(sides.remote, 'sent', [], 2);
    const samples = numbered(6, 2);
    samples[3].headers = [['wadi.via', `0123456789,${target}`]];
    samples[5].headers = [['wadi.via', '0123456789']];
    const tag = await fill(sides.local, 'sent', samples, 2);
    await commit('wadi-bridge.tx.out.sent', 'sent', 2, `v1 1 ${tag}`);
    await bridge(context, sender('sent'));
    expect(await metadataAt('wadi-bridge.tx.out.sent', [3, 3])).toEqual([`v1 1 ${tag}`, `v1 1 ${tag}`]);
    const copies = await sides.remote.read('sent');
    expect(copies.map(({ key }) => key)).toEqual(['key-4', 'key-1', 'key-5']);
    expect(copies[2].headers).toContainEqual(['wadi.via', `0123456789,${tag}`]);
  });

  test("a sender knows an earlier topic's position", async (context) => {
    await sides.remote.create('again');
    await fill(sides.local, 'again', numbered(2));
    await commit('wadi-bridge.tx.out.again', 'again', 1, 'v1 1 0123456789');
    await bridge(context, sender('again'));
    expect(await keysIn(sides.remote, 'again', 2)).toEqual(['key-0', 'key-1']);
  });

  test('a receiver resumes, and copies a later partition and a later topic whole', async (context) => {
    const tag = await fill(sides.remote, 'got', numbered(4, 2), 2);
    await fill(sides.remote, 'later', numbered(2));
    await sides.local.create(POSITIONS);
    await commit(`wadi-bridge.rx.in.got.${tag}`, POSITIONS, 1, `v1 1 ${tag}`);
    // The mark that the binding `later` has run before.
    await commit('wadi-bridge.rx.in.1d9283d848ea', POSITIONS, 0, 'v1');
    await bridge(context, receiver('got'));
    expect(await metadataAt(`wadi-bridge.rx.in.got.${tag}`, [2, 2])).toEqual([`v1 1 ${tag}`, `v1 1 ${tag}`]);
    expect(await keysIn(sides.local, 'got', 3)).toEqual(['key-2', 'key-1', 'key-3']);
    await bridge(context, receiver('later'));
    expect(await keysIn(sides.local, 'later', 2)).toEqual(['key-0', 'key-1']);
  });
});

test('a position of a later version stops its binding, and is left as it is', async (context) => {
  await sides.remote.create('newer');
  await fill(sides.local, 'newer', numbered(2));
  await commit('wadi-bridge.tx.out.newer', 'newer', 1, 'v2 anything');
  const { bindings } = await bridge(context, sender('newer'));
  await until('the refusal', () => JSON.stringify(bindings()).includes('version 2 needs a newer Wadi'));
  expect(await metadataAt('wadi-bridge.tx.out.newer', [1])).toEqual(['v2 anything']);
});
