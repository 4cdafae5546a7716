/** From flags and the context to settings and a reconciler. */
import type { ClientConfig } from '../../client/config.ts';
import { messageOf } from '../../core/host.ts';
import { Reconciler } from '../../resources/reconciler.ts';
import { type SelectOptions, type SelectorMatch, selectorOf } from '../../resources/selector.ts';
import { readProperties } from '../../resources/settings/properties.ts';
import { parseSettings, type Settings } from '../../resources/settings/settings.ts';
import { clientConfig } from '../connect/cluster.ts';
import type { ClientFlags } from '../flags/client.ts';
import { UsageError } from '../flags/parsers.ts';
import type { Output } from './print.ts';

export interface TargetFlags extends ClientFlags {
  context?: string;
  registryUrl?: string;
  selector?: string[];
  selectorMatch?: SelectorMatch;
  output: Output;
}

/** Blames the command line for what `read` throws. */
export function usage<Value>(read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
}

export function selection({ selector: selectors, selectorMatch }: TargetFlags): SelectOptions {
  usage(() => selectorOf({ selectors }));
  return { selectors, selectorMatch };
}

/** The current context's credentials are for its own servers. They follow a flag to another only if it is named. */
export async function settingsOf({ context, broker, registryUrl }: TargetFlags): Promise<Settings> {
  const properties = await readProperties(context);
  if (Array.isArray(properties.reporters) && properties.reporters.length > 0) {
    process.stderr.write("wadi: the context's reporters are not run; use --output json to record changes\n");
  }
  const { client, registry, ...rest } = parseSettings(properties);
  const ownBroker = client['bootstrap.servers'];
  const isElsewhere = (flag?: string, own?: string): boolean =>
    !context && flag !== undefined && own !== undefined && flag.replace(/^(tcp|tls):\/\//, '') !== own;
  return {
    ...rest,
    client: isElsewhere(broker, ownBroker) ? {} : client,
    registry: { ...(isElsewhere(registryUrl, registry.url) ? {} : registry), url: registryUrl ?? registry.url },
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
