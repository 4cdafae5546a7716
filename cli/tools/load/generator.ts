import { once } from 'node:events';
import type { JsonValue, Side } from '../../../core/schemas/model.ts';
import { sample } from '../../../core/schemas/sample.ts';
import { withCluster } from '../../connect/cluster.ts';
import { openSchemas } from '../../connect/schemas.ts';
import type { LoadFlags } from '../../flags/load.ts';
import { UsageError } from '../../flags/parsers.ts';
import type { SchemaFlags } from '../../flags/schemas.ts';
import { drive } from './drive.ts';

interface GeneratorFlags extends LoadFlags, SchemaFlags {
  seed: number;
  durationSeconds?: number;
  dryRun?: boolean;
}

const DRY_RUN_RECORDS = 10;

/** A counter through MurmurHash3's finalizer: numbers in [0, 1) that are the same on every platform. */
function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

export async function generate(topic: string, flags: GeneratorFlags): Promise<void> {
  const { schemaRegistry, durationSeconds, duration = durationSeconds && durationSeconds * 1000 } = flags;
  if (!schemaRegistry) throw new UsageError("give --schema-registry, to say where the topic's schema is");
  const { key, value } = await (await openSchemas(schemaRegistry, flags)).forTopic(topic);
  if (!key && !value) throw new Error(`topic ${topic} has no schema in ${schemaRegistry}`);
  const random = seeded(flags.seed);
  const draw = (side: Side): JsonValue => sample(side.schema, random);
  if (!flags.dryRun) {
    const payload = (side?: Side): Uint8Array | null => (side ? side.encode(draw(side)) : null);
    const next = () => ({ key: payload(key), value: payload(value) });
    return withCluster(flags, (cluster) => drive(cluster, topic, { ...flags, duration }, next));
  }
  const json = (side?: Side): string => (side ? side.schema.toJson(side.schema.fromJson(draw(side))) : 'null');
  for (let left = flags.records ?? DRY_RUN_RECORDS; left > 0; left--) {
    if (!process.stdout.write(`{"key":${json(key)},"value":${json(value)}}\n`)) await once(process.stdout, 'drain');
  }
}
