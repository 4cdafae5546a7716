/** The commands that need no cluster. */
import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { settingsOf } from '../../cli/resources/target.ts';
import { readHocon } from '../../resources/settings/hocon.ts';
import { freePort } from '../rig/ports.ts';
import { FIXTURES, resource, workspace } from './workspace.ts';

const CONF = `\uFEFFjikkou {\r
  kafka.client {
    bootstrap.servers = "127.0.0.1:1"
    bootstrap.servers = \${?SERVERS}
    sasl.jaas.config = "x required password=\\"hunter2\\";"
  }
  validations = [{
    name = "prefixed"
    type = io.streamthoughts.jikkou.kafka.validation.TopicNamePrefixValidation
    config = { topicNamePrefixes = ["pay-"] }
  }]
}`;

test('contexts are kept, and their rules and properties are used', async () => {
  const { path, wadi } = workspace({
    'prod.conf': CONF,
    't.yaml': 'apiVersion: kafka.jikkou.io/v1\nkind: KafkaTopic\nmetadata:\n  name: t\n',
  });
  await wadi(['config', 'set-context', 'dev']);
  await wadi([
    'config',
    'set-context',
    'prod',
    '--config-file',
    'prod.conf',
    '--config-props',
    'provider.kafka.config.client.client.id=ci',
  ]);
  await wadi(['config', 'use-context', 'prod']);
  const [contexts, current, view, inProd, inDev, unknown] = await Promise.all([
    wadi(['config', 'get-contexts']),
    wadi(['config', 'current-context']),
    wadi(['config', 'view', '-o', 'json'], { env: { SERVERS: '127.0.0.1:2' } }),
    wadi(['validate', '-f', 't.yaml']),
    wadi(['validate', '-f', 't.yaml', '--context', 'dev', '-o', 'compact']),
    wadi(['config', 'use-context', 'test']),
  ]);
  expect(statSync(join(path, '.jikkou/config')).mode & 0o777).toBe(0o600);
  expect([contexts.stdout, current.stdout, inDev.stdout]).toEqual(['  dev\n* prod\n', 'prod\n', 't\n']);
  expect(JSON.parse(view.stdout)).toMatchObject({
    'provider.kafka.config.client.bootstrap.servers': '127.0.0.1:2',
    'provider.kafka.config.client.client.id': 'ci',
    'provider.kafka.config.client.sasl.jaas.config': '[redacted]',
  });
  expect(inProd).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining("- prefixed: the name of topic 't' must start with pay- (t.yaml:4)"),
  });
  expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining("no context 'test'; it has dev, prod") });
});

test("a context's credentials follow a flag to another server only if the context is named", async () => {
  const configProps = { 'kafka.client.bootstrap.servers': 'a:1', 'kafka.client.sasl.jaas.config': 'x' };
  const { path } = workspace({
    config: JSON.stringify({ currentContext: 'prod', prod: { configFile: null, configProps } }),
    'a.properties': 'client.id=ci',
    'b.properties': 'bootstrap.servers=b:1',
  });
  vi.stubEnv('JIKKOUCONFIG', join(path, 'config'));
  vi.stubEnv('HOME', path);
  onTestFinished(() => void vi.unstubAllEnvs());
  const sent = async (flags: object) => 'sasl.jaas.config' in (await settingsOf({ output: 'TEXT', ...flags })).client;
  const flags = [{}, { broker: 'tcp://a:1' }, { broker: 'b:1' }, { broker: 'b:1', context: 'prod' }];
  expect(await Promise.all(flags.map(sent))).toEqual([true, true, false, true]);
  const files = ['a', 'b'].map((name) => ({ commandConfig: join(path, `${name}.properties`) }));
  expect(await Promise.all(files.map(sent))).toEqual([true, false]);
});

test.each(['a.conf', 'a.hocon', 'A.CONF', 'team #1/a.conf'])('%s is read as HOCON', async (name) => {
  const { path } = workspace({ [name]: 'a = 1\ninclude "more.conf"', [join(dirname(name), 'more.conf')]: 'b = 2' });
  expect(await readHocon(join(path, name))).toEqual({ a: 1, b: 2 });
});

test('a bad HOCON file is named with its line, and not quoted', async () => {
  const { path } = workspace({ 'a.conf': 'a = 1\nb = "hunter2\nc = 2' });
  await expect(readHocon(join(path, 'a.conf'))).rejects.toThrow(
    /a.conf:2 is not valid HOCON: Quoted string not closed$/,
  );
});

test('prepare hides passwords, in a way that cannot be applied by mistake', async () => {
  const { wadi } = workspace();
  const { stdout } = await wadi(['prepare', '-f', join(FIXTURES, 'cluster/users.yaml')]);
  expect(stdout).not.toContain('0012345');
  expect((await wadi(['validate', '-f', '-'], { input: stdout })).stderr).toMatch(
    /password is the placeholder.*standard input:\d+/,
  );
});

test('exit codes tell usage from failure', async () => {
  const { wadi } = workspace({ 't.json': JSON.stringify(resource('KafkaTopic', 't')) });
  const broker = ['--broker', `127.0.0.1:${await freePort()}`];
  const [selector, option, down, health] = await Promise.all([
    wadi(['apply', '-f', 't.json', '-s', 'name', ...broker]),
    wadi(['apply', '-f', 't.json', '--options', 'delete-orphan=true', ...broker]),
    wadi(['apply', '-f', 't.json', ...broker]),
    wadi(['health', 'get', 'kafkabroker', ...broker]),
  ]);
  expect([selector, option, down, health].map(({ code }) => code)).toEqual([2, 2, 1, 1]);
  expect(down.stderr).toContain('no bootstrap server answered');
  expect(health.stdout).toContain('status: DOWN');
});
