/** `wadi bridge` through many failures, under every authentication scheme. */
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, test } from 'vitest';
import { ADMITTED, credentials, linkTo } from '../interop/bridge/schemes.ts';
import { type Sides, startSides } from '../interop/bridge/sides.ts';
import { progress, SHORT_SESSION, startTraffic } from '../interop/bridge/survival.ts';
import { BUSY_MAINTENANCE } from '../interop/clients/deployments.ts';
import { type SecuredKafka, startSecuredKafka } from '../rig/kafka-secured.ts';

const ROUNDS = Number(process.env.ROUNDS ?? 18);
const TOKEN_SECONDS = 15;

let sides: Sides<SecuredKafka>;
beforeAll(async () => {
  // Kafka ends a session when its token runs out, or after this long.
  const properties = { 'connections.max.reauth.ms': TOKEN_SECONDS * 1000 };
  sides = await startSides(startSecuredKafka({ lifetimeSeconds: TOKEN_SECONDS, properties }), BUSY_MAINTENANCE);
});
afterAll(() => sides?.stop());

test('the guarantees outlast kills of the bridge and of either side, alone and together', async (context) => {
  const connections = Object.entries(ADMITTED).map(([name, scheme]) => linkTo(sides.kafka, name, scheme));
  const groups = [{}, { groupMembershipType: 'static' }, { groupPartitionSchemeList: 'cooperative-sticky' }];
  const receiving = (index: number) => ({ ...SHORT_SESSION, ...groups[index % groups.length] });
  const traffic = await startTraffic(sides, 'kills', connections, { receiving, recordsPerWrite: 8 });
  const bridge = await sides.bridge(context, traffic.file, credentials(sides.kafka).options());
  const [wadi, kafka] = [sides.wadi, sides.kafka.brokers[0]];
  const politely = { restart: () => bridge.child.stop().then(bridge.restart) };
  const turns = [[bridge], [wadi], [kafka], [bridge, wadi], [politely], [bridge, kafka, wadi]];
  for (let round = 0; round < ROUNDS; round++) {
    await progress(bridge);
    await Promise.all(turns[round % turns.length].map((victim) => victim.restart()));
  }
  await traffic.verify(bridge);
});

test('links outlive their tokens and sessions', async (context) => {
  const connections = ['oauth', 'scram-512', 'kerberos'].map((name) => linkTo(sides.kafka, name, ADMITTED[name]));
  const traffic = await startTraffic(sides, 'renewal', connections);
  const bridge = await sides.bridge(context, traffic.file, credentials(sides.kafka).options());
  await progress(bridge);
  // Here the passing of time is what is tested.
  await sleep(2.5 * TOKEN_SECONDS * 1000);
  await progress(bridge);
  await traffic.verify(bridge);
});

test('a bridge that froze and was replaced writes nothing twice when it wakes', async (context) => {
  const connections = [sides.link('frozen', {})];
  const traffic = await startTraffic(sides, 'frozen', connections, { recordsPerWrite: 200 });
  const bridges = [await sides.bridge(context, traffic.file), await sides.bridge(context, traffic.file)];
  for (let round = 0; round < ROUNDS / 3; round++) {
    const [frozen, other] = round % 2 ? bridges : bridges.toReversed();
    const holds = (count: number) => async () => (await other.bindings())[0].partitions === count;
    await other.until('half of the partitions', holds(2));
    frozen.child.signal('SIGSTOP');
    await other.until('all the partitions', holds(4));
    await progress(other);
    frozen.child.signal('SIGCONT');
  }
  await traffic.verify(bridges[0]);
});
