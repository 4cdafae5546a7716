/** A request's JSON, read in place, so that a record's own JSON is stored with the digits and order that it came with. */
import type { RecordHeader } from '../records/cursor.ts';
import { compact } from '../schemas/json-split.ts';
import { Tape, Token } from '../schemas/json-tape.ts';
import { valueAt } from '../schemas/json-value.ts';
import { InvalidDataError, type JsonValue, shorten } from '../schemas/model.ts';
import { readBody } from '../schemas/response-body.ts';
import { parseBase64 } from '../values.ts';
import { RestCode, RestError } from './errors.ts';

/** A whole body, or one record of a stream. */
export const MAX_BODY_BYTES = 8 * 1024 * 1024;
/** Their delivery reports fit Lambda's 6 MB. */
export const MAX_RECORDS = 20_000;

const BYTE_ORDER_MARK_BYTES = 3;

export function tooLarge(what: string): RestError {
  return new RestError(RestCode.tooLarge, `${what} is over ${MAX_BODY_BYTES} bytes.`);
}

export async function wholeBody(request: Request): Promise<Uint8Array> {
  if (Number(request.headers.get('content-length')) > MAX_BODY_BYTES) throw tooLarge('The body');
  const bytes = await readBody(request, MAX_BODY_BYTES + 1);
  if (bytes.length > MAX_BODY_BYTES) throw tooLarge('The body');
  return bytes[0] === 0xef ? bytes.subarray(BYTE_ORDER_MARK_BYTES) : bytes;
}

/** One value of a document. It knows its own path, for messages. */
export class Json {
  private readonly tape: Tape;
  private readonly token: number;
  private readonly parent: Json | undefined;
  private readonly step: string | number;

  /** A `tape` that is used again ends the document that was on it. */
  static parse(bytes: Uint8Array, name: string, tape: Tape = new Tape()): Json {
    try {
      tape.load(bytes, 0, bytes.length);
    } catch (error) {
      throw error instanceof InvalidDataError ? new RestError(RestCode.badRequest, `${name} ${error.message}`) : error;
    }
    return new Json(tape, 0, undefined, name);
  }

  private constructor(tape: Tape, token: number, parent: Json | undefined, step: string | number) {
    this.tape = tape;
    this.token = token;
    this.parent = parent;
    this.step = step;
  }

  get path(): string {
    const { parent, step } = this;
    if (!parent?.parent) return String(step);
    return parent.path + (typeof step === 'number' ? `[${step}]` : `.${step}`);
  }

  invalid(problem: string): RestError {
    return new RestError(RestCode.invalidBody, `${this.path} ${problem}.`);
  }

  /** Those that are null are left out. Any other name is refused: a misspelt `value` would be a tombstone. */
  members<Name extends string>(names: readonly Name[]): Partial<Record<Name, Json>> {
    const { tape, token } = this;
    if (tape.kind(token) !== Token.Object) throw this.invalid('must be an object');
    const found: Partial<Record<Name, Json>> = {};
    for (let key = tape.first(token); key < tape.next(token); key = tape.next(tape.next(key))) {
      const name = tape.string(key) as Name;
      if (!names.includes(name)) throw this.invalid(`has "${shorten(name)}", which is not one of ${names.join(', ')}`);
      const value = tape.next(key);
      found[name] = tape.kind(value) === Token.Null ? undefined : new Json(tape, value, this, name);
    }
    return found;
  }

  elements(): Json[] {
    const { tape, token } = this;
    if (tape.kind(token) !== Token.Array) throw this.invalid('must be an array');
    const found: Json[] = [];
    for (let child = tape.first(token); child < tape.next(token); child = tape.next(child)) {
      if (found.push(new Json(tape, child, this, found.length)) > MAX_RECORDS) {
        throw new RestError(RestCode.tooLarge, `${this.path} has more than ${MAX_RECORDS} elements.`);
      }
    }
    return found;
  }

  string(): string {
    const kind = this.tape.kind(this.token);
    if (kind === Token.String || kind === Token.Escaped) return this.tape.string(this.token);
    throw this.invalid('must be a string');
  }

  integer(): number {
    const value = this.tape.kind(this.token) === Token.Integer ? this.tape.number(this.token) : -1;
    if (value >= 0 && value < 2 ** 31) return value;
    throw this.invalid('must be a whole number from 0');
  }

  base64(): Uint8Array {
    const bytes = parseBase64(this.string());
    if (bytes) return bytes;
    throw this.invalid('must be base64');
  }

  /** A record's header, whose name is in the member `label`. */
  header(label: 'key' | 'name'): RecordHeader {
    const { [label]: name, value } = this.members([label, 'value']);
    if (!name) throw this.invalid(`needs a "${label}"`);
    return { key: name.string(), value: value?.base64() ?? null };
  }

  oneOf<Word extends string>(words: readonly Word[]): Word {
    const word = this.string().toUpperCase() as Word;
    if (words.includes(word)) return word;
    throw this.invalid(`must be one of ${words.join(', ')}`);
  }

  value(): JsonValue {
    return valueAt(this.tape, this.token);
  }

  /** Its own text without white space. It cannot be read again afterwards. */
  text(): Uint8Array {
    const { tape, token } = this;
    return tape.bytes.subarray(tape.start(token), compact(tape.bytes, tape.start(token), tape.end(token)));
  }
}
