/** Reads a whole cluster and names whatever is damaged. It writes nothing, and may run beside a live cluster. */

import pMap from 'p-map';
import type { Cluster } from './cluster.ts';
import { messageOf } from './host.ts';
import { listCheckpoints, readCheckpoint } from './journal/checkpoint.ts';
import { DamageError } from './journal/envelope.ts';
import { requireCluster } from './journal/identity.ts';
import { loadExtents } from './log/load.ts';
import { type Located, sequenceOf } from './log/objects.ts';
import { planReads } from './log/plan.ts';
import { endOffsetOf } from './log/read.ts';
import { Cleaned } from './maintenance/compaction/progress.ts';
import { sizeOf } from './protocol/bytes.ts';
import { KafkaError } from './protocol/errors.ts';
import { hasValidCrc, readBatchHeader, splitBatches } from './records/batch.ts';
import { type Topic, Topics } from './topics/topics.ts';

export interface Findings {
  /** One line for each thing that is damaged. */
  damage: string[];
  entryCount: number;
  partitionCount: number;
  recordCount: number;
  sizeBytes: number;
}

const READ_BYTES = 32 * 1024 * 1024;
const ENTRIES_AT_ONCE = 64;
/** How far past the head to look for entries that a missing one has cut off. */
const LOOK_AHEAD = 16;

/** A store that fails is not damage, and ends the check. */
function damageOf(error: unknown): string {
  if (error instanceof DamageError || error instanceof KafkaError) return messageOf(error);
  throw error;
}

async function verifyJournal(cluster: Cluster, findings: Findings): Promise<void> {
  const { replica, storage, state } = cluster;
  const { sequence: head } = state;
  const note = (error: unknown): undefined => void findings.damage.push(damageOf(error));
  const [newest] = await listCheckpoints(storage.blobs, 1);
  const saved = newest && (await readCheckpoint(storage.blobs, newest).catch(note));
  const floor = newest?.floor ?? 1;
  let previousId = floor === 1 ? cluster.identity.id : undefined;
  for (let from = floor; from <= head; from += ENTRIES_AT_ONCE) {
    const sequences = Array.from({ length: Math.min(ENTRIES_AT_ONCE, head - from + 1) }, (_, at) => from + at);
    const entries = await Promise.all(
      sequences.map((sequence) => replica.entryAt(sequence).catch((error) => note(error) ?? null)),
    );
    for (const [at, entry] of entries.entries()) {
      const name = `journal entry ${sequences[at]}`;
      if (entry === undefined && (await replica.vouchesFor(sequences[at]))) findings.damage.push(`${name} is missing`);
      if (entry && previousId && entry.previousId !== previousId)
        findings.damage.push(`${name} does not follow the one before`);
      if (entry && entry.sequence === saved?.sequence && entry.id !== saved.lastId)
        findings.damage.push(`${newest.key} is not of ${name}`);
      previousId = entry?.id;
      findings.entryCount++;
    }
  }
  const beyond = await Promise.all(
    Array.from({ length: LOOK_AHEAD }, (_, at) => storage.journal.read(head + 2 + at, 1, 1)),
  );
  if (beyond.some((found) => found.length > 0) && (await cluster.refresh()).position === head) {
    findings.damage.push(`journal entry ${head + 1} is missing, and later ones are not`);
  }
}

/** The number of records in an extent. */
function verifyExtent(extent: Located, bytes: Uint8Array, mayHaveGaps: boolean): number {
  const where = extent.object.key || `journal entry ${sequenceOf(extent.objectId)}`;
  const batches = splitBatches(bytes);
  let offset = extent.baseOffset;
  let recordCount = 0;
  for (const batch of batches) {
    const header = readBatchHeader(batch);
    if (!hasValidCrc(batch)) throw new DamageError(`a batch in ${where} fails its checksum`);
    if (mayHaveGaps ? header.baseOffset < offset : header.baseOffset !== offset)
      throw new DamageError(`a batch in ${where} has the wrong offset`);
    offset = endOffsetOf(header);
    recordCount += header.recordCount;
  }
  if (sizeOf(batches) !== bytes.length || offset !== extent.endOffset)
    throw new DamageError(`${where} does not hold what the index says`);
  return recordCount;
}

async function verifyTopic(cluster: Cluster, topic: Topic, findings: Findings): Promise<void> {
  const left = new Map(
    cluster.state.log.partitionsOf(topic.number).map(({ index, endOffset }) => [index, { offset: 0, endOffset }]),
  );
  findings.partitionCount += topic.partitionCount;
  while (left.size > 0) {
    // Each read is planned on a fresh state, since maintenance may be moving the records.
    const view = await cluster.refresh();
    if (view.get(Topics, topic.name)?.id !== topic.id) return;
    const wants = [...left].map(([index, { offset, endOffset }]) => {
      const partition = view.partition(topic, index);
      return {
        partition,
        fromOffset: Math.max(offset, partition.startOffset),
        untilOffset: endOffset,
        maxBytes: READ_BYTES,
      };
    });
    const report = (index: number, from: number, to: number, damage: string): void => {
      findings.damage.push(`${topic.name} partition ${index}, offsets ${from} to ${to - 1}: ${damage}`);
    };
    const readable = await pMap(
      wants,
      async (want) => {
        const ref = want.partition.pageAt(want.fromOffset);
        const damage = ref && (await cluster.pages.get(ref).then(() => undefined, damageOf));
        if (!ref || !damage) return [want];
        report(want.partition.index, ref.baseOffset, ref.endOffset, damage);
        left.set(want.partition.index, { offset: ref.endOffset, endOffset: want.untilOffset });
        return [];
      },
      { concurrency: 16 },
    );
    const plans = await planReads(cluster, view.state.log, readable.flat(), { maxBytes: READ_BYTES });
    const all = plans.flatMap(({ extents }) => extents);
    const loaded = await loadExtents(cluster, all).catch((error) => void damageOf(error));
    for (const { want, extents, hasMore } of plans) {
      const { index } = want.partition;
      const mayHaveGaps = view.get(Cleaned, topic.id, String(index)) !== undefined;
      let offset = want.fromOffset;
      for (const extent of extents) {
        if (extent.baseOffset > offset && !mayHaveGaps)
          report(index, offset, extent.baseOffset, 'the index has no records');
        try {
          const bytes = (loaded ?? (await loadExtents(cluster, [extent]))).get(extent) as Uint8Array;
          findings.recordCount += verifyExtent(extent, bytes, mayHaveGaps);
          findings.sizeBytes += bytes.length;
        } catch (error) {
          report(index, extent.baseOffset, extent.endOffset, damageOf(error));
        }
        offset = extent.endOffset;
      }
      if (!hasMore && offset < want.untilOffset && !mayHaveGaps)
        report(index, offset, want.untilOffset, 'the index has no records');
      if (hasMore && offset < want.untilOffset) left.set(index, { offset, endOffset: want.untilOffset });
      else left.delete(index);
    }
  }
}

export async function verify(cluster: Cluster): Promise<Findings> {
  await requireCluster(cluster.storage.blobs);
  const findings: Findings = { damage: [], entryCount: 0, partitionCount: 0, recordCount: 0, sizeBytes: 0 };
  try {
    await cluster.refresh();
  } catch (error) {
    return { ...findings, damage: [damageOf(error)] };
  }
  await verifyJournal(cluster, findings);
  for (const topic of cluster.view().all(Topics)) await verifyTopic(cluster, topic, findings);
  return findings;
}
