import { open } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import type { Cluster } from '../../../client/cluster.ts';
import { type Callback, Producer, type ProducerRecord } from '../../../client/producer.ts';
import { messageOf } from '../../../core/host.ts';
import type { CompressionName } from '../../../core/records/compression/index.ts';
import { ObjectSplitter } from '../../../core/schemas/json-split.ts';
import { unreadable } from '../../../core/text-file.ts';
import { withCluster } from '../../connect/cluster.ts';
import { plural, present, warn, withProgress } from '../../output.ts';
import { type FormatFlags, formatsOf } from './formats.ts';
import { RecordParser } from './parse.ts';

interface ProduceFlags extends FormatFlags {
  partition?: number | 'auto';
  compression: CompressionName;
  dryRun?: boolean;
  silent?: boolean;
}

interface Input {
  name: string;
  stream: Readable;
  parser: RecordParser;
}

interface Produced {
  partition: number;
  count: number;
  firstOffset: number;
  lastOffset: number;
}

const READ_BYTES = 256 * 1024;

async function openStream(file: string): Promise<Readable> {
  if (file === '-') return process.stdin;
  const handle = await open(file).catch((error) => Promise.reject(unreadable(file, error)));
  return handle.createReadStream({ highWaterMark: READ_BYTES });
}

/** Hands on each record, and awaits `pause` between chunks. Stops at the first fault, and names its line. */
async function read(input: Input, onRecord: (record: ProducerRecord) => void, pause?: () => unknown): Promise<void> {
  const { name, stream, parser } = input;
  const splitter = new ObjectSplitter((bytes, start, end, spaced) => onRecord(parser.parse(bytes, start, end, spaced)));
  try {
    for await (const chunk of stream) {
      splitter.push(chunk);
      await pause?.();
    }
    splitter.end();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).syscall) throw unreadable(name, error);
    throw new Error(`${name}, line ${splitter.line}: ${messageOf(error)}`);
  }
}

function summarize(topic: string, partitions: Produced[], flags: ProduceFlags): void {
  const count = partitions.reduce((sum, produced) => sum + produced.count, 0);
  const lines = partitions.map(({ partition, count, firstOffset, lastOffset }) => {
    return `Produced ${plural(count, 'message')} to ${topic} partition ${partition}, offsets ${firstOffset} to ${lastOffset}.`;
  });
  present(flags, { topic, count, partitions }, () => (count > 0 ? lines : [`Produced 0 messages to ${topic}.`]));
}

async function send(cluster: Cluster, topic: string, input: Input, flags: ProduceFlags): Promise<void> {
  const { partition, compression } = flags;
  const producer = new Producer(cluster, { compression, stopOnError: true });
  const produced: Produced[] = [];
  let delivered = 0;
  const callback: Callback = (error, { partition, offset }) => {
    // Input that is waiting for a pipe or a person must not hide the failure.
    if (error) return void input.stream.destroy();
    produced[partition] ??= { partition, count: 0, firstOffset: offset, lastOffset: offset };
    produced[partition].count++;
    produced[partition].lastOffset = offset;
    delivered++;
  };
  let room = true;
  const write = (record: ProducerRecord): void => {
    record.partition = partition === 'auto' ? undefined : (partition ?? record.partition ?? 0);
    room = producer.write(record, callback);
  };
  const work = async (): Promise<void> => {
    try {
      await read(input, write, () => room || producer.drain());
    } finally {
      // What came before a bad line is still delivered, and a broker's refusal outranks what it interrupted.
      await producer.flush();
    }
  };
  let complete = false;
  try {
    await withProgress(
      flags.silent || (input.stream === process.stdin && process.stdin.isTTY)
        ? undefined
        : () => plural(delivered, 'message'),
      work,
    );
    complete = true;
  } finally {
    if (!flags.silent && (complete || delivered > 0)) summarize(topic, Object.values(produced), flags);
  }
}

export async function produce(topic: string, file: string, flags: ProduceFlags): Promise<void> {
  const parser = new RecordParser(topic, await formatsOf(topic, flags));
  const input = { name: file === '-' ? 'standard input' : file, stream: await openStream(file), parser };
  if (file === '-' && process.stdin.isTTY) warn('type {"key": …, "value": …} objects, and end with Ctrl-D');
  if (!flags.dryRun) return withCluster(flags, (cluster) => send(cluster, topic, input, flags));
  let count = 0;
  await read(input, () => count++);
  if (!flags.silent)
    present(flags, { topic, count }, () => [`${plural(count, 'message')} would be produced to ${topic}.`]);
}
