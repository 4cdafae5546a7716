/** TLS settings, by the names that Java's and librdkafka's clients give them. */
import { type ConnectionOptions, createSecureContext } from 'node:tls';
import { messageOf } from '../../core/host.ts';
import { readBytes, readText } from '../../core/text-file.ts';
import type { Properties } from './cluster.ts';

interface StoreEntry {
  ca?: string;
  cert?: string;
  key?: string;
}

/** The entries of a JKS or PKCS12 store, as PEM. */
async function openStore(path: string, bytes: Buffer, password = '', keyPassword?: string): Promise<StoreEntry[]> {
  const { default: stores } = await import('jks-js');
  try {
    return Object.values(stores.toPem(bytes, password, keyPassword));
  } catch (error) {
    throw new Error(`cannot open ${path} as a PEM, JKS or PKCS12 store (is its password right?): ${messageOf(error)}`);
  }
}

function isPem(bytes: Buffer): boolean {
  return bytes.includes('-----BEGIN ');
}

/** In a properties file a PEM text has lost its line ends, which OpenSSL needs. */
function inline(pem: string | undefined): string | undefined {
  return pem?.replace(/\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*/g, '\n$1\n').replaceAll('\n\n', '\n');
}

/** The certificates to trust, as PEM, if any are named. */
export async function trusted(properties: Properties): Promise<string[] | undefined> {
  const path = properties['ssl.ca.location'] ?? properties['ssl.truststore.location'];
  const pem = inline(properties['ssl.ca.pem'] ?? properties['ssl.truststore.certificates']);
  if (!path) return pem ? [pem] : undefined;
  const bytes = readBytes(path);
  if (isPem(bytes)) return [readText(path)];
  const entries = await openStore(path, bytes, properties['ssl.truststore.password']);
  const certificates = entries.flatMap(({ ca, cert }) => ca ?? cert ?? []);
  if (certificates.length === 0) throw new Error(`${path} holds no certificate`);
  return certificates;
}

async function identity(properties: Properties): Promise<ConnectionOptions> {
  const passphrase = properties['ssl.key.password'];
  const path = properties['ssl.certificate.location'] ?? properties['ssl.keystore.location'];
  const keyPath = properties['ssl.key.location'];
  if (!path) {
    if (keyPath) throw new Error(`the client key ${keyPath} comes with no certificate`);
    const cert = inline(properties['ssl.certificate.pem'] ?? properties['ssl.keystore.certificate.chain']);
    return { cert, key: inline(properties['ssl.key.pem'] ?? properties['ssl.keystore.key']), passphrase };
  }
  const bytes = readBytes(path);
  if (isPem(bytes)) return { cert: bytes, key: keyPath ? readBytes(keyPath) : bytes, passphrase };
  const password = properties['ssl.keystore.password'];
  // PKCS12 is an ASN.1 sequence, which Node reads by itself.
  if (bytes[0] === 0x30) return { pfx: bytes, passphrase: password ?? passphrase };
  const entry = (await openStore(path, bytes, password, passphrase)).find(({ key }) => key);
  if (!entry) throw new Error(`${path} holds no private key`);
  return { cert: entry.cert, key: entry.key };
}

export async function tlsOptions(properties: Properties): Promise<ConnectionOptions> {
  const material = { ca: await trusted(properties), ...(await identity(properties)) };
  const anyName = /^(none)?$/i.test(properties['ssl.endpoint.identification.algorithm'] ?? 'https');
  try {
    createSecureContext(material);
  } catch (error) {
    throw new Error(`cannot use the client certificate and key (is the passphrase right?): ${messageOf(error)}`);
  }
  return {
    ...material,
    rejectUnauthorized: properties['enable.ssl.certificate.verification']?.toLowerCase() !== 'false',
    ...(anyName ? { checkServerIdentity: () => undefined } : {}),
  };
}
