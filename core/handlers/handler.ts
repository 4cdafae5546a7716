import type { Api, RequestOf, ResponseInit } from '../protocol/api.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import type { Context } from './context.ts';

/** An answer that is not simply a response. */
export class Verdict<Response = never> {
  readonly kind: 'wait' | 'silence' | 'again' | 'restage' | 'close';
  readonly details: { response?: Response; waitMs?: number; resume?: string; reason?: string };

  constructor(kind: Verdict['kind'], details: Verdict<Response>['details'] = {}) {
    this.kind = kind;
    this.details = details;
  }
}

/**
 * Functions never sleep: the shim asks again when anything that the handler read has changed, or after `waitMs`
 * unless there is a `response` to give then. A handler that passes `resume` finds it in its context next time.
 */
export function wait<Response = never>(
  waitMs: number,
  next: { resume?: string; response?: Response },
): Verdict<Response> {
  return new Verdict('wait', { waitMs, ...next });
}

/** Closes the connection, after the response if there is one. */
export function close<Response = never>(reason: string, response?: Response): Verdict<Response> {
  return new Verdict('close', { reason, response });
}

export type Answer<A extends Api> = ResponseInit<A> | Verdict<ResponseInit<A>>;

/** One Kafka API. It has either `decide` or `read`. */
export interface Handler<A extends Api = Api, Prepared = RequestOf<A>> {
  readonly api: A;
  /** The oldest version that is served, if the codec knows older ones. */
  readonly minVersion?: number;
  /** Imports code that `decide` needs and that is not worth every cold start. */
  load?(): Promise<void>;
  /** Work that needs I/O or is too dear to repeat. It changes no state; `decide` gets its result. */
  prepare?(request: RequestOf<A>, context: Context): Promise<Prepared>;
  /**
   * Synchronous, on `context.draft`, and run again if another writer is first. It throws a KafkaError only before
   * it has changed anything.
   */
  decide?(request: Prepared, context: Context): Answer<A>;
  /** Reads committed state and the store. Its API must be in the `read` or `barrier` lane. */
  read?(request: RequestOf<A>, context: Context): Promise<Answer<A>>;
  /** Whether it may answer from a state that is up to a tick old, and call `context.refresh` when that will not do. */
  readonly mayLag?: boolean;
  /** The response for a thrown KafkaError, if its `errorCode` and `errorMessage` at the top are not enough. */
  refuse?(request: NoInfer<Prepared>, failure: Failure, context: Context): ResponseInit<A>;
}

export function handler<A extends Api, Prepared = RequestOf<A>>(
  api: A,
  parts: Omit<Handler<A, Prepared>, 'api'>,
): Handler {
  return { api, ...parts } as unknown as Handler;
}

export interface Failure {
  errorCode: number;
  errorMessage: string;
}

/** Any other error is a fault of Wadi's or of the store's, and is thrown on. */
export function failureOf(error: unknown): Failure {
  if (error instanceof KafkaError) return { errorCode: error.code, errorMessage: error.message };
  throw error;
}

/** For one topic, partition or group of a request: its result, or its failure. */
export function attempt<Result>(work: () => Result): Result | Failure {
  try {
    return work();
  } catch (error) {
    return failureOf(error);
  }
}

/** The names that come more than once. */
export function repeated(names: readonly string[]): Set<string> {
  const seen = new Set<string>();
  return new Set(names.filter((name) => seen.size === seen.add(name).size));
}

/** The first item with each key, and whether another has that key too. Kafka answers once for each. */
export function distinct<Item>(
  items: readonly Item[],
  keyOf: (item: Item) => string,
): [item: Item, isRepeated: boolean][] {
  const found = new Map<string, [Item, boolean]>();
  for (const item of items) {
    const first = found.get(keyOf(item));
    if (first) first[1] = true;
    else found.set(keyOf(item), [item, false]);
  }
  return [...found.values()];
}

/** Refuses a request, or one part of it, as malformed. */
export function invalid(message: string): never {
  throw new KafkaError(ErrorCode.INVALID_REQUEST, message);
}
