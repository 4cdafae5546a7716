/** There are no client metrics subscriptions and no broker loggers to list. */
import { GroupConfigs } from '../groups/configs.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { ListConfigResources } from '../protocol/messages/list-config-resources.ts';
import { allTopics } from '../topics/topics.ts';
import { brokersOf } from './brokers.ts';
import { ConfigResource } from './configurable.ts';
import { handler } from './handler.ts';

const BROKER_LOGGER = 8;
const CLIENT_METRICS = 16;

export const listConfigResources = handler(ListConfigResources, {
  decide({ resourceTypes }, context) {
    const { draft, version } = context;
    context.require('DescribeConfigs', 'Cluster');
    const listers = new Map<number, () => string[]>([
      [ConfigResource.group, () => draft.all(GroupConfigs).map(({ groupId }) => groupId)],
      [CLIENT_METRICS, () => []],
      [BROKER_LOGGER, () => []],
      [ConfigResource.broker, () => brokersOf(context).map(({ nodeId }) => String(nodeId))],
      [ConfigResource.topic, () => allTopics(draft).map(({ name }) => name)],
    ]);
    const wanted = version === 0 ? [CLIENT_METRICS] : resourceTypes;
    if (!wanted.every((type) => listers.has(type))) throw new KafkaError(ErrorCode.UNSUPPORTED_VERSION);
    const listed = [...listers].filter(([type]) => wanted.length === 0 || wanted.includes(type));
    return {
      configResources: listed.flatMap(([resourceType, list]) =>
        list().map((resourceName) => ({ resourceName, resourceType })),
      ),
    };
  },
});
