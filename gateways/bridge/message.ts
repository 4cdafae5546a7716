import { type PartitionOffset, partitionName } from '../../client/partitions.ts';
import type { Log } from '../../core/host.ts';
import { ErrorCode } from '../../core/protocol/errors.ts';
import type { KafkaRecord, RecordHeader } from '../../core/records/cursor.ts';

/** A record, and where it was read. */
export interface Message extends KafkaRecord {
  topic: string;
  partition: number;
}

/** A record cannot be copied as it is, so trying again would not help. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
}

/** A smaller batch may be accepted. */
export class TooLarge extends Refusal {}

const SIZE_FAULTS: number[] = [ErrorCode.MESSAGE_TOO_LARGE, ErrorCode.RECORD_LIST_TOO_LARGE];
const RECORD_FAULTS: number[] = [ErrorCode.INVALID_RECORD, ErrorCode.INVALID_TIMESTAMP, ErrorCode.CORRUPT_MESSAGE];

/** A broker's answer to a batch, as a `Refusal` if the records are at fault. */
export function produceFailure({ code, message }: { code: number; message: string }): Error {
  if (SIZE_FAULTS.includes(code)) return new TooLarge(message);
  return RECORD_FAULTS.includes(code) ? new Refusal(message) : new Error(message);
}

/** A refusal that names its record. */
export function refusalAt(where: PartitionOffset, reason: string): Refusal {
  return new Refusal(`${partitionName(where)} offset ${where.offset}: ${reason}`);
}

/** Whether the file says to leave this record out, which is then logged. */
export function isSkipped(list: readonly PartitionOffset[], { topic, partition, offset }: Message, log: Log): boolean {
  if (list.length === 0) return false;
  const isListed = list.some((one) => one.offset === offset && one.partition === partition && one.topic === topic);
  if (isListed) log('warn', 'a record is skipped, as skipRecordList says', { topic, partition, offset });
  return isListed;
}

/** The value of the last header of a name, which is the one that Kafka's clients give. */
export function headerOf(headers: readonly RecordHeader[], name: string): Uint8Array | null {
  for (let at = headers.length - 1; at >= 0; at--) if (headers[at].key === name) return headers[at].value;
  return null;
}

/** Of the key and the value. */
export function payloadBytes({ key, value }: Message): number {
  return (key?.length ?? 0) + (value?.length ?? 0);
}
