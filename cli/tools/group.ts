import { deleteGroup, describeGroup, listGroups } from '../../client/admin/groups.ts';
import type { Cluster } from '../../client/cluster.ts';
import { hasCode } from '../../client/errors.ts';
import { commitOffsets, committedOffsets, listOffsets } from '../../client/offsets.ts';
import {
  comparePartitions,
  type PartitionOffset,
  partitionName,
  type TopicPartition,
} from '../../client/partitions.ts';
import { ErrorCode } from '../../core/protocol/errors.ts';
import { withCluster } from '../connect/cluster.ts';
import type { ToolFlags } from '../flags/client.ts';
import { UsageError } from '../flags/parsers.ts';
import { plural, present, table } from '../output.ts';

function byName(offsets: readonly PartitionOffset[]): Map<string, number> {
  return new Map(offsets.map((entry) => [partitionName(entry), entry.offset]));
}

function distinct(partitions: readonly TopicPartition[]): TopicPartition[] {
  const named = new Map(
    partitions.map(({ topic, partition }) => [partitionName({ topic, partition }), { topic, partition }]),
  );
  return [...named.values()].sort(comparePartitions);
}

/** Leaves out partitions that are gone or have no leader, since a group may still hold offsets for them. */
async function reachable(cluster: Cluster, partitions: readonly TopicPartition[]): Promise<TopicPartition[]> {
  const leaders = await cluster.retry(() => cluster.locate(partitions));
  return partitions.filter((_, index) => typeof leaders[index] === 'number');
}

export function list(flags: ToolFlags): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const groups = (await listGroups(cluster)).sort((left, right) => (left.group < right.group ? -1 : 1));
    present(flags, groups, () =>
      table(
        ['GROUP', 'TYPE', 'STATE'],
        groups.map(({ group, type, state }) => [group, type, state]),
      ),
    );
  });
}

export function describe(name: string, flags: ToolFlags): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const group = await describeGroup(cluster, name);
    if (!group) throw new Error(`group ${name} does not exist`);
    const committed = await committedOffsets(cluster, name, { stable: false });
    const all = distinct([...committed, ...group.members.flatMap(({ assignment }) => assignment)]);
    const owners = new Map(
      group.members.flatMap((member) => member.assignment.map((at) => [partitionName(at), member])),
    );
    const offsets = byName(committed);
    const ends = byName(await listOffsets(cluster, await reachable(cluster, all), 'latest'));
    const partitions = all.map((where) => {
      const key = partitionName(where);
      const [offset = null, endOffset = null] = [offsets.get(key), ends.get(key)];
      const lag = offset === null || endOffset === null ? null : Math.max(0, endOffset - offset);
      return { ...where, offset, endOffset, lag, memberId: owners.get(key)?.memberId ?? null };
    });
    const lag = partitions.reduce((sum, row) => sum + (row.lag ?? 0), 0);
    present(flags, { ...group, lag, partitions }, () => [
      `Group ${name} is ${group.state}, with ${plural(group.members.length, 'member')} and a lag of ${lag}.`,
      '',
      ...table(
        ['TOPIC', 'PARTITION', 'OFFSET', 'END', 'LAG', 'CLIENT', 'HOST'],
        partitions.map((row) => {
          const owner = owners.get(partitionName(row));
          return [row.topic, row.partition, row.offset, row.endOffset, row.lag, owner?.clientId, owner?.clientHost];
        }),
      ),
    ]);
  });
}

interface ResetFlags extends ToolFlags {
  to?: number | 'earliest' | 'latest';
  toTime?: number;
  shiftBy?: number;
  execute?: boolean;
}

/** `taxi` or `taxi:0,2`. */
async function selected(cluster: Cluster, selector: string): Promise<TopicPartition[]> {
  const [, topic, numbers] = /^([^:]+)(?::(\d+(?:,\d+)*))?$/.exec(selector) ?? [];
  if (!topic) throw new UsageError(`'${selector}' is neither a topic nor a topic with partitions, such as taxi:0,2`);
  const { partitions } = await cluster.topic(topic);
  return (numbers?.split(',').map(Number) ?? [...partitions.keys()]).map((partition) => ({ topic, partition }));
}

/** Where each partition should go, kept inside its log. */
async function targets(
  cluster: Cluster,
  partitions: readonly TopicPartition[],
  current: ReadonlyMap<string, number>,
  { to, toTime, shiftBy = 0 }: ResetFlags,
): Promise<PartitionOffset[]> {
  const starts = await listOffsets(cluster, partitions, 'earliest');
  // The end of what is stable: a reader that skipped past an open transaction would never see it.
  const ends = await listOffsets(cluster, partitions, 'latest', 'read_committed');
  const timed = toTime === undefined ? undefined : await listOffsets(cluster, partitions, toTime, 'read_committed');
  const wanted = (index: number): number => {
    if (timed) return timed[index].offset < 0 ? Number.POSITIVE_INFINITY : timed[index].offset;
    if (to !== undefined) return to === 'earliest' ? 0 : to === 'latest' ? Number.POSITIVE_INFINITY : to;
    const offset = current.get(partitionName(partitions[index]));
    if (offset === undefined) throw new Error(`${partitionName(partitions[index])} has no committed offset to shift`);
    return offset + shiftBy;
  };
  return partitions.map((where, index) => {
    return { ...where, offset: Math.max(starts[index].offset, Math.min(wanted(index), ends[index].offset)) };
  });
}

export function reset(name: string, topics: readonly string[], flags: ResetFlags): Promise<void> {
  if ([flags.to, flags.toTime, flags.shiftBy].filter((given) => given !== undefined).length !== 1) {
    throw new UsageError('give exactly one of --to, --to-time and --shift-by');
  }
  return withCluster(flags, async (cluster) => {
    const members = (await describeGroup(cluster, name))?.members.length ?? 0;
    if (members > 0) throw new Error(`group ${name} has ${plural(members, 'member')}: stop its consumers first`);
    const committed = await committedOffsets(cluster, name);
    const chosen = await Promise.all(topics.map((selector) => selected(cluster, selector)));
    const all = distinct(topics.length > 0 ? chosen.flat() : committed);
    if (all.length === 0) throw new Error(`group ${name} has no offsets: name the topics to set them for`);
    const current = byName(committed);
    const offsets = await targets(cluster, all, current, flags);
    if (flags.execute) await commitOffsets(cluster, name, offsets);
    const partitions = offsets.map((row) => ({ ...row, previousOffset: current.get(partitionName(row)) ?? null }));
    present(flags, { group: name, executed: flags.execute ?? false, partitions }, () => [
      ...table(
        ['TOPIC', 'PARTITION', 'FROM', 'TO'],
        partitions.map(({ topic, partition, previousOffset, offset }) => [topic, partition, previousOffset, offset]),
      ),
      '',
      flags.execute
        ? `Reset ${plural(offsets.length, 'offset')} of group ${name}.`
        : 'Nothing has changed: add --execute to commit these offsets.',
    ]);
  });
}

export function remove(name: string, flags: ToolFlags): Promise<void> {
  return withCluster(flags, async (cluster) => {
    await deleteGroup(cluster, name).catch((error) => {
      if (hasCode(error, ErrorCode.GROUP_ID_NOT_FOUND)) throw new Error(`group ${name} does not exist`);
      throw hasCode(error, ErrorCode.NON_EMPTY_GROUP)
        ? new Error(`group ${name} has members: stop its consumers first`)
        : error;
    });
    present(flags, { group: name, deleted: true }, () => [`Deleted group ${name}.`]);
  });
}
