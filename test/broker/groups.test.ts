import { describe, expect, test } from 'vitest';
import { ErrorCode } from '../../core/protocol/errors.ts';
import { DeleteGroups } from '../../core/protocol/messages/delete-groups.ts';
import { LeaveGroup } from '../../core/protocol/messages/leave-group.ts';
import { ListGroups } from '../../core/protocol/messages/list-groups.ts';
import { until } from '../rig/until.ts';
import { committed, describeGroup, memberOn } from './members.ts';
import { DAY, rigFor } from './rig.ts';

const rebalancing = (member) =>
  until('a rebalance', async () => (await member.heartbeat()) === ErrorCode.REBALANCE_IN_PROGRESS);

describe.for([
  ['a warm instance', {}],
  ['a new instance for every call', { isCold: true }],
] as const)('a group on %s', ([, options]) => {
  test('passes any assignor through, and rebalances as members come and go', async (context) => {
    const rig = await rigFor(context, options);
    const [first, second] = [memberOn(rig.client), memberOn(await rig.connect())];
    const joined = await first.join();
    expect([joined.protocolName, String(joined.members[0].metadata)]).toEqual(['AnyAssignor', 'opaque']);
    expect(await first.sync(joined)).toBe(first.self.memberId);

    const entering = second.enter();
    await rebalancing(first);
    expect(await Promise.all([first.enter(), entering])).toEqual([first.self.memberId, second.self.memberId]);
    expect([first.self.generationId, await first.heartbeat(), await second.heartbeat()]).toEqual([2, 0, 0]);

    await first.client.request(LeaveGroup, { groupId: 'g', members: [first.self] });
    await rebalancing(second);
    expect((await second.join()).leader).toBe(second.self.memberId);
    expect(await first.heartbeat()).toBe(ErrorCode.UNKNOWN_MEMBER_ID);
  });

  test('a static member restarts without a rebalance, and fences its old self', async (context) => {
    const rig = await rigFor(context, options);
    const old = memberOn(rig.client, { groupInstanceId: 'one' });
    const assignment = await old.enter();
    const restarted = memberOn(await rig.connect(), { groupInstanceId: 'one' });
    expect(await restarted.join()).toMatchObject({ generationId: 1, skipAssignment: true });
    expect(await restarted.sync()).toBe(assignment);
    expect(await old.heartbeat()).toBe(ErrorCode.FENCED_INSTANCE_ID);
  });
});

test('members on two shims rebalance together', async (context) => {
  const rig = await rigFor(context, { env: { GROUP_INITIAL_REBALANCE_DELAY: '500ms' } });
  const members = [memberOn(rig.client), memberOn(await (await rig.startShim()).connect())];
  const assignments = await Promise.all(members.map((member) => member.enter()));
  expect(assignments).toEqual(members.map(({ self }) => self.memberId));
});

test('a member that does not join again in time is left out', async (context) => {
  const rig = await rigFor(context);
  const slow = memberOn(rig.client, { rebalanceTimeoutMs: 100 });
  await slow.enter();
  const joined = await memberOn(await rig.connect(), { rebalanceTimeoutMs: 100 }).join();
  expect(joined.members).toHaveLength(1);
  expect(await slow.heartbeat()).toBe(ErrorCode.UNKNOWN_MEMBER_ID);
});

test.concurrent('a silent member is removed, and one that only heartbeats stays, for no write', async (context) => {
  const rig = await rigFor(context);
  const silent = memberOn(await rig.connect(), { groupId: 'silent', sessionTimeoutMs: 6000 });
  const beating = memberOn(await rig.connect(), { sessionTimeoutMs: 6000 });
  await beating.enter();
  await silent.enter();
  rig.reset();
  await until(
    'the silent member to go',
    async () => (await beating.heartbeat()) === 0 && (await describeGroup(rig.client, 'silent')).members.length === 0,
    { intervalMs: 250 },
  );
  expect([await beating.heartbeat(), rig.count('journal-append')]).toEqual([0, 1]);
});

test('offsets keep all 64 bits, and only the present generation commits', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t');
  const member = memberOn(rig.client);
  await member.enter();
  expect(await member.commit('t', 2n ** 63n - 1n)).toBe(0);
  expect(await memberOn(rig.client).commit('t', 1)).toBe(ErrorCode.UNKNOWN_MEMBER_ID);
  member.self.generationId++;
  expect(await member.commit('t', 2)).toBe(ErrorCode.ILLEGAL_GENERATION);
  expect((await committed(rig.client, 't')).committedOffset).toBe(2n ** 63n - 1n);
  const { results } = await rig.client.request(DeleteGroups, { groupsNames: ['g', 'none'] });
  expect(results.map(({ errorCode }) => errorCode)).toEqual([ErrorCode.NON_EMPTY_GROUP, ErrorCode.GROUP_ID_NOT_FOUND]);
});

test('a commit on an old connection cannot land after one on a newer', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t');
  const stalled = await rig.connect();
  const member = memberOn(stalled);
  await member.enter();
  member.client = await (await rig.startShim()).connect();
  await member.commit('t', 9);
  member.client = stalled;
  await expect(member.commit('t', 5)).rejects.toThrow(/closed/);
  expect((await committed(rig.client, 't')).committedOffset).toBe(9n);
});

test("an empty group's offsets expire, and then the group", async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t');
  await memberOn(rig.client).commit('t', 3);
  await rig.pass(6 * DAY, 6);
  expect((await committed(rig.client, 't')).committedOffset).toBe(3n);
  await rig.pass(2 * DAY, 2);
  expect((await committed(rig.client, 't')).committedOffset).toBe(-1n);
  expect((await rig.client.request(ListGroups, {})).groups).toEqual([]);
});
