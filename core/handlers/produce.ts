/**
 * The second half of Produce: checks authority, the topic's identity and sequences against the newest state, and
 * gives out offsets. Every `acks` is durable before it is answered. Versions 0 to 2 are advertised because older
 * librdkafka will not compress otherwise; as in Kafka 4, their message formats are refused.
 */

import { PRODUCERS, YOUNG_EXTENTS } from '../log/caps.ts';
import { BatchKind } from '../log/events.ts';
import type { Log } from '../log/log.ts';
import type { Producer } from '../log/producers.ts';
import { isSwept } from '../maintenance/horizon.ts';
import type { ResponseInit } from '../protocol/api.ts';
import { ErrorCode, errorName, KafkaError } from '../protocol/errors.ts';
import { Produce } from '../protocol/messages/produce.ts';
import type { Topic } from '../topics/topics.ts';
import { addPartition, isEnlisted } from '../transactions/lifecycle.ts';
import { NEVER_FENCED, ownTransaction } from '../transactions/ownership.ts';
import { type Context, withPartition } from './context.ts';
import { close, failureOf, handler, Verdict } from './handler.ts';
import { type CheckedBatch, type CheckedProduce, checkProduce, partKey } from './produce-check.ts';

type TopicResult = NonNullable<ResponseInit<typeof Produce>['responses']>[number];
type PartitionResult = NonNullable<TopicResult['partitionResponses']>[number];

const FIRST_ABORTABLE_VERSION = 11;
/** From here on a partition joins the transaction without an AddPartitionsToTxn (KIP-890). */
const FIRST_ADDING_VERSION = 12;

/** Refuses a batch for what the partition knows of its producer. */
class Misplaced extends KafkaError {}

/** The offset that the batch got the first time, if this is a retry. Throws if it may not come next. */
function checkSequence(
  producer: Producer,
  { producerEpoch, baseSequence, recordCount }: CheckedBatch,
  beginsEpoch: boolean,
): number | undefined {
  // A producer that is new here, or has expired, may start anywhere.
  if (producer.epoch < 0 && !beginsEpoch) return undefined;
  if (producerEpoch < producer.epoch) {
    throw new Misplaced(ErrorCode.INVALID_PRODUCER_EPOCH, `Epoch ${producerEpoch} is older than ${producer.epoch}.`);
  }
  const isSameEpoch = producerEpoch === producer.epoch;
  const firstOffset = isSameEpoch ? producer.offsetOf(baseSequence, recordCount) : undefined;
  const expected = isSameEpoch ? producer.nextSequence : 0;
  if (firstOffset !== undefined || baseSequence === expected) return firstOffset;
  throw new Misplaced(ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER, `Expected sequence ${expected}, not ${baseSequence}.`);
}

/** Throws unless a batch belongs where its producer's transaction stands. */
function enlist({ transactionalId }: CheckedProduce, topic: Topic, batch: CheckedBatch, context: Context): void {
  const { draft, version } = context;
  const { index, producerId, producerEpoch } = batch;
  if (transactionalId === null) throw new KafkaError(ErrorCode.TRANSACTIONAL_ID_AUTHORIZATION_FAILED);
  const transaction = ownTransaction({ transactionalId, producerId, producerEpoch }, context, NEVER_FENCED);
  if (version >= FIRST_ADDING_VERSION) addPartition(draft, transaction, topic, index);
  else if (!isEnlisted(draft, transaction, topic, index)) {
    const code = version < FIRST_ABORTABLE_VERSION ? ErrorCode.INVALID_TXN_STATE : ErrorCode.TRANSACTION_ABORTABLE;
    throw new KafkaError(code, 'The partition was not added to the transaction.');
  }
}

function append(request: CheckedProduce, topic: Topic, batch: CheckedBatch, context: Context): PartitionResult {
  const { log } = context.draft;
  const tail = log.tail(topic.number, batch.index);
  const isPlain = batch.kind === BatchKind.plain;
  if (!isPlain) enlist(request, topic, batch, context);
  const isOpen = tail.committed.open?.has(batch.producerId) === true;
  // In the second generation every transaction has an epoch of its own.
  const beginsEpoch = !isPlain && !isOpen && context.version >= FIRST_ADDING_VERSION;
  const retried =
    batch.producerId < 0 ? undefined : checkSequence(log.producer(tail, batch.producerId), batch, beginsEpoch);
  if (isPlain && isOpen && retried === undefined) {
    throw new Misplaced(ErrorCode.INVALID_TXN_STATE, 'The producer has a transaction open in this partition.');
  }
  const place = request.blobKey ? { key: partKey(request.blobKey, batch.part), position: batch.position } : batch.bytes;
  const baseOffset = retried ?? log.append(tail, batch, place, context.asking.index, batch.frameAt);
  return {
    index: batch.index,
    baseOffset: BigInt(baseOffset),
    logAppendTimeMs: BigInt(batch.logAppendTimeMs),
    logStartOffset: BigInt(tail.startOffset),
  };
}

function produceTo(
  found: Topic | number,
  request: CheckedProduce,
  batch: CheckedBatch,
  context: Context,
): PartitionResult {
  const topic = withPartition(found, batch.index);
  try {
    if (typeof topic === 'number') throw new KafkaError(topic);
    if (request.acks < -1 || request.acks > 1) throw new KafkaError(ErrorCode.INVALID_REQUIRED_ACKS);
    if (batch.errorCode) throw new KafkaError(batch.errorCode, batch.errorMessage);
    return append(request, topic, batch, context);
  } catch (error) {
    const failure = failureOf(error);
    const { index, faultyRecord: batchIndex, errorMessage: batchIndexErrorMessage } = batch;
    const isAboutRecord = batchIndex >= 0 && failure.errorCode === batch.errorCode;
    const tellsStart = typeof topic !== 'number' && (isAboutRecord || error instanceof Misplaced);
    return {
      index,
      baseOffset: -1n,
      logStartOffset: tellsStart ? BigInt(context.draft.log.tail(topic.number, index).startOffset) : -1n,
      ...failure,
      recordErrors: isAboutRecord ? [{ batchIndex, batchIndexErrorMessage }] : [],
    };
  }
}

/** When maintenance is too far behind, producers wait, so that the state stays within its memory. */
function isOverfull(request: CheckedProduce, topics: (Topic | number)[], log: Log): boolean {
  if (log.youngExtentCount >= YOUNG_EXTENTS.hard) return true;
  if (log.producerCount < PRODUCERS.hard) return false;
  return topics.some((topic, at) => {
    if (typeof topic === 'number') return false;
    const isNew = ({ index, producerId }: CheckedBatch): boolean =>
      producerId >= 0 && !log.partition(topic.number, index).producers?.get(producerId);
    return request.topics[at].batches.some(isNew);
  });
}

export const produce = handler<typeof Produce, CheckedProduce>(Produce, {
  prepare: checkProduce,

  decide(request, context) {
    const { draft } = context;
    const { transactionalId } = request;
    const isDenied = transactionalId !== null && !context.may('Write', 'TransactionalId', transactionalId);
    const topics = request.topics.map((ref) =>
      isDenied ? ErrorCode.TRANSACTIONAL_ID_AUTHORIZATION_FAILED : context.topic(ref, 'Write'),
    );
    const isOutdated = topics.some(
      (topic, at) => typeof topic !== 'number' && topic.revision !== request.topics[at].revision,
    );
    if (isOutdated || (request.blobKey !== '' && isSwept(draft, request.blobKey))) return new Verdict('restage');
    if (isOverfull(request, topics, draft.state.log)) return new Verdict('again');

    const responses = request.topics.map(({ name, topicId, batches }, at) => ({
      name,
      topicId,
      partitionResponses: batches.map((batch) => produceTo(topics[at], request, batch, context)),
    }));
    if (request.acks !== 0) return { responses };
    // Closing the connection is the only way to tell such a producer.
    const failed = responses.flatMap(({ partitionResponses }) => partitionResponses).find(({ errorCode }) => errorCode);
    return failed
      ? close(`a Produce with acks=0 failed: ${errorName(Number(failed.errorCode))}`)
      : new Verdict('silence');
  },
});
