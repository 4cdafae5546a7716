/** The HOCON file of bridges to other MQTT brokers. Bridges to other Kafka clusters are `gateways/bridge/`. */
import { type ConnectionOptions, rootCertificates } from 'node:tls';
import { z } from 'zod';
import { SettingError } from '../../../core/setting.ts';
import { readText } from '../../../core/text-file.ts';
import { boolean, duration } from '../../../core/values.ts';
import { readHocon } from '../../../resources/settings/hocon.ts';
import { isFilter } from '../protocol/topics.ts';

/** HOCON values that come from variables are text. */
function parsed<Value>(parse: (text: string) => Value): z.ZodType<Value> {
  return z.coerce.string().transform((text, context) => {
    try {
      return parse(text);
    } catch (error) {
      context.addIssue((error as Error).message);
      return z.NEVER;
    }
  });
}

const flag = parsed(boolean);
const milliseconds = parsed((text) => duration(/^\d+$/.test(text) ? `${text}ms` : text));
const prefix = z
  .string()
  .regex(/^[^+#]*$/, 'a prefix takes no wildcards')
  .default('');

const Route = z
  .strictObject({
    pattern: z.string(),
    localPrefix: prefix,
    remotePrefix: prefix,
    direction: z
      .string()
      .toUpperCase()
      .pipe(z.enum(['IN', 'OUT', 'BOTH'])),
    qos: z.coerce
      .number()
      .pipe(z.literal([0, 1, 2]))
      .default(1),
  })
  .refine(
    ({ pattern, localPrefix, remotePrefix }) => isFilter(localPrefix + pattern) && isFilter(remotePrefix + pattern),
    'a prefix and the pattern do not make a topic filter',
  );
export type Route = z.infer<typeof Route>;

const Ssl = z.strictObject({
  enabled: flag,
  keyPath: z.string().optional(),
  certPath: z.string().optional(),
  additionalCaCertsPath: z.string().optional(),
});

const Remote = z.strictObject({
  name: z.string().min(1),
  host: z.string().min(1),
  port: z.coerce.number().int().min(1).max(65_535).optional(),
  protocolVersion: z.coerce
    .number()
    .pipe(z.literal([4, 5]))
    .default(5),
  cleanSession: flag.default(false),
  localClientId: z.string().optional(),
  remoteClientId: z.string().optional(),
  username: z.coerce.string().optional(),
  password: z.coerce.string().optional(),
  ssl: Ssl.optional(),
  topics: z.array(Route).min(1),
});

const File = z.object({
  connectionBackOffInitial: milliseconds.default(1000),
  connectionSuccessMinDuration: milliseconds.default(10_000),
  bridges: z.array(Remote),
});

export interface BridgeConfig extends z.infer<typeof Remote> {
  tls?: ConnectionOptions;
  initialBackoffMs: number;
  successMs: number;
}

function tlsOf({ keyPath, certPath, additionalCaCertsPath }: z.infer<typeof Ssl>): ConnectionOptions {
  const more = additionalCaCertsPath?.split(',').map((path) => readText(path.trim()));
  return {
    key: keyPath && readText(keyPath),
    cert: certPath && readText(certPath),
    ca: more && [...rootCertificates, ...more],
  };
}

export async function readBridges(path: string): Promise<BridgeConfig[]> {
  const { data, error } = File.safeParse(await readHocon(path));
  if (error) throw new SettingError(`${path}: ${z.core.toDotPath(error.issues[0].path)}: ${error.issues[0].message}`);
  if (new Set(data.bridges.map(({ name }) => name)).size < data.bridges.length) {
    throw new SettingError(`${path}: two bridges have the same name`);
  }
  return data.bridges.map((bridge) => ({
    ...bridge,
    tls: bridge.ssl?.enabled ? tlsOf(bridge.ssl) : undefined,
    initialBackoffMs: data.connectionBackOffInitial,
    successMs: data.connectionSuccessMinDuration,
  }));
}
