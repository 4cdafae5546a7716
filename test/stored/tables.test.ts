/** Tables that the first release wrote. `WRITE_FIXTURE=folder` writes a set for a later format. */
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Blobs } from '../../core/storage/ports.ts';
import { avro, drain, MemoryTopic, openLake, openTable, range, testHost } from '../lake/rig.ts';
import { copyOf, expectExactlyOnce, POISON } from '../lake/simulation.ts';
import { ROOT } from '../rig/cache.ts';
import { blobsIn } from './rig.ts';

test('stored tables are written on from where they stand, and their files compacted', async () => {
  const topic = new MemoryTopic(await avro({ n: 'long' }));
  const write = async (blobs: Blobs, seed: number) => {
    await drain(openLake(blobs, ['iceberg', 'delta'], testHost(seed)), topic);
    await drain(openLake(blobs, ['parquet'], testHost(seed)), topic);
  };
  topic.produce([{ n: 0 }, POISON]);
  if (process.env.WRITE_FIXTURE) await write(blobsIn(process.env.WRITE_FIXTURE), 0);

  const blobs = await copyOf(blobsIn(join(ROOT, 'test/fixtures/lake-1')));
  topic.starts = [2];
  for (const n of range(15)) {
    topic.produce([{ n }]);
    await write(blobs, n + 1);
  }
  await expectExactlyOnce(blobs, ['iceberg', 'delta', 'parquet'], topic);
  expect((await openTable(blobs, 'delta')).files).toHaveLength(1);
});
