/** The registry's rows in the cluster's state. */
import { array, bool, count, ownBytes, string } from '../protocol/types.ts';
import type { Draft } from '../state/draft.ts';
import { type RowOf, table } from '../state/table.ts';
import { RegistryCode, RegistryError } from './errors.ts';

export const Schemas = table({
  id: 20,
  keys: ['id'],
  fields: {
    format: string,
    /** Its text, by `pack`. */
    packed: ownBytes,
    references: array({ name: string, subject: string, version: count }),
    /** Confluent's `metadata` and `ruleSet` as a JSON object, or empty. Clients act on them; the registry does not. */
    contract: string,
    /** A hash of its format, canonical form and references. */
    digest: string,
    /** A hash of the digest and the contract. */
    guid: string,
  },
});
export type SchemaRow = RowOf<typeof Schemas>;

/** An import can give one GUID several ids. */
export const Guids = table({ id: 21, keys: ['guid', 'id'], fields: {} });

export const Versions = table({ id: 22, keys: ['subject', 'version'], fields: { id: string, deleted: bool } });
export type VersionRow = RowOf<typeof Versions>;

/** The versions that have a schema. `place` is from `placeOf`. */
export const Uses = table({ id: 23, keys: ['id', 'place'], fields: {} });

/** The schemas that refer to a version. */
export const Referrers = table({ id: 24, keys: ['place', 'id'], fields: {} });

/** The subject is empty for the registry's own settings. */
export const SubjectSettings = table({ id: 25, keys: ['subject', 'name'], fields: { value: string } });

const Totals = table({ id: 26, keys: ['name'], fields: { value: count } });

/** `removals` counts the ids that were freed, after which an import could give one of them to another schema. */
type Total = 'lastId' | 'sizeBytes' | 'removals';

/** Every function instance holds the whole state in memory. */
const MAX_REGISTRY_BYTES = 16 * 1024 * 1024;
/** What a row takes in memory beyond its own bytes, with the rows that index it. */
const ROW_BYTES = 256;

export function total(draft: Draft, name: Total): number {
  return draft.get(Totals, name)?.value ?? 0;
}

export function addTo(draft: Draft, name: Total, amount: number): void {
  draft.put(Totals, { name, value: total(draft, name) + amount });
}

/** Accounts for a row that is added, or with a `sign` of -1 removed. */
export function charge(draft: Draft, sign: 1 | -1, ...parts: { length: number }[]): void {
  addTo(draft, 'sizeBytes', sign * parts.reduce((sum, { length }) => sum + length, ROW_BYTES));
  if (sign > 0 && total(draft, 'sizeBytes') > MAX_REGISTRY_BYTES) {
    const message = `The registry is full at ${MAX_REGISTRY_BYTES} bytes; delete unused subjects permanently`;
    throw new RegistryError(RegistryCode.forbidden, message);
  }
}

export function placeOf({ subject, version }: { subject: string; version: string | number }): string {
  return `${version}/${subject}`;
}

/** The versions that have a schema, soft-deleted ones too. */
export function versionsWith(draft: Draft, id: string): VersionRow[] {
  return draft.range(Uses, id).flatMap(({ place }) => {
    const slash = place.indexOf('/');
    return draft.get(Versions, place.slice(slash + 1), place.slice(0, slash)) ?? [];
  });
}

/** Oldest first. */
export function versionsOf(draft: Draft, subject: string, withDeleted = false): VersionRow[] {
  const rows = draft.range(Versions, subject).filter(({ deleted }) => withDeleted || !deleted);
  return rows.sort((a, b) => Number(a.version) - Number(b.version));
}
