import { isUtf8 } from 'node:buffer';
import { asBuffer } from '../../core/protocol/bytes.ts';
import { SettingError } from '../../core/setting.ts';
import { isFilter, isTopicName, levelsMatch } from './protocol/topics.ts';
import type { MqttSettings } from './settings.ts';

type Pair = [kafkaTopic: string, rule: string];

function pairsOf(
  flag: string,
  items: readonly string[] = [],
  kind: string,
  isValid: (rule: string) => boolean,
): Pair[] {
  return items.map((item) => {
    const [, topic, rule] = /^([\w.-]+)\s*:\s*(.+)$/.exec(item) ?? [];
    if (!topic || !isValid(rule))
      throw new SettingError(`${flag}: '${item}' is not a Kafka topic, a colon and ${kind}`);
    return [topic, rule];
  });
}

/** Between MQTT topics, and Kafka topics with keys. Patterns come before prefixes. */
export class Mapping {
  private readonly settings: MqttSettings;
  private readonly patterns: [kafkaTopic: string, levels: string[]][];
  private readonly prefixes: Pair[];
  /** What each Kafka topic's keys lack. */
  private readonly omitted: Map<string, string>;

  constructor(settings: MqttSettings) {
    const { messagesTopic, fallbackTopic, retainedMessagesTopic, sessionTopic, connectionTopic } = settings;
    const patterns = pairsOf('--patterns', settings.patterns, 'an MQTT filter', isFilter);
    this.settings = settings;
    this.patterns = patterns.map(([topic, filter]) => [topic, filter.split('/')]);
    this.prefixes = pairsOf('--prefixes', settings.prefixes, 'a prefix without wildcards', isTopicName);
    this.omitted = new Map([messagesTopic, ...patterns.map(([topic]) => topic)].map((topic) => [topic, '']));
    for (const [topic, prefix] of this.prefixes) {
      if (this.omitted.has(topic)) {
        throw new SettingError(`--prefixes: ${topic} has another rule too, so its keys could not be read back`);
      }
      this.omitted.set(topic, prefix);
    }
    const all = [...this.kafkaTopics, retainedMessagesTopic, sessionTopic, connectionTopic];
    const shared = all.find((topic, index) => all.indexOf(topic) < index);
    if (shared) throw new SettingError(`the topic ${shared} is given two uses`);
    if (fallbackTopic && !isTopicName(fallbackTopic)) throw new SettingError('--fallback-topic takes no wildcards');
  }

  get kafkaTopics(): string[] {
    return [...this.omitted.keys()];
  }

  toKafka(mqttTopic: string): { topic: string; key: string } {
    if (this.patterns.length > 0) {
      const levels = mqttTopic.split('/');
      for (const [topic, filter] of this.patterns) if (levelsMatch(filter, levels)) return { topic, key: mqttTopic };
    }
    for (const [topic, prefix] of this.prefixes) {
      if (mqttTopic.startsWith(prefix)) return { topic, key: mqttTopic.slice(prefix.length) };
    }
    return { topic: this.settings.messagesTopic, key: mqttTopic };
  }

  /** Undefined if the key names no MQTT topic and there is no fallback. */
  toMqtt(kafkaTopic: string, key: Uint8Array | null): string | undefined {
    const topic = key && isUtf8(key) ? (this.omitted.get(kafkaTopic) ?? '') + asBuffer(key).toString() : '';
    return isTopicName(topic) ? topic : this.settings.fallbackTopic;
  }
}
