/** Other clusters, reached through librdkafka. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Log } from '../../../core/host.ts';
import type { RemoteConnection } from '../file/connection.ts';
import type { BridgeFile } from '../file/load.ts';
import { type Binding, loadBinding } from './binding.ts';
import { requireReachable } from './client.ts';
import type { Remote, RemoteClient } from './ports.ts';
import { NativeSink } from './sink.ts';
import { NativeSource } from './source.ts';

/** Kerberos takes its tickets from a cache that the environment names. A private one leaves the user's own alone. */
function prepareKerberos(binding: Binding, keytab: string | Buffer): string {
  if (!binding.features.includes('sasl_gssapi')) {
    const build = 'BUILD_LIBRDKAFKA=0 npm install --save-prod --build-from-source @confluentinc/kafka-javascript';
    throw new Error(
      `this build of librdkafka has no Kerberos. Install one that has, with its headers, then run: ${build}`,
    );
  }
  const folder = mkdtempSync(join(tmpdir(), 'wadi-bridge-'));
  const path = typeof keytab === 'string' ? keytab : join(folder, 'keytab');
  if (path !== keytab) writeFileSync(path, keytab, { mode: 0o600 });
  // Not KRB5_CLIENT_KTNAME: with that, a failed kinit would end in a log-in as the keytab's first principal.
  process.env.WADI_BRIDGE_KEYTAB = path;
  process.env.KRB5_CLIENT_KTNAME = join(folder, 'none');
  process.env.KRB5CCNAME = `FILE:${join(folder, 'tickets')}`;
  return folder;
}

async function connected<Client extends RemoteClient & { connect(): Promise<void> }>(
  { brokers }: RemoteConnection,
  create: () => Client,
): Promise<Client> {
  await requireReachable(brokers);
  const client = create();
  try {
    await client.connect();
    return client;
  } catch (error) {
    await client.close();
    throw error;
  }
}

/** Throws if the binding is missing, or lacks what the file needs. */
export function librdkafka({ receivers, senders }: BridgeFile, log: Log): Remote {
  const binding = loadBinding();
  const logins = [...receivers, ...senders].map(({ connection }) => connection?.login);
  const kerberos = logins.find((login) => login?.mechanism === 'GSSAPI');
  const folder = kerberos && prepareKerberos(binding, kerberos.keytab);
  const logOf = (link: object): Log => {
    return (level, message, fields) => log(level, message, { ...link, ...fields });
  };
  return {
    source: (options) =>
      connected(
        options.connection,
        () => new NativeSource(binding, options, logOf({ receiver: options.receiver.name })),
      ),
    sink: (options) =>
      connected(options.connection, () => new NativeSink(binding, options, logOf({ sender: options.sender.name }))),
    close() {
      if (folder) rmSync(folder, { recursive: true, force: true });
    },
  };
}
