/** MQTT brokers as real processes. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { conda } from './install.ts';
import { freePort } from './ports.ts';
import { restartable, start } from './process.ts';
import { WADI } from './wadi.ts';

export const MOSQUITTO_VERSION = '2.0.20';

/** The folder of `mosquitto_pub` and `mosquitto_sub`. */
export const mosquittoBin = () => conda(`mosquitto=${MOSQUITTO_VERSION}`);

export async function startMosquitto(folder: string, settings: string[] = []) {
  const port = await freePort();
  const config = join(folder, `mosquitto-${port}.conf`);
  const lines = [
    `listener ${port} 127.0.0.1`,
    'allow_anonymous true',
    'set_tcp_nodelay true',
    'connection_messages false',
  ];
  // As root it would otherwise change to a user that may not exist.
  writeFileSync(config, [...lines, 'user root', ...settings, ''].join('\n'));
  const program = join(await mosquittoBin(), '../sbin/mosquitto');
  return restartable({ port }, () => start(program, ['-c', config], { ready: port }));
}

/** `wadi mqtt` on a free port. */
export async function startMqtt(bootstrap: string, env: Record<string, string> = {}) {
  const port = await freePort();
  const args = [WADI, 'mqtt', '--broker', `tcp://${bootstrap}`, '--port', `${port}`, '--monitoring-port', '0'];
  return restartable({ port }, () => start(process.execPath, args, { ready: /serves/, env }));
}
