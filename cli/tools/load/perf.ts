import { randomBytes } from 'node:crypto';
import { withCluster } from '../../connect/cluster.ts';
import type { LoadFlags } from '../../flags/load.ts';
import { UsageError } from '../../flags/parsers.ts';
import { scanTopic } from '../scan.ts';
import { drive } from './drive.ts';
import { interruption } from './interruption.ts';
import { Meter } from './meter.ts';

const DEFAULT_DURATION_MS = 60_000;
const MAX_RECORD_BYTES = 64 * 1024 * 1024;
/** Larger than any batch, so that no codec finds one record in another. */
const POOL_BYTES = 4 * 1024 * 1024;

export function produce(topic: string, flags: LoadFlags & { recordSize: number }): Promise<void> {
  const { recordSize, records, duration = records === undefined ? DEFAULT_DURATION_MS : undefined } = flags;
  if (recordSize > MAX_RECORD_BYTES) throw new UsageError('--record-size is at most 64MiB');
  const pool = Buffer.from(randomBytes(Math.ceil((POOL_BYTES + recordSize) / 2)).toString('hex'));
  let at = 0;
  return withCluster(flags, (cluster) =>
    drive(cluster, topic, { ...flags, duration }, () => {
      at = (at + recordSize) % POOL_BYTES;
      return { key: null, value: pool.subarray(at, at + recordSize) };
    }),
  );
}

export function consume(topic: string, flags: LoadFlags & { follow?: boolean }): Promise<void> {
  const { partition, follow, records: count, duration } = flags;
  return withCluster(flags, async (cluster) => {
    const stop = new AbortController();
    interruption().addEventListener('abort', () => stop.abort());
    if (duration !== undefined) setTimeout(() => stop.abort(), Math.min(duration, 2 ** 31 - 1)).unref();
    const meter = new Meter();
    const fetchOffset = follow ? 'latest' : 'earliest';
    for await (const batches of scanTopic(cluster, topic, {
      partition,
      follow,
      count,
      fetchOffset,
      signal: stop.signal,
    })) {
      const nowMs = Date.now();
      for (const { records } of batches) {
        for (const { key, value, timestamp } of records) {
          meter.count((key?.length ?? 0) + (value?.length ?? 0), follow ? nowMs - timestamp : undefined);
        }
      }
    }
    meter.finish(flags, 'Consumed');
  });
}
