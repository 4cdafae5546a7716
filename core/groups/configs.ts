/** The settings that a group can have. They apply to members of the consumer protocol. */
import { array, string } from '../protocol/types.ts';
import type { Draft } from '../state/draft.ts';
import { table } from '../state/table.ts';
import { type ConfigDefinition, int } from '../topics/config-types.ts';

export const GroupConfigs = table({
  id: 51,
  keys: ['groupId'],
  fields: { configs: array({ name: string, value: string }) },
});

/** The bounds of a session in either protocol. */
export const MIN_SESSION_MS = 6000;
export const MAX_SESSION_MS = 30 * 60_000;

export const GROUP_CONFIGS: ReadonlyMap<string, ConfigDefinition> = new Map(
  Object.entries({
    // librdkafka also takes this as a heartbeat's timeout, and backs off after each: it must outlast a slow commit.
    'consumer.heartbeat.interval.ms': int(5000, 100, 15_000),
    'consumer.session.timeout.ms': int(45_000, MIN_SESSION_MS, MAX_SESSION_MS),
  }),
);

export function timingOf(draft: Draft, groupId: string): { heartbeatIntervalMs: number; sessionTimeoutMs: number } {
  const own = draft.get(GroupConfigs, groupId)?.configs;
  const numberOf = (key: string): number =>
    Number(own?.find(({ name }) => name === key)?.value ?? GROUP_CONFIGS.get(key)?.default);
  return {
    heartbeatIntervalMs: numberOf('consumer.heartbeat.interval.ms'),
    sessionTimeoutMs: numberOf('consumer.session.timeout.ms'),
  };
}
