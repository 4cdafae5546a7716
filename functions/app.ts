/** The function as an HTTP app: calls from shims, and the routes that users call. Every platform serves this one app. */

import { SpanKind } from '@opentelemetry/api';
import { Hono } from 'hono';
import type { Cluster } from '../core/cluster.ts';
import type { HttpEnv } from '../core/http.ts';
import { lakeRoutes } from '../core/lake/http.ts';
import { registryRoutes } from '../core/registry/routes/mount.ts';
import { restRoutes } from '../core/rest/mount.ts';
import { type DoorOptions, door } from '../core/security/http.ts';
import { traced } from '../core/telemetry/tracing.ts';
import { type BodyReader, privateRoutes } from './private-routes.ts';

export interface AppOptions extends DoorOptions {
  /** Asked once for each request. */
  cluster(): Cluster | Promise<Cluster>;
  /** Without one there is no route for shims. */
  secret?: string;
  /** For a platform with a quicker way to a call's bytes than the web's `Request`. */
  readCall?: BodyReader;
}

export function createApp({ cluster, secret, readCall, ...access }: AppOptions): Hono<HttpEnv> {
  const app = new Hono<HttpEnv>();
  if (secret) app.route('/', privateRoutes(cluster, secret, readCall));
  app.use(async (context, next) => {
    context.set('cluster', await cluster());
    await next();
  });
  app.use(door(access));
  // Behind the door, so that no stranger can ask for a trace.
  app.use(({ req }, next) => {
    const facts = {
      kind: SpanKind.SERVER,
      attributes: { 'url.path': req.path },
      traceparent: req.header('traceparent'),
    };
    return traced(`http ${req.method}`, facts, () => next());
  });
  app.route('/', registryRoutes);
  app.route('/', restRoutes);
  app.route('/', lakeRoutes);
  return app;
}
