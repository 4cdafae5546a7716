/** Where a client command finds topics' schemas: in a folder of files, or in a registry. */
import { isIP, type LookupFunction } from 'node:net';
import { rootCertificates } from 'node:tls';
import { RemoteRegistry, type RemoteRegistryOptions } from '../../core/registry/remote.ts';
import { RegistrySource } from '../../core/registry/source.ts';
import { SchemaFiles } from '../../core/schemas/files.ts';
import type { SchemaSource } from '../../core/schemas/model.ts';
import { openSchemaFolder } from '../../core/storage/open.ts';
import { readSecret } from '../../core/text-file.ts';
import type { SchemaFlags } from '../flags/schemas.ts';
import { trusted } from './tls.ts';

export function isRegistry(url: string): boolean {
  return /^https?:\/\//i.test(url);
}

export async function openSchemaFiles(url: string): Promise<SchemaFiles> {
  return new SchemaFiles(await openSchemaFolder(url, process.env), { now: Date.now, log: () => {} });
}

/** Much cheaper for each request than `fetch`. It also trusts `--tls-ca`, and may be held to one address. */
async function registryFetch(flags: SchemaFlags, address?: string): Promise<RemoteRegistryOptions['fetch']> {
  const { Agent, request } = await import('undici');
  const extra = await trusted({ 'ssl.ca.location': flags.tlsCa });
  const lookup: LookupFunction = (_host, _options, done) => done(null, address ?? '', isIP(address ?? ''));
  const dispatcher = new Agent({
    connect: {
      ca: extra && [...rootCertificates, ...extra],
      rejectUnauthorized: !flags.insecureSkipVerify,
      ...(address ? { lookup, autoSelectFamily: false } : {}),
    },
  });
  return async (url, init) => {
    const { statusCode: status, body } = await request(url, { ...(init as object), dispatcher });
    return { status, body };
  };
}

/** With `address`, the registry's host name is not looked up again. */
export async function openRegistry(url: string, flags: SchemaFlags, address?: string): Promise<RemoteRegistry> {
  const { schemaRegistryUsername: username, schemaRegistryPasswordFile: file, timeout: timeoutMs } = flags;
  const password = file ? readSecret(file) : process.env.WADI_SCHEMA_REGISTRY_PASSWORD;
  return new RemoteRegistry({ url, username, password, timeoutMs, fetch: await registryFetch(flags, address) });
}

export async function openSchemas(url: string, flags: SchemaFlags): Promise<SchemaSource> {
  return isRegistry(url) ? new RegistrySource(await openRegistry(url, flags)) : openSchemaFiles(url);
}
