/** Parsers for what people type as a setting, a flag or a field. What they throw says what was expected. */
import { Buffer } from 'node:buffer';

export function integer(min: number, max: number = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    const value = /^\s*[-+]?\d[\d_]*\s*$/.test(text) ? Number(text.replaceAll('_', '')) : Number.NaN;
    if (value >= min && value <= max) return value;
    const range = max === Number.MAX_SAFE_INTEGER ? `of ${min} or more` : `from ${min} to ${max}`;
    throw new Error(`Expected a whole number ${range}.`);
  };
}

export function boolean(text: string): boolean {
  if (/^(true|yes|on|1)$/i.test(text.trim())) return true;
  if (/^(false|no|off|0)$/i.test(text.trim())) return false;
  throw new Error('Expected true or false.');
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** `250ms`, `30s`, `5m`, `2h` or `7d`, in milliseconds. */
export function duration(text: string): number {
  if (text.trim() === '0') return 0;
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)$/.exec(text.trim().toLowerCase()) ?? [];
  if (!unit) throw new Error('Expected a duration such as 250ms, 30s, 5m, 2h or 7d.');
  return Math.round(Number(amount) * UNIT_MS[unit]);
}

/** `512`, `1k`, `10MiB` or `5MB/s`, in bytes. As in Kafka, a kilobyte is 1,024 of them. */
export function size(text: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([kmg]?)i?b?(?:\/s)?$/.exec(text.trim().toLowerCase()) ?? [];
  if (!amount) throw new Error('Expected a size such as 512, 1k or 10MiB.');
  return Math.round(Number(amount) * 1024 ** ['', 'k', 'm', 'g'].indexOf(unit));
}

/** One of some words, in any letter case. */
export function oneOf<const Word extends string>(...words: Word[]): (text: string) => Word {
  return (text) => {
    const word = words.find((candidate) => candidate.toLowerCase() === text.trim().toLowerCase());
    if (word === undefined) throw new Error(`Expected one of ${words.join(', ')}.`);
    return word;
  };
}

/** ISO 8601. A time without a zone is refused, since it would mean something else on another machine. */
export function parseInstant(text: string): number | undefined {
  const [, day] = /^(\d{4}-\d\d-\d\d)(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d))?$/i.exec(text) ?? [];
  const timeMs = Date.parse(text);
  // Date.parse carries 30 February over into March.
  return day && timeMs >= 0 && new Date(day).toISOString().startsWith(day) ? timeMs : undefined;
}

/** Either alphabet, with or without padding. `Buffer.from` alone would pass over whatever is not base64. */
export function parseBase64(text: string): Uint8Array | undefined {
  const digits = /^([\w+/-]*)={0,2}$/.exec(text)?.[1];
  return digits === undefined || digits.length % 4 === 1 ? undefined : Buffer.from(digits, 'base64');
}
