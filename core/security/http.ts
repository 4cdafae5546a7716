/** The door of the HTTP routes: the same users, by Basic, and the same tokens, by Bearer. */
import { Buffer } from 'node:buffer';
import type { Context, MiddlewareHandler } from 'hono';
import type { Cluster } from '../cluster.ts';
import { messageOf } from '../host.ts';
import type { HttpEnv, Visitor } from '../http.ts';
import { NO_BYTES } from '../protocol/bytes.ts';
import { ANYONE } from './caller.ts';
import { canonicalAddress } from './hosts.ts';
import { callerOf, type Login, LoginError } from './login.ts';
import { BusyError, checkPassword } from './passwords.ts';
import { encodeSession } from './session.ts';

export interface DoorOptions {
  /**
   * Who is served with no log-in while authentication is off: anyone, or only callers that are not web pages from
   * elsewhere. Left out, it is nobody, as a deployed function needs.
   */
  openTo?: 'anyone' | 'local';
  /** The client's IP address, for ACLs that name hosts. */
  addressOf?(c: Context): string | undefined;
}

/** How old the state may be that a log-in is checked against. */
const FRESH_MS = 1000;
const HOW = 'Log in with a user and password (Basic) or a token (Bearer). `wadi user create` makes users.';

const refreshedAt = new WeakMap<Cluster, number>();

/** In the spelling of Confluent's clients, and of Iceberg's. */
function refusal(status: number, type: string, message: string, headers: Record<string, string> = {}): Response {
  return Response.json({ error_code: status, message, error: { message, type, code: status } }, { status, headers });
}

function unauthorized(message: string): Response {
  return refusal(401, 'NotAuthorizedException', message, { 'www-authenticate': 'Basic realm="wadi", charset="UTF-8"' });
}

/** A web page can reach this machine by pointing its own public name at it. No other client needs such a name. */
export function isLocalHost(host: string): boolean {
  const name = host.toLowerCase().replace(/:\d+$/, '');
  return !name.includes('.') || /\.(localhost|internal|local)$/.test(name) || canonicalAddress(name) !== undefined;
}

/** True if it has just looked at the journal's head. */
async function freshen(cluster: Cluster): Promise<boolean> {
  const nowMs = cluster.host.now();
  if (Math.abs(nowMs - (refreshedAt.get(cluster) ?? Number.NEGATIVE_INFINITY)) < FRESH_MS) return false;
  await cluster.refresh();
  refreshedAt.set(cluster, nowMs);
  return true;
}

async function logIn(cluster: Cluster, scheme: string, credentials: string): Promise<Login> {
  const isFresh = await freshen(cluster);
  if (scheme.toLowerCase() === 'bearer') return (await import('./tokens.ts')).checkToken(cluster, credentials);
  const [user, ...rest] = Buffer.from(credentials, 'base64').toString().split(':');
  const view = cluster.view();
  try {
    return await checkPassword(cluster, view, user, rest.join(':'));
  } catch (error) {
    if (isFresh || !(error instanceof LoginError)) throw error;
    // The user may be newer than the state (rule 7).
    const newer = await cluster.refresh();
    if (newer.position === view.position) throw error;
    return checkPassword(cluster, newer, user, rest.join(':'));
  }
}

async function visitorOf(c: Context<HttpEnv>, { openTo, addressOf }: DoorOptions): Promise<Visitor | Response> {
  const { cluster } = c.var;
  const { authentication, allowUnauthenticatedHttp } = cluster.settings;
  const address = canonicalAddress(addressOf?.(c) ?? '') ?? '';
  if (!authentication && (openTo || allowUnauthenticatedHttp)) {
    if (openTo !== 'local' || allowUnauthenticatedHttp || isLocalHost(new URL(c.req.url).host)) {
      return { cluster, address, caller: ANYONE, session: NO_BYTES };
    }
    return refusal(403, 'ForbiddenException', 'A public host name needs --authentication or --allow-unauthenticated.');
  }
  const [, scheme, credentials] = /^(basic|bearer) +(\S+)$/i.exec(c.req.header('authorization') ?? '') ?? [];
  if (!scheme) return unauthorized(HOW);
  try {
    const login = await logIn(cluster, scheme, credentials);
    const session = encodeSession({ login, mechanism: '', memo: [] });
    return { cluster, address, caller: callerOf(login, address, cluster), session };
  } catch (error) {
    if (error instanceof LoginError) return unauthorized(`Authentication failed: ${error.message}.`);
    if (error instanceof BusyError) {
      return refusal(429, 'SlowDownException', 'Too many log-ins at once. Try again.', { 'retry-after': '1' });
    }
    cluster.host.log('error', 'an HTTP log-in could not be checked', { cause: messageOf(error) });
    return refusal(503, 'ServiceUnavailableException', 'The log-in could not be checked. Try again.');
  }
}

/** Sets `visitor`, or answers in the route's place. A request with no credentials costs no store request. */
export function door(options: DoorOptions): MiddlewareHandler<HttpEnv> {
  return async (c, next) => {
    const visitor = await visitorOf(c, options);
    if (visitor instanceof Response) return visitor;
    c.set('visitor', visitor);
    return next();
  };
}
