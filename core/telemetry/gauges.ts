/** The measurements that only the state can give. Their cost follows its size, so a shim asks for them seldom. */

import type { Gauges } from '../bundle/format.ts';
import type { Cluster } from '../cluster.ts';
import { Offsets } from '../groups/groups.ts';
import { boundsOf } from '../groups/offsets-topic.ts';
import { partitionOf } from '../groups/partition-names.ts';
import { LakeProgress } from '../maintenance/lake-progress.ts';
import { tasksOf } from '../maintenance/schedule.ts';
import { bytesOf } from '../protocol/bytes.ts';
import type { Draft } from '../state/draft.ts';
import { findTopic } from '../topics/topics.ts';

/** Each pair of group and topic is a time series, and a collector takes only so many. The largest lags are kept. */
const MAX_LAGS = 2000;

function groupLags(draft: Draft): Gauges['groupLags'] {
  const lags = new Map<string, Gauges['groupLags'][number]>();
  for (const offset of draft.all(Offsets)) {
    const { topicId, index } = partitionOf(offset);
    const topic = findTopic(draft, { name: null, topicId });
    if (!topic) continue;
    const { startOffset, endOffset } = boundsOf(draft, topic, index);
    const lag = lags.get(topicId + offset.groupId) ?? { group: offset.groupId, topic: topic.name, records: 0 };
    lag.records += Math.max(0, endOffset - Math.max(startOffset, Number(offset.offset)));
    lags.set(topicId + offset.groupId, lag);
  }
  return [...lags.values()].sort((a, b) => b.records - a.records).slice(0, MAX_LAGS);
}

function lakeLags(draft: Draft): Gauges['lakeLags'] {
  const lags = draft.all(LakeProgress).flatMap(({ topicId, hasTable, offsets }) => {
    const topic = hasTable ? findTopic(draft, { name: null, topicId }) : undefined;
    if (!topic) return [];
    const behind = draft.state.log
      .partitionsOf(topic.number)
      .map(({ index, startOffset, stableOffset }) => stableOffset - Math.max(startOffset, offsets[index] ?? 0));
    return { topic: topic.name, records: behind.reduce((sum, records) => sum + Math.max(0, records), 0) };
  });
  return lags.sort((a, b) => b.records - a.records).slice(0, MAX_LAGS);
}

export function gaugesOf(cluster: Cluster): Gauges {
  const draft = cluster.view();
  const { log } = draft.state;
  const [oldest] = log.young.values();
  return {
    groupLags: groupLags(draft),
    lakeLags: lakeLags(draft),
    logBytes: bytesOf(log.partitions()),
    unmergedBytes: log.youngBytes,
    unmergedAgeMs: oldest ? Math.max(0, draft.nowMs - oldest.committedAtMs) : 0,
    dueTasks: tasksOf(cluster, draft).filter(({ atMs }) => atMs <= draft.nowMs).length,
  };
}
