import { type Command, Option } from 'commander';
import { withClientFlags } from '../flags/client.ts';
import { examples, integer, list, pairs } from '../flags/parsers.ts';

const partitionCount = integer(1, 2 ** 31 - 1);

export function registerTopic(program: Command): void {
  const topic = program
    .command('topic')
    .description('create, list, describe, alter and delete topics')
    .addHelpText('after', examples('wadi topic create taxi'));
  const tool = () => import('../tools/topic.ts');

  withClientFlags(topic.command('create <name>'))
    .description('create a topic')
    .option('--partitions <count>', 'how many partitions', partitionCount, 3)
    .option('--replication-factor <count>', "copies of each partition (default: the cluster's)", integer(1, 32_767))
    .option('--config <key=value>', 'a topic setting; repeat for more', pairs)
    .option('--if-not-exists', 'succeed if the topic is there already')
    .option('--json', 'print JSON')
    .addHelpText('after', examples('wadi topic create taxi --partitions 6 --config retention.ms=86400000'))
    .action(async (name, flags) => (await tool()).create(name, flags));

  withClientFlags(topic.command('list'))
    .description('print the name of each topic')
    .option('--internal', "include the cluster's own topics")
    .option('--json', 'print JSON')
    .addHelpText('after', examples('wadi topic list --broker tcp://127.0.0.1:9092'))
    .action(async (flags) => (await tool()).list(flags));

  withClientFlags(topic.command('describe <name>'))
    .description("show a topic's settings, partitions and offsets")
    .option('--all-configs', 'include settings that have their default')
    .option('--json', 'print JSON')
    .addHelpText('after', examples('wadi topic describe taxi --json'))
    .action(async (name, flags) => (await tool()).describe(name, flags));

  // A variable that was set for `create` must not change a topic that exists.
  withClientFlags(topic.command('alter <name>'))
    .description("add partitions, or change a topic's settings")
    .addOption(
      new Option('--partitions <count>', 'the new total').argParser(partitionCount).env('WADI_ALTER_PARTITIONS'),
    )
    .addOption(
      new Option('--config <key=value>', 'a setting to set; repeat for more').argParser(pairs).env('WADI_ALTER_CONFIG'),
    )
    .option('--delete-config <keys>', 'settings to return to their default', list)
    .option('--json', 'print JSON')
    .addHelpText('after', examples('wadi topic alter taxi --partitions 12 --delete-config retention.ms'))
    .action(async (name, flags) => (await tool()).alter(name, flags));

  withClientFlags(topic.command('delete <name>'))
    .description('delete a topic and its records')
    .option('--if-exists', 'succeed if the topic is not there')
    .option('--json', 'print JSON')
    .addHelpText('after', examples('wadi topic delete taxi'))
    .action(async (name, flags) => (await tool()).remove(name, flags));
}
