/** One life of a cluster under `wadi apply`, the same for Wadi and for Apache Kafka. KafkaJS is the witness. */
import { join } from 'node:path';
import { type Admin, Kafka, logLevel } from 'kafkajs';
import { afterAll, describe, expect, test } from 'vitest';
import { DELETE, FIXTURES, resource, workspace } from './workspace.ts';

export interface Server {
  /** `host:port` of an empty cluster. */
  broker: string;
  /** A SCRAM-SHA-512 super user, if the listener asks for one. Users' passwords are then tried too. */
  admin?: { username: string; password: string };
}

/** What a server may lack. `alter` is the changing of a topic's configs. */
export type Feature = 'alter' | 'acls' | 'quotas' | 'users';

const FILES = ['--values-files', join(FIXTURES, 'values.yaml'), '-f'];
const summary = (ok: number, created: number, altered: number, deleted: number, failed = 0) =>
  `ok : ${ok}, created : ${created}, altered : ${altered}, deleted : ${deleted} failed : ${failed}\n`;

export function clusterScenario(server: () => Server, lacking: readonly Feature[] = []) {
  const serves = (feature: string) => !lacking.includes(feature as Feature);
  const counts = Object.entries({ topics: 3, acls: 1, quotas: 6, users: 1 }).filter(([kind]) => serves(kind));
  const kinds = counts.map(([kind]) => kind);
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  const all = [...FILES, ...kinds.map((kind) => join(FIXTURES, `cluster/${kind}.yaml`))];
  const topicsFile = [...FILES, join(FIXTURES, 'cluster/topics.yaml')];

  /** Reaches the server through a context in `application.conf`, as a Jikkou user would. */
  function wadi(args: string[], input?: string | object[]) {
    const { broker, admin } = server();
    const jaas = `org.apache.kafka.common.security.scram.ScramLoginModule required username="${admin?.username}" password="${admin?.password}";`;
    const sasl = `security.protocol = SASL_PLAINTEXT, sasl.mechanism = SCRAM-SHA-512, sasl.jaas.config = ${JSON.stringify(jaas)}`;
    const conf = `jikkou.provider.kafka.config {
      client { bootstrap.servers = "${broker}"\n ${admin ? sasl : ''} }
    }`;
    const text = typeof input === 'object' ? JSON.stringify(input) : input;
    return workspace({ 'application.conf': conf }).wadi(input ? [...args, '-f', '-'] : args, { input: text });
  }

  async function output(args: string[], input?: string | object[]) {
    const { code, stdout, stderr } = await wadi(args, input);
    expect(code, stdout + stderr).toBe(0);
    return stdout;
  }

  const tally = async (args: string[], input?: string | object[]) => /^ok : .*\n/m.exec(await output(args, input))?.[0];
  const exported = async () => (await Promise.all(kinds.map((kind) => output(['get', 'kafka', kind])))).join('');

  const admins: Admin[] = [];
  afterAll(() => Promise.all(admins.map((admin) => admin.disconnect())));
  async function witness(sasl: any = server().admin && { mechanism: 'scram-sha-512', ...server().admin }) {
    const admin = new Kafka({
      brokers: [server().broker],
      sasl,
      logLevel: logLevel.NOTHING,
      retry: { retries: 0 },
    }).admin();
    admins.push(admin);
    await admin.connect();
    return admin;
  }
  const topicNames = async () =>
    (await (await witness()).listTopics()).filter((name) => name !== '__consumer_offsets').sort();

  async function overrides(name: string) {
    const { resources } = await (await witness()).describeConfigs({
      resources: [{ type: 2, name }],
      includeSynonyms: false,
    });
    return Object.fromEntries(
      resources[0].configEntries
        .filter((one) => one.configSource === 1)
        .map((one) => [one.configName, one.configValue]),
    );
  }

  async function acls() {
    const { resources } = await (await witness()).describeAcls({
      resourceType: 1,
      resourcePatternType: 1,
      operation: 1,
      permissionType: 1,
    });
    return resources
      .flatMap((on) =>
        on.acls.map((acl) => `${acl.principal} ${acl.permissionType} ${acl.operation} ${on.resourceName}`),
      )
      .sort();
  }

  const logIn = (mechanism: string, password: string) => witness({ mechanism, username: 'billing', password });

  describe('a cluster under wadi apply', () => {
    test('is healthy', async () => {
      const health = JSON.parse(await output(['health', 'get', 'kafkabroker', '-o', 'json']));
      expect(health).toMatchObject({
        status: 'UP',
        details: { clusterId: expect.any(String), brokers: [{ host: '127.0.0.1' }] },
      });
    });

    test('is left alone by a dry run, a diff and a set of files of which one is invalid', async () => {
      const [dry, diff, invalid] = await Promise.all([
        tally(['apply', '--dry-run', ...all]),
        wadi(['diff', '--fail-on-changes', ...topicsFile]),
        wadi(['apply', ...all], [resource('KafkaTopic', 'no spaces')]),
      ]);
      expect([dry, diff.code, invalid.code]).toEqual([summary(0, total, 0, 0), 3, 1]);
      expect(diff.stdout).toMatch(
        /kind: KafkaTopicChange.*- name: config.retention.ms\s+op: CREATE\s+after: '86400000'/s,
      );
      expect(await topicNames()).toEqual([]);
    });

    test('gets what the files declare, and a second apply changes nothing', async () => {
      const first = await output(['apply', ...all]);
      expect(first).toContain(
        "TASK [CREATE] Create topic 'shop-orders-eu' (partitions=2, replicas=1, config.retention.ms=86400000) - CHANGED",
      );
      expect(first).toContain(summary(0, total, 0, 0));
      expect(first).not.toContain('0012345');
      expect(await tally(['apply', ...all])).toBe(summary(total, 0, 0, 0));
      expect(await topicNames()).toEqual(['customers', 'shop-orders-eu', 'shop-orders-us']);
      expect(await overrides('customers')).toMatchObject({ 'max.compaction.lag.ms': '9223372036854775806' });
      if (serves('acls')) {
        const onTopics = ['3 3 shop-orders-eu', '3 3 shop-orders-us', '3 8 shop-orders-eu', '3 8 shop-orders-us'];
        expect(await acls()).toEqual(
          ['2 7 kafka-cluster', '3 3 billing-', ...onTopics].map((acl) => `User:billing ${acl}`),
        );
      }
      if (serves('users') && server().admin) {
        await logIn('scram-sha-256', '0012345');
        await logIn('scram-sha-512', /generated scram-sha-512 password: (\S+)/.exec(first)?.[1] ?? '');
      }
    });

    test('is reproduced, once emptied, from what get printed', async () => {
      const before = await exported();
      expect(await tally(['delete', '--set-annotation', 'jikkou.io/delete=true', ...all])).toBe(
        summary(0, 0, 0, total),
      );
      const kept = server().admin && serves('users') ? 1 : 0;
      expect((await exported()).match(/^kind:/gm) ?? []).toHaveLength(kept);
      expect(await tally(['apply'], before)).toBe(summary(kept, total, 0, 0));
      expect(await exported()).toBe(before);
      await output(['diff', '--fail-on-changes', ...topicsFile]);
    });

    test('shows its drift from other values', async () => {
      const diff = [
        'diff',
        '-v',
        'partitions=4',
        '--fail-on-changes',
        '--filter-resource-op',
        'update',
        '--filter-change-op',
      ];
      const [grown, deleted] = await Promise.all([
        wadi([...diff, 'update', '--list', '-o', 'json', ...topicsFile]),
        wadi([...diff, 'delete', ...topicsFile]),
      ]);
      const spec = { op: 'UPDATE', changes: [{ name: 'partitions', op: 'UPDATE', before: 2, after: 4 }] };
      expect(JSON.parse(grown.stdout).items.map((item: any) => item.spec)).toEqual([spec, spec]);
      expect([grown.code, deleted.code]).toEqual([3, 0]);
    });

    test('grows partitions, never shrinks them, and ignores replicas', async () => {
      const eu = (spec: object) =>
        resource('KafkaTopic', 'shop-orders-eu', { configs: { 'retention.ms': 86_400_000 }, ...spec });
      expect(await tally(['create'], [eu({ partitions: 3 })])).toBe(summary(0, 0, 0, 0));
      expect(await tally(['update'], [eu({ partitions: 3 })])).toBe(summary(0, 0, 1, 0));
      expect(await tally(['apply'], [eu({ partitions: 3, replicas: 3 })])).toBe(summary(1, 0, 0, 0));
      const shrunk = await wadi(['apply', '-o', 'compact'], [eu({ partitions: 1 }), resource('KafkaTopic', 'beside')]);
      expect(shrunk).toMatchObject({
        code: 1,
        stdout: expect.stringContaining(`partitions only grow\n${summary(0, 1, 0, 0, 1)}`),
      });
      const { topics } = await (await witness()).fetchTopicMetadata({ topics: ['shop-orders-eu'] });
      expect(topics[0].partitions).toHaveLength(3);
    });

    test('loses only the topics that are asked for', async () => {
      const topic = (name: string, annotations = {}) => resource('KafkaTopic', name, {}, annotations);
      await output(['apply'], [topic('app-changelog'), topic('ignored'), topic('unselected')]);
      const declared = [
        topic('app-changelog', DELETE),
        topic('ignored', { 'jikkou.io/ignore': true }),
        resource('KafkaTopic', 'unselected', { partitions: 9 }),
      ];
      const orphans = ['--options', 'delete-orphans=true', '-s'];
      expect(await tally(['delete'], declared)).toBe(summary(1, 0, 0, 0));
      expect((await wadi(['delete', ...orphans, 'label: team DOESNOTEXIST'], declared)).code).toBe(1);
      const narrowed = [...orphans, 'spec.partitions IN (1)', '-s', 'metadata.name NOTIN (customers)'];
      expect(await tally(['delete', ...narrowed], declared)).toBe(summary(0, 0, 0, 1));
      expect(await topicNames()).toEqual([
        'app-changelog',
        'customers',
        'ignored',
        'shop-orders-eu',
        'shop-orders-us',
        'unselected',
      ]);
    });

    test('accepts its own default configs', async () => {
      const text = await output(['get', 'kafkatopics', '--name', 'customers', '--default-configs', '--list']);
      expect(text).toContain('segment.ms');
      expect(await tally(['apply'], text.replace('name: customers', 'name: copy'))).toBe(summary(0, 1, 0, 0));
    });

    if (serves('alter')) {
      test('sets configs, and resets undeclared ones unless told not to', async () => {
        const us = [resource('KafkaTopic', 'shop-orders-us', { configs: { 'segment.ms': 600_000 } })];
        await output(['apply', '--options', 'config-delete-orphans=false'], us);
        expect(await overrides('shop-orders-us')).toEqual({ 'retention.ms': '86400000', 'segment.ms': '600000' });
        await output(['apply'], us);
        expect(await overrides('shop-orders-us')).toEqual({ 'segment.ms': '600000' });
      });
    }

    if (serves('acls')) {
      test("takes away a principal's undeclared ACLs, and other principals' only on request", async () => {
        const principal = (name: string) =>
          resource('KafkaPrincipalAuthorization', name, {
            acls: [{ operations: ['WRITE'], resource: { type: 'TOPIC', pattern: '*' } }],
          });
        expect(await tally(['apply'], [principal('User:billing'), principal('User:other')])).toBe(summary(0, 1, 1, 0));
        expect(await acls()).toEqual(['User:billing 3 4 *', 'User:other 3 4 *']);
        expect(await tally(['apply', '--options', 'delete-orphans=true'], [principal('User:other')])).toBe(
          summary(1, 0, 0, 1),
        );
        expect(await acls()).toEqual(['User:other 3 4 *']);
        expect(await topicNames()).toContain('customers');
      });
    }

    if (serves('quotas')) {
      test('removes undeclared limits unless told not to', async () => {
        const quota = [
          resource('KafkaClientQuota', undefined, {
            type: 'USER',
            entity: { user: 'billing' },
            configs: { producerByteRate: 2e6 },
          }),
        ];
        const limits = async () =>
          JSON.parse(await output(['get', 'kafkaclientquotas', '--name', 'USER/billing', '-o', 'json']))[0].spec
            .configs;
        await output(['apply', '--options', 'limits-delete-orphans=false'], quota);
        expect(await limits()).toEqual({ producerByteRate: 2e6, requestPercentage: 12.5 });
        await output(['apply'], quota);
        expect(await limits()).toEqual({ producerByteRate: 2e6 });
      });
    }

    if (serves('users')) {
      test('renews a password only on request', async () => {
        const user = (authentication: object, annotations = {}) => [
          resource(
            'KafkaUser',
            'billing',
            { authentications: [{ type: 'scram-sha-512', ...authentication }] },
            annotations,
          ),
        ];
        expect(await tally(['apply'], user({ password: 'next' }))).toBe(summary(1, 0, 0, 0));
        expect((await wadi(['apply'], user({ iterations: 4096 }))).stdout).toContain('give the password');
        expect(
          await tally(['apply'], user({ password: 'next' }, { 'kafka.jikkou.io/force-password-renewal': true })),
        ).toBe(summary(0, 0, 1, 0));
        if (server().admin) await expect.poll(() => logIn('scram-sha-512', 'next'), { timeout: 30_000 }).toBeDefined();
      });
    }

    test('lists its brokers', async () => {
      expect(JSON.parse(await output(['get', 'kafka', 'brokers', '-o', 'json']))).toMatchObject([
        { kind: 'KafkaBroker', spec: { host: '127.0.0.1' } },
      ]);
    });
  });
}
