/** Forgets idle producers and transactional ids, the offsets of groups that have long been empty, and their tombstones. */

import { expireOffsets } from '../groups/expiry.ts';
import { Groups, Tombstones } from '../groups/groups.ts';
import { PRODUCERS } from '../log/caps.ts';
import type { Draft } from '../state/draft.ts';
import { policyOf } from '../topics/policy.ts';
import { OFFSETS_TOPIC } from '../topics/topics.ts';
import { isOngoing } from '../transactions/lifecycle.ts';
import { Transactions } from '../transactions/transactions.ts';
import { currentRound, type Job, lastRound, NEVER, recordStep, roundDueAtMs } from './job.ts';

const NAME = 'expire';
const STEP_GROUPS = 500;
const STEP_TRANSACTIONAL_IDS = 10_000;
const STEP_TOMBSTONES = 10_000;
const TOMBSTONE_RETENTION_MS = policyOf(OFFSETS_TOPIC).deleteRetentionMs;
const TRANSACTIONAL_ID_EXPIRATION_MS = 7 * 86_400_000;
/** However many producers there are, none is forgotten while it could still be retrying: clients give up in two minutes. */
const MIN_IDLE_MS = 5 * 60_000;
const PRESSED_INTERVAL_MS = 30_000;

/** Returns when the next one is due. */
function expireProducers(draft: Draft, expirationMs: number): number {
  const { log } = draft.state;
  const lastTimes = log.partitions().flatMap(({ producers }) => producers?.all().map(({ lastMs }) => lastMs) ?? []);
  const newestFirst = Float64Array.from(lastTimes).sort().reverse();
  const crowdedOutMs = log.producerCount < PRODUCERS.soft ? 0 : newestFirst[PRODUCERS.soft / 2];
  const idleBeforeMs = Math.max(draft.nowMs - expirationMs, Math.min(crowdedOutMs, draft.nowMs - MIN_IDLE_MS));
  if (newestFirst.some((lastMs) => lastMs < idleBeforeMs)) draft.log.events.producersIdleBeforeMs = idleBeforeMs;
  return (newestFirst.findLast((lastMs) => lastMs >= idleBeforeMs) ?? NEVER) + expirationMs + 1;
}

/** Returns when the next one is due. */
function expireTransactionalIds(draft: Draft): number {
  const idle = draft.all(Transactions).filter((transaction) => !isOngoing(transaction));
  let nextAtMs = NEVER;
  let left = STEP_TRANSACTIONAL_IDS;
  for (const transaction of idle) {
    const atMs = transaction.updatedAtMs + TRANSACTIONAL_ID_EXPIRATION_MS;
    if (atMs <= draft.nowMs && left-- > 0) draft.delete(Transactions, transaction);
    else nextAtMs = Math.min(nextAtMs, atMs);
  }
  return nextAtMs;
}

/** Returns now if more are due. The rest wait for a later round, which is at most their retention away. */
function expireTombstones(draft: Draft): number {
  const due = draft.all(Tombstones).filter(({ removedAtMs }) => removedAtMs + TOMBSTONE_RETENTION_MS <= draft.nowMs);
  for (const row of due.slice(0, STEP_TOMBSTONES)) draft.delete(Tombstones, row);
  return due.length > STEP_TOMBSTONES ? draft.nowMs : NEVER;
}

export const expire: Job = {
  name: NAME,

  dueAtMs(draft, cluster) {
    const { log, rows } = draft.state;
    const { producerIdExpiration, offsetsRetention, retentionCheckInterval } = cluster.settings;
    const last = lastRound(draft, cluster, NAME);
    // Nothing that came after the last round can expire before these.
    const newcomersAtMs =
      last.beganAtMs +
      Math.min(
        log.producerCount > 0 ? producerIdExpiration : NEVER,
        rows.isEmpty(Groups) ? NEVER : offsetsRetention,
        rows.isEmpty(Transactions) ? NEVER : TRANSACTIONAL_ID_EXPIRATION_MS,
        rows.isEmpty(Tombstones) ? NEVER : TOMBSTONE_RETENTION_MS,
      );
    const pressedAtMs = log.producerCount < PRODUCERS.soft ? NEVER : last.beganAtMs + PRESSED_INTERVAL_MS;
    return Math.min(roundDueAtMs(last, 0, retentionCheckInterval), newcomersAtMs, pressedAtMs);
  },

  async run(cluster) {
    const { producerIdExpiration, offsetsRetention } = cluster.settings;
    await cluster.commit((draft) => {
      const round = currentRound(draft, cluster, NAME);
      let nextAtMs =
        round.cursor === ''
          ? Math.min(
              expireProducers(draft, producerIdExpiration),
              expireTransactionalIds(draft),
              expireTombstones(draft),
            )
          : NEVER;
      // The prefix keeps the cursor of a group with an empty id from ending the round.
      const left = [...draft.state.rows.keys(Groups)].filter((groupId) => `>${groupId}` > round.cursor).sort();
      for (const groupId of left.slice(0, STEP_GROUPS)) {
        const group = draft.get(Groups, groupId);
        if (group) nextAtMs = Math.min(nextAtMs, expireOffsets(draft, group, offsetsRetention));
      }
      recordStep(draft, round, left.length > STEP_GROUPS ? `>${left[STEP_GROUPS - 1]}` : '', nextAtMs);
    });
  },
};
