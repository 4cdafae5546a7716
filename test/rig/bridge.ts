/** `wadi bridge`, as the real command. */
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import { freePort } from './ports.ts';
import { run, start } from './process.ts';
import { rdkafka } from './rdkafka.ts';
import { tempDir } from './temp.ts';
import { until } from './until.ts';
import { WADI } from './wadi.ts';

export interface BridgeFile {
  receivers?: object[];
  senders?: object[];
}

export interface BridgeOptions {
  env?: Record<string, string | undefined>;
  /** Put beside the bridge's file, by name. */
  files?: Record<string, string | Uint8Array>;
}

interface Status {
  name: string;
  state: string;
  reason?: string;
  records: number;
  lag: number;
}

export interface LinkStatus extends Status {
  connections: number;
  brokers: string[];
  bindings: (Status & { partitions: number; looped: number })[];
}

export async function startBridge(
  wadi: { bootstrap: string; httpUrl: string },
  file: BridgeFile,
  options: BridgeOptions = {},
) {
  const dir = tempDir();
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const files = { ...options.files, 'bridge.yaml': dump(file, { noRefs: true }) };
  for (const [name, content] of Object.entries(files)) await writeFile(join(dir.path, name), content);
  const local = ['--broker', `tcp://${wadi.bootstrap}`, '--schema-registry', wadi.httpUrl];
  const args = [WADI, 'bridge', join(dir.path, 'bridge.yaml'), ...local, '--monitoring-port', `${port}`];
  const env = { ...(await rdkafka()), ...options.env };
  const launch = () => start(process.execPath, args, { ready: /serves/, env });
  const get = async (path: string) => (await fetch(url + path, { signal: AbortSignal.timeout(30_000) })).text();

  const bridge = {
    child: await launch(),
    /** Receivers, then senders. */
    async links(): Promise<LinkStatus[]> {
      const { receivers, senders } = JSON.parse(await get('/status'));
      return [...receivers, ...senders];
    },
    bindings: async () => (await bridge.links()).flatMap((link) => link.bindings),
    metrics: () => get('/metrics'),
    statusCommand: () => run(process.execPath, [WADI, 'bridge', 'status', '--url', url], { check: false }),
    /** Like `until`, but a failure shows the bridge's status and log. */
    async until<T>(what: string, probe: () => Promise<T>, intervalMs = 150) {
      const timeoutMs = Number(process.env.BRIDGE_WAIT_MS ?? 180_000);
      return until(what, probe, { timeoutMs, intervalMs }).catch(async (error) => {
        throw bridge.child.failure(`${error.message}\n${await get('/status').catch(() => 'no status')}`);
      });
    },
    /** Waits until every binding has its partitions and has fixed where it starts in them. */
    ready: (): Promise<unknown> =>
      bridge.until('every binding to be up', async () =>
        (await bridge.bindings()).every(({ state, partitions }) => state === 'up' && partitions > 0),
      ),
    /** Kills the bridge if it is running, and starts it again. */
    async restart() {
      await bridge.child.kill();
      bridge.child = await launch();
    },
    stop: () => bridge.child.kill().finally(dir.remove),
  };
  return bridge;
}
export type Bridge = Awaited<ReturnType<typeof startBridge>>;
