/** What every database in test/fixtures/databases-1 holds. Engines do not look inside objects or entries. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { Blobs, Journal } from '../../core/storage/ports.ts';
import { ROOT } from '../rig/cache.ts';
import { bytes, WHOLE } from '../storage/contract.ts';

export const layout = (file: string) => readFileSync(join(ROOT, 'test/fixtures/databases-1', file), 'utf8');

const latin1 = (found?: Uint8Array) => found && Buffer.from(found).toString('latin1');
const PART = 131_072;

export async function expectStoredBlobs(blobs: Blobs) {
  expect(await blobs.list('log/')).toEqual([
    { key: 'log/empty', sizeBytes: 0 },
    { key: 'log/large', sizeBytes: 2 * PART + 4 },
    { key: 'log/small', sizeBytes: 3 },
  ]);
  expect(latin1(await blobs.get('log/empty'))).toBe('');
  expect(latin1(await blobs.get('log/small'))).toBe('\x00\xff\x80');
  expect(latin1(await blobs.get('log/large', { offset: PART - 2, length: 4 }))).toBe('aabb');
  expect(latin1(await blobs.get('log/large', { offset: 2 * PART - 1, length: 99 }))).toBe('btail');
  expect(latin1(await blobs.get('log/large'))).toBe(`${'a'.repeat(PART)}${'b'.repeat(PART)}tail`);

  expect(await blobs.create('log/small', bytes('taken'))).toBe(false);
  expect(await blobs.create('log/new', bytes('new'))).toBe(true);
  await blobs.put('log/large', bytes('short'));
  await blobs.delete(['log/empty', 'log/small']);
  const left = await blobs.list('log/');
  expect(await Promise.all(left.map(({ key }) => blobs.get(key).then(latin1)))).toEqual(['short', 'new']);
}

/** Entries 2 to 8 are trimmed. The name is part of the layout: `cluster.json` refuses a journal of another. */
export async function expectStoredJournal(journal: Journal, name: string) {
  const from = async (first: number) => (await journal.read(first, 10, WHOLE.length)).map(latin1);
  expect(journal.name).toBe(name);
  expect([await from(1), await from(9)]).toEqual([['one'], ['nine', '\x00\xff\n']]);
  expect(latin1(await journal.get(9, { offset: 1, length: 2 }))).toBe('in');

  expect(await journal.append(10, bytes('taken'))).toBe(false);
  expect(await journal.append(11, bytes('new'))).toBe(true);
  await journal.trim(10);
  expect([await from(1), await from(9), await from(10)]).toEqual([['one'], [], ['\x00\xff\n', 'new']]);
}
