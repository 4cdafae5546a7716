/** From flags and a Kafka `client.properties` to a client. Flags win over the file. */
import { getProperties } from 'properties-file';
import { Cluster } from '../../client/cluster.ts';
import { type Address, type ClientConfig, parseAddress } from '../../client/config.ts';
import { readSecret, readText } from '../../core/text-file.ts';
import type { ClientFlags } from '../flags/client.ts';
import { list, UsageError, usage } from '../flags/parsers.ts';

/** Keys are in lower case. */
export type Properties = Readonly<Record<string, string | undefined>>;

const DEFAULT_BROKER = 'tcp://127.0.0.1:9092';
const PROTOCOLS = ['plaintext', 'ssl', 'sasl_plaintext', 'sasl_ssl'];
const SCHEMES = ['tcp', 'tls', ...PROTOCOLS];

/** Spaces or quotes around a value are nearly always an accident, except in a password. */
function normalized(properties: Record<string, string | undefined>): Properties {
  const entries = Object.entries(properties).flatMap(([key, value]) => {
    return value === undefined
      ? []
      : [[key.toLowerCase(), /password$/i.test(key) ? value : value.trim().replace(/^"(.*)"$/s, '$1')]];
  });
  return Object.fromEntries(entries);
}

function tlsFlags(flags: ClientFlags): Properties {
  return normalized({
    'ssl.ca.location': flags.tlsCa,
    'ssl.certificate.location': flags.tlsCert,
    'ssl.key.location': flags.tlsKey,
    'ssl.key.password': flags.tlsKeyPassphraseFile && readSecret(flags.tlsKeyPassphraseFile),
    'enable.ssl.certificate.verification': flags.insecureSkipVerify ? 'false' : undefined,
  });
}

function servers(text: string): { brokers: Address[]; schemes: string[] } {
  const urls = list(text);
  const schemes = urls.flatMap((url) => /^(\w+):\/\//.exec(url)?.[1].toLowerCase() ?? []);
  const unknown = schemes.find((scheme) => !SCHEMES.includes(scheme));
  if (unknown) throw new UsageError(`a broker's address starts with tcp:// or tls://, not ${unknown}://`);
  if (urls.length === 0) throw new UsageError('the list of brokers is empty');
  return { brokers: usage(() => urls.map(parseAddress)), schemes };
}

function protocolOf(name: string | undefined): string | undefined {
  if (name === undefined || PROTOCOLS.includes(name.toLowerCase())) return name?.toLowerCase();
  throw new UsageError(`the security protocol '${name}' is not one of ${PROTOCOLS.join(', ')}`);
}

function timeoutOf(properties: Properties): number | undefined {
  const key = ['default.api.timeout.ms', 'request.timeout.ms'].find((name) => properties[name]);
  if (key && !/^\d{1,9}$/.test(properties[key] ?? ''))
    throw new Error(`${key} is '${properties[key]}', not milliseconds`);
  return key ? Number(properties[key]) : undefined;
}

function fileOf({ commandConfig, broker }: ClientFlags): Properties {
  if (!commandConfig) return {};
  const properties = getProperties(readText(commandConfig));
  // As a failed `terraform output > file` leaves it. The command would go to the default broker instead.
  if (!broker && Object.keys(properties).length === 0) throw new Error(`${commandConfig} sets nothing`);
  return normalized(properties);
}

/** The servers that the flags or their file name, if any. */
export function namedServers(flags: ClientFlags): string | undefined {
  return flags.broker ?? fileOf(flags)['bootstrap.servers'];
}

/** `base` holds properties from elsewhere, which both the flags and the file override. */
export async function clientConfig(flags: ClientFlags, base: Record<string, string> = {}): Promise<ClientConfig> {
  const tlsByFlag = tlsFlags(flags);
  const properties = { ...normalized(base), ...fileOf(flags), ...tlsByFlag };
  const { brokers, schemes } = servers(
    flags.broker ?? properties['bootstrap.servers'] ?? (process.env.ADVERTISED_LISTENER_URL || DEFAULT_BROKER),
  );
  const protocol = protocolOf(flags.securityProtocol ?? properties['security.protocol']);
  /** Whatever asks for a protection gets it: nothing falls back to going without. */
  const wants = (word: 'ssl' | 'sasl', byFlag: unknown): boolean => {
    if (protocol?.includes(word)) return true;
    const asked = Boolean(byFlag) || schemes.some((scheme) => scheme.replace('tls', 'ssl').includes(word));
    if (asked && flags.securityProtocol) {
      throw new UsageError(
        `--security-protocol ${protocol} rules out the ${word.toUpperCase()} that other flags ask for`,
      );
    }
    return asked || (!protocol && Object.keys(properties).some((key) => key.startsWith(`${word}.`)));
  };
  const tls = wants('ssl', Object.keys(tlsByFlag).length > 0);
  const sasl = wants(
    'sasl',
    flags.saslMechanism ?? flags.username ?? flags.passwordFile ?? flags.tokenFile ?? process.env.WADI_TOKEN,
  );
  return {
    brokers,
    clientId: flags.clientId ?? properties['client.id'],
    timeoutMs: flags.timeout ?? timeoutOf(properties),
    tls: tls ? await (await import('./tls.ts')).tlsOptions(properties) : undefined,
    sasl: sasl ? await (await import('./sasl.ts')).saslOptions(flags, properties) : undefined,
  };
}

/** Connects, at once or not at all, and closes when the work is over. */
export async function withCluster<T>(
  flags: ClientFlags,
  work: (cluster: Cluster) => Promise<T>,
  base?: Record<string, string>,
): Promise<T> {
  const cluster = new Cluster(await clientConfig(flags, base));
  try {
    await cluster.refresh([]);
    return await work(cluster);
  } finally {
    cluster.close();
  }
}
