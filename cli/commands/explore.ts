import type { Command } from 'commander';
import { withClientFlags } from '../flags/client.ts';
import { boolean, examples, list } from '../flags/parsers.ts';
import { withSchemaFlags } from '../flags/schemas.ts';

export function registerExplore(program: Command): void {
  withClientFlags(withSchemaFlags(program.command('explore')))
    .description("test a connection, and list topics with their schemas' columns")
    .option('--topics <prefixes>', 'only topics whose names start with one of these', list)
    .option('--test', 'only test the connection')
    .option(
      '--allow-internal-network <boolean>',
      'false refuses private, loopback and link-local addresses',
      boolean,
      true,
    )
    .option('--json', 'print JSON')
    .addHelpText('after', examples('wadi explore --topics loans. --schema-registry http://127.0.0.1:8081'))
    .action(async (flags) => (await import('../tools/explore/explore.ts')).explore(flags));
}
