/** Creates and deletes topics, deletes records, and asks questions whose answers must be fresh (rule 7). */
import assert from 'node:assert/strict';
import { ErrorCode } from '../../../core/protocol/errors.ts';
import { CreateTopics } from '../../../core/protocol/messages/create-topics.ts';
import { DeleteRecords } from '../../../core/protocol/messages/delete-records.ts';
import { DeleteTopics } from '../../../core/protocol/messages/delete-topics.ts';
import { ListOffsets } from '../../../core/protocol/messages/list-offsets.ts';
import { Metadata } from '../../../core/protocol/messages/metadata.ts';
import { isCompacted } from '../checks/fetched.ts';
import type { TopicLife } from '../checks/ledger.ts';
import type { Chance } from '../world/chance.ts';
import { CHURNED } from './batches.ts';
import { Client } from './client.ts';
import type { Session } from './session.ts';

/** Every run has this topic, and nothing is ever taken out of it. */
export const KEPT = 'kept';

function someTopics(chance: Chance): [name: string, partitionCount: number, configs: Record<string, unknown>][] {
  const compaction = {
    'cleanup.policy': 'compact',
    'delete.retention.ms': chance.pick([0, 10_000, 600_000]),
    'min.compaction.lag.ms': chance.pick([0, 0, 5000]),
    'min.cleanable.dirty.ratio': chance.pick([0, 0.3]),
  };
  const optional: ReturnType<typeof someTopics> = [
    ['aged', 1, { 'retention.ms': chance.pick([5000, 60_000]) }],
    ['sized', 1, { 'retention.bytes': chance.pick([500, 4000]) }],
    ['cut', 1, {}],
    ['compacted', chance.between(1, 2), compaction],
  ];
  return [[KEPT, chance.between(1, 2), {}], ...optional.filter(() => chance.happens(0.5))];
}

export class Operator extends Client {
  private readonly wanted = someTopics(this.world.chance);

  get hasSetUp(): boolean {
    return this.wanted.every(([name]) => this.ledger.topic(name));
  }

  protected round(session: Session): Promise<boolean> {
    const { chance, hasFaults } = this.world;
    if (!this.hasSetUp) return this.create(session, this.wanted);
    const topic = chance.pick(this.ledger.liveTopics());
    const roll = hasFaults ? chance.fraction() : 1;
    if (roll < 0.25) return this.churn(session);
    if (roll < 0.5 && this.ledger.topic('cut')) return this.cut(session, this.ledger.topic('cut') as TopicLife);
    return chance.happens(0.3) ? this.describe(session, topic) : this.listOffsets(session, topic);
  }

  private async create(session: Session, wanted: Operator['wanted']): Promise<boolean> {
    const topics = wanted.map(([name, numPartitions, own]) => {
      const configs = Object.entries({ 'retention.ms': -1, ...own }).map(([name, value]) => ({
        name,
        value: `${value}`,
      }));
      return { name, numPartitions, replicationFactor: 1, configs };
    });
    const response = await session.ask(CreateTopics, 4, { topics });
    for (const { name, errorCode } of response?.topics ?? []) {
      assert(!errorCode || errorCode === ErrorCode.TOPIC_ALREADY_EXISTS, `${name} was refused with error ${errorCode}`);
    }
    return response !== undefined;
  }

  private async churn(session: Session): Promise<boolean> {
    const topic = this.ledger.topic(CHURNED);
    if (!topic) return this.create(session, [[CHURNED, 1, {}]]);
    const response = await session.ask(DeleteTopics, 6, { topics: [{ topicId: topic.id }] });
    assert(!response || topic.isDeleted, `rule 1: ${CHURNED} is still there`);
    if (response) this.world.count('topic deleted');
    return response !== undefined;
  }

  private async cut(session: Session, { name, logs: [log] }: TopicLife): Promise<boolean> {
    const offset = this.world.chance.between(log.startOffset, log.endOffset);
    log.deletableUntil = Math.max(log.deletableUntil, offset);
    const topics = [{ name, partitions: [{ partitionIndex: 0, offset: BigInt(offset) }] }];
    const response = await session.ask(DeleteRecords, 1, { topics });
    if (!response) return false;
    const { errorCode, lowWatermark } = response.topics[0].partitions[0];
    const isFarEnough = lowWatermark >= offset || this.world.plan.hasLake;
    const isTrue = !errorCode && isFarEnough && lowWatermark <= log.startOffset;
    assert(isTrue, `rule 7: deleting ${log.name} up to ${offset} gave ${lowWatermark} and error ${errorCode}`);
    return true;
  }

  private async describe(session: Session, topic: TopicLife): Promise<boolean> {
    const response = await session.ask(Metadata, 8, { topics: [{ name: topic.name }] });
    assert(!response?.topics[0].errorCode || topic.isDeleted, `rule 7: ${topic.name} was said not to exist`);
    return response !== undefined;
  }

  /** Asks for the end, for the last stable offset, or for the first record since some time. */
  private async listOffsets(session: Session, topic: TopicLife): Promise<boolean> {
    const { chance } = this.world;
    const partitionIndex = chance.between(0, topic.logs.length - 1);
    const log = topic.logs[partitionIndex];
    const isolationLevel = chance.between(0, 1);
    const sought =
      isolationLevel === 0 && !isCompacted(log) && chance.happens(0.5) ? chance.pick(log.slots) : undefined;
    const timestamp = sought?.record?.timestamp ?? -1;
    const truth = () => {
      if (timestamp < 0) return isolationLevel ? log.stableOffset : log.endOffset;
      const found = log.slots.findIndex(
        ({ record }, at) => at >= log.startOffset && record && record.timestamp >= timestamp,
      );
      return found < 0 ? Number.POSITIVE_INFINITY : found;
    };
    const [before, endBefore] = [truth(), log.endOffset];
    const topics = [{ name: topic.name, partitions: [{ partitionIndex, timestamp: BigInt(timestamp) }] }];
    const response = await session.ask(ListOffsets, 5, { replicaId: -1, isolationLevel, topics });
    if (!response || topic.isDeleted) return false;
    const { offset: given, errorCode } = response.topics[0].partitions[0];
    const offset = given < 0 ? Number.POSITIVE_INFINITY : Number(given);
    // A marker has a time too, by a function's clock.
    const isMarker = timestamp >= 0 && offset <= truth() && log.slots[offset] && !log.slots[offset].record;
    const cameAndWent =
      timestamp >= 0 &&
      before === Number.POSITIVE_INFINITY &&
      offset >= endBefore &&
      offset < log.startOffset &&
      (log.slots[offset].record?.timestamp ?? timestamp) >= timestamp;
    const isTrue =
      isMarker || cameAndWent || (offset >= before && offset <= truth()) || (timestamp >= 0 && before !== truth());
    assert(isTrue && !errorCode, `rule 7: ${log.name} at ${timestamp} is ${truth()}, not ${given}, error ${errorCode}`);
    return true;
  }
}
