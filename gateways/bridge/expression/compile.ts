/** Checks an expression's names and types, and turns it into a function of a record. */
import { NO_BYTES } from '../../../core/protocol/bytes.ts';
import type { Message } from '../message.ts';
import { type Direction, FUNCTIONS, type Type, type Value } from './functions.ts';
import { faultAt, parse, type Term } from './parse.ts';

export type TextExpression = (message: Message) => string;
export type KeyExpression = (message: Message) => Uint8Array | null;

type Call = Extract<Term, { kind: 'call' }>;

interface Compiled {
  type: Type;
  at: number;
  run(message: Message): Value;
}

const ARTICLES: Record<Type, string> = { integer: 'an integer', string: 'a string', bytes: 'bytes' };

function toBytes(value: Value): Uint8Array {
  return typeof value === 'object' ? (value ?? NO_BYTES) : Buffer.from(String(value));
}

const AS: Record<Type, (value: Value) => Value> = { integer: Number, string: (value) => value ?? '', bytes: toBytes };

function requireCount({ name, args, at }: Call, min: number, max: number): void {
  if (args.length >= min && args.length <= max) return;
  const range = min === max ? `${max}` : `${min} to ${max}`;
  throw faultAt(at, `${name} takes ${range} argument${range === '1' ? '' : 's'}, not ${args.length}`);
}

function requireType(call: Call, index: number, { type, at }: Compiled, wanted: Type): void {
  if (type === wanted || (type === 'string' && wanted === 'bytes')) return;
  throw faultAt(at, `argument ${index + 1} of ${call.name} must be ${ARTICLES[wanted]}, not ${ARTICLES[type]}`);
}

function withDefault(call: Call, args: Compiled[]): Compiled {
  requireCount(call, 2, 2);
  const [first, fallback] = args;
  const type = first.type === 'string' && fallback.type === 'bytes' ? 'bytes' : first.type;
  requireType(call, 1, fallback, type);
  const run = (message: Message): Value => {
    const value = first.run(message);
    const isEmpty = value === null || value === '' || (typeof value === 'object' && value.length === 0);
    return isEmpty ? fallback.run(message) : value;
  };
  return { type, at: call.at, run };
}

function compileTerm(term: Term, direction: Direction): Compiled {
  if (term.kind !== 'call') return { type: term.kind, at: term.at, run: () => term.value };
  const { name, at } = term;
  const args = term.args.map((arg) => compileTerm(arg, direction));
  if (name === 'withDefault') return withDefault(term, args);
  if (!Object.hasOwn(FUNCTIONS[direction], name)) {
    const like = [...Object.keys(FUNCTIONS[direction]), 'withDefault'].find(
      (known) => known.toLowerCase() === name.toLowerCase(),
    );
    throw faultAt(at, `a ${direction} has no function ${name}${like ? `: did you mean ${like}?` : ''}`);
  }
  const { takes, optional = 0, gives, call } = FUNCTIONS[direction][name];
  requireCount(term, takes.length - optional, takes.length);
  for (const [index, arg] of args.entries()) requireType(term, index, arg, takes[index]);
  if (args.length === 0) return { type: gives, at, run: call };
  const values = (message: Message): Value[] => args.map((arg, index) => AS[takes[index]](arg.run(message)));
  return { type: gives, at, run: (message) => call(message, ...(values(message) as never[])) };
}

/** For a topic's name. `check` is shown each piece of fixed text, and says what is wrong with it. */
export function compileText(
  text: string,
  direction: Direction,
  check: (fixed: string) => string | undefined = () => undefined,
): TextExpression {
  const parts = parse(text).map((term) => {
    const part = compileTerm(term, direction);
    const fault = term.kind === 'string' && check(term.value);
    if (fault) throw faultAt(term.at, fault);
    if (part.type === 'bytes') throw faultAt(term.at, 'this gives bytes: use hex() or an …AsString() function');
    return part;
  });
  return (message) => {
    let joined = '';
    for (const { run } of parts) joined += run(message) ?? '';
    return joined;
  };
}

/** An empty expression gives no key, and so does a lone call for what the record lacks. */
export function compileKey(text: string, direction: Direction): KeyExpression {
  const parts = parse(text).map((term) => compileTerm(term, direction));
  if (parts.length > 1) return (message) => Buffer.concat(parts.map(({ run }) => toBytes(run(message))));
  return (message) => {
    const value = parts[0]?.run(message) ?? null;
    return value === null ? null : toBytes(value);
  };
}
