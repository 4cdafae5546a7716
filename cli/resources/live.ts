/** `wadi get`. */
import { fold } from '../../resources/fields.ts';
import { GROUPS } from '../../resources/model.ts';
import type { LiveKind } from '../../resources/reconciler.ts';
import { UsageError } from '../flags/parsers.ts';
import { resourceLine } from './files.ts';
import { printAll } from './print.ts';
import { selection, settingsOf, type TargetFlags, withReconciler } from './target.ts';

interface GetFlags extends TargetFlags {
  name?: string[];
  list?: boolean;
  defaultConfigs?: boolean;
}

/** Matched against the words run together, so `kafka topics` and `kafkatopics` are one. */
const SPELLINGS: [LiveKind, RegExp][] = [
  ['KafkaTopic', /^(kafka)?topics?$|^kt$/],
  ['KafkaPrincipalAuthorization', /^(kafka)?(acl|(principal)?authorization)s?$/],
  ['KafkaClientQuota', /^(kafka)?(client)?quotas?$/],
  ['KafkaUser', /^(kafka)?users?$/],
  ['KafkaBroker', /^(kafka)?brokers?$/],
  ['SchemaRegistrySubject', /^(schemaregistry)?subjects?$/],
];

export async function get(words: readonly string[], flags: GetFlags): Promise<void> {
  const [kind] = SPELLINGS.find(([, spelling]) => spelling.test(fold(words.join('')))) ?? [];
  if (!kind) {
    throw new UsageError(
      `cannot get '${words.join(' ')}': name kafka topics, acls, quotas, users or brokers, or schemaregistry subjects`,
    );
  }
  const options = { ...selection(flags), names: flags.name, defaultConfigs: flags.defaultConfigs };
  const found = await withReconciler(flags, await settingsOf(flags), (reconciler) => reconciler.get(kind, options));
  const missing = flags.selector
    ? undefined
    : flags.name?.find((name) => !found.some(({ metadata }) => metadata.name === name));
  if (missing !== undefined) throw new Error(`there is no ${kind} named '${missing}'`);
  printAll(
    found,
    flags.output,
    resourceLine,
    flags.list ? { apiVersion: `${GROUPS[kind]}/v1`, kind: `${kind}List` } : undefined,
  );
}
