import type { Command } from 'commander';
import { MQTT_SETTINGS } from '../../gateways/mqtt/settings.ts';
import { withClientFlags } from '../flags/client.ts';
import { examples } from '../flags/parsers.ts';
import { withSettings } from '../flags/settings.ts';

export function registerMqtt(program: Command): void {
  const command = withClientFlags(program.command('mqtt'))
    .description('serve MQTT 3.1.1 and 5, with Kafka topics as the only storage')
    .addHelpText('after', examples('wadi mqtt', "wadi mqtt --ws-port 8083 --patterns 'heat:barn/+/temp'"));
  withSettings(command, MQTT_SETTINGS, async (env) => (await import('../serve/mqtt.ts')).mqtt(command.opts(), env));
}
