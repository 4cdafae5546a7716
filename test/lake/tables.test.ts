import { expect, test } from 'vitest';
import { Folder } from '../../core/lake/folder.ts';
import { currentSnapshot, type Metadata, parseIceberg, stringifyIceberg } from '../../core/lake/iceberg/metadata.ts';
import { FILE, parseFooter } from '../../core/lake/parquet/file.ts';
import { findScalar } from '../../core/lake/schema.ts';
import { GRACE_MS } from '../../core/lake/table/format.ts';
import { memoryBlobs } from '../../core/storage/engines/memory.ts';
import { meteredBlobs } from '../../core/storage/metered.ts';
import type { Blobs } from '../../core/storage/ports.ts';
import { compile } from '../schemas/rig.ts';
import {
  avro,
  drain,
  MemoryTopic,
  NOON,
  openLake,
  openTable,
  range,
  readRows,
  rowsIn,
  testHost,
  versioned,
} from './rig.ts';
import { expectExactlyOnce, POISON } from './simulation.ts';

const numbers = await avro({ n: 'long' });
const values = async (blobs: Blobs, format: 'iceberg' | 'delta' | 'parquet' = 'iceberg') =>
  (await readRows(blobs, format)).map((row) => row.value);
const idOf = async (blobs: Blobs, path: string) =>
  findScalar((await openTable(blobs, 'iceberg')).head?.schema as any, path)?.field.id;

async function metadataOf(blobs: Blobs) {
  const folder = new Folder(blobs).child('wadi.t');
  const version = Number(await folder.text('metadata/version-hint.text'));
  const metadata = parseIceberg<Metadata>((await folder.text(`metadata/v${version}.metadata.json`)) as string);
  const commit = (next: Metadata) => folder.create(`metadata/v${version + 1}.metadata.json`, stringifyIceberg(next));
  return { metadata, commit };
}

test('a Protobuf field that is renamed keeps its column, and old producers keep reaching it', async () => {
  const proto = (fields: string) => compile('PROTOBUF', `syntax = "proto3"; message Value { ${fields} }`);
  const versions = [await proto('string town = 1;'), await proto('int32 size = 2; string city = 1;')];
  const blobs = memoryBlobs();
  const topic = new MemoryTopic({ value: versioned(versions.slice(0, 1)) });
  const old = versioned(versions.slice(0, 1)).encode({ town: 'Petra' });
  topic.produce([old]);
  await drain(openLake(blobs, ['iceberg']), topic);
  const id = await idOf(blobs, 'value.town');
  topic.schemas = { value: versioned(versions) };
  topic.produce([{ city: 'Aqaba', size: 2 }, old]);
  await drain(openLake(blobs, ['iceberg']), topic);
  expect([await idOf(blobs, 'value.city'), await idOf(blobs, 'value.town')]).toEqual([id, undefined]);
  expect((await values(blobs)).slice(1)).toEqual([
    { city: 'Aqaba', size: 2 },
    { city: 'Petra', size: null },
  ]);
});

test('names that readers would refuse or confuse get columns of their own, the same ones each time', async () => {
  const names = ['a', 'A', 'a b', 'a_b', 'x.y', 'constructor', ''];
  const properties = Object.fromEntries(names.map((name) => [name, { type: 'integer' }]));
  const text = JSON.stringify({ type: 'object', properties, additionalProperties: false });
  const topic = new MemoryTopic(await compile('JSON', text));
  const blobs = memoryBlobs();
  for (const _ of range(2)) {
    topic.produce([Buffer.from(JSON.stringify(Object.fromEntries(names.map((name, at) => [name, at]))))]);
    await drain(openLake(blobs, ['delta']), topic);
  }
  const { head } = await openTable(blobs, 'delta');
  const columns = head?.schema.fields[2].children.map(({ name }) => name);
  expect(columns?.toSorted()).toEqual(['A_long', '_', 'a', 'a_b', 'a_b_long', 'constructor', 'x_y']);
  const [first, second] = await values(blobs, 'delta');
  expect(second).toEqual(first);
  expect(first).toMatchObject({ a: 0, A_long: 1, a_b: 2, a_b_long: 3, x_y: 4, _: 6 });
});

test('a record that fails half way, or grows without bound, leaves no trace in its neighbours', async () => {
  const item = { type: 'record', name: 'Item', fields: range(50).map((n) => ({ name: `f${n}`, type: 'long' })) };
  const schema = await avro({
    words: { type: 'array', items: 'string' },
    items: { type: 'array', items: ['null', item] },
  });
  const topic = new MemoryTopic(schema);
  const cut = schema.fromJson({ words: ['lost', 'too'], items: [] }).subarray(0, -1);
  topic.produce([
    { words: ['a'], items: [] },
    cut,
    { words: [], items: Array(5000).fill(null) },
    { words: ['b', 'c'], items: [null] },
  ]);
  const blobs = memoryBlobs();
  await drain(openLake(blobs, ['iceberg'], testHost(), { groupBytes: 100_000 }), topic);
  expect(await values(blobs)).toEqual([
    { words: ['a'], items: [] },
    { words: ['b', 'c'], items: [null] },
  ]);
  expect(await readRows(blobs, 'iceberg', { dead: true })).toMatchObject([
    {
      meta: { offset: 1 },
      value: Buffer.from(cut).toString('hex'),
      reason: expect.stringMatching(/^value: field items/),
    },
    { meta: { offset: 2 }, reason: expect.stringContaining('too large once decoded') },
  ]);
});

test('derived columns are worked out, and a value that has none is a dead letter', async () => {
  const topic = new MemoryTopic(await avro({ when: 'string', amount: 'double' }));
  topic.configs = {
    'nisshi.lake.generate.day': 'CAST(value.when AS DATE)',
    'wadi.lake.generate.whole': 'cast(value.amount as int)',
    'wadi.lake.generate.hour': "date_part('hour', meta.timestamp)",
  };
  const sent = [
    ['2026-01-02T23:30:00-02:00', -2.9],
    ['2026-02-30', 1],
    ['2026-01-02', 1e10],
  ];
  topic.produce([...sent.map(([when, amount]) => ({ when, amount })), null]);
  const blobs = memoryBlobs();
  await drain(openLake(blobs, ['iceberg']), topic);
  expect(await readRows(blobs, 'iceberg')).toMatchObject([
    { day: Date.UTC(2026, 0, 3), whole: -2, hour: 12 },
    { day: null, whole: null, hour: 12 },
  ]);
  const reasons = (await readRows(blobs, 'iceberg', { dead: true })).map(({ reason }) => reason);
  expect(reasons).toEqual(['when: 2026-02-30 is not a date', 'amount: 10000000000 does not fit in 32 bits']);
});

test.each([
  ['value.m', /names value\.m, and the table has no such column/],
  ['day(value.n)', /cannot use value\.n, whose type is long/],
])('partitioning by %s stops the table before it is made', async (setting, message) => {
  const topic = new MemoryTopic(numbers);
  topic.configs['wadi.lake.partition'] = setting;
  const blobs = memoryBlobs();
  await expect(drain(openLake(blobs, ['delta']), topic)).rejects.toThrow(message);
  expect(await blobs.list('')).toEqual([]);
});

test('a z-order puts rows that are close in both columns together, and compaction keeps it so', async () => {
  const topic = new MemoryTopic(await avro({ x: 'int', y: 'string' }));
  topic.configs['wadi.lake.z_order'] = 'value.x, value.y';
  const blobs = memoryBlobs();
  const lake = openLake(blobs, ['iceberg']);
  for (const n of range(16)) {
    topic.produce([{ x: 3 - (n % 4), y: 'dacb'[n >> 2] }]);
    await drain(lake, topic);
  }
  const { files, folder } = await openTable(blobs, 'iceberg');
  const order = rowsIn(await folder.read(files[0].key)).map(({ value }) => value.x + value.y);
  expect(order.join(' ')).toBe('0a 0b 1a 1b 0c 0d 1c 1d 2a 2b 3a 3b 2c 2d 3c 3d');
});

test('a commit has a bounded number of files, however many partitions its records fall in', async () => {
  const topic = new MemoryTopic(numbers);
  topic.configs['wadi.lake.partition'] = 'value.n';
  topic.produce(range(140).map((n) => ({ n })));
  const blobs = memoryBlobs();
  const lake = openLake(blobs, ['iceberg']);
  expect(await lake.ingest(topic.feed())).toMatchObject({ offsets: [128], hasMore: true });
  await drain(lake, topic);
  await expectExactlyOnce(blobs, ['iceberg'], topic);
});

test('files of a changed partitioning still say which Delta partition they are in', async () => {
  const topic = new MemoryTopic(numbers);
  const blobs = memoryBlobs();
  for (const column of ['odd', 'meta.partition']) {
    topic.configs = { 'wadi.lake.generate.odd': 'cast(value.n as int)', 'wadi.lake.partition': column };
    topic.produce([{ n: 0 }, { n: 1 }]);
    await drain(openLake(blobs, ['iceberg', 'delta']), topic);
  }
  const log = await new Folder(blobs).text(`wadi.t/_delta_log/${'1'.padStart(20, '0')}.json`);
  expect(log?.match(/"partitionValues":\{.*?\}/g)).toEqual([
    '"partitionValues":{"odd":"0"}',
    '"partitionValues":{"odd":"1"}',
  ]);
  expect(
    (await metadataOf(blobs)).metadata['partition-specs'].map(({ fields }) => fields.map(({ name }) => name)),
  ).toEqual([['odd'], ['odd', 'meta_partition']]);
});

test('large files are built from bounded row groups, and a backlog takes bounded steps', async () => {
  const topic = new MemoryTopic(numbers, 2);
  for (const batch of range(40))
    topic.produce(
      range(100).map((n) => ({ n: (n + batch) ** 7 })),
      batch % 2,
    );
  const blobs = memoryBlobs();
  const lake = openLake(blobs, ['delta'], testHost(), { groupBytes: 20_000, fileBytes: 20_000, readBytes: 3000 });
  expect((await lake.ingest(topic.feed())).hasMore).toBe(true);
  const { files, folder } = await openTable(blobs, 'delta');
  expect(parseFooter(await folder.read(files[0].key)).packed(FILE.groups).length).toBeGreaterThan(2);
  await drain(lake, topic);
  await expectExactlyOnce(blobs, ['delta'], topic);
});

test('files, metadata and requests stay bounded as commits go on, and an idle table ends up with nothing due', async () => {
  const host = testHost();
  let requests = 0;
  const blobs = memoryBlobs();
  const lake = openLake(
    meteredBlobs(blobs, () => requests++),
    ['iceberg', 'delta'],
    host,
  );
  const topic = new MemoryTopic(numbers);
  topic.configs['wadi.lake.history'] = '4';
  const costs: number[] = [];
  for (const n of range(128)) {
    topic.produce([{ n }]);
    host.timeMs += GRACE_MS / 16;
    await drain(lake, topic);
    if (n % 32 === 31) costs.push(requests);
  }
  expect(costs[3] - costs[2]).toBeLessThan(1.2 * (costs[1] - costs[0]));
  for (let dueAt = host.timeMs, wakes = 0; dueAt < Infinity; wakes++) {
    expect(wakes).toBeLessThan(4);
    host.timeMs = dueAt;
    dueAt = await (await lake.ingest(topic.feed())).upkeep();
  }
  await expectExactlyOnce(blobs, ['iceberg', 'delta'], topic);
  expect((await metadataOf(blobs)).metadata.snapshots).toHaveLength(4);
  expect((await blobs.list('wadi.t/data/')).length).toBeLessThan(40);
  expect((await blobs.list('wadi.t/metadata/')).length).toBeLessThan(30);
  expect((await blobs.list('wadi.t/_delta_log/')).length).toBeLessThan(40);
});

test("a tagged snapshot keeps its files, and so do other programs' files and a format that is no longer written", async () => {
  const host = testHost();
  const blobs = memoryBlobs();
  const topic = new MemoryTopic(numbers);
  topic.configs['wadi.lake.history'] = '1';
  const commit = async (format: 'iceberg' | 'delta', times: number) => {
    const lake = openLake(blobs, [format], host);
    for (const n of range(times)) {
      topic.produce([{ n }]);
      host.timeMs += GRACE_MS;
      await drain(lake, topic);
    }
    return (await openTable(blobs, format)).files.map(({ key }) => `wadi.t/${key}`);
  };
  const tagged = await commit('iceberg', 2);
  const { metadata, commit: tag } = await metadataOf(blobs);
  await tag({
    ...metadata,
    refs: {
      ...metadata.refs,
      audit: { type: 'tag', 'snapshot-id': currentSnapshot(metadata)?.['snapshot-id'] as string },
    },
  });
  await blobs.put('wadi.t/data/theirs.parquet', [Uint8Array.of(1)]);
  const left = await commit('iceberg', 18);
  await commit('delta', 50);
  const present = (await blobs.list('')).map(({ key }) => key);
  expect(present).toEqual(expect.arrayContaining([...tagged, ...left, 'wadi.t/data/theirs.parquet']));
  await expectExactlyOnce(blobs, ['delta'], topic);
});

test('a format that is switched on later takes over the rows that have left the log', async () => {
  const blobs = memoryBlobs();
  const topic = new MemoryTopic(numbers);
  for (const formats of [['delta'], ['iceberg'], ['iceberg', 'delta']] as const) {
    topic.produce([{ n: 1 }, POISON]);
    await drain(openLake(blobs, [...formats]), topic);
    topic.starts = [...topic.ends];
  }
  for (const format of ['iceberg', 'delta'] as const) {
    expect((await readRows(blobs, format)).map(({ meta }) => meta.offset)).toEqual([0, 2, 4]);
    expect((await readRows(blobs, format, { dead: true })).map(({ meta }) => meta.offset)).toEqual([1, 3, 5]);
  }
});

test('Delta is not laid over files that its readers would misread', async () => {
  const blobs = memoryBlobs();
  const topic = new MemoryTopic(await avro({ id: { type: 'string', logicalType: 'uuid' } }));
  topic.produce([{ id: '00000000-0000-4000-8000-000000000001' }]);
  await drain(openLake(blobs, ['iceberg']), topic);
  await expect(drain(openLake(blobs, ['iceberg', 'delta']), topic)).rejects.toThrow(
    /cannot also be Delta: it has a UUID column/,
  );
});

test('a topic that is created again adds to its table, or gets a second folder of plain files', async () => {
  const blobs = memoryBlobs();
  const lakes = [openLake(blobs, ['iceberg', 'delta']), openLake(blobs, ['parquet'])];
  const [first, second] = [new MemoryTopic(numbers), new MemoryTopic(numbers)];
  second.id = 'second';
  first.produce([{ n: 1 }, { n: 2 }]);
  second.produce([{ n: 3 }]);
  for (const topic of [first, second, first]) for (const lake of lakes) await drain(lake, topic);
  expect((await values(blobs, 'delta')).map(({ n }) => n).sort()).toEqual([1, 2, 3]);
  expect((await blobs.list('t')).map(({ key }) => key).filter((key) => key.endsWith('.parquet'))).toEqual([
    't.second/0000000000/00000000000000000000.parquet',
    't/0000000000/00000000000000000000.parquet',
  ]);
});

test('a table whose folder is removed is written anew from the log', async () => {
  const blobs = memoryBlobs();
  const lake = openLake(blobs, ['iceberg', 'delta']);
  const topic = new MemoryTopic(numbers);
  for (const n of range(2)) {
    await blobs.delete((await blobs.list('')).map(({ key }) => key));
    topic.produce([{ n }]);
    await drain(lake, topic);
  }
  await expectExactlyOnce(blobs, ['iceberg', 'delta'], topic);
});

test('a topic without a schema has binary columns, and a record without a time has no date', async () => {
  const topic = new MemoryTopic({});
  topic.append([
    { timestamp: -1, key: Uint8Array.of(1), value: null },
    { timestamp: NOON, value: Uint8Array.of(2) },
  ]);
  const blobs = memoryBlobs();
  await drain(openLake(blobs, ['parquet']), topic);
  expect(await readRows(blobs, 'parquet')).toMatchObject([
    { meta: { timestamp: null, year: null }, key: '01', value: null },
    { meta: { timestamp: NOON, year: 2026 }, key: null, value: '02' },
  ]);
});

test('snapshot ids keep all their bits, and text that looks like one is left alone', () => {
  const text = '{"snapshot-id":9223372036854775807,"doc":"\\"snapshot-id\\":1","current-snapshot-id":-1}';
  expect(stringifyIceberg(parseIceberg(text))).toBe(text);
});

test('flattened names that collide keep their columns from commit to commit, and the table stays flat', async () => {
  const topic = new MemoryTopic(
    await avro({ a: { type: 'record', name: 'A', fields: [{ name: 'b', type: 'int' }] }, a_b: 'int' }),
  );
  topic.configs = { 'wadi.lake.normalize': 'true', 'wadi.lake.normalize.separator': '_' };
  const blobs = memoryBlobs();
  for (const _ of range(2)) {
    topic.produce([{ a: { b: 1 }, a_b: 2 }]);
    await drain(openLake(blobs, ['iceberg']), topic);
    topic.configs = {};
  }
  expect(await readRows(blobs, 'iceberg')).toMatchObject(Array(2).fill({ value_a_b: 1, value_a_b_int: 2 }));
});

test('a record whose partition no reader could parse is a dead letter', async () => {
  const topic = new MemoryTopic({});
  topic.configs = { 'wadi.lake.generate.date': 'cast(meta.timestamp as date)', 'wadi.lake.partition': 'date' };
  topic.append([{ timestamp: NOON }, { timestamp: NOON * 1000 }]);
  const blobs = memoryBlobs();
  await drain(openLake(blobs, ['delta']), topic);
  expect(await readRows(blobs, 'delta', { dead: true })).toMatchObject([
    { meta: { offset: 1 }, reason: expect.stringContaining('years 1 to 9999') },
  ]);
});
