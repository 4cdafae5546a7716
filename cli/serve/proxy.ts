import { hostname } from 'node:os';
import { jsonLog } from '../../core/logging.ts';
import { type Address, formatAddress, isLoopback } from '../../core/protocol/address.ts';
import { RegistrySource } from '../../core/registry/source.ts';
import { startProxy } from '../../gateways/proxy/proxy.ts';
import { schemaCheck } from '../../gateways/proxy/schema-check.ts';
import type { BatchCheck } from '../../gateways/proxy/screen.ts';
import { clientConfig } from '../connect/cluster.ts';
import { openRegistry } from '../connect/registry.ts';
import { isRegistry, openSchemaFiles } from '../connect/schemas.ts';
import { UsageError } from '../flags/parsers.ts';
import type { SchemaFlags } from '../flags/schemas.ts';
import { serveUntilSignal } from './until-signal.ts';

interface ProxyFlags extends SchemaFlags {
  originUrl?: string;
  listenerUrl: Address;
  advertisedListenerUrl?: Address;
  allowUnauthenticated?: boolean;
}

async function checkOf(url: string, flags: SchemaFlags): Promise<BatchCheck> {
  if (!isRegistry(url)) return schemaCheck(await openSchemaFiles(url));
  const registry = openRegistry(url, flags);
  return schemaCheck(new RegistrySource(registry), registry);
}

export async function proxy(flags: ProxyFlags): Promise<void> {
  const { originUrl: broker = flags.broker, listenerUrl: listener, schemaRegistry } = flags;
  if (!broker && !flags.commandConfig) throw new UsageError('give --origin-url, the cluster to stand in front of');
  if (!isLoopback(listener.host) && !flags.allowUnauthenticated) {
    throw new UsageError(
      `whoever reaches ${formatAddress(listener)} would reach the origin: add --allow-unauthenticated to permit that`,
    );
  }
  const wildcard = listener.host === '0.0.0.0' || listener.host === '::';
  const advertised = flags.advertisedListenerUrl ?? (wildcard ? { ...listener, host: hostname() } : undefined);
  const check = schemaRegistry ? await checkOf(schemaRegistry, flags) : undefined;
  const origin = await clientConfig({ ...flags, broker });
  const { address, brokers, close } = await startProxy({
    origin,
    listener,
    advertised,
    check,
    log: jsonLog({ logLevel: 'info' }),
  });
  const lines = [...brokers].map(([id, exposed]) => `\n  broker ${id} at ${formatAddress(exposed)}`);
  await serveUntilSignal(`Wadi's proxy serves Kafka on ${formatAddress(address)}${lines.join('')}`, async () =>
    close(),
  );
}
