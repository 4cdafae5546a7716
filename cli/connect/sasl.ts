/** SASL settings, by the names that Java's and librdkafka's clients give them. */
import { fileURLToPath } from 'node:url';
import type { Sasl } from '../../client/config.ts';
import { clientCredentialsToken } from '../../client/oauth.ts';
import { readSecret } from '../../core/text-file.ts';
import type { ClientFlags } from '../flags/client.ts';
import { UsageError } from '../flags/parsers.ts';
import { promptSecret } from '../prompt.ts';
import type { Properties } from './cluster.ts';

const MECHANISMS = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512', 'OAUTHBEARER'] as const;

/** The options of a JAAS login module: `Module required username="a" password='b';`. Names are in lower case. */
function jaasOptions(text = ''): Map<string, string> {
  const options = text.matchAll(/([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;]+))/g);
  return new Map(
    Array.from(options, ([, name, double, single, bare]) => {
      return [
        name.replace(/^[^_]+/, (word) => word.toLowerCase()),
        (double ?? single)?.replace(/\\(.)/g, '$1') ?? bare,
      ];
    }),
  );
}

function tokenSource(flags: ClientFlags, properties: Properties, jaas: Map<string, string>): () => Promise<string> {
  const setting = (name: string): string | undefined =>
    properties[`sasl.oauthbearer.client.credentials.${name}`] ?? properties[`sasl.oauthbearer.${name}`];
  const tokenEndpoint = setting('token.endpoint.url');
  const token = process.env.WADI_TOKEN;
  if (token && !flags.tokenFile) return async () => token;
  const path = flags.tokenFile ?? (tokenEndpoint?.startsWith('file:') ? fileURLToPath(tokenEndpoint) : undefined);
  if (path) return async () => readSecret(path).trim();
  const clientId = setting('client.id') ?? jaas.get('clientid');
  const clientSecret = setting('client.secret') ?? jaas.get('clientsecret');
  if (!tokenEndpoint || !clientId || !clientSecret) {
    throw new UsageError('OAUTHBEARER needs --token-file, WADI_TOKEN, or a token endpoint with a client id and secret');
  }
  return clientCredentialsToken({
    tokenEndpoint,
    clientId,
    clientSecret,
    scope: setting('scope') ?? jaas.get('scope'),
  });
}

export async function saslOptions(flags: ClientFlags, properties: Properties): Promise<Sasl> {
  const jaas = jaasOptions(properties['sasl.jaas.config']);
  const username = flags.username ?? properties['sasl.username'] ?? jaas.get('username');
  const usual = !username && (flags.tokenFile || process.env.WADI_TOKEN) ? 'OAUTHBEARER' : 'SCRAM-SHA-512';
  const name = flags.saslMechanism ?? properties['sasl.mechanism'] ?? properties['sasl.mechanisms'] ?? usual;
  const mechanism = MECHANISMS.find((known) => known === name.toUpperCase());
  if (!mechanism) throw new UsageError(`the SASL mechanism '${name}' is not one of ${MECHANISMS.join(', ')}`);
  if (mechanism === 'OAUTHBEARER') {
    const extensions = [...jaas].flatMap(([key, value]) =>
      key.startsWith('extension_') ? [[key.slice(10), value]] : [],
    );
    return { mechanism, token: tokenSource(flags, properties, jaas), extensions: Object.fromEntries(extensions) };
  }
  if (!username)
    throw new UsageError(`${mechanism} needs --username, or a username in sasl.jaas.config or sasl.username`);
  let password = flags.passwordFile ? readSecret(flags.passwordFile) : undefined;
  // A file that names its own user is not paired with the environment's password, which is another user's.
  const own = properties['sasl.password'] ?? jaas.get('password');
  password ??= flags.username ? process.env.WADI_PASSWORD || own : own || process.env.WADI_PASSWORD;
  if (!password && process.stdin.isTTY) password = await promptSecret(`Password for ${username}: `);
  if (!password) throw new UsageError(`no password for ${username}: set WADI_PASSWORD or give --password-file`);
  return { mechanism, username, password };
}
