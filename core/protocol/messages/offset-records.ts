/** The records of `__consumer_offsets`, in the versions that Kafka 2.1 to 4.0 wrote, which its readers all know. */
import { prefixed } from '../prefixed.ts';
import { int32, int64, string } from '../types.ts';

export const OffsetCommitKey = prefixed(1, { group: string, topic: string, partition: int32 });

export const OffsetCommitValue = prefixed(3, {
  offset: int64,
  leaderEpoch: int32,
  metadata: string,
  commitTimestamp: int64,
});
