/** Users' SCRAM credentials. They are enough to check a password or a proof, and not enough to log in with. */
import { Buffer } from 'node:buffer';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { count, ownBytes, string } from '../protocol/types.ts';
import { add, counter } from '../state/counters.ts';
import type { Draft } from '../state/draft.ts';
import { type RowOf, table } from '../state/table.ts';
import { checkName, MAX_USERS } from './limits.ts';
import { MAX_ITERATIONS, MIN_ITERATIONS, SCRAM, type ScramMechanism, scramKeys } from './scram.ts';

export const Credentials = table({
  id: 41,
  keys: ['user', 'mechanism'],
  fields: {
    iterations: count,
    salt: ownBytes,
    storedKey: ownBytes,
    serverKey: ownBytes,
    /** Tells it from the user's earlier and later credentials. A session keeps it, and ends when it differs. */
    stamp: string,
  },
});
export type Credential = RowOf<typeof Credentials>;

/** A password as a client sends it to be stored. */
export interface Salted {
  user: string;
  mechanism: ScramMechanism;
  iterations: number;
  salt: Uint8Array;
  saltedPassword: Uint8Array;
}

const MAX_SALT_BYTES = 256;
const STAMP_BYTES = 12;

function unacceptable(message: string): never {
  throw new KafkaError(ErrorCode.UNACCEPTABLE_CREDENTIAL, message);
}

export function checkUserName(user: string): void {
  if (user === '') unacceptable('Username must not be empty.');
  checkName(user, 'username', ErrorCode.UNACCEPTABLE_CREDENTIAL);
}

export function credentialFrom({ user, mechanism, iterations, salt, saltedPassword }: Salted): Credential {
  checkUserName(user);
  if (iterations < MIN_ITERATIONS) unacceptable('Too few iterations.');
  if (iterations > MAX_ITERATIONS) unacceptable('Too many iterations.');
  if (salt.length === 0 || salt.length > MAX_SALT_BYTES) unacceptable(`A salt has 1 to ${MAX_SALT_BYTES} bytes.`);
  if (saltedPassword.length !== SCRAM[mechanism].keyBytes) unacceptable('The salted password has the wrong length.');
  const keys = scramKeys(mechanism, saltedPassword);
  const stamp = Buffer.from(keys.storedKey.subarray(0, STAMP_BYTES)).toString('base64url');
  return { user, mechanism, iterations, salt, stamp, ...keys };
}

export function hasUsers(draft: Draft): boolean {
  return counter(draft, 'userCount') > 0;
}

export function putCredential(draft: Draft, credential: Credential): void {
  if (draft.range(Credentials, credential.user).length === 0) {
    if (counter(draft, 'userCount') >= MAX_USERS) {
      throw new KafkaError(ErrorCode.POLICY_VIOLATION, `A cluster has at most ${MAX_USERS} users.`);
    }
    add(draft, 'userCount', 1);
  }
  draft.put(Credentials, credential);
}

export function requireCredential(draft: Draft, user: string, mechanism: ScramMechanism): Credential {
  const credential = draft.get(Credentials, user, mechanism);
  if (!credential) {
    throw new KafkaError(ErrorCode.RESOURCE_NOT_FOUND, 'Attempt to delete a user credential that does not exist.');
  }
  return credential;
}

export function deleteCredential(draft: Draft, credential: Credential): void {
  draft.delete(Credentials, credential);
  if (draft.range(Credentials, credential.user).length === 0) add(draft, 'userCount', -1);
}
