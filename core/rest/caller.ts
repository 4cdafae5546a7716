/** An HTTP request, as Kafka's handlers see it: a connection that no shim holds. */

import { BLANK_CALL, type Call, CallKind, type ConnectionFacts, type Outcome, OutcomeKind } from '../bundle/format.ts';
import { Budget } from '../calls/budget.ts';
import { commit } from '../calls/commit.ts';
import { Head } from '../calls/head.ts';
import type { Cluster } from '../cluster.ts';
import { Context } from '../handlers/context.ts';
import type { Visitor } from '../http.ts';
import { memoryLimits } from '../memory.ts';
import type { Api, ResponseOf } from '../protocol/api.ts';
import { join, NO_BYTES } from '../protocol/bytes.ts';
import { ErrorCode } from '../protocol/errors.ts';
import { decodeResponse, encodeRequest, type RequestHeader } from '../protocol/frames.ts';
import { Metadata } from '../protocol/messages/metadata.ts';
import { shorten } from '../schemas/model.ts';
import type { OperationName } from '../security/rights.ts';
import { hasPartition, OFFSETS_TOPIC, type Topic } from '../topics/topics.ts';
import { fromKafka, RestCode, RestError } from './errors.ts';

export type RestEnv = { Bindings: Visitor };

/** The last version that names topics, where later ones need their ids. */
export const PRODUCE_HEADER: RequestHeader = { apiKey: 0, version: 12, correlationId: 0, clientId: 'http' };

export interface Asked {
  visitor: Visitor;
  frame?: Uint8Array;
  staged?: Uint8Array;
}

function connectionOf({ cluster, address, session }: Visitor): ConnectionFacts {
  return { id: 0, bornAt: cluster.state.sequence, address, certificate: '', session };
}

/** On the cached state, until it is refreshed. */
export function contextOf(visitor: Visitor): Context {
  const { cluster } = visitor;
  const asking = { cluster, call: { ...BLANK_CALL }, connection: connectionOf(visitor), header: PRODUCE_HEADER };
  const rest = {
    budget: new Budget(memoryLimits(cluster.settings)),
    index: 0,
    frame: NO_BYTES,
    resume: '',
    waitedMs: 0,
  };
  const context = new Context({ ...asking, ...rest }, cluster.view(), new Head(cluster, false).see);
  context.caller = visitor.caller;
  return context;
}

/** One commit call. With no shim id it is not fenced, and need not be: nothing sends it again. */
export async function commitAsked(cluster: Cluster, asked: readonly Asked[]): Promise<Outcome[]> {
  const call: Call = {
    ...BLANK_CALL,
    kind: CallKind.commit,
    connections: asked.map(({ visitor }) => connectionOf(visitor)),
    requests: asked.map(({ frame = NO_BYTES, staged = NO_BYTES }, connection) => {
      return { connection, frame, staged, resume: '', waitedMs: 0 };
    }),
  };
  return (await commit(cluster, call, new Head(cluster, false))).outcomes ?? [];
}

export function responseIn<A extends Api>(outcome: Outcome, api: A, version: number): ResponseOf<A> {
  if (outcome.kind === OutcomeKind.reply) return decodeResponse(api, version, join(outcome.frame).subarray(4)).body;
  if (outcome.kind === OutcomeKind.close) throw new Error(outcome.reason);
  throw new RestError(RestCode.unavailable, 'The cluster is too busy, and nothing was stored. Try again.');
}

/** Asks for a topic as a producer would, which creates it if the cluster and the caller's rights allow. */
async function autoCreate(visitor: Visitor, name: string): Promise<void> {
  const header = { ...PRODUCE_HEADER, version: Metadata.maxVersion };
  const request = encodeRequest(Metadata, header, { topics: [{ name }], allowAutoTopicCreation: true });
  const [outcome] = await commitAsked(visitor.cluster, [{ visitor, frame: join(request).subarray(4) }]);
  const [{ errorCode }] = responseIn(outcome, Metadata, header.version).topics;
  if (errorCode) throw refusal(errorCode, name);
}

function refusal(code: number, name: string): RestError {
  if (code === ErrorCode.INVALID_TOPIC_EXCEPTION) return fromKafka(code, `'${shorten(name)}' is not a topic name.`);
  return fromKafka(code, code === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION ? `Topic '${shorten(name)}' not found.` : null);
}

/** The internal topic is for Kafka's tools, and is not served here. */
export function requireTopic(context: Context, name: string, operation: OperationName): Topic {
  const topic = context.topic({ name }, operation);
  if (name === OFFSETS_TOPIC.name) throw refusal(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, name);
  if (typeof topic === 'number') throw refusal(topic, name);
  return topic;
}

export function unknownPartition({ name }: Topic, partition: number | string): RestError {
  return new RestError(RestCode.unknownPartition, `Topic '${name}' has no partition ${shorten(String(partition))}.`);
}

/** The partition that a path names. */
export function requirePartition(topic: Topic, text: string): number {
  if (/^\d+$/.test(text) && hasPartition(topic, Number(text))) return Number(text);
  throw unknownPartition(topic, text);
}

/** From the cached state where that has it, since the commit looks again. */
export async function topicToWrite(visitor: Visitor, name: string): Promise<Topic> {
  await visitor.cluster.open();
  if (typeof contextOf(visitor).topic({ name }, 'Write') === 'number') await autoCreate(visitor, name);
  return requireTopic(contextOf(visitor), name, 'Write');
}
