import { alterConfigs, describeConfigs, isOverride } from '../../client/admin/configs.ts';
import { succeeded } from '../../client/admin/outcomes.ts';
import { createPartitions, createTopics, deleteTopics } from '../../client/admin/topics.ts';
import { hasCode } from '../../client/errors.ts';
import { listOffsets } from '../../client/offsets.ts';
import { ErrorCode } from '../../core/protocol/errors.ts';
import { withCluster } from '../connect/cluster.ts';
import type { ToolFlags } from '../flags/client.ts';
import { UsageError } from '../flags/parsers.ts';
import { plural, present, table } from '../output.ts';

interface CreateFlags extends ToolFlags {
  partitions: number;
  replicationFactor?: number;
  config?: Record<string, string>;
  ifNotExists?: boolean;
}

export function create(name: string, flags: CreateFlags): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const { partitions, replicationFactor: replicas, config: configs } = flags;
    const [{ error }] = await createTopics(cluster, [{ name, partitions, replicas, configs }]);
    if (!error) {
      present(flags, { name, created: true, partitions }, () => [
        `Created topic ${name} with ${plural(partitions, 'partition')}.`,
      ]);
    } else if (flags.ifNotExists && hasCode(error, ErrorCode.TOPIC_ALREADY_EXISTS)) {
      present(flags, { name, created: false }, () => [`Topic ${name} exists already.`]);
    } else throw error;
  });
}

export function list(flags: ToolFlags & { internal?: boolean }): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const topics = (await cluster.metadata(null)).topics
      .filter(({ isInternal }) => flags.internal || !isInternal)
      .map(({ name, topicId: id, partitions }) => ({ name: name ?? '', id, partitions: partitions.length }))
      .sort((left, right) => (left.name < right.name ? -1 : 1));
    present(flags, topics, () => topics.map(({ name }) => name));
  });
}

export function describe(name: string, flags: ToolFlags & { allConfigs?: boolean }): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const { topicId: id, partitions: found } = await cluster.topic(name);
    // A partition that has lost its leader is just what someone may be looking for.
    const led = found.flatMap(({ leaderId }, partition) => (leaderId < 0 ? [] : [{ topic: name, partition }]));
    const offsets = async (edge: 'earliest' | 'latest'): Promise<Map<number, number>> =>
      new Map((await listOffsets(cluster, led, edge)).map(({ partition, offset }) => [partition, offset]));
    const [starts, ends, [{ configs: entries }]] = await Promise.all([
      offsets('earliest'),
      offsets('latest'),
      describeConfigs(cluster, [name]).then(succeeded),
    ]);
    const configs = entries
      .filter((entry) => flags.allConfigs || isOverride(entry))
      .map(({ name, value }) => [name, value] as const)
      .sort();
    const partitions = found.map(({ partitionIndex: partition, leaderId, replicaNodes, isrNodes }) => ({
      partition,
      leader: leaderId < 0 ? null : leaderId,
      replicas: replicaNodes,
      inSync: isrNodes,
      startOffset: starts.get(partition) ?? null,
      endOffset: ends.get(partition) ?? null,
    }));
    present(flags, { name, id, configs: Object.fromEntries(configs), partitions }, () => [
      `Topic ${name} (id ${id}) has ${plural(partitions.length, 'partition')}.`,
      ...configs.map(([key, value]) => `  ${key}=${value ?? ''}`),
      '',
      ...table(
        ['PARTITION', 'LEADER', 'REPLICAS', 'IN SYNC', 'START', 'END'],
        partitions.map((row) => [
          row.partition,
          row.leader,
          `${row.replicas}`,
          `${row.inSync}`,
          row.startOffset,
          row.endOffset,
        ]),
      ),
    ]);
  });
}

interface AlterFlags extends ToolFlags {
  partitions?: number;
  config?: Record<string, string>;
  deleteConfig?: string[];
}

export function alter(name: string, flags: AlterFlags): Promise<void> {
  const { partitions, config = {}, deleteConfig = [] } = flags;
  const both = deleteConfig.find((key) => Object.hasOwn(config, key));
  if (both) throw new UsageError(`${both} is both set and deleted`);
  const configs = { ...config, ...Object.fromEntries(deleteConfig.map((key) => [key, null])) };
  const changes = Object.entries(configs).map(([key, value]) =>
    value === null ? `${key} at its default` : `${key}=${value}`,
  );
  if (partitions === undefined && changes.length === 0) {
    throw new UsageError('nothing to alter: give --partitions, --config or --delete-config');
  }
  return withCluster(flags, async (cluster) => {
    const before = (await cluster.topic(name)).partitions.length;
    const grown = partitions === undefined || partitions === before ? [] : [{ name, count: partitions }];
    // Partitions can never be taken back, so they are tried first and added last.
    succeeded(await createPartitions(cluster, grown, { validateOnly: true }));
    if (changes.length > 0) succeeded(await alterConfigs(cluster, [{ name, configs }]));
    succeeded(await createPartitions(cluster, grown));
    if (partitions !== undefined) changes.unshift(plural(partitions, 'partition'));
    present(flags, { name, partitions: partitions ?? before, configs }, () => [
      `Topic ${name} now has ${changes.join(', ')}.`,
    ]);
  });
}

export function remove(name: string, flags: ToolFlags & { ifExists?: boolean }): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const [{ error }] = await deleteTopics(cluster, [name]);
    if (error && !hasCode(error, ErrorCode.UNKNOWN_TOPIC_OR_PARTITION)) throw error;
    if (error && !flags.ifExists) throw new Error(`topic ${name} does not exist`);
    present(flags, { name, deleted: !error }, () => [
      error ? `Topic ${name} does not exist.` : `Deleted topic ${name}.`,
    ]);
  });
}
