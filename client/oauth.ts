import { messageOf } from '../core/host.ts';
import { isLoopback } from '../core/protocol/address.ts';

export interface ClientCredentials {
  tokenEndpoint: string;
  clientId: string;
  clientSecret: string;
  scope?: string;
}

export interface Grant {
  token: string;
  /** 0 if the server does not say. */
  lifeMs: number;
}

const REQUEST_TIMEOUT_MS = 10_000;

/** Gets a new OAUTHBEARER token at each call, by the client-credentials grant (RFC 6749). */
export function clientCredentialsGrant(credentials: ClientCredentials): () => Promise<Grant> {
  const { tokenEndpoint, clientId, clientSecret, scope } = credentials;
  const url = URL.canParse(tokenEndpoint) ? new URL(tokenEndpoint) : undefined;
  if (!url || !(url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url.hostname)))) {
    throw new Error('the OAuth token endpoint must be an https URL');
  }
  if (url.username || url.password) throw new Error("the OAuth token endpoint's URL cannot hold a user or password");
  const login = Buffer.from(`${encodeURIComponent(clientId)}:${encodeURIComponent(clientSecret)}`).toString('base64');
  return async () => {
    try {
      const response = await fetch(url, {
        method: 'POST',
        headers: { authorization: `Basic ${login}`, accept: 'application/json' },
        body: new URLSearchParams({ grant_type: 'client_credentials', ...(scope ? { scope } : {}) }),
        redirect: 'error',
        signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
      });
      const grant = (await response.json().catch(() => ({}))) as Record<string, unknown>;
      if (typeof grant.access_token !== 'string')
        throw new Error(`HTTP ${response.status} ${grant.error ?? ''}`.trim());
      return { token: grant.access_token, lifeMs: Number(grant.expires_in ?? 0) * 1000 };
    } catch (error) {
      throw new Error(`${url.origin} gave no OAuth token: ${messageOf((error as Error).cause ?? error)}`);
    }
  };
}

/** Reuses each token for half of its life. */
export function clientCredentialsToken(credentials: ClientCredentials): () => Promise<string> {
  const grant = clientCredentialsGrant(credentials);
  let cached = { token: '', untilMs: 0 };
  return async () => {
    if (Date.now() >= cached.untilMs) {
      const { token, lifeMs } = await grant();
      cached = { token, untilMs: Date.now() + lifeMs / 2 };
    }
    return cached.token;
  };
}
