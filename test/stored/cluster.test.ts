/**
 * What a release has stored must open in every later one. So a released fixture is never changed or made again: a new
 * kind of row or object goes into write-cluster.ts, which then writes `cluster-2` beside it.
 */
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { PendingMembers } from '../../core/groups/groups.ts';
import { Passes } from '../../core/maintenance/compaction/progress.ts';
import { ErrorCode } from '../../core/protocol/errors.ts';
import { ConsumerGroupHeartbeat } from '../../core/protocol/messages/consumer-group-heartbeat.ts';
import { DescribeClientQuotas } from '../../core/protocol/messages/describe-client-quotas.ts';
import { DescribeConfigs } from '../../core/protocol/messages/describe-configs.ts';
import { EndTxn } from '../../core/protocol/messages/end-txn.ts';
import { TABLES } from '../../core/state/table.ts';
import { prefixed } from '../../core/storage/prefixed.ts';
import { Transactions } from '../../core/transactions/transactions.ts';
import { verify } from '../../core/verify.ts';
import { committed, describeGroup, memberOn } from '../broker/members.ts';
import { transactionalOn } from '../broker/producers.ts';
import { batchOf, DAY, HOUR } from '../broker/rig.ts';
import { range, readRows } from '../lake/rig.ts';
import { ROOT } from '../rig/cache.ts';
import { tempDir } from '../rig/temp.ts';
import { ADMIN, as, errorsIn, open, PASSWORD, SECURED } from '../security/rig.ts';
import { blobsIn, LAKE, LEFT_AT_MS, orderOf, PRODUCER, startOn } from './rig.ts';

const FIXTURES = join(ROOT, 'test/fixtures');
const CLUSTERS = readdirSync(FIXTURES).filter((name) => name.startsWith('cluster-'));

async function openCopy(name: string, env = {}, atMs = LEFT_AT_MS + 10_000) {
  const folder = tempDir();
  cpSync(join(FIXTURES, name), folder.path, { recursive: true });
  const rig = await startOn(folder.path, atMs, env);
  onTestFinished(() => rig.stop().finally(folder.remove));
  return rig;
}

describe('the fixtures have', () => {
  /** Found by their text, since some are loaded only when they are needed. */
  const sources = (pattern: RegExp) =>
    readdirSync(join(ROOT, 'core'), { recursive: true, encoding: 'utf8' })
      .filter((path) => path.endsWith('.ts'))
      .map((path) => join(ROOT, 'core', path))
      .flatMap((path) => [...readFileSync(path, 'utf8').matchAll(pattern)].map(([, found]) => ({ path, found })));
  const objects = async () => {
    const lists = CLUSTERS.map(async (name) =>
      (await blobsIn(join(FIXTURES, name)).list('')).map(({ key }) => ({ key, path: join(FIXTURES, name, key) })),
    );
    return (await Promise.all(lists)).flat();
  };

  test('a row of every table, each of which still encodes to the bytes that it was read from', async () => {
    for (const { path } of sources(/\btable\(\{/g)) await import(path);
    const stored = new Set<number>();
    for (const name of CLUSTERS) {
      const { state } = await (await openCopy(name)).cluster.refresh();
      for (const { table: id, key, subkey, value } of state.rows.snapshot()) {
        const table = TABLES.get(id);
        const again = table && Buffer.concat(table.encode(table.decode(value as Uint8Array, key, subkey)));
        expect(again, `table ${id}, row ${key} ${subkey}`).toEqual(value);
        stored.add(id);
      }
    }
    expect(
      [...TABLES.keys()].filter((id) => !stored.has(id)),
      'the tables that have no row',
    ).toEqual([]);
  });

  test('an object in every envelope', async () => {
    const stored = (await objects()).map(({ path }) => readFileSync(path).toString('latin1', 0, 4));
    const defined = sources(/new Envelope\(\s*'(\w+)'/g).map(({ found }) => found);
    expect(defined).toContain('WDEN');
    expect(defined.filter((magic) => !stored.includes(magic))).toEqual([]);
  });

  test('every key that docs/stored-format.md lists, and no other', async () => {
    const keys = (await objects()).map(({ key }) => key);
    const listed = [...readFileSync(join(ROOT, 'docs/stored-format.md'), 'utf8').matchAll(/^\| `([^`]+)`/gm)];
    const patterns = listed.map(([, key]) => new RegExp(`^${key.replace(/<.*?>|(?<=\/)$/g, '.+')}$`));
    expect(keys.filter((key) => !patterns.some((pattern) => pattern.test(key)))).toEqual([]);
    // A part lasts for one call.
    const absent = patterns.filter((pattern) => !keys.some((key) => pattern.test(key)));
    expect(absent.map(String)).toEqual([expect.stringContaining('.part')]);
  });
});

describe.each(CLUSTERS)('%s', (name) => {
  const EVENTS = ['2 committed', '4 packed', '5 staged', '6 inline'];
  const eventsIn = async (client, partition = 0) =>
    (await client.readAll('events', { partition })).map(({ offset, value }) => `${offset} ${value.trim()}`);

  test('has its records, and knows its producers', async () => {
    const { client, instance } = await openCopy(name);
    expect((await verify(instance())).damage).toEqual([]);
    expect(await eventsIn(client)).toEqual(EVENTS);
    expect(await client.readAll('table')).toEqual([{ offset: 1, key: 'k', value: '2' }]);
    expect(await client.readAll('paged')).toHaveLength(70);
    expect((await client.produce('events', ['inline'], { ...PRODUCER, baseSequence: 0 })).baseOffset).toBe(6n);
    expect((await client.produce('events', ['next'], { ...PRODUCER, baseSequence: 1 })).baseOffset).toBe(7n);
    expect((await transactionalOn(client, 2)).self.producerEpoch).toBe(3);
  });

  test('commits the transaction that was open', async () => {
    const { client, cluster } = await openCopy(name);
    const { producerId, epoch } = (await cluster.refresh()).get(Transactions, 'open') as any;
    expect(await eventsIn(client, 1)).toEqual([]);
    const ending = { transactionalId: 'open', producerId: BigInt(producerId), producerEpoch: epoch, committed: true };
    expect((await client.request(EndTxn, ending, 5)).errorCode).toBe(0);
    expect(await eventsIn(client, 1)).toEqual(['0 undecided']);
    expect((await committed(client, 'events', { groupId: 'pending' })).committedOffset).toBe(6n);
  });

  test('has its offsets, and takes its members back without a rebalance', async () => {
    const { client, cluster } = await openCopy(name);
    expect((await committed(client, 'events')).committedOffset).toBe(3n);
    expect(await committed(client, 'events', { groupId: 'plain' })).toMatchObject({
      committedOffset: 5n,
      metadata: 'spilled'.padEnd(4000),
    });
    expect(await client.readAll('__consumer_offsets')).toContainEqual(
      expect.objectContaining({ key: expect.stringContaining('deleted'), value: null }),
    );

    const [{ memberId }] = (await describeGroup(client, 'classic')).members;
    const restarted = memberOn(client, { groupId: 'classic', groupInstanceId: 'static' });
    expect((await restarted.join()).generationId).toBe(1);
    expect(await restarted.sync()).toBe(memberId);

    const joining = memberOn(client, { groupId: 'forming' });
    joining.self.memberId = (await cluster.refresh()).range(PendingMembers, 'forming')[0].memberId;
    expect((await joining.join()).errorCode).toBe(0);

    const beat = { groupId: 'modern', memberId: 'a', memberEpoch: 0, rebalanceTimeoutMs: 60_000 };
    expect(
      await client.request(ConsumerGroupHeartbeat, { ...beat, subscribedTopicNames: ['events'], topicPartitions: [] }),
    ).toMatchObject({ assignment: { topicPartitions: [{ partitions: [0, 1] }] } });
    const resources = [
      { resourceType: 32, resourceName: 'modern', configurationKeys: ['consumer.heartbeat.interval.ms'] },
    ];
    expect((await client.request(DescribeConfigs, { resources })).results[0].configs).toMatchObject([
      { value: '7000' },
    ]);
  });

  test('lets its user in, with her rights and her quota', async () => {
    const { shim } = await openCopy(name, SECURED);
    const logIn = async (sasl) => {
      const user = await open(shim.address, sasl);
      onTestFinished(() => user.connection.close());
      return user;
    };
    for (const mechanism of ['SCRAM-SHA-512', 'SCRAM-SHA-256']) {
      const alice = await logIn(as('alice', PASSWORD, mechanism));
      const errors = await Promise.all(
        ['events', 'embargo', 'table'].map((topic) => alice.produce(topic, batchOf(['x'], {}, LEFT_AT_MS))),
      );
      const denied = [ErrorCode.TOPIC_AUTHORIZATION_FAILED];
      expect(errors.map(errorsIn)).toEqual([[], denied, denied]);
    }
    expect((await (await logIn(ADMIN)).must(DescribeClientQuotas, { components: [] })).entries).toMatchObject([
      { entity: [{ entityName: 'alice' }], values: [{ key: 'producer_byte_rate', value: 1e6 }] },
    ]);
  });

  test('has its registry, and the versions of a schema file that is gone', async () => {
    const { http } = await openCopy(name);
    const latest = await http('GET', '/subjects/orders-value/versions/latest');
    expect(latest).toMatchObject({ id: 2, metadata: { properties: { owner: 'sales' } } });
    expect((await http('GET', `/schemas/guids/${latest.guid}`)).schema).toBe(latest.schema);
    expect(await http('GET', '/schemas/ids/2/subjects')).toEqual(['orders-value']);
    expect(await http('GET', '/subjects/amount/versions/1/referencedby')).toEqual([2]);
    expect(await http('GET', '/config/orders-value')).toMatchObject({ compatibilityLevel: 'FULL' });
    expect(await http('GET', '/subjects')).toEqual(['amount', 'orders-value']);
    // The same schema must hash as it did, or every serializer would make a new version of it.
    const { schema, references } = latest;
    expect(await http('POST', '/subjects/orders-value/versions', { schema, references })).toMatchObject({ id: 2 });
    expect(await http('POST', '/subjects/new/versions', { schema: '"int"' })).toMatchObject({ id: 4 });
    const path = '/topics/filed/partitions/0/messages';
    const records = await http('GET', path, undefined, 'application/vnd.kafka.avro.v2+json');
    expect(records.map(({ value }) => value)).toEqual([{ first: 1 }, { second: 1 }]);
  });

  test('is maintained years later: tables go on, compaction ends, and what was under way times out', async () => {
    const { client, cluster, instance, blobs, pass } = await openCopy(name, LAKE, LEFT_AT_MS + 1000 * DAY);
    await client.produce('orders', [{ value: orderOf(33) }]);
    await pass(3 * HOUR, 9);
    for (const format of ['iceberg', 'delta'] as const) {
      const rows = (dead: boolean) => readRows(prefixed(blobs, 'lake'), format, { name: 'orders', dead });
      expect((await rows(false)).map(({ value }) => value.n.count)).toEqual(range(34));
      expect(await rows(true)).toMatchObject([{ meta: { offset: 1 } }]);
    }
    expect(cluster.view().all(Passes)).toEqual([]);
    expect(await client.readAll('half-done')).toEqual([{ offset: 1, key: 'k', value: '2' }]);
    expect(await client.offsetAt('events', -1, { partition: 1, isolationLevel: 1 })).toBe(2);
    expect((await describeGroup(client, 'classic')).members).toEqual([]);
    expect([await eventsIn(client), await eventsIn(client, 1)]).toEqual([EVENTS, []]);
    expect((await verify(instance())).damage).toEqual([]);
  });
});
