/** Parsers for flag values. What they throw, commander reports with the flag's name. */
import { InvalidArgumentError } from 'commander';
import { messageOf } from '../../core/host.ts';
import * as values from '../../core/values.ts';

/** The command line is wrong, rather than the work: exit code 2. */
export class UsageError extends Error {}

/** Blames the command line for what `read` throws. */
export function usage<Value>(read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

export function asFlag<Value>(parse: (text: string) => Value): (text: string) => Value {
  return (text) => {
    try {
      return parse(text);
    } catch (error) {
      throw new InvalidArgumentError(messageOf(error));
    }
  };
}

export const boolean: typeof values.boolean = asFlag(values.boolean);
export const duration: typeof values.duration = asFlag(values.duration);
export const size: typeof values.size = asFlag(values.size);
export const integer: typeof values.integer = (min, max) => asFlag(values.integer(min, max));
export const oneOf: typeof values.oneOf = (...words) => asFlag(values.oneOf(...words));

/** A day (in UTC), a time with its zone, or a duration that counts back from now; in milliseconds since 1970. */
export function instant(text: string): number {
  if (/^[\d.]+ ?[a-z]+$/i.test(text)) return Date.now() - duration(text);
  const timeMs = values.parseInstant(text);
  if (timeMs !== undefined) return timeMs;
  throw new InvalidArgumentError('Expected a time with its zone, such as 2027-01-31T09:00:00Z, or an age such as 2h.');
}

export const compression = oneOf('none', 'gzip', 'snappy', 'lz4', 'zstd');

/** An offset, or either end of a log. */
export function offsetOrEdge(min: number): (text: string) => number | 'earliest' | 'latest' {
  return (text) => (/\d/.test(text) ? integer(min)(text) : oneOf('earliest', 'latest')(text));
}

/** For a flag that repeats, or holds a comma-separated list. */
export function list(text: string, previous: readonly string[] = []): string[] {
  return [...previous, ...text.split(',').flatMap((item) => item.trim() || [])];
}

/** For a `key=value` flag that repeats. */
export function pairs(text: string, previous: Record<string, string> = {}): Record<string, string> {
  const at = text.indexOf('=');
  if (at < 1) throw new InvalidArgumentError('Expected key=value.');
  return { ...previous, [text.slice(0, at).trim()]: text.slice(at + 1) };
}

/** The end of a command's help: `command.addHelpText('after', examples('wadi topic list'))`. */
export function examples(...lines: string[]): string {
  return `\n${lines.length > 1 ? 'Examples' : 'Example'}:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}
