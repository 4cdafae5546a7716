/** Every partition always has its preferred leader, so no election is ever needed. */
import { ErrorCode } from '../protocol/errors.ts';
import { ElectLeaders } from '../protocol/messages/elect-leaders.ts';
import { allTopics, findTopic } from '../topics/topics.ts';
import { withPartition } from './context.ts';
import { handler } from './handler.ts';

/** Preferred and unclean. */
const ELECTION_TYPES = [0, 1];

export const electLeaders = handler(ElectLeaders, {
  decide({ topicPartitions, electionType }, context) {
    const isAllowed = context.may('Alter', 'Cluster');
    const fault = ELECTION_TYPES.includes(electionType) ? ErrorCode.NONE : ErrorCode.INVALID_REQUEST;
    const errorCode = isAllowed ? fault : ErrorCode.CLUSTER_AUTHORIZATION_FAILED;
    const asked =
      topicPartitions ??
      (errorCode ? [] : allTopics(context.draft)).map(({ name }) => ({ topic: name, partitions: [] }));
    const replicaElectionResults = asked.map(({ topic: name, partitions }) => {
      const named = errorCode || (findTopic(context.draft, { name }) ?? ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
      const partitionResult = partitions.map((partitionId) => {
        const topic = withPartition(named, partitionId);
        return {
          partitionId,
          errorCode: typeof topic === 'number' ? topic : ErrorCode.ELECTION_NOT_NEEDED,
          errorMessage: null,
        };
      });
      return { topic: name, partitionResult };
    });
    return { errorCode, replicaElectionResults };
  },
});
