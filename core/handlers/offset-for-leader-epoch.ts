/** Epoch 0 is the only one, and the log is never truncated, so it ends where the log does now. */
import { boundsOf } from '../groups/offsets-topic.ts';
import { OffsetForLeaderEpoch } from '../protocol/messages/offset-for-leader-epoch.ts';
import { withPartition } from './context.ts';
import { handler } from './handler.ts';

export const offsetForLeaderEpoch = handler(OffsetForLeaderEpoch, {
  async read({ topics }, context) {
    return {
      topics: topics.map(({ topic: name, partitions }) => {
        const named = context.topic({ name }, 'Describe');
        return {
          topic: name,
          partitions: partitions.map(({ partition, currentLeaderEpoch, leaderEpoch }) => {
            const topic = withPartition(named, partition, currentLeaderEpoch);
            if (typeof topic === 'number') return { partition, errorCode: topic };
            if (leaderEpoch !== 0) return { partition };
            return { partition, leaderEpoch, endOffset: BigInt(boundsOf(context.draft, topic, partition).endOffset) };
          }),
        };
      }),
    };
  },
});
