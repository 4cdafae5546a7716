/** Every flag can also be set by a variable, from the environment or from `.env`. */
import { statSync } from 'node:fs';
import { Command, type Option } from 'commander';
import { messageOf } from '../../core/host.ts';
import { readText } from '../../core/text-file.ts';
import { boolean, UsageError } from './parsers.ts';

/** A comment, an assignment, a bare name or nothing. Any other line must be part of a value of several lines. */
const PLAIN_LINE = /^\s*(#|(export\s+)?[\w.-]+\s*(=|:\s|$)|$)/;

/** Those that flags name. */
const variables = new Set<string>();

/** Reads `.env`, once all flags are declared. An empty variable counts as unset. */
export async function loadEnvironment(): Promise<void> {
  await loadDotEnv('.env');
  for (const variable of variables) if (process.env[variable] === '') delete process.env[variable];
}

/** Variables that are already set win. A name in another letter case also sets its upper-case form. */
async function loadDotEnv(path: string): Promise<void> {
  // A folder of this name is usually a Python environment.
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? true) return;
  const { parse } = await import('dotenv');
  const text = readText(path);
  const entries = Object.entries(parse(text));
  // The parser passes over such a line, and a default would then stand in for the setting without a word.
  const stray = text.split(/\r\n?|\n/).findIndex((line) => {
    return !PLAIN_LINE.test(line) && !entries.some(([, value]) => value.includes(line.replace(/["'`].*/, '')));
  });
  if (stray >= 0) throw new Error(`${path}, line ${stray + 1}: expected NAME=value`);
  for (const [name, value] of entries) {
    process.env[name] ??= value.replace(/\$\{(\w+)\}/g, (reference, other) => process.env[other] ?? reference);
  }
  for (const [name] of entries) process.env[name.toUpperCase()] ??= process.env[name];
}

/** Gives each flag that names no variable `WADI_<FLAG>`. */
export class EnvironmentCommand extends Command {
  override createCommand(name?: string): Command {
    return new EnvironmentCommand(name);
  }

  override addOption(option: Option): this {
    const variable = option.envVar ?? `WADI_${option.name().toUpperCase().replaceAll('-', '_')}`;
    variables.add(variable);
    super.addOption(option.env(variable));
    // Commander switches a flag on whenever its variable exists, even as `false`.
    if (!option.required && !option.optional)
      this.on(`optionEnv:${option.name()}`, () => this.readSwitch(option, variable));
    return this;
  }

  private readSwitch(option: Option, variable: string): void {
    try {
      const on = boolean(process.env[variable] ?? '');
      this.setOptionValueWithSource(option.attributeName(), on !== option.negate, 'env');
    } catch (error) {
      throw new UsageError(`${variable} is '${process.env[variable]}'. ${messageOf(error)}`);
    }
  }
}
