import { CONSUMER_PROTOCOL, subscriptionOf } from '../groups/consumer/classic-protocol.ts';
import { topicNamesOf } from '../groups/consumer/targets.ts';
import { Groups, Members, type Offset, Offsets } from '../groups/groups.ts';
import { removeOffsets } from '../groups/offsets.ts';
import { partitionName } from '../groups/partition-names.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { OffsetDelete } from '../protocol/messages/offset-delete.ts';
import { byPartition } from '../transactions/pending-offsets.ts';
import { PendingOffsets } from '../transactions/transactions.ts';
import { withPartition } from './context.ts';
import { handler } from './handler.ts';

export const offsetDelete = handler(OffsetDelete, {
  decide({ groupId, topics }, context) {
    const { draft } = context;
    context.require('Delete', 'Group', groupId);
    const group = draft.get(Groups, groupId);
    if (!group) throw new KafkaError(groupId === '' ? ErrorCode.INVALID_GROUP_ID : ErrorCode.GROUP_ID_NOT_FOUND);
    const members = draft.range(Members, groupId);
    if (members.length > 0 && group.protocolType !== CONSUMER_PROTOCOL) throw new KafkaError(ErrorCode.NON_EMPTY_GROUP);
    // A member whose subscription cannot be read may be using any topic.
    const subscriptions = members.map((member) =>
      member.consumer ? topicNamesOf(member.consumer) : subscriptionOf(draft, member)?.topics,
    );
    const pendings = byPartition(draft.range(PendingOffsets, groupId));
    const removed = new Set<Offset>();
    const response = {
      topics: topics.map(({ name, partitions }) => {
        const named = context.topic({ name }, 'Read');
        const isInUse = subscriptions.some((names) => names?.includes(name) ?? true);
        const remove = (index: number): number => {
          const topic = withPartition(named, index);
          if (typeof topic === 'number') return topic;
          if (isInUse) return ErrorCode.GROUP_SUBSCRIBED_TO_TOPIC;
          const partition = partitionName(topic.id, index);
          for (const pending of pendings.get(partition) ?? []) draft.delete(PendingOffsets, pending);
          const offset = draft.get(Offsets, groupId, partition);
          if (offset) removed.add(offset);
          return ErrorCode.NONE;
        };
        return {
          name,
          partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, errorCode: remove(partitionIndex) })),
        };
      }),
    };
    removeOffsets(draft, [...removed]);
    return response;
  },
});
