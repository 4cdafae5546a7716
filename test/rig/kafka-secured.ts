/** One Apache Kafka broker that takes every kind of authentication, with its KDC, token server and authority. */
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { newAuthority } from './certificates.ts';
import { type ProviderOptions, startIdentityProvider } from './identity-provider.ts';
import { type Properties, startKafka } from './kafka.ts';
import { REALM, startKdc } from './kerberos.ts';
import { tempDir } from './temp.ts';

/** Each account works under one mechanism only, so getting in shows which was used. */
export const ACCOUNTS = {
  plain: { username: 'plain-user', password: 'plain-password-5f1c' },
  'sha-256': { username: 'scram-256-user', password: 'scram-password-82ad' },
  'sha-512': { username: 'scram-512-user', password: 'scram-password-c907' },
  oauth: { id: 'oauth-client', secret: 'oauth-secret-33be', scope: 'kafka' },
  kerberos: { service: 'kafka', principal: `bridge@${REALM}` },
};

/** Beside these, `bootstrap` is open. `MUTUAL` means that a client certificate is required. */
const LISTENERS = {
  TLS: 'SSL',
  MUTUAL: 'SSL',
  SASL: 'SASL_PLAINTEXT',
  SASL_TLS: 'SASL_SSL',
  SASL_MUTUAL: 'SASL_SSL',
} as const;
export type Listener = keyof typeof LISTENERS;

const SERVICE = `${ACCOUNTS.kerberos.service}/127.0.0.1`;
const SECURITY = 'org.apache.kafka.common.security';

function saslProperties(listener: string, keytab: string): Properties {
  const prefix = `listener.name.${listener.toLowerCase()}`;
  const { username, password } = ACCOUNTS.plain;
  const modules = {
    plain: `${SECURITY}.plain.PlainLoginModule required user_${username}="${password}"`,
    'scram-sha-256': `${SECURITY}.scram.ScramLoginModule required`,
    'scram-sha-512': `${SECURITY}.scram.ScramLoginModule required`,
    oauthbearer: `${SECURITY}.oauthbearer.OAuthBearerLoginModule required`,
    gssapi: `com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true isInitiator=false keyTab="${keytab}" principal="${SERVICE}@${REALM}"`,
  };
  return {
    ...Object.fromEntries(
      Object.entries(modules).map(([name, text]) => [`${prefix}.${name}.sasl.jaas.config`, `${text};`]),
    ),
    [`${prefix}.sasl.enabled.mechanisms`]: Object.keys(modules).join().toUpperCase(),
    [`${prefix}.oauthbearer.sasl.server.callback.handler.class`]: `${SECURITY}.oauthbearer.OAuthBearerValidatorCallbackHandler`,
  };
}

export interface SecuredOptions extends Pick<ProviderOptions, 'lifetimeSeconds'> {
  properties?: Properties;
}

export async function startSecuredKafka({ lifetimeSeconds, properties }: SecuredOptions = {}) {
  const dir = tempDir();
  const authority = newAuthority(dir.path);
  const server = authority.issue('CN=localhost');
  const [kdc, provider] = await Promise.all([
    startKdc([SERVICE, ACCOUNTS.kerberos.principal]),
    startIdentityProvider({ tls: server, grant: ACCOUNTS.oauth, lifetimeSeconds }),
  ]);
  const keysUrl = pathToFileURL(join(dir.path, 'keys.json'));
  await writeFile(keysUrl, JSON.stringify({ keys: provider.keys }));

  const kafka = await startKafka({
    listeners: LISTENERS,
    properties: {
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.key': server.key,
      'ssl.keystore.certificate.chain': server.cert.replaceAll('\r', ''),
      'ssl.truststore.type': 'PEM',
      'ssl.truststore.location': authority.certFile,
      'listener.name.mutual.ssl.client.auth': 'required',
      'listener.name.sasl_mutual.ssl.client.auth': 'required',
      'sasl.kerberos.service.name': ACCOUNTS.kerberos.service,
      'sasl.oauthbearer.jwks.endpoint.url': keysUrl.href,
      'sasl.oauthbearer.expected.issuer': provider.env.OAUTH_ISSUER,
      'sasl.oauthbearer.expected.audience': provider.env.OAUTH_AUDIENCE,
      ...saslProperties('SASL', kdc.keytab(SERVICE)),
      ...saslProperties('SASL_TLS', kdc.keytab(SERVICE)),
      ...saslProperties('SASL_MUTUAL', kdc.keytab(SERVICE)),
      ...properties,
    },
    formatArgs: (['sha-256', 'sha-512'] as const).flatMap((hash) => {
      const { username, password } = ACCOUNTS[hash];
      return ['--add-scram', `SCRAM-${hash.toUpperCase()}=[name=${username},password=${password}]`];
    }),
    jvmArgs: [
      `-Djava.security.krb5.conf=${kdc.configFile}`,
      `-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=${keysUrl.href}`,
    ],
  });
  return {
    ...kafka,
    addresses: kafka.brokers[0].addresses as Record<Listener, string>,
    /** Signed the certificates of the broker and the token server, and the broker trusts it for clients'. */
    authority,
    tokenUrl: provider.tokenUrl,
    keytab: kdc.keytab(ACCOUNTS.kerberos.principal),
    kerberosEnv: kdc.clientEnv,
    async stop() {
      provider.stop();
      await Promise.all([kafka.stop(), kdc.stop()]);
      dir.remove();
    },
  };
}
export type SecuredKafka = Awaited<ReturnType<typeof startSecuredKafka>>;
