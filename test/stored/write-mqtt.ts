/** `npx tsx test/stored/write-mqtt.ts FILE` writes what a gateway stores in each of its topics, a record a line. */
import { writeFileSync } from 'node:fs';
import { gatewayOn, join, raw } from '../mqtt/rig.ts';
import { recordsOn } from '../rig/records.ts';
import { startInProcess } from '../rig/wadi.ts';

const endings: (() => void)[] = [];
const context = { onTestFinished: (ending) => endings.push(ending) };
const wadi = await startInProcess();
const gateway = await gatewayOn(wadi);

const sensor = await join(context, gateway.port, { clientId: 'sensor' });
await sensor.publish('state/a', 'first', { retain: true });
await sensor.publish('state/b', Buffer.of(0, 255), {
  retain: true,
  properties: {
    payloadFormatIndicator: false,
    messageExpiryInterval: 3600,
    contentType: 'a/b',
    responseTopic: 'reply',
    correlationData: Buffer.of(0, 128),
    userProperties: { unit: 'l', 'mqtt.qos': 'mine' },
  },
});
await sensor.publish('state/cleared', 'gone', { retain: true });
await sensor.publish('state/cleared', '', { retain: true });

// It takes three deliveries at a time and finishes none, so it is owed all that follows them.
const properties = { sessionExpiryInterval: 0xffff_ffff, receiveMaximum: 3 };
const keeper = await raw(context, gateway.port, { clientId: 'keeper', clean: false, properties });
const ask = (packet: object) => {
  keeper.send(packet);
  return keeper.next();
};
const subscribe = (subscription: object, more = {}) =>
  ask({ cmd: 'subscribe', messageId: 1, subscriptions: [subscription], ...more });
await subscribe({ topic: 'live/#', qos: 2, nl: true, rap: true }, { properties: { subscriptionIdentifier: 7 } });
await subscribe({ topic: '$share/crew/jobs', qos: 1 });
await sensor.publish('live/1', 'released', { qos: 2 });
await ask({ cmd: 'pubrec', messageId: (await keeper.next()).messageId });
await sensor.publish('live/2', 'in flight');
await keeper.next();
await subscribe({ topic: 'state/+', qos: 1 });
await keeper.next();
await sensor.publish('live/3', 'queued');
await sensor.publish('jobs', 'job');
await ask({ cmd: 'publish', topic: 'live/own', payload: 'once', qos: 2, messageId: 40 });
await gateway.stop();

const kafka = recordsOn(wadi.bootstrap);
const lines: string[] = [];
for (const topic of ['mqtt_messages', 'mqtt_retained_messages', 'mqtt_sessions', 'mqtt_connections']) {
  const records = await kafka.read(topic);
  for (const [index, { key, value, headers }] of records.entries()) {
    const isCompacted = topic === 'mqtt_sessions' && records.findLastIndex((other) => other.key === key) > index;
    if (!isCompacted) lines.push(JSON.stringify({ topic, key, value, headers }));
  }
}
writeFileSync(process.argv[2], `[\n${lines.join(',\n')}\n]\n`);
for (const ending of endings) ending();
kafka.stop();
await wadi.stop();
