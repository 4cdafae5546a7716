/** One request on its way through a call: from a frame to a handler's input, and from its answer to an outcome. */

import { BLANK_OUTCOME, type Call, type Outcome, OutcomeKind } from '../bundle/format.ts';
import { isLoginApi } from '../bundle/lanes.ts';
import type { Cluster } from '../cluster.ts';
import { TOO_NEW } from '../handlers/api-versions.ts';
import { type Asking, Context } from '../handlers/context.ts';
import type { HeldHole } from '../handlers/fetch.ts';
import { type Answer, close, failureOf, type Handler, handler, Verdict } from '../handlers/handler.ts';
import { HANDLERS } from '../handlers/index.ts';
import { produce } from '../handlers/produce.ts';
import { CheckedProduce } from '../handlers/produce-check.ts';
import { messageOf } from '../host.ts';
import { memoryLimits } from '../memory.ts';
import type { Api } from '../protocol/api.ts';
import { decode } from '../protocol/format.ts';
import { encodeResponse, readRequestBody, readRequestHeader } from '../protocol/frames.ts';
import { ApiVersions } from '../protocol/messages/api-versions.ts';
import { DecodeError, Reader } from '../protocol/reader.ts';
import { int16, int32, string, struct } from '../protocol/types.ts';
import { Writer } from '../protocol/writer.ts';
import { chargesOf } from '../security/quotas.ts';
import { admit } from '../security/session.ts';
import { Budget, BudgetError, Deferred } from './budget.ts';

/** What a stage call leaves of a Produce request. */
export const Staged = struct({
  header: struct({ apiKey: int16, version: int16, correlationId: int32, clientId: string.nullable() }),
  request: CheckedProduce,
});

export interface Exchange extends Asking {
  readonly handler: Handler;
  /** The decoded request, or what `prepare` made of it. */
  input: unknown;
  isPrepared: boolean;
  /** Why it cannot be answered, which closes its connection. */
  fault?: string;
  /** The call's budget ran out before it, so it is sent back. */
  isDeferred?: boolean;
}

const NO_HEADER = { apiKey: -1, version: 0, correlationId: 0, clientId: null };
const tooNew = handler(ApiVersions, { decide: () => TOO_NEW });
const UNREAD = { header: NO_HEADER, handler: tooNew, input: undefined, isPrepared: true };

function parse(reader: Reader): Pick<Exchange, 'header' | 'handler' | 'input'> {
  const header = readRequestHeader(reader);
  const { apiKey, version } = header;
  const found = HANDLERS.get(apiKey);
  if (!found) throw new DecodeError(`API ${apiKey} is not served`);
  const { api, minVersion = api.minVersion } = found;
  if (version >= minVersion && version <= api.maxVersion) {
    return { header, handler: found, input: readRequestBody(api, version, reader) };
  }
  if (api.key === ApiVersions.key) return { header: { ...header, version: 0 }, handler: tooNew, input: undefined };
  throw new DecodeError(`version ${version} of ${api.name} is not served`);
}

export async function openExchanges(cluster: Cluster, call: Call): Promise<Exchange[]> {
  const budget = new Budget(memoryLimits(cluster.settings));
  const exchanges = call.requests.map(({ connection, frame, staged, resume, waitedMs }, index): Exchange => {
    const base = { cluster, call, budget, connection: call.connections[connection], index, frame, resume, waitedMs };
    if (budget.elements > budget.limits.elements) return { ...base, ...UNREAD, isDeferred: true };
    const reader = new Reader(frame, budget.limits.elements);
    try {
      if (staged.length === 0) return { ...base, ...parse(reader), isPrepared: false };
      const { header, request } = decode(Staged, staged);
      return { ...base, header, handler: produce, input: request, isPrepared: true };
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      return { ...base, ...UNREAD, fault: `a request is malformed: ${error.message}` };
    } finally {
      budget.elements += reader.elements;
    }
  });
  for (const used of new Set(exchanges.map((exchange) => exchange.handler))) if (used.load) await used.load();
  return exchanges;
}

/** Gives up on one request, for a fault of Wadi's or of the store's. A closed connection is safe to retry on. */
export function abandon(exchange: Exchange, error: unknown): void {
  exchange.fault = `${exchange.handler.api.name} failed: ${messageOf(error)}`;
  if (error instanceof BudgetError) return;
  exchange.cluster.host.log('error', exchange.fault, { stack: error instanceof Error ? error.stack : undefined });
}

export async function prepare(exchange: Exchange, seeHead: () => Promise<void>): Promise<void> {
  if (exchange.isPrepared || !exchange.handler.prepare) return;
  try {
    const context = new Context(exchange, exchange.cluster.view(), seeHead);
    exchange.fault = admit(context);
    if (!exchange.fault) exchange.input = await exchange.handler.prepare(exchange.input, context);
  } catch (error) {
    if (error instanceof Deferred) exchange.isDeferred = true;
    else abandon(exchange, error);
  }
}

/** The response for a KafkaError. Any other error is thrown on. */
export function refusal({ handler, input }: Exchange, error: unknown, context: Context): Answer<Api> {
  const failure = failureOf(error);
  context.leaseMs = 0;
  return handler.refuse?.(input, failure, context) ?? (failure as never);
}

export const AGAIN: Verdict = new Verdict('again');

/** The answer to a request that does not reach its handler. Otherwise its context now has a caller and a budget. */
export function turnAway(exchange: Exchange, context: Context): Answer<Api> | undefined {
  const { fault, isDeferred, budget, header } = exchange;
  if (fault) return close(fault);
  // A log-in costs next to nothing, and only a read call can answer it.
  if (isDeferred || (budget.isHalfSpent && !isLoginApi(header.apiKey))) return AGAIN;
  const reason = admit(context);
  if (reason) return close(reason);
  if (!isLoginApi(header.apiKey)) context.draft.budget = budget;
  return undefined;
}

export function decide(exchange: Exchange, context: Context): Answer<Api> {
  if (!exchange.handler.decide) return AGAIN;
  try {
    return exchange.handler.decide(exchange.input, context);
  } catch (error) {
    return refusal(exchange, error, context);
  }
}

/** Whether the later requests of the same connection must not take effect (rule 2). */
export function holdsUp(answer: Answer<Api>): boolean {
  return answer instanceof Verdict && answer.kind !== 'silence';
}

const KINDS: Record<Verdict['kind'], number> = { ...OutcomeKind, silence: OutcomeKind.reply };

/** `position` is the state that the answer is true of, and `keys` what the handler read of it. */
export function outcomeOf(
  exchange: Exchange,
  answer: Answer<Api>,
  context: Context,
  position: number,
  keys?: Set<number>,
): Outcome {
  const verdict: Verdict<unknown> | undefined = answer instanceof Verdict ? answer : undefined;
  const { response, waitMs = 0, resume = '', reason = '' } = verdict?.details ?? { response: answer };
  const kind = verdict ? KINDS[verdict.kind] : OutcomeKind.reply;
  if (kind === OutcomeKind.again || kind === OutcomeKind.restage) return { ...BLANK_OUTCOME, kind };
  const { budget } = exchange;
  const writer = new Writer(budget.maxReplyBytes);
  try {
    return {
      kind,
      frame:
        response === undefined ? [] : encodeResponse(exchange.handler.api, exchange.header, response as never, writer),
      holes: writer.holes.map(({ at, hole }) => ({
        at,
        objectId: (hole as HeldHole).objectId,
        position: (hole as HeldHole).position,
      })),
      position,
      keys: keys && (kind === OutcomeKind.wait || context.leaseMs > 0) ? [...keys] : [],
      waitMs: Math.max(0, Math.ceil(waitMs)),
      resume,
      leaseMs: context.leaseMs,
      leaseWaitMs: context.leaseWaitMs,
      session: context.session,
      logsIn: context.logsIn,
      charges: kind === OutcomeKind.reply ? chargesOf(context) : BLANK_OUTCOME.charges,
      members: context.members,
      reason,
      onSent: context.onSent,
    };
  } catch (error) {
    abandon(exchange, error);
    return { ...BLANK_OUTCOME, kind: OutcomeKind.close, reason: messageOf(error) };
  } finally {
    budget.replyBytes += writer.heldBytes;
  }
}
