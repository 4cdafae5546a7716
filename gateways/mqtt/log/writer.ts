/** Writes what all clients publish through one producer, so that they share batches. */
import type { Cluster } from '../../../client/cluster.ts';
import { hasCode } from '../../../client/errors.ts';
import { type Delivery, Producer, type ProducerRecord } from '../../../client/producer.ts';
import { ErrorCode } from '../../../core/protocol/errors.ts';
import type { Mapping } from '../mapping.ts';
import { Reason } from '../protocol/reasons.ts';
import type { MqttSettings } from '../settings.ts';
import { nameOf } from './feed.ts';
import { originHeader, type Publication, VERSION_HEADER } from './message.ts';

/** Called once, when a write is durable or has failed. */
export type Done = (error?: Error) => void;

/** The reason code, if the cluster refused the record itself, so that sending it again would not help. */
export function refusalOf(error: unknown): number | undefined {
  if (hasCode(error, ErrorCode.INVALID_RECORD)) return Reason.payloadInvalid;
  if (hasCode(error, ErrorCode.TOPIC_AUTHORIZATION_FAILED)) return Reason.notAuthorized;
  return hasCode(error, ErrorCode.MESSAGE_TOO_LARGE) ? Reason.implementationSpecific : undefined;
}

export class Writer {
  readonly producer: Producer;
  private readonly mapping: Mapping;
  private readonly retainedTopic: string;

  constructor(cluster: Cluster, mapping: Mapping, { compression, retainedMessagesTopic }: MqttSettings) {
    this.producer = new Producer(cluster, { compression, lingerMs: 0, isolateRefusals: true });
    this.mapping = mapping;
    this.retainedTopic = retainedMessagesTopic;
  }

  recordOf({ topic: mqttTopic, payload, headers }: Publication): ProducerRecord {
    const { topic, key } = this.mapping.toKafka(mqttTopic);
    return { topic, key, value: payload, headers };
  }

  /** The copy that later subscribers get, or the tombstone that clears it. */
  retainedOf({ topic: key, payload, headers }: Publication, { topic }: ProducerRecord, at: Delivery): ProducerRecord {
    if (payload.length === 0) return { topic: this.retainedTopic, key };
    const origin = originHeader({ partition: nameOf({ topic, partition: at.partition }), offset: at.offset });
    return { topic: this.retainedTopic, key, value: payload, headers: [...headers, origin, VERSION_HEADER] };
  }

  async flush(): Promise<void> {
    await this.producer.flush();
    // What that wrote may have led to retained copies.
    await this.producer.flush();
  }

  /** A publish is retained only once its topic has accepted it. When this gives false, await `producer.drain()`. */
  publish(publication: Publication, done: Done): boolean {
    const record = this.recordOf(publication);
    if (!publication.retain) return this.producer.write(record, done);
    return this.producer.write(record, (error, delivery) => {
      if (error) done(error);
      else this.producer.send(this.retainedOf(publication, record, delivery)).then(() => done(), done);
    });
  }
}
