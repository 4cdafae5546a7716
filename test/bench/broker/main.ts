/** `npm run bench -- [SUITE...] [--runs N]`. docs/performance.md gives the method. */
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { cost, flush, latency, s3, soak, sustained } from './bucket.ts';
import { grid, local, platforms } from './local.ts';
import { telemetry } from './telemetry.ts';

const SUITES: Record<string, (runs: number) => Promise<void>> = {
  local,
  s3,
  latency,
  sustained,
  grid,
  platforms,
  telemetry,
  cost,
  flush,
  soak,
};

const { values, positionals } = parseArgs({
  options: { runs: { type: 'string', default: '3' } },
  allowPositionals: true,
});
const names = positionals.length > 0 ? positionals : ['local', 's3', 'latency'];
if (!names.every((name) => Object.hasOwn(SUITES, name)))
  throw new Error(`the suites are ${Object.keys(SUITES).join(', ')}`);

Object.assign(process.env, { AWS_EC2_METADATA_DISABLED: 'true', MINIO_UPDATE: 'off', WRANGLER_SEND_METRICS: 'false' });
console.log(
  `${cpus().length} × ${cpus()[0].model}, Node ${process.version}. Medians of ${values.runs} runs, with the least and the greatest.`,
);
for (const name of names) await SUITES[name](Number(values.runs));
process.exit();
