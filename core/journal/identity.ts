/** `cluster.json` says what a bucket is, and which journal it belongs to. It is written once. */
import { Buffer } from 'node:buffer';
import type { Host } from '../host.ts';
import { asBuffer } from '../protocol/bytes.ts';
import type { Settings } from '../settings.ts';
import { checkCreateIfAbsent } from '../storage/check.ts';
import { type Blobs, type Storage, StorageSetupError } from '../storage/ports.ts';

export const IDENTITY_KEY = 'cluster.json';
const FORMAT = 1;

export interface Identity {
  format: number;
  /** The name that clients see. */
  clusterId: string;
  /** What the first journal entry gives as its predecessor. */
  id: string;
  journal: string;
  createdAtMs: number;
  /** Stored, because whoever deletes and whoever reads must agree on it (rules 5 and 6). */
  graceMs: number;
}

function parse(stored: Uint8Array, url: string): Identity {
  try {
    const identity = JSON.parse(asBuffer(stored).toString());
    if (typeof identity.format === 'number') return identity;
  } catch {}
  throw new StorageSetupError(`${url}${IDENTITY_KEY} was not written by Wadi: choose another prefix`);
}

async function create(storage: Storage, settings: Settings, host: Host): Promise<void> {
  await checkCreateIfAbsent(storage);
  const identity: Identity = {
    format: FORMAT,
    clusterId: settings.clusterId ?? 'wadi',
    id: Buffer.from(host.randomBytes(16)).toString('base64url'),
    journal: storage.journal.name,
    createdAtMs: host.now(),
    graceMs: settings.grace,
  };
  await storage.blobs.create(IDENTITY_KEY, [Buffer.from(`${JSON.stringify(identity, null, 2)}\n`)]);
}

/** Reads the identity, or makes it in an empty store. A mismatch is refused before anything is written. */
export async function identify(storage: Storage, settings: Settings, host: Host): Promise<Identity> {
  const { blobs, journal } = storage;
  let stored = await blobs.get(IDENTITY_KEY);
  if (!stored) {
    // An identity is written before any entry, so entries without one, even now, are another bucket's.
    if ((await journal.read(1, 1, 1)).length === 0) await create(storage, settings, host);
    stored = await blobs.get(IDENTITY_KEY);
  }
  if (!stored) throw new StorageSetupError(`the journal ${journal.name} is in use, and ${blobs.url} is not its bucket`);

  const identity = parse(stored, blobs.url);
  if (identity.format > FORMAT) {
    throw new StorageSetupError(
      `${blobs.url} has format ${identity.format}, and this Wadi reads up to ${FORMAT}: upgrade`,
    );
  }
  if (identity.journal !== journal.name) {
    throw new StorageSetupError(`${blobs.url} belongs to the journal ${identity.journal}, not to ${journal.name}`);
  }
  if (settings.clusterId !== undefined && settings.clusterId !== identity.clusterId) {
    throw new StorageSetupError(`${blobs.url} holds the cluster ${identity.clusterId}, not ${settings.clusterId}`);
  }
  return identity;
}

/** For work that must not create a cluster where there is none. */
export async function requireCluster(blobs: Blobs): Promise<void> {
  if (!(await blobs.get(IDENTITY_KEY))) throw new StorageSetupError(`${blobs.url} holds no cluster`);
}
