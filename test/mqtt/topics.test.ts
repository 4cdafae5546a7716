import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readValues } from '../../core/setting.ts';
import { Mapping } from '../../gateways/mqtt/mapping.ts';
import { filterOf, isFilter, isTopicName, levelsMatch } from '../../gateways/mqtt/protocol/topics.ts';
import { Trie } from '../../gateways/mqtt/protocol/trie.ts';
import { MQTT_SETTINGS } from '../../gateways/mqtt/settings.ts';

test.for([
  ['barn/4/temp', 'heat', 'barn/4/temp'],
  ['barn/4/temp/raw', 'mqtt_messages', 'barn/4/temp/raw'],
  ['gate/', 'gates', 'gate/'],
  ['pump', 'pumps', ''],
  ['pumphouse', 'pumps', 'house'],
  ['tank/9', 'tanks', '9'],
  ['tank', 'mqtt_messages', 'tank'],
])('%s goes to %s, and comes back', ([mqttTopic, topic, key]) => {
  const env = {
    KAFKA_MESSAGES_TOPICS_PATTERNS: 'heat:barn/+/temp,gates:gate/#',
    KAFKA_MESSAGES_TOPICS_PREFIXES: 'pumps:pump, tanks:tank/',
  };
  const mapping = new Mapping(readValues(MQTT_SETTINGS, env));
  expect(mapping.toKafka(mqttTopic)).toEqual({ topic, key });
  expect(mapping.toMqtt(topic, Buffer.from(key))).toBe(mqttTopic);
  expect(mapping.toMqtt(topic, null)).toBeUndefined();
});

test('wildcards take whole levels, and a share needs a group and a filter', () => {
  const [good, bad] = [
    ['#', '+', '/', '+/+/#', '$share/g/#'],
    ['', 'a#', '#/a', '+a', 'a+', '++', 'a\0', '$share/g', '$share//a', '$share/+/a', '/'.repeat(500)],
  ];
  expect([...good, ...bad].filter((filter) => filterOf(filter) !== undefined)).toEqual(good);
});

test('both tries agree with matching one by one, and end up empty', () => {
  const paths = (...levels: string[]) =>
    fc.uniqueArray(
      fc.array(fc.constantFrom(...levels), { minLength: 1, maxLength: 3 }).map((some) => some.join('/')),
      { maxLength: 30, size: 'max' },
    );
  const matches = (filter: string, topic: string) =>
    !(topic[0] === '$' && /^[+#]/.test(filter)) && levelsMatch(filter.split('/'), topic.split('/'));
  const property = fc.property(paths('a', '', '$b', '+', '#'), paths('a', '', '$b'), (anyFilters, anyTopics) => {
    const [filters, topics] = [anyFilters.filter(isFilter).sort(), anyTopics.filter(isTopicName).sort()];
    const [byFilter, byTopic] = [new Trie<string>(), new Trie<string>()];
    for (const filter of filters) byFilter.add(filter, filter);
    for (const topic of topics) byTopic.add(topic, topic);
    for (const topic of topics)
      expect(byFilter.matching(topic).sort()).toEqual(filters.filter((filter) => matches(filter, topic)));
    for (const filter of filters)
      expect(byTopic.matchedBy(filter).sort()).toEqual(topics.filter((topic) => matches(filter, topic)));
    for (const filter of filters) byFilter.delete(filter, filter);
    expect(byFilter.isEmpty).toBe(true);
  });
  fc.assert(property, { seed: 1 });
});
