/** Chooses a record's remote partition. The hashes give what librdkafka's partitioners of the same names give. */
import { crc32 } from 'node:zlib';
import { NO_BYTES } from '../../../core/protocol/bytes.ts';
import { partitionOfKey } from '../../../core/records/murmur2.ts';
import type { QueueBinding } from '../file/attributes.ts';
import type { Message } from '../message.ts';

/** Without its sign, as in Sarama. */
function fnv1a(key: Uint8Array): number {
  let hash = 0x811c9dc5 | 0;
  for (const byte of key) hash = Math.imul(hash ^ byte, 0x01000193);
  return Math.abs(hash);
}

const HASHES = {
  crc: (key: Uint8Array, count: number): number => crc32(key) % count,
  murmur2: partitionOfKey,
  fnv1a: (key: Uint8Array, count: number): number => fnv1a(key) % count,
};

/** Throws if the binding names a partition that the topic lacks. */
export function partitionerOf(binding: QueueBinding, count: number): (message: Message) => number {
  const { partitionConsistentHash: hash, partitionExplicitNumber: explicit, partitionRandomFallbackEnabled } = binding;
  const random = (): number => Math.floor(Math.random() * count);
  switch (binding.partitionScheme) {
    case 'random':
      return random;
    case 'source':
      return ({ partition }) => partition % count;
    case 'explicit':
      if (explicit >= count) throw new Error(`the remote topic has no partition ${explicit}: its last is ${count - 1}`);
      return () => explicit;
    case 'consistent':
      return ({ key }) => {
        const isKeyless = key === null || (hash === 'crc' && key.length === 0);
        return isKeyless && partitionRandomFallbackEnabled ? random() : HASHES[hash](key ?? NO_BYTES, count);
      };
  }
}
