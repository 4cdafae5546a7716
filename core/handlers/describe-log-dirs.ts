/** The store is one directory of unknown capacity. Every advertised address serves, and so reports, every partition. */
import { DescribeLogDirs } from '../protocol/messages/describe-log-dirs.ts';
import { allTopics, findTopic, hasPartition, indexesOf } from '../topics/topics.ts';
import { handler } from './handler.ts';

export const describeLogDirs = handler(DescribeLogDirs, {
  async read(request, context) {
    const { draft, cluster } = context;
    context.require('Describe', 'Cluster');
    const asked =
      request.topics ?? allTopics(draft).map((topic) => ({ topic: topic.name, partitions: indexesOf(topic) }));
    const topics = asked.flatMap(({ topic: name, partitions }) => {
      const topic = findTopic(draft, { name });
      if (!topic) return [];
      const sizes = partitions
        .filter((index) => hasPartition(topic, index))
        .map((partitionIndex) => ({
          partitionIndex,
          partitionSize: BigInt(draft.partition(topic, partitionIndex).sizeBytes),
        }));
      return sizes.length > 0 ? { name, partitions: sizes } : [];
    });
    return { results: [{ logDir: `/${cluster.identity.clusterId}`, topics }] };
  },
});
