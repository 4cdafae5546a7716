import { afterEach, beforeEach, expect, test, vi } from 'vitest';

const KIB = 1024;
const MIB = KIB * KIB;

/** A pool with nothing in it. */
async function newPool(containerBytes = 0) {
  vi.spyOn(process, 'constrainedMemory').mockReturnValue(containerBytes);
  vi.resetModules();
  const pool = await import('../../core/pool.ts');
  const spare = (sizeBytes: number) => {
    const bytes = pool.allocate(sizeBytes);
    pool.lend([bytes]);
    return { memory: bytes.buffer, giveBack: () => pool.giveBack([bytes]) };
  };
  return { ...pool, spare };
}

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout'] }));
afterEach(() => void vi.useRealTimers());

test('a buffer is reused once every part of it is back, and only once', async () => {
  const { allocate, lend, giveBack } = await newPool();
  const whole = allocate(MIB);
  const [first, second] = [whole.subarray(0, 10), whole.subarray(10)];
  lend([first, second]);
  const isReused = () => allocate(MIB).buffer === whole.buffer;
  giveBack([first, first, whole, second.subarray(0)]);
  expect(isReused()).toBe(false);
  giveBack([second, second]);
  expect([isReused(), isReused()]).toEqual([true, false]);
  giveBack([first, second]);
  expect(isReused()).toBe(false);
});

test("memory that is not the pool's, or is on loan already, cannot be lent", async () => {
  const { allocate, lend, giveBack } = await newPool();
  const [foreign, own] = [Buffer.alloc(MIB), allocate(MIB)];
  const again = own.subarray(0);
  for (const bytes of [foreign, own, again]) lend([bytes]);
  giveBack([foreign, again]);
  expect([foreign.buffer, own.buffer].includes(allocate(MIB).buffer)).toBe(false);
});

test('the smallest spare that fits is taken, unless it is far too large', async () => {
  const { allocate, spare } = await newPool();
  const spares = [2 * MIB, MIB, 1.5 * MIB, 512 * KIB].map(spare);
  for (const { giveBack } of spares) giveBack();
  const taken = [1, 2, 3].map(() => allocate(900 * KIB));
  expect(taken.map(({ buffer }) => spares.findIndex(({ memory }) => memory === buffer))).toEqual([1, 2, -1]);
  expect(taken.map(({ length }) => length)).toEqual(Array(3).fill(900 * KIB));
});

test('the oldest spares go when there are too many, and all go once they are not needed', async () => {
  const { allocate, spare } = await newPool();
  const spares = Array.from({ length: 5 }, () => spare(32 * MIB));
  const next = () => {
    const { buffer } = allocate(32 * MIB);
    return spares.findIndex(({ memory }) => memory === buffer);
  };
  for (const { giveBack } of spares) giveBack();
  expect(spares.map(next)).toEqual([4, 3, 2, 1, -1]);

  const last = spare(MIB);
  last.giveBack();
  vi.advanceTimersByTime(10_000);
  expect([allocate(MIB).buffer === last.memory, vi.getTimerCount()]).toEqual([false, 0]);
});

test('a small container keeps few spares', async () => {
  const { allocate, spare } = await newPool(512 * MIB);
  const spares = [32 * MIB, 32 * MIB].map(spare);
  for (const { giveBack } of spares) giveBack();
  expect([1, 0].map((at) => allocate(32 * MIB).buffer === spares[at].memory)).toEqual([true, false]);
});
