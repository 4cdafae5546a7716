/** `npm run bench:mqtt -- [publish|deliver|clients|matching]`: `wadi mqtt` beside Mosquitto. Needs Linux. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { loadavg } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { generate } from 'mqtt-packet';
import pMap from 'p-map';
import { Trie } from '../../gateways/mqtt/protocol/trie.ts';
import { MOSQUITTO_VERSION, startMosquitto, startMqtt } from '../rig/mqtt.ts';
import { tempDir } from '../rig/temp.ts';
import { startWadi } from '../rig/wadi.ts';

const [PUBLISHERS, WINDOW, PAYLOAD_BYTES, WARM_MS, RUN_MS, CLIENTS] = [200, 10, 100, 3000, 6000, 10_000];
const PUBACK_BYTES = 4;
const PAYLOAD = Buffer.alloc(PAYLOAD_BYTES, 'x');
const topicOf = (index: number) => `barn/${1000 + index}/temp`;
const DELIVERY_BYTES = generate({ cmd: 'publish', topic: topicOf(0), payload: PAYLOAD } as never).length;
const wanted = (part: string) => (process.argv[2] ?? part) === part;
const whole = (value: number) => Math.round(value).toLocaleString('en');

function cpuMs(pid: number) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

const peakMb = (pid: number) =>
  (Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6;

async function ask(socket: Socket, packet: object) {
  socket.write(generate(packet as never));
  const [reply] = await once(socket, 'data');
  if (reply.at(-1) > 2) throw new Error(`refused: ${reply.toString('hex')}`);
}

async function join(port: number, clientId: string) {
  const socket = connect({ host: '127.0.0.1', port, noDelay: true });
  await ask(socket, { cmd: 'connect', clientId, keepalive: 600 });
  return socket;
}

/** Each publisher keeps a window of publishes open. Acknowledgements come in order, so ids go round. */
async function publish(name: string, port: number, pids: Record<string, number>, isHeard: boolean) {
  let [acknowledged, deliveredBytes] = [0, 0];
  const subscriber = await join(port, 'subscriber');
  if (isHeard) await ask(subscriber, { cmd: 'subscribe', messageId: 1, subscriptions: [{ topic: 'barn/#', qos: 0 }] });
  subscriber.on('data', (chunk) => {
    deliveredBytes += chunk.length;
  });
  const sockets = await pMap(Array(PUBLISHERS).keys(), (index) => join(port, `publisher-${index}`));
  for (const [index, socket] of sockets.entries()) {
    const packet = { cmd: 'publish', topic: topicOf(index), qos: 1, payload: PAYLOAD };
    const ring = Buffer.concat(
      Array.from({ length: 2 * WINDOW }, (_, at) => generate({ ...packet, messageId: (at % WINDOW) + 1 } as never)),
    );
    const packetBytes = ring.length / (2 * WINDOW);
    let [sent, receivedBytes] = [0, 0];
    const fill = () => {
      const count = WINDOW + Math.floor(receivedBytes / PUBACK_BYTES) - sent;
      socket.write(ring.subarray((sent % WINDOW) * packetBytes, ((sent % WINDOW) + count) * packetBytes));
      sent += count;
    };
    socket.on('data', (chunk) => {
      receivedBytes += chunk.length;
      acknowledged += chunk.length / PUBACK_BYTES;
      fill();
    });
    fill();
  }
  await sleep(WARM_MS);
  const [before, startMs, cpu] = [acknowledged, performance.now(), Object.values(pids).map(cpuMs)];
  deliveredBytes = 0;
  await sleep(RUN_MS);
  const rate = (count: number) => whole((count * 1000) / (performance.now() - startMs));
  const delivered = isHeard ? `, ${rate(deliveredBytes / DELIVERY_BYTES)}/s delivered to one subscriber` : '';
  const count = acknowledged - before;
  const costs = Object.entries(pids).map(
    ([part, pid], at) => `${part} ${(((cpuMs(pid) - cpu[at]) * 1000) / count).toFixed(1)}`,
  );
  console.log(`${name}: ${rate(count)} QoS 1 publishes/s${delivered}; CPU µs each: ${costs.join(', ')}`);
  for (const socket of [...sockets, subscriber]) socket.destroy();
}

async function clients(name: string, port: number, pid: number) {
  const startMs = performance.now();
  const subscribed = async (index: number) => {
    const socket = await join(port, `device-${index}`);
    await ask(socket, { cmd: 'subscribe', messageId: 1, subscriptions: [{ topic: `orders/${index}/#`, qos: 1 }] });
    return socket;
  };
  const sockets = await pMap(Array(CLIENTS).keys(), subscribed, { concurrency: 100 });
  const seconds = ((performance.now() - startMs) / 1000).toFixed(1);
  console.log(
    `${name}: ${whole(CLIENTS)} clients connected and subscribed in ${seconds} s; peak memory ${whole(peakMb(pid))} MB`,
  );
  for (const socket of sockets) socket.destroy();
}

function matching(unrelated: number) {
  const trie = new Trie<number>();
  for (const filter of ['barn/+/temp', 'barn/4/#']) trie.add(filter, 0);
  for (let index = 0; index < unrelated; index++) trie.add(index % 2 ? `orders/${index}/#` : `barn/x${index}/+`, index);
  const rounds = Array.from({ length: 5 }, () => {
    const startMs = performance.now();
    for (let round = 0; round < 100_000; round++) trie.matching(`barn/${round & 7}/temp`);
    return (performance.now() - startMs) * 10;
  });
  console.log(`matching among ${whole(unrelated)} unrelated subscriptions: ${whole(Math.min(...rounds))} ns`);
}

const dir = tempDir();
console.log(`Node ${process.version}, Mosquitto ${MOSQUITTO_VERSION}, load ${loadavg()[0].toFixed(1)}`);
for (const part of ['publish', 'deliver', 'clients'].filter(wanted)) {
  const wadi = await startWadi({ STORAGE_ENGINE: `file://${dir.path}/${part}` });
  const gateway = await startMqtt(wadi.bootstrap);
  const pids = { gateway: gateway.child.pid as number, broker: wadi.child.pid as number };
  await (part !== 'clients'
    ? publish('Wadi (durable)', gateway.port, pids, part === 'deliver')
    : clients('Wadi', gateway.port, pids.gateway));
  await gateway.stop();
  await wadi.stop();
  const mosquitto = await startMosquitto(dir.path);
  const pid = mosquitto.child.pid as number;
  await (part !== 'clients'
    ? publish('Mosquitto (stores nothing)', mosquitto.port, { broker: pid }, part === 'deliver')
    : clients('Mosquitto', mosquitto.port, pid));
  await mosquitto.stop();
}
if (wanted('matching')) for (const unrelated of [0, 1000, 100_000]) matching(unrelated);
dir.remove();
