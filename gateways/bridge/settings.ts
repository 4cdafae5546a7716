import { LOG_SETTINGS } from '../../core/logging.ts';
import type { SettingList } from '../../core/setting.ts';
import { TELEMETRY_SETTINGS } from '../../core/telemetry/telemetry.ts';
import { integer } from '../../core/values.ts';

export const DEFAULT_MONITORING_PORT = 9465;

export const BRIDGE_SETTINGS = {
  monitoringHost: {
    variable: 'BRIDGE_MONITORING_HOST',
    description: 'the address that serves /status, /metrics and /healthz',
    argument: 'host',
    default: '127.0.0.1',
    parse: String,
  },
  monitoringPort: {
    variable: 'BRIDGE_MONITORING_PORT',
    description: 'its port',
    argument: 'port',
    default: String(DEFAULT_MONITORING_PORT),
    parse: integer(0, 65_535),
  },
  instanceId: {
    variable: 'BRIDGE_INSTANCE_ID',
    description: 'tells apart the processes that run one file (default: host name and monitoring port)',
    argument: 'id',
    parse(text: string): string {
      if (/^[\w.-]{1,100}$/.test(text)) return text;
      throw new Error("Expected up to 100 letters, digits, '.', '_' and '-'.");
    },
  },
  ...TELEMETRY_SETTINGS,
  ...LOG_SETTINGS,
} as const satisfies SettingList;
