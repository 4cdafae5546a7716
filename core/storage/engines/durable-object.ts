/** A journal in one SQLite-backed Durable Object: the class that a Worker exports, and the client that calls it. */
import { asBuffer, join } from '../../protocol/bytes.ts';
import type { Journal } from '../ports.ts';
import { retrier, type Verdict } from '../retry.ts';
import { checkEntrySize, gather, MIB, PAGE_KEYS } from '../slices.ts';

/** The part of Cloudflare's `DurableObjectState` that the class uses. */
export interface ObjectState {
  storage: { sql: { exec<Row>(query: string, ...values: unknown[]): Iterable<Row> } };
}

/** The part of Cloudflare's `DurableObjectNamespace` that the client uses. */
export interface ObjectNamespace {
  idFromName(name: string): unknown;
  get(id: unknown): { fetch(url: string, init: RequestInit): Promise<Response> };
}

const SCHEMA_VERSION = 1;
/** A row holds 2 MB. */
const MAX_ENTRY_BYTES = 1_990_000;
/** A read's reply ends once it is this large: the object has 128 MB for all its callers. */
const PAGE_BYTES = 4 * MIB;
const LENGTH_BYTES = 4;
const TAKEN = 409;
/** The status of a read or a trim that stopped short of its end. */
const MORE = 206;

/** Each statement runs to its end before the next starts, and the runtime holds a reply until its writes are durable. */
export class JournalObject {
  readonly #sql: ObjectState['storage']['sql'];

  constructor(state: ObjectState) {
    this.#sql = state.storage.sql;
    this.#sql.exec(`CREATE TABLE IF NOT EXISTS wadi_schema (version INTEGER NOT NULL);
      INSERT INTO wadi_schema SELECT ${SCHEMA_VERSION} WHERE NOT EXISTS (SELECT 1 FROM wadi_schema)`);
    const [{ version }] = this.#sql.exec<{ version: number }>('SELECT version FROM wadi_schema');
    if (version !== SCHEMA_VERSION) throw new Error(`schema version ${version} needs a newer Wadi`);
    this.#sql.exec('CREATE TABLE IF NOT EXISTS journal_v1 (sequence INTEGER PRIMARY KEY, entry BLOB NOT NULL)');
  }

  async fetch(request: Request): Promise<Response> {
    const [, verb, ...rest] = new URL(request.url).pathname.split('/');
    const [sequence, limit, offset, length] = rest.map(Number);
    if (verb === 'append') return this.#append(sequence, await request.arrayBuffer());
    return verb === 'trim' ? this.#trim(sequence) : this.#read(sequence, limit, offset, length);
  }

  #append(sequence: number, entry: ArrayBuffer): Response {
    const insert = 'INSERT INTO journal_v1 VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING sequence';
    const won = [...this.#sql.exec(insert, sequence, entry)].length > 0;
    return new Response(null, { status: won ? 200 : TAKEN });
  }

  /** Replies with each entry's length and bytes. */
  #read(from: number, limit: number, offset: number, length: number): Response {
    const select = 'SELECT substr(entry, ?, ?) AS part FROM journal_v1 WHERE sequence = ?';
    const bounds = [Math.min(offset, MAX_ENTRY_BYTES) + 1, Math.min(length, MAX_ENTRY_BYTES)];
    const chunks: Uint8Array[] = [];
    for (let count = 0, sizeBytes = 0; count < limit && sizeBytes < PAGE_BYTES; count++) {
      const [row] = this.#sql.exec<{ part: ArrayBuffer | null }>(select, ...bounds, from + count);
      if (!row) return new Response(join(chunks));
      const part = new Uint8Array(row.part ?? new ArrayBuffer(0));
      const header = asBuffer(new Uint8Array(LENGTH_BYTES));
      header.writeUInt32BE(part.length);
      chunks.push(header, part);
      sizeBytes += part.length;
    }
    return new Response(join(chunks), { status: MORE });
  }

  /** A page at a time, so that appends get their turn. */
  #trim(below: number): Response {
    const page = 'SELECT sequence FROM journal_v1 WHERE sequence > 1 AND sequence < ? ORDER BY sequence LIMIT ?';
    const deleted = this.#sql.exec(`DELETE FROM journal_v1 WHERE sequence IN (${page}) RETURNING 1`, below, PAGE_KEYS);
    return new Response(null, { status: [...deleted].length === PAGE_KEYS ? MORE : 200 });
  }
}

/** `name` picks one object of the namespace, and so one journal. */
export function durableObjectJournal(namespace: ObjectNamespace, name: string): Journal {
  const retry = retrier('The Durable Object journal', judge);

  function call(path: (string | number)[], body?: Uint8Array): Promise<{ status: number; bytes: Uint8Array }> {
    return retry(async () => {
      // A stub belongs to the request that made it, and stays broken after an error.
      const stub = namespace.get(namespace.idFromName(name));
      const response = await stub.fetch(`http://journal/${path.join('/')}`, { method: 'POST', body });
      const bytes = new Uint8Array(await response.arrayBuffer());
      if (!response.ok && response.status !== TAKEN) throw new Error(`the object answered ${response.status}`);
      return { status: response.status, bytes };
    });
  }

  function read(from: number, limit: number, offset: number, length: number): Promise<Uint8Array[]> {
    return gather<Uint8Array, number>(limit, async (wanted, first = from) => {
      const { status, bytes } = await call(['read', first, wanted, offset, length]);
      const items = [];
      for (let at = 0; at < bytes.length; ) {
        const start = at + LENGTH_BYTES;
        at = start + asBuffer(bytes).readUInt32BE(at);
        items.push(bytes.subarray(start, at));
      }
      return { items, next: status === MORE ? first + items.length : undefined };
    });
  }

  return {
    name: `durable-object:${namespace.idFromName(name)}`,
    billed: false,
    // Writes are billed by the row, whatever its size.
    inlineBytes: MIB,
    maxEntryBytes: MAX_ENTRY_BYTES,
    async append(sequence, entry) {
      checkEntrySize(entry, MAX_ENTRY_BYTES);
      return (await call(['append', sequence], join(entry))).status !== TAKEN;
    },
    read: (from, limit, prefixBytes) => read(from, limit, 0, prefixBytes),
    get: async (sequence, { offset, length }) => (await read(sequence, 1, offset, length))[0],
    async trim(below) {
      for (let status = MORE; status === MORE; ) ({ status } = await call(['trim', below]));
    },
  };
}

function judge(error: unknown): Verdict {
  const { retryable, overloaded, message } = error as Error & { retryable?: boolean; overloaded?: boolean };
  if (/not backed by SQLite|SQL is not enabled/i.test(message)) {
    return { setup: 'its class must be listed under new_sqlite_classes in the migrations of wrangler.toml' };
  }
  if (/needs a newer Wadi/.test(message)) return { setup: message };
  // Retrying an overloaded object only adds to its load.
  return retryable && !overloaded ? 'passing' : undefined;
}
