/** Times a journal's calls on each engine that runs locally: `npx tsx test/bench/storage.ts [ENGINE…]`. */
import { openStorage } from '../../core/storage/open.ts';
import { MIB } from '../../core/storage/slices.ts';
import { startMinio } from '../rig/minio.ts';
import { startPostgres } from '../rig/postgres.ts';
import type { StoreServer } from '../rig/store.ts';
import { tempDir } from '../rig/temp.ts';

function local(scheme: string): StoreServer {
  const dir = tempDir();
  return { url: `${scheme}://${dir.path}/data`, env: {}, stop: async () => dir.remove() };
}

const STORES: Record<string, () => StoreServer | Promise<StoreServer>> = {
  file: () => local('file'),
  sqlite: () => local('sqlite'),
  postgres: startPostgres,
  minio: startMinio,
};

/** The median time of a call, and this process's mean CPU time for it. */
async function time(count: number, call: () => Promise<unknown>): Promise<string> {
  const times = [];
  const before = process.cpuUsage();
  for (let done = 0; done < count; done++) {
    const startMs = performance.now();
    await call();
    times.push(performance.now() - startMs);
  }
  const { user, system } = process.cpuUsage(before);
  return `${times.sort((a, b) => a - b)[count >> 1].toFixed(2)} (${((user + system) / 1000 / count).toFixed(2)})`;
}

const rows: Record<string, object> = {};
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(STORES)) {
  const server = await STORES[name]();
  const { journal, close } = await openStorage({ storageEngine: server.url, env: server.env });
  const [small, large] = [1024, MIB].map((sizeBytes) => [Buffer.alloc(sizeBytes, 'wadi')]);
  let next = 1;
  rows[name] = {
    'append 1 KiB': await time(500, () => journal.append(next++, small)),
    'append 1 MiB': await time(50, () => journal.append(next++, large)),
    'probe the head': await time(500, () => journal.read(next, 1, 4096)),
    'read 1 MiB': await time(50, () => journal.get(next - 1, { offset: 0, length: MIB })),
    'read 256 entries': await time(9, () => journal.read(1, 256, 4096)),
  };
  await close();
  await server.stop();
}
console.log('Median ms a call (CPU ms of this process)');
console.table(rows);
