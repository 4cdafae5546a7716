import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, Option } from 'commander';
import { duration, examples, oneOf } from '../flags/parsers.ts';
import { present, table, withProgress } from '../output.ts';
import { readUse, useBetween } from '../tools/cost/counters.ts';
import { estimate, PRICES } from '../tools/cost/estimate.ts';

interface Flags {
  metricsUrl: string;
  over?: number;
  prices: string;
  json?: boolean;
}

async function cost(flags: Flags): Promise<void> {
  const { metricsUrl, over } = flags;
  let use = await readUse(metricsUrl);
  if (over) {
    await withProgress(
      () => 'watching…',
      () => sleep(over),
    );
    use = useBetween(use, await readUse(metricsUrl));
  }
  const lines = estimate(use, PRICES[flags.prices]);
  const dollars = lines.reduce((sum, line) => sum + line.dollars, 0);
  const rows = lines.map((line) => [
    line.item,
    line.quantity.toLocaleString('en-US', { maximumSignificantDigits: 3 }),
    line.dollars.toFixed(2),
  ]);
  present(flags, { seconds: use.seconds, prices: flags.prices, lines, dollars }, () => [
    `If a month went like the last ${Math.round(use.seconds)} s, at ${flags.prices} list prices:`,
    ...table(['ITEM', 'A MONTH', 'DOLLARS'], [...rows, ['total', '', dollars.toFixed(2)]]),
  ]);
}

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
    .action(cost);
}
