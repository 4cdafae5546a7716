/** Bundles the simulator with a copy of Wadi that is edited on the way, so that the product needs no test switches. */
import { randomUUID } from 'node:crypto';
import { readFile, rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { build } from 'esbuild';
import { ROOT } from '../rig/cache.ts';

export interface Edit {
  file: string;
  from: string | RegExp;
  to: string;
}

/** Limits that are shrunk, so that a few kilobytes of records reach every path that terabytes would. */
const SMALL: Record<string, Record<string, string | number>> = {
  'core/calls/stage.ts': { PART_BYTES: 600 },
  'core/journal/replica.ts': { HEAD_PREFIX_BYTES: 700, MANY_ENTRIES: 50 },
  'core/log/caps.ts': { YOUNG_EXTENTS: '{ soft: 40, hard: 70 }' },
  'core/log/load.ts': { MAX_GAP_BYTES: 300 },
  'core/log/plan.ts': { MAX_OBJECTS: 8, MAX_PAGES: 2 },
  'core/maintenance/compaction/job.ts': { STEP_PARTITIONS: 2 },
  'core/maintenance/compaction/key-map.ts': { MAX_BYTES: 520 },
  'core/maintenance/compaction/units.ts': { STEP_BYTES: 4000 },
  'core/maintenance/consolidate.ts': { ENOUGH_PIECES: 3, ENOUGH_BYTES: 2000, MAX_AGE: 5 },
  'core/maintenance/page.ts': {
    MIN_EXTENTS: 2,
    MAX_EXTENTS: 4,
    STATE_EXTENTS: 12,
    PAGE_EXTENTS: 6,
    STEP_PARTITIONS: 2,
  },
  'core/maintenance/retain.ts': { STEP_PARTITIONS: 4 },
  'core/maintenance/rewrite.ts': { OWN_OBJECT_BYTES: 1200 },
  'core/maintenance/segments.ts': { EXTENT_BYTES: 700, STEP_BYTES: 6000, BILLED_STEP_FACTOR: 2 },
  'core/maintenance/stretches.ts': { SETTLED_BYTES: 700 },
  'core/maintenance/sweep.ts': { STEP_KEYS: 30 },
  'core/pool.ts': { MIN_POOLED_BYTES: 64, MAX_SPARE_BYTES: 20_000 },
  'core/state/state.ts': { MAX_RECENT_ENTRIES: 12 },
  'shim/backlog.ts': { STARVED_INLINE_BYTES: 800 },
  'shim/commit-pace.ts': { FULL_BYTES: 2500 },
  'shim/held.ts': { MAX_OBJECTS: 6 },
  'shim/stage-lane.ts': { FULL_BYTES: 1200 },
  // These only spare each new shim two large allocations.
  'shim/login-pace.ts': { MAX_ADDRESSES: 8 },
  'shim/throttle.ts': { MAX_BUCKETS: 8 },
};

/** Whoever reads a buffer after it was given back reads rubbish, at once and whatever earlier seeds left in the pool. */
const SPOILING: Edit = {
  file: 'core/pool.ts',
  from: 'spares.push(memory);',
  to: 'spares.push(new Uint8Array(memory).fill(0xdb).buffer);',
};

export const SHRINKING: Edit[] = [
  SPOILING,
  ...Object.entries(SMALL).flatMap(([file, values]) =>
    Object.entries(values).map(([name, value]) => ({
      file,
      from: new RegExp(`(?<=const ${name}\\b.* = ).*`),
      to: `${value};`,
    })),
  ),
];

/** The script of a thread that runs seeds. Disposing of the file is the caller's job. */
export async function bundle(edits: Edit[]): Promise<string> {
  // Inside the project, so that it finds its packages.
  const outfile = join(ROOT, 'dist', `simulator-${randomUUID()}.js`);
  const missed = new Set(edits);
  const edited = async ({ path }: { path: string }) => {
    let contents = await readFile(path, 'utf8');
    for (const edit of edits.filter(({ file }) => file === relative(ROOT, path))) {
      const changed = contents.replace(edit.from, edit.to);
      if (changed !== contents) missed.delete(edit);
      contents = changed;
    }
    return { contents, loader: 'ts' as const };
  };
  await build({
    entryPoints: [join(ROOT, 'test/simulator/thread.ts')],
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    packages: 'external',
    plugins: [{ name: 'edit', setup: (bundler) => bundler.onLoad({ filter: /\.ts$/ }, edited) }],
  });
  for (const { file, from } of missed) {
    await rm(outfile);
    throw new Error(`${file} no longer has ${from}: update test/simulator/`);
  }
  return outfile;
}
