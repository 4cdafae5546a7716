import { describe, expect, test } from 'vitest';
import type { RemoteRegistry } from '../../core/registry/remote.ts';
import { numbered, type Sample } from '../rig/records.ts';
import { arrived, twoClusters } from './rig.ts';

const { sides, bridge } = twoClusters();

const record = (name: string, fields: Record<string, unknown>) =>
  JSON.stringify({ type: 'record', name, fields: Object.entries(fields).map(([name, type]) => ({ name, type })) });

function register(registry: RemoteRegistry, subject: string, schema: string, references: object[] = []) {
  return registry.request<{ id: number; guid: string }>('POST', `/subjects/${subject}/versions`, {
    schema,
    references,
  });
}

const framed = (id: number, payload: string) => `\0\0\0${String.fromCharCode(id >> 8, id & 0xff)}${payload}`;
const idOf = (text: string | null) => Buffer.from(text ?? '', 'latin1').readInt32BE(1);
const guidHeader = (guid: string) => `\x01${Buffer.from(guid.replaceAll('-', ''), 'hex').toString('latin1')}`;

async function receive(context, name: string, samples: Partial<Sample>[], binding: object = {}) {
  await sides.remote.create(name);
  await sides.remote.write(
    name,
    samples.map((sample) => ({ ...numbered(1)[0], ...sample })),
  );
  const topicBindings = [{ topicName: name, localTopic: `${name}.in`, initialOffset: 'beginning', ...binding }];
  return bridge(context, { receivers: [{ name, schemaRegistryUrl: sides.remote.wadi.httpUrl, topicBindings }] });
}

describe('schemas', () => {
  test('are copied with their references and in their order, and records get the new ids', async (context) => {
    const { local, remote } = sides;
    // The same subject, and the same id, mean something else in Wadi.
    await register(local.registry, 'place', record('Other', { n: 'long' }));
    await register(remote.registry, 'place', record('Place', { city: 'string' }));
    const references = [{ name: 'Place', subject: 'place', version: 1 }];
    await remote.registry.request('PUT', '/config/rides-value', { compatibility: 'NONE' });
    const old = await register(remote.registry, 'rides-value', record('Ride', { to: 'Place' }), references);
    const next = await register(remote.registry, 'rides-value', record('Ride', { to: 'Place', n: 'int' }), references);
    const key = await register(remote.registry, 'rides-key', '"int"');
    await local.create('rides.in', 1, { 'confluent.value.schema.validation': 'true' });
    const samples: Partial<Sample>[] = [
      { key: framed(key.id, '\x02'), value: framed(next.id, '\x02a\x04') },
      { key: null, value: framed(old.id, '\x02b') },
      { key: null, value: null },
      { key: null, value: '\x02c', headers: [['__value_schema_id', guidHeader(old.guid)]] },
    ];
    await receive(context, 'rides', samples, { localKey: `\${kafkaPartitionKey()}` });
    const copies = await arrived(local, 'rides.in', 4);
    const [first, second] = await Promise.all([1, 2].map((n) => local.registry.byVersion('rides.in-value', n)));
    expect(copies.map(({ value }) => value)).toEqual([
      framed(Number(second?.id), '\x02a\x04'),
      framed(Number(first?.id), '\x02b'),
      null,
      '\x02c',
    ]);
    expect(second).toMatchObject({ text: expect.stringContaining('"n"'), references: [{ subject: 'rides.place' }] });
    expect((await local.registry.byId(idOf(copies[0].key)))?.text).toBe('"int"');
    expect(await local.registry.request('GET', '/subjects/place/versions')).toEqual([1]);
  });

  test('a key that only looks like an id is left alone', async (context) => {
    const key = '\0\0\0\0\x01\0\0\x07';
    await receive(context, 'longs', [{ key }]);
    expect(await arrived(sides.local, 'longs.in', 1)).toMatchObject([{ key, value: 'value-0' }]);
  });

  test('an id that the source lacks stops the binding, unless values are said to have none', async (context) => {
    const samples = [{}, { value: framed(999, 'x') }];
    const running = await receive(context, 'unknown', samples);
    expect((await running.reach('stopped')).reason).toMatch(/offset 1: the registry at .* has no schema 999/);
    await receive(context, 'binary', samples, { valueSchemaEnabled: false });
    expect((await arrived(sides.local, 'binary.in', 2))[1].value).toBe(framed(999, 'x'));
  });

  test('go out with a sender too', async (context) => {
    const { local, remote } = sides;
    const { id } = await register(local.registry, 'out-value', record('Out', { n: 'int' }));
    await Promise.all([local.create('out'), remote.create('out')]);
    await local.write('out', [{ ...numbered(1)[0], value: framed(id, '\x02') }]);
    const senders = [{ name: 'out', schemaRegistryUrl: remote.wadi.httpUrl, queueBindings: [{ queueName: 'out' }] }];
    await bridge(context, { senders });
    const [{ value }] = await arrived(remote, 'out', 1);
    expect(idOf(value)).toBe((await remote.registry.latest('out-value'))?.id);
  });
});
