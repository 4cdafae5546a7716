import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import Database from 'libsql';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { bucketJournal } from '../../core/storage/bucket-journal.ts';
import { memoryBlobs } from '../../core/storage/engines/memory.ts';
import { openBlobs } from '../../core/storage/open.ts';
import { prefixed } from '../../core/storage/prefixed.ts';
import { Child } from '../rig/process.ts';
import { tempDir } from '../rig/temp.ts';
import { until } from '../rig/until.ts';
import {
  blobsContract,
  bytes,
  closingOpener,
  expectSetupError,
  journalContract,
  newName,
  text,
  WHOLE,
} from './contract.ts';

const dir = tempDir();
afterAll(dir.remove);
const opener = closingOpener();
const open = (storageEngine: string) => opener({ storageEngine, env: {} });

describe('memory, under a prefix', () => {
  const bucket = memoryBlobs();
  const openPrefix = async (name: string) => {
    const blobs = prefixed(bucket, name);
    return { blobs, journal: bucketJournal(blobs), close: async () => {} };
  };
  blobsContract(openPrefix);
  journalContract(openPrefix);
});

describe.each(['file', 'sqlite'])('%s', (scheme) => {
  const urlOf = (name: string) => `${scheme}://${dir.path}/${scheme}/${name}`;
  blobsContract((name) => open(urlOf(name)), { many: 40 });
  journalContract((name) => open(urlOf(name)), { many: 40 });

  test('racing processes that are killed lose and tear nothing', async () => {
    const url = urlOf(newName());
    const script = fileURLToPath(new URL('appender.ts', import.meta.url));
    const writers = ['a', 'b'].map((letter) => new Child(process.execPath, ['--import', 'tsx', script, url, letter]));
    for (const writer of writers) await writer.waitFor(/(\d+\n){10}/).finally(() => writer.kill());

    const { journal } = await open(url);
    const entries = (await journal.read(1, 100_000, WHOLE.length)).map((entry) => text(entry) as string);
    expect(entries.filter((entry) => entry !== entry[0].repeat(70_000))).toEqual([]);
    for (const [index, { stdout }] of writers.entries()) {
      for (const line of stdout.split('\n').slice(0, -1)) expect(entries[Number(line) - 1][0]).toBe('ab'[index]);
    }
    expect(await journal.append(entries.length + 1, bytes('next'))).toBe(true);
  });

  test('as the journal of other blobs, it is known by its place', async () => {
    const nameOf = async (journal?: string) =>
      (await opener({ storageEngine: urlOf('own'), journal, env: {} })).journal.name;
    const names = [await nameOf(), await nameOf(urlOf('own')), await nameOf(urlOf('other'))];
    expect(names).toEqual(['bucket', 'bucket', `${urlOf('other')}/`]);
  });

  test('a path that cannot be used is named', async () => {
    writeFileSync(join(dir.path, 'plain'), 'a file that is no folder and no database');
    await expectSetupError(open(`${scheme}://${dir.path}/plain`), /plain/);
    await expectSetupError(open(`${scheme}://${dir.path}/plain/below`), /plain/);
  });
});

describe('a folder', () => {
  test('holds ordinary files, at a path that may be relative', async () => {
    const root = join(dir.path, 'my data');
    const { blobs } = await open(`file://./${relative('.', root)}`);
    await blobs.put('lake/t/day=1/a.parquet', bytes('PAR1'));
    expect(readFileSync(new URL(`${blobs.url}lake/t/day=1/a.parquet`), 'utf8')).toBe('PAR1');
    expect(text(await (await openBlobs(`${blobs.url}lake`, {})).get('t/day=1/a.parquet'))).toBe('PAR1');
    await blobs.delete(['lake/t/day=1/a.parquet']);
    expect(readdirSync(root, { recursive: true }).sort()).toEqual(['.scratch', 'journal', 'lake']);
  });

  test.each(['../x', 'a/../../x', '/x', 'a//b', '..\\x', 'a\0', '', '.scratch/x'])(
    'refuses the key %j',
    async (key) => {
      const { blobs } = await open(`file://${dir.path}/inner/most`);
      for (const call of [blobs.put(key, []), blobs.create(key, []), blobs.get(key), blobs.delete([key])]) {
        await expect(call).rejects.toThrow('does not name a file inside');
      }
      await expect(blobs.list('../')).rejects.toThrow('does not name a file inside');
    },
  );

  test.each(['false', 'true'])('gives back large files and their ranges, with FILE_PAGE_CACHE=%s', async (cache) => {
    const blobs = await openBlobs(`file://${dir.path}/large-${cache}`, { FILE_PAGE_CACHE: cache });
    const random = randomBytes(5 << 20);
    // On and beside the edges of blocks and of the buffers that they pass through.
    const place = fc
      .tuple(fc.constantFrom(0, 4096, 128 << 10, 2 << 20, 4 << 20), fc.constantFrom(-1, 0, 1, 4095, 777_777))
      .map(([edge, beside]) => Math.max(0, edge + beside));
    const ranges = fc.array(fc.record({ offset: place, length: place }), { minLength: 5 });
    const property = fc.asyncProperty(place, fc.array(place), ranges, async (size, cuts, ranges) => {
      const whole = random.subarray(0, size);
      const chunks = [0, ...cuts.sort((a, b) => a - b)].map((start, at) => whole.subarray(start, cuts[at]));
      await blobs.put('a', chunks);
      expect(readFileSync(new URL(`${blobs.url}a`)).equals(whole)).toBe(true);
      const check = async ({ offset, length }) =>
        expect(whole.subarray(offset, offset + length).equals(await blobs.get('a', { offset, length }))).toBe(true);
      await Promise.all(ranges.map(check));
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
    expect(await blobs.get('absent', WHOLE)).toBeUndefined();
  });

  test('that is only read is not created', async () => {
    const blobs = await openBlobs(`file://${dir.path}/schemas`, {});
    expect([await blobs.list(''), await blobs.get('a.json')]).toEqual([[], undefined]);
    expect(readdirSync(dir.path)).not.toContain('schemas');
  });

  test('takes an append after a long rest, and is left with no scratch file', async () => {
    const scratch = join(dir.path, 'rested', '.scratch');
    const storage = await open(`file://${dir.path}/rested`);
    await storage.journal.append(1, bytes('e'));
    await until('the spare file', () => readdirSync(scratch).length === 1);
    const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 2 * 3_600_000);
    await open(`file://${dir.path}/rested`);
    expect(readdirSync(scratch)).toEqual([]);
    expect(await storage.journal.append(2, bytes('e')).finally(() => clock.mockRestore())).toBe(true);
    await storage.close();
    expect(readdirSync(scratch)).toEqual([]);
  });

  test("loses a dead writer's scratch file, and keeps a live one's", async () => {
    const scratch = join(dir.path, 'crashed', '.scratch');
    mkdirSync(scratch, { recursive: true });
    for (const name of ['dead', 'live']) writeFileSync(join(scratch, name), '');
    utimesSync(join(scratch, 'dead'), 1, 1);
    await open(`file://${dir.path}/crashed`);
    expect(readdirSync(scratch)).toEqual(['live']);
  });
});

test('a SQLite file of a later schema is refused', async () => {
  const path = join(dir.path, 'later.db');
  await open(`sqlite://${path}`);
  new Database(path).exec('UPDATE wadi_schema SET version = 2');
  await expectSetupError(open(`sqlite://${path}`), /schema version 2 needs a newer Wadi/);
});
