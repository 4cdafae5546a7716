/** What Produce checks a topic's records against. */
import type { Cluster } from '../cluster.ts';
import { RecordRefusal } from '../records/check.ts';
import { registryOf } from '../registry/built-in.ts';
import { versionsOf } from '../registry/tables.ts';
import type { Topic } from '../topics/topics.ts';
import { BatchValidator, type SideRule } from './batch-validator.ts';
import { schemasOf } from './cluster-schemas.ts';
import { type Framing, InvalidDataError, InvalidSchemaError, type SideName, type TopicSchemas } from './model.ts';
import { isRegistryBound, SIDES, validates } from './settings.ts';
import { subjectOf } from './subjects.ts';

export interface Producing {
  readonly cluster: Cluster;
  /** See `InFlight`. */
  readonly call: object;
  /** Brings the cluster's state up to the journal's head. */
  refresh(): Promise<void>;
}

/**
 * Undefined when there is nothing to check. If the topic's file has changed, this records the new version, which
 * outdates the topic's revision and so sends the request round again.
 */
export async function validatorOf(topic: Topic, producing: Producing): Promise<BatchValidator | undefined> {
  const { cluster, call } = producing;
  let file: TopicSchemas = {};
  try {
    if (cluster.settings.schemaRegistry) file = await schemasOf(cluster).fileInForce(topic, call);
  } catch (error) {
    if (!(error instanceof InvalidSchemaError)) throw error;
    // Some clients show a message only if it is about a record.
    if (validates(topic)) throw new RecordRefusal(0, `No record is accepted while ${error.message}`);
  }
  const rules = SIDES.flatMap((name): SideRule[] => {
    if (isRegistryBound(topic, name)) return [registryRule(topic, name, producing)];
    return file[name] ? [{ name, framing: file[name].framing }] : [];
  });
  return validates(topic) && rules.length > 0 ? new BatchValidator(rules) : undefined;
}

/** A schema may have been registered through another instance just now, so nothing is refused on a cached state. */
function registryRule(topic: Topic, name: SideName, { cluster, refresh }: Producing): SideRule {
  const registry = registryOf(cluster);
  const held = new Set<Framing>();
  const holds = (framing: Framing): boolean => {
    if (held.has(framing)) return true;
    const versions = versionsOf(cluster.view(), subjectOf(topic, name, framing));
    if (versions.some(({ id }) => Number(id) === framing.id)) held.add(framing);
    return held.has(framing);
  };
  return {
    name,
    framing(source, start, end, header) {
      const found = registry.framing(source, start, end, header);
      if (!(found instanceof Promise)) return found;
      return found.catch(() => refresh().then(() => registry.framing(source, start, end, header)));
    },
    subject: {
      holds,
      async require(framing) {
        await refresh();
        if (holds(framing)) return;
        throw new InvalidDataError(
          `schema ${framing.id} is not registered under the subject ${subjectOf(topic, name, framing)}`,
        );
      },
    },
  };
}
