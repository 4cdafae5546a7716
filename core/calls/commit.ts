/** A commit call: decides a bundle's requests in order on one draft, appends one entry, and only then answers. */

import { type Call, type HeldBatch, Refusal, type Reply } from '../bundle/format.ts';
import type { Cluster, Commit } from '../cluster.ts';
import { passDeadlines } from '../deadlines.ts';
import { expireMember } from '../groups/membership.ts';
import { renewalAtMs, Shims } from '../groups/presence.ts';
import { Context } from '../handlers/context.ts';
import type { Answer } from '../handlers/handler.ts';
import { objectId } from '../log/objects.ts';
import type { Api } from '../protocol/api.ts';
import { NO_BYTES } from '../protocol/bytes.ts';
import type { Draft } from '../state/draft.ts';
import type { Key } from '../state/keys.ts';
import { BudgetError } from './budget.ts';
import {
  AGAIN,
  abandon,
  decide,
  type Exchange,
  holdsUp,
  openExchanges,
  outcomeOf,
  prepare,
  turnAway,
} from './exchange.ts';
import { fence, recordCall, refusalOf } from './fence.ts';
import type { Head } from './head.ts';

interface Run {
  exchange: Exchange;
  context: Context;
  answer: Answer<Api>;
  keys: Set<Key> | undefined;
  /** Whether it saw every change of the bundle. */
  changeCount: number;
}

interface Decision {
  runs: Run[];
  changeCount: number;
  reply: Partial<Reply>;
}

/** A handler failed, perhaps halfway through its changes, so the bundle is decided again without it. */
class Spoilt extends Error {}

function runAll(draft: Draft, exchanges: readonly Exchange[]): Run[] {
  const heldUp = new Set<unknown>();
  exchanges[0]?.budget.restart();
  return exchanges.map((exchange): Run => {
    const context = new Context(exchange, draft);
    // Produce never waits and is never leased.
    draft.reads = exchange.handler.prepare ? undefined : new Set();
    try {
      const answer = heldUp.has(exchange.connection)
        ? AGAIN
        : (turnAway(exchange, context) ?? decide(exchange, context));
      if (holdsUp(answer)) heldUp.add(exchange.connection);
      return { exchange, context, answer, keys: draft.reads, changeCount: draft.changeCount };
    } catch (error) {
      abandon(exchange, error);
      // Or else each round could spend a whole budget.
      if (error instanceof BudgetError) for (const later of exchanges.slice(exchange.index)) later.isDeferred = true;
      throw new Spoilt();
    } finally {
      draft.reads = undefined;
      draft.budget = undefined;
    }
  });
}

function decideBundle(draft: Draft, call: Call, exchanges: readonly Exchange[], graceMs: number): Decision {
  const refusal = refusalOf(draft, call);
  if (refusal !== Refusal.none) return { runs: [], changeCount: 0, reply: { refusal } };
  if (call.fenceSince >= 0) return { runs: [], changeCount: 0, reply: fence(draft, call) };

  // Before the deadlines, so that a shim which is late but alive keeps its members.
  const shim = draft.get(Shims, call.shimId);
  if (shim && call.hasMembers && draft.nowMs >= renewalAtMs(shim)) recordCall(draft, call, shim.lastBundle);
  passDeadlines(draft, { graceMs, agedCursor: call.shimId === '' ? undefined : call.agedCursor });
  const before = draft.changeCount;
  for (const member of call.silent) expireMember(draft, call.shimId, member);
  const runs = runAll(draft, exchanges);
  const { changeCount } = draft;
  if (changeCount > before) recordCall(draft, call);
  return { runs, changeCount, reply: {} };
}

/** Where the shim finds the batches that were just committed. It holds an object whole or not at all. */
function heldBatches(draft: Draft): HeldBatch[] {
  const { events, sources } = draft.log;
  const lacking = new Set(
    events.appends.filter((_, at) => sources[at].frameAt < 0 && !sources[at].bytes).map(({ ordinal }) => ordinal),
  );
  return events.appends.flatMap(({ ordinal, position, baseOffset, sizeBytes }, at) => {
    if (lacking.has(ordinal)) return [];
    const { request, frameAt, bytes = NO_BYTES } = sources[at];
    const place = frameAt < 0 ? { request: -1, frameAt: 0, bytes } : { request, frameAt, bytes: NO_BYTES };
    return { objectId: objectId(draft.position + 1, ordinal), position, baseOffset, sizeBytes, ...place };
  });
}

export async function commit(cluster: Cluster, call: Call, head: Head): Promise<Partial<Reply>> {
  const exchanges = await openExchanges(cluster, call);
  await Promise.all(exchanges.map((exchange) => prepare(exchange, head.see)));
  let done: Commit<Decision> | undefined;
  // Each round that is spoilt takes one request out.
  while (!done) {
    try {
      done = await cluster.commitAs(call.shimId, head.wasSeen, (draft) =>
        decideBundle(draft, call, exchanges, cluster.identity.graceMs),
      );
    } catch (error) {
      if (!(error instanceof Spoilt)) throw error;
    }
  }
  head.wasSeen = true;
  const { result, draft, entry } = done;
  return {
    ...result.reply,
    appended: entry !== undefined,
    held: call.holds ? heldBatches(draft) : [],
    outcomes: result.runs.map(({ exchange, context, answer, keys, changeCount }) => {
      const position = entry && changeCount === result.changeCount ? entry.sequence : draft.position;
      return outcomeOf(exchange, answer, context, position, keys);
    }),
  };
}
