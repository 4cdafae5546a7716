/** From flags to a client of a Confluent-compatible registry. */
import { isIP, type LookupFunction } from 'node:net';
import { rootCertificates } from 'node:tls';
import { RemoteRegistry, type RemoteRegistryOptions } from '../../core/registry/remote.ts';
import { readSecret } from '../../core/text-file.ts';
import type { SchemaFlags } from '../flags/schemas.ts';
import { trusted } from './tls.ts';

type Fetch = NonNullable<RemoteRegistryOptions['fetch']>;

/** Much cheaper for each request than `fetch`. It also trusts `--tls-ca`, and may be held to one address. */
async function registryFetch(flags: SchemaFlags, address?: string): Promise<Fetch> {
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

/** With `address`, the registry's host name is not looked up again. Nothing is loaded until the first request. */
export function registryOptions(url: string, flags: SchemaFlags, address?: string): RemoteRegistryOptions {
  const { schemaRegistryUsername: username, schemaRegistryPasswordFile: file, timeout: timeoutMs } = flags;
  const password = file ? readSecret(file) : process.env.WADI_SCHEMA_REGISTRY_PASSWORD;
  let loading: Promise<Fetch> | undefined;
  const fetch: Fetch = async (to, init) => {
    loading ??= registryFetch(flags, address);
    return (await loading)(to, init);
  };
  return { url, username, password, timeoutMs, fetch };
}

export function openRegistry(url: string, flags: SchemaFlags, address?: string): RemoteRegistry {
  return new RemoteRegistry(registryOptions(url, flags, address));
}
