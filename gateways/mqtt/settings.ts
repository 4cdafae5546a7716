/** The variables are Waterstream's, spelling included, so that its users keep their configuration. */
import { LOG_SETTINGS } from '../../core/logging.ts';
import type { SettingList, ValuesOf } from '../../core/setting.ts';
import { boolean, integer, oneOf } from '../../core/values.ts';

const port = { argument: 'port', parse: integer(0, 65_535) } as const;
const host = { argument: 'host', default: '127.0.0.1', parse: String } as const;
const file = { argument: 'file', parse: String } as const;
const topic = { argument: 'topic', parse: (text: string): string => text.trim() } as const;
const outcome = { argument: 'outcome', default: 'DENY', parse: oneOf('ALLOW', 'DENY') } as const;
const list = {
  argument: 'list',
  parse: (text: string): string[] => text.split(',').flatMap((item) => item.trim() || []),
} as const;

export const MQTT_SETTINGS = {
  host: { ...host, variable: 'MQTT_HOST', description: 'the address to listen on' },
  port: { ...port, variable: 'MQTT_PORT', default: '1883', description: 'for TCP or TLS' },
  wsPort: { ...port, variable: 'MQTT_WS_PORT', description: 'for WebSocket, which is off without it' },
  allowUnauthenticated: {
    variable: 'MQTT_ALLOW_UNAUTHENTICATED',
    description: 'listen beyond loopback without --authentication-required',
    parse: boolean,
  },
  maxMessageSize: {
    variable: 'MQTT_MAX_MESSAGE_SIZE',
    description: 'the largest packet that a client may send',
    argument: 'bytes',
    default: '8092',
    parse: integer(64, 268_435_455),
  },
  maxInFlightMessages: {
    variable: 'MQTT_MAX_IN_FLIGHT_MESSAGES',
    description: 'unfinished QoS 1 and 2 exchanges with one client, each way',
    argument: 'count',
    default: '10',
    parse: integer(1, 10_000),
  },
  maxQueuedMessages: {
    variable: 'MAX_QUEUED_INCOMMING_MESSAGES',
    description: 'publishes of one client that may await their write before it is no longer read',
    argument: 'count',
    default: '1000',
    parse: integer(1),
  },
  disconnectOnUnreadableSession: {
    variable: 'MQTT_DISCONNECT_IF_FAILED_TO_RETRIEVE_SESSION',
    description: 'false starts afresh when a stored session cannot be read',
    argument: 'boolean',
    default: 'true',
    parse: boolean,
  },
  messagesTopic: {
    ...topic,
    variable: 'KAFKA_MESSAGES_DEFAULT_TOPIC',
    default: 'mqtt_messages',
    description: 'takes the publishes that no pattern or prefix does',
  },
  patterns: { ...list, variable: 'KAFKA_MESSAGES_TOPICS_PATTERNS', description: 'kafkaTopic:filter pairs' },
  prefixes: { ...list, variable: 'KAFKA_MESSAGES_TOPICS_PREFIXES', description: 'kafkaTopic:prefix pairs' },
  fallbackTopic: {
    ...topic,
    variable: 'KAFKA_MQTT_FALLBACK_TOPIC',
    description: 'the MQTT topic of records whose key names none',
  },
  retainedMessagesTopic: { ...topic, default: 'mqtt_retained_messages', description: 'holds retained messages' },
  sessionTopic: { ...topic, default: 'mqtt_sessions', description: 'holds persistent sessions' },
  connectionTopic: { ...topic, default: 'mqtt_connections', description: 'tells gateways of each other' },
  compression: {
    variable: 'KAFKA_COMPRESSION_TYPE',
    description: 'none, gzip, snappy, lz4 or zstd',
    argument: 'codec',
    default: 'none',
    parse: oneOf('none', 'gzip', 'snappy', 'lz4', 'zstd'),
  },
  sslEnabled: { description: 'serve TLS, on both ports', parse: boolean },
  cert: { ...file, variable: 'SSL_CERT_PATH', description: "the gateway's PEM certificate chain" },
  key: { ...file, variable: 'SSL_KEY_PATH', description: 'its PEM key' },
  clientCa: { ...list, variable: 'SSL_ADDITIONAL_CA_CERTS_PATH', description: 'PEM files that vouch for clients' },
  authenticationRequired: { description: 'refuse anonymous clients', parse: boolean },
  passwordAuthentication: {
    variable: 'AUTHENTICATION_METHOD_PLAIN_USERS_FILE_ENABLED',
    description: 'check passwords against --users-file',
    parse: boolean,
  },
  usersFile: { ...file, variable: 'USERS_FILE_PATH', description: 'lines of name=password' },
  certificateAuthentication: {
    variable: 'AUTHENTICATION_METHOD_CLIENT_SSL_CERT_ENABLED',
    description: 'accept client certificates',
    parse: boolean,
  },
  requireClientIdEqualsCn: {
    variable: 'SSL_REQUIRE_CLIENT_ID_EQUALS_CN',
    description: "a certificate's CN must be the client id",
    parse: boolean,
  },
  acceptedIssuers: {
    ...list,
    variable: 'SSL_CLIENT_AUTHENTICATION_ACCEPTED_ISSUERS_CNS',
    description: 'the CNs of the issuers of client certificates (default: any)',
  },
  authorizationRules: { argument: 'csv', description: 'rules that come before those of the file', parse: String },
  authorizationRulesPath: { ...file, description: 'CSV rules: Topic,Action,Condition,Outcome' },
  authorizationPublishDefaultOutcome: { ...outcome, description: 'when there are rules and none matches' },
  authorizationSubscribeDefaultOutcome: { ...outcome, description: 'the same, for subscriptions' },
  monitoringHost: { ...host, description: 'the address that serves metrics, with no log-in' },
  monitoringPort: { ...port, default: '1884', description: 'its port' },
  monitoringMetricsEndpoint: { argument: 'path', default: '/metrics', description: 'their path', parse: String },
  bridges: { ...file, variable: 'MQTT_BRIDGES_CONFIG_FILE', description: 'HOCON: bridges to other MQTT brokers' },
  ...LOG_SETTINGS,
} as const satisfies SettingList;

export type MqttSettings = ValuesOf<typeof MQTT_SETTINGS>;
