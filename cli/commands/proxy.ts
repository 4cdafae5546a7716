import { type Command, Option } from 'commander';
import { parseAddress, parseListenerAddress } from '../../core/protocol/address.ts';
import { withClientFlags } from '../flags/client.ts';
import { asFlag, examples } from '../flags/parsers.ts';
import { withSchemaFlags } from '../flags/schemas.ts';

const LISTENER = 'tcp://127.0.0.1:9092';

export function registerProxy(program: Command): void {
  withClientFlags(withSchemaFlags(program.command('proxy')))
    .description('stand in front of another Kafka cluster, and optionally check records against schemas')
    .option('--origin-url <urls>', 'the cluster, as for --broker; the connection flags apply to it')
    .addOption(
      new Option('--listener-url <url>', "where clients connect; the origin's brokers take the ports after it")
        .argParser(asFlag(parseListenerAddress))
        .default(parseAddress(LISTENER), LISTENER)
        .env('LISTENER_URL'),
    )
    .addOption(
      new Option('--advertised-listener-url <url>', "what clients are told (default: the listener's address)")
        .argParser(asFlag(parseAddress))
        .env('ADVERTISED_LISTENER_URL'),
    )
    .option('--allow-unauthenticated', 'listen beyond loopback, though the proxy asks nobody to log in')
    .addHelpText('after', examples('wadi proxy --origin-url tcp://kafka:9092 --schema-registry file://./schemas'))
    .action(async (flags) => (await import('../serve/proxy.ts')).proxy(flags));
}
