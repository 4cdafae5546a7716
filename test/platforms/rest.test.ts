import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { createInterface } from 'node:readline';
import { AvroDeserializer, SchemaRegistryClient, SerdeType } from '@confluentinc/schemaregistry';
import { Kafka, logLevel } from 'kafkajs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Producer } from '../../client/producer.ts';
import { Cluster } from '../../core/cluster.ts';
import { bucketJournal } from '../../core/storage/bucket-journal.ts';
import { memoryBlobs } from '../../core/storage/engines/memory.ts';
import { meteredBlobs } from '../../core/storage/metered.ts';
import { createApp } from '../../functions/app.ts';
import { numbered, readValues } from '../client/suite.ts';
import { delayedBlobs } from '../rig/delay.ts';
import { tempDir } from '../rig/temp.ts';
import { startInProcess } from '../rig/wadi.ts';
import { createTopic, MIB, withClient } from './records.ts';
import { base64, restClient, v2Type } from './rest-client.ts';

const dir = tempDir();
let broker;
let rest: ReturnType<typeof restClient>;
const create = (name, partitions = 1, configs?) =>
  withClient(broker.bootstrap, (cluster) => createTopic(cluster, name, partitions, configs));
const valuesOf = (topic) => withClient(broker.bootstrap, (cluster) => readValues(cluster, topic));

const RIDE = { type: 'record', name: 'Ride', fields: [{ name: 'fare', type: 'long' }] };

beforeAll(async () => {
  writeFileSync(`${dir.path}/filed.avsc`, JSON.stringify(RIDE));
  writeFileSync(`${dir.path}/checked.json`, '{"type": "object", "required": ["id"]}');
  broker = await startInProcess({ SCHEMA_REGISTRY: `file://${dir.path}` });
  rest = restClient(broker.httpUrl);
});
afterAll(async () => {
  await broker.stop();
  dir.remove();
});

describe('version 2', () => {
  test('creates the topic, and keeps JSON as it was written', async () => {
    const sent =
      '{"records": [{"key": "k", "value": {"z": 1.0, "1": 12345678901234567890, "s": "a b"}}, {"value": null}]}';
    expect(await rest.v2('fresh', 'json', `\ufeff${sent}\r\n`)).toEqual({
      status: 200,
      body: {
        key_schema_id: null,
        value_schema_id: null,
        offsets: [0, 1].map((offset) => ({ partition: 0, offset, error_code: null, error: null })),
      },
    });
    expect(await valuesOf('fresh')).toEqual([['{"z":1.0,"1":12345678901234567890,"s":"a b"}', 'null']]);
  });

  test('puts a key where a Java-compatible producer does', async () => {
    await create('keyed', 7);
    const producer = new Kafka({ brokers: [broker.bootstrap], logLevel: logLevel.NOTHING }).producer();
    await producer.connect();
    await producer.send({ topic: 'keyed', messages: numbered(40).map((key) => ({ key, value: key })) });
    await producer.disconnect();
    await rest.v2('keyed', 'binary', {
      records: numbered(40).map((key) => ({ key: base64(key), value: base64(key) })),
    });
    for (const values of await valuesOf('keyed')) {
      expect(values.slice(values.length / 2)).toEqual(values.slice(0, values.length / 2));
    }
  });

  test('splits what is too much for one batch, and fails only the records that are refused', async () => {
    await create('checked', 2, { 'max.message.bytes': '2000' });
    const good = numbered(50).map((id) => ({ partition: 1, value: { id, pad: 'x'.repeat(100) } }));
    const bad = [{ partition: 1, value: {} }, { partition: 1, value: { id: 'x'.repeat(3000) } }, { partition: 2 }];
    const { body } = await rest.v2('checked', 'json', { records: [...good.slice(0, 20), ...bad, ...good.slice(20)] });
    expect(body.offsets.splice(20, 3).map(({ error_code, error }) => [error_code, error])).toEqual([
      [1, expect.stringMatching(/^The value does not fit.*id/)],
      [1, expect.stringContaining('max.message.bytes')],
      [1, "Topic 'checked' has no partition 2."],
    ]);
    expect(body.offsets.map(({ offset }) => `${offset}`)).toEqual(numbered(50));
    expect((await valuesOf('checked'))[1].map((text) => JSON.parse(text).id)).toEqual(numbered(50));
  });

  test("registers a schema, and Confluent's deserializer reads the records", async () => {
    const first = await rest.v2('rides', 'avro', {
      value_schema: JSON.stringify(RIDE),
      records: [{ value: { fare: 7 } }],
    });
    const { value_schema_id } = first.body;
    await rest.v2('rides', 'avro', { value_schema_id, records: [{ value: { fare: 8 } }] });
    await rest.v2('rides', 'avro', { records: [{ value: { fare: 9 } }] });
    const reader = new AvroDeserializer(new SchemaRegistryClient({ baseURLs: [broker.httpUrl] }), SerdeType.VALUE, {});
    const { body } = await rest.read('rides', 'binary');
    const rides = await Promise.all(body.map(({ value }) => reader.deserialize('rides', Buffer.from(value, 'base64'))));
    expect(rides.map(({ fare }) => fare)).toEqual([7, 8, 9]);
    expect((await rest.read('rides', 'avro')).body.map(({ value }) => value.fare)).toEqual([7, 8, 9]);
  });

  test("encodes by the topic's schema file", async () => {
    await rest.v2('filed', 'avro', { records: [{ value: { fare: 1 } }] });
    expect((await rest.read('filed', 'binary')).body[0].value).toBe(base64('\x02'));
    expect((await rest.read('filed', 'avro')).body[0].value).toEqual({ fare: 1 });
  });

  const value_schema = JSON.stringify(RIDE);
  test.each([
    [400, 'none', 'json', '{"records": [', /is not JSON/],
    [422, 'none', 'json', { records: [] }, /needs "records"/],
    [422, 'none', 'json', { records: [{ vaule: 1 }] }, /records\[0\] has "vaule"/],
    [
      422,
      'none',
      'binary',
      { records: [{ value: 'AA==' }, { value: 'not base64!' }] },
      /records\[1\].value must be base64/,
    ],
    [422, 'none', 'json', { records: [{ partition: -1 }] }, /whole number/],
    [40402, 'none/partitions/3', 'json', { records: [{}] }, /no partition 3/],
    [40002, 'no good', 'json', { records: [{}] }, /not a topic name/],
    [42201, 'none', 'avro', { records: [{ key: 1 }] }, /no key schema/],
    [42202, 'none', 'protobuf', { records: [{ value: {} }] }, /no value schema/],
    [42203, 'filed', 'avro', { records: [{ value: { fare: 'x' } }] }, /records\[0\].value.*fare/],
    [42205, 'none', 'avro', { value_schema: '{"type": "nope"}', records: [{ value: 1 }] }, /nope/],
    [42205, 'none', 'avro', { value_schema_id: 999, records: [{ value: 1 }] }, /not found/],
    [42205, 'filed', 'protobuf', { records: [{ value: {} }] }, /is AVRO, not PROTOBUF/],
    [422, 'none', 'json', { value_schema, records: [{ value: 1 }] }, /takes no schema/],
    [413, 'none', 'json', { records: Array(20_001).fill({}) }, /more than 20000/],
  ])('refuses with %i, and stores nothing (%#)', async (code, topic, format, sent, message) => {
    expect(await rest.v2(topic, format, sent)).toEqual({
      status: Number(`${code}`.slice(0, 3)),
      body: { error_code: code, message: expect.stringMatching(message) },
    });
    expect((await rest.read('none', 'binary')).body[0]).toBeUndefined();
  });

  test('takes no body that a web page could send unasked', async () => {
    for (const path of ['/topics/none', '/v3/clusters/wadi/topics/none/records']) {
      const headers = { 'content-type': `text/plain; ${v2Type('json')}` };
      expect((await fetch(broker.httpUrl + path, { method: 'POST', headers, body: '{}' })).status).toBe(415);
    }
  });
});

describe('version 3', () => {
  test('answers each record in order, and a bad one fails alone', async () => {
    const reports = await rest.v3('mixed', [
      {
        key: { type: 'STRING', data: 'é' },
        value: { type: 'JSON', data: { a: 1 } },
        headers: [{ name: 'h', value: base64('v') }, { name: 'none' }],
        timestamp: '2026-01-31T12:00:00+01:00',
      },
      { value: { type: 'BINARY', data: '%' } },
      { timestamp: '2026-02-30T12:00:00Z' },
      {
        value: { type: 'AVRO', schema: JSON.stringify(RIDE), subject_name_strategy: 'RECORD_NAME', data: { fare: 1 } },
      },
      { value: { subject: 'Ride', schema_version: 1, data: { fare: 2 } } },
    ]);
    expect(reports).toMatchObject([
      {
        error_code: 200,
        cluster_id: 'wadi',
        topic_name: 'mixed',
        partition_id: 0,
        offset: 0,
        key: { type: 'STRING', size: 2 },
      },
      { error_code: 400, message: 'value.data must be base64.' },
      { error_code: 400, message: expect.stringContaining('timestamp must be') },
      { error_code: 200, offset: 1, value: { type: 'AVRO', subject: 'Ride', schema_version: 1 } },
      { error_code: 200, offset: 2, value: { type: 'AVRO', size: 6 } },
    ]);
    expect((await rest.read('mixed', 'binary', '?count=1')).body).toEqual([
      {
        topic: 'mixed',
        partition: 0,
        offset: 0,
        timestamp: Date.parse('2026-01-31T11:00:00Z'),
        key: base64('é'),
        value: base64('{"a":1}'),
        headers: [
          { key: 'h', value: base64('v') },
          { key: 'none', value: null },
        ],
      },
    ]);
  });

  test('a stream is answered while it is open, up to what is not JSON', async () => {
    const sent = request(`${broker.httpUrl}/v3/clusters/wadi/topics/streamed/records`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
    });
    sent.write('{"value": {"type": "JSON", "data": 0}}\n{"value": {"type": "JS');
    const lines = createInterface((await once(sent, 'response'))[0])[Symbol.asyncIterator]();
    const next = async () => JSON.parse((await lines.next()).value);
    expect(await next()).toMatchObject({ offset: 0 });
    sent.write('ON", "data": 1}}\n');
    expect(await next()).toMatchObject({ offset: 1 });
    sent.end('{"value": {"type": "JSON", "data": 2}}\noops');
    expect([await next(), await next()]).toMatchObject([
      { offset: 2 },
      { error_code: 400, message: expect.stringMatching(/^Line 4/) },
    ]);
    expect(await valuesOf('streamed')).toEqual([numbered(3)]);
  });
});

describe('reading', () => {
  test('pages by count and by size, and says where to go on', async () => {
    await rest.v2('paged', 'json', { records: numbered(10).map((value) => ({ value })) });
    const page = async (query) => {
      const { body, next, end } = await rest.read('paged', 'json', query);
      return [body.map(({ value }) => value).join(''), next, end];
    };
    expect(await page('?offset=3&count=4')).toEqual(['3456', 7, 10]);
    expect(await page('?offset=7')).toEqual(['789', 10, 10]);
    expect(await page('?offset=10')).toEqual(['', 10, 10]);
    expect(await page('?max_bytes=1')).toEqual(['0', 1, 10]);
    expect((await rest.read('paged', 'json', '?offset=11')).status).toBe(416);
    expect((await rest.read('paged', 'json', '?offset=x')).status).toBe(400);
    expect((await rest.read('absent', 'json')).body.error_code).toBe(40401);
    expect(await (await fetch(`${broker.httpUrl}/topics`)).json()).toContain('paged');
  });

  test('hides aborted and open transactions, and names a record that is not JSON', () =>
    withClient(broker.bootstrap, async (cluster) => {
      await createTopic(cluster, 'txn');
      const producer = new Producer(cluster, { transactionalId: 't' });
      for (const end of ['abort', 'commit', 'flush'] as const) {
        await producer.begin();
        await producer.send({ topic: 'txn', value: end });
        await producer[end]();
      }
      expect((await rest.read('txn', 'binary')).body.map(({ value }) => value)).toEqual([base64('commit')]);
      expect((await rest.read('txn', 'json')).body).toMatchObject({
        error_code: 42203,
        message: expect.stringMatching(/offset 2/),
      });
      await producer.abort();
      await producer.close();
    }));
});

describe('on a slow, billed store', () => {
  async function open() {
    const requests: string[] = [];
    const blobs = meteredBlobs(delayedBlobs(memoryBlobs()), ({ kind, key }) =>
      requests.push(`${kind} ${key.split('/')[0]}`),
    );
    const storage = { blobs, journal: { ...bucketJournal(blobs), inlineBytes: MIB }, close: async () => {} };
    const cluster = new Cluster({ ...broker.cluster, storage });
    const client = restClient('http://wadi', createApp({ cluster: () => cluster, openTo: 'anyone' }).request);
    await client.v2('t', 'json', { records: [{ value: 'first' }] });
    requests.length = 0;
    return { client, requests };
  }

  test('a request is one PUT, a large one is staged first, and requests at once share a commit', async () => {
    const { client, requests } = await open();
    await client.v2('t', 'json', { records: [{ value: 1 }] });
    expect(requests.splice(0)).toEqual(['put journal']);
    await client.v2('t', 'json', { records: Array(4).fill({ value: 'x'.repeat(MIB / 2) }) });
    expect(requests.splice(0)).toEqual(['put log', 'put journal']);

    const replies = await Promise.all(numbered(300).map((value) => client.v2('t', 'json', { records: [{ value }] })));
    expect(new Set(replies.map(({ body }) => body.offsets[0].offset)).size).toBe(300);
    expect(requests.length).toBeLessThan(10);
  });
});
