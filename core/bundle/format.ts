/** What a shim and a function say to each other. In process these are objects; otherwise `wire.ts` encodes them. */
import type { Decoded } from '../protocol/field.ts';
import {
  array,
  bool,
  bytes,
  chunks,
  count,
  countOrNone,
  float64,
  ownBytes,
  string,
  struct,
} from '../protocol/types.ts';

export const CallKind = {
  /** Checks Produce requests and stores their batches in one blob. Any number run at once. */
  stage: 0,
  /** Decides requests and appends at most one entry. One at a time. */
  commit: 1,
  /** Answers requests that change nothing. Any number run at once; with no requests it is the tick. */
  read: 2,
  /** Does one step of one job. */
  maintain: 3,
} as const;

export function callName(kind: number): string {
  return Object.keys(CallKind)[kind];
}

/** Entries without their records. The shim passes them on unread, which spares the next instance the store. */
const entries = array({ sequence: count, head: ownBytes });

const Member = struct({ groupId: string, memberId: string, sessionTimeoutMs: count });
export type Member = Decoded<typeof Member>;

const Connection = struct({
  id: count,
  /** A journal position from before the client sent anything that matters on it (rule 4). */
  bornAt: count,
  address: string,
  /** The subject of the client's certificate, which the shim has verified; empty if it gave none. */
  certificate: string,
  /** Whatever the function last gave the shim to keep for this connection. */
  session: bytes,
});
export type ConnectionFacts = Decoded<typeof Connection>;

const Request = struct({
  /** An index into the call's connections. */
  connection: count,
  /** Without its size prefix. Empty when `staged` stands for it. */
  frame: bytes,
  staged: bytes,
  /** From the wait that this request comes back from. */
  resume: string,
  waitedMs: count,
});

/** Time for any live shim to hear of an entry at its next tick, and to answer it. */
export const CURSOR_AGE_MS = 11_000;

export const Call = struct({
  kind: count,
  shimId: string,
  /** Whether the shim makes clients log in. A function that differs refuses the call. */
  authentication: bool,
  /** Rises with each commit call of a shim (rule 4). */
  number: count,
  /** The newest journal position that the shim knows of. */
  cursor: count,
  /** What the cursor was `CURSOR_AGE_MS` ago, by the shim's own clock. */
  agedCursor: count,
  /** The id of the cluster that the cursor is of; empty before the first reply. */
  cursorOf: string,
  /** The W3C form of the shim's span, if it traces. */
  traceparent: string,
  entries,
  brokers: array({ host: string, port: count }),
  /** Whether the shim is watching any group member, and so must keep showing that it is alive. */
  hasMembers: bool,
  connections: array(Connection),
  requests: array(Request),

  /** Commit: makes this a fence, after a call that was sent at this cursor and whose outcome is unknown. */
  fenceSince: countOrNone,
  /** Commit: the members that have fallen silent. */
  silent: array(Member),
  /** Commit: whether the shim wants to hold the new batches for its consumers. */
  holds: bool,

  /** Read: the objects that the shim holds. */
  held: array(count),
  /** Read: the shim's cursor is more than a tick old, so even a Fetch must look at the head. */
  probe: bool,
  maxReplyBytes: count,
  wantsGauges: bool,

  /** Maintain: one of the tasks that a reply named. */
  task: string,
});
export type Call = Decoded<typeof Call>;

export const OutcomeKind = {
  /** Send `frame`, which is empty for acks=0. */
  reply: 0,
  /** Ask again when one of `keys` changes. After `waitMs`, send `frame` if there is one, or else ask again. */
  wait: 1,
  /** Nothing happened: send it again, in a commit call if it can go in one. */
  again: 2,
  /** Nothing happened, and what was staged is no longer good: start again from the frame. */
  restage: 3,
  /** `frame` is what to commit in its place. */
  staged: 4,
  /** Send `frame` if there is one, drop the requests after this one, and close the connection. */
  close: 5,
} as const;

/** What a charge counts. */
export const Measure = { amount: 0, requestBytes: 1, replyBytes: 2 } as const;

/** A quota that a request counts towards. */
const Charge = struct({ bucket: string, perSecond: float64, measure: count, amount: float64 });
export type Charge = Decoded<typeof Charge>;

export const Outcome = struct({
  kind: count,
  frame: chunks,
  /** Held batches to splice into `frame`, each after `at` of its bytes. */
  holes: array({ at: count, objectId: count, position: count }),
  /** The state that the answer was drawn from, and the parts of it that it depends on. */
  position: count,
  keys: array(count),
  waitMs: count,
  resume: string,
  /** For this long, until a key changes, the shim may give the same answer to the same question after `leaseWaitMs`. */
  leaseMs: count,
  leaseWaitMs: count,
  session: ownBytes.optional(),
  /** The request completes a log-in. */
  logsIn: bool,
  charges: array(Charge),
  /** The members that this request shows to be alive; a session timeout of 0 says that one is gone. */
  members: array(Member),
  /** Why the connection is closed, for the log. */
  reason: string,
});
export type Outcome = Decoded<typeof Outcome> & {
  /** Never encoded. May be called once `frame` has been sent or copied, and nothing will read it again. */
  onSent?: () => void;
};

const HeldBatch = struct({
  objectId: count,
  position: count,
  baseOffset: count,
  /** Where the shim has the batch, or -1 with the batch itself in `bytes`. */
  request: countOrNone,
  frameAt: count,
  sizeBytes: count,
  bytes: ownBytes,
});
export type HeldBatch = Decoded<typeof HeldBatch>;

export const Refusal = {
  none: 0,
  /** The state has seen this call's number, or a higher one. */
  late: 1,
  /** The cursor is too old to show that the call is not late. Nothing happened; the reply has a newer one. */
  stale: 2,
  /** The cursor is not of this journal: the store was emptied, replaced or restored. Nothing happened. */
  foreign: 3,
} as const;

/** The kind of usage that counts appends which another writer won, beside the requests themselves. */
export const CONFLICT = 'conflict';

const Gauges = struct({
  groupLags: array({ group: string, topic: string, records: count }),
  lakeLags: array({ topic: string, records: count }),
  logBytes: count,
  unmergedBytes: count,
  unmergedAgeMs: count,
  dueTasks: count,
});
export type Gauges = Decoded<typeof Gauges>;

export const Reply = struct({
  /** One for each request, unless the call is refused. */
  outcomes: array(Outcome),
  refusal: count,
  position: count,
  positionOf: string,
  /** Whether `position` was the head at some moment of the call. */
  sawHead: bool,
  /** The keys that each entry after the cursor changed. Null stands for everything. */
  changes: array({ sequence: count, isOwn: bool, keys: array(count) }).nullable(),
  entries,
  appended: bool,
  held: array(HeldBatch),
  /** After a fence: the number of the shim's last bundle that was committed, or -1 if that is no longer known. */
  lastBundle: countOrNone,
  /** After a fence: every member that the shim owns. */
  members: array(Member),

  /** When a commit call is needed even if no client asks for one; -1 for never. */
  deadlineInMs: countOrNone,
  /** Likewise with no client connected: an open transaction holds back the lake, and all else can wait. */
  idleDeadlineInMs: countOrNone,
  tasks: array({ task: string, inMs: count }),
  maxTasks: count,
  /** Whether other shims are present (rule 8). */
  hasRivals: bool,
  /** Whether blobs or entries are billed by the request, and whether entries are. */
  billed: bool,
  isJournalBilled: bool,
  inlineBytes: count,
  /** The instance's store requests since its last reply. */
  usage: array({ kind: string, count, sizeBytes: count }),
  gauges: Gauges.optional(),
});
export type Reply = Decoded<typeof Reply>;

/** Every field at its default, to spread into a new value. */
export const BLANK_CALL = Call.spec.default as Call;
export const BLANK_OUTCOME = Outcome.spec.default as Outcome;
export const BLANK_REPLY = Reply.spec.default as Reply;

/** How a shim reaches functions. */
export interface Transport {
  /** Calls and replies up to this size are cheap. Larger ones still work. */
  readonly comfortableBytes: number;
  /** A rejection means that the outcome is unknown. A transport never repeats a call that may have run. */
  call(call: Call): Promise<Reply>;
}
