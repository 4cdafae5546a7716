/** What consumers put in the opaque bytes of JoinGroup and SyncGroup. */
import { prefixed } from '../prefixed.ts';
import { array, bytes, int32, string } from '../types.ts';
import { partitionsByTopic } from './shapes.ts';

export const ConsumerProtocolSubscription = prefixed(3, {
  topics: array(string),
  userData: bytes.optional(),
  ownedPartitions: partitionsByTopic.in('1+'),
  generationId: int32.default(-1).in('2+'),
  rackId: string.optional().in('3+'),
});

export const ConsumerProtocolAssignment = prefixed(3, {
  assignedPartitions: partitionsByTopic,
  userData: bytes.optional(),
});
