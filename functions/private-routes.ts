/** The routes of a function's own shims and scheduler. They answer to the shared secret, and never to a user. */
import { type Context, Hono } from 'hono';
import { bearerAuth } from 'hono/bearer-auth';
import { bodyLimit } from 'hono/body-limit';
import { HTTPException } from 'hono/http-exception';
import {
  CALL_CONTENT_TYPE,
  CALL_PATH,
  ERROR_HEADER,
  MAINTAIN_PATH,
  MAX_HTTP_PARCEL_BYTES,
  maintenanceToken,
  shimToken,
} from '../core/bundle/http.ts';
import { answerParcel } from '../core/calls/parcels.ts';
import type { Cluster } from '../core/cluster.ts';
import { messageOf } from '../core/host.ts';
import { runScheduled } from './schedule.ts';

/** Reads a call's body, and refuses one of more than `maxBytes`. */
export type BodyReader = (context: Context, maxBytes: number) => Promise<Uint8Array>;

const webBody: BodyReader = async (context, maxSize) => {
  await bodyLimit({ maxSize })(context, async () => {});
  return new Uint8Array(await context.req.arrayBuffer());
};

export function privateRoutes(
  cluster: () => Cluster | Promise<Cluster>,
  secret: string,
  readBody: BodyReader = webBody,
): Hono {
  const shims = bearerAuth({ token: shimToken(secret) });
  return new Hono()
    .post(CALL_PATH, shims, async (context) => {
      const receipt = await answerParcel(await cluster(), await readBody(context, MAX_HTTP_PARCEL_BYTES));
      return new Response(receipt, { headers: { 'content-type': CALL_CONTENT_TYPE } });
    })
    .post(MAINTAIN_PATH, bearerAuth({ token: maintenanceToken(secret) }), async (context) =>
      context.json(await runScheduled(await cluster())),
    )
    .onError((error, context) => {
      if (error instanceof HTTPException) return error.getResponse();
      // The caller is trusted, and is where an operator looks first.
      return context.text(messageOf(error), 500, { [ERROR_HEADER]: error.name });
    });
}
