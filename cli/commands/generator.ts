import type { Command } from 'commander';
import { withClientFlags } from '../flags/client.ts';
import { withLoadFlags } from '../flags/load.ts';
import { examples, integer } from '../flags/parsers.ts';
import { withSchemaFlags } from '../flags/schemas.ts';

export function registerGenerator(program: Command): void {
  withClientFlags(withSchemaFlags(withLoadFlags(program.command('generator <topic>'))))
    .description("write sample records that fit a topic's schema, until stopped")
    .option('--seed <number>', 'the same seed gives the same keys and values', integer(0, 2 ** 32 - 1), 1)
    .option('--duration-seconds <count>', 'another way to give --duration', integer(1))
    .option('--dry-run', 'print the records, as `wadi cat produce` reads them (default: 10)')
    .addHelpText('after', examples('wadi generator taxi --schema-registry file://./schemas --per-second 100'))
    .action(async (topic, flags) => (await import('../tools/load/generator.ts')).generate(topic, flags));
}
