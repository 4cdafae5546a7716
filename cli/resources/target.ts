/** From flags and the context to settings and a reconciler. */
import type { ClientConfig } from '../../client/config.ts';
import { Reconciler } from '../../resources/reconciler.ts';
import { type SelectOptions, type SelectorMatch, selectorOf } from '../../resources/selector.ts';
import { readProperties } from '../../resources/settings/properties.ts';
import { parseSettings, type Settings } from '../../resources/settings/settings.ts';
import { clientConfig, namedServers } from '../connect/cluster.ts';
import { registryOptions } from '../connect/registry.ts';
import { usage } from '../flags/parsers.ts';
import type { SchemaFlags } from '../flags/schemas.ts';
import type { Output } from './print.ts';

export interface TargetFlags extends SchemaFlags {
  context?: string;
  selector?: string[];
  selectorMatch?: SelectorMatch;
  output: Output;
}

export function selection({ selector: selectors, selectorMatch }: TargetFlags): SelectOptions {
  usage(() => selectorOf({ selectors }));
  return { selectors, selectorMatch };
}

/** The current context's credentials are for its own servers. They follow a flag to another only if it is named. */
export async function settingsOf(flags: TargetFlags): Promise<Settings> {
  const { context, schemaRegistry } = flags;
  const properties = await readProperties(context);
  if (Array.isArray(properties.reporters) && properties.reporters.length > 0) {
    process.stderr.write("wadi: the context's reporters are not run; use --output json to record changes\n");
  }
  const { client, registry, ...rest } = parseSettings(properties);
  const isElsewhere = (named?: string, own?: string): boolean =>
    !context && named !== undefined && own !== undefined && named.replace(/(tcp|tls):\/\//g, '') !== own;
  const given = registryOptions(schemaRegistry ?? registry.url, flags);
  const { username, password } = given.username || isElsewhere(schemaRegistry, registry.url) ? given : registry;
  return {
    ...rest,
    client: isElsewhere(namedServers(flags), client['bootstrap.servers']) ? {} : client,
    registry: { ...given, username, password },
  };
}

export async function connectionOf(flags: TargetFlags, { client }: Settings): Promise<ClientConfig> {
  const servers = process.env.JIKKOU_DEFAULT_KAFKA_BOOTSTRAP_SERVERS;
  return clientConfig(flags, servers ? { 'bootstrap.servers': servers, ...client } : client);
}

export async function withReconciler<Result>(
  flags: TargetFlags,
  settings: Settings,
  work: (reconciler: Reconciler) => Promise<Result>,
): Promise<Result> {
  const reconciler = new Reconciler({ ...(await connectionOf(flags, settings)), settings });
  try {
    return await work(reconciler);
  } finally {
    reconciler.close();
  }
}
