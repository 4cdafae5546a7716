/** Unlike Kafka, an `ip` entity must be an address: a name is not looked up. */
import type { RequestOf } from '../protocol/api.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { AlterClientQuotas } from '../protocol/messages/alter-client-quotas.ts';
import { canonicalAddress } from '../security/hosts.ts';
import { checkName, MAX_QUOTAS } from '../security/limits.ts';
import { type EntityPart, EntityType, part, QuotaKey, Quotas } from '../security/quotas.ts';
import { add, counter } from '../state/counters.ts';
import type { Draft } from '../state/draft.ts';
import { attempt, distinct, handler, invalid, repeated } from './handler.ts';

type Entry = RequestOf<typeof AlterClientQuotas>['entries'][number];

const { produce, fetch, requests, mutations, connections } = QuotaKey;
const CLIENT_KEYS: string[] = [produce, fetch, requests, mutations];
const WHOLE_KEYS: string[] = [produce, fetch, connections];

function partOf({ entityType, entityName }: EntityPart): string {
  checkName(entityName, 'name of the entity');
  if (entityName === '') invalid(`An empty ${entityType} is not supported.`);
  if (entityType !== EntityType.ip || entityName === null) return part(entityType, entityName);
  return part(entityType, canonicalAddress(entityName) ?? invalid('An ip entity must be an IP address.'));
}

function keysOf(entity: EntityPart[]): { subject: string; client: string } {
  const types = entity.map(({ entityType }) => entityType).sort();
  if (
    !['user', 'client-id', 'client-id,user', 'ip'].includes(types.join()) ||
    types.some((type) => type.includes(','))
  ) {
    invalid('A quota is for a user, a client-id, both, or an ip.');
  }
  const client = entity.find(({ entityType }) => entityType === EntityType.client);
  const subject = entity.find((found) => found !== client);
  return { subject: subject ? partOf(subject) : '', client: client ? partOf(client) : '' };
}

function alter(draft: Draft, { entity, ops }: Entry, validateOnly: boolean): void {
  const keys = keysOf(entity);
  const known = entity[0].entityType === EntityType.ip ? [connections] : CLIENT_KEYS;
  const old = draft.get(Quotas, keys.subject, keys.client);
  const values = new Map(old?.values.map(({ key, value }) => [key, value]));
  if (repeated(ops.map(({ key }) => key)).size > 0) invalid('Duplicate quota key.');
  for (const { key, value, remove } of ops) {
    if (remove) values.delete(key);
    else if (!known.includes(key)) invalid(`The keys of this entity are ${known.join(', ')}.`);
    else if (!(value > 0 && Number.isFinite(value))) invalid(`Quota ${key} must be greater than 0.`);
    else if (WHOLE_KEYS.includes(key) && !Number.isInteger(value)) invalid(`${key} cannot be a fractional value.`);
    else values.set(key, value);
  }
  const more = Number(values.size > 0) - Number(old !== undefined);
  if (counter(draft, 'quotaCount') + more > MAX_QUOTAS) {
    throw new KafkaError(ErrorCode.POLICY_VIOLATION, `A cluster has quotas for at most ${MAX_QUOTAS} entities.`);
  }
  if (validateOnly) return;
  if (more !== 0) add(draft, 'quotaCount', more);
  if (values.size > 0) draft.put(Quotas, { ...keys, values: [...values].map(([key, value]) => ({ key, value })) });
  else if (old) draft.delete(Quotas, old);
}

export const alterClientQuotas = handler(AlterClientQuotas, {
  decide({ entries, validateOnly }, context) {
    context.require('AlterConfigs', 'Cluster');
    const idOf = ({ entity }: Entry): string =>
      JSON.stringify(entity.map(({ entityType, entityName }) => part(entityType, entityName)).sort());
    return {
      entries: distinct(entries, idOf).map(([entry, isRepeated]) => ({
        entity: entry.entity,
        ...attempt(() => {
          if (isRepeated) invalid('Ignoring duplicate entity.');
          alter(context.draft, entry, validateOnly);
          return { errorMessage: null };
        }),
      })),
    };
  },
  refuse: ({ entries }, failure) => ({ entries: entries.map(({ entity }) => ({ entity, ...failure })) }),
});
