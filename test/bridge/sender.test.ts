import { describe, expect, test } from 'vitest';
import { createPartitions } from '../../client/admin/topics.ts';
import { commitOffsets, committedOffsets } from '../../client/offsets.ts';
import { byPartition, numbered, type Sample, varied } from '../rig/records.ts';
import { until } from '../rig/until.ts';
import { arrived, twoClusters } from './rig.ts';

const { sides, bridge } = twoClusters();

const sender = (name: string, binding: object = {}, attributes: object = {}) => ({
  senders: [{ name, ...attributes, queueBindings: [{ queueName: name, partitionScheme: 'source', ...binding }] }],
});

async function fill(topic: string, samples: Sample[], partitions = 1, remoteConfigs = {}) {
  await Promise.all([sides.local.create(topic, partitions), sides.remote.create(topic, partitions, remoteConfigs)]);
  await sides.local.write(topic, samples);
}

async function positions(name: string) {
  return (await committedOffsets(sides.local.cluster, `wadi-bridge.tx.${name}.${name}`)).map(({ offset }) => offset);
}

describe.concurrent('a sender', () => {
  test.for(['all', 'none'])('keeps every part of a record, and resumes, with ackMode %s', async (ackMode, context) => {
    await fill(ackMode, varied(300, 3), 3);
    await (await sides.local.begin(ackMode, numbered(9, 3))).abort();
    const first = await bridge(context, sender(ackMode, { ackMode }, { batchMaxMsgCount: 7 }));
    await until('its counts', () => first.bindings()[0].records === 300 && first.bindings()[0].lag === 0);
    await first.stop();
    await sides.local.write(ackMode, numbered(6, 3, 300));
    await bridge(context, sender(ackMode, { ackMode }));
    expect(await arrived(sides.remote, ackMode, 306)).toEqual(byPartition([...varied(300, 3), ...numbered(6, 3, 300)]));
  });

  test('keeps its position while the other cluster is away, and says why', async (context) => {
    await fill('away', numbered(5));
    const running = await bridge(context, sender('away'));
    await until('the position', async () => `${await positions('away')}` === '5');
    running.sinks[0].fault = 'connection refused';
    await sides.local.write('away', numbered(5, 1, 5));
    await until('the lag', () => running.bindings()[0].lag === 5);
    expect(running.bindings()).toMatchObject([{ state: 'down', reason: 'connection refused', records: 5 }]);
    expect(await positions('away')).toEqual([5]);
    running.sinks[0].fault = undefined;
    expect(await arrived(sides.remote, 'away', 10)).toEqual(numbered(10));
  });

  test.for([
    ['too-large', { 'max.message.bytes': '2000' }, { value: 'x'.repeat(3000) }, 'MESSAGE_TOO_LARGE'],
    ['keyless', { 'cleanup.policy': 'compact' }, { key: null }, 'INVALID_RECORD'],
  ] as const)('sends all before a %s record, and stops there', async ([name, configs, fault, code], context) => {
    const samples = numbered(200).with(150, { ...numbered(1)[0], ...fault });
    await fill(name, samples, 1, configs);
    const running = await bridge(context, sender(name));
    expect((await running.reach('stopped')).reason).toMatch(new RegExp(`^${name} partition 0 offset 150: .*${code}`));
    expect(await positions(name)).toEqual([150]);
    expect(await arrived(sides.remote, name, 150)).toEqual(samples.slice(0, 150));
    await running.stop();
    await bridge(context, sender(name, { skipRecordList: `${name}:0:150` }));
    expect(await arrived(sides.remote, name, 199)).toEqual(samples.toSpliced(150, 1));
  });

  test('shares a queue between processes, and sends nothing twice when one leaves', async (context) => {
    await fill('shared', [], 4);
    const both = [await bridge(context, sender('shared')), await bridge(context, sender('shared'))];
    await until('an even share', () => both.every((one) => one.bindings()[0].partitions === 2));
    await sides.local.write('shared', numbered(40, 4));
    await until('both to send', () => both.every((one) => one.bindings()[0].records === 20));
    await both[0].stop();
    await sides.local.write('shared', numbered(40, 4, 40));
    expect(await arrived(sides.remote, 'shared', 80)).toEqual(byPartition(numbered(80, 4)));
  });

  test('starts at the end if told to, but reads a later partition whole', async (context) => {
    await fill('late', numbered(5));
    const file = sender('late', { initialOffset: 'end', remoteKey: `\${msgId()}` });
    const first = await bridge(context, file);
    await first.reach('up');
    await first.stop();
    await createPartitions(sides.local.cluster, [{ name: 'late', count: 2 }]);
    await sides.local.write('late', numbered(2, 2, 10));
    await bridge(context, file);
    expect((await arrived(sides.remote, 'late', 2)).map(({ key }) => key).sort()).toEqual(['0-5', '1-0']);
  });

  test('does not believe a position that was meant for an earlier queue of the same name', async (context) => {
    await fill('again', numbered(8));
    const stale = { topic: 'again', partition: 0, offset: 5, metadata: 'v1 1 earlier-id' };
    await commitOffsets(sides.local.cluster, 'wadi-bridge.tx.again.again', [stale]);
    await bridge(context, sender('again', { initialOffset: 'end' }));
    expect(await arrived(sides.remote, 'again', 8)).toEqual(numbered(8));
  });

  test('leaves down a binding that cannot run', async (context) => {
    await fill('narrow', []);
    const queueBindings = [
      { queueName: 'a', remoteTopic: '' },
      { queueName: 'b', ackMode: 'one' },
      { queueName: 'narrow', partitionScheme: 'explicit', partitionExplicitNumber: 3 },
    ];
    const running = await bridge(context, { senders: [{ name: 'down', idempotenceEnabled: true, queueBindings }] });
    await running.reach('down', 2);
    expect(running.bindings().map(({ reason }) => reason)).toEqual([
      'remoteTopic is empty',
      'idempotenceEnabled needs ackMode: all',
      'the remote topic has no partition 3: its last is 0',
    ]);
  });
});

describe.concurrent('both ways', () => {
  const receiver = (name: string, binding: object = {}) => ({
    receivers: [{ name, topicBindings: [{ topicName: name, initialOffset: 'beginning', ...binding }] }],
  });

  test('a record does not return to a topic that it has been in', async (context) => {
    await fill('ring', numbered(5));
    await sides.remote.write('ring', numbered(5, 1, 5));
    const running = await bridge(context, { ...sender('ring'), ...receiver('ring') });
    await until('both to leave out the echoes', () => running.bindings().every(({ looped }) => looped === 5));
    for (const side of [sides.local, sides.remote]) {
      expect(await arrived(side, 'ring', 10)).toEqual(expect.arrayContaining(numbered(10)));
      expect(await side.read('ring')).toHaveLength(10);
    }
  });

  test('but may come back to another topic of the same cluster', async (context) => {
    await fill('trip', numbered(5));
    await bridge(context, { ...sender('trip'), ...receiver('trip', { localTopic: 'trip.back' }) });
    expect(await arrived(sides.local, 'trip.back', 5)).toEqual(numbered(5));
    expect((await sides.local.read('trip.back'))[0].headers.at(-1)?.[1]).toMatch(/^[\w-]{10},[\w-]{10}$/);
  });
});
