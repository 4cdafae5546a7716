/** The commands for declarative resources, with Jikkou's names and flags. */
import type { Command } from 'commander';
import { OPERATIONS, type Operation } from '../../resources/change.ts';
import { withClientFlags } from '../flags/client.ts';
import { examples, list, oneOf, pairs } from '../flags/parsers.ts';
import { withRegistryFlags } from '../flags/schemas.ts';
import type { Output } from '../resources/print.ts';

const MODES: Record<string, { summary: string; operations: Operation[] }> = {
  apply: { summary: 'make the cluster match resource files', operations: ['CREATE', 'UPDATE', 'DELETE'] },
  create: { summary: 'like apply, but only create what is missing', operations: ['CREATE'] },
  update: { summary: 'like apply, but only create and update', operations: ['CREATE', 'UPDATE'] },
  delete: {
    summary: 'like apply, but only delete what is marked jikkou.io/delete or orphaned',
    operations: ['DELETE'],
  },
};

function repeated(text: string, previous: readonly string[] = []): string[] {
  return [...previous, text];
}

function operations(text: string, previous: readonly Operation[] = []): Operation[] {
  return [...previous, ...list(text).map((word) => oneOf(...OPERATIONS)(word.replace(/^add$/i, 'CREATE')))];
}

function withOutput(command: Command, format: Output): Command {
  return command.option(
    '-o, --output <format>',
    'TEXT, COMPACT, JSON or YAML',
    oneOf('TEXT', 'COMPACT', 'JSON', 'YAML'),
    format,
  );
}

function withContext(command: Command): Command {
  return command.option('--context <name>', 'the context to use (default: the current one)');
}

function withRegistry(command: Command): Command {
  return withRegistryFlags(
    withContext(command),
    "the registry of subjects (default: the context's, or http://localhost:8081)",
  );
}

function withSelection(command: Command): Command {
  return withRegistry(command)
    .option(
      '-s, --selector <expression>',
      "such as 'metadata.name MATCHES (a.*)' or 'label: team IN (a, b)'; repeats",
      repeated,
    )
    .option(
      '--selector-match <how>',
      'how many selectors must hold: ALL (default), ANY or NONE',
      oneOf('ALL', 'ANY', 'NONE'),
    );
}

function withFiles(command: Command): Command {
  command
    .requiredOption('-f, --files <paths...>', 'files, folders, URLs, or - for standard input')
    .option('-n, --file-name <glob>', 'which files of a folder to read (default: **/*.{yaml,yml})')
    .option('--values-files <paths...>', 'YAML files of values for templates; later ones override')
    .option('-v, --set-value <key=value>', 'a value for templates; repeats', pairs)
    .option('-l, --set-label <key=value>', 'a label for every resource; repeats', pairs)
    .option('--set-annotation <key=value>', 'an annotation for every resource; repeats', pairs);
  return withSelection(command);
}

function withOrphans(command: Command): Command {
  const choices = 'delete-orphans (default false), config-delete-orphans (true), limits-delete-orphans (true)';
  return command.option('--options <key=value>', `${choices}; repeats`, pairs);
}

function registerChanges(program: Command): void {
  for (const [name, { summary, operations }] of Object.entries(MODES)) {
    const command = withOutput(withOrphans(withFiles(program.command(name).description(summary))), 'TEXT');
    withClientFlags(command.option('--dry-run', 'show what would change, and change nothing'))
      .addHelpText('after', examples(`wadi ${name} -f resources/ --broker tcp://localhost:9092 --dry-run`))
      .action(async (flags) => (await import('../resources/changes.ts')).apply(flags, operations));
  }
  const diff = program.command('diff').description('show how the cluster differs from resource files');
  withOutput(withOrphans(withFiles(diff)), 'YAML')
    .option(
      '--filter-resource-op <ops>',
      'only resources with these operations: NONE, CREATE, UPDATE, DELETE',
      operations,
    )
    .option('--filter-change-op <ops>', 'only fields with these operations', operations)
    .option('--list', 'print one list, not a document for each')
    .option('--fail-on-changes', 'exit with 3 if anything differs');
  withClientFlags(diff)
    .addHelpText('after', examples('wadi diff -f resources/ --fail-on-changes -o text'))
    .action(async (flags) => (await import('../resources/changes.ts')).diff(flags));
}

function registerChecks(program: Command): void {
  const summaries = {
    prepare: 'print resource files as they would be applied',
    validate: 'like prepare, and run the validations',
  };
  for (const [name, summary] of Object.entries(summaries)) {
    withOutput(withFiles(program.command(name).description(summary)), 'YAML')
      .addHelpText('after', examples(`wadi ${name} -f topics.tpl --values-files prod.yaml -v partitions=12`))
      .action(async (flags) => (await import('../resources/files.ts')).show(flags, { validate: name === 'validate' }));
  }
}

function registerReads(program: Command): void {
  const get = program
    .command('get')
    .description('export live resources as files that can be applied')
    .argument('<kind...>', 'kafka topics|acls|quotas|users|brokers, or schemaregistry subjects')
    .option('--name <name>', 'only this resource; repeats', repeated)
    .option('--list', 'print one list, not a document for each')
    .option('--default-configs', 'also the configs that are inherited');
  withClientFlags(withOutput(withSelection(get), 'YAML'))
    .addHelpText('after', examples('wadi get kafka topics > topics.yaml', 'wadi get kafkatopics --name orders -o json'))
    .action(async (kind, flags) => (await import('../resources/live.ts')).get(kind, flags));

  const health = program.command('health').description('check that the cluster or the schema registry answers');
  const check = health
    .command('get')
    .description('print the status; exit with 1 if it is DOWN')
    .argument(
      '<indicator>',
      'kafkabroker, schemaregistry or all',
      oneOf('kafkabroker', 'kafka', 'schemaregistry', 'all'),
    );
  withClientFlags(withOutput(withRegistry(check), 'YAML')).action(async (indicator, flags) =>
    (await import('../resources/health.ts')).health(indicator, flags),
  );
  for (const command of [health, check]) command.addHelpText('after', examples('wadi health get kafkabroker'));
}

function registerConfig(program: Command): void {
  const work = (): Promise<typeof import('../resources/contexts.ts')> => import('../resources/contexts.ts');
  const config = program
    .command('config')
    .description('manage the contexts that name a cluster and its rules')
    .addHelpText(
      'after',
      examples('wadi config set-context prod --config-file prod.conf', 'wadi config use-context prod'),
    );
  config
    .command('set-context <name>')
    .description('add or replace a context')
    .option('--config-file <file>', 'its HOCON file')
    .option('--config-props <key=value>', 'a property that overrides the file; repeats', pairs)
    .action(async (name, flags) => (await work()).setContext(name, flags));
  config
    .command('use-context <name>')
    .description('make a context the current one')
    .action(async (name) => (await work()).useContext(name));
  withOutput(config.command('get-contexts').description('list the contexts'), 'TEXT').action(async (flags) =>
    (await work()).getContexts(flags),
  );
  config
    .command('current-context')
    .description("print the current context's name")
    .action(async () => (await work()).currentContext());
  withOutput(
    withContext(config.command('view').description("print a context's settings, without secrets")),
    'YAML',
  ).action(async (flags) => (await work()).view(flags));
}

export function registerResources(program: Command): void {
  registerChanges(program);
  registerChecks(program);
  registerReads(program);
  registerConfig(program);
}
