/** A broker over a stored cluster, with a clock that starts when the cluster was left. */
import { fileBlobs } from '../../core/storage/engines/file-blobs.ts';
import { memoryBlobs } from '../../core/storage/engines/memory.ts';
import { createApp } from '../../functions/app.ts';
import { startRig } from '../broker/rig.ts';

/** When the fixture's last entries were written, to within a few seconds. */
export const LEFT_AT_MS = Date.UTC(2026, 0, 2);
export const PRODUCER = { producerId: 900, producerEpoch: 0, compression: 1 };
export const LAKE = { LAKE: 'both', LAKE_INTERVAL: '0' };

/** Iceberg's metadata holds absolute paths, so the folder goes by the same name wherever it is. */
export const blobsIn = (folder: string) => ({ ...fileBlobs(folder), url: memoryBlobs().url });

export async function startOn(folder: string, atMs: number, env: Record<string, string> = {}) {
  const schemaFiles = memoryBlobs();
  let shiftMs = atMs - Date.now();
  const rig = await startRig({
    env,
    blobs: blobsIn(folder),
    // So small that a few kilobytes make a staged blob, or a spill.
    journal: { inlineBytes: 2000, maxEntryBytes: 4000 },
    clock: () => Date.now() + shiftMs,
    openBlobs: async () => schemaFiles,
  });
  const app = createApp({ cluster: () => rig.cluster, openTo: 'anyone' });
  return {
    ...rig,
    schemaFiles,
    /** Moves the clock without doing any maintenance. */
    skipTo(timeMs: number) {
      shiftMs += timeMs - rig.now();
    },
    async http(method: string, path: string, body?: object, accept = 'application/json'): Promise<any> {
      const headers = { 'content-type': 'application/json', accept };
      const response = await app.request(path, { method, headers, body: JSON.stringify(body) });
      if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
      return response.json();
    },
  };
}
export type StoredRig = Awaited<ReturnType<typeof startOn>>;

/** The registry's schema 2, `{n: {count}}`, as a serializer sends it. */
export const orderOf = (count: number) => Uint8Array.of(0, 0, 0, 0, 2, 2 * count);
