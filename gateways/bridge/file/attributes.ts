/** The attributes of a bridge file, by the names of Solace's Kafka bridging, each checked on its own. */
import { RE2JS } from 're2js';
import { z } from 'zod';
import type { PartitionOffset } from '../../../client/partitions.ts';
import { messageOf } from '../../../core/host.ts';
import { parseAddress } from '../../../core/protocol/address.ts';
import { checkTopicName } from '../../../core/topics/topics.ts';
import { fields, flag, integer, listOf, oneOf, text, word } from '../../../resources/fields.ts';
import { compileKey, compileText, type KeyExpression } from '../expression/compile.ts';
import type { Direction } from '../expression/functions.ts';
import { secret, sourced } from './sources.ts';

/** A topic's name, or a regular expression for names. */
export interface TopicPattern {
  text: string;
  isRegex: boolean;
  matches(topic: string): boolean;
}

const MAX_BYTES = 100_000_000;
const CODECS = ['gzip', 'snappy', 'lz4', 'zstd'] as const;

/** Text that `read` turns into a value, or throws at. */
function readBy<Value>(read: (text: string) => Value, input: z.ZodType<string> = text): z.ZodType<Value> {
  return input.transform((value, context) => {
    try {
      return read(value);
    } catch (error) {
      context.addIssue(`is wrong: ${messageOf(error)}`);
      return z.NEVER;
    }
  });
}

function topicName(name: string): string {
  checkTopicName(name);
  return name;
}

function topicPattern(text: string): TopicPattern {
  if (!text.startsWith('^')) return { text: topicName(text), isRegex: false, matches: (topic) => topic === text };
  const regex = RE2JS.compile(text);
  return { text, isRegex: true, matches: (topic) => regex.matcher(topic).find() };
}

/** A YAML list, or items between commas, in which two commas stand for one. */
function commaList<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  const split = (list: string): string[] =>
    (list.match(/(?:,,|[^,])+/g) ?? []).flatMap((one) => one.replaceAll(',,', ',').trim() || []);
  return z.preprocess((value) => (typeof value === 'string' ? split(value) : value), listOf(item));
}

function strayInTopic(fixed: string): string | undefined {
  const [stray] = /[^\w.-]/u.exec(fixed) ?? [];
  return stray && `a topic's name cannot hold '${stray}', only ASCII letters, digits, '.', '_' and '-'`;
}

function recordPlace(text: string): PartitionOffset {
  const [, topic, partition, offset] = /^([\w.-]+):(\d{1,9}):(\d{1,15})$/.exec(text) ?? [];
  if (!topic) throw new Error('expected TOPIC:PARTITION:OFFSET');
  return { topic, partition: Number(partition), offset: Number(offset) };
}

/** An expression that only gives the record's own key counts as left out, so that the key's schema is carried too. */
function key(direction: Direction): z.ZodOptional<z.ZodType<KeyExpression | undefined>> {
  return readBy((source) => {
    const expression = compileKey(source, direction);
    return /^\$\{\s*(kafkaP|p)artitionKey\s*\(\s*\)\s*\}$/.test(source) ? undefined : expression;
  }).optional();
}

const enabled = flag.default(true);

const CONNECTION = {
  // It goes into the names of groups and transactions, between dots.
  name: text.refine((name) => /^[\w-]{1,100}$/.test(name), "must be 1 to 100 ASCII letters, digits, '_' and '-'"),
  enabled,
  bootstrapAddressList: commaList(readBy(parseAddress)).refine((list) => list.length > 0, 'is empty'),
  transportTlsEnabled: flag.default(false),
  transportTlsCaContent: sourced.optional(),
  authenticationScheme: oneOf(['none', 'basic', 'scram', 'client-certificate', 'oauth-client', 'kerberos']).default(
    'none',
  ),
  authenticationBasicUsername: sourced.optional(),
  authenticationBasicPassword: secret.optional(),
  authenticationScramUsername: sourced.optional(),
  authenticationScramPassword: secret.optional(),
  authenticationScramHash: oneOf(['sha-256', 'sha-512']).default('sha-512'),
  authenticationClientCertContent: secret.optional(),
  authenticationClientCertPassword: secret.optional(),
  authenticationOauthClientId: sourced.optional(),
  authenticationOauthClientSecret: secret.optional(),
  authenticationOauthClientScope: sourced.optional(),
  authenticationOauthClientTokenEndpoint: sourced.optional(),
  authenticationKerberosServiceName: sourced.optional(),
  authenticationKerberosUserPrincipalName: sourced.optional(),
  authenticationKerberosKeytabContent: secret.optional(),
  authenticationKerberosKeytabFileName: word.optional(),
  schemaRegistryUrl: sourced.optional(),
  schemaRegistryUsername: sourced.optional(),
  schemaRegistryPassword: secret.optional(),
  loopPreventionEnabled: flag.default(true),
};

const BINDING = {
  enabled,
  keySchemaEnabled: flag.optional(),
  valueSchemaEnabled: flag.default(true),
  skipRecordList: commaList(readBy(recordPlace)).default([]),
};

const topicBinding = fields({
  ...BINDING,
  topicName: readBy(topicPattern),
  /** Null when it is empty. */
  localTopic: readBy((source) => (source ? compileText(source, 'receiver', strayInTopic) : null)).optional(),
  localKey: key('receiver'),
  initialOffset: oneOf(['beginning', 'end']).default('end'),
  partitionScheme: oneOf(['source', 'consistent']).default('source'),
});

const receiver = fields({
  ...CONNECTION,
  batchDelay: integer(0, 300_000).default(500),
  batchMaxSize: integer(1, MAX_BYTES).default(1),
  groupId: text.optional(),
  groupKeepaliveInterval: integer(1, 3_600_000).default(3000),
  groupKeepaliveTimeout: integer(1, 3_600_000).default(45_000),
  groupMembershipType: oneOf(['dynamic', 'static']).default('dynamic'),
  groupPartitionSchemeList: commaList(oneOf(['range', 'roundrobin', 'cooperative-sticky']))
    .refine((list) => list.length > 0, 'is empty')
    .refine(
      (list) => list.length < 2 || !list.includes('cooperative-sticky'),
      'cannot mix cooperative-sticky with others',
    )
    .default(['range', 'roundrobin']),
  metadataTopicExcludeList: commaList(readBy(topicPattern)).default([]),
  metadataTopicRefreshInterval: integer(1000, 3_600_000).default(30_000),
  localCompressionType: oneOf(['none', ...CODECS]).default('none'),
  sourceHeaderEnabled: flag.default(true),
  topicBindings: listOf(topicBinding),
});

const queueBinding = fields({
  ...BINDING,
  queueName: readBy(topicName),
  remoteTopic: readBy((name) => name && topicName(name)).optional(),
  remoteKey: key('sender'),
  initialOffset: oneOf(['beginning', 'end']).default('beginning'),
  ackMode: oneOf(['none', 'one', 'all']).default('all'),
  partitionScheme: oneOf(['consistent', 'explicit', 'random', 'source']).default('consistent'),
  partitionConsistentHash: oneOf(['crc', 'murmur2', 'fnv1a']).default('crc'),
  partitionExplicitNumber: integer(0, 2 ** 31 - 1).default(0),
  partitionRandomFallbackEnabled: flag.default(true),
});

const sender = fields({
  ...CONNECTION,
  batchDelay: integer(0, 900_000).default(5),
  batchMaxMsgCount: integer(1, 1_000_000).default(10_000),
  batchMaxSize: integer(1, MAX_BYTES).default(1_000_000),
  idempotenceEnabled: flag.default(false),
  transportCompressionEnabled: flag.default(false),
  transportCompressionType: oneOf(CODECS).default('gzip'),
  transportCompressionLevel: integer(-1, 22).default(-1),
  queueBindings: listOf(queueBinding),
});

export const bridgeFile = fields({ receivers: listOf(receiver).default([]), senders: listOf(sender).default([]) });

export type ConnectionAttributes = z.output<z.ZodObject<typeof CONNECTION>>;
export type BindingAttributes = z.output<z.ZodObject<typeof BINDING>>;
export type ReceiverAttributes = z.output<typeof receiver>;
export type SenderAttributes = z.output<typeof sender>;
export type TopicBinding = z.output<typeof topicBinding>;
export type QueueBinding = z.output<typeof queueBinding>;
