import { Cluster } from '../../../client/cluster.ts';
import { formatAddress } from '../../../client/config.ts';
import { clientConfig } from '../../connect/cluster.ts';
import type { ToolFlags } from '../../flags/client.ts';
import type { SchemaFlags } from '../../flags/schemas.ts';
import { plural, present, table, withProgress } from '../../output.ts';
import { publicAddress } from './network.ts';
import { type Described, describeSchemas, type Finder, openFinder, type SchemaAspect } from './schemas.ts';

interface ExploreFlags extends ToolFlags, SchemaFlags {
  topics?: string[];
  test?: boolean;
  allowInternalNetwork: boolean;
}

interface Topic extends Described {
  name: string;
  partitions: number;
  internal: boolean;
  partitionKey?: { name: string; basis: 'name-match' };
}

interface Catalogue {
  clusterId: string | null;
  /** How many topics matched, of which at most `MAX_TOPICS` are listed. */
  matched: number;
  truncated: boolean;
  aspects: Record<'records' | 'keySubjects' | 'offsets' | 'schemas', { asked: boolean; readable?: boolean }>;
  topics: Topic[];
}

const MAX_TOPICS = 5000;

/** A guess from a naming convention, never something that was declared. */
function partitionKeyOf(topic: string): Topic['partitionKey'] {
  const name = /\.by-([^.]+)\.v\d+$/.exec(topic)?.[1];
  return name === undefined ? undefined : { name, basis: 'name-match' };
}

async function catalogue(cluster: Cluster, prefixes: readonly string[], find?: Finder): Promise<Catalogue> {
  const { clusterId, topics: all } = await cluster.refresh(null);
  const matched = all
    .map(({ name, partitions, isInternal }) => ({
      name: name ?? '',
      partitions: partitions.length,
      internal: isInternal,
    }))
    .filter(({ name }) => prefixes.length === 0 || prefixes.some((prefix) => name.startsWith(prefix)))
    .sort((left, right) => (left.name < right.name ? -1 : 1));
  const names = matched.slice(0, MAX_TOPICS).map(({ name }) => name);
  let done = 0;
  const described = await withProgress(
    () => `${done} of ${plural(names.length, 'schema')}`,
    () => describeSchemas(names, find, () => done++),
  );
  const unasked = { asked: false };
  const schemas = find ? { asked: true, readable: described.every(({ schema }) => schema.readable) } : unasked;
  return {
    clusterId,
    matched: matched.length,
    truncated: matched.length > names.length,
    aspects: { records: unasked, keySubjects: unasked, offsets: unasked, schemas },
    topics: names.map((name, index) => ({
      ...matched[index],
      partitionKey: partitionKeyOf(name),
      ...described[index],
    })),
  };
}

function schemaText({ asked, readable, present, format, version, error }: SchemaAspect): string {
  if (!asked) return 'registry not asked';
  if (!readable) return `schema unreadable: ${error}`;
  return present ? `${format} schema${version === undefined ? '' : `, version ${version}`}` : 'no schema';
}

function topicLines({ name, partitions, partitionKey, schema, columns }: Topic): string[] {
  const key = partitionKey ? `, by ${partitionKey.name} (from its name)` : '';
  const rows = columns.map(({ name, type, nullable, allowedValues, description }) => {
    const notes = [description?.replace(/\s+/g, ' '), allowedValues && `One of ${allowedValues.join(', ')}.`];
    return [
      name,
      type.length > 60 ? `${type.slice(0, 59)}…` : type,
      nullable ? 'yes' : 'no',
      notes.filter(Boolean).join(' '),
    ];
  });
  const details =
    rows.length > 0
      ? [...table(['COLUMN', 'TYPE', 'NULLABLE', 'DESCRIPTION'], rows).map((line) => `  ${line}`), '']
      : [];
  return [`${name}: ${plural(partitions, 'partition')}${key}; ${schemaText(schema)}`, ...details];
}

function catalogueLines({ topics, matched, truncated }: Catalogue): string[] {
  const count = truncated
    ? `The first ${topics.length} of ${matched} topics; narrow them with --topics.`
    : `${plural(matched, 'topic')}.`;
  return ['', ...topics.flatMap(topicLines), `${count} No records, key subjects or offsets were requested.`];
}

export async function explore(flags: ExploreFlags): Promise<void> {
  const resolve = flags.allowInternalNetwork ? undefined : publicAddress;
  const config = { ...(await clientConfig(flags)), resolve };
  const find = flags.schemaRegistry && !flags.test ? await openFinder(flags.schemaRegistry, flags, resolve) : undefined;
  const cluster = new Cluster(config);
  try {
    const server = formatAddress((await cluster.connect()).address);
    const connection = { server, tls: config.tls !== undefined, saslMechanism: config.sasl?.mechanism ?? null };
    const found = flags.test ? undefined : await catalogue(cluster, flags.topics ?? [], find);
    present(flags, { connection, ...found }, () => [
      `Connected to ${server}${config.tls ? ' over TLS' : ''}${config.sasl ? ` by ${config.sasl.mechanism}` : ''}.`,
      ...(found ? catalogueLines(found) : []),
    ]);
    const unreadable = found?.topics.filter(({ schema }) => schema.readable === false).length;
    if (unreadable) throw new Error(`the catalogue is incomplete: ${plural(unreadable, 'schema')} could not be read`);
  } finally {
    cluster.close();
  }
}
