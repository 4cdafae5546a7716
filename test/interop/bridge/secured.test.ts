/** `wadi bridge` against a Kafka that demands authentication. */
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Bridge } from '../../rig/bridge.ts';
import { type SecuredKafka, startSecuredKafka } from '../../rig/kafka-secured.ts';
import { byPartition, varied } from '../../rig/records.ts';
import { ADMITTED, credentials, KEPT_OUT, linkTo } from './schemes.ts';
import { arrived, asReceived, fromStart, inPlace, type Sides, startSides } from './sides.ts';
import { progress, startTraffic } from './survival.ts';

const RECORDS = varied(60, 3);

let sides: Sides<SecuredKafka>;
let held: ReturnType<typeof credentials>;
beforeAll(async () => {
  sides = await startSides(startSecuredKafka());
  held = credentials(sides.kafka);
  for (const side of [sides.remote, sides.local]) {
    await side.create('source', 3);
    await side.write('source', RECORDS);
  }
});
afterAll(() => sides?.stop());

async function bothWays(context, name: string, link: object): Promise<Bridge> {
  await sides.remote.create(name, 3);
  const file = {
    receivers: [{ ...link, topicBindings: [fromStart('source', { localTopic: name })] }],
    senders: [{ ...link, queueBindings: [inPlace('source', { remoteTopic: name })] }],
  };
  const options = held.options();
  return sides.bridge(context, file, { ...options, env: { ...options.env, LOG_LEVEL: 'debug' } });
}

async function expectNoSecrets(bridge: Bridge): Promise<void> {
  const shown = [JSON.stringify(await bridge.links()), await bridge.metrics(), bridge.child.output].join();
  expect(held.secrets.filter((secret) => shown.includes(secret))).toEqual([]);
}

test.concurrent.for(Object.keys(ADMITTED))('records flow both ways under %s', async (name, context) => {
  const bridge = await bothWays(context, name, linkTo(sides.kafka, name, ADMITTED[name]));
  expect(await arrived(bridge, sides.local, name, RECORDS.length)).toEqual(asReceived(RECORDS));
  expect(await arrived(bridge, sides.remote, name, RECORDS.length)).toEqual(byPartition(RECORDS));
  await bridge.until('both links to name their broker', async () =>
    (await bridge.links()).every(({ brokers }) => `${brokers}` === sides.kafka.addresses[ADMITTED[name][0]]),
  );
  await expectNoSecrets(bridge);
});

const REASONS = {
  'untrusted-broker': /certificate/i,
  'wrong-password': /authentication/i,
  'wrong-hash': /authentication/i,
  'no-certificate': /certificate|SSL|TLS/i,
  'untrusted-certificate': /certificate|SSL|TLS/i,
  'wrong-client-secret': /401|invalid_client/,
  'wrong-principal': /Kerberos|GSSAPI|kinit/i,
};

test.concurrent.for(Object.keys(KEPT_OUT))('%s keeps a link down, and its status says why', async (name, context) => {
  const bridge = await bothWays(context, name, linkTo(sides.kafka, name, KEPT_OUT[name]));
  await bridge.until('both links to say why they are down', async () =>
    (await bridge.links()).every(({ state, reason }) => state === 'down' && REASONS[name].test(reason)),
  );
  expect(await bridge.bindings()).toMatchObject([{ records: 0 }, { records: 0 }]);
  expect(await sides.remote.read(name)).toEqual([]);
  await expectNoSecrets(bridge);
});

test('under every scheme, the guarantees outlast kill -9 of the bridge, of Wadi and of Kafka', async (context) => {
  const connections = Object.entries(ADMITTED).map(([name, scheme]) => linkTo(sides.kafka, name, scheme));
  const traffic = await startTraffic(sides, 'survival', connections);
  const bridge = await sides.bridge(context, traffic.file, held.options());
  for (const victim of [bridge, sides.wadi, sides.kafka.brokers[0]]) {
    await progress(bridge);
    await victim.restart();
  }
  await progress(bridge);
  await traffic.verify(bridge);
  await expectNoSecrets(bridge);
  expect(await bridge.child.stop(120_000)).toBe(0);
});
