/** Reads a bridge file, or refuses it with the line and column of everything that is wrong. */
import { dirname } from 'node:path';
import type { Env } from '../../../core/setting.ts';
import { readText } from '../../../core/text-file.ts';
import { pathText } from '../../../resources/fields.ts';
import { AS_TEXT, YamlText } from '../../../resources/files/yaml.ts';
import { InvalidResourcesError, type Path, type Place } from '../../../resources/problems.ts';
import { bridgeFile, type ConnectionAttributes, type ReceiverAttributes, type SenderAttributes } from './attributes.ts';
import { AttributeError, type RemoteConnection, readConnection } from './connection.ts';
import type { Surroundings } from './sources.ts';

/** One that is disabled has no connection, since its secrets need not exist. */
export type Link<Attributes> = Attributes & { connection?: RemoteConnection };

export interface BridgeFile {
  receivers: Link<ReceiverAttributes>[];
  senders: Link<SenderAttributes>[];
}

type Report = (path: Path, message: string) => void;

const MAX_LEVELS = { gzip: 9, snappy: 0, lz4: 12, zstd: 22 };

function refuseRepeats(names: readonly string[], path: Path, field: string, report: Report): void {
  const seen = new Set<string>();
  for (const [index, name] of names.entries()) {
    if (seen.has(name)) report([...path, index, field], `repeats ${name}`);
    seen.add(name);
  }
}

function checkReceiver(receiver: ReceiverAttributes, path: Path, report: Report): void {
  const names = receiver.topicBindings.map(({ topicName }) => topicName.text);
  refuseRepeats(names, [...path, 'topicBindings'], 'topicName', report);
  if (receiver.groupKeepaliveInterval >= receiver.groupKeepaliveTimeout) {
    report([...path, 'groupKeepaliveInterval'], 'must be less than groupKeepaliveTimeout');
  }
}

function checkSender(sender: SenderAttributes, path: Path, report: Report): void {
  const { queueBindings, transportCompressionType: type, transportCompressionLevel: level } = sender;
  const names = queueBindings.map(({ queueName }) => queueName);
  refuseRepeats(names, [...path, 'queueBindings'], 'queueName', report);
  if (level > MAX_LEVELS[type]) {
    report([...path, 'transportCompressionLevel'], `must be at most ${MAX_LEVELS[type]} for ${type}`);
  }
}

/** Rules that take more than one attribute. */
function complete(given: BridgeFile, surroundings: Surroundings, hasRegistry: boolean, report: Report): BridgeFile {
  const principals = new Set<string>();
  const connect = (link: ConnectionAttributes, path: Path): RemoteConnection | undefined => {
    if (!link.enabled) return undefined;
    const connection = readConnection(link, surroundings);
    const { login, registry } = connection;
    if (login?.mechanism === 'GSSAPI' && principals.add(login.principal).size > 1) {
      const reason = 'differs from an earlier one, and a process has one Kerberos identity';
      report([...path, 'authenticationKerberosUserPrincipalName'], reason);
    }
    if (registry && !hasRegistry) {
      report([...path, 'schemaRegistryUrl'], "needs --schema-registry, with the http(s):// address of Wadi's own");
    }
    return connection;
  };
  const linksOf = <Attributes extends ConnectionAttributes>(
    kind: keyof BridgeFile,
    links: Attributes[],
    check: (link: Attributes, path: Path, report: Report) => void,
  ): Link<Attributes>[] => {
    const names = links.map(({ name }) => name);
    refuseRepeats(names, [kind], 'name', report);
    return links.map((link, index) => {
      check(link, [kind, index], report);
      try {
        return { ...link, connection: connect(link, [kind, index]) };
      } catch (error) {
        if (!(error instanceof AttributeError)) throw error;
        report([kind, index, error.attribute], error.message);
        return link;
      }
    });
  };
  if (given.receivers.length + given.senders.length === 0) report([], 'lists no receivers and no senders');
  return {
    receivers: linksOf('receivers', given.receivers, checkReceiver),
    senders: linksOf('senders', given.senders, checkSender),
  };
}

/** `hasRegistry` says whether the bridge knows where Wadi's schema registry is. */
export function loadBridgeFile(file: string, env: Env, { hasRegistry = false } = {}): BridgeFile {
  const place = (line?: number, column?: number): Place => ({ file: [file, line ?? 1, column ?? 1].join(':') });
  let yaml: YamlText;
  try {
    yaml = new YamlText(readText(file), AS_TEXT, place);
  } catch (error) {
    if (!(error instanceof InvalidResourcesError)) throw error;
    throw new Error(`${error.problems[0].file}: ${error.problems[0].message}`);
  }
  const [first = 0, second] = yaml.documents.flatMap((document, index) => (document === null ? [] : index));
  if (second) throw new Error(`${yaml.placeOf([second]).file}: a bridge file is one YAML document`);
  const faults: string[] = [];
  const report: Report = (path, message) => {
    faults.push(`${yaml.placeOf([first, ...path]).file}: ${pathText(path) || 'the file'} ${message}`);
  };
  const { data, error } = bridgeFile.safeParse(yaml.documents[first] ?? {});
  for (const { path, message } of error?.issues ?? []) report(path, message);
  const loaded = data && complete(data, { env, folder: dirname(file) }, hasRegistry, report);
  if (loaded && faults.length === 0) return loaded;
  throw new Error(faults.length === 1 ? faults[0] : [`${faults.length} problems`, ...faults].join('\n'));
}
