/** A topic's `wadi.lake*` settings. Light enough to load on every call, since creating a topic checks them. */

export type TimeUnit = 'year' | 'month' | 'day' | 'hour';
export type Transform = 'identity' | TimeUnit;

/** `cast(column as type)`, or `date_part('unit', column)`. */
export type Derived = { name: string; column: string } & (
  | { cast: 'date' | 'int' | 'long' | 'string' }
  | { part: TimeUnit }
);

export interface TopicSettings {
  /** Undefined leaves it to whether the topic has a schema. */
  enabled?: boolean;
  sink: boolean;
  partition: { column: string; transform: Transform }[];
  zOrder: string[];
  /** Set when nested records are flattened. */
  separator?: string;
  derived: Derived[];
  /** How many versions of the table stay readable. */
  history: number;
}

export const DEFAULT_HISTORY = 100;
export const MAX_HISTORY = 10_000;
const MAX_COLUMNS = 8;
const CASTS = { date: 'date', int: 'int', integer: 'int', bigint: 'long', long: 'long', string: 'string' } as const;

/** Throws for a setting that cannot be right whatever the schema is. */
export function topicSettings(configs: readonly { name: string; value: string }[]): TopicSettings {
  const own = new Map<string, string>();
  for (const prefix of ['nisshi.', 'wadi.']) {
    for (const { name: key, value } of configs) {
      if (key === `${prefix}lake` || key.startsWith(`${prefix}lake.`)) own.set(key.slice(prefix.length), value);
    }
  }
  const take = <T>(key: string, parse: (text: string) => T | undefined, expected: string): T | undefined => {
    const text = own.get(key);
    own.delete(key);
    const value = text === undefined ? undefined : parse(text.trim());
    if (text !== undefined && value === undefined) throw new Error(`wadi.${key} must be ${expected}, not '${text}'`);
    return value;
  };
  const flag = (key: string): boolean | undefined => take(key, parseFlag, 'true or false');
  const columns = `up to ${MAX_COLUMNS} comma-separated columns`;
  const separator = take('lake.normalize.separator', parseSeparator, 'one to four of . _ - : / $ #') ?? '.';
  const settings: TopicSettings = {
    enabled: flag('lake'),
    sink: flag('lake.sink') ?? false,
    partition:
      take('lake.partition', parsePartition, `${columns}, each as it is or in year(), month(), day(), hour()`) ?? [],
    zOrder: take('lake.z_order', parseColumns, columns) ?? [],
    separator: flag('lake.normalize') ? separator : undefined,
    derived: [],
    history: take('lake.history', parseHistory, `a count of versions from 1 to ${MAX_HISTORY}`) ?? DEFAULT_HISTORY,
  };
  for (const key of [...own.keys()].sort()) {
    const name = /^lake\.generate\.(.*)$/s.exec(key)?.[1];
    if (name === undefined) throw new Error(`wadi.${key} is not a setting`);
    if (!/^[A-Za-z_]\w{0,127}$/.test(name) || /^(meta|key|value)$/i.test(name)) {
      throw new Error(`wadi.${key} must name a column in letters, digits and _, other than meta, key and value`);
    }
    const expected = `cast(COLUMN as date, int, bigint or string) or date_part('year, month, day or hour', COLUMN)`;
    settings.derived.push(take(key, (text) => parseDerived(name, text), expected) as Derived);
  }
  if (settings.sink && settings.enabled === false)
    throw new Error('wadi.lake.sink needs a table, and wadi.lake is false');
  return settings;
}

function parseFlag(text: string): boolean | undefined {
  return /^(true|false)$/i.test(text) ? text.toLowerCase() === 'true' : undefined;
}

function parseSeparator(text: string): string | undefined {
  return /^[._\-:/$#]{1,4}$/.test(text) ? text : undefined;
}

function parseHistory(text: string): number | undefined {
  return /^[1-9]\d*$/.test(text) && Number(text) <= MAX_HISTORY ? Number(text) : undefined;
}

function unquoted(column: string): string {
  return column.replace(/["`]/g, '').trim();
}

function parseColumns(text: string): string[] | undefined {
  const columns = [...new Set(text.split(',').map(unquoted))].filter(Boolean);
  return columns.length <= MAX_COLUMNS ? columns : undefined;
}

function parsePartition(text: string): TopicSettings['partition'] | undefined {
  const fields = parseColumns(text)?.map((column) => {
    const call = /^(year|month|day|hour)s? ?\(([^()]+)\)$/i.exec(column);
    if (!call) return { column, transform: 'identity' as Transform };
    return { column: call[2].trim(), transform: call[1].toLowerCase() as Transform };
  });
  const timed = fields?.filter(({ transform }) => transform !== 'identity').map(({ column }) => column) ?? [];
  // Iceberg refuses two time transforms of one column.
  return fields?.some(({ column }) => /[()]/.test(column)) || new Set(timed).size < timed.length ? undefined : fields;
}

function parseDerived(name: string, text: string): Derived | undefined {
  const spaced = text.replace(/\s+/g, ' ');
  const part = /^date_part ?\( ?'(year|month|day|hour)' ?,([^()]+)\)$/i.exec(spaced);
  if (part) return { name, column: unquoted(part[2]), part: part[1].toLowerCase() as TimeUnit };
  const cast = /^cast ?\(([^()]+) as (date|int|integer|bigint|long|string) ?\)$/i.exec(spaced);
  return cast
    ? { name, column: unquoted(cast[1]), cast: CASTS[cast[2].toLowerCase() as keyof typeof CASTS] }
    : undefined;
}
