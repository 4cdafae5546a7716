import { expect, test } from 'vitest';
import { BLANK_REPLY, CURSOR_AGE_MS } from '../../core/bundle/format.ts';
import { Shims } from '../../core/groups/presence.ts';
import { Cursor } from '../../shim/cursor.ts';
import { until } from '../rig/until.ts';
import { describeGroup, memberOn } from './members.ts';
import { MINUTE, type Rig, rigFor } from './rig.ts';

const stateOf = async (rig: Rig, groupId?: string) => (await describeGroup(rig.client, groupId)).groupState;
const askedCount = (rig: Rig) =>
  rig.cluster
    .view()
    .all(Shims)
    .filter(({ asked }) => asked).length;

async function withDeadShim(context) {
  const rig = await rigFor(context);
  const other = await rig.startShim();
  const [lost, moving] = [memberOn(await other.connect(), { groupId: 'lost' }), memberOn(await other.connect())];
  await Promise.all([lost.enter(), moving.enter()]);
  other.stop();
  await rig.pass(2 * MINUTE);
  return { rig, moving };
}

test("a clock that is minutes ahead expels none of a live shim's members", async (context) => {
  const rig = await rigFor(context);
  const member = memberOn(rig.client);
  await member.enter();
  await rig.pass(4 * MINUTE, 2);
  expect(await stateOf(rig)).toBe('Stable');
  await until('the shim to answer', () => askedCount(rig) === 0);
  expect(await member.heartbeat()).toBe(0);
});

test("a dead shim's members expire once another has timed its silence, except those that moved", async (context) => {
  const { rig, moving } = await withDeadShim(context);
  moving.client = await rig.connect();
  await rig.pass(MINUTE / 2);
  expect(await moving.heartbeat()).toBe(0);
  expect(await stateOf(rig, 'lost')).toBe('Stable');
  rig.shim.send = (call, deliver) => deliver({ ...call, agedCursor: call.cursor });
  await rig.pass(MINUTE / 10);
  await until('the member to go', async () => (await stateOf(rig, 'lost')) === 'Empty');
  expect(await stateOf(rig)).toBe('Stable');
});

test("the schedule alone expires a dead shim's members, when no clock can be that far ahead", async (context) => {
  const { rig } = await withDeadShim(context);
  rig.shim.stop();
  await rig.pass(5 * MINUTE);
  expect(askedCount(rig)).toBe(1);
  await rig.pass(MINUTE);
  expect(rig.cluster.view().all(Shims)).toEqual([]);
  expect((await describeGroup(await (await rig.startShim()).connect())).groupState).toBe('Empty');
});

test('a cursor ages by the clock, however often it moves', () => {
  const cursor = new Cursor();
  for (let nowMs = 1; nowMs < 3 * CURSOR_AGE_MS; nowMs += 70) {
    cursor.advance({ ...BLANK_REPLY, position: nowMs }, nowMs);
    const aged = cursor.agedPosition(nowMs);
    expect(aged).toBeLessThanOrEqual(Math.max(0, nowMs - CURSOR_AGE_MS));
    expect(aged).toBeGreaterThan(nowMs - CURSOR_AGE_MS - 1200);
  }
});
