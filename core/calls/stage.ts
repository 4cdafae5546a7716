/** A stage call: checks Produce requests and stores all their good batches together. Nothing is ordered yet. */
import { BLANK_OUTCOME, type Call, type Outcome, OutcomeKind, type Reply } from '../bundle/format.ts';
import type { Cluster } from '../cluster.ts';
import { produce } from '../handlers/produce.ts';
import { type CheckedProduce, partKey } from '../handlers/produce-check.ts';
import { newBlobKey, YOUNG_PREFIX } from '../log/objects.ts';
import { bytesOf, NO_BYTES } from '../protocol/bytes.ts';
import { encode } from '../protocol/format.ts';
import { type Exchange, openExchanges, prepare, Staged } from './exchange.ts';
import type { Head } from './head.ts';

/** A write's time grows with its size, so a large request goes up as several blobs of at least this size, side by side. */
const PART_BYTES = 4 * 1024 * 1024;

/** Moves the good batches of some requests into blobs. */
export async function storeBatches(cluster: Cluster, requests: readonly CheckedProduce[]): Promise<void> {
  // Side by side, a partition's batches are one ranged read.
  const batches = requests
    .flatMap(({ topics }) => topics.flatMap(({ revision, batches }) => batches.map((batch) => ({ revision, batch }))))
    .filter(({ batch }) => !batch.errorCode)
    .sort((a, b) => a.revision - b.revision || a.batch.index - b.batch.index)
    .map(({ batch }) => batch);
  if (batches.length > 0) {
    const blobKey = newBlobKey(cluster.host, YOUNG_PREFIX, cluster.state.sequence, 'staged');
    const totalBytes = bytesOf(batches);
    const partBytes = totalBytes / Math.max(1, Math.floor(totalBytes / PART_BYTES));
    const parts: Uint8Array[][] = [];
    let position = partBytes;
    for (const batch of batches) {
      if (position >= partBytes) {
        parts.push([]);
        position = 0;
      }
      parts[parts.length - 1].push(batch.bytes);
      Object.assign(batch, { bytes: NO_BYTES, part: parts.length - 1, position });
      position += batch.sizeBytes;
    }
    await Promise.all(parts.map((chunks, part) => cluster.storage.blobs.put(partKey(blobKey, part), chunks)));
    for (const request of requests) request.blobKey = blobKey;
  }
}

function outcomeOf({ fault, isDeferred, header, input }: Exchange): Outcome {
  if (fault) return { ...BLANK_OUTCOME, kind: OutcomeKind.close, reason: fault };
  if (isDeferred) return { ...BLANK_OUTCOME, kind: OutcomeKind.again };
  const frame = encode(Staged, { header, request: input as CheckedProduce });
  return { ...BLANK_OUTCOME, kind: OutcomeKind.staged, frame };
}

export async function stage(cluster: Cluster, call: Call, head: Head): Promise<Partial<Reply>> {
  const exchanges = await openExchanges(cluster, call);
  for (const exchange of exchanges) {
    if (exchange.handler !== produce && !exchange.isDeferred) exchange.fault ??= 'only Produce can be staged';
  }
  await Promise.all(exchanges.map((exchange) => prepare(exchange, head.see)));
  const requests = exchanges
    .filter(({ fault, isDeferred }) => !fault && !isDeferred)
    .map(({ input }) => input as CheckedProduce);
  await storeBatches(cluster, requests);
  return { outcomes: exchanges.map(outcomeOf) };
}
