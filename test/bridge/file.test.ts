import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { loadBridgeFile } from '../../gateways/bridge/file/load.ts';
import { newAuthority } from '../rig/certificates.ts';
import { freePort } from '../rig/ports.ts';
import { run } from '../rig/process.ts';
import { tempDir } from '../rig/temp.ts';
import { WADI } from '../rig/wadi.ts';

const dir = tempDir();
const file = join(dir.path, 'bridge.yaml');
afterAll(dir.remove);

function load(text: string, env = {}) {
  writeFileSync(file, text);
  return loadBridgeFile(file, env);
}

/** More attributes start on line 5. */
const receiver = (...lines: string[]) =>
  ['receivers:', '  - name: east', '    bootstrapAddressList: a, [::1]:9093', '    topicBindings: [{topicName: t}]']
    .concat(lines.map((line) => `    ${line}`))
    .join('\n');

const BASIC = ['authenticationScheme: basic', 'authenticationBasicUsername: me'];

test('fills in the defaults, however the file was saved and its names are spelled', () => {
  const [link] = load(
    `\uFEFF---\r\n${receiver('group_membership_type: STATIC').replaceAll('\n', '\r\n\r\n')}`,
  ).receivers;
  expect(link).toMatchObject({
    enabled: true,
    batchDelay: 500,
    groupMembershipType: 'static',
    groupPartitionSchemeList: ['range', 'roundrobin'],
    topicBindings: [{ enabled: true, initialOffset: 'end' }],
  });
  expect(link.connection?.brokers).toEqual([
    { host: 'a', port: 9092 },
    { host: '::1', port: 9093 },
  ]);
});

test('takes secrets from variables, and from files beside it', () => {
  writeFileSync(join(dir.path, 'password'), '\uFEFFfrom a file\r\n');
  const login = (source: string) =>
    load(receiver(...BASIC, `authenticationBasicPassword: ${source}`), { PASSWORD: '007' }).receivers[0].connection
      ?.login;
  expect(login('{env: PASSWORD}')).toEqual({ mechanism: 'PLAIN', username: 'me', password: '007' });
  expect(login('{file: password}')).toMatchObject({ password: 'from a file' });
  expect(load(receiver(...BASIC, 'enabled: false')).receivers[0].connection).toBeUndefined();
});

test('parts a client certificate from its key, and refuses a key that is not its own', () => {
  const authority = newAuthority(dir.path, 'CN=Authority');
  const { cert, key } = authority.issue('CN=bridge');
  const text = receiver('transportTlsEnabled: true', 'authenticationClientCertContent: {env: PEM}');
  expect(load(text, { PEM: key + cert }).receivers[0].connection?.tls).toMatchObject({
    certificate: expect.stringMatching(/^-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----\n$/),
    key: expect.stringContaining('BEGIN PRIVATE KEY'),
  });
  expect(() => load(text, { PEM: key + authority.cert })).toThrow('not that of its first certificate');
  expect(() => load(text, { PEM: cert })).toThrow('must hold the private key');
});

const KERBEROS = ['authenticationScheme: kerberos', 'authenticationKerberosKeytabContent: {env: SECRET}'];

test.for([
  ['', ':1:1: the file lists no receivers and no senders'],
  ['receivers:\n  - a: b\n c: hunter2', ':3:2: bad indentation'],
  [`${receiver()}\n---\nsenders: []`, ':6:1: a bridge file is one YAML document'],
  [receiver('batchDelay: 5s'), ":5:5: receivers[0].batchDelay must be a whole number from 0 to 300000, not '5s'"],
  [receiver('groupID: a', 'grupId: b'), ':6:5: receivers[0].grupId is not a field'],
  [receiver('groupPartitionSchemeList: range,cooperative-sticky'), 'cannot mix cooperative-sticky'],
  [receiver('groupKeepaliveTimeout: 3000'), ':2:5: receivers[0].groupKeepaliveInterval must be less than'],
  [receiver('metadataTopicExcludeList: a,^(b'), 'metadataTopicExcludeList[1] is wrong: error parsing regexp'],
  [receiver(...BASIC), ':2:5: receivers[0].authenticationBasicPassword is missing'],
  [
    receiver(...BASIC, 'authenticationBasicPassword: hunter2'),
    ':7:5: receivers[0].authenticationBasicPassword is a secret',
  ],
  [receiver(...BASIC, 'authenticationBasicPassword: {env: UNSET}'), 'the variable UNSET is not set'],
  [receiver('authenticationScramUsername: me'), 'needs authenticationScheme: scram'],
  [receiver('authenticationScheme: client-certificate'), 'transportTlsEnabled must be true'],
  [receiver(...KERBEROS, "authenticationKerberosUserPrincipalName: a'b@C"), 'expected a name such as'],
  [receiver(...KERBEROS, 'authenticationKerberosUserPrincipalName: a@C'), 'is neither a keytab nor the base64 of one'],
  [receiver('schemaRegistryUrl: http://registry'), 'needs --schema-registry'],
  [receiver('schemaRegistryUrl: http://me:hunter2@registry'), 'login apart from its URL'],
  [
    receiver().replace('t}', 't, localTopic: in/x}'),
    ":4:36: receivers[0].topicBindings[0].localTopic is wrong: at character 1: a topic's name cannot hold '/'",
  ],
  [receiver().replace('t}', 't}, {topicName: t}'), ':4:38: receivers[0].topicBindings[1].topicName repeats t'],
  [
    'senders: {name: a, bootstrapAddressList: b, transportCompressionLevel: 10, queueBindings: {queueName: q}}',
    'senders[0].transportCompressionLevel must be at most 9 for gzip',
  ],
])('refuses file %$, and shows no secret', ([text, message]) => {
  expect(() => load(text, { SECRET: 'hunter2' })).toThrow(message);
  expect(() => load(text, { SECRET: 'hunter2' })).not.toThrow('hunter2');
});

test('the command names every problem, says how to install librdkafka, and says when no bridge answers', async () => {
  const wadi = (...args: string[]) =>
    run(process.execPath, [WADI, 'bridge', ...args], { check: false, env: { NODE_PATH: '' } });
  const broken = join(dir.path, 'broken.yaml');
  writeFileSync(broken, receiver('batchDelay: x', 'enabled: y'));
  writeFileSync(file, receiver().replace('a, [::1]:9093', '127.0.0.1'));
  const url = `http://127.0.0.1:${await freePort()}`;
  expect(await Promise.all([wadi(broken), wadi(file), wadi('status', '--url', url)])).toMatchObject([
    { code: 1, stderr: expect.stringMatching(/^wadi: 2 problems\n.*broken.yaml:6:5: .*\n.*broken.yaml:5:5: /) },
    { code: 1, stderr: expect.stringContaining('npm install --save-prod @confluentinc/kafka-javascript') },
    { code: 1, stderr: expect.stringContaining(`cannot get a bridge's status from ${url}`) },
  ]);
});
