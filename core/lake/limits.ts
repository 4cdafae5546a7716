/** What bounds a step's memory. A row group is held about six times over on its way through the encoder. */
export interface Limits {
  /** Decoded rows, before they become a row group. */
  readonly groupBytes: number;
  /** Encoded rows, before they are committed. It is also the size that compaction aims for. */
  readonly fileBytes: number;
  /** Record batches read at once. */
  readonly readBytes: number;
  /** Topics whose table metadata is kept between runs. */
  readonly cachedTopics: number;
  /** Topics with few new records that are served side by side. */
  readonly parallelTopics: number;
}

const MIB = 1024 * 1024;

export const SERVER_LIMITS: Limits = {
  groupBytes: 16 * MIB,
  fileBytes: 64 * MIB,
  readBytes: 8 * MIB,
  cachedTopics: 256,
  parallelTopics: 16,
};

/** A Worker has 128 MB for all its concurrent calls, WebAssembly included. */
const WORKER_LIMITS: Limits = {
  groupBytes: 2 * MIB,
  fileBytes: 8 * MIB,
  readBytes: 2 * MIB,
  cachedTopics: 16,
  parallelTopics: 4,
};

export function limitsOf({ lowMemory }: { lowMemory?: boolean }): Limits {
  return lowMemory ? WORKER_LIMITS : SERVER_LIMITS;
}
