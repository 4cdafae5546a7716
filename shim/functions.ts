/** Makes calls, and keeps what every reply tells: the journal's news, and what is due when. */
import { SpanKind } from '@opentelemetry/api';
import {
  BLANK_CALL,
  BLANK_REPLY,
  type Call,
  callName,
  Refusal,
  type Reply,
  type Transport,
} from '../core/bundle/format.ts';
import { type Host, messageOf, randomHex } from '../core/host.ts';
import { NO_BYTES } from '../core/protocol/bytes.ts';
import { traced } from '../core/telemetry/tracing.ts';
import type { Connection, Request } from './connection.ts';
import { Cursor } from './cursor.ts';
import type { Members } from './members.ts';
import { Tally } from './tally.ts';

/** The longest that a shim with clients goes without a look at the journal's head. */
export const MAX_TICK_MS = 6000;
export const MIN_TICK_MS = 50;
/** Time for a tick that is under way to come back. */
const TICK_SLACK_MS = 1500;
const DEFAULT_FLUSH_MS = 100;
const QUIET_LOG_MS = 5000;

export interface FunctionsOptions {
  transport: Transport;
  host: Host;
  /** The addresses that clients are told to connect to. */
  brokers: Call['brokers'];
  flushMs?: number;
  authentication?: boolean;
}

export class Functions {
  cursor = new Cursor();
  /** Called when the function turns out to serve another history than the one that the shim knows. */
  onForeign: () => void = () => {};
  readonly tally = new Tally();
  readonly shimId: string;
  /** The reply that is furthest along, without its outcomes, and when it came. */
  latest: Reply = BLANK_REPLY;
  latestAtMs = 0;
  /** When the last call that saw the head was sent. */
  sawHeadAtMs = Number.NEGATIVE_INFINITY;
  /** Short while other writers matter to this shim's clients; ticks lengthen it. */
  tickMs = MAX_TICK_MS;
  /** Whether the last call on behalf of clients failed. */
  isFailing = false;
  private loggedAtMs = Number.NEGATIVE_INFINITY;
  private readonly options: FunctionsOptions;
  private readonly members: Members;

  constructor(options: FunctionsOptions, members: Members) {
    this.options = options;
    this.members = members;
    this.shimId = randomHex(options.host, 8);
  }

  get flushMs(): number {
    return this.options.flushMs ?? (this.latest.billed ? DEFAULT_FLUSH_MS : 0);
  }

  get comfortableBytes(): number {
    return this.options.transport.comfortableBytes;
  }

  /** How many bytes of records a commit call may carry. */
  get inlineBytes(): number {
    return Math.min(this.latest.inlineBytes, this.comfortableBytes);
  }

  /** Whether the cursor is within a tick of the head, which is what leases rest on (rule 7). */
  get isCurrent(): boolean {
    const ageMs = this.options.host.now() - this.sawHeadAtMs;
    return ageMs >= 0 && ageMs <= MAX_TICK_MS + TICK_SLACK_MS;
  }

  /** Throws when the call fails, whatever it may have done. */
  async call(fields: Partial<Call> & Pick<Call, 'kind'>, requests: readonly Request[] = []): Promise<Reply> {
    const { host, brokers, authentication = false } = this.options;
    const sentAtMs = host.now();
    const { cursor } = this;
    const indexes = new Map<Connection, number>();
    const asked = requests.map(({ connection, frame, staged, resume, waitingSinceMs = sentAtMs }) => {
      if (!indexes.has(connection)) indexes.set(connection, indexes.size);
      return {
        connection: indexes.get(connection) as number,
        frame: staged ? NO_BYTES : frame,
        staged: staged ?? NO_BYTES,
        resume,
        waitedMs: Math.max(0, sentAtMs - waitingSinceMs),
      };
    });
    const reply = await this.send({
      ...BLANK_CALL,
      shimId: this.shimId,
      authentication,
      cursor: cursor.position,
      agedCursor: cursor.agedPosition(sentAtMs),
      cursorOf: cursor.clusterId,
      entries: cursor.entries,
      brokers,
      hasMembers: !this.members.isEmpty,
      connections: [...indexes.keys()].map(({ id, bornAt, link, session }) => ({
        id,
        bornAt,
        address: link.address,
        certificate: link.certificate ?? '',
        session,
      })),
      requests: asked,
      ...fields,
    });
    if (reply.refusal === Refusal.foreign && cursor === this.cursor) {
      this.cursor = new Cursor();
      this.latest = BLANK_REPLY;
      this.onForeign();
    }
    if (cursor !== this.cursor)
      throw new Error('the store was emptied, replaced or restored, so all clients must connect again');
    if (!reply.refusal && reply.outcomes.length !== requests.length) throw new Error('a reply does not match its call');
    if (!fields.task) this.isFailing = false;
    if (reply.sawHead) this.sawHeadAtMs = Math.max(this.sawHeadAtMs, sentAtMs);
    // Work that is due waits for a user or the schedule, so that no stranger sets off a write.
    if (reply.position >= this.cursor.position && !requests[0]?.connection.isStranger) {
      this.latest = { ...reply, outcomes: [], held: [], changes: null };
      this.latestAtMs = host.now();
    }
    if (this.cursor.advance(reply, host.now())) this.tickMs = MIN_TICK_MS;
    return reply;
  }

  private async send(call: Call): Promise<Reply> {
    const { transport, host } = this.options;
    const sentAtMs = host.now();
    const facts = {
      kind: SpanKind.CLIENT,
      attributes: { 'wadi.requests': call.requests.length, 'wadi.task': call.task || undefined },
    };
    let reply: Reply | undefined;
    try {
      reply = await traced(`call ${callName(call.kind)}`, facts, (traceparent) =>
        transport.call({ ...call, traceparent }),
      );
      return reply;
    } finally {
      this.tally.called(call.kind, host.now() - sentAtMs, reply);
    }
  }

  /** Notes that a call for clients failed. An outage is logged every few seconds, not for every call. */
  failed(error: unknown): void {
    const { host } = this.options;
    this.isFailing = true;
    if (Math.abs(host.now() - this.loggedAtMs) < QUIET_LOG_MS) return;
    this.loggedAtMs = host.now();
    host.log('warn', `a call failed, and will be retried: ${messageOf(error)}`);
  }
}
