/** What all commands share: the environment, the default command, and how a failure ends the process. */
import { type Command, CommanderError, Help } from 'commander';
import { messageOf } from '../core/host.ts';
import manifest from '../package.json' with { type: 'json' };
import { EnvironmentCommand, loadEnvironment } from './flags/environment.ts';
import { UsageError } from './flags/parsers.ts';

const DEFAULT_COMMAND = 'broker';
const OWN_FLAGS = ['-h', '--help', '-V', '--version'];

/** Lists a command's own options before those that it shares. */
const groupItems: Help['groupItems'] = function (this: Help, all, visible, groupOf) {
  const groups = [...Help.prototype.groupItems.call(this, all, visible, groupOf as () => string)];
  groups.sort(([left], [right]) => Number(right === 'Options:') - Number(left === 'Options:'));
  return new Map(groups) as Map<string, typeof all>;
};

/** Commands must be added with `program.command()`, so that they inherit these settings. */
export function createProgram(): Command {
  return new EnvironmentCommand('wadi')
    .description(`A serverless Apache Kafka endpoint. Without a command, it runs \`wadi ${DEFAULT_COMMAND}\`.`)
    .version(manifest.version)
    .enablePositionalOptions()
    .configureOutput({ outputError: (text, write) => write(text.replace(/^error: /, 'wadi: ')) })
    .configureHelp({ groupItems })
    .exitOverride();
}

/** Exits even if a socket or timer is still open, but not before what was printed has left. */
function exit(code: number): void {
  process.exitCode = code;
  process.stdout.write('', () => process.stderr.write('', () => process.exit(code)));
}

/** Prints what commander has not, and gives the exit code. */
function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  const text = process.env.WADI_DEBUG && error instanceof Error ? error.stack : messageOf(error);
  process.stderr.write(`wadi: ${text}\n`);
  return error instanceof UsageError ? 2 : 1;
}

/** Runs the command that the arguments name. Exit codes: 0 success, 1 failure, 2 usage. */
export async function run(program: Command, args: readonly string[]): Promise<void> {
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') process.exit();
    process.stderr.write(`wadi: cannot write the output: ${error.message}\n`, () => process.exit(1));
  });
  const bare = args.length === 0 || (args[0].startsWith('-') && !OWN_FLAGS.includes(args[0]));
  try {
    await loadEnvironment();
    await program.parseAsync(bare ? [DEFAULT_COMMAND, ...args] : args, { from: 'user' });
  } catch (error) {
    exit(report(error));
  }
}
