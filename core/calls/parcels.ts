/** The function's end of a transport: a parcel's bytes in, a receipt's bytes out. */
import { Buffer } from 'node:buffer';
import type { Outcome } from '../bundle/format.ts';
import { type Parcel, ParcelKind, type ReceiptInit } from '../bundle/parcel.ts';
import { CALL_WIRE, PARCEL_WIRE, RECEIPT_WIRE, REPLY_WIRE } from '../bundle/wire.ts';
import type { Cluster } from '../cluster.ts';
import { messageOf } from '../host.ts';
import { newBlobKey, YOUNG_PREFIX } from '../log/objects.ts';
import { memoryLimits } from '../memory.ts';
import { join, sizeOf } from '../protocol/bytes.ts';
import type { ByteRange } from '../storage/ports.ts';
import { answer } from './answer.ts';

type Served = ReceiptInit & { outcomes?: readonly Outcome[] };

const PART_KEY = new RegExp(`^${YOUNG_PREFIX}[\\w-]+\\.part$`);

async function putPart({ host, storage }: Cluster, position: number, bytes: Uint8Array): Promise<string> {
  const key = newBlobKey(host, YOUNG_PREFIX, position, 'part');
  await storage.blobs.put(key, [bytes]);
  return key;
}

async function getPart({ storage }: Cluster, key: string, range?: ByteRange): Promise<Uint8Array> {
  const part = await storage.blobs.get(key, range);
  if (!part) throw new Error(`the part ${key} is gone`);
  return part;
}

/** The sweeper finds those that stay, but only after the next write. */
async function dropParts({ storage, host }: Cluster, keys: string[]): Promise<void> {
  if (keys.length === 0) return;
  await storage.blobs.delete(keys).catch((error: unknown) => {
    host.log('warn', `parts are left for the sweeper: ${messageOf(error)}`);
  });
}

async function call(cluster: Cluster, { keys, bytes, maxBytes, position }: Parcel): Promise<Served> {
  const { callBytes } = memoryLimits(cluster.settings);
  // Every stored part is full.
  if (keys.length * maxBytes + bytes.length > callBytes) {
    await dropParts(cluster, keys);
    throw new Error(`a call of more than ${callBytes} bytes does not fit this function's memory`);
  }
  const whole = join([...(await Promise.all(keys.map((key) => getPart(cluster, key)))), bytes]);
  const [reply] = await Promise.all([answer(cluster, CALL_WIRE.decode(whole)), dropParts(cluster, keys)]);
  const chunks = REPLY_WIRE.encode(reply);
  if (sizeOf(chunks) <= maxBytes) return { bytes: chunks, outcomes: reply.outcomes };
  const large = join(chunks);
  const key = await putPart(cluster, Math.max(position, reply.position), large.subarray(maxBytes));
  return { bytes: large.subarray(0, maxBytes), key, restBytes: large.length - maxBytes };
}

async function serve(cluster: Cluster, parcel: Parcel): Promise<Served> {
  const { kind, keys, offset, maxBytes, position, bytes } = parcel;
  if (!keys.every((key) => PART_KEY.test(key))) throw new Error('a parcel names a blob that is not a part');
  switch (kind) {
    case ParcelKind.call:
      return call(cluster, parcel);
    case ParcelKind.put:
      return { key: await putPart(cluster, position, bytes) };
    case ParcelKind.get:
      return { bytes: await getPart(cluster, keys[0], { offset, length: maxBytes }) };
    case ParcelKind.drop:
      await dropParts(cluster, keys);
      return {};
    default:
      throw new Error(`there is no parcel of kind ${kind}`);
  }
}

/** When this throws, a commit call may or may not have taken effect. */
export async function answerParcel(cluster: Cluster, bytes: Uint8Array): Promise<Buffer> {
  const { outcomes = [], ...receipt } = await serve(cluster, PARCEL_WIRE.decode(bytes));
  const copy = Buffer.concat(RECEIPT_WIRE.encode({ ...receipt, roomBytes: memoryLimits(cluster.settings).roomBytes }));
  for (const { onSent } of outcomes) onSent?.();
  return copy;
}
