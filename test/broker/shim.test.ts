import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { Connection } from '../../client/connection.ts';
import { CallKind } from '../../core/bundle/format.ts';
import { join } from '../../core/protocol/bytes.ts';
import { encodeRequest } from '../../core/protocol/frames.ts';
import { Fetch } from '../../core/protocol/messages/fetch.ts';
import { FindCoordinator } from '../../core/protocol/messages/find-coordinator.ts';
import { Metadata } from '../../core/protocol/messages/metadata.ts';
import { Produce } from '../../core/protocol/messages/produce.ts';
import { until } from '../rig/until.ts';
import { memberOn } from './members.ts';
import { batchOf, recordsOf, rigFor } from './rig.ts';

const frameOf = (value, acks) => {
  const topicData = [{ name: 't', partitionData: [{ index: 0, records: batchOf([value]) }] }];
  return join(encodeRequest(Produce, { version: 9, correlationId: 1, clientId: '' }, { acks, topicData }));
};
const valuesIn = async (client) => (await client.readAll('t')).map(({ value }) => value);
const withRequests = (calls) => calls.filter(({ requests }) => requests.length > 0);

/** Sends bytes, and gives all that comes back until the shim closes the connection. */
async function exchange({ shim }, bytes, { end = false } = {}) {
  const socket = connect(shim.address.port, shim.address.host);
  socket[end ? 'end' : 'write'](bytes);
  return Buffer.concat(await socket.toArray());
}

test('a flush over 64 partitions is one write, and a consumer at the tail reads nothing from the store', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t', 64);
  const consumer = await rig.connect();
  await consumer.fetch('t', 0);
  rig.reset();
  const partitionData = Array.from({ length: 64 }, (_, index) => ({ index, records: batchOf([`p${index}`]) }));
  await rig.client.request(Produce, { acks: -1, topicData: [{ name: 't', partitionData }] }, 12);
  expect(recordsOf(await consumer.fetch('t', 0, { partition: 63 }))).toEqual([{ offset: 0, key: null, value: 'p63' }]);
  expect([rig.count('journal-append'), rig.count('put', 'get', 'journal-get', 'list')]).toEqual([1, 0]);
});

test('nothing is held once the last consumer has left', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t');
  const holds = async () => {
    await rig.client.produce('t', ['a']);
    return rig.commits().at(-1).holds;
  };
  const consumer = await Connection.open(rig.shim.address);
  await consumer.request(Fetch, { topics: [] });
  expect(await holds()).toBe(true);
  consumer.close();
  await until('an end to holding', async () => !(await holds()));
});

test('staged records reach a consumer at the tail without a read too', async (context) => {
  const rig = await rigFor(context, { journal: { inlineBytes: 0 } });
  await rig.client.createTopic('t');
  await rig.client.fetch('t', 0);
  rig.reset();
  await Promise.all(['a', 'b', 'c'].map((value) => rig.client.produce('t', [value])));
  expect(await valuesIn(rig.client)).toEqual(['a', 'b', 'c']);
  expect(rig.count('get', 'journal-get')).toBe(0);
});

test.for([3, 9, 13])('a Produce of version %i that is too large for a call is divided', async (version, context) => {
  const rig = await rigFor(context);
  for (const name of ['t', 'u']) await rig.client.createTopic(name, 8);
  const { topics } = await rig.client.request(Metadata, { topics: [{ name: 't' }, { name: 'u' }] });
  await rig.client.fetch('t', 0);
  rig.reset();
  const indexes = [0, 1, 2, 3, 4, 5, 6, 7, 8];
  const topicData = topics.map(({ name, topicId }) => ({
    name,
    topicId,
    partitionData: indexes.map((index) => ({ index, records: batchOf([`${name}${index}`.repeat(300_000)]) })),
  }));
  const [{ responses }, next] = await Promise.all([
    rig.client.request(Produce, { acks: -1, topicData }, version),
    rig.client.produce('t', ['next']),
  ]);
  const outcomes = indexes.map((index) => (index < 8 ? [index, 0, 0n] : [index, 3, -1n]));
  expect(
    responses.map((topic) => topic.partitionResponses.map((one) => [one.index, one.errorCode, one.baseOffset])),
  ).toEqual([outcomes, outcomes]);
  expect(next.baseOffset).toBe(1n);
  const sizes = rig.calls.flatMap(({ requests }) => requests.map(({ frame }) => frame.length));
  expect(Math.max(...sizes)).toBeLessThan(4 << 20);
  const [{ value }] = recordsOf(await rig.client.fetch('u', 0, { partition: 7 }));
  expect([value === 'u7'.repeat(300_000), rig.count('get', 'journal-get')]).toEqual([true, 0]);
});

test('idle Fetches in any order, heartbeats, unchanged commits and look-ups cost no call', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t', 2);
  const member = memberOn(rig.client);
  await member.enter();
  const idle = async (order) => {
    const topics = [{ topic: 't', partitions: order.map((partition) => ({ partition, partitionMaxBytes: 1000 })) }];
    await rig.client.request(Fetch, { maxWaitMs: 5, minBytes: 1, topics }, 12);
    await rig.client.request(Metadata, { topics: [{ name: 't' }] });
    await rig.client.request(FindCoordinator, { key: 'g' }, 2);
    expect([await member.commit('t', 0), await member.heartbeat()]).toEqual([0, 0]);
  };
  await idle([0, 1]);
  rig.reset();
  for (const order of [
    [1, 0],
    [0, 1],
    [1, 0],
  ])
    await idle(order);
  expect(withRequests(rig.calls)).toEqual([]);
  await rig.client.produce('t', ['news']);
  expect(await valuesIn(rig.client)).toEqual(['news']);
});

test("a tick tells a waiting Fetch of another shim's records", async (context) => {
  const rig = await rigFor(context, { isCold: true });
  await rig.client.createTopic('t');
  const producer = await (await rig.startShim()).connect();
  rig.reset();
  const fetched = rig.client.fetch('t', 0, { maxWaitMs: 25_000 });
  await until('the Fetch', () => withRequests(rig.calls).length > 0);
  await producer.produce('t', ['far']);
  expect(recordsOf(await fetched)[0].value).toBe('far');
});

test('what was sent with acks=0 before a close is committed', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t');
  expect(await exchange(rig, Buffer.concat([frameOf('a', 0), frameOf('b', 0)]), { end: true })).toHaveLength(0);
  await until('both records', async () => (await valuesIn(rig.client)).join() === 'a,b');
});

test.for([
  ['an oversized frame', Buffer.from([0x7f, 0xff, 0xff, 0xff])],
  ['a negative size', Buffer.from([0xff, 0xff, 0xff, 0xff])],
  ['a truncated header', Buffer.from([0, 0, 0, 1, 0])],
  ['an unknown API', Buffer.from([0, 0, 0, 10, 0x7f, 0, 0, 0, 0, 0, 0, 1, 0, 0])],
  ['a truncated Produce', Buffer.from([0, 0, 0, 12, 0, 0, 0, 3, 0, 0, 0, 1, 0, 0, 0xff, 0xff])],
] as const)('%s closes its own connection, after what came before it', async ([, bad], context) => {
  for (const inlineBytes of [0, 1 << 20]) {
    const rig = await rigFor(context, { journal: { inlineBytes } });
    await rig.client.createTopic('t');
    const replies = await exchange(rig, Buffer.concat([frameOf('before', -1), bad, frameOf('after', -1)]));
    expect(replies.readInt32BE() + 4).toBe(replies.length);
    expect(await valuesIn(rig.client)).toEqual(['before']);
  }
});

test('a call that never arrived is sent again after a fence, and is refused if it arrives late', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t');
  let late;
  rig.shim.send = (call, deliver) => {
    if (call.kind !== CallKind.commit || late) return deliver(call);
    late = () => deliver(call);
    return Promise.reject(new Error('timed out'));
  };
  expect((await rig.client.produce('t', ['once'])).baseOffset).toBe(0n);
  expect((await late()).appended).toBe(false);
  expect(await valuesIn(rig.client)).toEqual(['once']);
});

test('when the reply to a commit is lost, the client gets a closed connection and no error code', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t');
  rig.shim.send = async (call, deliver) => {
    const reply = await deliver(call);
    if (call.kind === CallKind.commit && call.requests.length > 0) throw new Error('reset');
    return reply;
  };
  await expect(rig.client.produce('t', ['kept'])).rejects.toThrow(/closed/);
  expect(await valuesIn(await rig.connect())).toEqual(['kept']);
});

test('while calls hang the shim stops reading, and afterwards it takes everything in order', async (context) => {
  const rig = await rigFor(context, { env: { BUFFER_SIZE: '1MiB' } });
  await rig.client.createTopic('t');
  let release;
  const outage = new Promise((resolve) => {
    release = resolve;
  });
  rig.shim.send = (call, deliver) => outage.then(() => deliver(call));
  const socket = connect(rig.shim.address.port, rig.shim.address.host);
  const values = Array.from({ length: 300 }, (_, at) => String(at).padEnd(100_000));
  rig.reset();
  for (const value of values) socket.write(frameOf(value, 0));
  await until('a call', () => rig.calls.length > 0);
  await new Promise((resolve) => setTimeout(resolve, 200));
  expect(socket.writableLength).toBeGreaterThan(10_000_000);
  release();
  await once(socket.end(), 'close');
  await until('every record', async () => (await rig.client.offsetAt('t', -1)) === values.length);
  expect((await valuesIn(rig.client)).map(Number)).toEqual(values.map(Number));
});

test.for(['emptied', 'restored'])(
  'when the store is %s under a shim, it serves nothing of the old log',
  async (what, context) => {
    const rig = await rigFor(context, { isCold: true });
    await rig.client.createTopic('t');
    const backup = new Set((await rig.blobs.list('')).map(({ key }) => key));
    await rig.client.fetch('t', 0);
    for (const value of ['old', 'older']) await rig.client.produce('t', [value]);
    const keys = (await rig.blobs.list('')).map(({ key }) => key);
    await rig.blobs.delete(what === 'emptied' ? keys : keys.filter((key) => !backup.has(key)));
    await expect(rig.client.fetch('t', 0)).rejects.toThrow(/closed/);
    const client = await rig.connect();
    await client.createTopic('t');
    await client.produce('t', ['new']);
    expect(await valuesIn(client)).toEqual(['new']);
  },
);
