import type { Command } from 'commander';
import { withClientFlags } from '../flags/client.ts';
import { examples, integer, oneOf } from '../flags/parsers.ts';

const mechanism = oneOf('scram256', 'scram512', 'scram-sha-256', 'scram-sha-512');

export function registerUser(program: Command): void {
  const user = program
    .command('user')
    .description('create, list and delete SCRAM users')
    .addHelpText('after', examples('wadi user create alice'));
  const tool = () => import('../tools/user.ts');

  withClientFlags(user.command('create'))
    .description("create a user, or replace a user's password")
    .argument('<name>')
    .argument('[password]', 'better given by --new-password-file, WADI_NEW_PASSWORD, standard input or the prompt')
    .option('--mechanism <name>', 'scram256 or scram512', mechanism, 'scram512')
    .option('--iterations <count>', 'rounds of salting (default: 8192)', integer(4096, 16_384))
    .option('--new-password-file <file>', "holds the new user's password")
    .option('--admin', 'also give the user ACLs that allow everything')
    .option('--storage-engine <url>', "write to this store, with no broker; a cluster's first user becomes --admin")
    .option('--journal <url>', "that cluster's journal, if it has one of its own")
    .option('--json', 'print JSON')
    .addHelpText(
      'after',
      examples(
        'wadi user create admin --storage-engine s3://my-bucket/kafka',
        'wadi user create alice --broker tls://kafka.example.com:9093 --username admin',
      ),
    )
    .action(async (name, password, flags) => (await tool()).create(name, password, flags));

  withClientFlags(user.command('list'))
    .description('list users and their mechanisms')
    .option('--json', 'print JSON')
    .addHelpText('after', examples('wadi user list --command-config admin.properties'))
    .action(async (flags) => (await tool()).list(flags));

  withClientFlags(user.command('delete <name>'))
    .description("delete a user's credentials")
    .option('--mechanism <name>', 'only that of scram256 or scram512 (default: both)', mechanism)
    .option('--json', 'print JSON')
    .addHelpText('after', examples('wadi user delete alice --username admin'))
    .action(async (name, flags) => (await tool()).remove(name, flags));
}
