/** Past `soft`, maintenance is due at once. Past `hard`, producers wait for it. */
interface Cap {
  soft: number;
  hard: number;
}

/** Batches that are not merged yet, at up to 72 bytes each. A burst below `soft` has the machine to itself. */
export const YOUNG_EXTENTS: Cap = { soft: 150_000, hard: 300_000 };

/** Pairs of producer and partition, at up to 200 bytes each. */
export const PRODUCERS: Cap = { soft: 50_000, hard: 150_000 };
