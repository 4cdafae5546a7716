import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { clientConfig } from '../../cli/connect/cluster.ts';
import { freePort } from '../rig/ports.ts';
import { run } from '../rig/process.ts';
import { WADI } from '../rig/wadi.ts';
import { folder, output, SCHEMAS, wadi } from './command.ts';

afterEach(() => vi.unstubAllEnvs());

test('a wrong command line exits with 2, and a failure with 1 and one line', async () => {
  const port = await freePort();
  const [typo, flag, down] = await Promise.all([
    wadi('topci'),
    wadi('topic create t --partitions many'),
    wadi(`topic list --broker 127.0.0.1:${port}`),
  ]);
  expect(typo).toMatchObject({ code: 2, stderr: expect.stringContaining('Did you mean topic?') });
  expect(flag).toMatchObject({ code: 2, stderr: expect.stringContaining('Expected a whole number') });
  expect(down).toEqual({
    code: 1,
    stdout: '',
    stderr: `wadi: no bootstrap server answered: 127.0.0.1:${port}: connection refused\n`,
  });
});

test('flags beat variables, which beat .env, however it was saved', async () => {
  const dotEnv =
    '\uFEFFexport wadi_records = "3" # few\r\n\r\nAT=.\r\nNOTE="two\r\nlong lines"\r\nSCHEMA_REGISTRY=file://$\u007BAT}\r\nWADI_SEED=\r\n';
  const cwd = folder({ ...SCHEMAS, '.env': dotEnv });
  const count = async (flags: string, env = {}) =>
    (await output(`generator trips-json --dry-run${flags}`, { cwd, env })).split('\n').length - 1;
  const counts = [count(''), count('', { WADI_RECORDS: '2' }), count(' --records 1', { WADI_RECORDS: '2' })];
  expect(await Promise.all(counts)).toEqual([3, 2, 1]);
});

test('a line of .env that sets nothing is named', async () => {
  const cwd = folder({ '.env': '# storage\nSTORAGE_ENGINE s3://bucket\n' });
  expect(await wadi('cat produce t --dry-run', { cwd })).toMatchObject({
    code: 1,
    stderr: 'wadi: .env, line 2: expected NAME=value\n',
  });
});

test('a variable can switch a flag off', async () => {
  const dry = (value: string) => wadi('cat produce t --dry-run', { env: { WADI_SILENT: value } });
  const [on, off, neither] = await Promise.all(['TRUE', 'false', 'maybe'].map(dry));
  expect([on.stdout, off.stdout]).toEqual(['', '0 messages would be produced to t.\n']);
  expect(neither).toMatchObject({ code: 2, stderr: expect.stringContaining("WADI_SILENT is 'maybe'") });
});

test('maintain makes no cluster out of a mistyped URL', async () => {
  const cwd = folder({});
  expect(await wadi('maintain --storage-engine file://./typo', { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('typo/ holds no cluster'),
  });
  expect(existsSync(join(cwd, 'typo/cluster.json'))).toBe(false);
});

test('a closed pipe ends a command quietly', async () => {
  const script =
    'set -o pipefail; "$0" "$1" generator trips-json --schema-registry file://. --dry-run --records 99999999 | head -n 1';
  expect(await run('bash', ['-c', script, process.execPath, WADI], { cwd: folder(SCHEMAS) })).toMatchObject({
    stderr: '',
  });
});

test('a client.properties is read as people save it', async () => {
  const text = [
    '\uFEFFBootstrap.Servers = one:1, [::1] ',
    '',
    '! the log-in',
    'security.protocol: sasl_ssl ',
    'sasl.mechanism=plain',
    'sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\',
    `    username='al ice' \\`,
    '    password="a=b;\\\\"c";',
  ].join('\r\n');
  expect(await clientConfig({ commandConfig: join(folder({ file: text }), 'file') })).toMatchObject({
    brokers: [
      { host: 'one', port: 1 },
      { host: '::1', port: 9092 },
    ],
    tls: { rejectUnauthorized: true },
    sasl: { mechanism: 'PLAIN', username: 'al ice', password: 'a=b;"c' },
  });
});

test('an empty client.properties does not stand for the default broker', async () => {
  const commandConfig = join(folder({ file: '\n' }), 'file');
  await expect(clientConfig({ commandConfig })).rejects.toThrow('file sets nothing');
  expect((await clientConfig({ commandConfig, broker: 'a:1' })).brokers).toEqual([{ host: 'a', port: 1 }]);
});

test('whatever asks for TLS or SASL gets it, or an error', async () => {
  vi.stubEnv('WADI_PASSWORD', 'secret');
  expect(await clientConfig({ broker: 'tls://h', username: 'a' }, { 'security.protocol': 'PLAINTEXT' })).toMatchObject({
    tls: {},
    sasl: { mechanism: 'SCRAM-SHA-512', password: 'secret' },
  });
  await expect(clientConfig({ broker: 'tls://h', securityProtocol: 'plaintext' })).rejects.toThrow('rules out');
  await expect(clientConfig({ saslMechanism: 'gssapi' })).rejects.toThrow("'gssapi' is not one of");
  await expect(clientConfig({ securityProtocol: 'tls1' })).rejects.toThrow("'tls1' is not one of");
  await expect(clientConfig({ broker: 'https://a:secret@h' })).rejects.toThrow(/^(?!.*secret)/);
  await expect(clientConfig({ tlsCa: join(folder({}), 'none.pem') })).rejects.toThrow('no such file');
});
