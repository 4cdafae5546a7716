import { once } from 'node:events';
import { withCluster } from '../../connect/cluster.ts';
import { plural, withProgress } from '../../output.ts';
import { type Scan, scanTopic } from '../scan.ts';
import { type FormatFlags, formatsOf } from './formats.ts';
import { Renderer, type RenderFlags } from './render.ts';

interface ConsumeFlags extends FormatFlags, RenderFlags, Scan {
  readUncommitted?: boolean;
  maxWaitTimeMs: number;
}

export async function consume(topic: string, flags: ConsumeFlags): Promise<void> {
  const misfits = { count: 0, first: '' };
  const renderer = new Renderer(await formatsOf(topic, flags), flags, (problem) => {
    if (misfits.count++ === 0) misfits.first = problem;
  });
  const isolation = flags.readUncommitted ? 'read_uncommitted' : 'read_committed';
  let printed = 0;
  const progress = process.stdout.isTTY || flags.follow ? undefined : () => plural(printed, 'message');
  await withCluster(flags, (cluster) =>
    withProgress(progress, async () => {
      for await (const batches of scanTopic(cluster, topic, { ...flags, isolation, maxWaitMs: flags.maxWaitTimeMs })) {
        for (const { partition, records } of batches) {
          await renderer.batch(partition, records);
          printed += records.length;
        }
        for (const chunk of renderer.take()) if (!process.stdout.write(chunk)) await once(process.stdout, 'drain');
      }
    }),
  );
  if (misfits.count > 0) {
    throw new Error(
      `${plural(misfits.count, 'payload')} did not fit the schema and came out as base64; first, ${misfits.first}`,
    );
  }
}
