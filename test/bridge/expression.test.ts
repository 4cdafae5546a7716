import { expect, test } from 'vitest';
import { compileKey, compileText } from '../../gateways/bridge/expression/compile.ts';
import type { QueueBinding } from '../../gateways/bridge/file/attributes.ts';
import { type Message, Refusal } from '../../gateways/bridge/message.ts';
import { partitionerOf } from '../../gateways/bridge/sender/partitioner.ts';
import { Stamp } from '../../gateways/bridge/trail.ts';

const MESSAGE: Message = {
  topic: 'mill.flour.weights',
  partition: 2,
  offset: 41,
  timestamp: Date.UTC(2024, 4, 3, 7, 8, 9),
  key: Buffer.from('é /'),
  value: null,
  headers: [
    { key: 'twice', value: Buffer.from('a') },
    { key: 'twice', value: Buffer.from('b') },
    { key: 'empty', value: Buffer.alloc(0) },
    { key: 'long', value: Buffer.alloc(2000, 'a') },
  ],
};

/** `#` stands for the dollar sign, which would look like a mistaken template. */
const source = (text: string) => text.replaceAll('#', '$');

test.for([
  ['in/#{replace(kafkaTopic(), ".", "/")}', 'in/mill/flour/weights'],
  ['#{replace(kafkaTopic(), ".", "#&", 1)}', 'mill$&flour.weights'],
  ['shard-#{ kafkaPartitionNumber() }-#{kafkaPartitionOffset()}', 'shard-2-41'],
  ['#{withDefault(kafkaHeaderAsString("site"), "hq")}', 'hq'],
  ['#{withDefault(kafkaHeaderAsString("empty"), "hq")}#{withDefault(kafkaHeaderAsString("twice"), "hq")}', 'hqb'],
  ['#{kafkaTopic(1)} #{kafkaTopic(-1)} #{kafkaTopic(2, "l.")} [#{kafkaTopic(9)}]', 'mill weights flour.weights []'],
  [
    '#{utcDate(kafkaTimestamp())}T#{utcTime(kafkaTimestamp())} #{utcMonth(0)} #{unixTime(1999)}',
    '2024-05-03T07:08:09 01 1',
  ],
  ['#{hex(kafkaPartitionKey())} #{base64("é")} #{urlEncode(kafkaPartitionKey())}', 'c3a9202f w6k= %C3%A9%20%2F'],
  ['#{"#"}{a} #{"}\\"\\\\"} # {', '#{a} }"\\ # {'],
  ['#{9223372036854775807}', '9223372036854775807'],
])('%s', ([text, result]) => {
  expect(compileText(source(text), 'receiver')(MESSAGE)).toBe(source(result));
});

test.for([
  ['a#{', 'at character 4: expected a function, a number or a string in double quotes, found the end'],
  ['#{uuid(}', "at character 8: expected a function, a number or a string in double quotes, found '}'"],
  ['#{uuid()', "at character 9: expected '}', found the end"],
  ['#{uuid}', "at character 7: expected '(' after uuid, found '}'"],
  ['#{"a}', 'at character 3: this string is never closed'],
  ['#{"\\d"}', 'at character 4: \\d is not an escape'],
  ['#{kafkatopic()}', 'at character 3: a receiver has no function kafkatopic: did you mean kafkaTopic?'],
  ['#{msgId()}', 'a receiver has no function msgId'],
  ['#{constructor()}', 'a receiver has no function constructor'],
  ['#{replace("a")}', 'replace takes 3 to 4 arguments, not 1'],
  ['#{hex(kafkaTimestamp())}', 'at character 7: argument 1 of hex must be bytes, not an integer'],
  ['#{withDefault("a", 1)}', 'argument 2 of withDefault must be a string, not an integer'],
  ['#{kafkaPartitionKey()}', 'this gives bytes'],
  ['#{9223372036854775808}', 'does not fit in 64 bits'],
  ['x'.repeat(1025), 'at most 1024 characters'],
])('refuses expression %$', ([text, message]) => {
  expect(() => compileText(source(text), 'receiver')).toThrow(message);
});

test('a key keeps its bytes, and is absent when its one call gives nothing', () => {
  const key = (text: string) => compileKey(source(text), 'sender')({ ...MESSAGE, key: Buffer.of(0xff) });
  expect(key('#{partitionKey()}-#{topic(1)}')).toEqual(Buffer.from('\xff-mill', 'latin1'));
  expect([key(''), key('#{kafkaHeader("none")}')]).toEqual([null, null]);
  expect(key('#{randomBytes(3)}#{uuid()}')).toHaveLength(39);
});

test('a record cannot make an expression, or its trail, grow without end', () => {
  const long = 'kafkaHeaderAsString("long")';
  expect(() => compileText(source(`#{replace(${long}, "a", ${long})}`), 'receiver')(MESSAGE)).toThrow(Refusal);
  expect(() => Array.from({ length: 17 }).reduce((headers, _, n) => new Stamp(`t${n}`).on(headers as []), [])).toThrow(
    'loop',
  );
});

test('the hashes give their published values, and keyless records scatter only if they may', () => {
  const partitioner = (partitionConsistentHash: string, partitionRandomFallbackEnabled = true) => {
    const binding = { partitionScheme: 'consistent', partitionConsistentHash, partitionRandomFallbackEnabled };
    return partitionerOf(binding as QueueBinding, 2 ** 32);
  };
  const keyed = (key: string) => ({ ...MESSAGE, key: Buffer.from(key) });
  expect(partitioner('crc')(keyed('123456789'))).toBe(0xcbf43926);
  expect(partitioner('fnv1a')(keyed('foobar'))).toBe(2 ** 32 - 0xbf9cf968);
  const spread = (scatters: boolean) =>
    new Set([1, 2, 3].map(() => partitioner('murmur2', scatters)({ ...MESSAGE, key: null })));
  expect([spread(true).size > 1, spread(false).size]).toEqual([true, 1]);
});
