/** The function in Node: in the all-in-one broker, in a container and on Cloud Run. */

import { createServer, type IncomingMessage, type RequestListener, type Server } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { TlsOptions } from 'node:tls';
import { getRequestListener } from '@hono/node-server';
import { HTTPException } from 'hono/http-exception';
import { collect } from '../core/protocol/bytes.ts';
import { type AppOptions, createApp } from './app.ts';
import type { BodyReader } from './private-routes.ts';

export { openCluster } from './cluster.ts';

/** Longer than a shim keeps an idle connection, so that the server is never the one to close it under a call. */
const KEEP_ALIVE_MS = 620_000;
const HEADERS_MS = 30_000;
const MAX_CONNECTIONS = 10_000;

/** Through a web `Request`, every record would be copied three times. */
const readCall: BodyReader = ({ req, env }, maxBytes) => {
  const sizeBytes = Number(req.header('content-length') ?? maxBytes);
  if (sizeBytes > maxBytes) throw new HTTPException(413, { message: `a call is at most ${maxBytes} bytes` });
  return collect(env.incoming, sizeBytes);
};

/** `intercept` may name another listener for a request. */
export function createHttpServer(
  options: AppOptions,
  tls?: TlsOptions,
  intercept?: (request: IncomingMessage) => RequestListener | undefined,
): Server {
  const app = createApp({ addressOf: (c) => c.env.incoming.socket.remoteAddress, readCall, ...options });
  const serve = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const listener: RequestListener = (request, response) => {
    // Or else strangers could keep every connection there is, for as long as a shim may keep one.
    response.once('finish', () => response.statusCode === 401 && request.socket.destroySoon());
    (intercept?.(request) ?? serve)(request, response);
  };
  const timeouts = { keepAliveTimeout: KEEP_ALIVE_MS, headersTimeout: HEADERS_MS, handshakeTimeout: HEADERS_MS };
  const server = tls ? createTlsServer({ ...timeouts, ...tls }, listener) : createServer(timeouts, listener);
  server.maxConnections = MAX_CONNECTIONS;
  return server;
}
