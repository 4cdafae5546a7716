/** What any bucket behind HTTP must do, and the faults that it must ride out. */
import { afterAll, afterEach, expect, test } from 'vitest';
import type { Blobs } from '../../core/storage/ports.ts';
import { type S3Proxy, startS3Proxy } from '../rig/s3-proxy.ts';
import type { HttpStoreServer } from '../rig/store.ts';
import { blobsContract, bytes, closingOpener, journalContract, newName, noise, text } from './contract.ts';

/** A proxy that is healed after each test, and stopped with its server after the last. */
export async function proxyFor(server: HttpStoreServer) {
  const proxy = await startS3Proxy(server);
  afterEach(() => proxy.heal());
  afterAll(() => Promise.all([proxy.stop(), server.stop()]));
  return proxy;
}

function httpFaults(fresh: () => Promise<Blobs>, proxy: S3Proxy) {
  test.each([409, 429, 500, 503, 'reset'] as const)('every request outlasts %s', async (fault) => {
    const blobs = await fresh();
    const despite = <T>(call: () => Promise<T>) => {
      proxy.inject(fault, { times: 2 });
      return call();
    };
    expect(await despite(() => blobs.create('k', bytes('one')))).toBe(true);
    await despite(() => blobs.put('k', bytes('two')));
    expect(text(await despite(() => blobs.get('k')))).toBe('two');
    expect(await despite(() => blobs.list(''))).toHaveLength(1);
    await despite(() => blobs.delete(['k']));
    expect(await blobs.get('k')).toBeUndefined();
  });

  test('a create whose reply is lost reads as taken, by itself, and is not sent twice', async () => {
    const blobs = await fresh();
    proxy.reset();
    proxy.inject('drop-reply', { times: 1 });
    expect(await blobs.create('k', bytes('mine'))).toBe(false);
    expect(proxy.counts.put).toBe(1);
    expect(text(await blobs.get('k'))).toBe('mine');
  });

  test('a reply that breaks off is read again, never returned short', async () => {
    const blobs = await fresh();
    await blobs.put('k', [noise(200_000)]);
    proxy.inject('cut-reply', { times: 1 });
    expect(await blobs.get('k')).toHaveLength(200_000);
    proxy.inject('cut-reply', { times: 1 });
    expect(await blobs.get('k', { offset: 1, length: 150_000 })).toHaveLength(150_000);
    proxy.inject('cut-reply', { times: 1 });
    expect(await blobs.list('')).toHaveLength(1);
    proxy.inject('cut-reply', { times: 1 });
    expect(await blobs.get('missing')).toBeUndefined();
  });

  test('a body that is damaged on the way is never stored', async () => {
    const blobs = await fresh();
    proxy.inject(
      (forward, _, body) => {
        const chunk = body.find((each) => each.includes('intact')) as Buffer;
        chunk.write('broken', chunk.indexOf('intact'));
        return forward();
      },
      { times: 1 },
    );
    expect(await blobs.create('k', bytes('intact'))).toBe(true);
    expect(text(await blobs.get('k'))).toBe('intact');
  });

  test('an outage is an ordinary error, and the engine recovers', async () => {
    const blobs = await fresh();
    const lift = proxy.inject('reset');
    await expect(blobs.create('k', bytes('x'))).rejects.toMatchObject({ name: 'Error' });
    lift();
    expect(await blobs.create('k', bytes('x'))).toBe(true);
  });
}

/** Runs both contracts and the faults. `fresh` opens an empty prefix, or another URL, through the proxy. */
export async function bucketContract(server: HttpStoreServer, journal: Parameters<typeof journalContract>[1] = {}) {
  const proxy = await proxyFor(server);
  const open = closingOpener();
  const direct = (name: string) => open({ storageEngine: `${server.url}/${name}`, env: server.env });
  const fresh = async (env = {}, storageEngine = `${proxy.url}/${newName()}`) =>
    (await open({ storageEngine, env: { ...proxy.env, ...env } })).blobs;
  blobsContract(direct);
  journalContract(direct, journal);
  httpFaults(fresh, proxy);
  return { proxy, fresh };
}
