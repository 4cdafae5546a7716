/** The REST Proxy's produce, version 3: records one after another, each answered by a report of its own, in order. */

import { Buffer } from 'node:buffer';
import type { Context } from 'hono';
import type { Visitor } from '../http.ts';
import { Tape } from '../schemas/json-tape.ts';
import type { SideName } from '../schemas/model.ts';
import { parseInstant } from '../values.ts';
import { Json, MAX_RECORDS, wholeBody } from './body.ts';
import { type RestEnv, topicToWrite } from './caller.ts';
import { type Encoder, Encoders, STRATEGIES, TYPES } from './encoders.ts';
import { RestCode, RestError, restErrorOf } from './errors.ts';
import { type Delivered, type Outgoing, publish } from './publish.ts';
import { Rounds } from './stream.ts';

const RECORD = ['partition_id', 'headers', 'key', 'value', 'timestamp'] as const;
const PART = ['type', 'data', 'subject', 'subject_name_strategy', 'schema_id', 'schema_version', 'schema'] as const;
/** Reports that a client has not read yet. One that writes everything before it reads must stay under this. */
const MAX_UNREAD_BYTES = 8 * 1024 * 1024;

interface Part {
  encoder: Encoder;
  bytes: Uint8Array;
}

interface Read extends Outgoing {
  parts: Partial<Record<SideName, Part>>;
}

async function readPart(name: SideName, json: Json | undefined, encoders: Encoders): Promise<Part | undefined> {
  const part = json?.members(PART);
  if (!part?.data) return undefined;
  const encoder = await encoders.for(name, {
    type: part.type?.oneOf(TYPES),
    schema: part.schema?.string(),
    id: part.schema_id?.integer(),
    version: part.schema_version?.integer(),
    subject: part.subject?.string(),
    strategy: part.subject_name_strategy?.oneOf(STRATEGIES),
  });
  return { encoder, bytes: encoder.encode(part.data) };
}

function readInstant(json: Json): number {
  const atMs = parseInstant(json.string());
  if (atMs !== undefined) return atMs;
  throw json.invalid('must be a time since 1970 with its zone, such as 2026-01-31T12:00:00Z');
}

async function readRecord(json: Json, encoders: Encoders, nowMs: number): Promise<Read> {
  const { partition_id, headers, timestamp, ...given } = json.members(RECORD);
  const key = await readPart('key', given.key, encoders);
  const value = await readPart('value', given.value, encoders);
  return {
    partition: partition_id?.integer(),
    timestamp: timestamp ? readInstant(timestamp) : nowMs,
    headers: headers?.elements().map((header) => header.header('name')),
    key: key?.bytes,
    value: value?.bytes,
    parts: { key, value },
  };
}

function describe(part: Part | undefined): object | undefined {
  if (!part) return undefined;
  const { type, place } = part.encoder;
  return {
    type,
    size: part.bytes.length,
    subject: place?.subject,
    schema_id: place?.id,
    schema_version: place?.version,
  };
}

/** Version 3 has one code for every fault in a record's own text. */
function refusalLine({ code, status, message }: RestError): string {
  return `${JSON.stringify({ error_code: status === 422 ? RestCode.badRequest : code, message })}\r\n`;
}

function reportLine({ cluster }: Visitor, topic: string, { parts }: Read, result: Delivered | RestError): string {
  if (result instanceof RestError) return refusalLine(result);
  const report = {
    error_code: 200,
    cluster_id: cluster.identity.clusterId,
    topic_name: topic,
    partition_id: result.partition,
    offset: result.offset,
    timestamp: new Date(result.timestamp).toISOString(),
    key: describe(parts.key),
    value: describe(parts.value),
  };
  return `${JSON.stringify(report)}\r\n`;
}

async function produceRound(visitor: Visitor, topic: string, objects: Uint8Array[]): Promise<string> {
  const { host } = visitor.cluster;
  const encoders = new Encoders(visitor, topic);
  const tape = new Tape();
  const nowMs = host.now();
  const read: (Read | RestError)[] = [];
  for (const object of objects) {
    try {
      read.push(await readRecord(Json.parse(object, 'The record', tape), encoders, nowMs));
    } catch (error) {
      read.push(restErrorOf(error, host));
    }
  }
  const records = read.filter((record): record is Read => !(record instanceof RestError));
  const results = await publish(visitor, topic, records).catch((error: unknown) => {
    const failure = restErrorOf(error, host);
    return records.map(() => failure);
  });
  let at = 0;
  return read
    .map((record) =>
      record instanceof RestError ? refusalLine(record) : reportLine(visitor, topic, record, results[at++]),
    )
    .join('');
}

/** A body of known length is one commit, and is refused whole if it is too long or is not JSON objects. */
async function produceWhole(request: Request, visitor: Visitor, topic: string): Promise<string> {
  const rounds = new Rounds([await wholeBody(request)]);
  const objects = await rounds.next();
  const hasMore = (await rounds.next()).length > 0;
  rounds.stop();
  if (hasMore) throw new RestError(RestCode.tooLarge, `Send at most ${MAX_RECORDS} records, or else stream them.`);
  if (rounds.fault || objects.length === 0)
    throw rounds.fault ?? new RestError(RestCode.badRequest, 'The body is empty.');
  return produceRound(visitor, topic, objects);
}

function produceStream(body: ReadableStream<Uint8Array>, visitor: Visitor, topic: string): ReadableStream<Uint8Array> {
  const rounds = new Rounds(body);
  return new ReadableStream<Uint8Array>(
    {
      async pull(reports) {
        const objects = await rounds.next();
        if (objects.length > 0) return reports.enqueue(Buffer.from(await produceRound(visitor, topic, objects)));
        if (rounds.fault) reports.enqueue(Buffer.from(refusalLine(rounds.fault)));
        reports.close();
      },
      cancel: () => rounds.stop(),
    },
    { highWaterMark: MAX_UNREAD_BYTES, size: (chunk) => chunk.length },
  );
}

export async function produceV3(c: Context<RestEnv>): Promise<Response> {
  if (!/^application\/(json|x-ndjson)\s*(;|$)/i.test(c.req.header('content-type') ?? '')) {
    throw new RestError(RestCode.mediaType, 'Send Content-Type: application/json.');
  }
  const { name } = await topicToWrite(c.env, c.req.param('topic') ?? '');
  const { raw } = c.req;
  const stream = raw.headers.has('content-length') ? null : raw.body;
  const reports = stream ? produceStream(stream, c.env, name) : await produceWhole(raw, c.env, name);
  return new Response(reports, { headers: { 'content-type': 'application/json' } });
}
