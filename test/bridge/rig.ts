/** Two Wadis in this process, and bridges between them. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import { afterAll, beforeAll, type TestContext } from 'vitest';
import { RemoteRegistry } from '../../core/registry/remote.ts';
import { startBridge } from '../../gateways/bridge/gateway.ts';
import { type Records, recordsOn, type Sample } from '../rig/records.ts';
import { tempDir } from '../rig/temp.ts';
import { until } from '../rig/until.ts';
import { startInProcess } from '../rig/wadi.ts';
import { standIn } from './stand-in.ts';

type Side = Records & { wadi: Awaited<ReturnType<typeof startInProcess>>; registry: RemoteRegistry };

export function withoutStamps(samples: readonly Sample[]): Sample[] {
  return samples.map((one) => ({
    ...one,
    headers: one.headers.filter(([name]) => !/^(k_topic|wadi\.via)$/.test(name)),
  }));
}

/** What a topic holds, once that is at least `count` records. */
export async function arrived(side: Records, topic: string, count: number): Promise<Sample[]> {
  const enough = async () => {
    if ((await side.cluster.metadata([topic])).topics[0].errorCode !== 0) return undefined;
    const samples = await side.read(topic);
    return samples.length >= count && samples;
  };
  return withoutStamps(await until(`${count} records in ${topic}`, enough, { timeoutMs: 40_000 }));
}

export function twoClusters() {
  const dir = tempDir();
  const sides = {} as { local: Side; remote: Side };
  let files = 0;
  beforeAll(async () => {
    for (const name of ['local', 'remote'] as const) {
      const wadi = await startInProcess();
      sides[name] = { ...recordsOn(wadi.bootstrap), wadi, registry: new RemoteRegistry({ url: wadi.httpUrl }) };
    }
  });
  afterAll(async () => {
    for (const side of Object.values(sides)) side.stop();
    await Promise.all(Object.values(sides).map(({ wadi }) => wadi.stop()));
    dir.remove();
  });

  async function bridge(context: TestContext, links: { receivers?: object[]; senders?: object[] }) {
    const file = join(dir.path, `${files++}.yaml`);
    const connect = (link: object) => ({ bootstrapAddressList: sides.remote.wadi.bootstrap, ...link });
    writeFileSync(
      file,
      dump({ receivers: links.receivers?.map(connect) ?? [], senders: links.senders?.map(connect) ?? [] }),
    );
    const { remote, sources, sinks } = standIn();
    const running = await startBridge({
      file,
      env: { BRIDGE_MONITORING_PORT: '0', LOG_LEVEL: 'error' },
      client: { brokers: [sides.local.wadi.address] },
      registry: sides.local.registry,
      openRemote: () => remote,
    });
    let stopping: Promise<void> | undefined;
    const stop = () => (stopping ??= running.stop());
    context.onTestFinished(stop);
    const bindings = () =>
      [running.status()]
        .flatMap(({ receivers, senders }) => [...receivers, ...senders])
        .flatMap((link) => link.bindings);
    const reach = (state: string, index = 0) =>
      until(`a binding to be ${state}`, () => bindings()[index].state === state && bindings()[index], {
        timeoutMs: 40_000,
      }).catch((error) => Promise.reject(new Error(`${error.message}: ${JSON.stringify(bindings())}`)));
    return {
      ...running,
      stop,
      sources,
      sinks,
      bindings,
      reach,
      url: `http://127.0.0.1:${running.monitoringAddress.port}`,
    };
  }
  return { sides, bridge };
}
