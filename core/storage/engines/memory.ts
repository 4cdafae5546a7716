import { Buffer } from 'node:buffer';
import { allocate } from '../../pool.ts';
import type { Blobs } from '../ports.ts';
import { selectListed, within } from '../slices.ts';

/** Blobs that last as long as the process. Bytes are copied on the way in and on the way out. */
export function memoryBlobs(): Blobs {
  const objects = new Map<string, Uint8Array>();
  return {
    url: 'memory:///',
    billed: false,
    async put(key, body) {
      objects.set(key, Buffer.concat(body));
    },
    async create(key, body) {
      if (objects.has(key)) return false;
      objects.set(key, Buffer.concat(body));
      return true;
    },
    async get(key, range) {
      const object = objects.get(key);
      if (!object) return undefined;
      const bytes = within(object, range);
      const copy = allocate(bytes.length);
      copy.set(bytes);
      return copy;
    },
    async list(prefix, options = {}) {
      const all = Array.from(objects, ([key, object]) => ({ key, sizeBytes: object.length }));
      return selectListed(all, prefix, options);
    },
    async delete(keys) {
      for (const key of keys) objects.delete(key);
    },
  };
}
