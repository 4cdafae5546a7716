import { setTimeout as sleep } from 'node:timers/promises';
import { present, table, withProgress } from '../../output.ts';
import { readUse, useBetween } from './counters.ts';
import { estimate, PRICES } from './estimate.ts';

interface CostFlags {
  metricsUrl: string;
  over?: number;
  prices: string;
  json?: boolean;
}

export async function cost(flags: CostFlags): Promise<void> {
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
    ...table(['ITEM', 'A MONTH', 'DOLLARS'], [...rows, ['total', '', dollars.toFixed(2)]], [1, 2]),
  ]);
}
