import type { Side, SideName, TopicSchemas } from '../../../core/schemas/model.ts';
import type { ToolFlags } from '../../flags/client.ts';
import type { SchemaFlags } from '../../flags/schemas.ts';

export type Format = 'json' | 'text' | 'base64';

export interface FormatFlags extends ToolFlags, SchemaFlags {
  format: Format;
  keyFormat?: Format;
}

/** How keys and how values pass between JSON and bytes. */
export type Formats = Record<SideName, Format | Side>;

/** A schema takes the place of `json`, for the sides that it declares. */
export async function formatsOf(topic: string, flags: FormatFlags): Promise<Formats> {
  const { format, keyFormat = format, schemaRegistry } = flags;
  const schemas: TopicSchemas = schemaRegistry
    ? await (await (await import('../../connect/schemas.ts')).openSchemas(schemaRegistry, flags)).forTopic(topic)
    : {};
  return {
    key: (keyFormat === 'json' && schemas.key) || keyFormat,
    value: (format === 'json' && schemas.value) || format,
  };
}
