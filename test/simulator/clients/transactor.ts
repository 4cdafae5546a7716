/** A transactional producer that also commits offsets, in the protocol from before KIP-890 or the one after it. */
import assert from 'node:assert/strict';
import { ErrorCode } from '../../../core/protocol/errors.ts';
import { AddOffsetsToTxn } from '../../../core/protocol/messages/add-offsets-to-txn.ts';
import { AddPartitionsToTxn } from '../../../core/protocol/messages/add-partitions-to-txn.ts';
import { EndTxn } from '../../../core/protocol/messages/end-txn.ts';
import { InitProducerId } from '../../../core/protocol/messages/init-producer-id.ts';
import { TxnOffsetCommit } from '../../../core/protocol/messages/txn-offset-commit.ts';
import type { Batch, Transaction } from '../checks/ledger.ts';
import { produce, Sequences, someTargets } from './batches.ts';
import { Client } from './client.ts';
import { KEPT } from './operator.ts';

const FENCED: number[] = [ErrorCode.INVALID_PRODUCER_EPOCH, ErrorCode.PRODUCER_FENCED];

export class Transactor extends Client {
  private readonly bumpsEpochs = this.world.chance.happens(0.4);
  /** As a stream processor: one transaction follows another at once, and each has offsets. */
  private readonly isLoop = this.world.chance.happens(0.4);
  private readonly timeoutMs = this.isLoop ? 60_000 : this.world.chance.pick([1000, 10_000, 60_000]);
  private producer = { transactionalId: this.name, producerId: -1n, producerEpoch: -1 };
  private isReady = false;
  /** An InitProducerId whose outcome is unknown may yet arrive, and abort whatever is open then. */
  private hasStrayInit = false;
  private sequences = new Sequences();
  private count = 0;

  protected override restMs(): number {
    return this.isLoop ? this.world.chance.spread(20, 1500) : super.restMs();
  }

  protected async round(): Promise<boolean> {
    const { chance, clock, maxSkewMs, hasFaults } = this.world;
    if (!this.isReady && !(await this.initialise())) return false;
    const transaction: Transaction = {
      name: `transaction ${++this.count} of ${this.name}`,
      batches: [],
      commits: [],
      mayCommit: false,
      mayAbort: this.hasStrayInit,
      safeUntilMs: clock.nowMs + this.timeoutMs - 2 * maxSkewMs,
    };
    const isWritten =
      (await this.write(transaction)) &&
      (chance.happens(0.6) || (await this.write(transaction))) &&
      ((!this.isLoop && chance.happens(0.5)) || (await this.commitOffset(transaction)));
    // Not in every one, so that some requests are late by a whole transaction.
    if (this.count % 2 === 0) await this.world.tempt(this.name);
    const isAbandoned = hasFaults && chance.happens(0.08);
    this.isReady = isWritten && !isAbandoned && (await this.end(transaction, chance.happens(0.7)));
    if (this.isReady) return true;
    transaction.mayAbort = true;
    // A timeout that is shorter than the clocks' disagreement may end every transaction, faults or none.
    return clock.nowMs >= transaction.safeUntilMs;
  }

  /** As the same process after an error, or as a new one after a crash. */
  private async initialise(): Promise<boolean> {
    if (this.world.chance.happens(0.5)) this.producer = { ...this.producer, producerId: -1n, producerEpoch: -1 };
    const session = await this.connect();
    const response = await session?.ask(InitProducerId, 4, { ...this.producer, transactionTimeoutMs: this.timeoutMs });
    this.hasStrayInit ||= session !== undefined && !response;
    if (!response || !this.accepts(response.errorCode)) return false;
    this.becomes(response);
    return true;
  }

  private becomes({ producerId, producerEpoch }: { producerId: bigint; producerEpoch: number }): void {
    this.producer = { ...this.producer, producerId, producerEpoch };
    this.sequences = new Sequences();
  }

  private accepts(errorCode: number | undefined): boolean {
    assert(!errorCode || FENCED.includes(errorCode), `${this.name} got error ${errorCode}`);
    return errorCode === ErrorCode.NONE;
  }

  private async write(transaction: Transaction): Promise<boolean> {
    const { transactionalId, producerId, producerEpoch } = this.producer;
    const targets = someTargets(this.scene, 3);
    if (!this.bumpsEpochs) {
      const response = await this.insist(AddPartitionsToTxn, 3, {
        v3AndBelowTransactionalId: transactionalId,
        v3AndBelowProducerId: producerId,
        v3AndBelowProducerEpoch: producerEpoch,
        v3AndBelowTopics: targets.map(({ topicName, index }) => ({ name: topicName, partitions: [index] })),
      });
      if (!this.accepts(response?.resultsByTopicV3AndBelow[0].resultsByPartition[0].partitionErrorCode)) return false;
    }
    const options = { producerId: Number(producerId), producerEpoch, isTransactional: true };
    const batches: Batch[] = targets.map((target) => this.sequences.next(this.scene, target, options));
    for (const batch of batches) transaction.batches.push(Object.assign(batch, { transaction }));
    for (let tries = 0; tries < 4; tries++) {
      const session = await this.connect();
      const codes = session && (await produce(session, this.bumpsEpochs ? 12 : 9, batches, transactionalId));
      if (codes) return codes.every((code) => this.accepts(code));
    }
    return false;
  }

  private async commitOffset(transaction: Transaction): Promise<boolean> {
    const request = { ...this.producer, groupId: this.name };
    if (!this.bumpsEpochs && !this.accepts((await this.insist(AddOffsetsToTxn, 3, request))?.errorCode)) return false;
    const write = this.ledger.newOffsetWrite(transaction);
    transaction.commits.push(write);
    const topics = [{ name: KEPT, partitions: [{ partitionIndex: 0, committedOffset: BigInt(write.offset) }] }];
    const response = await this.insist(TxnOffsetCommit, this.bumpsEpochs ? 5 : 3, { ...request, topics });
    return this.accepts(response?.topics[0].partitions[0].errorCode);
  }

  private async end(transaction: Transaction, committed: boolean): Promise<boolean> {
    const { name } = transaction;
    const ask = () => this.insist(EndTxn, this.bumpsEpochs ? 5 : 3, { ...this.producer, committed });
    transaction[committed ? 'mayCommit' : 'mayAbort'] = true;
    const response = await ask();
    if (!response) return false;
    if (response.errorCode) {
      // A stray InitProducerId makes a stranger of a producer whose first try did commit, as it does in Kafka.
      transaction.isCommitRefused = committed;
      const isTrue = !committed || transaction.outcome !== 'committed' || this.hasStrayInit;
      assert(isTrue, `rule 3: ${name} was refused with error ${response.errorCode}, and is committed`);
      return response.errorCode !== ErrorCode.INVALID_TXN_STATE && this.accepts(response.errorCode);
    }
    assert.equal(
      transaction.outcome,
      committed ? 'committed' : 'aborted',
      `rule 1: ${name} did not end as it was told`,
    );
    if (this.world.chance.happens(0.1)) {
      // Flink repeats the last EndTxn from a new connection after a restore.
      (await this.connect())?.close();
      assert(!(await ask())?.errorCode || this.hasStrayInit, `the end of ${name} could not be repeated`);
    }
    if (this.bumpsEpochs) this.becomes(response);
    return true;
  }
}
