/**
 * What the store gives with no broker: prints the MB/s of 4 MiB PUTs, then GETs, so many at a time. The objects stay, as
 * a broker's do, since the store is quicker with the page cache that deleting them would free.
 */
import { randomBytes } from 'node:crypto';
import pMap from 'p-map';
import { openBlobs } from '../../../core/storage/open.ts';

const blobs = await openBlobs(`${process.env.STORAGE_ENGINE}/bare`, process.env);
const body = randomBytes(4 * 2 ** 20);
const keys = Array.from({ length: 240 }, (_, at) => `${process.pid}-${at}`);

async function rateOf(request: (key: string) => Promise<unknown>): Promise<number> {
  const startedAtMs = performance.now();
  await pMap(keys, async (key) => void (await request(key)), { concurrency: Number(process.argv[2]) });
  return (keys.length * body.length) / 1000 / (performance.now() - startedAtMs);
}

console.log(JSON.stringify([await rateOf((key) => blobs.put(key, [body])), await rateOf((key) => blobs.get(key))]));
