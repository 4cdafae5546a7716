/** Clients move between two gateways while those are killed in turn, with exchanges open in both directions. */
import { connect as connectTcp } from 'node:net';
import { generate, parser } from 'mqtt-packet';
import { expect, vi } from 'vitest';
import { startMqtt } from '../rig/mqtt.ts';
import { tempDir } from '../rig/temp.ts';
import { until } from '../rig/until.ts';
import { startWadi } from '../rig/wadi.ts';
import { numbers } from './rig.ts';

const WINDOW = 10;
/** Few, so that every id is used again and again. */
const PACKET_IDS = 16;

/** A persistent client that keeps the specification's rules to the letter, and tries the next port when it is cut off. */
function roamer(context, ports: number[], clientId: string, qos: number, filter?: string) {
  const state = { sent: 0, finished: 0, limit: 0, isSubscribed: false, got: [] as string[] };
  const [open, held] = [new Map<number, object>(), new Set<number>()];
  let [turn, isReady, isOver] = [clientId.length, false, false];
  let socket: ReturnType<typeof connectTcp>;
  const send = (packet: object) => socket.write(generate(packet as never));
  const begin = (messageId: number, packet: object) => {
    open.delete(messageId);
    open.set(messageId, packet);
    send(packet);
  };
  const fill = () => {
    while (isReady && open.size < WINDOW && state.sent < state.limit) {
      let messageId = (state.sent % PACKET_IDS) + 1;
      while (open.has(messageId)) messageId = (messageId % PACKET_IDS) + 1;
      begin(messageId, { cmd: 'publish', topic: `q${qos}`, qos, messageId, payload: `${state.sent++}` });
    }
  };
  const received = ({ cmd, messageId, payload }: any) => {
    if (cmd === 'connack') {
      isReady = true;
      if (filter && !state.isSubscribed)
        send({ cmd: 'subscribe', messageId: 1, subscriptions: [{ topic: filter, qos }] });
      for (const packet of open.values()) send({ ...packet, dup: 'topic' in packet });
    } else if (cmd === 'suback') state.isSubscribed = true;
    else if (cmd === 'pubrec') begin(messageId, { cmd: 'pubrel', messageId });
    else if (cmd === 'puback' || cmd === 'pubcomp') state.finished += Number(open.delete(messageId));
    else if (cmd === 'pubrel') {
      held.delete(messageId);
      send({ cmd: 'pubcomp', messageId });
    } else if (cmd === 'publish') {
      if (!held.has(messageId)) state.got.push(String(payload));
      if (qos === 2) held.add(messageId);
      send({ cmd: qos === 2 ? 'pubrec' : 'puback', messageId });
    }
    fill();
  };
  const dial = () => {
    const reader = parser().on('packet', received);
    isReady = false;
    socket = connectTcp({ host: '127.0.0.1', port: ports[turn++ % ports.length], noDelay: true }).on('error', () => {});
    socket.on('data', (chunk) => reader.parse(chunk)).on('close', () => isOver || setTimeout(dial, 20));
    send({ cmd: 'connect', clientId, clean: false });
  };
  dial();
  context.onTestFinished(() => {
    isOver = true;
    socket.destroy();
  });
  return Object.assign(state, { fill });
}

/** Every fifth kill takes the Kafka broker too. */
export async function survivesKills(context, kills: number) {
  const dir = tempDir();
  context.onTestFinished(dir.remove);
  const wadi = await startWadi({ STORAGE_ENGINE: `file://${dir.path}` });
  const gateways = await Promise.all([startMqtt(wadi.bootstrap), startMqtt(wadi.bootstrap)]);
  context.onTestFinished(async () => void (await Promise.all([...gateways, wadi].map(({ child }) => child.kill()))));
  const ports = gateways.map(({ port }) => port);
  const [once, atLeastOnce, ...members] = [
    roamer(context, ports, 'sub2', 2, 'q2'),
    roamer(context, ports, 'sub-1', 1, 'q1'),
    roamer(context, ports, 'left', 1, '$share/g/q1'),
    roamer(context, ports, 'right', 1, '$share/g/q1'),
  ];
  const wait = (what: string, probe: () => boolean) => until(what, probe, { timeoutMs: 120_000, intervalMs: 3 });
  await wait('the subscriptions', () => [once, atLeastOnce, ...members].every(({ isSubscribed }) => isSubscribed));
  const writers = [roamer(context, ports, 'pub2', 2), roamer(context, ports, 'pub-1', 1)];
  const busy = async () => {
    for (const writer of writers) Object.assign(writer, { limit: writer.sent + 300 }).fill();
    const { length } = once.got;
    await wait('progress', () => once.got.length > length + 50);
    for (const writer of writers) Object.assign(writer, { limit: writer.sent + 100 }).fill();
  };
  for (let kill = 0; kill < kills; kill++) {
    await busy();
    await Promise.all([gateways[kill % 2].restart(), kill % 5 === 4 && wadi.restart()]);
  }
  await busy();
  await wait('the acknowledgements', () => writers.every(({ finished, limit }) => finished === limit));

  const [sentOnce, sentAtLeastOnce] = writers.map(({ limit }) => numbers(limit));
  await wait('QoS 2', () => once.got.includes(sentOnce.at(-1) as string));
  expect(once.got).toEqual(sentOnce);
  await wait('QoS 1', () => atLeastOnce.got.includes(sentAtLeastOnce.at(-1) as string));
  expect([...new Set(atLeastOnce.got)]).toEqual(sentAtLeastOnce);
  const unshared = () => {
    const shared = new Set(members.flatMap(({ got }) => got));
    return sentAtLeastOnce.filter((text) => !shared.has(text));
  };
  await vi.waitFor(async () => expect(await unshared()).toEqual([]), { timeout: 60_000 });
}
