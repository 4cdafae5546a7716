/** Reads a connection's secrets, and checks that its attributes make sense together. */
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { resolve } from 'node:path';
import { clientCredentialsGrant, type Grant } from '../../../client/oauth.ts';
import { messageOf } from '../../../core/host.ts';
import type { Address } from '../../../core/protocol/address.ts';
import { RemoteRegistry } from '../../../core/registry/remote.ts';
import { readBytes } from '../../../core/text-file.ts';
import type { ConnectionAttributes } from './attributes.ts';
import { type Source, type Surroundings, textOf } from './sources.ts';

export type Login =
  | { mechanism: 'PLAIN' | 'SCRAM-SHA-256' | 'SCRAM-SHA-512'; username: string; password: string }
  | { mechanism: 'OAUTHBEARER'; clientId: string; grant(): Promise<Grant> }
  /** The keytab is a path, or the bytes themselves. */
  | { mechanism: 'GSSAPI'; service: string; principal: string; keytab: string | Buffer };

export interface RemoteConnection {
  brokers: Address[];
  /** All in PEM. */
  tls?: { ca?: string; certificate?: string; key?: string };
  login?: Login;
  registry?: RemoteRegistry;
}

type Name = keyof ConnectionAttributes;
type SourceName = { [Key in Name]-?: NonNullable<ConnectionAttributes[Key]> extends Source ? Key : never }[Name];

/** What is wrong with one attribute. */
export class AttributeError extends Error {
  readonly attribute: string;

  constructor(attribute: Name, message: string) {
    super(message);
    this.attribute = attribute;
  }
}

const PREFIXES = { basic: 'Basic', scram: 'Scram', 'oauth-client': 'OauthClient', kerberos: 'Kerberos' };
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;
/** It goes on a command line for `kinit`, in single quotes. */
const PRINCIPAL = /^\w[\w./$-]*@[\w.-]+$/;
const KEYTAB_MAGIC = 5;

function certificatesIn(pem: string): X509Certificate[] {
  const found = pem.match(CERTIFICATE);
  if (!found) throw new Error('it holds no PEM certificate');
  return found.map((one) => new X509Certificate(one));
}

function identityIn(pem: string, passphrase: string | undefined): { certificate: string; key: string } {
  const chain = certificatesIn(pem);
  if (!pem.includes('PRIVATE KEY-----')) throw new Error('it must hold the private key as well as the certificate');
  let key: ReturnType<typeof createPrivateKey>;
  try {
    key = createPrivateKey({ key: pem, passphrase: passphrase ?? '' });
  } catch {
    throw new Error('its private key cannot be read: is authenticationClientCertPassword right?');
  }
  if (!chain[0].checkPrivateKey(key)) throw new Error('its private key is not that of its first certificate');
  return { certificate: chain.join(''), key: String(key.export({ type: 'pkcs8', format: 'pem' })) };
}

class Reader {
  private readonly given: ConnectionAttributes;
  private readonly surroundings: Surroundings;

  constructor(given: ConnectionAttributes, surroundings: Surroundings) {
    this.given = given;
    this.surroundings = surroundings;
  }

  /** A log-in that would be left unused is a mistake, and would go on to connect without it. */
  refuseUnused(): void {
    for (const [scheme, prefix] of Object.entries(PREFIXES)) {
      const unused = Object.entries(this.given).find(
        ([name, value]) => name.startsWith(`authentication${prefix}`) && typeof value === 'object',
      );
      if (unused && scheme !== this.given.authenticationScheme) {
        throw new AttributeError(unused[0] as Name, `needs authenticationScheme: ${scheme}`);
      }
    }
  }

  tls(): RemoteConnection['tls'] {
    const { transportTlsEnabled, authenticationScheme, authenticationClientCertContent } = this.given;
    const hasIdentity = authenticationScheme === 'client-certificate' || authenticationClientCertContent;
    if (!transportTlsEnabled) {
      if (!hasIdentity && !this.given.transportTlsCaContent) return undefined;
      throw new AttributeError('transportTlsEnabled', 'must be true for certificates to be used');
    }
    const passphrase = this.optional('authenticationClientCertPassword');
    return {
      ca: this.given.transportTlsCaContent && this.read('transportTlsCaContent', (pem) => certificatesIn(pem).join('')),
      ...(hasIdentity && this.read('authenticationClientCertContent', (pem) => identityIn(pem, passphrase))),
    };
  }

  login(): Login | undefined {
    switch (this.given.authenticationScheme) {
      case 'basic':
        return {
          mechanism: 'PLAIN',
          username: this.text('authenticationBasicUsername'),
          password: this.text('authenticationBasicPassword'),
        };
      case 'scram':
        return {
          mechanism: this.given.authenticationScramHash === 'sha-256' ? 'SCRAM-SHA-256' : 'SCRAM-SHA-512',
          username: this.text('authenticationScramUsername'),
          password: this.text('authenticationScramPassword'),
        };
      case 'oauth-client':
        return this.oauth();
      case 'kerberos':
        return this.kerberos();
      default:
        return undefined;
    }
  }

  registry(): RemoteRegistry | undefined {
    const username = this.optional('schemaRegistryUsername');
    const password = this.optional('schemaRegistryPassword');
    if (!this.given.schemaRegistryUrl && !username && !password) return undefined;
    return this.read('schemaRegistryUrl', (url) => new RemoteRegistry({ url, username, password }));
  }

  private oauth(): Login {
    const clientId = this.text('authenticationOauthClientId');
    const clientSecret = this.text('authenticationOauthClientSecret');
    const scope = this.optional('authenticationOauthClientScope');
    const grant = this.read('authenticationOauthClientTokenEndpoint', (tokenEndpoint) =>
      clientCredentialsGrant({ tokenEndpoint, clientId, clientSecret, scope }),
    );
    return { mechanism: 'OAUTHBEARER', clientId, grant };
  }

  private kerberos(): Login {
    const principal = this.read('authenticationKerberosUserPrincipalName', (name) => {
      if (PRINCIPAL.test(name)) return name;
      throw new Error('expected a name such as bridge@EXAMPLE.COM');
    });
    const service = this.optional('authenticationKerberosServiceName') ?? 'kafka';
    return { mechanism: 'GSSAPI', service, principal, keytab: this.keytab() };
  }

  /** A file may hold the keytab itself, or its base64. */
  private keytab(): string | Buffer {
    const { authenticationKerberosKeytabContent: content, authenticationKerberosKeytabFileName: fileName } = this.given;
    const file = content ? content.from === 'file' && content.name : fileName;
    const name = content || !fileName ? 'authenticationKerberosKeytabContent' : 'authenticationKerberosKeytabFileName';
    const path = file && resolve(this.surroundings.folder, file);
    const bytes = path
      ? blame(name, () => readBytes(path))
      : Buffer.from(this.text('authenticationKerberosKeytabContent'));
    if (path && bytes[0] === KEYTAB_MAGIC) return path;
    const decoded = Buffer.from(bytes.toString(), 'base64');
    if (decoded[0] === KEYTAB_MAGIC) return decoded;
    throw new AttributeError(name, 'is neither a keytab nor the base64 of one');
  }

  private read<Value>(name: SourceName, interpret: (text: string) => Value): Value {
    const source = this.given[name];
    if (!source) throw new AttributeError(name, 'is missing');
    return blame(name, () => interpret(textOf(source, this.surroundings)));
  }

  private text(name: SourceName): string {
    return this.read(name, String);
  }

  private optional(name: SourceName): string | undefined {
    return this.given[name]?.name ? this.text(name) : undefined;
  }
}

function blame<Value>(name: Name, work: () => Value): Value {
  try {
    return work();
  } catch (error) {
    throw new AttributeError(name, `is wrong: ${messageOf(error)}`);
  }
}

/** Throws `AttributeError`. */
export function readConnection(given: ConnectionAttributes, surroundings: Surroundings): RemoteConnection {
  const reader = new Reader(given, surroundings);
  reader.refuseUnused();
  return { brokers: given.bootstrapAddressList, tls: reader.tls(), login: reader.login(), registry: reader.registry() };
}
