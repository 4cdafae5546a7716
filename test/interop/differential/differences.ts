/** The intended differences that replies show. Each has a row in docs/compatibility.md under the same name. */
import type { Delta } from './compare.ts';

export interface Exchange {
  api: string;
  version: number;
  /** It may have `known`, which is not sent: what the scenario knows of the state. */
  request: any;
  kafka: any;
  wadi: any;
}

export interface Difference {
  name: string;
  covers(delta: Delta, exchange: Exchange): unknown;
  /** Whether the brokers' states differ afterwards, which ends the scenario. */
  parts?(exchange: Exchange): boolean;
}

const HUNG_UP = 'ERROR_-2';
const text = (reply) => JSON.stringify(reply, (_, value) => (typeof value === 'bigint' ? 0 : value));
const always = () => true;

export const DIFFERENCES: Difference[] = [
  {
    name: 'Absent APIs',
    covers: ({ field, wadi }, { api }) => api === 'ApiVersions' && /^(apiKeys|\w+Features)$/.test(field) && !wadi,
  },
  {
    name: 'Older versions',
    covers: ({ field, kafka, wadi }, { api, version }) =>
      (field === 'apiKeys.minVersion' && wadi < kafka) || (api === 'Produce' && version < 3 && kafka === HUNG_UP),
    parts: ({ api }) => api === 'Produce',
  },
  { name: 'Features', covers: ({ field }) => /^(supportedFeatures(.minVersion)?|finalizedFeaturesEpoch)$/.test(field) },
  {
    name: 'Log directories',
    covers: ({ field, kafka, wadi }) =>
      /^results.(totalBytes|usableBytes)$/.test(field) || (field.endsWith('partitionSize') && +wadi < +kafka),
  },
  {
    name: 'Clear errors',
    covers: (_, { kafka, wadi }) => /errorCode":-[12]\b/i.test(text(kafka)) && !/errorCode":-[12]\b/i.test(text(wadi)),
    parts: always,
  },
  { name: 'Fetch sessions', covers: ({ field, wadi }) => field === 'sessionId' && wadi === 0 },
  {
    name: 'Internal topics',
    covers: ({ path, kafka, wadi }) =>
      path.endsWith('[__consumer_offsets].errorCode') && kafka === 'NONE' && wadi === 'INVALID_TOPIC_EXCEPTION',
  },
  {
    name: 'Greatest timestamp',
    covers: ({ path }, { api, request, kafka, wadi }) => {
      if (api !== 'ListOffsets') return false;
      const index = Number(/partitions\[(\d+)\]/.exec(path)?.[1]);
      const partitionIn = ({ topics }) => topics[0].partitions.find(({ partitionIndex }) => partitionIndex === index);
      const isDeleted = ({ offset }) => offset >= 0 && offset < request.known?.startOffsets[index];
      return partitionIn(request)?.timestamp === -3n && isDeleted(partitionIn(kafka)) && !isDeleted(partitionIn(wadi));
    },
  },
  {
    name: 'Refused batches',
    covers: ({ kafka, wadi }, { request }) =>
      request.known?.followsLower && kafka === 'OUT_OF_ORDER_SEQUENCE_NUMBER' && wadi === 'NONE',
    parts: always,
  },
  {
    name: 'Created on demand',
    covers: ({ kafka, wadi }, { api }) =>
      api === 'Metadata' && kafka === 'UNKNOWN_TOPIC_OR_PARTITION' && wadi === 'NONE',
  },
  {
    name: 'Dots and underscores',
    covers: ({ path, kafka }) => /c[._]d\].errorCode$/.test(path) && kafka === 'INVALID_TOPIC_EXCEPTION',
    parts: always,
  },
  {
    name: 'More topic settings',
    covers: ({ path, kafka, wadi }) =>
      /-(wadi.lake|message.format.version|remote.storage.enable)-/.test(path) &&
      kafka === 'INVALID_CONFIG' &&
      wadi === 'NONE',
  },
  { name: 'Producer details', covers: ({ field }) => /activeProducers.(lastTimestamp|coordinatorEpoch)$/.test(field) },
  {
    name: 'Retried batches',
    covers: ({ field, kafka, wadi }) => field.endsWith('logAppendTimeMs') && kafka !== '-1' && wadi === '-1',
  },
  {
    name: 'Every write is checked',
    covers: ({ wadi }, { api, request }) =>
      api === 'Produce' &&
      /^INVALID_(REQUEST|PRODUCER_ID_MAPPING)$/.test(wadi) &&
      /^$|absent$/.test(request.transactionalId),
    parts: always,
  },
  {
    name: 'Markers',
    covers: ({ wadi }, { api }) => api === 'WriteTxnMarkers' && wadi === 'INVALID_TXN_STATE',
    parts: always,
  },
  {
    name: 'Repeated static join',
    covers: ({ kafka, wadi }) => kafka === 'UNRELEASED_INSTANCE_ID' && wadi === 'NONE',
    parts: always,
  },
  {
    name: 'Patterns',
    covers: (_, { request, wadi }) => request.subscribedTopicRegex && wadi.errorCode === 0,
    parts: always,
  },
  { name: 'Settling members', covers: ({ field, wadi }) => field === 'heartbeatIntervalMs' && wadi === 1500 },
  {
    name: 'Broker settings',
    covers: ({ path, wadi }, { request }) =>
      request.resources?.[0]?.resourceType === 4 &&
      (wadi === 'INVALID_CONFIG' ||
        (path.endsWith('[num.io.threads]') && !wadi) ||
        (path.endsWith('readOnly') && wadi)),
  },
  {
    name: 'Wrong epochs end nothing',
    covers: ({ kafka, wadi }, { api, request }) =>
      api === 'InitProducerId' &&
      request.transactionTimeoutMs === 1000 &&
      kafka === 'NONE' &&
      wadi === 'PRODUCER_FENCED',
    parts: always,
  },
  {
    name: 'SyncGroup without a protocol',
    covers: ({ kafka }, { api, version, request }) =>
      api === 'SyncGroup' &&
      version >= 5 &&
      kafka === 'INCONSISTENT_GROUP_PROTOCOL' &&
      !(request.protocolType && request.protocolName),
  },
  { name: 'Faulty records', covers: ({ path, wadi }) => path.endsWith('recordErrors[1]') && !wadi },
  {
    name: 'Replicas',
    covers: ({ path, kafka }, { request }) =>
      /\[min.insync.replicas\].(configSource|synonyms)/.test(path) ||
      (kafka === 'INVALID_REPLICATION_FACTOR' && request.topics[0].replicationFactor > 1),
  },
  { name: 'Documentation', covers: ({ field, wadi }) => field.endsWith('.documentation') && wadi === null },
  {
    name: 'Group settings',
    covers: ({ path, wadi }) =>
      /configs\[(share|streams|errors\.deadletterqueue\.(copy|topic)|consumer\.assign)/.test(path) && !wadi,
  },
];
