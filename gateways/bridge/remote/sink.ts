/** A producer for one topic. Only failures are reported one by one, which halves the work for each record. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Log } from '../../../core/host.ts';
import { NO_BYTES } from '../../../core/protocol/bytes.ts';
import { type Message, produceFailure, Refusal } from '../message.ts';
import {
  type Binding,
  called,
  NativeCode,
  type NativeError,
  type NativeHeader,
  type NativeProducer,
} from './binding.ts';
import { Client } from './client.ts';
import type { Sink, SinkOptions, TopicFacts } from './ports.ts';
import { producerProperties } from './properties.ts';

/** librdkafka looks only this often at whether a flush is done. */
const FLUSH_WAIT_MS = 1;
const POLL_MS = 250;

export class NativeSink implements Sink {
  private readonly client: Client<NativeProducer>;
  private readonly topic: string;
  private failure: Error | undefined;
  /** The binding copies what it is given, so one list serves every record that has headers of the same names. */
  private names: string[] = [];
  private headers: NativeHeader[] = [];

  constructor(binding: Binding, options: SinkOptions, log: Log) {
    const [client, topic] = producerProperties(options);
    const report = (error: NativeError | null): void => {
      // The batches behind a refused one may fail for that alone.
      if (error && !(this.failure instanceof Refusal)) this.failure = produceFailure(error);
    };
    this.client = new Client(binding, new binding.Producer({ ...client, dr_cb: report }, topic), log);
    this.topic = options.topic;
  }

  get brokers(): string[] {
    return this.client.brokers;
  }

  get fault(): string | undefined {
    return this.client.fault;
  }

  get isBroken(): boolean {
    return this.client.isBroken;
  }

  async connect(): Promise<void> {
    await this.client.connect(this.topic);
    this.client.native.setPollInterval(POLL_MS);
  }

  describe(topics: readonly string[]): Promise<TopicFacts[]> {
    return this.client.describe(topics);
  }

  send({ key, value, timestamp, headers }: Message, partition: number): void {
    if (headers.length !== this.names.length || headers.some((header, at) => header.key !== this.names[at])) {
      this.names = headers.map((header) => header.key);
      this.headers = this.names.map((name) => ({ [name]: NO_BYTES }));
    }
    // The binding refuses null, but bytes with no memory behind them reach librdkafka as a null pointer.
    for (let at = 0; at < headers.length; at++) this.headers[at][this.names[at]] = headers[at].value ?? NO_BYTES;
    try {
      this.client.native.produce(this.topic, partition, value, key, timestamp, undefined, this.headers);
    } catch (error) {
      this.failure ??= produceFailure(error as NativeError);
    }
  }

  async flush(): Promise<boolean> {
    try {
      await called((done) => this.client.native.flush(FLUSH_WAIT_MS, done));
    } catch (error) {
      if ((error as NativeError).code === NativeCode.timedOut) return false;
      throw error;
    }
    // Every report has left librdkafka by now, but comes to this thread by a way of its own, at most a turn later.
    await nextTurn();
    await nextTurn();
    if (this.failure) throw this.failure;
    return true;
  }

  close(): Promise<void> {
    return this.client.close((done) => this.client.native.disconnect(0, done));
  }
}
