import { Buffer } from 'node:buffer';
import { joinPooled } from '../../protocol/bytes.ts';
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
      return object && joinPooled([within(object, range)]);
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
