import { describe, expect, onTestFinished, test } from 'vitest';
import { deleteTopics } from '../../client/admin/topics.ts';
import { listOffsets } from '../../client/offsets.ts';
import { lakeBlobs } from '../../core/lake/target.ts';
import { LakeProgress } from '../../core/maintenance/lake-progress.ts';
import { runDueTasks, runTask, tasksOf } from '../../core/maintenance/schedule.ts';
import { RemoteRegistry } from '../../core/registry/remote.ts';
import { readSettings } from '../../core/settings.ts';
import { fileBlobs } from '../../core/storage/engines/file-blobs.ts';
import { Topics } from '../../core/topics/topics.ts';
import { openCluster } from '../../functions/cluster.ts';
import { tempDir } from '../rig/temp.ts';
import { until } from '../rig/until.ts';
import { startInProcess } from '../rig/wadi.ts';
import { connect, NUMBERS, schemaFolder } from './broker.ts';
import { range, readRows } from './rig.ts';

function folder() {
  const dir = tempDir();
  onTestFinished(() => dir.remove());
  return dir.path;
}

async function setUp(env: Record<string, string> = {}, files: Record<string, string> = { 't.json': NUMBERS }) {
  const all = { LAKE: 'both', LAKE_INTERVAL: '20ms', SCHEMA_REGISTRY: schemaFolder(folder(), files), ...env };
  const broker = await startInProcess(all);
  const client = connect(broker);
  let stopping: Promise<void> | undefined;
  const stop = () => {
    stopping ??= client.close().finally(() => broker.stop());
    return stopping;
  };
  onTestFinished(stop);
  const blobs = await lakeBlobs(broker.cluster);
  const progress = (name: string) => {
    const view = broker.cluster.view();
    return view.get(LakeProgress, view.get(Topics, name)?.id ?? '');
  };
  const rows = async (name: string, end: number, options = {}) => {
    await until(`${name} to reach ${end}`, () => progress(name)?.offsets[0] === end);
    return readRows(blobs, 'iceberg', { name, ...options });
  };
  const startOf = async (topic: string) =>
    (await listOffsets(client.cluster, [{ topic, partition: 0 }], 'earliest'))[0].offset;
  const registry = new RemoteRegistry({ url: broker.httpUrl });
  const register = async (subject: string, fields: object[], name = 'R') => {
    const schema = JSON.stringify({ type: 'record', name, fields });
    return (await registry.request<{ id: number }>('POST', `/subjects/${subject}/versions`, { schema })).id;
  };
  return { ...client, broker, blobs, progress, rows, startOf, stop, registry, register };
}

test('topics with a schema get a table, others only if they ask, and then the cluster falls idle', async () => {
  const { create, send, rows, blobs, broker } = await setUp({}, { 't.json': NUMBERS, 'out.json': NUMBERS });
  await Promise.all([
    create('t'),
    create('bare'),
    create('raw', { 'wadi.lake': 'true' }),
    create('out', { 'nisshi.lake': 'false' }),
  ]);
  for (const topic of ['t', 'bare', 'raw', 'out']) await send(topic, [{ n: 1 }]);
  expect(await rows('t', 1)).toMatchObject([{ meta: { partition: 0, offset: 0 }, value: { n: 1 } }]);
  expect(await rows('raw', 1)).toMatchObject([{ value: Buffer.from('{"n":1}').toString('hex') }]);
  await Promise.all([rows('bare', 1), rows('out', 1)]);
  expect(new Set((await blobs.list('')).map(({ key }) => key.split('/')[0]))).toEqual(new Set(['wadi.raw', 'wadi.t']));
  const dueInMs = () =>
    (tasksOf(broker.cluster, broker.cluster.view()).find(({ task }) => task === 'lake:')?.atMs as number) - Date.now();
  await until('only the sweep to be due', () => dueInMs() > 30 * 60_000);
});

test('records registered and sent as Confluent serializers do become rows, through a change of schema', async () => {
  const { create, send, rows, register } = await setUp({}, {});
  await create('t');
  const first = await register('t-value', [{ name: 'n', type: 'int' }]);
  await send('t', [Uint8Array.of(0, 0, 0, 0, first, 2)]);
  await rows('t', 1);
  const second = await register('t-value', [
    { name: 'n', type: 'int' },
    { name: 'ok', type: 'boolean', default: false },
  ]);
  await send('t', [
    Uint8Array.of(0, 0, 0, 0, second, 4, 1),
    Uint8Array.of(0, 0, 0, 0, 99, 2),
    Uint8Array.of(0, 0, 0, 0, first, 6),
  ]);
  expect((await rows('t', 4)).map(({ value }) => value)).toEqual([{ n: 1 }, { n: 2, ok: true }, { n: 3, ok: null }]);
  expect(await rows('t', 4, { dead: true })).toMatchObject([
    { meta: { offset: 2 }, reason: expect.stringContaining('99') },
  ]);
});

test("a record that names another subject's schema is a dead letter, and shows none of that schema", async () => {
  const { create, send, rows, register, registry, broker } = await setUp({}, {});
  const int = (name: string) => [{ name, type: 'int', default: 0 }];
  const strategy = 'io.confluent.kafka.serializers.subject.TopicRecordNameStrategy';
  await create('t', { 'confluent.value.subject.name.strategy': strategy });
  const ids = [
    await register('t-value', int('retired')),
    await register('t-value', int('n')),
    await register('t-Refund', int('refund'), 'Refund'),
    await register('payroll-value', int('salary')),
  ];
  await registry.request('DELETE', '/subjects/t-value/versions/1');
  await send(
    't',
    ids.map((id) => Uint8Array.of(0, 0, 0, 0, id, 2)),
  );
  const values = (await rows('t', 4)).map(({ value }) => value);
  expect(values).toMatchObject([{ retired: 1 }, { n: 1 }, { refund: 1 }]);
  expect(await rows('t', 4, { dead: true })).toMatchObject([
    { meta: { offset: 3 }, reason: `schema ${ids[3]} is not registered under a subject of the topic` },
  ]);
  const headers = { accept: 'application/vnd.kafka.avro.v2+json' };
  for (const path of ['/v1/namespaces/wadi/tables/t', '/topics/t/partitions/0/messages?offset=3']) {
    const text = await (await fetch(broker.httpUrl + path, { headers })).text();
    expect(text).toMatch(/"refund"|not registered/);
    expect(text).not.toContain('salary');
  }
});

test.each(['both', 'parquet'])('a topic with the longest name gets its %s tables on disk', async (LAKE) => {
  const name = 'long.'.repeat(49).padEnd(249, '.');
  const env = { LAKE, STORAGE_ENGINE: `file://${folder()}` };
  const { create, send, progress, blobs, broker, cluster } = await setUp(env, { [`${name}.json`]: NUMBERS });
  for (const _ of range(2)) {
    await deleteTopics(cluster, [name]);
    await create(name, { 'wadi.schema.validation': 'false' });
    await send(name, [{ n: 1 }, 'wrong']);
    await until('both records', () => progress(name)?.offsets[0] === 2 || progress(name)?.failure);
    expect(progress(name)?.failure).toBe('');
  }
  const keys = (await blobs.list('')).map(({ key }) => key);
  expect(keys.filter((key) => /(data|0{10})\/[^/]+\.parquet$/.test(key))).toHaveLength(4);
  if (LAKE === 'parquet') return;
  const tables = `${broker.httpUrl}/v1/namespaces/wadi_dead_letters/tables`;
  expect(await (await fetch(tables)).json()).toMatchObject({ identifiers: [{ name }] });
  expect((await fetch(`${tables}/${name}`)).status).toBe(200);
});

test("a sink topic's records leave the log once they are in the table", async () => {
  const { create, send, rows, startOf } = await setUp();
  await create('t', { 'wadi.lake.sink': 'true' });
  await send('t', [{ n: 1 }, { n: 2 }]);
  expect(await rows('t', 2)).toHaveLength(2);
  expect(await startOf('t')).toBe(2);
});

test('a table that cannot be written keeps its records, holds up no other, and fails scheduled maintenance', async () => {
  const env = { STORAGE_ENGINE: `file://${folder()}`, RETENTION_CHECK_INTERVAL: '20ms' };
  const { create, send, rows, progress, startOf, broker, stop } = await setUp(env, {
    't.json': NUMBERS,
    'stuck.json': NUMBERS,
  });
  await create('stuck', { 'retention.ms': '1', 'wadi.lake.sink': 'true', 'wadi.lake.partition': 'value.typo' });
  await create('t', { 'retention.ms': '1' });
  await send('stuck', [{ n: 1 }]);
  await send('t', [{ n: 1 }]);
  expect(await rows('t', 1)).toHaveLength(1);
  await until('retention', async () => (await startOf('t')) === 1);
  expect(await startOf('stuck')).toBe(0);
  await until('the failure', () => progress('stuck')?.failure);
  await expect(runDueTasks(broker.cluster)).rejects.toThrow(/lake: topic stuck: wadi.lake.partition names value.typo/);
  await stop();

  const startAfter = async (more: Record<string, string>) => {
    const cluster = await openCluster({ ...env, ...more, RETENTION_CHECK_INTERVAL: '0', LOG_LEVEL: 'error' });
    for (const _ of range(2)) await runDueTasks(cluster, Date.now() + 100);
    await cluster.storage.close();
    return cluster.state.log.partition(1, 0).startOffset;
  };
  expect(await startAfter({})).toBe(0);
  await until('--lake none to let retention go on', async () => (await startAfter({ LAKE: 'none' })) === 1);
});

test('two brokers on one cluster write each record once', async () => {
  const env = { STORAGE_ENGINE: `file://${folder()}` };
  const [one, other] = [await setUp(env), await setUp(env)];
  await one.create('t');
  for (const n of range(20)) await Promise.all([one, other].map(({ send }) => send('t', [{ n }])));
  expect((await one.rows('t', 40)).map(({ meta }) => meta.offset)).toEqual(range(40));
});

test('runners that have once done the same work claim their steps from then on', async () => {
  const env = { STORAGE_ENGINE: `file://${folder()}`, LAKE: 'iceberg', LAKE_INTERVAL: '0' };
  const { create, send } = await setUp({ ...env, LAKE: '' });
  await create('t');
  const runners = await Promise.all(range(2).map(() => openCluster(env)));
  const race = async () => {
    await send('t', [{ n: 1 }]);
    for (const runner of runners) await runner.refresh();
    await Promise.all(runners.map((runner) => runTask(runner, 'lake:')));
    return (await runners[0].storage.blobs.list('lake/wadi.t/data/')).length;
  };
  expect([await race(), await race()]).toEqual([2, 3]);
  for (const runner of runners) await runner.storage.close();
});

test('records of a transaction appear when it commits, and never if it aborts', async () => {
  const { create, send, rows, broker } = await setUp();
  await create('t');
  const { producer, send: sendInside, close } = connect(broker, { transactionalId: 'x' });
  onTestFinished(close);
  await send('t', [{ n: 0 }]);
  await producer.begin();
  await sendInside('t', [{ n: 1 }]);
  await send('t', [{ n: 2 }]);
  expect(await rows('t', 1)).toHaveLength(1);
  await producer.abort();
  await producer.begin();
  await sendInside('t', [{ n: 3 }]);
  await producer.commit();
  expect((await rows('t', 6)).map(({ value }) => value.n)).toEqual([0, 2, 3]);
});

test('records are read by the version of the schema file that they were produced under', async () => {
  const root = folder();
  const file = (...names: string[]) => ({
    't.avsc': JSON.stringify({ type: 'record', name: 'R', fields: names.map((name) => ({ name, type: 'int' })) }),
  });
  const STORAGE_ENGINE = `file://${root}/data`;
  for (const [names, value] of [
    [
      ['a', 'b'],
      [2, 4],
    ],
    [
      ['c', 'b', 'a'],
      [6, 8, 10],
    ],
  ] as const) {
    const { send, stop } = await setUp({ STORAGE_ENGINE, LAKE: '' }, file(...names));
    await send('t', [Uint8Array.from(value)]);
    await stop();
  }
  await runDueTasks(await openCluster({ STORAGE_ENGINE, LAKE: 'both' }));
  expect((await readRows(fileBlobs(`${root}/data/lake`), 'delta')).map(({ value }) => value)).toEqual([
    { a: 1, b: 2, c: null },
    { a: 5, b: 4, c: 3 },
  ]);
});

test('the catalog lists and serves tables, and changes nothing', async () => {
  const names = ['t', 't.1', 't0', 't-'];
  const { create, rows, broker } = await setUp(
    { ICEBERG_NAMESPACE: 'lake' },
    Object.fromEntries(names.map((name) => [`${name}.json`, NUMBERS])),
  );
  for (const name of names) await create(name).then(() => rows(name, 0));
  const ask = async (path: string, method = 'GET') => {
    const reply = await fetch(`${broker.httpUrl}/v1/${path}`, { method });
    return { status: reply.status, ...(method === 'HEAD' ? {} : ((await reply.json()) as any)) };
  };
  expect((await ask('namespaces')).namespaces).toEqual([['lake'], ['lake_dead_letters']]);
  expect((await ask('namespaces/lake/tables')).identifiers.map(({ name }: any) => name).sort()).toEqual(
    names.toSorted(),
  );
  expect(await ask('namespaces/lake/tables/t.1')).toMatchObject({ metadata: { location: 'memory:///lake/lake.t.1' } });
  expect(await ask('namespaces/lake/tables/t', 'HEAD')).toEqual({ status: 204 });
  expect(await ask('namespaces/other')).toMatchObject({ status: 404, error: { type: 'NoSuchNamespaceException' } });
  expect(await ask('namespaces/lake/tables/t%2F..%2Flake.t0')).toMatchObject({
    status: 404,
    error: { type: 'NoSuchTableException' },
  });
  expect(await ask('namespaces/lake/tables/t', 'DELETE')).toMatchObject({ status: 403 });
});

describe('settings', () => {
  test.each([
    [{ 'wadi.lake.generate.d': 'now()' }, /wadi.lake.generate.d must be cast\(COLUMN as date/],
    [{ 'wadi.lake.generate.value': 'cast(meta.day as int)' }, /other than meta, key and value/],
    [{ 'wadi.lake.partition': 'bucket(id)' }, /wadi.lake.partition must be/],
    [{ 'wadi.lake.sink': 'true', 'wadi.lake': 'false' }, /needs a table/],
  ])('a topic with %o is refused', async (configs, message) => {
    const { create } = await setUp();
    expect((await create('t', configs)).error?.message).toMatch(message);
  });

  test.each([
    [{ LAKE: 'hudi' }, /Expected iceberg, delta, both, parquet or none/],
    [{ LAKE: 'delta', ICEBERG_CATALOG: 'http://127.0.0.1:1' }, /--catalog is for Iceberg/],
    [{ LAKE: 'iceberg', ICEBERG_CATALOG: 'http://me:secret@127.0.0.1:1' }, /without a password/],
    [{ LAKE: 'iceberg', ICEBERG_NAMESPACE: '../x' }, /--namespace/],
    [{ LAKE: 'iceberg', STORAGE_ENGINE: 'postgres://127.0.0.1/db' }, /needs a --location/],
  ])('a server with %o does not start', (env, message) => expect(() => readSettings(env)).toThrow(message));
});
