/** Checks OAuth bearer tokens, which are JWTs signed by one of an identity provider's published keys. */
import { createRemoteJWKSet, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from 'jose';
import type { Cluster } from '../cluster.ts';
import { messageOf } from '../host.ts';
import { MAX_NAME_LENGTH } from './limits.ts';
import { Basis, type Login, LoginError } from './login.ts';

/** A provider's clock may be a little ahead, which would refuse a token that was just made. */
const CLOCK_TOLERANCE_S = 30;
/** A withdrawn key is trusted for at most this long. An unknown key id fetches them again, but not within the cooldown. */
const KEYS = { cacheMaxAge: 5 * 60_000, cooldownDuration: 10_000, timeoutDuration: 5000 };

/** The provider could not be asked, so nothing is known of the token. */
class KeysError extends Error {
  override readonly name = 'KeysError';
}

const keySets = new WeakMap<Cluster, JWTVerifyGetKey>();

function keysOf(cluster: Cluster, url: string): JWTVerifyGetKey {
  const keys = keySets.get(cluster) ?? createRemoteJWKSet(new URL(url), KEYS);
  keySets.set(cluster, keys);
  return async (header, token) => {
    try {
      return await keys(header, token);
    } catch (error) {
      const faults = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];
      if (faults.some((fault) => error instanceof fault)) throw error;
      throw new KeysError(`cannot get the keys of --oauth-jwks-url: ${messageOf(error)}`);
    }
  };
}

async function claimsOf(cluster: Cluster, token: string): Promise<JWTPayload> {
  const { oauthJwksUrl, oauthIssuer: issuer, oauthAudience: audience } = cluster.settings;
  if (!oauthJwksUrl) throw new LoginError('this cluster takes no tokens');
  try {
    const time = { currentDate: new Date(cluster.host.now()), clockTolerance: CLOCK_TOLERANCE_S };
    const options = { issuer, audience, requiredClaims: ['exp'], ...time };
    return (await jwtVerify(token, keysOf(cluster, oauthJwksUrl), options)).payload;
  } catch (error) {
    throw error instanceof KeysError ? error : new LoginError(`the token is not valid: ${messageOf(error)}`);
  }
}

/** Throws a LoginError, or a KeysError. */
export async function checkToken(cluster: Cluster, token: string): Promise<Login> {
  const { oauthUserClaim } = cluster.settings;
  const claims = await claimsOf(cluster, token);
  const user = claims[oauthUserClaim];
  const expiresAtMs = Math.min(Math.floor(Number(claims.exp) * 1000), Number.MAX_SAFE_INTEGER);
  if (expiresAtMs <= cluster.host.now()) throw new LoginError('the token has expired');
  if (typeof user !== 'string' || user === '' || user.length > MAX_NAME_LENGTH) {
    throw new LoginError(`the token's ${oauthUserClaim} claim names no user`);
  }
  return { user, basis: Basis.token, stamp: '', expiresAtMs };
}
