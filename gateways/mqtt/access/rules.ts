/** Who may publish and receive what. The first rule that matches the topic, the action and the client decides. */
import { parse } from 'csv-parse/sync';
import { messageOf } from '../../../core/host.ts';
import { SettingError } from '../../../core/setting.ts';
import { readText } from '../../../core/text-file.ts';
import { isFilter, levelsMatch } from '../protocol/topics.ts';
import type { MqttSettings } from '../settings.ts';
import type { Identity } from './authentication.ts';

export type Permit = (action: 'PUBLISH' | 'SUBSCRIBE', topic: string) => boolean;
type Variable = keyof Identity;

interface Rule {
  levels: string[];
  placeholders: Variable[];
  action: string;
  terms: [Variable, string][];
  allows: boolean;
}

const HEADER = 'Topic,Action,Condition,Outcome';
const PLACEHOLDERS = ['username', 'organization', 'group'] as const;
const PLACEHOLDER = /\{([^{}]*)\}/g;

export const PERMIT_ALL: Permit = () => true;

function wordOf<Word extends string>(kind: string, text: string, words: readonly Word[]): Word {
  const word = words.find((candidate) => candidate.toLowerCase() === text.trim().toLowerCase());
  if (!word) throw new Error(`the ${kind} '${text}' is not one of ${words.join(', ')}`);
  return word;
}

function termOf(text: string): [Variable, string] {
  const [, name, value] = /^([^=]*)=\s*(.+?)\s*$/.exec(text) ?? [];
  if (!value) throw new Error(`the condition '${text}' is not variable=value`);
  const variable = wordOf('variable', name, ['authenticated', ...PLACEHOLDERS]);
  return [
    variable,
    variable === 'authenticated' ? wordOf('value', value, ['true', 'false']) : value.replace(/\\+&/g, '&'),
  ];
}

function ruleOf(cells: string[]): Rule {
  if (cells.length !== 4) throw new Error(`expected 4 cells (${HEADER}), and found ${cells.length}`);
  const [topic, action, condition, outcome] = cells;
  if (!isFilter(topic)) throw new Error(`'${topic}' is not a topic filter`);
  const placeholders = new Set<Variable>();
  const filter = topic.replace(PLACEHOLDER, (_, name) => {
    const variable = wordOf('placeholder', name, PLACEHOLDERS);
    placeholders.add(variable);
    return `{${variable}}`;
  });
  return {
    levels: filter.split('/'),
    placeholders: [...placeholders],
    action: wordOf('action', action, ['PUBLISH', 'SUBSCRIBE', 'ALL']),
    terms: condition === '' ? [] : condition.split(/(?<!\\)&/).map(termOf),
    allows: wordOf('outcome', outcome, ['ALLOW', 'DENY']) === 'ALLOW',
  };
}

function rulesIn(source: string, text: string): Rule[] {
  const rules: Rule[] = [];
  let hasHeader = false;
  for (const [index, line] of text.split(/\r\n|\r|\n/).entries()) {
    if (/^[\s,]*$/.test(line)) continue;
    try {
      const [cells] = parse(line, { trim: true });
      if (hasHeader) rules.push(ruleOf(cells));
      else if (cells.join().toLowerCase() === HEADER.toLowerCase()) hasHeader = true;
      else throw new Error(`expected the header ${HEADER}, in that order and with commas`);
    } catch (error) {
      throw new SettingError(`${source} line ${index + 1}: ${messageOf(error).replace(/ at line \d+/, '')}`);
    }
  }
  if (!hasHeader)
    throw new SettingError(`${source} line 1: expected the header ${HEADER}, in that order and with commas`);
  return rules;
}

/** The rule's test of a topic, once for each way to fill its placeholders. A value is text, even if it is `#`. */
function testsOf({ levels, placeholders }: Rule, identity: Identity): ((topic: string[]) => boolean)[] {
  let fillings: Partial<Record<string, string>>[] = [{}];
  for (const name of placeholders) {
    fillings = fillings.flatMap((filling) => identity[name].map((value) => ({ ...filling, [name]: value })));
  }
  return fillings.map((filling) => {
    const isSame = (wanted: string, level: string): boolean =>
      level === (wanted.includes('{') ? wanted.replace(PLACEHOLDER, (_, name) => filling[name] ?? '') : wanted);
    return (topic) => levelsMatch(levels, topic, isSame);
  });
}

/** Gives what each client may do. Throws, naming the line, if a rule is bad. */
export function authorizer(settings: MqttSettings): (identity: Identity) => Permit {
  const { authorizationRules: inline, authorizationRulesPath: path } = settings;
  if (!inline && !path) return () => PERMIT_ALL;
  const rules = [
    ...(inline ? rulesIn('AUTHORIZATION_RULES', inline) : []),
    ...(path ? rulesIn(path, readText(path)) : []),
  ];
  const otherwise = {
    PUBLISH: settings.authorizationPublishDefaultOutcome === 'ALLOW',
    SUBSCRIBE: settings.authorizationSubscribeDefaultOutcome === 'ALLOW',
  };
  return (identity) => {
    const own = rules
      .filter(({ terms }) => terms.every(([variable, value]) => identity[variable].some((held) => held === value)))
      .flatMap((rule) => testsOf(rule, identity).map((matches) => ({ rule, matches })));
    return (action, topic) => {
      const levels = topic.split('/');
      const found = own.find(
        ({ rule, matches }) => (rule.action === action || rule.action === 'ALL') && matches(levels),
      );
      return found ? found.rule.allows : otherwise[action];
    };
  };
}
