/** What members of both group protocols do: they commit offsets for their partitions. They read no records. */
import assert from 'node:assert/strict';
import { partitionName } from '../../../core/groups/partition-names.ts';
import { ErrorCode } from '../../../core/protocol/errors.ts';
import { OffsetCommit } from '../../../core/protocol/messages/offset-commit.ts';
import { OffsetFetch } from '../../../core/protocol/messages/offset-fetch.ts';
import type { OffsetWrite, TopicLife } from '../checks/ledger.ts';
import { Client } from './client.ts';
import { KEPT } from './operator.ts';
import type { Session } from './session.ts';

export const GROUP = 'group';

export abstract class Member extends Client {
  /** Undefined while it has no assignment. */
  partitions: number[] | undefined;
  generation = -1;
  protected memberId = '';
  protected instanceId: string | null = null;
  private last: { index: number; write: OffsetWrite; partitions: number[] } | undefined;

  protected get topic(): TopicLife {
    return this.ledger.topic(KEPT) as TopicLife;
  }

  protected get ref() {
    return { groupId: GROUP, memberId: this.memberId, groupInstanceId: this.instanceId };
  }

  protected override restMs(): number {
    return this.world.chance.between(300, 2500);
  }

  protected async fetchOffsets(session: Session): Promise<boolean> {
    const { id, logs } = this.topic;
    const indexes = [...logs.keys()];
    const committed = () =>
      indexes.map((index) => this.ledger.committed.get(`${GROUP} ${partitionName(id, index)}`) ?? -1);
    const before = committed();
    const topics = [{ name: KEPT, partitionIndexes: indexes }];
    const response = await session.ask(OffsetFetch, 5, { groupId: GROUP, topics });
    const after = committed();
    for (const { partitionIndex: at, committedOffset } of response?.topics[0].partitions ?? []) {
      const isFresh = committedOffset >= before[at] && committedOffset <= after[at];
      assert(isFresh, `rule 7: offset ${after[at]} is committed, and ${this.name} was told ${committedOffset}`);
    }
    return response !== undefined;
  }

  /** Like an auto-commit, it often repeats itself, and always does once faults have stopped. Returns the error code. */
  protected async commit(session: Session, partitions: number[]): Promise<number | undefined> {
    const { chance, hasFaults } = this.world;
    if (partitions.length === 0) return ErrorCode.NONE;
    const isNew = this.last?.partitions !== partitions || (hasFaults && chance.happens(0.7));
    if (!this.last || isNew) {
      this.last = { index: chance.pick(partitions), write: this.ledger.newOffsetWrite(), partitions };
    }
    const { index, write } = this.last;
    const response = await session.ask(OffsetCommit, 9, {
      ...this.ref,
      generationIdOrMemberEpoch: this.generation,
      topics: [{ name: KEPT, partitions: [{ partitionIndex: index, committedOffset: BigInt(write.offset) }] }],
    });
    const errorCode = response?.topics[0].partitions[0].errorCode;
    if (errorCode === ErrorCode.NONE) {
      assert(write.hasLanded, `rule 1: offset ${write.offset} is not committed`);
      if (isNew && chance.happens(0.3)) await this.world.tempt(this.name);
    } else if (errorCode && isNew) {
      assert(!write.hasLanded, `rule 3: offset ${write.offset} was refused, and is committed`);
      write.isRefused = true;
      this.last = undefined;
    }
    return errorCode;
  }
}
