/** The cluster as a whole: brokers, elections, reassignments, ACLs, quotas and users. */

import { HANDLERS } from '../../../core/handlers/index.ts';
import { AlterClientQuotas } from '../../../core/protocol/messages/alter-client-quotas.ts';
import { AlterPartitionReassignments } from '../../../core/protocol/messages/alter-partition-reassignments.ts';
import { AlterUserScramCredentials } from '../../../core/protocol/messages/alter-user-scram-credentials.ts';
import { ApiVersions } from '../../../core/protocol/messages/api-versions.ts';
import { CreateAcls } from '../../../core/protocol/messages/create-acls.ts';
import { DeleteAcls } from '../../../core/protocol/messages/delete-acls.ts';
import { DescribeAcls } from '../../../core/protocol/messages/describe-acls.ts';
import { DescribeClientQuotas } from '../../../core/protocol/messages/describe-client-quotas.ts';
import { DescribeCluster } from '../../../core/protocol/messages/describe-cluster.ts';
import { DescribeUserScramCredentials } from '../../../core/protocol/messages/describe-user-scram-credentials.ts';
import { ElectLeaders } from '../../../core/protocol/messages/elect-leaders.ts';
import { FindCoordinator } from '../../../core/protocol/messages/find-coordinator.ts';
import { ListPartitionReassignments } from '../../../core/protocol/messages/list-partition-reassignments.ts';
import type { Pair } from './pair.ts';
import { Parted } from './pair.ts';

/** Every version of every API, with each field at its default. */
export async function emptyRequests(pair: Pair) {
  for (const { api } of HANDLERS.values()) {
    for (const version of await pair.versionsOf(api)) {
      // Kafka never answers acks=0, nor an AddPartitionsToTxn without a transaction.
      await pair
        .ask(
          api,
          { acks: 1, transactions: [{}], timeoutMs: 60_000, validateOnly: true },
          { from: version, to: version, isListing: true },
        )
        .catch((error) => {
          if (!(error instanceof Parted)) throw error;
        });
    }
  }
}

export async function cluster(pair: Pair) {
  const { pick, mostly, some, chance } = pair;
  const real = await pair.createTopic('t', 2);
  const name = () => mostly(real.name, `${pair.name}absent`);
  const partition = () => pick(0, 1, 2, -1);
  await pair.walk(
    20,
    () => {
      const software = {
        clientSoftwareName: mostly('a-client', '', '-a', 'a b'),
        clientSoftwareVersion: mostly('1.0', '1_0'),
      };
      return pair.ask(ApiVersions, {
        ...software,
        ...mostly({}, { clusterId: 'other', nodeId: 1 }, { clusterId: 'other' }, { nodeId: 1 }),
      });
    },
    () =>
      pair.ask(DescribeCluster, {
        includeClusterAuthorizedOperations: chance(),
        endpointType: mostly(1, 0, 2, 3),
        includeFencedBrokers: chance(),
      }),
    () =>
      pair.ask(FindCoordinator, {
        key: pick('a', ''),
        coordinatorKeys: some(() => pick('a', 'b', '')),
        keyType: mostly(pick(0, 1), 3),
      }),
    () =>
      pair.ask(
        ElectLeaders,
        {
          electionType: mostly(pick(0, 1), 2),
          topicPartitions: mostly([{ topic: name(), partitions: [partition()] }], null),
        },
        { isListing: true },
      ),
    () => {
      const partitions = [{ partitionIndex: partition(), replicas: pick(null, [1], [], [2], [1, 1]) }];
      return pair.ask(AlterPartitionReassignments, {
        allowReplicationFactorChange: chance(),
        topics: [{ name: name(), partitions }],
      });
    },
    () =>
      pair.ask(ListPartitionReassignments, { topics: pick(null, [{ name: name(), partitionIndexes: [partition()] }]) }),
  );
}

export async function security(pair: Pair) {
  const { pick, mostly, some, chance } = pair;
  const name = () => `${pair.name}${pick('a', 'ab')}`;
  const principal = `User:${pair.name}`;
  const filter = () => ({
    resourceTypeFilter: pick(1, 2, 3),
    resourceNameFilter: pick(null, name()),
    patternTypeFilter: pick(1, 2, 3, 4),
    principalFilter: principal,
    hostFilter: pick(null, '*'),
    operation: pick(1, 1, 3),
    permissionType: pick(1, 1, 3),
  });
  const acl = () => ({
    resourceType: mostly(pick(2, 3), 4, 5),
    resourceName: mostly(name(), ''),
    resourcePatternType: pick(3, 4),
    principal: mostly(principal, 'nobody'),
    host: '*',
    operation: pick(2, 3, 4),
    permissionType: pick(2, 3),
  });
  const entity = () => [{ entityType: mostly(pick('user', 'client-id'), 'other'), entityName: name() }];
  const quota = () => ({
    key: mostly(pick('producer_byte_rate', 'consumer_byte_rate'), 'other'),
    value: mostly(1e6, 0, -1, 1.5),
    remove: chance(0.2),
  });
  const credential = () => ({
    name: mostly(name(), ''),
    mechanism: mostly(pick(1, 2), 0, 3),
    iterations: mostly(4096, 4095, 16_385),
    salt: Buffer.alloc(16, 1),
  });
  await pair.walk(
    20,
    () => pair.ask(CreateAcls, { creations: [acl()] }),
    () => pair.ask(DescribeAcls, filter()),
    () => pair.ask(DeleteAcls, { filters: [filter()] }),
    () => pair.ask(AlterClientQuotas, { entries: [{ entity: entity(), ops: some(quota) }], validateOnly: chance(0.2) }),
    () =>
      pair.ask(DescribeClientQuotas, {
        components: entity().map(({ entityType, entityName }) => ({
          entityType,
          match: entityName,
          matchType: mostly(0, 1, 2, 3),
        })),
        strict: chance(),
      }),
    () => {
      const upsertions = pick([credential()], [credential(), credential()]).map((each) => ({
        ...each,
        saltedPassword: Buffer.alloc(each.mechanism === 1 ? 32 : 64, 2),
      }));
      const both = { deletions: upsertions.slice(0, 1), upsertions: upsertions.slice(-1) };
      return pair.ask(
        AlterUserScramCredentials,
        chance(0.6) ? { upsertions } : pick<object>({ deletions: upsertions }, both),
      );
    },
    () =>
      pair.ask(
        DescribeUserScramCredentials,
        {
          users: mostly(
            some(() => ({ name: name() })),
            null,
          ),
        },
        { isListing: true },
      ),
  );
}
