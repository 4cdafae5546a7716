import { setTimeout as sleep, setImmediate as yieldTurn } from 'node:timers/promises';
import type { Cluster } from '../../../client/cluster.ts';
import { Producer } from '../../../client/producer.ts';
import type { LoadFlags } from '../../flags/load.ts';
import { UsageError } from '../../flags/parsers.ts';
import { interruption } from './interruption.ts';
import { Meter } from './meter.ts';

export interface Payloads {
  key: Uint8Array | null;
  value: Uint8Array | null;
}

/** Records written between looks at the clock and the sockets. */
const TURN_RECORDS = 500;
const TURN_BYTES = 512 * 1024;
/** Keeps a slow pace from delaying the end. */
const MAX_SLEEP_MS = 100;

/**
 * Writes records at the flags' pace until their limit or an interruption, and prints the result. At a set pace, a
 * latency counts from when the record was due, so that a stall shows in the figures instead of slowing the load.
 */
export async function drive(cluster: Cluster, topic: string, flags: LoadFlags, next: () => Payloads): Promise<void> {
  const { partition, perSecond, throughput, compression, linger: lingerMs, batchSize: batchRecords } = flags;
  const { records: limit = Number.POSITIVE_INFINITY, duration = Number.POSITIVE_INFINITY } = flags;
  if (throughput === 0) throw new UsageError('--throughput must be more than 0');
  const options = { acks: flags.acks === 'all' ? -1 : Number(flags.acks), compression, lingerMs, batchRecords };
  const producers = Array.from(
    { length: flags.producers },
    () => new Producer(cluster, { ...options, stopOnError: true }),
  );
  await cluster.topic(topic, { create: true });
  const stop = interruption();
  const meter = new Meter();
  const endMs = performance.now() + duration;
  let dueMs = performance.now();
  let sent = 0;
  for (let turn = 0; sent < limit && !stop.aborted; turn++) {
    const nowMs = performance.now();
    if (nowMs >= endMs) break;
    if (!perSecond && !throughput) dueMs = nowMs;
    const producer = producers[turn % producers.length];
    const timestamp = Date.now();
    const turnLimit = Math.min(limit, sent + TURN_RECORDS);
    let room = true;
    for (let turnBytes = 0; room && sent < turnLimit && turnBytes < TURN_BYTES && dueMs <= nowMs; sent++) {
      const { key, value } = next();
      const sizeBytes = (key?.length ?? 0) + (value?.length ?? 0);
      const sinceMs = dueMs;
      room = producer.write({ topic, partition, key, value, timestamp }, (error) => {
        if (!error) meter.count(sizeBytes, performance.now() - sinceMs);
      });
      turnBytes += sizeBytes;
      if (perSecond) dueMs += 1000 / perSecond;
      else if (throughput) dueMs += (1000 * Math.max(1, sizeBytes)) / throughput;
    }
    if (!room) await producer.drain();
    else if (dueMs > nowMs && sent < limit) await sleep(Math.min(dueMs - nowMs, endMs - nowMs, MAX_SLEEP_MS));
    else await yieldTurn();
  }
  await Promise.all(producers.map((producer) => producer.close()));
  meter.finish(flags, 'Produced');
}
