/** A registry as a source of schemas: it compiles what a lookup finds, and reads Confluent's wire formats. */
import { LRUCache } from 'lru-cache';
import { type Definition, define, type Reference } from '../schemas/compile.ts';
import { MAX_REFERENCES, MAX_SCHEMA_BYTES } from '../schemas/limits.ts';
import {
  type Framing,
  InvalidDataError,
  InvalidSchemaError,
  type SchemaSource,
  type Side,
  shorten,
  type TopicSchemas,
} from '../schemas/model.ts';
import type { Registered, RegistryLookup, SchemaBody } from './lookup.ts';
import { nameBytes, readMessageIndexes, readSchemaName, type SchemaName, withPrefix } from './wire.ts';

/** Of schema text. Compiled, it takes some ten times as much. */
const CACHE_BYTES = 2 * MAX_SCHEMA_BYTES;
const MIN_ENTRY_BYTES = 1024;
const MAX_FRAMINGS = 256;

interface Compiled {
  readonly id?: number;
  readonly definition: Definition;
  readonly sizeBytes: number;
  readonly hasIndexes: boolean;
  /** By the length of the prefix alone for the first message, and with the indexes for any other. */
  readonly framings: Map<number | string, Framing>;
  side?: Side;
}

export class RegistrySource implements SchemaSource {
  readonly lookup: RegistryLookup;
  private readonly compiled = new LRUCache<SchemaName, Compiled>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ sizeBytes }) => Math.max(sizeBytes, MIN_ENTRY_BYTES),
  });
  /** A record mostly has the schema of the one before it. */
  private last?: { name: SchemaName; compiled?: Compiled };

  constructor(lookup: RegistryLookup) {
    this.lookup = lookup;
  }

  /** By the subjects `<topic>-key` and `<topic>-value`. */
  async forTopic(topic: string): Promise<TopicSchemas> {
    const [key, value] = await Promise.all([this.forSubject(`${topic}-key`), this.forSubject(`${topic}-value`)]);
    return { key, value };
  }

  async forSubject(subject: string): Promise<Side | undefined> {
    const latest = await this.lookup.latest(subject);
    return latest?.id === undefined ? undefined : this.forId(latest.id, latest);
  }

  /** A side that encodes by one schema; for Protobuf, by its first message. */
  async forId(id: number, known?: Registered): Promise<Side> {
    const compiled = await this.load(id, known);
    const schema = compiled.definition.schema();
    compiled.side ??= {
      schema,
      framing: this.framing,
      encode: (value) => withPrefix(id, schema.fromJson(value), compiled.hasIndexes ? [0] : undefined),
    };
    return compiled.side;
  }

  /** Takes any schema in the registry, whatever its subject: `schemas/subjects.ts` narrows that for a topic. */
  readonly framing: Side['framing'] = (source, start, end, header) => {
    const name = header ? readSchemaName(header, 0, header.length) : readSchemaName(source, start, end);
    if (this.last?.name !== name || !this.last.compiled) this.last = { name, compiled: this.compiled.get(name) };
    const { compiled } = this.last;
    if (compiled) return framingOf(compiled, name, source, start, end, header);
    return this.load(name).then((loaded) => framingOf(loaded, name, source, start, end, header));
  };

  async definition(id: number): Promise<Definition> {
    return (await this.load(id)).definition;
  }

  /** Compiles a schema that need not be registered, though its references must be. */
  async define(body: SchemaBody): Promise<Definition> {
    return define({ ...body, references: await this.references(body) });
  }

  private async load(name: SchemaName, known?: Registered): Promise<Compiled> {
    const cached = this.compiled.get(name);
    if (cached) return cached;
    const found = known ?? (await (typeof name === 'number' ? this.lookup.byId(name) : this.lookup.byGuid(name)));
    if (!found) throw new InvalidDataError(`the registry has no schema ${name}`);
    const references = await this.references(found);
    const definition = await define({ ...found, references });
    const compiled = this.compiled.get(name) ?? {
      id: typeof name === 'number' ? name : found.id,
      definition,
      sizeBytes: references.reduce((sum, { text }) => sum + text.length, found.text.length),
      hasIndexes: found.format === 'PROTOBUF',
      framings: new Map(),
    };
    this.compiled.set(name, compiled);
    return compiled;
  }

  /** Depth first, so that each comes after those that it needs. */
  private async references(root: SchemaBody): Promise<Reference[]> {
    const seen = new Set<string>();
    const ordered: Reference[] = [];
    const visit = async ({ references }: SchemaBody): Promise<void> => {
      for (const { name, subject, version } of references) {
        if (seen.has(name)) continue;
        if (seen.add(name).size > MAX_REFERENCES)
          throw new InvalidSchemaError(`more than ${MAX_REFERENCES} references`);
        const found = await this.lookup.byVersion(subject, version);
        if (found?.format !== root.format) {
          const wanted = `${root.format} schema as version ${version} of ${shorten(subject)}`;
          throw new InvalidSchemaError(`the reference "${shorten(name)}" is not found: there is no ${wanted}`);
        }
        await visit(found);
        ordered.push({ name, text: found.text });
      }
    };
    await visit(root);
    return ordered;
  }
}

function framingOf(
  { id, definition, hasIndexes, framings }: Compiled,
  name: SchemaName,
  source: Uint8Array,
  start: number,
  end: number,
  header?: Uint8Array,
): Framing {
  const bytes = header ?? source;
  const limit = header ? header.length : end;
  let at = (header ? 0 : start) + nameBytes(name);
  let indexes: number[] | undefined;
  if (hasIndexes && at < limit && bytes[at] === 0) at++;
  else if (hasIndexes) [indexes, at] = readMessageIndexes(bytes, at, limit);
  const prefixBytes = header ? 0 : at - start;
  const key = indexes ? `${prefixBytes} ${indexes}` : prefixBytes;
  let framing = framings.get(key);
  if (!framing) {
    try {
      framing = { schema: definition.schema(indexes), prefixBytes, id };
    } catch (error) {
      // A file of enums alone is a valid schema, so the fault is the record's.
      throw error instanceof InvalidSchemaError ? new InvalidDataError(error.message) : error;
    }
    if (framings.size < MAX_FRAMINGS) framings.set(key, framing);
  }
  return framing;
}
