import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { currentSnapshot, type Metadata, parseIceberg } from '../../../core/lake/iceberg/metadata.ts';
import type { Format } from '../../../core/schemas/model.ts';
import { connect } from '../../lake/broker.ts';
import { compile } from '../../schemas/rig.ts';
import { order, SCHEMAS } from './orders.ts';

export const PARTITIONS = 4;

/** Produces orders without compression, to a topic that exists. */
export async function produceOrders(
  broker: { host: string; port: number },
  topic: string,
  format: Format,
  from: number,
  count: number,
) {
  const schema = await compile(format, SCHEMAS[format].text);
  const { producer, close } = connect(broker, { batchBytes: 256 * 1024, lingerMs: 20 });
  for (let n = from; n < from + count; n++) {
    if (!producer.write({ topic, partition: n % PARTITIONS, value: schema.fromJson(order(n)) })) await producer.drain();
  }
  await producer.flush();
  await close();
}

/** The newest snapshot's summary, of an Iceberg table on disk. */
export function summaryOf(table: string): Record<string, string> {
  const version = readFileSync(join(table, 'metadata/version-hint.text'), 'utf8');
  const metadata = parseIceberg<Metadata>(readFileSync(join(table, `metadata/v${version}.metadata.json`), 'utf8'));
  return currentSnapshot(metadata)?.summary ?? {};
}

export function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}
