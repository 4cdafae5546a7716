/** The way in to the three formats. Each is loaded only when a schema needs it. */
import { Buffer } from 'node:buffer';
import { MAX_REFERENCES, MAX_SCHEMA_BYTES } from './limits.ts';
import { type Format, InvalidSchemaError, type Schema, type Side, shorten, type TopicSchemas } from './model.ts';

export interface Reference {
  /** An Avro type's full name, a Protobuf import's path or a JSON Schema's address. */
  readonly name: string;
  readonly text: string;
}

export interface SchemaText {
  readonly format: Format;
  /** For Protobuf, source text or a file descriptor in base64. */
  readonly text: string;
  /** All that the text needs, however indirectly, each after those that it needs itself. */
  readonly references?: readonly Reference[];
  /** Fetches an import or a `$ref` that is not among the references. */
  readonly load?: (name: string) => Promise<string | undefined>;
}

/** A parsed schema document. */
export interface Definition {
  /** The same for texts that differ only in layout. */
  canonical(): string;
  /** The same for texts that differ only in options, which code generators add and drop. */
  essence?(): string;
  /** The document as other tools are given it. Protobuf has a `serialized` form besides its source. */
  text(serialized: boolean): string;
  /** What the document describes; for Protobuf, the message at these indexes, or else the first. */
  schema(indexes?: readonly number[]): Schema;
  /** The key and value that it declares as a topic's schema file. */
  sides(): TopicSchemas;
  /** Why data written with another document of the same format might not be readable with this one. */
  problemsReading(writer: this): string[];
}

/** Gives the text of something that a schema refers to. */
export type Resolve = (name: string) => Promise<string | undefined>;

export async function define({ format, text, references = [], load }: SchemaText): Promise<Definition> {
  let sizeBytes = 0;
  let documents = 0;
  const admit = (document: string): string => {
    sizeBytes += Buffer.byteLength(document);
    if (sizeBytes > MAX_SCHEMA_BYTES) {
      throw new InvalidSchemaError(`the schema and its references are larger than ${MAX_SCHEMA_BYTES} bytes`);
    }
    if (documents++ > MAX_REFERENCES) throw new InvalidSchemaError(`more than ${MAX_REFERENCES} references`);
    return document.replace(/^\uFEFF/, '');
  };
  const main = admit(text);
  const given = new Map(references.map((reference) => [reference.name, admit(reference.text)]));
  const resolve: Resolve = async (name) => {
    if (given.has(name)) return given.get(name);
    const loaded = await load?.(name);
    return loaded === undefined ? undefined : admit(loaded);
  };
  switch (format) {
    case 'AVRO':
      return new (await import('./avro/definition.ts')).AvroDefinition(main, [...given.values()]);
    case 'JSON':
      return (await import('./json/definition.ts')).defineJson(main, resolve);
    case 'PROTOBUF':
      return (await import('./protobuf/definition.ts')).defineProtobuf(main, resolve);
    default:
      throw new InvalidSchemaError(`unknown schema type "${shorten(String(format))}"`);
  }
}

/** A side whose payloads have no prefix and one schema. */
export function bareSide(schema: Schema): Side {
  const framing = { schema, prefixBytes: 0 };
  return { schema, framing: () => framing, encode: (value) => schema.fromJson(value) };
}
