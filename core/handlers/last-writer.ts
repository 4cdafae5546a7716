/**
 * Rule 4: a request that stalled in one shim must not land after its successor went through another.
 *
 * A client that gives up on a request opens a new connection. So a connection may write for a member, a
 * transactional id or a memberless offset only if no other connection has begun to since it was opened. A connection
 * that is refused is closed, and a client that still means its request sends it again on a newer one.
 */
import type { Decoded } from '../protocol/field.ts';
import { count, string, struct } from '../protocol/types.ts';
import type { Context } from './context.ts';
import { close, type Verdict } from './handler.ts';

export const LastWriter = struct({ shimId: string, connectionId: count, since: count });
export type LastWriter = Decoded<typeof LastWriter>;

export const OVERTAKEN: Verdict = close('a newer connection has written for the same member, transaction or offset');

export function callerAsWriter({ asking, draft }: Context): LastWriter {
  return { shimId: asking.call.shimId, connectionId: asking.connection.id, since: draft.position + 1 };
}

/** What to keep as the last writer if the caller writes: `last` itself if that is the caller. Undefined if it may not. */
export function nextWriter(last: LastWriter, context: Context): LastWriter | undefined {
  const caller = callerAsWriter(context);
  if (last.shimId === caller.shimId && last.connectionId === caller.connectionId) return last;
  return last.since > context.asking.connection.bornAt ? undefined : caller;
}
