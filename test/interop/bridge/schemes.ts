/** Each way for a bridge to get into the secured Kafka, and each way to be kept out. */
import { createPrivateKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import type { BridgeOptions } from '../../rig/bridge.ts';
import { newAuthority } from '../../rig/certificates.ts';
import { ACCOUNTS, type Listener, type SecuredKafka } from '../../rig/kafka-secured.ts';
import { tempDir } from '../../rig/temp.ts';

type Scheme = [listener: Listener, attributes: object];

const basic = (password = 'PLAIN_PASSWORD') => ({
  authenticationScheme: 'basic',
  authenticationBasicUsername: ACCOUNTS.plain.username,
  authenticationBasicPassword: { env: password },
});

const scram = (account: 'sha-256' | 'sha-512', hash?: string) => ({
  authenticationScheme: 'scram',
  authenticationScramUsername: ACCOUNTS[account].username,
  authenticationScramPassword: { file: account },
  ...(hash && { authenticationScramHash: hash }),
});

const certificate = (file: string) => ({
  authenticationScheme: 'client-certificate',
  authenticationClientCertContent: { file },
});

const oauth = (secret = 'OAUTH_SECRET') => ({
  authenticationScheme: 'oauth-client',
  authenticationOauthClientId: ACCOUNTS.oauth.id,
  authenticationOauthClientSecret: { env: secret },
  authenticationOauthClientScope: ACCOUNTS.oauth.scope,
  authenticationOauthClientTokenEndpoint: { env: 'TOKEN_URL' },
});

const kerberos = (keytab: object, principal = ACCOUNTS.kerberos.principal) => ({
  authenticationScheme: 'kerberos',
  authenticationKerberosServiceName: ACCOUNTS.kerberos.service,
  authenticationKerberosUserPrincipalName: principal,
  authenticationKerberosKeytabContent: keytab,
});

export const ADMITTED: Record<string, Scheme> = {
  tls: ['TLS', {}],
  basic: ['SASL', basic()],
  'scram-256': ['SASL', scram('sha-256', 'sha-256')],
  'scram-512': ['SASL_TLS', scram('sha-512')],
  certificate: ['MUTUAL', certificate('client.pem')],
  'locked-certificate': [
    'MUTUAL',
    { ...certificate('locked.pem'), authenticationClientCertPassword: { env: 'KEY_PASSWORD' } },
  ],
  'certificate-and-basic': ['SASL_MUTUAL', { ...certificate('client.pem'), ...basic() }],
  oauth: ['SASL_TLS', oauth()],
  kerberos: ['SASL', kerberos({ env: 'KEYTAB' })],
  'kerberos-over-tls': ['SASL_TLS', kerberos({ file: 'keytab' })],
};

export const KEPT_OUT: Record<string, Scheme> = {
  'untrusted-broker': ['TLS', { transportTlsCaContent: { file: 'other-ca.pem' } }],
  'wrong-password': ['SASL', basic('WRONG_SECRET')],
  'wrong-hash': ['SASL_TLS', scram('sha-256')],
  'no-certificate': ['MUTUAL', {}],
  'untrusted-certificate': ['MUTUAL', certificate('stranger.pem')],
  'wrong-client-secret': ['SASL_TLS', oauth('WRONG_SECRET')],
  'wrong-principal': ['SASL', kerberos({ env: 'KEYTAB' }, `other-${ACCOUNTS.kerberos.principal}`)],
};

/** A receiver's or sender's name and connection. */
export function linkTo(kafka: SecuredKafka, name: string, [listener, attributes]: Scheme): object {
  const tls = listener !== 'SASL' && { transportTlsEnabled: true, transportTlsCaContent: { file: 'ca.pem' } };
  return { name, bootstrapAddressList: kafka.addresses[listener], ...tls, ...attributes };
}

/** The variables and files that the schemes name, and the texts that a bridge must never show. */
export function credentials(kafka: SecuredKafka): { options(): BridgeOptions; secrets: string[] } {
  const dir = tempDir();
  const other = newAuthority(dir.path, 'CN=Another authority');
  const [client, stranger] = [kafka.authority, other].map((authority) => authority.issue('CN=bridge'));
  dir.remove();
  const keytab = readFileSync(kafka.keytab);
  const hidden = {
    PLAIN_PASSWORD: ACCOUNTS.plain.password,
    OAUTH_SECRET: ACCOUNTS.oauth.secret,
    KEY_PASSWORD: 'key-password-71d4',
    WRONG_SECRET: 'wrong-secret-0e6b',
    KEYTAB: keytab.toString('base64'),
  };
  const lock = { type: 'pkcs8', format: 'pem', cipher: 'aes-256-cbc', passphrase: hidden.KEY_PASSWORD } as const;
  const files = {
    'ca.pem': kafka.authority.cert,
    'other-ca.pem': other.cert,
    'client.pem': client.key + client.cert,
    'locked.pem': client.cert + createPrivateKey(client.key).export(lock),
    'stranger.pem': stranger.key + stranger.cert,
    'sha-256': `${ACCOUNTS['sha-256'].password}\n`,
    'sha-512': ACCOUNTS['sha-512'].password,
    keytab,
  };
  const env = { ...hidden, TOKEN_URL: kafka.tokenUrl, NODE_EXTRA_CA_CERTS: kafka.authority.certFile };
  return {
    options: () => ({ files, env: { ...env, ...kafka.kerberosEnv() } }),
    secrets: [
      ...Object.values(hidden),
      ACCOUNTS['sha-256'].password,
      ACCOUNTS['sha-512'].password,
      ...[client, stranger].map(({ key }) => key.split('\n')[5]),
      // How every token from the token server begins.
      Buffer.from('{"alg":"ES256",').toString('base64url'),
    ],
  };
}
