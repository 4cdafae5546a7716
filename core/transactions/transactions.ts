/** The rows of a transaction. It ends in one entry, so there is no state between ongoing and complete. */
import { OffsetFields } from '../groups/groups.ts';
import { LastWriter } from '../handlers/last-writer.ts';
import { count, countOrNone, string } from '../protocol/types.ts';
import { type RowOf, table } from '../state/table.ts';

export const MAX_TRANSACTION_TIMEOUT_MS = 15 * 60_000;

/** Stored, and reported, by Kafka's names. */
export const TransactionState = {
  empty: 'Empty',
  ongoing: 'Ongoing',
  committed: 'CompleteCommit',
  aborted: 'CompleteAbort',
} as const;

export const Transactions = table({
  id: 16,
  keys: ['transactionalId'],
  fields: {
    producerId: count,
    epoch: count,
    /** Who it was before its epoch last rose, unless that was to fence it. A retry still carries these. */
    previousProducerId: countOrNone,
    previousEpoch: countOrNone,
    state: string.default(TransactionState.empty),
    timeoutMs: count,
    startedAtMs: countOrNone,
    updatedAtMs: count,
    lastWriter: LastWriter,
    /** Offsets come on a connection of their own, to their group's coordinator. This is the last group's. */
    offsetWriter: LastWriter,
    offsetGroupId: string,
  },
  deadline: ({ state, startedAtMs, timeoutMs }) => (state === TransactionState.ongoing ? startedAtMs + timeoutMs : 0),
});
export type Transaction = RowOf<typeof Transactions>;

/** The partitions and the groups of each ongoing transaction. */
export const TransactionPartitions = table({ id: 17, keys: ['transactionalId', 'partition'], fields: {} });
export const TransactionGroups = table({ id: 18, keys: ['transactionalId', 'groupId'], fields: {} });

/** Offsets that count once their transaction commits. The subkey tells producers of one partition apart. */
export const PendingOffsets = table({
  id: 19,
  keys: ['groupId', 'slot'],
  fields: {
    producerId: count,
    partition: string,
    /** Rises as a group's offsets are sent. 0 once a later offset for the partition counts, which then stays. */
    order: count,
    ...OffsetFields,
  },
});
export type PendingOffset = RowOf<typeof PendingOffsets>;
