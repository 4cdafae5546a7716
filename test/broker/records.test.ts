import { describe, expect, test } from 'vitest';
import { ErrorCode } from '../../core/protocol/errors.ts';
import { ApiVersions } from '../../core/protocol/messages/api-versions.ts';
import { DeleteRecords } from '../../core/protocol/messages/delete-records.ts';
import { Fetch } from '../../core/protocol/messages/fetch.ts';
import { InitProducerId } from '../../core/protocol/messages/init-producer-id.ts';
import { OffsetForLeaderEpoch } from '../../core/protocol/messages/offset-for-leader-epoch.ts';
import { Produce } from '../../core/protocol/messages/produce.ts';
import { readBatchHeader, sealBatch } from '../../core/records/batch.ts';
import { Compression } from '../../core/records/compression/index.ts';
import { until } from '../rig/until.ts';
import { batchOf, DAY, HOUR, recordsOf, rigFor } from './rig.ts';

const valuesOf = (records) => records.map(({ value }) => value);

describe.for([
  ['inline', {}],
  ['staged', { journal: { inlineBytes: 0 } }],
  ['with events and records spilled', { journal: { maxEntryBytes: 150 } }],
  ['on a new instance for every call', { isCold: true }],
] as const)('records %s', ([, options]) => {
  test('every codec comes back as it went in, with gapless offsets', async (context) => {
    const { client } = await rigFor(context, options);
    await client.createTopic('t');
    const codecs = Object.entries(Compression);
    const results = await Promise.all(
      codecs.map(([name, compression]) => client.produce('t', [name, name], { compression })),
    );
    expect(results.map(({ baseOffset }) => baseOffset)).toEqual([0n, 2n, 4n, 6n, 8n]);
    expect(valuesOf(await client.readAll('t'))).toEqual(codecs.flatMap(([name]) => [name, name]));
  });

  test('a corrupt batch fails alone, with offset -1, even inside compression', async (context) => {
    const { client } = await rigFor(context, options);
    await client.createTopic('t', 3);
    const badCrc = batchOf(['x']);
    badCrc[badCrc.length - 2] ^= 1;
    const badInside = batchOf(['y'.repeat(500)], { compression: Compression.gzip });
    badInside[badInside.length - 12] ^= 0xff;
    const partitionData = [badCrc, batchOf(['good']), sealBatch(badInside)].map((records, index) => ({
      index,
      records,
    }));
    const { responses } = await client.request(Produce, { acks: -1, topicData: [{ name: 't', partitionData }] }, 12);
    const [first, second, third] = responses[0].partitionResponses;
    expect([first.errorCode, first.baseOffset]).toEqual([ErrorCode.CORRUPT_MESSAGE, -1n]);
    expect([second.errorCode, second.baseOffset]).toEqual([0, 0n]);
    expect(third.errorCode).not.toBe(0);
    expect(await Promise.all([0, 1, 2].map((partition) => client.offsetAt('t', -1, { partition })))).toEqual([0, 1, 0]);
  });

  test('a retried batch gets its first offset; gaps and old epochs are refused', async (context) => {
    const { client } = await rigFor(context, options);
    await client.createTopic('t');
    const producerId = Number((await client.request(InitProducerId, { transactionalId: null })).producerId);
    const send = (baseSequence, producerEpoch = 0) =>
      client.produce('t', ['a', 'b'], { producerId, producerEpoch, baseSequence });
    const sent = await Promise.all([0, 2, 4, 0, 4].map((sequence) => send(sequence)));
    expect(sent.map(({ baseOffset }) => baseOffset)).toEqual([0n, 2n, 4n, 0n, 4n]);
    expect((await send(8)).errorCode).toBe(ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER);
    expect((await send(6, 1)).errorCode).toBe(ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER);
    expect((await send(0, 1)).baseOffset).toBe(6n);
    expect((await send(6)).errorCode).toBe(ErrorCode.INVALID_PRODUCER_EPOCH);
  });

  test('a waiting Fetch is woken by a Produce', async (context) => {
    const rig = await rigFor(context, options);
    await rig.client.createTopic('t');
    const fetched = (await rig.connect()).fetch('t', 0, { maxWaitMs: 25_000 });
    await until('the Fetch', () => rig.calls.some(({ requests }) => requests[0]?.frame[1] === Fetch.key));
    await rig.client.produce('t', ['late']);
    expect(valuesOf(recordsOf(await fetched))).toEqual(['late']);
  });
});

test('Produce is advertised from version 0, and too new an ApiVersions is answered in version 0', async (context) => {
  const { client } = await rigFor(context);
  expect(client.connection.versions.get(Produce.key)?.minVersion).toBe(0);
  const newer = {
    ...ApiVersions,
    maxVersion: 99,
    flexibleFrom: 100,
    response: { codec: () => ApiVersions.response.codec(0, false) },
  };
  const { errorCode, apiKeys } = await client.request(newer, {}, 99);
  expect([errorCode, apiKeys[0].maxVersion]).toEqual([ErrorCode.UNSUPPORTED_VERSION, ApiVersions.maxVersion]);
});

test('an empty Fetch has records of length 0, and one out of range says so', async (context) => {
  const { client } = await rigFor(context);
  await client.createTopic('t');
  expect((await client.fetch('t', 0)).records).toHaveLength(0);
  expect((await client.fetch('t', 1)).errorCode).toBe(ErrorCode.OFFSET_OUT_OF_RANGE);
  expect((await client.fetch('nothing', 0)).errorCode).toBe(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
});

test.for(['young', 'merged'])(
  'the first %s batch comes whatever the limits, and trimming skips nothing',
  async (age, context) => {
    const rig = await rigFor(context);
    await rig.client.createTopic('t');
    const values = ['a'.repeat(5000), 'b', 'c'.repeat(5000), 'd'];
    for (const value of values) await rig.client.produce('t', [value]);
    if (age === 'merged') await rig.pass(HOUR);
    const from = async (offset, limits) => valuesOf(recordsOf(await rig.client.fetch('t', offset, limits)));
    expect(await from(0, { partitionMaxBytes: 10, maxBytes: 10 })).toEqual([values[0]]);
    expect(await from(1, { partitionMaxBytes: 1000 })).toEqual(['b']);
    expect(await from(2, {})).toEqual(values.slice(2));
  },
);

test('a Fetch waits for min_bytes, and gives what there is at its deadline', async (context) => {
  const { client } = await rigFor(context);
  await client.createTopic('t');
  await client.produce('t', ['small']);
  expect(valuesOf(recordsOf(await client.fetch('t', 0, { minBytes: 100_000, maxWaitMs: 50 })))).toEqual(['small']);
});

test('a producer whose state has expired may start at any sequence', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t');
  const send = (baseSequence) => rig.client.produce('t', ['a'], { producerId: 7, producerEpoch: 0, baseSequence });
  await send(0);
  expect((await send(50)).errorCode).toBe(ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER);
  await rig.pass(2 * DAY, 4);
  expect(rig.cluster.state.log.producerCount).toBe(0);
  expect((await send(50)).baseOffset).toBe(1n);
});

test('sequences wrap around', async (context) => {
  const { client } = await rigFor(context);
  await client.createTopic('t');
  const send = (baseSequence) => client.produce('t', ['a', 'b'], { producerId: 7, producerEpoch: 0, baseSequence });
  const offsets = await Promise.all([2 ** 31 - 1, 1, 2 ** 31 - 1].map(send));
  expect(offsets.map(({ baseOffset }) => baseOffset)).toEqual([0n, 2n, 0n]);
});

test.for(['young', 'merged'])(
  'offsets are found by time among %s records that are out of order',
  async (age, context) => {
    const rig = await rigFor(context);
    const { client } = rig;
    await client.createTopic('t');
    const base = Date.now();
    for (const times of [[10, 30], [20], [50, 40]]) {
      await client.produce(
        't',
        times.map((at) => ({ value: 'v', timestamp: base + at })),
        { compression: Compression.lz4 },
      );
    }
    if (age === 'merged') await rig.pass(HOUR);
    const found = await Promise.all([0, 15, 31, 50, 51].map((at) => client.offsetAt('t', base + at)));
    expect(found).toEqual([0, 1, 3, 3, -1]);
    expect(await Promise.all([-1, -2, -3].map((kind) => client.offsetAt('t', kind)))).toEqual([5, 0, 3]);
  },
);

test.for(['young', 'merged'])(
  'the greatest timestamp is that of a %s record which is still there',
  async (age, context) => {
    const rig = await rigFor(context);
    const { client } = rig;
    await client.createTopic('t');
    const base = Date.now() - HOUR;
    for (const times of [
      [90, 20, 70, 70, 10],
      [80, 30],
      [70, 40],
    ]) {
      await client.produce(
        't',
        times.map((at) => ({ value: 'v', timestamp: base + at })),
      );
    }
    await client.produce('t', [{ value: 'without a timestamp', timestamp: -1 }]);
    if (age === 'merged') await rig.pass(HOUR);
    const found: number[] = [];
    for (const offset of [0n, 1n, 6n, 8n, 9n, 10n]) {
      await client.request(DeleteRecords, { topics: [{ name: 't', partitions: [{ partitionIndex: 0, offset }] }] });
      found.push(await client.offsetAt('t', -3));
    }
    expect(found).toEqual([0, 5, 7, 8, -1, -1]);
  },
);

test('topic settings bound size and time, and LogAppendTime stamps', async (context) => {
  const { client } = await rigFor(context);
  await client.createTopic('t', 1, { 'max.message.bytes': 200 });
  expect((await client.produce('t', ['x'.repeat(300)])).errorCode).toBe(ErrorCode.MESSAGE_TOO_LARGE);
  expect((await client.produce('t', [{ value: 'x', timestamp: Date.now() + DAY }])).errorCode).toBe(
    ErrorCode.INVALID_TIMESTAMP,
  );
  await client.createTopic('stamped', 1, { 'message.timestamp.type': 'LogAppendTime' });
  const { logAppendTimeMs } = await client.produce('stamped', [{ value: 'x', timestamp: 5 }]);
  const header = readBatchHeader((await client.fetch('stamped', 0)).records);
  expect([header.isLogAppendTime, header.maxTimestamp]).toEqual([true, Number(logAppendTimeMs)]);
});

test('OffsetForLeaderEpoch gives the fresh end, even when another shim wrote it', async (context) => {
  const rig = await rigFor(context, { isCold: true });
  await rig.client.createTopic('t');
  await (await (await rig.startShim()).connect()).produce('t', ['a', 'b']);
  const topics = [{ topic: 't', partitions: [{ partition: 0, leaderEpoch: 0 }] }];
  expect((await rig.client.request(OffsetForLeaderEpoch, { topics })).topics[0].partitions[0].endOffset).toBe(2n);
});

test('a large request is staged as several blobs, and comes back whole', async (context) => {
  const rig = await rigFor(context);
  await rig.client.createTopic('t', 16);
  const values = Array.from({ length: 16 }, (_, index) => String(index).padEnd(800_000));
  const partitionData = values.map((value, index) => ({ index, records: batchOf([value]) }));
  await rig.client.request(Produce, { acks: -1, topicData: [{ name: 't', partitionData }] }, 12);
  expect(await rig.blobs.list('log/young/')).toHaveLength(3);
  const read = await Promise.all(values.map((_, partition) => rig.client.readAll('t', { partition })));
  expect(read.map((records, at) => records.length === 1 && records[0].value === values[at])).not.toContain(false);
});
