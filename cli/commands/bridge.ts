import { type Command, Option } from 'commander';
import { BRIDGE_SETTINGS, DEFAULT_MONITORING_PORT } from '../../gateways/bridge/settings.ts';
import { withClientFlags } from '../flags/client.ts';
import { examples } from '../flags/parsers.ts';
import { withRegistryFlags } from '../flags/schemas.ts';
import { withSettings } from '../flags/settings.ts';

export function registerBridge(program: Command): void {
  const command = withRegistryFlags(
    withClientFlags(program.command('bridge')),
    "the http(s):// address of Wadi's registry",
  )
    .description('copy records in from, and out to, other Kafka clusters')
    .argument('<file>', 'a YAML file of receivers and senders')
    .addHelpText('after', examples('wadi bridge bridge.yaml', 'wadi bridge status'));
  withSettings(command, BRIDGE_SETTINGS, async (env, [file]) =>
    (await import('../serve/bridge.ts')).bridge(file, command.opts(), env),
  );
  command
    .command('status')
    .description("show a running bridge's bindings; exits with 1 unless all are up")
    .addOption(
      new Option('--url <url>', "the bridge's monitoring address")
        .env('BRIDGE_URL')
        .default(`http://127.0.0.1:${DEFAULT_MONITORING_PORT}`),
    )
    .option('--json', 'print JSON')
    .action(async (flags) => (await import('../tools/bridge-status.ts')).bridgeStatus(flags));
}
