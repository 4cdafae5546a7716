/** An OAuth provider: it publishes its keys, and gives a token to whoever names a client id. */
import { createServer, type RequestListener } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { bind } from '../../shim/listener.ts';

const ISSUER = 'https://issuer.example';
const AUDIENCE = 'kafka';
const JSON_TYPE = { 'content-type': 'application/json' };

export interface ProviderOptions {
  /** Serves https with this certificate. */
  tls?: { cert: string; key: string };
  /** Gives tokens only for a client-credentials grant that has this secret and scope. */
  grant?: { secret: string; scope: string };
  lifetimeSeconds?: number;
}

export async function startIdentityProvider({ tls, grant, lifetimeSeconds = 3600 }: ProviderOptions = {}) {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const keys = [{ ...(await exportJWK(publicKey)), kid: 'one', alg: 'ES256' }];

  const answer: RequestListener = async (request, response) => {
    const form = new URLSearchParams(await text(request));
    const basic = Buffer.from(request.headers.authorization?.slice('Basic '.length) ?? '', 'base64').toString();
    const client = form.get('client_id') ?? basic.split(':')[0];
    if (request.url === '/keys') provider.keyRequests++;
    else if (grant) {
      const secret = form.get('client_secret') ?? basic.split(':')[1];
      const isGranted =
        form.get('grant_type') === 'client_credentials' && secret === grant.secret && form.get('scope') === grant.scope;
      if (!isGranted) return void response.writeHead(401, JSON_TYPE).end('{"error":"invalid_client"}');
    }
    const accessToken = await provider.tokenFor(client);
    const body =
      request.url === '/keys'
        ? { keys }
        : { access_token: accessToken, token_type: 'Bearer', expires_in: lifetimeSeconds };
    response.writeHead(provider.isDown ? 503 : 200, JSON_TYPE).end(JSON.stringify(body));
  };
  const server = tls ? createHttpsServer({ cert: tls.cert, key: tls.key }, answer) : createServer(answer);
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${(await bind(server, { host: '127.0.0.1', port: 0 })).port}`;

  const provider = {
    tokenUrl: `${url}/token`,
    env: { OAUTH_JWKS_URL: `${url}/keys`, OAUTH_ISSUER: ISSUER, OAUTH_AUDIENCE: AUDIENCE },
    keys,
    keyRequests: 0,
    isDown: false,
    token(sub: string, lifetimeSeconds = 3600, claims: object = {}, key: any = privateKey, header: object = {}) {
      const iat = Math.floor(Date.now() / 1000) - 60;
      const payload = { sub, iss: ISSUER, aud: AUDIENCE, iat, exp: iat + 60 + lifetimeSeconds, ...claims };
      return new SignJWT(payload).setProtectedHeader({ alg: 'ES256', kid: 'one', ...header }).sign(key);
    },
    /** The client ids `expired` and `elsewhere` get a token for alice that has run out, or is for another audience. */
    tokenFor(client: string): Promise<string> {
      if (client === 'expired') return provider.token('alice', -45);
      return client === 'elsewhere'
        ? provider.token('alice', 3600, { aud: 'other' })
        : provider.token(client, lifetimeSeconds);
    },
    stop: () => server.close().closeAllConnections(),
  };
  return provider;
}
export type IdentityProvider = Awaited<ReturnType<typeof startIdentityProvider>>;
