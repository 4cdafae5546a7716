/** A gateway on the topics that write-mqtt.ts left behind. Each character of a text there stands for one byte. */
import { readFileSync } from 'node:fs';
import { join as joinPath } from 'node:path';
import { expect, test, vi } from 'vitest';
import { messageFrom } from '../../gateways/mqtt/log/message.ts';
import { noticeFrom } from '../../gateways/mqtt/log/notices.ts';
import { gatewayOn, join, lasting, raw } from '../mqtt/rig.ts';
import { ROOT } from '../rig/cache.ts';
import { recordsOn } from '../rig/records.ts';
import { until } from '../rig/until.ts';
import { startInProcess } from '../rig/wadi.ts';

const STORED = JSON.parse(readFileSync(joinPath(ROOT, 'test/fixtures/mqtt-1.json'), 'utf8'));
const storedIn = (topic: string, records = STORED) => records.filter((record) => record.topic === topic);

async function load(context, records = STORED) {
  const wadi = await startInProcess();
  const kafka = recordsOn(wadi.bootstrap);
  let gateway;
  context.onTestFinished(async () => {
    await gateway?.stop();
    kafka.stop();
    await wadi.stop();
  });
  for (const topic of new Set<string>(records.map(({ topic }) => topic))) {
    await kafka.create(topic, 1, /sessions|retained/.test(topic) ? { 'cleanup.policy': 'compact' } : {});
    await kafka.write(topic, storedIn(topic, records));
  }
  gateway = await gatewayOn(wadi);
  return { port: gateway.port, kafka };
}

const summaryOf = ({ cmd, messageId, topic, qos, dup, retain, properties }) =>
  [cmd, topic, topic && `qos${qos}`, (dup || !topic) && `#${messageId}`, retain && 'retained']
    .concat(properties?.subscriptionIdentifier && `id${properties.subscriptionIdentifier}`)
    .filter(Boolean)
    .join(' ');

test('a session goes on with its deliveries, queue, subscriptions and receipts', async (context) => {
  const { port, kafka } = await load(context);
  const keeper = await raw(context, port, lasting('keeper'));
  expect(keeper.connack).toMatchObject({ reasonCode: 0, sessionPresent: true });
  const next = async (count: number) => {
    await until(`${count} packets`, () => keeper.packets.length >= count, { timeoutMs: 15_000 });
    return keeper.packets.splice(0).map(summaryOf);
  };
  expect((await next(6)).sort()).toEqual([
    'publish jobs qos1',
    'publish live/2 qos1 #2 id7',
    'publish live/3 qos1 id7',
    'publish state/a qos1 #3 retained',
    'publish state/b qos1 retained',
    'pubrel #1',
  ]);

  keeper.send({ cmd: 'publish', topic: 'live/own', payload: 'once', qos: 2, messageId: 40, dup: true });
  expect(await next(1)).toEqual(['pubrec #40']);
  expect((await kafka.read('mqtt_messages')).filter(({ key }) => key === 'live/own')).toHaveLength(1);

  await (await join(context, port)).publish('live/4', 'new', { qos: 2, retain: true });
  expect(await next(1)).toEqual(['publish live/4 qos2 retained id7']);
});

test('retained messages keep their bytes and properties, and a cleared one stays cleared', async (context) => {
  const client = await join(context, (await load(context)).port);
  await client.subscribe('state/#');
  await client.got(2);
  await client.publish('state/end', 'end');
  await client.got('end');
  expect(client.packets).toMatchObject([
    { topic: 'state/a', payload: Buffer.from('first'), qos: 1, retain: true },
    {
      topic: 'state/b',
      payload: Buffer.of(0, 255),
      properties: {
        payloadFormatIndicator: false,
        messageExpiryInterval: expect.toSatisfy((seconds) => seconds > 3500 && seconds <= 3600),
        contentType: 'a/b',
        responseTopic: 'reply',
        correlationData: Buffer.of(0, 128),
        userProperties: { unit: 'l', 'mqtt.qos': 'mine' },
      },
    },
    { topic: 'state/end' },
  ]);
});

test('what matters only in a race is read too: notices, and where a retained copy came from', () => {
  const notices = storedIn('mqtt_connections').map(({ value }) => value);
  expect(notices.map((text) => ({ version: 1, ...noticeFrom(Buffer.from(text)) }))).toEqual(
    notices.map((text) => JSON.parse(text)),
  );
  expect(notices).toHaveLength(4);

  const [, copy] = storedIn('mqtt_retained_messages');
  const headers = copy.headers.map(([key, value]) => ({ key, value: Buffer.from(value, 'latin1') }));
  expect(messageFrom(copy.key, '', { headers } as never).origin).toEqual({ partition: 'mqtt_messages/0', offset: 1 });
});

test('a later version of a session or a retained message is refused', async (context) => {
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
  context.onTestFinished(() => logged.mockRestore());
  const [session] = storedIn('mqtt_sessions').filter(({ key }) => key === '1/keeper');
  const { port } = await load(context, [
    ...STORED,
    { ...session, value: session.value.replace('"version":1', '"version":2') },
    { topic: 'mqtt_retained_messages', key: 'state/a', value: 'later', headers: [['mqtt.version', '2']] },
  ]);
  expect((await raw(context, port, lasting('keeper'))).connack.reasonCode).toBe(0x88);

  const client = await join(context, port);
  await client.subscribe('state/#');
  await client.got(1);
  expect(client.packets.map(({ topic }) => topic)).toEqual(['state/b']);
  expect(logged.mock.calls.map(([line]) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ message: 'a retained message needs a newer Wadi', topic: 'state/a', version: '2' }),
  );
});
