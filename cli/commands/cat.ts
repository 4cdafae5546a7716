import { type Command, InvalidArgumentError, Option } from 'commander';
import { withClientFlags } from '../flags/client.ts';
import { compression, examples, instant, integer, offsetOrEdge, oneOf, size } from '../flags/parsers.ts';
import { withSchemaFlags } from '../flags/schemas.ts';

const partitionNumber = integer(0, 2 ** 31 - 1);

function partitionOrAuto(text: string): number | 'auto' {
  if (/^auto$/i.test(text)) return 'auto';
  if (/^\d+$/.test(text)) return partitionNumber(text);
  throw new InvalidArgumentError("Expected a partition's number, or auto.");
}

function withFormats(command: Command): Command {
  const format = oneOf('json', 'text', 'base64');
  return withClientFlags(withSchemaFlags(command))
    .option('--format <name>', 'json (by the schema, if any), text or base64', format, 'json')
    .option('--key-format <name>', 'the same, for keys alone', format);
}

export function registerCat(program: Command): void {
  const cat = program
    .command('cat')
    .description('write JSON to a topic, or read a topic as JSON')
    .addHelpText('after', examples('wadi cat consume taxi'));

  withFormats(cat.command('produce'))
    .description('write {"key": …, "value": …} objects, one a line or in arrays')
    .argument('<topic>')
    .argument('[file]', 'a file, or - for standard input', '-')
    .option('--partition <number>', "or auto, to go by key (default: each record's own, else 0)", partitionOrAuto)
    .option('--compression <name>', 'none, gzip, snappy, lz4 or zstd', compression, 'none')
    .option('--dry-run', 'check the input and write nothing')
    .option('--silent', 'print no summary')
    .option('--json', 'print the summary as JSON')
    .addHelpText('after', examples(`echo '{"key": 1, "value": "hello"}' | wadi cat produce greetings`))
    .action(async (topic, file, flags) => (await import('../tools/cat/produce.ts')).produce(topic, file, flags));

  withFormats(cat.command('consume <topic>'))
    .description('print a JSON array for each batch, up to the end of the log')
    .option('--partition <number>', 'only this partition (default: all)', partitionNumber)
    .option(
      '--fetch-offset <offset>',
      'earliest (default), latest, an offset, or -N for the last N',
      offsetOrEdge(Number.MIN_SAFE_INTEGER),
    )
    .addOption(
      new Option('--since <time>', 'start at a time (2027-01-31T09:00:00Z) or an age (2h)')
        .argParser(instant)
        .conflicts('fetchOffset'),
    )
    .option('-f, --follow', 'wait for new records')
    .option('--count <number>', 'stop after so many records', integer(1))
    .option('--headers', 'print headers')
    .option('--timestamps', 'print timestamps, in milliseconds')
    .option('--offsets', 'print partitions and offsets')
    .option('--lines', 'print one object a line, not arrays')
    .option('--read-uncommitted', 'include open and aborted transactions')
    .option(
      '--max-wait-time-ms <ms>',
      'how long the broker holds a fetch that finds nothing',
      integer(0, 600_000),
      5000,
    )
    .option('--min-bytes <size>', 'with --follow, how much a fetch waits for', size)
    .option('--max-bytes <size>', 'the most that one fetch brings (default: 8MiB)', size)
    .option('--partition-max-bytes <size>', 'the same, for one partition', size)
    .addHelpText(
      'after',
      examples('wadi cat consume greetings', 'wadi cat consume taxi --fetch-offset -10 --follow --lines'),
    )
    .action(async (topic, flags) => (await import('../tools/cat/consume.ts')).consume(topic, flags));
}
