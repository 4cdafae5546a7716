/** Faults that the simulator reaches too seldom to keep covering. */
import { expect, test } from 'vitest';
import { CallKind } from '../../core/bundle/format.ts';
import { answer } from '../../core/calls/answer.ts';
import { JoinGroup } from '../../core/protocol/messages/join-group.ts';
import { TxnOffsetCommit } from '../../core/protocol/messages/txn-offset-commit.ts';
import { until } from '../rig/until.ts';
import { commitAlone, committed } from './members.ts';
import { transactionalOn } from './producers.ts';
import { HOUR, rigFor } from './rig.ts';

test("a stalled TxnOffsetCommit does not replace the next transaction's offsets", async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t');
  const stalled = await rig.connect();
  const producer = await transactionalOn(await rig.connect(), 1);
  await producer.sendOffset('t', 1);
  await producer.end(true);
  await producer.sendOffset('t', 2);
  const topics = [{ name: 't', partitions: [{ partitionIndex: 0, committedOffset: 1n }] }];
  await expect(stalled.request(TxnOffsetCommit, { ...producer.self, groupId: 'g', topics }, 3)).rejects.toThrow();
  await producer.end(true);
  expect((await committed(rig.client, 't')).committedOffset).toBe(2n);
});

test.for([
  ['another offset', 9],
  ['the offset that was there', 1],
])(
  'a stalled commit without a member does not land after a newer connection has committed %s',
  async ([, offset], context) => {
    const rig = await rigFor(context);
    await rig.client.createTopic('t', 2);
    const stalled = await rig.connect();
    await commitAlone(stalled, 't', { 0: 1, 1: 1 });
    await commitAlone(await (await rig.startShim()).connect(), 't', { 0: offset });
    await expect(commitAlone(stalled, 't', { 1: 5, 0: 5 })).rejects.toThrow('closed');
    const stored = async (partition) => Number((await committed(rig.client, 't', { partition })).committedOffset);
    expect([await stored(0), await stored(1)]).toEqual([offset, 1]);
    await commitAlone(await rig.connect(), 't', { 0: 5 });
    expect(await stored(0)).toBe(5);
  },
);

test('consumers without members share a group undisturbed, and their unchanged commits write nothing', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t', 2);
  const consumers = [await rig.connect(), await rig.connect()];
  const commitAll = async (offset) => {
    for (const [index, consumer] of consumers.entries()) {
      expect(await commitAlone(consumer, 't', { [index]: offset })).toEqual([0]);
    }
  };
  await commitAll(1);
  await commitAll(2);
  const { sequence } = rig.cluster.state;
  await commitAll(2);
  expect(rig.cluster.state.sequence).toBe(sequence);
});

test('a transaction times out after its last client has gone', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t');
  const producer = await transactionalOn(rig.client, 2, { transactionTimeoutMs: 500 });
  await producer.send('t', ['left open']);
  rig.client.connection.close();
  await until('the abort', () => rig.cluster.state.log.partition(1, 0).stableOffset === 2);
});

test('entries that a shim passes on are no obstacle once their spills are trimmed', async (context) => {
  const rig = await rigFor(context, { journal: { maxEntryBytes: 1200, inlineBytes: 0 } });
  await rig.client.createTopic('t');
  const idle = rig.instance();
  await idle.open();
  await rig.client.createTopic('spilled', 1, {
    'follower.replication.throttled.replicas': Array(400).fill('0:1').join(),
  });
  await rig.client.produce('t', ['a']);
  const old = rig.calls.findLast(({ kind }) => kind === CallKind.stage);
  expect(await rig.blobs.list('spills/')).not.toEqual([]);
  await rig.pass(HOUR, 6);
  expect(await rig.blobs.list('spills/')).toEqual([]);
  const reply = await answer(idle, { ...old, kind: CallKind.read, requests: [] });
  expect(reply.position).toBe(rig.cluster.state.sequence);
});

test('a JoinGroup whose deadline cannot be committed does not ask in a loop', async (context) => {
  const rig = await rigFor(context, { env: { GROUP_INITIAL_REBALANCE_DELAY: '50ms' } });
  let fenceCount = 0;
  rig.shim.send = (call, deliver) => {
    if (call.kind !== CallKind.commit || call.requests.length > 0 || fenceCount >= 3) return deliver(call);
    if (call.fenceSince >= 0) fenceCount++;
    return Promise.reject(new Error('the journal takes no writes'));
  };
  const startedAtMs = Date.now();
  const member = { groupId: 'g', sessionTimeoutMs: 10_000, protocolType: 'consumer', protocols: [{ name: 'range' }] };
  expect((await rig.client.request(JoinGroup, member, 0)).generationId).toBe(1);
  const asks = rig.calls.filter(({ requests }) => requests.some(({ resume }) => resume));
  expect(asks.length).toBeLessThan(5 + (Date.now() - startedAtMs) / 1000);
});
