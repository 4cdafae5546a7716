/** Makes sense of a context's properties. */
import type { RemoteRegistryOptions } from '../../core/registry/remote.ts';
import { fields, flag, listOf, type Mapping, oneOf, parseOrThrow, pattern, text, word } from '../fields.ts';
import { configuredRules } from '../rules/rule.ts';
import { TRANSFORMATIONS, type Transformation } from '../rules/transformations.ts';
import { defaultValidations, VALIDATIONS, type Validation } from '../rules/validations.ts';
import { flatten } from './properties.ts';

/** A registry's `url`, and its `username` and `password` if it asks for them. */
export type RegistrySettings = RemoteRegistryOptions;

export interface Settings {
  /** Kafka client properties, only those that are set. */
  client: Record<string, string>;
  /** Whether a cluster that does not answer at first is tried until the timeout. */
  waitsForBrokers: boolean;
  registry: RegistrySettings;
  /** In the order in which they run. */
  transformations: Transformation[];
  validations: Validation[];
  /** Topics that are never deleted. */
  protectedTopics: RegExp[];
  /** Topic config keys that pass although Kafka does not have them. */
  ignoredConfigKeys: RegExp[];
  templateFolders: string[];
}

/** What `--options` sets. */
export interface OrphanOptions {
  /** Delete topics, and the ACLs of principals, that no resource declares. Default false. */
  deleteOrphans?: boolean;
  /** Return a declared topic's undeclared configs to their defaults. Default true. */
  configDeleteOrphans?: boolean;
  /** Remove a declared quota's undeclared limits. Default true. */
  limitsDeleteOrphans?: boolean;
}

const KAFKA = 'provider.kafka.config.';
const REGISTRY = 'provider.schemaregistry.config.';
const PROTECTED_TOPICS = [
  '_schemas',
  '_connect-offsets',
  '_connect-configs',
  '_connect-status',
  '__.*',
  '.*-changelog',
];

/** `--config-props` can only give a list as comma-separated text. */
function items(value: unknown): unknown {
  return typeof value === 'string' ? value.split(/\s*,\s*(?![^{]*\})/) : value;
}

/** Reads settings that are nested as in the HOCON file, or flat, with or without the leading `jikkou`. */
export function parseSettings(configuration: Mapping = {}): Settings {
  const all = flatten(configuration);
  const optionalText = (key: string): string | undefined => parseOrThrow(text.optional(), all[key], key);
  const patterns = (key: string, otherwise: string[]): RegExp[] =>
    parseOrThrow(listOf(pattern), items(all[key]) ?? otherwise, key).map(({ regex }) => regex);
  const client = Object.entries(all)
    .filter(([key]) => key.startsWith(`${KAFKA}client.`))
    .map(([key, value]) => [key.slice(`${KAFKA}client.`.length), String(value)]);
  const other = Object.keys(all).find((key) => /^provider\..*\.config\.client\.bootstrap\.servers$/.test(key));
  if (other && client.length === 0) throw new Error(`${other} is not read: name the Kafka provider 'kafka'`);
  const method = `${REGISTRY}authMethod`;
  const isBasic = parseOrThrow(oneOf(['none', 'basicauth']), all[method] || 'none', method) === 'basicauth';
  const wait = `${KAFKA}brokers.waitForEnabled`;
  const validations = configuredRules('validation', all.validations, VALIDATIONS);
  return {
    client: Object.fromEntries(client),
    waitsForBrokers: parseOrThrow(
      flag,
      all[wait] ?? (process.env.JIKKOU_KAFKA_BROKERS_WAIT_FOR_ENABLED || false),
      wait,
    ),
    registry: {
      url:
        optionalText(`${REGISTRY}url`) ?? (process.env.JIKKOU_DEFAULT_SCHEMA_REGISTRY_URL || 'http://localhost:8081'),
      username: isBasic ? optionalText(`${REGISTRY}basicAuthUser`) : undefined,
      password: isBasic ? optionalText(`${REGISTRY}basicAuthPassword`) : undefined,
    },
    transformations: configuredRules('transformation', all.transformations, TRANSFORMATIONS),
    validations: [
      ...defaultValidations().filter(({ name }) => !validations.some((one) => one.name === name)),
      ...validations,
    ],
    protectedTopics: patterns(`${KAFKA}topics.deletion.exclude`, PROTECTED_TOPICS),
    ignoredConfigKeys: patterns(`${KAFKA}topics.validation.ignoreConfigKeys`, []),
    templateFolders: parseOrThrow(listOf(word), items(all['jinja.resourceLocations']) ?? [], 'jinja.resourceLocations'),
  };
}

export function parseOrphanOptions(pairs: Record<string, string> = {}): OrphanOptions {
  const shape = {
    deleteOrphans: flag.optional(),
    configDeleteOrphans: flag.optional(),
    limitsDeleteOrphans: flag.optional(),
  };
  return parseOrThrow(fields(shape), pairs, '--options');
}
