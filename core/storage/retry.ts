/** The one retry policy of every engine. The SDKs' own are switched off, so that tries do not multiply. */
import { messageOf } from '../host.ts';
import type { Chunks } from '../protocol/bytes.ts';
import { type Blobs, StorageSetupError } from './ports.ts';

/** The longest wait before each retry. The first is short, since the usual cause is a connection that went stale. */
const BACKOFF_MS = [4, 40, 150, 500, 1500];
/** No new try starts this long after the first: by then the caller's own retry is the better one. */
const GIVE_UP_MS = 15_000;

/** `passing` is worth another try; `setup` tells the user what to put right; undefined is neither. */
export type Verdict = 'passing' | { setup: string } | undefined;

export type Retry = <T>(attempt: (isRetry: boolean) => Promise<T>) => Promise<T>;

/** Errors come out prefixed with `store`, which must hold no secret. */
export function retrier(store: string, judge: (error: unknown) => Verdict): Retry {
  return async (attempt) => {
    const startMs = Date.now();
    for (let tries = 0; ; tries++) {
      try {
        return await attempt(tries > 0);
      } catch (error) {
        if (error instanceof StorageSetupError) throw error;
        const verdict = judge(error);
        if (typeof verdict === 'object') throw new StorageSetupError(`${store}: ${verdict.setup}`);
        if (!verdict || tries === BACKOFF_MS.length || Date.now() - startMs > GIVE_UP_MS) {
          // Not as `cause`: an SDK's error holds its request, credentials included.
          const reason = error instanceof TypeError && error.cause ? error.cause : error;
          throw new Error(`${store}: ${messageOf(reason).split('\n')[0]}`);
        }
        await new Promise((resolve) => setTimeout(resolve, (BACKOFF_MS[tries] * (1 + Math.random())) / 2));
      }
    }
  };
}

/**
 * A create-if-absent that looks before it sends again. After a lost reply or a contested key the object is usually
 * there, and some servers refuse a taken key by hanging up in mid-upload, which no number of tries would get past.
 */
function createOnce(retry: Retry, exists: () => Promise<unknown>, create: () => Promise<boolean>): Promise<boolean> {
  return retry(async (isRetry) => (isRetry && (await exists()) ? false : create()));
}

/** A bucket's three calls on one object, from single tries. `put` gives false if `ifAbsent` finds the key taken. */
export function retried(
  retry: Retry,
  put: (key: string, body: Chunks, ifAbsent: boolean) => Promise<boolean>,
  get: Blobs['get'],
): Pick<Blobs, 'put' | 'create' | 'get'> {
  return {
    async put(key, body) {
      await retry(() => put(key, body, false));
    },
    create: (key, body) =>
      createOnce(
        retry,
        () => get(key, { offset: 0, length: 0 }),
        () => put(key, body, true),
      ),
    get: (key, range) => retry(() => get(key, range)),
  };
}

/** The HTTP statuses that every service asks its clients to retry. */
export function isPassingStatus(status: number): boolean {
  return status === 408 || status === 429 || (status >= 500 && status !== 501);
}
