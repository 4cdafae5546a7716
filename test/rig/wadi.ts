/** Starts Wadi for a test: in this process, which is quickest, or as the real commands. */
import { join } from 'node:path';
import { startBroker } from '../../cli/serve/broker.ts';
import { ROOT } from './cache.ts';
import { freePorts } from './ports.ts';
import { restartable, start } from './process.ts';

/** Needs `npm run build`. */
export const WADI = join(ROOT, 'dist/wadi.js');
export const SECRET = 'a-secret-that-only-tests-know';

type Env = Record<string, string | undefined>;

/** The all-in-one broker on free ports, in memory, with no wait before a group's first rebalance. */
export async function startInProcess(env: Env = {}) {
  const broker = await startBroker({
    STORAGE_ENGINE: 'memory://',
    LISTENER_URL: 'tcp://127.0.0.1:0',
    HTTP_URL: 'http://127.0.0.1:0',
    GROUP_INITIAL_REBALANCE_DELAY: '0',
    LOG_LEVEL: 'error',
    ...env,
  });
  const { host, port } = broker.address;
  return {
    ...broker,
    host,
    port,
    bootstrap: `${host}:${port}`,
    httpUrl: `http://127.0.0.1:${broker.httpAddress.port}`,
  };
}

/** One of the server commands on free ports. `restart` keeps them. */
async function startCommand(command: string, env: Env) {
  const [port, httpPort] = await freePorts(2);
  const all = {
    LISTENER_URL: `tcp://127.0.0.1:${port}`,
    HTTP_URL: `http://127.0.0.1:${httpPort}`,
    WADI_FUNCTION_SECRET: SECRET,
    ...env,
  };
  const launch = () => start(process.execPath, [WADI, command], { ready: /serves/, env: all });
  return restartable({ host: '127.0.0.1', port, bootstrap: `127.0.0.1:${port}`, httpUrl: all.HTTP_URL }, launch);
}

/** `wadi broker`. Give it a STORAGE_ENGINE, or it is in memory. */
export const startWadi = (env: Env = {}) => startCommand('broker', { STORAGE_ENGINE: 'memory://', ...env });
export const startFunction = (env: Env) => startCommand('function', { ALLOW_UNAUTHENTICATED_HTTP: 'true', ...env });
export const startShim = (functionUrl: string, env: Env = {}) =>
  startCommand('shim', { FUNCTION_URL: functionUrl, ...env });
