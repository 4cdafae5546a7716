/** What a function is configured by. */

import { LAKE_SETTINGS, lakeSettingsOf } from './lake/settings.ts';
import { LOG_SETTINGS } from './logging.ts';
import { SCHEMA_SETTINGS } from './schemas/settings.ts';
import { checkSecuritySettings, SECURITY_SETTINGS } from './security/settings.ts';
import { type Env, readValues, type SettingList, type ValuesOf } from './setting.ts';
import { FILE_SETTINGS } from './storage/settings.ts';
import { TELEMETRY_SETTINGS } from './telemetry/telemetry.ts';
import { MAX_TOPIC_PARTITIONS } from './topics/limits.ts';
import { boolean, duration, integer } from './values.ts';

export const SETTINGS = {
  storageEngine: {
    description: 'where the cluster is kept: file://, s3://, gs://, postgres://, sqlite:// or memory://',
    argument: 'url',
    default: 'file://./wadi-data',
    parse: String,
  },
  journal: {
    description: "a quicker store for the journal, such as dynamodb://table; the storage engine's own if not given",
    argument: 'url',
    parse: String,
  },
  clusterId: {
    description: 'the name of a new cluster (wadi if not given); an existing cluster must have it',
    argument: 'name',
    aliases: ['--kafka-cluster-id'],
    parse: String,
  },
  numPartitions: {
    description: 'partitions of a topic that is created without a number',
    argument: 'count',
    default: '1',
    parse: integer(1, MAX_TOPIC_PARTITIONS),
  },
  autoCreateTopicsEnable: {
    description: 'create a topic when a client asks for it',
    argument: 'true|false',
    default: 'true',
    parse: boolean,
  },
  groupInitialRebalanceDelay: {
    description: 'how long an empty group waits for more members',
    argument: 'duration',
    default: '3s',
    parse: duration,
  },
  offsetsRetention: {
    description: 'how long a group without members keeps its offsets',
    argument: 'duration',
    default: '7d',
    parse: duration,
  },
  producerIdExpiration: {
    description: "how long an idle producer's sequence numbers are kept",
    argument: 'duration',
    default: '1d',
    parse: duration,
  },
  mergeDelay: {
    description: 'how long records stay as they were produced before they are merged',
    argument: 'duration',
    default: '60s',
    parse: duration,
  },
  retentionCheckInterval: {
    description: 'the shortest time between two rounds of retention or compaction',
    argument: 'duration',
    default: '5m',
    parse: duration,
  },
  maintenanceConcurrency: {
    description: 'how many maintenance steps run at once; each takes up to 64 MB, or 128 MB on a bucket',
    argument: 'count',
    default: '4',
    parse: integer(1, 64),
  },
  lowMemory: {
    description: 'work in smaller steps and refuse the largest requests, to fit 128 MB; on in a Worker',
    argument: 'true|false',
    default: 'false',
    parse: boolean,
  },
  grace: {
    description: 'in a new cluster, how long replaced data is kept; clocks must agree within half of it',
    argument: 'duration',
    default: '10m',
    variable: 'DELETION_GRACE',
    parse: duration,
  },
  ...FILE_SETTINGS,
  ...LAKE_SETTINGS,
  ...SECURITY_SETTINGS,
  ...TELEMETRY_SETTINGS,
  ...LOG_SETTINGS,
  ...SCHEMA_SETTINGS,
} as const satisfies SettingList;

/** Durations are in milliseconds. */
export type Settings = ValuesOf<typeof SETTINGS>;

export function readSettings(env: Env): Settings {
  const settings = readValues(SETTINGS, env);
  lakeSettingsOf(settings);
  checkSecuritySettings(settings);
  return settings;
}
