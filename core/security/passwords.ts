/** Finds the credential that a name stands for, and checks plain passwords against it. */
import { createHash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { Cluster } from '../cluster.ts';
import type { Draft } from '../state/draft.ts';
import { TokenBucket } from '../token-bucket.ts';
import { derived, type Login, LoginError, secretLogin } from './login.ts';
import {
  DEFAULT_ITERATIONS,
  SALT_BYTES,
  type ScramKeys,
  type ScramMechanism,
  saltPassword,
  sameSecret,
  scramKeys,
} from './scram.ts';
import { Credentials } from './users.ts';

export const WRONG_PASSWORD = 'the user or the password is wrong';

/** Salting takes some milliseconds of CPU, and anyone can ask for it: so 50 a second, after 100. */
const SALTING_COST_MS = 20;
const SALTING_BURST_MS = 99 * SALTING_COST_MS;
const MAX_REMEMBERED = 10_000;
const MAX_PASSWORD_LENGTH = 4096;

/** Too many passwords are being checked. Asking again shortly may work. */
export class BusyError extends Error {
  override readonly name = 'BusyError';
}

export interface Verifier extends ScramKeys {
  salt: Uint8Array;
  iterations: number;
  /** Undefined for a decoy. */
  login: Login | undefined;
}

interface Memory {
  /** Digests of the passwords that were right, each with its credential, so that they are salted once. */
  verified: LRUCache<string, true>;
  secretKeys: Map<ScramMechanism, ScramKeys>;
  saltings: TokenBucket;
}

const memories = new WeakMap<Cluster, Memory>();

function memoryOf(cluster: Cluster): Memory {
  let memory = memories.get(cluster);
  if (!memory) {
    memory = {
      verified: new LRUCache({ max: MAX_REMEMBERED }),
      secretKeys: new Map(),
      saltings: new TokenBucket(SALTING_BURST_MS),
    };
    memories.set(cluster, memory);
  }
  return memory;
}

/** An unknown user gets a decoy, whose salt is as steady as a real one, so that nobody learns who exists. */
export async function verifierOf(
  cluster: Cluster,
  draft: Draft,
  user: string,
  mechanism: ScramMechanism,
): Promise<Verifier> {
  const login = secretLogin(cluster, user);
  const stored = login ? undefined : draft.get(Credentials, user, mechanism);
  if (stored) return { ...stored, login: { user, basis: mechanism, stamp: stored.stamp, expiresAtMs: 0 } };
  const salt = derived(cluster, 'salt', user, mechanism).subarray(0, SALT_BYTES);
  const made = { salt, iterations: DEFAULT_ITERATIONS, login };
  if (!login) return { ...made, ...scramKeys(mechanism, cluster.host.randomBytes(SALT_BYTES)) };
  const { secretKeys } = memoryOf(cluster);
  const password = cluster.settings.adminPassword as string;
  const keys =
    secretKeys.get(mechanism) ?? scramKeys(mechanism, await saltPassword(mechanism, password, salt, made.iterations));
  secretKeys.set(mechanism, keys);
  return { ...made, ...keys };
}

/** For PLAIN and HTTP Basic: either of a user's credentials will do. Throws a LoginError or a BusyError. */
export async function checkPassword(cluster: Cluster, draft: Draft, user: string, password: string): Promise<Login> {
  const memory = memoryOf(cluster);
  const held = draft.range(Credentials, user).map(({ mechanism }) => mechanism as ScramMechanism);
  const mechanisms: ScramMechanism[] = held.length > 0 ? held : ['SCRAM-SHA-512'];
  // One that is too long is not hashed, but it counts: over HTTP, each wrong password costs a store request.
  const candidates = await Promise.all(
    (password.length > MAX_PASSWORD_LENGTH ? [] : mechanisms).map(async (mechanism) => {
      const verifier = await verifierOf(cluster, draft, user, mechanism);
      const digest = createHash('sha256').update(verifier.storedKey).update(password).digest('base64');
      return { mechanism, digest, ...verifier };
    }),
  );
  const known = candidates.find(({ digest }) => memory.verified.get(digest));
  if (known?.login) return known.login;
  if (!memory.saltings.take(SALTING_COST_MS, cluster.host.now()))
    throw new BusyError('too many passwords are being checked');
  for (const { mechanism, salt, iterations, storedKey, digest, login } of candidates) {
    const given = scramKeys(mechanism, await saltPassword(mechanism, password, salt, iterations));
    if (!login || !sameSecret(given.storedKey, storedKey)) continue;
    memory.verified.set(digest, true);
    return login;
  }
  throw new LoginError(WRONG_PASSWORD);
}
