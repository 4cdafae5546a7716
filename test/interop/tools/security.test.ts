/** The commands against an Apache Kafka that wants TLS, a client certificate and SASL. */
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { clientConfig } from '../../../cli/connect/cluster.ts';
import { Connection } from '../../../client/connection.ts';
import { Metadata } from '../../../core/protocol/messages/metadata.ts';
import { bind } from '../../../shim/listener.ts';
import { type Kafka, propertiesText, startKafka } from '../../rig/kafka.ts';
import { run } from '../../rig/process.ts';
import { tempDir } from '../../rig/temp.ts';
import { until } from '../../rig/until.ts';
import { output, startProxy, wadi } from '../../tools/command.ts';

const { path: cwd, remove } = tempDir();
const MODULES = 'org.apache.kafka.common.security';
const SECRET = 'store-secret';
const TLS = '--tls-ca cert.pem --tls-cert cert.pem --tls-key key.pem';
let kafka: Kafka;

function shell(line: string) {
  const [command, ...args] = line.split(' ');
  return run(command, args, { cwd });
}

function token(subject: string): string {
  const nowSeconds = Math.floor(Date.now() / 1000);
  const parts = [{ alg: 'none' }, { sub: subject, iat: nowSeconds - 60, exp: nowSeconds + 3600 }];
  return `${parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.`;
}

beforeAll(async () => {
  await shell(
    'openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=wadi -addext subjectAltName=IP:127.0.0.1',
  );
  await shell(`openssl pkcs8 -topk8 -in key.pem -out locked.pem -passout pass:${SECRET}`);
  await shell(`openssl pkcs12 -export -in cert.pem -inkey key.pem -out key.p12 -passout pass:${SECRET}`);
  await Promise.all([
    ...['jks', 'pkcs12'].map((type) =>
      shell(
        `keytool -importcert -noprompt -file cert.pem -keystore trust.${type} -storetype ${type} -storepass ${SECRET}`,
      ),
    ),
    shell(
      `keytool -importkeystore -srckeystore key.p12 -srcstorepass ${SECRET} -destkeystore key.jks -deststoretype jks -deststorepass ${SECRET}`,
    ),
  ]);
  writeFileSync(join(cwd, 'passphrase'), `${SECRET}\r\n`);
  const scram = `${MODULES}.scram.ScramLoginModule required;`;
  const listener = {
    'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER',
    'plain.sasl.jaas.config': `${MODULES}.plain.PlainLoginModule required user_admin="admin-secret";`,
    'scram-sha-256.sasl.jaas.config': scram,
    'scram-sha-512.sasl.jaas.config': scram,
    'scram-sha-512.connections.max.reauth.ms': 4000,
    'oauthbearer.sasl.jaas.config': `${MODULES}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
    'ssl.client.auth': 'required',
    'ssl.keystore.location': join(cwd, 'key.jks'),
    'ssl.keystore.password': SECRET,
    'ssl.truststore.location': join(cwd, 'trust.jks'),
    'ssl.truststore.password': SECRET,
  };
  const properties = Object.fromEntries(
    Object.entries(listener).map(([key, value]) => [`listener.name.client.${key}`, value]),
  );
  kafka = await startKafka({ protocol: 'SASL_SSL', properties });
});
afterAll(async () => {
  await kafka?.stop();
  remove();
});

function tool(words: string, env: Record<string, string> = {}, input?: string) {
  return wadi(words, { cwd, input, env: { WADI_BROKER: kafka.bootstrap, ...env } });
}

function asAdmin(words: string, input?: string) {
  return tool(`${words} ${TLS} --sasl-mechanism plain --username admin`, { WADI_PASSWORD: 'admin-secret' }, input);
}

test.each(['256', '512'])('a user is created, logs in by SCRAM-SHA-%s and is deleted', async (bits) => {
  const name = `al-${bits}`;
  const logIn = (password: string) =>
    tool(`topic list ${TLS} --sasl-mechanism scram-sha-${bits} --username ${name}`, { WADI_PASSWORD: password });
  expect(await asAdmin(`user create ${name} --mechanism scram${bits}`, 'pä ss,=\n')).toMatchObject({ code: 0 });
  await until('the log-in', async () => (await logIn('pä ss,=')).code === 0);
  expect(await logIn('wrong')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('SASL_AUTHENTICATION_FAILED'),
  });
  const credentials = [{ mechanism: `SCRAM-SHA-${bits}`, iterations: 8192 }];
  expect(JSON.parse((await asAdmin('user list --json')).stdout)).toContainEqual({ name, credentials });
  expect(await asAdmin(`user delete ${name}`)).toMatchObject({ code: 0 });
  await until('the refusal', async () => (await logIn('pä ss,=')).code === 1);
});

const pem = (name: string) => readFileSync(join(cwd, name), 'utf8').replaceAll('\n', ' ');
const stores = (trust: string, key: string) => ({
  'ssl.truststore.location': trust,
  'ssl.truststore.password': SECRET,
  'ssl.keystore.location': key,
  'ssl.keystore.password': SECRET,
});

test.each([
  ['JKS', () => stores('trust.jks', 'key.jks')],
  ['PKCS12', () => stores('trust.pkcs12', 'key.p12')],
  [
    'inline PEM',
    () => ({
      'ssl.truststore.certificates': pem('cert.pem'),
      'ssl.keystore.certificate.chain': pem('cert.pem'),
      'ssl.keystore.key': pem('key.pem'),
    }),
  ],
  [
    'librdkafka',
    () => ({
      'ssl.ca.location': 'cert.pem',
      'ssl.certificate.location': 'cert.pem',
      'ssl.key.location': 'locked.pem',
      'ssl.key.password': SECRET,
    }),
  ],
])('a client.properties with %s settings connects', async (name, settings) => {
  const file = name.replace(' ', '-');
  const jaas = `${MODULES}.plain.PlainLoginModule required username="admin" password="admin-secret";`;
  writeFileSync(
    join(cwd, file),
    propertiesText({
      'security.protocol': 'SASL_SSL',
      'sasl.mechanism': 'PLAIN',
      'sasl.jaas.config': jaas,
      ...settings(),
    }),
  );
  expect(await tool(`explore --test --command-config ${file}`)).toEqual({
    code: 0,
    stdout: `Connected to ${kafka.bootstrap} over TLS by PLAIN.\n`,
    stderr: '',
  });
});

test('OAUTHBEARER takes a token as given, or from a token endpoint', async () => {
  const endpoint = createServer(({ headers }, response) => {
    const known = headers.authorization === `Basic ${btoa('app:app-secret')}`;
    response.end(JSON.stringify(known ? { access_token: token('app') } : { error: 'invalid_client' }));
  });
  onTestFinished(() => void endpoint.close());
  const { port } = await bind(endpoint, { host: '127.0.0.1', port: 0 });
  const properties = {
    'sasl.mechanism': 'OAUTHBEARER',
    'sasl.oauthbearer.token.endpoint.url': `http://127.0.0.1:${port}/token`,
    'sasl.jaas.config': `${MODULES}.oauthbearer.OAuthBearerLoginModule required clientId="app" clientSecret="app-secret";`,
  };
  writeFileSync(join(cwd, 'oauth'), propertiesText(properties));
  expect(await tool(`topic list ${TLS} --command-config oauth`)).toMatchObject({ code: 0, stderr: '' });
  expect(await tool(`topic list ${TLS}`, { WADI_TOKEN: token('al') })).toMatchObject({ code: 0, stderr: '' });
  expect(await tool(`topic list ${TLS}`, { WADI_TOKEN: 'a.b.' })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('invalid_token'),
  });
});

test.each([
  ['topic list', 'does it require TLS?'],
  ['topic list --security-protocol ssl', 'self-signed certificate'],
  ['topic list --tls-ca cert.pem', /certificate|closed|reset/],
  [`topic list ${TLS}`, 'does it require SASL?'],
  ['topic list --tls-cert cert.pem --tls-key locked.pem', 'is the passphrase right?'],
  [
    'topic list --insecure-skip-verify --tls-cert cert.pem --tls-key locked.pem --tls-key-passphrase-file passphrase',
    'does it require SASL?',
  ],
])('`%s` fails with its cause', async (words, cause) => {
  const { code, stderr } = await tool(words);
  expect(stderr).toMatch(cause);
  expect([code, stderr.trimEnd().split('\n').length]).toEqual([1, 1]);
});

test('a connection outlives its SASL session, with requests pipelined', async () => {
  await asAdmin('user create stayer secret');
  const [tlsCa, tlsKey] = [join(cwd, 'cert.pem'), join(cwd, 'key.pem')];
  const config = await clientConfig(
    { broker: kafka.bootstrap, tlsCa, tlsCert: tlsCa, tlsKey, username: 'stayer' },
    { 'sasl.password': 'secret' },
  );
  const connection = await until('the log-in', () => Connection.open(kafka, config));
  onTestFinished(() => connection.close());
  const endMs = Date.now() + 4500;
  await until('the session to have ended', async () => {
    await Promise.allSettled([1, 2, 3].map(() => connection.request(Metadata, { topics: [] })));
    return Date.now() > endMs;
  });
  expect((await connection.request(Metadata, { topics: [] })).brokers).toHaveLength(1);
});

test('the proxy logs in for its clients', async () => {
  writeFileSync(join(cwd, 'admin'), 'admin-secret\n');
  const flags = `${TLS} --password-file admin`.replace(/\S+\.pem|admin/g, (name) => join(cwd, name)).split(' ');
  const { child, bootstrap } = await startProxy(
    kafka.bootstrap,
    ...flags,
    '--sasl-mechanism',
    'plain',
    '--username',
    'admin',
  );
  onTestFinished(async () => void (await child.stop()));
  await output(`cat produce lent --broker ${bootstrap}`, { input: '{"value": "hello"}' });
  expect(await output(`cat consume lent --broker ${bootstrap}`)).toBe('[{"key":null,"value":"hello"}]\n');
});
