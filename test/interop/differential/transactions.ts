/** Transactions in either generation of the protocol, by a producer that sometimes has the wrong id or epoch. */

import { AddOffsetsToTxn } from '../../../core/protocol/messages/add-offsets-to-txn.ts';
import { AddPartitionsToTxn } from '../../../core/protocol/messages/add-partitions-to-txn.ts';
import { DescribeProducers } from '../../../core/protocol/messages/describe-producers.ts';
import { DescribeTransactions } from '../../../core/protocol/messages/describe-transactions.ts';
import { EndTxn } from '../../../core/protocol/messages/end-txn.ts';
import { Fetch } from '../../../core/protocol/messages/fetch.ts';
import { InitProducerId } from '../../../core/protocol/messages/init-producer-id.ts';
import { ListOffsets } from '../../../core/protocol/messages/list-offsets.ts';
import { ListTransactions } from '../../../core/protocol/messages/list-transactions.ts';
import { Produce } from '../../../core/protocol/messages/produce.ts';
import { TxnOffsetCommit } from '../../../core/protocol/messages/txn-offset-commit.ts';
import { WriteTxnMarkers } from '../../../core/protocol/messages/write-txn-markers.ts';
import { buildBatch } from '../../../core/records/build.ts';
import { groupRequests } from './offsets.ts';
import type { Pair } from './pair.ts';
import { fetchRequest, produceRequest, THEN_MS } from './records.ts';

export async function transactions(pair: Pair) {
  const { pick, mostly, chance, int } = pair;
  const [transactionalId, groupId] = [`${pair.name}x`, `${pair.name}g`];
  const topic = await pair.createTopic('t', 2);
  const group = groupRequests(pair, groupId, topic);
  const isSecond = chance();
  /** The versions of an API that belong to this generation. */
  const generation = (firstOfSecond: number, from = 0) =>
    isSecond ? { from: firstOfSecond } : { from, to: firstOfSecond - 1 };
  const self = { transactionalId, producerId: -1n, producerEpoch: -1 };
  const sequences = new Map<string, number>();
  const written = new Set<string>();
  const lowestTried = new Map<string, number>();

  const adopt = ({ errorCode, producerId, producerEpoch }) => {
    if (errorCode === 0 && producerId >= 0) Object.assign(self, { producerId, producerEpoch });
  };
  const someone = () => {
    const epochs = [{ producerEpoch: Math.max(0, self.producerEpoch - 1) }, { producerEpoch: self.producerEpoch + 1 }];
    return {
      ...self,
      ...mostly(
        {},
        ...epochs,
        ...epochs,
        { producerId: 9_000_000n },
        { transactionalId: pick('', `${pair.name}absent`) },
      ),
    };
  };
  const init = async (as = {}) =>
    adopt(await pair.ask(InitProducerId, { transactionalId, transactionTimeoutMs: 600_000, ...as }));
  const isOngoing = async () => {
    const { transactionStates } = await pair.ask(DescribeTransactions, { transactionalIds: [transactionalId] });
    return transactionStates[0].transactionState === 'Ongoing';
  };
  const addPartitions = (as, partitions: number[]) => {
    const topics = [{ name: topic.name, partitions }];
    return pair.ask(AddPartitionsToTxn, {
      v3AndBelowTransactionalId: as.transactionalId,
      v3AndBelowProducerId: as.producerId,
      v3AndBelowProducerEpoch: as.producerEpoch,
      v3AndBelowTopics: topics,
      transactions: [{ ...as, topics, verifyOnly: chance(0.3) }],
    });
  };
  const produce = async () => {
    const [as, index] = [someone(), int(2)];
    if (!isSecond && chance(0.85)) await addPartitions(self, [index]);
    const slot = `${index} ${self.producerEpoch}`;
    const next = sequences.get(slot) ?? 0;
    const baseSequence = mostly(next, next + 1, Math.max(0, next - 1));
    const options = {
      ...as,
      producerId: Number(as.producerId),
      baseSequence,
      isTransactional:
        chance(0.9) ||
        !written.has(slot) ||
        as.producerEpoch !== self.producerEpoch ||
        as.producerId !== self.producerId,
    };
    const request = produceRequest(topic, index, buildBatch([{ timestamp: THEN_MS }], options), {
      transactionalId: chance(0.97) ? as.transactionalId : null,
      known: { followsLower: !written.has(slot) && baseSequence > (lowestTried.get(slot) ?? baseSequence) },
    });
    lowestTried.set(slot, Math.min(baseSequence, lowestTried.get(slot) ?? baseSequence));
    const { responses } = await pair.ask(Produce, request, generation(12, 3));
    if (responses?.[0].partitionResponses[0].errorCode !== 0) return;
    sequences.set(slot, Math.max(next, baseSequence + 1));
    if (!options.isTransactional || baseSequence < next) return;
    written.add(slot);
    lowestTried.delete(slot);
  };
  const sendOffsets = async () => {
    if (!isSecond && chance(0.85)) await pair.ask(AddOffsetsToTxn, { ...someone(), groupId });
    const member = mostly({}, { memberId: 'nobody' }, { memberId: 'nobody', generationIdOrMemberEpoch: 1 });
    await pair.ask(TxnOffsetCommit, { ...someone(), groupId, ...member, topics: group.topics() }, generation(5));
  };
  const end = async () => {
    const as = someone();
    const ended = await pair.ask(EndTxn, { ...as, committed: chance(0.6) }, generation(5));
    written.clear();
    adopt(ended);
    if (chance(0.3)) adopt(await pair.ask(EndTxn, { ...as, committed: chance(0.6) }, generation(5)));
  };
  const reads = [
    group.fetch,
    () =>
      pair.ask(
        Fetch,
        fetchRequest(topic, [{ partition: int(2), fetchOffset: BigInt(pick(0, 0, 2)), partitionMaxBytes: 1 << 20 }], {
          isolationLevel: mostly(1, 0),
        }),
      ),
    () =>
      pair.ask(ListOffsets, {
        replicaId: -1,
        isolationLevel: int(2),
        timeoutMs: 60_000,
        topics: [{ ...topic, partitions: [{ partitionIndex: int(2), timestamp: BigInt(pick(-1, 0)) }] }],
      }),
    () => pair.ask(DescribeProducers, { topics: [{ ...topic, partitionIndexes: [0, 1] }] }),
    () => pair.ask(DescribeTransactions, { transactionalIds: [someone().transactionalId] }),
    () => {
      const filters = {
        stateFilters: pick([], [], ['Ongoing', 'other'], ['Empty', 'CompleteAbort', 'Dead']),
        producerIdFilters: pick([], [someone().producerId]),
      };
      const body = {
        ...filters,
        durationFilter: pick(-1n, 3_600_000n),
        transactionalIdPattern: pick(null, '', '.*x', 'x', '('),
      };
      return pair.ask(ListTransactions, body, { isListing: true });
    },
  ];
  await init();
  await pair.walk(
    45,
    ...[produce, produce, produce, produce, sendOffsets, sendOffsets, end, end, end, ...reads],
    async () =>
      init(
        pick<object>(
          {},
          (await isOngoing()) ? self : someone(),
          { transactionTimeoutMs: pick(0, 900_001) },
          { producerEpoch: 0 },
        ),
      ),
    () => pick(group.commit, group.remove, group.describe, group.drop)(),
    () => isSecond || addPartitions(someone(), pick([0, 1], [0, 2])),
  );
  for (const read of reads) await read();
  if (chance() && (await isOngoing()))
    await pair.ask(
      InitProducerId,
      { ...self, producerEpoch: self.producerEpoch + 1, transactionTimeoutMs: 1000 },
      { from: 4 },
    );
  const topics = [{ name: topic.name, partitionIndexes: [pick(0, 2)] }];
  await pair.ask(WriteTxnMarkers, { markers: [{ ...self, transactionResult: chance(), topics }] });
}

/** A transaction's first batch is refused for too low a sequence, and then sent with the right one. */
export async function refusedSequence(pair: Pair) {
  const transactionalId = `${pair.name}x`;
  const topic = await pair.createTopic('t');
  const { producerId, producerEpoch } = await pair.ask(InitProducerId, {
    transactionalId,
    transactionTimeoutMs: 600_000,
  });
  const self = { transactionalId, producerId, producerEpoch };
  const begin = () =>
    pair.ask(AddPartitionsToTxn, { transactions: [{ ...self, topics: [{ ...topic, partitions: [0] }] }] }, { from: 4 });
  const produce = (baseSequence: number, count: number, known = {}) => {
    const options = { producerId: Number(producerId), producerEpoch, baseSequence, isTransactional: true };
    const batch = buildBatch(Array(count).fill({ timestamp: THEN_MS }), options);
    return pair.ask(Produce, produceRequest(topic, 0, batch, { transactionalId, known }), { from: 3, to: 11 });
  };
  await begin();
  await produce(0, 2);
  await pair.ask(EndTxn, { ...self, committed: true }, { to: 4 });
  await begin();
  await produce(1, 1);
  await produce(2, 1, { followsLower: true });
}
