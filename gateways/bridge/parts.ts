/** What receivers and senders share of Wadi's side. */
import type { TopicMetadata } from '../../client/cluster.ts';
import type { ClientConfig } from '../../client/config.ts';
import type { Log } from '../../core/host.ts';
import { NO_UUID } from '../../core/protocol/types.ts';
import type { RemoteRegistry } from '../../core/registry/remote.ts';
import type { Remote, TopicFacts } from './remote/ports.ts';
import { tagOf } from './trail.ts';

export interface Parts {
  client: ClientConfig;
  /** Wadi's own. */
  registry?: RemoteRegistry;
  remote: Remote;
  instanceId: string;
  log: Log;
}

export function factsOf({ name, topicId, partitions }: TopicMetadata): TopicFacts {
  const identity = topicId === NO_UUID ? `${name}` : Buffer.from(topicId, 'base64url');
  return { name: name ?? '', tag: tagOf(identity), partitions: partitions.length };
}
