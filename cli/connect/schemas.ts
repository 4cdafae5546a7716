/** Where a client command finds topics' schemas: in a folder of files, or in a registry. */
import { RegistrySource } from '../../core/registry/source.ts';
import { SchemaFiles } from '../../core/schemas/files.ts';
import type { SchemaSource } from '../../core/schemas/model.ts';
import { openSchemaFolder } from '../../core/storage/open.ts';
import type { SchemaFlags } from '../flags/schemas.ts';
import { openRegistry } from './registry.ts';

export function isRegistry(url: string): boolean {
  return /^https?:\/\//i.test(url);
}

export async function openSchemaFiles(url: string): Promise<SchemaFiles> {
  return new SchemaFiles(await openSchemaFolder(url, process.env), { now: Date.now, log: () => {} });
}

export async function openSchemas(url: string, flags: SchemaFlags): Promise<SchemaSource> {
  return isRegistry(url) ? new RegistrySource(openRegistry(url, flags)) : openSchemaFiles(url);
}
