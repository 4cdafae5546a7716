import { Argument, type Command } from 'commander';
import { LAKE_SETTINGS } from '../../core/lake/settings.ts';
import { LOG_SETTINGS } from '../../core/logging.ts';
import { SCHEMA_SETTINGS } from '../../core/schemas/settings.ts';
import { SECURITY_SETTINGS } from '../../core/security/settings.ts';
import { SETTINGS } from '../../core/settings.ts';
import { TELEMETRY_SETTINGS } from '../../core/telemetry/telemetry.ts';
import { SHIM_SETTINGS, TLS_SETTINGS } from '../../shim/settings.ts';
import { examples } from '../flags/parsers.ts';
import { type HelpGroups, withSettings } from '../flags/settings.ts';
import { HTTP_SETTINGS, TRANSPORT_SETTINGS } from '../serve/settings.ts';

const work = (): Promise<typeof import('../serve/run.ts')> => import('../serve/run.ts');

const { storageEngine, journal } = SETTINGS;

const GROUPS: HelpGroups = {
  'Connections:': { ...SHIM_SETTINGS, ...HTTP_SETTINGS, ...TRANSPORT_SETTINGS },
  'The log:': SETTINGS,
  'Options:': { storageEngine, journal },
  'Schemas and tables:': { ...SCHEMA_SETTINGS, ...LAKE_SETTINGS },
  'Security:': { ...TLS_SETTINGS, ...SECURITY_SETTINGS },
  'Observability:': { ...TELEMETRY_SETTINGS, ...LOG_SETTINGS },
};

export function registerServers(program: Command): void {
  const command = (name: string, description: string, ...lines: string[]): Command =>
    program
      .command(name)
      .description(description)
      .addHelpText('after', examples(...lines));

  withSettings(
    command(
      'broker',
      'run the shim and the function in one process',
      'wadi broker --storage-engine s3://my-bucket/kafka',
      'wadi broker iceberg --schema-registry file://./schemas',
    ).addArgument(new Argument('[lake]', 'the same as --lake').choices(['iceberg', 'delta', 'both', 'parquet'])),
    { ...SHIM_SETTINGS, ...HTTP_SETTINGS, ...SETTINGS },
    async (env, [lake]) => (await work()).runBroker(lake ? { ...env, LAKE: lake } : env),
    GROUPS,
  );
  withSettings(
    command(
      'function',
      'run the function alone, as an HTTP server',
      'WADI_FUNCTION_SECRET=… wadi function --storage-engine gs://my-bucket',
    ),
    { ...HTTP_SETTINGS, ...SETTINGS },
    async (env) => (await work()).runFunction(env),
    GROUPS,
  );
  withSettings(
    command(
      'shim',
      'run the shim alone, in front of a function',
      'WADI_FUNCTION_SECRET=… wadi shim --function-url https://wadi.example.com',
    ),
    { ...TRANSPORT_SETTINGS, ...SHIM_SETTINGS },
    async (env) => (await work()).runShim(env),
    GROUPS,
  );
  withSettings(
    command(
      'maintain',
      'do all maintenance and lake work that is due, then exit',
      'wadi maintain --storage-engine s3://my-bucket/kafka',
    ),
    SETTINGS,
    async (env) => (await import('../serve/maintain.ts')).runMaintain(env),
    GROUPS,
  );
  withSettings(
    command(
      'verify',
      'read the whole cluster, and name whatever is damaged',
      'wadi verify --storage-engine s3://my-bucket/kafka',
    ),
    { storageEngine, journal },
    async (env) => (await import('../serve/verify.ts')).runVerify(env),
  );
}
