import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Formats } from '../../cli/tools/cat/formats.ts';
import { RecordParser } from '../../cli/tools/cat/parse.ts';
import { Renderer } from '../../cli/tools/cat/render.ts';
import type { ProducerRecord } from '../../client/producer.ts';
import { MAX_OBJECT_BYTES, ObjectSplitter } from '../../core/schemas/json-split.ts';

const JSON_FORMATS: Formats = { key: 'json', value: 'json' };
const SEEDED = { seed: 9, numRuns: 100 };

function read(input: string | Buffer, chunkBytes = 1 << 16, formats = JSON_FORMATS): ProducerRecord[] {
  const records: ProducerRecord[] = [];
  const parser = new RecordParser('t', formats);
  const splitter = new ObjectSplitter((...object) => records.push(parser.parse(...object)));
  const bytes = Buffer.from(input);
  try {
    for (let at = 0; at < bytes.length; at += chunkBytes) splitter.push(bytes.subarray(at, at + chunkBytes));
    splitter.end();
  } catch (error) {
    throw new Error(`line ${splitter.line}: ${(error as Error).message}`);
  }
  return records;
}

async function render(values: (Uint8Array | null)[], formats: Formats): Promise<string> {
  const renderer = new Renderer(formats, { headers: true }, () => {});
  const records = values.map((value) => ({
    offset: 0,
    timestamp: 0,
    key: null,
    value,
    headers: [{ key: 'h', value }],
  }));
  await renderer.batch(0, records);
  return Buffer.concat(renderer.take()).toString();
}

test('any layout, cut anywhere, gives the same compact records', () => {
  const awkward = fc.string({
    unit: fc.constantFrom('\\', '"', '}', ' ', 'é', '\n', 'a'),
    maxLength: 120,
    size: 'max',
  });
  const value = fc
    .oneof(fc.jsonValue(), awkward, fc.array(awkward, { maxLength: 3 }))
    .filter((value) => value !== null);
  fc.assert(
    fc.property(fc.array(value), fc.integer({ min: 1, max: 200 }), (values, chunkBytes) => {
      const objects = values.map((value) => ({ value }));
      const layouts = [
        objects.map((object) => JSON.stringify(object)).join('\n'),
        `\uFEFF${JSON.stringify(objects, null, '\t').replaceAll('\n', '\r\n')}\r\n\r\n`,
        objects.map((object) => JSON.stringify([object], null, 2)).join(''),
      ];
      for (const layout of layouts) {
        expect(read(layout, chunkBytes).map(({ value }) => String(value))).toEqual(
          values.map((v) => JSON.stringify(v)),
        );
      }
    }),
    SEEDED,
  );
});

test.each(['text', 'base64'] as const)('any bytes survive the %s format', async (format) => {
  const payload = fc.option(
    fc
      .oneof(
        fc.uint8Array(),
        fc.json().map((text) => Buffer.from(text)),
      )
      .map((bytes) => Buffer.from(bytes)),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(payload, { minLength: 1 }), async (values) => {
      const formats = { key: format, value: format };
      const records = read(await render(values, formats), 1 << 16, formats);
      expect(records.map(({ value, headers }) => [value, headers?.[0].value])).toEqual(
        values.map((value) => [value, value]),
      );
    }),
    SEEDED,
  );
});

test('payloads that are not one line of JSON still print as one', async () => {
  const texts = ['{\n "a": "b c"\r\n}\n', '[12:00] started', 'null', '', '1 2', ' 7\n'];
  const printed = await render(
    texts.map((text) => Buffer.from(text)),
    JSON_FORMATS,
  );
  expect(printed.trimEnd()).not.toContain('\n');
  expect(JSON.parse(printed).map(({ value }: any) => value)).toEqual([
    { a: 'b c' },
    '[12:00] started',
    'null',
    '',
    '1 2',
    7,
  ]);
});

test.each([
  ['{"value": 1}\n{"value": 1 2}', 'line 2: the object that starts here is not JSON'],
  ['{"value": {\n}}\n{"value": 1\n{"value": 2}', 'line 3: the object that starts here is never closed'],
  ['{"value": "a}\n{"value": 2}', 'line 1: the object that starts here has a string that is not closed'],
  ['[{"value": 1},', 'the input ends inside an array'],
  ['hello', "but found 'h'"],
  ['{}', 'no "key" or "value"'],
  ['{"Value": 1}', '"Value" is not one of'],
  ['{"value": 1, "valueBase64": "AA=="}', 'two values'],
  ['{"valueBase64": "not base64"}', 'not a base64 string'],
  ['{"valueBase64": "hello"}', 'not a base64 string'],
  ['{"valueBase64": "hello="}', 'not a base64 string'],
  ['{"value": 1, "headers": "a=b"}', 'headers are'],
  ['{"value": 1, "timestamp": "2027-01-31 09:00"}', 'a time with its zone'],
  ['{"value": 1, "timestamp": "2027-02-30"}', 'a time with its zone'],
  ['{"value": 1, "partition": -1}', 'a partition is a whole number'],
  [`{"value": ${'['.repeat(999)}${']'.repeat(999)}}`, 'nested more than'],
  [Buffer.from('\uFEFF{"value": 1}', 'utf16le'), 'not UTF-8'],
  [Buffer.from('{"value": "é"}', 'latin1'), 'UTF-8'],
])('bad input %# is refused with its cause', (input, message) => {
  expect(() => read(input)).toThrow(message);
});

test('an object that never ends is not kept for ever', () => {
  const splitter = new ObjectSplitter(() => {});
  const filler = Buffer.alloc(1 << 20, 'x');
  splitter.push(Buffer.from('{"value": "'));
  expect(() => {
    for (let size = 0; size <= MAX_OBJECT_BYTES; size += filler.length) splitter.push(filler);
  }).toThrow('not closed within 64 MiB');
});
