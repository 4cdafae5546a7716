/** Creating, growing, describing and deleting topics. */

import { CreatePartitions } from '../../../core/protocol/messages/create-partitions.ts';
import { CreateTopics } from '../../../core/protocol/messages/create-topics.ts';
import { DeleteTopics } from '../../../core/protocol/messages/delete-topics.ts';
import { DescribeTopicPartitions } from '../../../core/protocol/messages/describe-topic-partitions.ts';
import { Metadata } from '../../../core/protocol/messages/metadata.ts';
import { NO_UUID } from '../../../core/protocol/types.ts';
import type { Pair } from './pair.ts';

export const UNKNOWN_ID = 'AAAAAAAAAAAAAAAAAAABAA';

export async function topics(pair: Pair) {
  const { pick, mostly, some, chance } = pair;
  const ids = [UNKNOWN_ID, (await pair.createTopic('a', 3)).topicId];
  const odd = ['', '.', '..', `${pair.name} a`, `${pair.name}é`, pair.name.padEnd(250, 'x')];
  const name = () => mostly(`${pair.name}${pick('a', 'b', 'c.d', 'c_d')}`, ...odd);
  const brokerIds = () => mostly([1], [], [1, 1], [-1]);
  const wanted = () => ({
    name: name(),
    configs: mostly([], [{ name: 'no.such', value: '1' }], [{ name: 'retention.ms', value: null }]),
    ...(chance(0.75)
      ? { numPartitions: mostly(pick(1, 2, -1), 0, -2), replicationFactor: mostly(pick(1, -1), 0, -2) }
      : {
          numPartitions: mostly(-1, 1),
          replicationFactor: mostly(-1, 1),
          assignments: mostly([1, 0], [1], [0, 2]).map((partitionIndex) => ({
            partitionIndex,
            brokerIds: brokerIds(),
          })),
        }),
  });
  const create = () => pair.ask(CreateTopics, { topics: some(wanted), validateOnly: chance(0.3) });
  const ref = () => pick<object>({ name: name() }, { name: null, topicId: pick(...ids) });
  await pair.walk(
    30,
    create,
    create,
    () => {
      const assignments = () => pick(null, null, [], [{ brokerIds: brokerIds() }]);
      const grown = some(() => ({ name: name(), count: pick(-1, 0, 1, 2, 3, 4), assignments: assignments() }));
      return pair.ask(CreatePartitions, { topics: grown, validateOnly: chance(0.3), timeoutMs: 60_000 });
    },
    () => {
      const refs = mostly(
        some(ref),
        [{ name: name() }, { name: name() }],
        [{ name: null, topicId: NO_UUID }],
        [{ name: name(), topicId: ids[1] }],
      );
      return pair.ask(DeleteTopics, { topicNames: some(name), topics: refs, timeoutMs: 60_000 });
    },
    async () => {
      const asked = { includeTopicAuthorizedOperations: chance(), includeClusterAuthorizedOperations: chance() };
      const all = (version) => ({ ...asked, topics: version === 0 ? [] : null });
      const reply = await pair.ask(Metadata, all, { isListing: true });
      for (const { name, topicId } of reply.topics)
        if (name.startsWith(pair.name) && topicId !== NO_UUID) ids.push(topicId);
    },
    () => {
      const body = { topics: some(() => ({ name: name() })), includeTopicAuthorizedOperations: chance() };
      return pair.ask(Metadata, { ...body, allowAutoTopicCreation: false }, { from: 4 });
    },
    () => pair.ask(Metadata, { topics: mostly(some(ref), []), allowAutoTopicCreation: false }, { from: 12 }),
    () => {
      const asked = [...some(name), name()];
      const cursor = pick(null, { topicName: mostly(asked[0], name()), partitionIndex: pick(-1, 0, 1, 5) });
      const body = { topics: asked.map((each) => ({ name: each })), responsePartitionLimit: pick(0, 1, 2, 3, 2000) };
      return pair.ask(DescribeTopicPartitions, { ...body, cursor });
    },
  );
  const { name: both, topicId } = await pair.createTopic('both');
  await pair.ask(DeleteTopics, { topics: [{ name: both }, { name: null, topicId }], timeoutMs: 60_000 }, { from: 6 });
  const replicated = { name: `${pair.name}r`, numPartitions: 1, replicationFactor: 3 };
  await pair.ask(CreateTopics, { topics: [replicated], validateOnly: true });
  await pair.ask(Metadata, { topics: [{ name: `${pair.name}new` }] });
}
