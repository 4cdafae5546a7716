/** Records flow both ways through a bridge while something goes wrong. */
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import type { Bridge, BridgeFile } from '../../rig/bridge.ts';
import { byPartition, numbered } from '../../rig/records.ts';
import { contents, firstCopies, fromStart, inPlace, type Sides } from './sides.ts';

const PARTITIONS = 4;
const PACE_MS = 25;

/** Kafka's least session timeout, so that a member that has died does not hold its partitions for long. */
export const SHORT_SESSION = { groupKeepaliveTimeout: 6000, groupKeepaliveInterval: 500 };

/**
 * Writes to `NAME-in` on Kafka and to `NAME-out` on Wadi, and gives a bridge file in which each of the connections
 * copies both. `receiving` adds to each receiver, by its number.
 */
export async function startTraffic(
  { remote, local }: Sides,
  name: string,
  connections: object[],
  { recordsPerWrite = 4, receiving = (_index: number): object => SHORT_SESSION } = {},
) {
  const [inward, outward] = [`${name}-in`, `${name}-out`];
  const copies = (topic: string) => connections.map((_, index) => `${topic}-${index}`);
  await local.create(outward, PARTITIONS);
  await Promise.all([inward, ...copies(outward)].map((topic) => remote.create(topic, PARTITIONS)));
  const file: BridgeFile = {
    receivers: connections.map((connection, index) => ({
      ...connection,
      ...receiving(index),
      name: copies(inward)[index],
      topicBindings: [fromStart(inward, { localTopic: copies(inward)[index] })],
    })),
    senders: connections.map((connection, index) => ({
      ...connection,
      name: copies(outward)[index],
      idempotenceEnabled: index % 2 === 0,
      queueBindings: [inPlace(outward, { remoteTopic: copies(outward)[index] })],
    })),
  };

  let isOver = false;
  const writing = [remote.writer(inward), local.writer(outward)].map(async (write) => {
    let count = 0;
    for (; !isOver; count += recordsPerWrite) {
      await write(numbered(recordsPerWrite, PARTITIONS, count));
      await sleep(PACE_MS);
    }
    return count;
  });
  // A failure is reported by `verify`, and is beside the point if the test has failed before.
  for (const writer of writing) writer.catch(() => {});

  return {
    file,
    /** Receivers must have copied each record once, and senders at least once, all in order. */
    async verify(bridge: Bridge): Promise<void> {
      isOver = true;
      const [received, sent] = (await Promise.all(writing)).map((count) => byPartition(numbered(count, PARTITIONS)));
      for (const [side, topics, expected] of [
        [local, copies(inward), received],
        [remote, copies(outward), sent],
      ] as const) {
        for (const topic of topics) {
          const found = await bridge.until(`every record in ${topic}`, async () => {
            const samples = await contents(side, topic);
            return firstCopies(samples).length >= expected.length && samples;
          });
          const counted = side === local ? found : firstCopies(found);
          // A comparison of the whole would take minutes to print.
          const at = expected.findIndex((sample, index) => JSON.stringify(sample) !== JSON.stringify(counted[index]));
          expect(counted[at], `record ${at} of ${topic}`).toEqual(expected[at]);
          expect(counted.length, `records in ${topic}`).toBe(expected.length);
        }
      }
    },
  };
}

/** Waits until every binding has copied something more. */
export async function progress(bridge: Bridge): Promise<void> {
  const before = await bridge.until('its status', bridge.bindings);
  await bridge.until('every binding to move', async () =>
    (await bridge.bindings()).every(({ records }, index) => records > before[index].records),
  );
}
