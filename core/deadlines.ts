/** What happens when a row's deadline passes. Every commit call does this first, and so does scheduled maintenance. */

import { Groups, Members, PendingMembers } from './groups/groups.ts';
import { expireMember, membersOf, removeMember } from './groups/membership.ts';
import { expireShim, Shims, type Timekeeper } from './groups/presence.ts';
import { finishIfAllJoined, passGroupDeadline } from './groups/rebalance.ts';
import type { Draft } from './state/draft.ts';
import type { Deadline } from './state/rows.ts';
import type { State } from './state/state.ts';
import type { Table } from './state/table.ts';
import { end } from './transactions/lifecycle.ts';
import { Transactions } from './transactions/transactions.ts';

/** The rest wait for the next commit, so that no entry grows without bound. */
const MAX_PER_COMMIT = 1000;

type Passing = (draft: Draft, deadline: Deadline, timekeeper: Timekeeper) => void;

/** When a shim is calling, `pass` must delete the row or change its deadline. */
function on<Row>(table: Table<Row>, pass: (draft: Draft, row: Row, timekeeper: Timekeeper) => void): [number, Passing] {
  const passIfDue: Passing = (draft, { key, subkey }, timekeeper) => {
    const row = draft.get(table, key, subkey);
    const atMs = row ? table.deadlineOf(row) : 0;
    if (row && atMs > 0 && atMs <= draft.nowMs) pass(draft, row, timekeeper);
  };
  return [table.id, passIfDue];
}

const PASSINGS = new Map([
  on(Groups, passGroupDeadline),
  on(Members, removeMember),
  on(PendingMembers, (draft, pending) => {
    draft.delete(PendingMembers, pending);
    finishIfAllJoined(draft, pending.groupId);
  }),
  on(Transactions, (draft, transaction) => end(draft, transaction, false, true)),
  on(Shims, (draft, shim, timekeeper) => {
    const { shimId } = shim;
    expireShim(draft, shim, timekeeper, membersOf(draft, shimId), (member) => expireMember(draft, shimId, member));
  }),
]);

export function passDeadlines(draft: Draft, timekeeper: Timekeeper): void {
  let left = MAX_PER_COMMIT;
  for (const deadline of draft.state.rows.deadlines()) {
    if (deadline.atMs <= draft.nowMs && left-- > 0) PASSINGS.get(deadline.table)?.(draft, deadline, timekeeper);
  }
}

/** The soonest deadline, and the soonest of a transaction; `Infinity` where there is none. */
export function nextDeadlinesMs(state: State): { any: number; transaction: number } {
  const soonest = { any: Number.POSITIVE_INFINITY, transaction: Number.POSITIVE_INFINITY };
  for (const { table, atMs } of state.rows.deadlines()) {
    if (PASSINGS.has(table)) soonest.any = Math.min(soonest.any, atMs);
    if (table === Transactions.id) soonest.transaction = Math.min(soonest.transaction, atMs);
  }
  return soonest;
}
