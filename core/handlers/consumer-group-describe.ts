import { isClassic } from '../groups/consumer/classic-protocol.ts';
import { type ByTopic, byTopic } from '../groups/consumer/partitions.ts';
import { assignorOf, consumerGroupState, consumerOf, heldBy } from '../groups/consumer/targets.ts';
import { Groups, Members, Targets } from '../groups/groups.ts';
import type { ResponseInit } from '../protocol/api.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { ConsumerGroupDescribe } from '../protocol/messages/consumer-group-describe.ts';
import { findTopic } from '../topics/topics.ts';
import type { Context } from './context.ts';
import { attempt, handler } from './handler.ts';

type Described = NonNullable<ResponseInit<typeof ConsumerGroupDescribe>['groups']>[number];

const MemberType = { classic: 0, consumer: 1 } as const;

function describe(groupId: string, context: Context): Described {
  const { draft } = context;
  const group = draft.get(Groups, groupId);
  if (groupId === '') throw new KafkaError(ErrorCode.INVALID_GROUP_ID);
  if (!group?.isConsumer)
    throw new KafkaError(ErrorCode.GROUP_ID_NOT_FOUND, `Group ${groupId} is not a consumer group.`);
  const named = (partitions: ByTopic) => ({
    topicPartitions: partitions.flatMap((part) => {
      draft.spend(part.partitions.length);
      const topicName = findTopic(draft, { name: null, topicId: part.topicId })?.name;
      if (topicName) context.require('Describe', 'Topic', topicName);
      return topicName ? { ...part, topicName } : [];
    }),
  });
  const members = draft.range(Members, groupId);
  return {
    groupState: consumerGroupState(draft, group),
    groupEpoch: group.generation,
    assignmentEpoch: group.assignedGeneration,
    assignorName: assignorOf(members),
    members: members.map((member) => {
      const { epoch, rackId, topics, pattern } = consumerOf(member);
      return {
        ...member,
        rackId,
        memberEpoch: epoch,
        subscribedTopicNames: topics,
        subscribedTopicRegex: pattern,
        assignment: named(byTopic(heldBy(consumerOf(member)))),
        targetAssignment: named(draft.get(Targets, groupId, member.memberId)?.partitions ?? []),
        memberType: isClassic(member) ? MemberType.classic : MemberType.consumer,
      };
    }),
  };
}

export const consumerGroupDescribe = handler(ConsumerGroupDescribe, {
  decide({ groupIds, includeAuthorizedOperations }, context) {
    return {
      groups: groupIds.map((groupId) => ({
        groupId,
        ...attempt(() => {
          context.require('Describe', 'Group', groupId);
          const authorizedOperations = includeAuthorizedOperations ? context.allowedOn('Group', groupId) : undefined;
          return { ...describe(groupId, context), authorizedOperations };
        }),
      })),
    };
  },
});
