/** A static member of a classic consumer group that shares out the partitions of one topic. */
import type { Api, RequestInit, ResponseOf } from '../core/protocol/api.ts';
import { asBuffer } from '../core/protocol/bytes.ts';
import { ErrorCode } from '../core/protocol/errors.ts';
import {
  ConsumerProtocolAssignment,
  ConsumerProtocolSubscription,
} from '../core/protocol/messages/consumer-protocol.ts';
import { Heartbeat } from '../core/protocol/messages/heartbeat.ts';
import { JoinGroup } from '../core/protocol/messages/join-group.ts';
import { LeaveGroup } from '../core/protocol/messages/leave-group.ts';
import { SyncGroup } from '../core/protocol/messages/sync-group.ts';
import type { Cluster } from './cluster.ts';
import { check, hasCode } from './errors.ts';
import { type CommittedOffset, commitOffsets } from './offsets.ts';

const SESSION_TIMEOUT_MS = 10_000;
const REBALANCE_TIMEOUT_MS = 30_000;
const HEARTBEAT_MS = 1000;
const PROTOCOL = { protocolType: 'consumer', protocolName: 'roundrobin' };
/** Later versions add a way for a leader to skip the assignment. */
const JOIN = { maxVersion: 8, waitMs: REBALANCE_TIMEOUT_MS };
const MAX_JOINS = 20;
const OVERTAKEN = [ErrorCode.REBALANCE_IN_PROGRESS, ErrorCode.ILLEGAL_GENERATION, ErrorCode.UNKNOWN_MEMBER_ID];

/** A join blocks its connection, so the cluster should be this member's alone. */
export class GroupMember {
  /** Why the last assignment no longer stands, so that `join` must be called again. */
  lapse: unknown;
  private readonly cluster: Cluster;
  private readonly who: { groupId: string; groupInstanceId: string; memberId: string; generationId: number };
  private timer: NodeJS.Timeout | undefined;
  private joins = 0;

  /** A process that returns with the same `instanceId` takes its place back without a rebalance. */
  constructor(cluster: Cluster, groupId: string, instanceId: string) {
    this.cluster = cluster;
    this.who = { groupId, groupInstanceId: instanceId, memberId: '', generationId: -1 };
  }

  /** Gives this member's partitions, and keeps it in the group from then on. */
  async join(topic: string, partitionCount: number): Promise<number[]> {
    this.pause();
    for (let attempt = 1; ; attempt++) {
      try {
        const { partitions, outOf } = await this.joinOnce(topic, partitionCount);
        // A member that returns is given its old share, though the topic may have grown. As one that is known, it asks anew.
        if (outOf < partitionCount && attempt < MAX_JOINS) continue;
        this.lapse = undefined;
        this.beat(this.joins);
        return partitions;
      } catch (error) {
        if (hasCode(error, ErrorCode.UNKNOWN_MEMBER_ID)) this.who.memberId = '';
        if (!hasCode(error, ...OVERTAKEN) || attempt >= MAX_JOINS) throw error;
      }
    }
  }

  /** Refused once the partitions may be another member's. */
  commit(offsets: readonly CommittedOffset[]): Promise<void> {
    const { groupId, generationId, ...member } = this.who;
    return commitOffsets(this.cluster, groupId, offsets, { ...member, generationIdOrMemberEpoch: generationId });
  }

  /** Stops the heartbeats, so that the others take over after the session unless it joins again. */
  pause(): void {
    this.joins++;
    clearTimeout(this.timer);
  }

  /** Hands its partitions to the others at once. */
  async leave(): Promise<void> {
    const { groupId, memberId, groupInstanceId } = this.who;
    this.pause();
    this.who.memberId = '';
    if (memberId) await this.ask(LeaveGroup, { groupId, members: [{ memberId, groupInstanceId }] });
  }

  private async joinOnce(topic: string, count: number): Promise<{ partitions: number[]; outOf: number }> {
    const { who, cluster } = this;
    // A group rebalances for a follower only when its metadata has changed.
    const metadata = ConsumerProtocolSubscription.encode({
      topics: [topic],
      userData: Buffer.from(`${count} ${who.generationId}`),
    });
    const joined = await cluster.retry(() =>
      this.ask(JoinGroup, {
        ...who,
        ...PROTOCOL,
        sessionTimeoutMs: SESSION_TIMEOUT_MS,
        rebalanceTimeoutMs: REBALANCE_TIMEOUT_MS,
        protocols: [{ name: PROTOCOL.protocolName, metadata }],
      }),
    );
    Object.assign(who, { memberId: joined.memberId, generationId: joined.generationId });
    const members = joined.members.sort((a, b) => (a.groupInstanceId ?? '').localeCompare(b.groupInstanceId ?? ''));
    const total = members.length > 0 ? (await cluster.topic(topic)).partitions.length : 0;
    const assignments = members.map(({ memberId }, index) => {
      const partitions = [...Array(total).keys()].filter((partition) => partition % members.length === index);
      const share = { assignedPartitions: [{ topic, partitions }], userData: Buffer.from(String(total)) };
      return { memberId, assignment: ConsumerProtocolAssignment.encode(share) };
    });
    const { assignment } = await this.ask(SyncGroup, { ...who, ...PROTOCOL, assignments });
    const { assignedPartitions, userData } = ConsumerProtocolAssignment.decode(assignment);
    return {
      partitions: assignedPartitions[0]?.partitions ?? [],
      outOf: Number(userData && asBuffer(userData).toString()),
    };
  }

  /** It goes on through a rebalance, so that the member may finish its work first. */
  private beat(join: number): void {
    const send = async (): Promise<void> => {
      const lapse = await this.ask(Heartbeat, this.who).then(
        () => undefined,
        (error: unknown) => error,
      );
      if (join !== this.joins) return;
      this.lapse ??= lapse;
      this.beat(join);
    };
    this.timer = setTimeout(send, HEARTBEAT_MS).unref();
  }

  private async ask<A extends Api>(api: A, body: RequestInit<A>): Promise<ResponseOf<A>> {
    const { groupId } = this.who;
    const coordinator = await this.cluster.coordinator('group', groupId);
    const response = await coordinator.request(api, body, api.key === Heartbeat.key ? {} : JOIN);
    check(response as { errorCode: number }, `group ${groupId}`);
    return response;
  }
}
