import { expect, test } from 'vitest';
import { DescribeGroups } from '../../../core/protocol/messages/describe-groups.ts';
import { numbered } from '../../rig/records.ts';
import { arrived, fromStart, type Sides } from './sides.ts';
import { progress, SHORT_SESSION, startTraffic } from './survival.ts';

const SCHEMES = ['range', 'roundrobin', 'cooperative-sticky'];

export function groupTests(sides: Sides): void {
  async function described(group: string) {
    return (await sides.remote.cluster.request(DescribeGroups, { groups: [group] })).groups[0];
  }

  test('shares partitions between bridges under each assignment scheme, and hands them over', async (context) => {
    const receiving = (index: number) => ({
      ...SHORT_SESSION,
      groupId: SCHEMES[index],
      groupPartitionSchemeList: SCHEMES[index],
    });
    const connections = SCHEMES.map((scheme) => sides.link(scheme, {}));
    const traffic = await startTraffic(sides, 'shared', connections, { receiving });
    const first = await sides.bridge(context, traffic.file);
    await progress(first);
    const second = await sides.bridge(context, { receivers: traffic.file.receivers });
    await progress(second);
    for (const scheme of SCHEMES) {
      const settled = await second.until(`group ${scheme} to settle`, async () => {
        const group = await described(scheme);
        return group.groupState === 'Stable' && group.members.length === 2 && group;
      });
      expect(settled.protocolData).toBe(scheme);
    }
    await second.until('half of the partitions', async () =>
      (await second.bindings()).every((b) => b.partitions === 2),
    );
    await second.child.kill();
    await traffic.verify(first);
  });

  test('takes a static member back after kill -9, without waiting for its session to end', async (context) => {
    await sides.remote.create('static');
    await sides.remote.write('static', numbered(5));
    // The session is longer than any wait in this test.
    const group = { groupId: 'static', groupMembershipType: 'static', groupKeepaliveTimeout: 290_000 };
    const receivers = [sides.link('static', { ...group, topicBindings: [fromStart('static')] })];
    const bridge = await sides.bridge(context, { receivers });
    await arrived(bridge, sides.local, 'static', 5);
    const [{ groupInstanceId }] = (await described('static')).members;
    expect(groupInstanceId).toContain('static');

    await bridge.restart();
    await sides.remote.write('static', numbered(5, 1, 5));
    expect(await arrived(bridge, sides.local, 'static', 10)).toEqual(numbered(10));
    expect((await described('static')).members).toMatchObject([{ groupInstanceId }]);
  });
}
