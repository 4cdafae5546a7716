/** Commits offsets as a consumer that picks its own partitions does: for a group that it is no member of. */
import assert from 'node:assert/strict';
import { OffsetCommit } from '../../../core/protocol/messages/offset-commit.ts';
import { Client } from './client.ts';
import { KEPT } from './operator.ts';
import type { Session } from './session.ts';

export class LoneCommitter extends Client {
  protected async round(session: Session): Promise<boolean> {
    const write = this.ledger.newOffsetWrite();
    const topics = [{ name: KEPT, partitions: [{ partitionIndex: 0, committedOffset: BigInt(write.offset) }] }];
    const response = await session.ask(OffsetCommit, 9, { groupId: this.name, generationIdOrMemberEpoch: -1, topics });
    if (!response) return false;
    const { errorCode } = response.topics[0].partitions[0];
    assert(!errorCode, `${this.name} got error ${errorCode}`);
    assert(write.hasLanded, `rule 1: offset ${write.offset} is not committed`);
    await this.world.tempt(this.name);
    return true;
  }
}
