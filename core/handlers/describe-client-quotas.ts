import type { RequestOf } from '../protocol/api.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { DescribeClientQuotas } from '../protocol/messages/describe-client-quotas.ts';
import { canonicalAddress } from '../security/hosts.ts';
import { type EntityPart, EntityType, entityOf, Quotas } from '../security/quotas.ts';
import { handler, invalid, repeated } from './handler.ts';

type Component = RequestOf<typeof DescribeClientQuotas>['components'][number];

const Match = { exact: 0, default: 1, any: 2 } as const;
const TYPES: string[] = Object.values(EntityType);

function check(components: Component[]): void {
  const types = components.map(({ entityType }) => entityType);
  if (types.includes('')) invalid('Invalid empty entity type.');
  if (repeated(types).size > 0) invalid('An entity type cannot appear more than once in the filter.');
  if (types.some((type) => !TYPES.includes(type))) {
    throw new KafkaError(ErrorCode.UNSUPPORTED_VERSION, `The entity types are ${TYPES.join(', ')}.`);
  }
  if (types.includes(EntityType.ip) && types.length > 1) invalid('An ip cannot be combined with a user or client-id.');
  for (const { matchType, match } of components) {
    if (matchType < Match.exact || matchType > Match.any) invalid(`Unknown match type ${matchType}.`);
    if ((matchType === Match.exact) === (match === null)) invalid('Only an exact match has a name, and it needs one.');
  }
}

function fits({ entityType: type, matchType, match }: Component, { entityType, entityName }: EntityPart): boolean {
  const name = type === EntityType.ip && match ? (canonicalAddress(match) ?? match) : match;
  return entityType === type && (matchType === Match.any || entityName === name);
}

export const describeClientQuotas = handler(DescribeClientQuotas, {
  decide({ components, strict }, context) {
    context.require('DescribeConfigs', 'Cluster');
    check(components);
    const entries = context.draft
      .all(Quotas)
      .map((quota) => ({ entity: entityOf(quota), values: quota.values }))
      .filter(({ entity }) => !strict || entity.length === components.length)
      .filter(({ entity }) => components.every((component) => entity.some((found) => fits(component, found))));
    return { errorMessage: null, entries };
  },
  refuse: (_, failure) => ({ ...failure, entries: null }),
});
