import { type Command, Option } from 'commander';
import type { CompressionName } from '../../core/records/compression/index.ts';
import type { ToolFlags } from './client.ts';
import { compression, duration, integer, oneOf, size } from './parsers.ts';

export interface LoadFlags extends ToolFlags {
  records?: number;
  duration?: number;
  partition?: number;
  perSecond?: number;
  throughput?: number;
  producers: number;
  batchSize?: number;
  linger: number;
  acks: 'all' | '1' | '0';
  compression: CompressionName;
}

/** Adds the flags of a command that makes up records and writes them at some pace. */
export function withLoadFlags(command: Command): Command {
  return command
    .option('--records <count>', 'stop after so many records', integer(1))
    .option('--duration <duration>', 'stop after this long', duration)
    .option('--partition <number>', 'only this partition (default: all)', integer(0, 2 ** 31 - 1))
    .option('--json', 'print the result as JSON')
    .optionsGroup('Producing:')
    .option('--per-second <count>', 'records a second (default: as many as possible)', integer(1))
    .addOption(
      new Option('--throughput <size>', 'bytes a second, such as 10MiB').argParser(size).conflicts('perSecond'),
    )
    .option('--producers <count>', 'producers that share the load, each with its own connections', integer(1, 1000), 1)
    .option('--batch-size <count>', 'the most records in a batch (default: what fits in 1 MB)', integer(1))
    .addOption(
      new Option('--linger <duration>', 'how long a batch waits to fill').argParser(duration).default(5, '5ms'),
    )
    .option('--acks <count>', 'all (idempotent), 1 or 0', oneOf('all', '1', '0'), 'all')
    .option('--compression <name>', 'none, gzip, snappy, lz4 or zstd', compression, 'none')
    .optionsGroup('Options:');
}
