/** The shim's pacing, on a fake clock, before a function that takes as long as simulated S3 and does nothing else. */
import { expect, test } from 'vitest';
import { BLANK_OUTCOME, BLANK_REPLY, CallKind, OutcomeKind } from '../../core/bundle/format.ts';
import { sizeOf } from '../../core/protocol/bytes.ts';
import { MIB } from '../../core/storage/slices.ts';
import { steadyClock } from '../../shim/clock.ts';
import { Shim } from '../../shim/shim.ts';
import { SIMULATED_S3 } from '../rig/delay.ts';

const SECONDS = 10;
const WINDOW = 5;
const STEP_MS = 5;
/** Zeros after a size are a Produce request, as far as the shim can tell. */
const frames = Buffer.alloc(64 * MIB);

/** Idempotent producers that send what they have each `lingerMs`, in requests of at most `maxRequestBytes`, one a step. */
async function run({
  producers,
  mibPerSecond,
  lingerMs,
  maxRequestBytes = 32 * MIB,
  isJournalBilled = true,
  flushMs = 100,
  stepMs = STEP_MS,
}) {
  let nowMs = 1_000_000;
  const timers = new Set<{ atMs: number; callback: () => void }>();
  const after = (delayMs, callback) => {
    const timer = { atMs: nowMs + delayMs, callback };
    timers.add(timer);
    return () => void timers.delete(timer);
  };
  const seen = { stages: 0, commits: 0, ackedMib: 0 };
  const call = async ({ kind, requests }) => {
    if (kind === CallKind.stage) seen.stages += 1 / SECONDS;
    if (kind === CallKind.commit) seen.commits += 1 / SECONDS;
    const mib = sizeOf(requests.map(({ frame }) => frame)) / MIB;
    await new Promise((resolve) => after(SIMULATED_S3.put.baseMs + SIMULATED_S3.put.perMibMs * mib, resolve));
    const outcome = { kind: kind === CallKind.stage ? OutcomeKind.staged : OutcomeKind.reply, frame: [Buffer.of(0)] };
    return {
      ...BLANK_REPLY,
      ...{ billed: true, isJournalBilled, inlineBytes: 3 * MIB, sawHead: true, appended: kind === CallKind.commit },
      outcomes: requests.map(() => ({ ...BLANK_OUTCOME, ...outcome })),
    };
  };
  const host = { now: () => nowMs, after, randomBytes: (size) => new Uint8Array(size), log() {} };
  const shim = new Shim({ host, transport: { comfortableBytes: 64 * MIB, call }, brokers: [], flushMs });
  void shim.start();

  const senders = Array.from({ length: producers }, () => {
    const flying: number[] = [];
    let waitingBytes = 0;
    let sentAtMs = 0;
    const write = (replies) => {
      for (const sizeBytes of flying.splice(0, replies.length)) seen.ackedMib += sizeBytes / MIB / SECONDS;
      return true;
    };
    const client = shim.accept({ address: '', write, pause() {}, resume() {}, close() {} });
    return () => {
      waitingBytes += Math.round((mibPerSecond * MIB * stepMs) / 1000 / producers);
      if (flying.length < WINDOW && (waitingBytes >= maxRequestBytes || nowMs >= sentAtMs + lingerMs)) {
        const sizeBytes = Math.min(waitingBytes, maxRequestBytes);
        waitingBytes -= sizeBytes;
        sentAtMs = nowMs;
        flying.push(sizeBytes);
        client.received(frames.subarray(0, frames.writeInt32BE(sizeBytes) + sizeBytes));
      }
    };
  });
  for (const endMs = nowMs + SECONDS * 1000; nowMs < endMs; nowMs += stepMs) {
    for (const send of senders) send();
    for (const timer of timers) {
      if (timer.atMs > nowMs) continue;
      timers.delete(timer);
      timer.callback();
      await new Promise(setImmediate);
    }
  }
  return seen;
}

const STEADY = { producers: 4, mibPerSecond: 40, lingerMs: 20 };

test('a flow that fits inside entries is one write for each flush interval', async () => {
  const { stages, commits, ackedMib } = await run({ ...STEADY, mibPerSecond: 10 });
  expect(stages + commits).toBeLessThan(11);
  expect(ackedMib).toBeGreaterThan(9.5);
});

test('a heavy flow fills its writes, and keeps up', async () => {
  const { stages, commits, ackedMib } = await run(STEADY);
  expect(ackedMib / (stages + commits)).toBeGreaterThan(2.5);
  expect(ackedMib).toBeGreaterThan(38);
});

test('a journal that is not billed as a bucket is not kept waiting', async () => {
  expect((await run({ ...STEADY, isJournalBilled: false })).commits).toBeGreaterThan((await run(STEADY)).commits);
});

test('producers that their window holds back are not kept waiting', async () => {
  const { ackedMib } = await run({ producers: 4, mibPerSecond: 1000, lingerMs: 5, maxRequestBytes: MIB, stepMs: 1 });
  // Four windows of 5 MiB, each turned over in a full blob's time and two commits'.
  expect(ackedMib).toBeGreaterThan((4 * WINDOW * 1000) / (135 + 2 * 35 + 2 * STEP_MS));
});

test('a window of small requests goes in one commit, not in two by turns', async () => {
  const flow = { producers: 1, mibPerSecond: 4, lingerMs: 5, maxRequestBytes: 30_000, flushMs: 0, stepMs: 0.25 };
  const { ackedMib, commits } = await run(flow);
  expect((ackedMib * MIB) / commits / flow.maxRequestBytes).toBeGreaterThan(0.9 * WINDOW);
});

test("the shim's clock takes a step forward, and not one back", () => {
  let [wallMs, monotonicMs] = [5_000_000, 0];
  const now = steadyClock(
    () => wallMs,
    () => monotonicMs,
  );
  const startMs = now();
  const after = (elapsedMs, stepMs) => {
    monotonicMs += elapsedMs;
    wallMs += elapsedMs + stepMs;
    return now() - startMs;
  };
  expect([after(100, 0), after(100, -3_600_000), after(100, 0), after(0, 60_000)]).toEqual([100, 200, 300, 60_300]);
});
