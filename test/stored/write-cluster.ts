/**
 * Writes a cluster that has every kind of row and object, through the requests that clients make:
 * `npx tsx test/stored/write-cluster.ts test/fixtures/cluster-N`.
 */
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Units } from '../../core/maintenance/compaction/units.ts';
import { runTask } from '../../core/maintenance/schedule.ts';
import { AlterClientQuotas } from '../../core/protocol/messages/alter-client-quotas.ts';
import { ConsumerGroupHeartbeat } from '../../core/protocol/messages/consumer-group-heartbeat.ts';
import { DeleteGroups } from '../../core/protocol/messages/delete-groups.ts';
import { IncrementalAlterConfigs } from '../../core/protocol/messages/incremental-alter-configs.ts';
import { JoinGroup } from '../../core/protocol/messages/join-group.ts';
import { OffsetCommit } from '../../core/protocol/messages/offset-commit.ts';
import { SCRATCH } from '../../core/storage/engines/folder.ts';
import { commitAlone, memberOn } from '../broker/members.ts';
import { transactionalOn } from '../broker/producers.ts';
import { DAY, HOUR, MINUTE } from '../broker/rig.ts';
import { range } from '../lake/rig.ts';
import { record } from '../schemas/rig.ts';
import { ADMIN, DENY, open, SECURED } from '../security/rig.ts';
import { LAKE, LEFT_AT_MS, orderOf, PRODUCER, type StoredRig, startOn } from './rig.ts';

const FOREVER = { 'retention.ms': -1 };
const [TOPIC, GROUP] = [2, 32];

function configure({ client }: StoredRig, resourceType: number, resourceName: string, name: string, value: string) {
  const resources = [{ resourceType, resourceName, configs: [{ name, value }] }];
  return client.request(IncrementalAlterConfigs, { resources });
}

async function storeRights({ shim }: StoredRig) {
  const admin = await open(shim.address, ADMIN);
  await admin.addUsers(['alice']);
  await admin.addUsers(['alice'], undefined, 'SCRAM-SHA-256');
  await admin.allow('alice', [['Write', 'Topic', 'e*']]);
  await admin.allow('alice', [['Write', 'Topic', 'embargo']], DENY);
  const entity = [{ entityType: 'user', entityName: 'alice' }];
  await admin.must(AlterClientQuotas, { entries: [{ entity, ops: [{ key: 'producer_byte_rate', value: 1e6 }] }] });
  admin.connection.close();
}

async function storeSchemas({ client, http, schemaFiles, pass }: StoredRig) {
  await http('PUT', '/config/orders-value', { compatibility: 'FULL' });
  await http('POST', '/subjects/amount/versions', { schema: JSON.stringify(record({ count: 'int' }, 'Amount')) });
  await http('POST', '/subjects/orders-value/versions', {
    schema: JSON.stringify(record({ n: 'Amount' }, 'Order')),
    references: [{ name: 'Amount', subject: 'amount', version: 1 }],
    metadata: { properties: { owner: 'sales' } },
  });
  await http('POST', '/subjects/retired/versions', { schemaType: 'JSON', schema: '{"type":"string"}' });
  await http('DELETE', '/subjects/retired');

  await client.createTopic('filed', 1, { ...FOREVER, 'wadi.lake': false });
  for (const name of ['first', 'second']) {
    await schemaFiles.put('filed.avsc', [Buffer.from(JSON.stringify(record({ [name]: 'int' })))]);
    await pass(MINUTE);
    await client.produce('filed', [{ value: Uint8Array.of(2) }]);
  }
}

/** Enough commits for compaction and a Delta checkpoint. The first has a dead letter. */
async function storeTables({ client, pass }: StoredRig) {
  await client.createTopic('orders', 1, { 'wadi.lake.history': 1, 'wadi.lake.sink': true });
  for (const count of range(32)) {
    await client.produce('orders', [{ value: orderOf(count) }, ...(count === 0 ? ['no order'] : [])]);
    await pass(1000);
  }
}

async function storeLog(rig: StoredRig) {
  const { client } = rig;
  await client.createTopic('events', 2, FOREVER);
  await client.createTopic('table', 1, { 'cleanup.policy': 'compact' });
  await client.createTopic('half-done', 1, FOREVER);
  for (const value of ['1', '2'])
    for (const topic of ['table', 'half-done']) await client.produce(topic, [{ key: 'k', value }]);
  // Extents are cut by a tenth of retention.ms, which gives a small log enough of them for a page. A page needs
  // 256 KiB too, so the last record is large until compaction replaces it.
  const paged = { 'cleanup.policy': 'compact', 'retention.ms': 10_000, 'min.cleanable.dirty.ratio': 0 };
  await client.createTopic('paged', 1, paged);
  for (const at of range(70)) {
    await client.produce('paged', [{ key: `${at}`, value: 'v'.repeat(at === 69 ? 270_000 : 1), timestamp: at * 2000 }]);
  }
  const producer = await transactionalOn(client, 2);
  for (const isCommitted of [false, true]) {
    await producer.send('events', [isCommitted ? 'committed' : 'aborted']);
    await producer.sendOffset('events', isCommitted ? 3 : 1);
    await producer.end(isCommitted);
  }
  await rig.pass(2 * HOUR, 16);
  await client.produce('paged', [{ key: '69', value: 'v' }]);
  await rig.pass(2 * HOUR, 16);
  await client.produce('events', ['packed'.padEnd(3000)]);
  await rig.pass(12 * MINUTE, 6);
}

/** A step's budget is 12 MiB, which is too much for a fixture. */
async function interruptCompaction(rig: StoredRig) {
  await configure(rig, TOPIC, 'half-done', 'cleanup.policy', 'compact');
  Object.defineProperty(Units.prototype, 'isSpent', {
    get() {
      return this.loaded.size > 0;
    },
  });
  for (const task of ['lake:', 'compact:']) await runTask(rig.cluster, task);
}

/** What a cluster has only while it is busy. */
async function storeWorkUnderWay(rig: StoredRig) {
  const { client } = rig;
  await client.produce('events', ['staged'.padEnd(3000)]);
  await client.produce('events', ['inline'], { ...PRODUCER, baseSequence: 0 });
  await client.produce('orders', [{ value: orderOf(32) }]);
  const partitions = [{ partitionIndex: 0, committedOffset: 5n, committedMetadata: 'spilled'.padEnd(4000) }];
  await client.request(OffsetCommit, { groupId: 'plain', topics: [{ name: 'events', partitions }] }, 9);
  await commitAlone(client, 'events', { 0: 1 }, 'deleted');
  await client.request(DeleteGroups, { groupsNames: ['deleted'] });

  await memberOn(client, { groupId: 'classic', groupInstanceId: 'static' }).enter();
  const joining = { sessionTimeoutMs: 30_000, protocolType: 'consumer', protocols: [{ name: 'AnyAssignor' }] };
  await client.request(JoinGroup, { groupId: 'forming', ...joining });
  await configure(rig, GROUP, 'modern', 'consumer.heartbeat.interval.ms', '7000');
  const subscribing = { rebalanceTimeoutMs: 60_000, subscribedTopicNames: ['events'], topicPartitions: [] };
  await client.request(ConsumerGroupHeartbeat, { groupId: 'modern', memberId: 'a', memberEpoch: 0, ...subscribing });

  const producer = await transactionalOn(client, 2, { transactionalId: 'open' });
  await producer.send('events', ['undecided'], 1);
  await producer.sendOffset('events', 6, 'pending');
}

const [folder] = process.argv.slice(2);
if (!folder || existsSync(folder)) throw new Error('Name a folder that does not exist yet');

const secured = await startOn(folder, LEFT_AT_MS - DAY, SECURED);
await storeRights(secured);
await secured.stop();

const rig = await startOn(folder, LEFT_AT_MS - 5 * HOUR, { ...LAKE, SCHEMA_REGISTRY: 'memory://schemas' });
await storeSchemas(rig);
await storeTables(rig);
await storeLog(rig);
rig.skipTo(LEFT_AT_MS);
await interruptCompaction(rig);
await storeWorkUnderWay(rig);
await rig.stop();
rmSync(join(folder, SCRATCH), { recursive: true, force: true });
