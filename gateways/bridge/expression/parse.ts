/** Text with `${…}` in it, each holding a string, a whole number or a call. */

export type Term = { at: number } & (
  | { kind: 'string'; value: string }
  | { kind: 'integer'; value: bigint }
  | { kind: 'call'; name: string; args: Term[] }
);

const MAX_LENGTH = 1024;
const ESCAPES: Record<string, string> = { '"': '"', '\\': '\\', n: '\n', r: '\r', t: '\t' };

/** `at` counts from 0, and the message from 1. */
export function faultAt(at: number, message: string): Error {
  return new Error(`at character ${at + 1}: ${message}`);
}

class Parser {
  private readonly text: string;
  private at = 0;

  constructor(text: string) {
    this.text = text;
  }

  parts(): Term[] {
    const parts: Term[] = [];
    while (this.at < this.text.length) {
      const { at } = this;
      const [value] = this.take(/(?:(?!\$\{).)+/sy) ?? [];
      if (value !== undefined) parts.push({ kind: 'string', value, at });
      else {
        this.at += 2;
        parts.push(this.term());
        this.expect('}', "'}'");
      }
    }
    return parts;
  }

  private term(): Term {
    this.take(/\s*/y);
    const { at } = this;
    if (this.text[at] === '"') return { kind: 'string', value: this.string(), at };
    const [digits] = this.take(/-?\d+/y) ?? [];
    if (digits) {
      const value = BigInt(digits);
      if (value !== BigInt.asIntN(64, value)) throw faultAt(at, `${digits} does not fit in 64 bits`);
      return { kind: 'integer', value, at };
    }
    const [name] = this.take(/[A-Za-z]\w*/y) ?? [];
    if (!name) throw this.unexpected('a function, a number or a string in double quotes');
    this.expect('(', `'(' after ${name}`);
    const args: Term[] = [];
    if (!this.skip(')')) {
      do args.push(this.term());
      while (this.skip(','));
      this.expect(')', "',' or ')'");
    }
    return { kind: 'call', name, args, at };
  }

  private string(): string {
    const { at } = this;
    const [, body] = this.take(/"((?:[^"\\]|\\.)*)"/sy) ?? [];
    if (body === undefined) throw faultAt(at, 'this string is never closed');
    return body.replace(/\\(.)/gs, (_, letter: string, offset: number) => {
      if (letter in ESCAPES) return ESCAPES[letter];
      throw faultAt(at + 1 + offset, `\\${letter} is not an escape: write a backslash as \\\\`);
    });
  }

  private take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.text);
    if (match) this.at = pattern.lastIndex;
    return match;
  }

  private skip(character: string): boolean {
    this.take(/\s*/y);
    if (this.text[this.at] !== character) return false;
    this.at++;
    return true;
  }

  private expect(character: string, wanted: string): void {
    if (!this.skip(character)) throw this.unexpected(wanted);
  }

  private unexpected(wanted: string): Error {
    const found = this.at < this.text.length ? `'${this.text[this.at]}'` : 'the end';
    return faultAt(this.at, `expected ${wanted}, found ${found}`);
  }
}

/** The pieces whose values are joined. */
export function parse(text: string): Term[] {
  if (text.length > MAX_LENGTH) throw faultAt(MAX_LENGTH, `an expression has at most ${MAX_LENGTH} characters`);
  return new Parser(text).parts();
}
