import type { Socket } from 'node:net';
import { messageOf } from '../core/host.ts';
import type { Api, RequestInit, ResponseOf } from '../core/protocol/api.ts';
import { ErrorCode, KafkaError } from '../core/protocol/errors.ts';
import { decodeResponse, encodeRequest } from '../core/protocol/frames.ts';
import { ApiVersions } from '../core/protocol/messages/api-versions.ts';
import { FrameSplitter, Growth } from '../core/protocol/splitter.ts';
import { type Address, type ConnectionConfig, DEFAULT_TIMEOUT_MS, formatAddress } from './config.ts';
import { ConnectionError, check } from './errors.ts';
import { authenticate } from './sasl.ts';
import { dial, socketFailure } from './socket.ts';

export interface RequestOptions {
  /** Exactly this version, whatever the broker advertises. */
  version?: number;
  /** Otherwise the newest that both sides know, up to this one. */
  maxVersion?: number;
  /** How long the broker may hold the request on purpose, on top of the timeout. */
  waitMs?: number;
  /** For `acks=0`: no response comes, so one of defaults is given once the request is written. */
  oneWay?: boolean;
}

interface Pending {
  api: Api;
  version: number;
  correlationId: number;
  timeoutMs: number;
  resolve(body: never): void;
  reject(error: Error): void;
}

const MAX_RESPONSE_BYTES = 256 * 1024 * 1024;
/** The share of a SASL session after which the next request renews it. */
const RENEW_AT = 0.6;

/** One socket to one broker. Requests are pipelined, and error codes in responses are the caller's to check. */
export class Connection {
  readonly address: Address;
  /** The versions that the broker serves, by API key. */
  readonly versions = new Map<number, { minVersion: number; maxVersion: number }>();
  private readonly socket: Socket;
  private readonly config: ConnectionConfig;
  private readonly pending: Pending[] = [];
  private nextCorrelationId = 0;
  private answered = 0;
  private timer: NodeJS.Timeout | undefined;
  private failure: Error | undefined;
  private renewAtMs = Number.POSITIVE_INFINITY;
  /** Requests that wait for a renewal, since nothing may come between its steps. */
  private held: (() => void)[] | undefined;

  /** Connects, learns the broker's versions and logs in. */
  static async open(address: Address, config: ConnectionConfig = {}): Promise<Connection> {
    const connection = new Connection(await dial(address, config), address, config);
    try {
      const response = await connection.request(ApiVersions, {}, { version: 0 });
      check(response, formatAddress(address));
      for (const range of response.apiKeys) connection.versions.set(range.apiKey, range);
      await connection.logIn();
      return connection;
    } catch (error) {
      connection.close();
      throw error;
    }
  }

  private constructor(socket: Socket, address: Address, config: ConnectionConfig) {
    this.socket = socket;
    this.address = address;
    this.config = config;
    const splitter = new FrameSplitter(MAX_RESPONSE_BYTES, Growth.roomy);
    socket.on('data', (chunk) => {
      try {
        splitter.push(chunk, (frame) => this.receive(frame));
      } catch (error) {
        this.lose(`its answer is not Kafka's protocol${this.hint()}: ${messageOf(error)}`, this.answered > 0);
      }
    });
    socket.on('error', (error) => this.fail(socketFailure(address, error)));
    socket.on('close', () => this.lose(`the broker closed the connection${this.hint()}`));
  }

  get closed(): boolean {
    return this.failure !== undefined;
  }

  /** The version that `request` would choose. Throws if there is none. */
  versionOf(api: Api, maxVersion: number = api.maxVersion): number {
    const served = this.versions.get(api.key);
    const version = Math.min(served?.maxVersion ?? -1, api.maxVersion, maxVersion);
    if (served && version >= Math.max(served.minVersion, api.minVersion)) return version;
    throw new KafkaError(ErrorCode.UNSUPPORTED_VERSION, `${formatAddress(this.address)} does not serve ${api.name}`);
  }

  request<A extends Api>(api: A, body: RequestInit<A>, options: RequestOptions = {}): Promise<ResponseOf<A>> {
    if (!this.held && Date.now() >= this.renewAtMs) void this.renew();
    const { held } = this;
    if (!held) return this.send(api, body, options);
    return new Promise((resolve) => held.push(() => resolve(this.send(api, body, options))));
  }

  /** Hands over the socket, logged in and with nothing under way, to someone who speaks the protocol on it. */
  release(): Socket {
    this.failure ??= new ConnectionError('the connection was handed over', { retriable: false });
    return this.socket.removeAllListeners('data');
  }

  /** Requests that are still unanswered fail. */
  close(): void {
    this.lose('the connection was closed by this client', false);
  }

  private send<A extends Api>(api: A, body: RequestInit<A>, options: RequestOptions = {}): Promise<ResponseOf<A>> {
    return new Promise((resolve, reject) => {
      if (this.failure) throw this.failure;
      const version = options.version ?? this.versionOf(api, options.maxVersion);
      const correlationId = this.nextCorrelationId;
      this.nextCorrelationId = (correlationId + 1) & 0x7fffffff;
      const frame = encodeRequest(api, { version, correlationId, clientId: this.config.clientId ?? 'wadi' }, body);
      this.socket.cork();
      for (const chunk of frame) this.socket.write(chunk);
      this.socket.uncork();
      if (options.oneWay) {
        this.socket.write('', (error) => {
          if (error) reject(this.failure ?? socketFailure(this.address, error));
          else resolve(api.response.spec.default as ResponseOf<A>);
        });
        return;
      }
      const timeoutMs = (this.config.timeoutMs ?? DEFAULT_TIMEOUT_MS) + (options.waitMs ?? 0);
      if (this.pending.push({ api, version, correlationId, timeoutMs, resolve, reject }) === 1) this.watchOldest();
    });
  }

  private receive(frame: Uint8Array): void {
    const oldest = this.pending[0];
    if (!oldest) throw new Error('a response came that nothing asked for');
    const { correlationId, body } = decodeResponse(oldest.api, oldest.version, frame);
    if (correlationId !== oldest.correlationId) throw new Error(`the response to ${oldest.api.name} is out of order`);
    this.pending.shift();
    this.answered++;
    this.watchOldest();
    oldest.resolve(body as never);
  }

  /** A broker answers in order, so a request's time runs only once it is the oldest. */
  private watchOldest(): void {
    clearTimeout(this.timer);
    if (this.pending.length === 0) return;
    const { api, timeoutMs } = this.pending[0];
    this.timer = setTimeout(() => this.lose(`no answer to ${api.name} within ${timeoutMs} ms`), timeoutMs);
  }

  private async logIn(): Promise<void> {
    if (!this.config.sasl) return;
    const startMs = Date.now();
    const lifetimeMs = await authenticate((api, body) => this.send(api, body), this.config.sasl, this.address);
    this.renewAtMs = startMs + lifetimeMs * RENEW_AT;
  }

  private async renew(): Promise<void> {
    const held: (() => void)[] = [];
    this.held = held;
    await this.logIn().catch((error) => this.fail(error));
    this.held = undefined;
    for (const release of held) release();
  }

  /** A broker hangs up without a word on a client that lacks what its listener requires. */
  private hint(): string {
    if (this.answered === 0 && !this.config.tls) return ' (does it require TLS?)';
    return this.answered === 1 && !this.config.sasl ? ' (does it require SASL?)' : '';
  }

  private lose(reason: string, retriable = true): void {
    this.fail(new ConnectionError(`${formatAddress(this.address)}: ${reason}`, { retriable }));
  }

  private fail(error: Error): void {
    if (this.failure) return;
    this.failure = error;
    clearTimeout(this.timer);
    this.socket.destroy();
    for (const { reject } of this.pending.splice(0)) reject(error);
  }
}
