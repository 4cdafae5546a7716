/** What receivers and senders share of Wadi's side. */
import type { TopicMetadata } from '../../client/cluster.ts';
import type { ClientConfig } from '../../client/config.ts';
import type { Log } from '../../core/host.ts';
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
  const id = Buffer.from(topicId, 'base64url');
  return { name: name ?? '', tag: tagOf(name ?? '', id), partitions: partitions.length };
}
