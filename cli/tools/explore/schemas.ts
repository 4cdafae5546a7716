/** The declared schemas of topics' values, as columns. */
import pMap from 'p-map';
import { messageOf } from '../../../core/host.ts';
import { RegistryError } from '../../../core/registry/errors.ts';
import type { RemoteRegistry } from '../../../core/registry/remote.ts';
import { RegistrySource } from '../../../core/registry/source.ts';
import { type Field, type Format, InvalidSchemaError, type Schema } from '../../../core/schemas/model.ts';
import { openRegistry } from '../../connect/registry.ts';
import { isRegistry, openSchemaFiles } from '../../connect/schemas.ts';
import type { SchemaFlags } from '../../flags/schemas.ts';

export interface Column {
  name: string;
  /** As the schema spells it. */
  type: string;
  nullable: boolean;
  allowedValues?: readonly string[];
  description?: string;
}

/** `readable` and `present` are left out where they are not known. */
export interface SchemaAspect {
  asked: boolean;
  readable?: boolean;
  present?: boolean;
  format?: Format;
  subject?: string;
  version?: number;
  error?: string;
}

export interface Described {
  schema: SchemaAspect;
  columns: Column[];
}

type Found = { schema: Schema; subject?: string; version?: number } | undefined;
/** Finds one topic's value schema. */
export type Finder = (topic: string) => Promise<Found>;

const CONCURRENCY = 32;
/** After so many look-ups in a row that got no answer, the rest are not waited for. */
const MAX_UNANSWERED = 2 * CONCURRENCY;

function columnOf({ name, declared, nullable, type, doc }: Field): Column {
  const allowedValues = type.kind === 'enum' ? type.symbols : undefined;
  return { name, type: declared, nullable, allowedValues, description: doc };
}

function columnsOf({ root }: Schema): Column[] {
  if (root.type.kind !== 'record') return [{ ...columnOf(root), name: 'value' }];
  return root.type.fields.filter(({ rest }) => !rest).map(columnOf);
}

/** A listing of subjects would save requests, but it also hides those that this login may not read. */
function registryFinder(registry: RemoteRegistry): Finder {
  const source = new RegistrySource(registry);
  return async (topic) => {
    const subject = `${topic}-value`;
    const latest = await registry.latest(subject);
    if (!latest) return undefined;
    const schema =
      latest.id === undefined ? (await source.define(latest)).schema() : (await source.forId(latest.id, latest)).schema;
    return { schema, subject, version: latest.version };
  };
}

export async function openFinder(
  url: string,
  flags: SchemaFlags,
  resolve?: (host: string) => Promise<string>,
): Promise<Finder> {
  if (isRegistry(url)) {
    const { hostname } = new URL(openRegistry(url, {}).url);
    return registryFinder(openRegistry(url, flags, await resolve?.(hostname)));
  }
  const files = await openSchemaFiles(url);
  return async (topic) => (await files.forTopic(topic)).value;
}

/** One topic's failure is that topic's alone. */
export function describeSchemas(
  topics: readonly string[],
  find: Finder | undefined,
  onDone: () => void,
): Promise<Described[]> {
  let unanswered = 0;
  let lastError = '';
  const unreadable = (error: string): Described => ({ schema: { asked: true, readable: false, error }, columns: [] });
  const describe = async (topic: string): Promise<Described> => {
    if (!find) return { schema: { asked: false }, columns: [] };
    if (unanswered >= MAX_UNANSWERED) return unreadable(lastError);
    try {
      const found = await find(topic);
      unanswered = 0;
      if (!found) return { schema: { asked: true, readable: true, present: false }, columns: [] };
      const { schema, subject, version } = found;
      return {
        schema: { asked: true, readable: true, present: true, format: schema.format, subject, version },
        columns: columnsOf(schema),
      };
    } catch (error) {
      if (error instanceof RegistryError || error instanceof InvalidSchemaError) unanswered = 0;
      else [unanswered, lastError] = [unanswered + 1, messageOf(error)];
      return unreadable(messageOf(error));
    } finally {
      onDone();
    }
  };
  return pMap(topics, describe, { concurrency: CONCURRENCY });
}
