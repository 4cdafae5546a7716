/** Settings as flags. A flag is just another way to set its variable, so every entry point reads settings one way. */
import { type Command, Option } from 'commander';
import { messageOf } from '../../core/host.ts';
import { type Env, flagOf, type SettingList, variableOf } from '../../core/setting.ts';
import { UsageError } from './parsers.ts';

/** The headings of a long help, each with its settings. A setting goes under the last that has it. */
export type HelpGroups = Record<string, SettingList>;

/** Adds the flags, and an action that gets the environment with them laid over it. */
export function withSettings(
  command: Command,
  list: SettingList,
  action: (env: Env, args: string[]) => Promise<void>,
  groups: HelpGroups = {},
): Command {
  const variables = new Map<Option, string>();
  for (const [name, setting] of Object.entries(list)) {
    if (setting.isSecret) continue;
    const variable = variableOf(name, setting);
    const heading = Object.keys(groups).findLast((one) => name in groups[one]) ?? 'Options:';
    // Commander's own refusal would show the value, which may hold a secret.
    const check = (text: string): unknown => {
      try {
        return setting.parse(text);
      } catch (error) {
        throw new UsageError(`${flagOf(name)} (${variable}): ${messageOf(error)}`);
      }
    };
    for (const flag of [flagOf(name), ...(setting.aliases ?? [])]) {
      const option = new Option(setting.argument ? `${flag} <${setting.argument}>` : flag, setting.description).env(
        variable,
      );
      if (setting.argument) option.argParser((text) => (check(text) === undefined ? undefined : text));
      if (setting.argument && setting.default) option.default(setting.default, setting.default);
      command.addOption(option.helpGroup(heading).hideHelp(flag !== flagOf(name)));
      variables.set(option, variable);
    }
  }
  return command.action(() => {
    const given = [...variables].filter(([option]) => command.getOptionValueSource(option.attributeName()) === 'cli');
    const flags = given.map(([option, variable]) => [variable, String(command.getOptionValue(option.attributeName()))]);
    return action({ ...process.env, ...Object.fromEntries(flags) }, command.args);
  });
}
