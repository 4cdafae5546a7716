/**
 * Writes one source partition's records to Wadi, each time together with the position after them.
 *
 * The transactional id names the source partition, not the process. Whoever takes the partition therefore fences the
 * last holder, and aborts what it left open, before reading the position: no late write of a process that was paused,
 * cut off or killed can follow, whatever the other cluster's group believes. After any failure the writer is dropped,
 * and the partition is taken anew, so nothing here is ever sent twice.
 */
import type { Cluster } from '../../../client/cluster.ts';
import { refusal } from '../../../client/errors.ts';
import { byTopic, groupBy, partitionName, type TopicPartition } from '../../../client/partitions.ts';
import type { Identity } from '../../../client/produce/batch.ts';
import { Buffers } from '../../../client/produce/buffers.ts';
import { GrowingBatch } from '../../../client/produce/growing-batch.ts';
import { Session } from '../../../client/produce/session.ts';
import { ErrorCode } from '../../../core/protocol/errors.ts';
import { Produce } from '../../../core/protocol/messages/produce.ts';
import type { NewRecord } from '../../../core/records/build.ts';
import { produceFailure, Refusal } from '../message.ts';
import { POSITIONS_TOPIC, type Position } from './positions.ts';

/** One local partition, as one writer sees it. */
export class Lane implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  sequence = 0;
  /** The batch that is being filled. */
  open: Parcel | undefined;
  lastBytes = 0;

  constructor(topic: string, partition: number) {
    this.topic = topic;
    this.partition = partition;
  }
}

interface Parcel {
  topic: string;
  lane: Lane;
  batch: GrowingBatch;
  /** Each record's offset in the source. */
  offsets: number[];
}

/** Wadi refused a batch for what is in it. */
export class BatchRefusal extends Error {
  /** Of the record at fault, when that is known. */
  readonly offset: number | undefined;
  readonly sizeBytes: number;

  constructor(message: string, { batch, offsets }: Parcel, index: number | undefined) {
    super(message);
    this.offset = offsets.length === 1 ? offsets[0] : offsets[index ?? -1];
    this.sizeBytes = batch.sizeBytes;
  }
}

const TRANSACTION_TIMEOUT_MS = 60_000;
const MAX_REQUEST_BYTES = 4 * 1024 * 1024;
/** Version 12 implies the second transaction protocol. */
const MAX_VERSION = 11;
const BUFFERS = new Buffers(16 * 1024 * 1024);

/** Keeps the order, and puts at most one batch of a partition in a request. */
function intoRequests(parcels: readonly Parcel[]): Parcel[][] {
  const requests: Parcel[][] = [];
  const lanes = new Set<Lane>();
  let sizeBytes = Number.POSITIVE_INFINITY;
  for (const parcel of parcels) {
    if (lanes.has(parcel.lane) || sizeBytes + parcel.batch.sizeBytes > MAX_REQUEST_BYTES) {
      requests.push([]);
      lanes.clear();
      sizeBytes = 0;
    }
    requests[requests.length - 1].push(parcel);
    lanes.add(parcel.lane);
    sizeBytes += parcel.batch.sizeBytes;
  }
  return requests;
}

/** Waits for all, and throws a refusal before any other failure, since those may only follow from it. */
async function allOf(work: readonly Promise<unknown>[]): Promise<void> {
  const errors = (await Promise.allSettled(work)).flatMap((one) => (one.status === 'rejected' ? [one.reason] : []));
  if (errors.length > 0) throw errors.find((error) => error instanceof BatchRefusal) ?? errors[0];
}

export class TransactionWriter {
  private readonly cluster: Cluster;
  private readonly group: string;
  private readonly partition: number;
  private readonly transactionalId: string;
  private readonly session: Session;
  private readonly compression: number;
  private parcels: Parcel[] = [];

  constructor(cluster: Cluster, group: string, partition: number, compression: number) {
    this.cluster = cluster;
    this.group = group;
    this.partition = partition;
    this.compression = compression;
    this.transactionalId = `${group}.${partition}`;
    this.session = new Session(cluster, this.transactionalId, TRANSACTION_TIMEOUT_MS);
  }

  fence(): Promise<void> {
    return this.session.renew();
  }

  /** Puts a record in the next transaction, and gives the bytes that it takes. */
  add(lane: Lane, record: NewRecord, offset: number, batchBytes: number): number {
    const { open } = lane;
    const beforeBytes = open?.batch.sizeBytes ?? 0;
    if (open?.batch.add(record)) {
      open.offsets.push(offset);
      return open.batch.sizeBytes - beforeBytes;
    }
    const expectedBytes = open ? batchBytes : lane.lastBytes;
    const batch = new GrowingBatch(record, batchBytes, BUFFERS, { isTransactional: true, expectedBytes });
    lane.open = { topic: lane.topic, lane, batch, offsets: [offset] };
    this.parcels.push(lane.open);
    return batch.sizeBytes;
  }

  /** Commits what has been added. What is added meanwhile waits for the next call. */
  async commit(position: Position): Promise<void> {
    const { parcels, session } = this;
    this.parcels = [];
    for (const { lane, batch } of parcels) {
      lane.open = undefined;
      lane.lastBytes = batch.sizeBytes;
    }
    const committed = { topic: POSITIONS_TOPIC, partition: this.partition, ...position };
    try {
      await allOf([this.produce(parcels), session.sendOffsets(this.group, [committed])]);
    } catch (error) {
      // Readers wait behind an open transaction. If this fails too, the next holder or the timeout ends it.
      await session.end(false).catch(() => {});
      throw error;
    }
    for (const { batch } of parcels) batch.release();
    await session.end(true);
  }

  private async produce(parcels: readonly Parcel[]): Promise<void> {
    if (parcels.length === 0) return;
    const { cluster } = this;
    await this.session.enlist([...new Set(parcels.map(({ lane }) => lane))]);
    await cluster.learn(parcels.map(({ topic }) => topic));
    const requests = [...groupBy(parcels, ({ lane }) => cluster.leader(lane))].flatMap(([leader, led]) =>
      intoRequests(led).map((request) => this.send(leader, request)),
    );
    await allOf(requests);
  }

  private async send(leader: number | undefined, parcels: readonly Parcel[]): Promise<void> {
    const { cluster, transactionalId } = this;
    if (leader === undefined) throw cluster.leaderless(parcels[0].lane);
    const { producerId, producerEpoch } = this.session.identity as Identity;
    const topicData = byTopic(parcels, ({ lane, batch }) => {
      const records = batch.close(producerId, producerEpoch, lane.sequence, this.compression);
      lane.sequence = (lane.sequence + batch.count) % 2 ** 31;
      return { index: lane.partition, records };
    }).map(({ name, partitions }) => ({ name, partitionData: partitions }));
    const body = { transactionalId, acks: -1, timeoutMs: cluster.timeoutMs, topicData };
    const { responses } = await (await cluster.broker(leader)).request(Produce, body, { maxVersion: MAX_VERSION });
    const results = new Map(
      responses.flatMap(({ name: topic, partitionResponses }) =>
        partitionResponses.map((result) => [partitionName({ topic, partition: result.index }), result] as const),
      ),
    );
    for (const parcel of parcels) {
      const name = partitionName(parcel.lane);
      const { errorCode = ErrorCode.NETWORK_EXCEPTION, errorMessage, recordErrors } = results.get(name) ?? {};
      if (errorCode === ErrorCode.NONE) continue;
      const error = refusal(errorCode, name, recordErrors?.[0]?.batchIndexErrorMessage ?? errorMessage);
      if (!(produceFailure(error) instanceof Refusal)) throw error;
      throw new BatchRefusal(`Wadi refused it for ${error.message}`, parcel, recordErrors?.[0]?.batchIndex);
    }
  }
}
