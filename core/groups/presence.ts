/**
 * Heartbeats write nothing: the shim that owns a member watches it, and reports when it falls silent. In turn each
 * shim has one row, which it renews about once a minute. When it stops, its members expire with it.
 *
 * That a row looks old proves nothing: its reader's clock may be ahead, or the store may have been out. So its shim is
 * first asked, in an entry, and is taken for dead only when another shim has timed the silence since on one clock.
 */
import { count, countOrNone, struct } from '../protocol/types.ts';
import { raise } from '../state/counters.ts';
import type { Draft } from '../state/draft.ts';
import { type RowOf, table } from '../state/table.ts';

/** A shim that has written nothing for this long must show that it is alive. */
const PRESENCE_MS = 65_000;
/** The least time that it has to do so: more than two ticks. */
const MIN_ANSWER_MS = 15_000;
/** When to look again, if that time is up by a function's clock and not yet by the calling shim's. */
const RECHECK_MS = 5000;

export const Shims = table({
  id: 5,
  keys: ['shimId'],
  fields: {
    /** Rule 4: the highest number among its calls that wrote, and among those that were not fences (-1: unknown). */
    lastCall: count,
    lastBundle: countOrNone,
    wroteAtMs: count,
    suspectAtMs: count,
    /** When the next of its members expires, unless it renews. */
    checkAtMs: count,
    /** The entry that asked it to show that it is alive, if one has since it last wrote. */
    asked: struct({ position: count, atMs: count }).optional().tag(0),
  },
  deadline: (shim) => shim.checkAtMs,
});
export type Shim = RowOf<typeof Shims>;

/** What whoever passes deadlines knows of time, apart from its own clock. */
export interface Timekeeper {
  /** The calling shim's `agedCursor`; undefined if no shim is calling. */
  agedCursor?: number;
  /** Any two clocks agree within half of this. */
  graceMs: number;
}

export function renew(draft: Draft, shim: Shim): void {
  const suspectAtMs = draft.nowMs + PRESENCE_MS;
  draft.put(Shims, {
    ...shim,
    wroteAtMs: draft.nowMs,
    suspectAtMs,
    checkAtMs: suspectAtMs + MIN_ANSWER_MS,
    asked: null,
  });
}

/** When a shim that has members must next renew. */
export function renewalAtMs(shim: Shim): number {
  return shim.asked ? 0 : shim.suspectAtMs;
}

/** Asks a shim to show now that it is alive, because it is late or a group is about to wait for its members. */
export function challenge(draft: Draft, shimId: string): void {
  const { nowMs, position } = draft;
  const shim = draft.get(Shims, shimId);
  if (!shim || shim.asked) return;
  draft.put(Shims, {
    ...shim,
    suspectAtMs: Math.min(shim.suspectAtMs, nowMs),
    checkAtMs: nowMs + MIN_ANSWER_MS,
    asked: { position: position + 1, atMs: nowMs },
  });
}

function isDead({ asked }: Shim, nowMs: number, { agedCursor = 0, graceMs }: Timekeeper): boolean {
  return asked !== null && (agedCursor >= asked.position || nowMs >= asked.atMs + MIN_ANSWER_MS + graceMs / 2);
}

/** Expires those members of a dead shim whose sessions have run out, and forgets the shim after the last. */
export function expireShim<M extends { sessionTimeoutMs: number }>(
  draft: Draft,
  shim: Shim,
  timekeeper: Timekeeper,
  members: readonly M[],
  expire: (member: M) => void,
): void {
  if (members.length > 0 && !isDead(shim, draft.nowMs, timekeeper)) {
    if (!shim.asked) challenge(draft, shim.shimId);
    // Any other caller leaves it due, or a stream of them could keep it from ever being due for a shim.
    else if (timekeeper.agedCursor !== undefined) draft.put(Shims, { ...shim, checkAtMs: draft.nowMs + RECHECK_MS });
    return;
  }
  let checkAtMs = Number.POSITIVE_INFINITY;
  for (const member of members) {
    const expiresAtMs = shim.suspectAtMs + member.sessionTimeoutMs;
    if (expiresAtMs <= draft.nowMs) expire(member);
    else checkAtMs = Math.min(checkAtMs, expiresAtMs);
  }
  if (Number.isFinite(checkAtMs)) {
    draft.put(Shims, { ...shim, checkAtMs });
  } else {
    draft.delete(Shims, shim);
    raise(draft, 'shimForgotten', draft.position + 1);
  }
}
