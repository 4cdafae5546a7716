import { type Command, Option } from 'commander';
import { duration, examples, oneOf } from '../flags/parsers.ts';
import { PRICES } from '../tools/cost/estimate.ts';

export function registerCost(program: Command): void {
  const clouds = Object.keys(PRICES);
  program
    .command('cost')
    .description("estimate a month's bill from a running broker's or shim's counters")
    .addOption(
      new Option('--metrics-url <url>', 'where it serves /metrics').env('METRICS_URL').default('http://127.0.0.1:8081'),
    )
    .addOption(
      new Option('--over <duration>', 'watch for this long, rather than count from its start').argParser(duration),
    )
    .addOption(new Option('--prices <cloud>', clouds.join(' or ')).argParser(oneOf(...clouds)).default(clouds[0]))
    .option('--json', 'print JSON')
    .addHelpText('after', examples('wadi cost --over 1m'))
    .action(async (flags) => (await import('../tools/cost/cost.ts')).cost(flags));
}
