/** Each guard of the product, as the edit that takes it out. */
import type { Edit } from './build.ts';

export const GUARDS: Record<string, Edit> = {
  'rule 2: a request that is sent back holds up those after it': {
    file: 'core/calls/commit.ts',
    from: 'heldUp.has(exchange.connection)',
    to: 'false',
  },
  'rule 2: only a prefix of a connection is committed': {
    file: 'shim/commit-lane.ts',
    from: 'if (!isReady(request, takesRaw)) break;',
    to: 'if (!isReady(request, takesRaw)) continue;',
  },
  'rule 2: a frame whose batches are held is not reused': {
    file: 'shim/commit-lane.ts',
    from: 'reply.held.length === 0',
    to: 'true',
  },
  'rule 2: records that were read ahead are not reused': {
    file: 'core/log/load.ts',
    from: 'extra.length === 0',
    to: 'true',
  },
  'rule 3: a write that is called taken is read back': {
    file: 'core/journal/append.ts',
    from: '(await winnerAt(replica, sequence)) === entry.id',
    to: 'false',
  },
  'rule 3: a bundle that may have landed is not sent again': {
    file: 'shim/commit-lane.ts',
    from: 'reply.lastBundle >= 0 && reply.lastBundle < lost.number',
    to: 'true',
  },
  'rule 4: a call whose number is not higher is refused': {
    file: 'core/calls/fence.ts',
    from: 'number > shim.lastCall',
    to: 'true',
  },
  "rule 4: a forgotten shim's old call is refused": {
    file: 'core/calls/fence.ts',
    from: "cursor >= counter(draft, 'shimForgotten')",
    to: 'true',
  },
  'rule 4: an overtaken connection may not write': {
    file: 'core/handlers/last-writer.ts',
    from: 'last.since > context.asking.connection.bornAt',
    to: 'false',
  },
  "rule 4: an earlier transaction's offsets may not land in a later one": {
    file: 'core/transactions/ownership.ts',
    from: 'groupId === transaction.offsetGroupId',
    to: 'false',
  },
  "rule 4: a consumer's offset is guarded without a member too": {
    file: 'core/handlers/offset-commit.ts',
    from: 'last ? nextWriter(last, context) : callerAsWriter(context)',
    to: 'callerAsWriter(context)',
  },
  'rule 5: an old floor is read again': {
    file: 'core/journal/floor.ts',
    from: 'ageMs >= graceMs / 2',
    to: 'false',
  },
  'rule 5: a win is checked against the floor afterwards': {
    file: 'core/journal/append.ts',
    from: 'if (!(await replica.vouchesFor(sequence))) throw',
    to: 'if (false) throw',
  },
  'rule 5: a grace passes before a trim': {
    file: 'core/maintenance/checkpoint.ts',
    from: 'draft.nowMs + graceMs',
    to: 'draft.nowMs',
  },
  'rule 6: a blob from before the horizon is refused': {
    file: 'core/maintenance/horizon.ts',
    from: "positionOf(key) < counter(draft, 'sweepHorizon')",
    to: 'false',
  },
  'rule 6: a grace passes before a blob is deleted': {
    file: 'core/maintenance/sweep.ts',
    from: 'draft.nowMs + cluster.identity.graceMs',
    to: 'draft.nowMs',
  },
  'rule 7: a read looks at the head': {
    file: 'core/calls/read.ts',
    from: '!handler.mayLag && !fault',
    to: 'false',
  },
  'rule 7: a commit that appends nothing looks at the head': {
    file: 'core/cluster.ts',
    from: 'draft.isEmpty ? sawHead || (await this.isHead(draft)) : entry',
    to: 'draft.isEmpty || entry',
  },
  "rule 7: a Fetch's error is drawn from the head": {
    file: 'core/handlers/fetch.ts',
    from: 'await context.refresh();',
    to: '',
  },
  'rule 7: a lease lags by one tick at most': {
    file: 'shim/functions.ts',
    from: 'ageMs <= MAX_TICK_MS + TICK_SLACK_MS',
    to: 'true',
  },
  'rule 8: a steady winner rests': {
    file: 'shim/courtesy.ts',
    from: 'endedAtMs + restMs',
    to: '0',
  },
  'rule 10: retention waits for the lake': {
    file: 'core/maintenance/lake-progress.ts',
    from: 'progress?.hasTable || isKnownWithoutTable(draft, topic) ? (progress?.offsets[index] ?? 0) : 0',
    to: 'Number.POSITIVE_INFINITY',
  },
  'presence: a shim is asked before it is taken for dead': {
    file: 'core/groups/presence.ts',
    from: '!isDead(shim, draft.nowMs, timekeeper)',
    to: 'false',
  },
};
