/** A classic group's member, as raw requests. */
import { ErrorCode } from '../../core/protocol/errors.ts';
import { DescribeGroups } from '../../core/protocol/messages/describe-groups.ts';
import { Heartbeat } from '../../core/protocol/messages/heartbeat.ts';
import { JoinGroup } from '../../core/protocol/messages/join-group.ts';
import { OffsetCommit } from '../../core/protocol/messages/offset-commit.ts';
import { OffsetFetch } from '../../core/protocol/messages/offset-fetch.ts';
import { SyncGroup } from '../../core/protocol/messages/sync-group.ts';
import type { Client } from './rig.ts';

export function memberOn(client: Client, { groupId = 'g', groupInstanceId = null, ...options }: any = {}) {
  const self = { groupId, groupInstanceId, memberId: '', generationId: -1 };
  const member = {
    client,
    self,
    async join(): Promise<any> {
      const protocols = [{ name: 'AnyAssignor', metadata: Buffer.from('opaque') }];
      const body = {
        sessionTimeoutMs: 30_000,
        rebalanceTimeoutMs: 60_000,
        protocolType: 'consumer',
        protocols,
        ...options,
      };
      const joined = await member.client.request(JoinGroup, { ...self, ...body });
      Object.assign(self, { memberId: joined.memberId, generationId: joined.generationId });
      return joined.errorCode === ErrorCode.MEMBER_ID_REQUIRED ? member.join() : joined;
    },
    /** The leader gives each member its own id as its assignment. */
    async sync({ members = [] }: any = {}) {
      const assignments = members.map(({ memberId }) => ({ memberId, assignment: Buffer.from(memberId) }));
      return String((await member.client.request(SyncGroup, { ...self, assignments })).assignment);
    },
    enter: async () => member.sync(await member.join()),
    heartbeat: async () => (await member.client.request(Heartbeat, self)).errorCode,
    async commit(name, offset) {
      const topics = [{ name, partitions: [{ partitionIndex: 0, committedOffset: BigInt(offset) }] }];
      const body = { ...self, generationIdOrMemberEpoch: self.generationId, topics };
      return (await member.client.request(OffsetCommit, body, 9)).topics[0].partitions[0].errorCode;
    },
  };
  return member;
}

export async function describeGroup(client: Client, groupId = 'g') {
  return (await client.request(DescribeGroups, { groups: [groupId] }, 5)).groups[0];
}

export async function committed(client: Client, name, { groupId = 'g', requireStable = false, partition = 0 } = {}) {
  const topics = [{ name, partitionIndexes: [partition] }];
  return (await client.request(OffsetFetch, { groupId, topics, requireStable }, 7)).topics[0].partitions[0];
}

/** Commits offsets, by partition, as a consumer that is no member. Gives the error codes. */
export async function commitAlone(client: Client, name, offsets: Record<number, any>, groupId = 'g') {
  const partitions = Object.entries(offsets).map(([index, offset]) => ({
    partitionIndex: Number(index),
    committedOffset: BigInt(offset),
  }));
  const { topics } = await client.request(OffsetCommit, { groupId, topics: [{ name, partitions }] }, 9);
  return topics[0].partitions.map(({ errorCode }) => errorCode);
}
