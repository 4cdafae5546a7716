/** The function on AWS Lambda: Invoke from shims, HTTP from a Function URL, and the schedule. */

import { Buffer } from 'node:buffer';
import type { APIGatewayProxyResult, LambdaEvent } from 'hono/aws-lambda';
import type { InvokePayload } from '../core/bundle/invoke.ts';
import { answerParcel } from '../core/calls/parcels.ts';
import type { Cluster } from '../core/cluster.ts';
import type { Steps } from '../core/maintenance/schedule.ts';
import { type Env, SettingError } from '../core/setting.ts';
import { Telemetry } from '../core/telemetry/telemetry.ts';
import { openCluster } from './cluster.ts';
import { runScheduled } from './schedule.ts';
import { withSecrets } from './secrets.ts';

type Event = InvokePayload | LambdaEvent | { source: 'aws.events' };

let telemetry: Telemetry | undefined;
let opened: Cluster | undefined;
let serveHttp: ((event: LambdaEvent) => Promise<APIGatewayProxyResult>) | undefined;

/** An instance's disk and memory are its own and do not last, so a cluster there would lose what it acknowledged. */
function checkShared({ AWS_LAMBDA_FUNCTION_NAME, STORAGE_ENGINE, JOURNAL }: Env): void {
  const isLocal = (url = ''): boolean => /^(memory|file|sqlite):/i.test(url);
  if (AWS_LAMBDA_FUNCTION_NAME && (!STORAGE_ENGINE || isLocal(STORAGE_ENGINE) || isLocal(JOURNAL))) {
    throw new SettingError('on Lambda, STORAGE_ENGINE must name a store that all instances share, such as s3://bucket');
  }
}

async function cluster(): Promise<Cluster> {
  if (opened) return opened;
  checkShared(process.env);
  const env = await withSecrets(process.env);
  const made = await openCluster(env);
  telemetry = await Telemetry.start('wadi-function', env, made.host.log);
  opened = made;
  return opened;
}

/** With no secret, so the URL has no route for shims: only IAM lets a parcel in. */
async function openHttp(): Promise<NonNullable<typeof serveHttp>> {
  const [{ handle }, { createApp }] = await Promise.all([import('hono/aws-lambda'), import('./app.ts')]);
  return handle(createApp({ cluster, addressOf: (c) => c.env.requestContext?.http?.sourceIp })) as NonNullable<
    typeof serveHttp
  >;
}

async function serve(event: Event): Promise<InvokePayload | APIGatewayProxyResult | Steps> {
  if ('wadi' in event) {
    const receipt = await answerParcel(await cluster(), Buffer.from(event.wadi, 'base64'));
    return { wadi: receipt.toString('base64') };
  }
  if ('requestContext' in event) {
    serveHttp ??= await openHttp();
    return serveHttp(event);
  }
  if (event.source === 'aws.events') return runScheduled(await cluster());
  throw new Error('the event is not from a shim, a Function URL or a schedule');
}

/** An instance is frozen as soon as it has answered, so its spans leave first. */
export async function handler(event: Event): ReturnType<typeof serve> {
  await cluster();
  return serve(event).finally(() => telemetry?.flush());
}

// Lambda gives start-up a whole core, so the SDK is loaded now. A failure comes again with the first event.
await cluster().catch(() => {});
