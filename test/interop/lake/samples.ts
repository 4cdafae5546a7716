/** For each schema format: two versions of a schema with every type, the records sent, and the rows that must result. */

import { ExactNumber, type Schema } from '../../../core/schemas/model.ts';
import { avro } from '../../lake/rig.ts';
import { compile } from '../../schemas/rig.ts';

/** A field as it is produced, and as readers must give it back. */
type Cell = [sent: unknown, read: unknown];
type Cells = Record<string, Cell>;

export interface Sample {
  versions(): Promise<Schema[]>;
  /** Fields that both versions have. */
  common(n: number): Cells;
  /** Only the first has `dropped`, and only the second `added`. */
  filters: string[];
}

const same = (value: unknown): Cell => [value, value];
const exact = (digits: string): Cell => [new ExactNumber(digits), digits];
const turn = <T>(n: number, ...choices: T[]): T => choices[n % choices.length];
const day = (n: number) => `2026-03-${String(1 + (n % 28)).padStart(2, '0')}`;
const uuid = (n: number) =>
  `${(n * 37).toString(16).padStart(2, '0').slice(-2)}f1e2d3-c4b5-4697-8879-${String(n).padStart(12, '0')}`;
const instant = (n: number): Cell => {
  const text = turn(n, `${day(n)}T01:02:03.456789`, '1969-12-31T23:59:59.999999', '2400-02-29T00:00:00.000001');
  return [`${text}Z`, text];
};

function basics(n: number): Cells {
  return {
    n: same(n),
    text: same(turn(n, `row ${n}`, '', `é漢😀 ${n}`, `${'😀'.repeat(40)}${n}`)),
    flag: same(n % 2 === 0),
    wide: exact(turn(n, '9223372036854775807', '-9223372036854775808', '9007199254740993')),
    ratio: same(n + 0.25),
    suit: same(turn(n, 'HEARTS', 'SPADES')),
    at: instant(n),
    counts: same(turn<object>(n, {}, { a: n, b: -1 })),
    lines: same(
      turn(
        n,
        [],
        [
          { sku: 'a', tags: ['x', 'y'] },
          { sku: `b${n}`, tags: [] },
        ],
      ),
    ),
  };
}

const record = (name: string, fields: Record<string, unknown>) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
});
const decimal = (precision: number, scale: number) => ({ type: 'bytes', logicalType: 'decimal', precision, scale });

const AVRO_FIELDS = {
  n: 'int',
  text: 'string',
  flag: 'boolean',
  wide: 'long',
  ratio: 'double',
  suit: { type: 'enum', name: 'Suit', symbols: ['HEARTS', 'SPADES'] },
  at: { type: 'long', logicalType: 'timestamp-micros' },
  counts: { type: 'map', values: 'long' },
  lines: { type: 'array', items: record('Line', { sku: 'string', tags: { type: 'array', items: 'string' } }) },
  small: 'float',
  odd: 'double',
  blob: 'bytes',
  pair: { type: 'fixed', name: 'Pair', size: 2 },
  price: decimal(9, 2),
  total: decimal(18, 4),
  huge: decimal(38, 10),
  day: { type: 'int', logicalType: 'date' },
  clock: { type: 'int', logicalType: 'time-millis' },
  wall: { type: 'long', logicalType: 'local-timestamp-millis' },
  id: { type: 'string', logicalType: 'uuid' },
  maybe: ['null', record('Place', { city: ['null', 'string'] })],
  either: ['null', 'int', 'string'],
  grid: { type: 'array', items: { type: 'array', items: ['null', 'int'] } },
  tree: record('Node', { next: ['null', 'Node'] }),
};

const AVRO: Sample = {
  versions: () => Promise.all([avro({ ...AVRO_FIELDS, dropped: 'string' }), avro({ added: 'long', ...AVRO_FIELDS })]),
  common: (n) => ({
    ...basics(n),
    small: same(n + 0.5),
    odd: same(turn<unknown>(n, 1.5, 'NaN', '-Infinity', -2.5, 3.5)),
    blob: turn<Cell>(n, ['\x00\xff', '00ff'], ['', '']),
    pair: ['ab', '6162'],
    price: same(`${turn(n, '', '-')}${n + 1}.25`),
    total: same(`-${n + 1}0000000000.0001`),
    huge: same(`${turn(n, '', '-')}${'9'.repeat(26)}.${String(n).padStart(10, '0')}`),
    day: same(day(n)),
    clock: ['00:00:01.5', 1_500_000],
    wall: [`${day(n)}T23:00:00.001`, `${day(n)}T23:00:00.001000`],
    id: same(uuid(n)),
    maybe: same(turn(n, null, { city: null }, { city: 'Petra' })),
    either: turn<Cell>(n, [null, null], [n, { int: n, string: null }], ['s', { int: null, string: 's' }]),
    grid: same([[n, null], []]),
    tree: [{ next: { next: null } }, { next: '{"next":null}' }],
  }),
  filters: ['n', 'text', 'price', 'huge'],
};

const proto = (last: string) =>
  compile(
    'PROTOBUF',
    `syntax = "proto3";
      import "google/protobuf/timestamp.proto"; import "google/protobuf/struct.proto"; import "google/protobuf/wrappers.proto";
      message Value {
        enum Suit { HEARTS = 0; SPADES = 1; }
        message Line { string sku = 1; repeated string tags = 2; }
        int32 n = 1; string text = 2; bool flag = 3; sint64 wide = 4; double ratio = 5; Suit suit = 6;
        google.protobuf.Timestamp at = 7; map<string, int64> counts = 8; repeated Line lines = 9;
        uint64 unsigned = 10; bytes blob = 11; map<int32, Line> numbered = 12;
        oneof choice { int32 left = 13; string right = 14; }
        google.protobuf.Struct open = 15; google.protobuf.StringValue wrapped = 16;
        ${last}
      }`,
  );

const PROTOBUF: Sample = {
  versions: () => Promise.all([proto('string dropped = 20;'), proto('int64 added = 21;')]),
  common: (n) => ({
    ...basics(n),
    unsigned: exact(turn(n, '18446744073709551615', '0')),
    blob: ['AP8=', '00ff'],
    numbered: same({ [n]: { sku: 's', tags: ['t'] } }),
    left: n % 2 ? same(n) : [undefined, null],
    right: n % 2 ? [undefined, null] : same('r'),
    open: [{ a: [1, 'b'] }, '{"a":[1,"b"]}'],
    wrapped: turn<Cell>(n, [undefined, null], same('')),
  }),
  filters: ['n', 'text'],
};

const STRING = { type: 'string' };
const closed = (properties: object) => ({ type: 'object', properties, additionalProperties: false });
const json = (more: object) =>
  compile(
    'JSON',
    JSON.stringify(
      closed({
        n: { type: 'integer' },
        text: STRING,
        flag: { type: 'boolean' },
        wide: { type: 'integer' },
        ratio: { type: 'number' },
        suit: { enum: ['HEARTS', 'SPADES'] },
        at: { ...STRING, format: 'date-time' },
        counts: { type: 'object', additionalProperties: { type: 'integer' } },
        lines: { type: 'array', items: closed({ sku: STRING, tags: { type: 'array', items: STRING } }) },
        day: { ...STRING, format: 'date' },
        id: { ...STRING, format: 'uuid' },
        either: { type: ['boolean', 'string'] },
        open: {},
        absent: STRING,
        ...more,
      }),
    ),
  );

const JSON_SCHEMA: Sample = {
  versions: () => Promise.all([json({ dropped: STRING }), json({ added: { type: 'integer' } })]),
  common: (n) => ({
    ...basics(n),
    day: same(day(n)),
    id: same(uuid(n)),
    either: turn<Cell>(n, [true, { boolean: true, string: null }], ['s', { boolean: null, string: 's' }]),
    open: [{ a: [1, 'b'] }, '{"a":[1,"b"]}'],
    absent: [undefined, null],
  }),
  filters: ['n', 'text'],
};

export const SAMPLES = { avro: AVRO, protobuf: PROTOBUF, json: JSON_SCHEMA };

export function column(cells: Cells, side: 0 | 1): Record<string, any> {
  const entries = Object.entries(cells).map(([name, cell]) => [name, cell[side]]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
