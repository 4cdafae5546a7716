import type { Command } from 'commander';
import { withClientFlags } from '../flags/client.ts';
import { examples, instant, integer, offsetOrEdge } from '../flags/parsers.ts';

export function registerGroup(program: Command): void {
  const group = program
    .command('group')
    .description('list consumer groups, show their lag, and reset their offsets')
    .addHelpText('after', examples('wadi group lag billing'));
  const tool = () => import('../tools/group.ts');

  withClientFlags(group.command('list'))
    .description('list consumer groups')
    .option('--json', 'print JSON')
    .addHelpText('after', examples('wadi group list'))
    .action(async (flags) => (await tool()).list(flags));

  withClientFlags(group.command('describe <group>'))
    .alias('lag')
    .description("show a group's members, offsets and lag")
    .option('--json', 'print JSON')
    .addHelpText('after', examples('wadi group lag billing --json | jq .lag'))
    .action(async (name, flags) => (await tool()).describe(name, flags));

  withClientFlags(group.command('reset <group> [topics...]'))
    .description('move the offsets of a group that has no members; a topic may name partitions, as in taxi:0,2')
    .option('--to <offset>', 'earliest, latest or an offset', offsetOrEdge(0))
    .option('--to-time <time>', 'the first record since a time (2027-01-31T09:00:00Z) or an age (2h)', instant)
    .option('--shift-by <count>', 'so many records on, or back if negative', integer(Number.MIN_SAFE_INTEGER))
    .option('--execute', 'commit the new offsets; without it they are only shown')
    .option('--json', 'print JSON')
    .addHelpText(
      'after',
      examples('wadi group reset billing --to earliest', 'wadi group reset billing taxi --to-time 2h --execute'),
    )
    .action(async (name, topics, flags) => (await tool()).reset(name, topics, flags));

  withClientFlags(group.command('delete <group>'))
    .description('delete a group that has no members, with its offsets')
    .option('--json', 'print JSON')
    .addHelpText('after', examples('wadi group delete billing'))
    .action(async (name, flags) => (await tool()).remove(name, flags));
}
