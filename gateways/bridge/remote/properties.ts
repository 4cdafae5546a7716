/** The file's attributes as librdkafka's properties. */
import { formatAddress } from '../../../core/protocol/address.ts';
import type { Login, RemoteConnection } from '../file/connection.ts';
import type { Properties } from './binding.ts';
import type { SinkOptions, SourceOptions } from './ports.ts';

/** How far a receiver fetches ahead. Each record also takes some 300 bytes of librdkafka's own. */
const FETCH_BYTES = 2 * 1024 * 1024;
const FETCH_AHEAD_RECORDS = 5000;
const MAX_RECORD_BYTES = 1_000_000_000;
const MAX_PROPERTY = 2 ** 31 - 1;
/** librdkafka takes no higher level for any codec. */
const MAX_COMPRESSION_LEVEL = 12;
const TOKEN_LIFE_MS = 60_000;
const MAX_LINGER_MS = 900_000;
const MAX_BATCH_RECORDS = 1_000_000;

function loginProperties(login: Login): Properties {
  if (login.mechanism === 'OAUTHBEARER') {
    const refresh = async (): Promise<object> => {
      const { token, lifeMs } = await login.grant();
      return { tokenValue: token, lifetime: Date.now() + (lifeMs || TOKEN_LIFE_MS), principal: login.clientId };
    };
    return { oauthbearer_token_refresh_cb: refresh };
  }
  if (login.mechanism !== 'GSSAPI') return { 'sasl.username': login.username, 'sasl.password': login.password };
  return {
    'sasl.kerberos.service.name': login.service,
    'sasl.kerberos.principal': login.principal,
    'sasl.kerberos.kinit.cmd': `kinit -k -t "$WADI_BRIDGE_KEYTAB" '${login.principal}'`,
  };
}

function connectionProperties({ brokers, tls, login }: RemoteConnection, clientId: string): Properties {
  const properties = {
    'client.id': clientId,
    'bootstrap.servers': brokers.map(formatAddress).join(','),
    'security.protocol': `${login ? 'sasl_' : ''}${tls ? 'ssl' : 'plaintext'}`,
    'ssl.ca.pem': tls?.ca,
    'ssl.certificate.pem': tls?.certificate,
    'ssl.key.pem': tls?.key,
    'sasl.mechanisms': login?.mechanism,
    ...(login && loginProperties(login)),
    'socket.keepalive.enable': true,
    'socket.nagle.disable': true,
    'reconnect.backoff.max.ms': 2000,
    'statistics.interval.ms': 1000,
    'enable.metrics.push': false,
    'log.thread.name': false,
  };
  return Object.fromEntries(Object.entries(properties).filter(([, value]) => value !== undefined));
}

function consumerProperties({ receiver, connection, groupId }: SourceOptions): Properties {
  return {
    ...connectionProperties(connection, `wadi-bridge.rx.${receiver.name}`),
    'group.id': groupId,
    'enable.auto.commit': false,
    'enable.auto.offset.store': false,
    'topic.metadata.refresh.interval.ms': receiver.metadataTopicRefreshInterval,
  };
}

/** For the client that is in the group. */
export function memberProperties(options: SourceOptions): Properties {
  const { receiver, instanceId } = options;
  return {
    ...consumerProperties(options),
    ...(receiver.groupMembershipType === 'static' && { 'group.instance.id': `${instanceId}.${receiver.name}` }),
    'heartbeat.interval.ms': receiver.groupKeepaliveInterval,
    'session.timeout.ms': receiver.groupKeepaliveTimeout,
    'max.poll.interval.ms': Math.max(receiver.groupKeepaliveTimeout, 60_000),
    'partition.assignment.strategy': receiver.groupPartitionSchemeList.join(','),
  };
}

/** For the client that fetches. */
export function readerProperties(options: SourceOptions): Properties {
  const { batchDelay, batchMaxSize } = options.receiver;
  const fetchBytes = Math.max(FETCH_BYTES, batchMaxSize);
  return {
    ...consumerProperties(options),
    'isolation.level': 'read_committed',
    'check.crcs': true,
    'enable.partition.eof': true,
    'fetch.wait.max.ms': batchDelay,
    'socket.timeout.ms': Math.min(batchDelay + 60_000, 300_000),
    'fetch.min.bytes': batchMaxSize,
    'fetch.max.bytes': fetchBytes,
    'fetch.queue.backoff.ms': 5,
    'queued.max.messages.kbytes': FETCH_BYTES / 1024,
    'queued.min.messages': FETCH_AHEAD_RECORDS,
    'receive.message.max.bytes': MAX_RECORD_BYTES,
  };
}

/** Those of the client, and those of its topic. */
export function producerProperties({ sender, binding, connection }: SinkOptions): [Properties, Properties] {
  const client = {
    ...connectionProperties(connection, `wadi-bridge.tx.${sender.name}`),
    'enable.idempotence': sender.idempotenceEnabled,
    // The sender's rounds decide when a batch ends and bound the queue, and the cluster judges sizes.
    'linger.ms': MAX_LINGER_MS,
    'batch.num.messages': MAX_BATCH_RECORDS,
    'batch.size': MAX_RECORD_BYTES,
    'message.max.bytes': MAX_RECORD_BYTES,
    'queue.buffering.max.messages': 0,
    'queue.buffering.max.kbytes': MAX_PROPERTY,
    'delivery.report.only.error': true,
    'compression.codec': sender.transportCompressionEnabled ? sender.transportCompressionType : 'none',
  };
  const topic = {
    acks: { none: 0, one: 1, all: -1 }[binding.ackMode],
    'message.timeout.ms': 0,
    'compression.level': Math.min(sender.transportCompressionLevel, MAX_COMPRESSION_LEVEL),
  };
  return [client, topic];
}
