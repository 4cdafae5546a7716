import { type Command, Option } from 'commander';
import { withClientFlags } from '../flags/client.ts';
import { withLoadFlags } from '../flags/load.ts';
import { examples, size, UsageError } from '../flags/parsers.ts';

const MODES = ['produce', 'consume'];

export function registerPerf(program: Command): void {
  withClientFlags(withLoadFlags(program.command('perf')))
    .description('measure the rate and latency of producing or consuming')
    .argument('<mode>', 'produce (for a minute, unless told otherwise) or consume (to the end of the log)')
    .argument('<topic>')
    .addOption(
      new Option('--record-size <size>', 'of each value').argParser(size).default(1024, '1k').helpGroup('Producing:'),
    )
    .addOption(new Option('-f, --follow', 'read new records, and time each from its timestamp').helpGroup('Consuming:'))
    .addHelpText(
      'after',
      examples(
        'wadi perf produce load --per-second 10000 --record-size 1k --duration 30s',
        'wadi perf consume load --json',
      ),
    )
    .action(async (first, second, flags) => {
      // Nisshi names the topic first.
      const [mode, topic] = MODES.includes(first) ? [first, second] : [second, first];
      if (!MODES.includes(mode))
        throw new UsageError('expected `wadi perf produce TOPIC` or `wadi perf consume TOPIC`');
      const perf = await import('../tools/load/perf.ts');
      await (mode === 'produce' ? perf.produce(topic, flags) : perf.consume(topic, flags));
    });
}
