/** Merges young objects, oldest first, into a few that are sorted by partition. That frees the journal and the index. */
import type { Cluster } from '../cluster.ts';
import { YOUNG_EXTENTS } from '../log/caps.ts';
import type { Log } from '../log/log.ts';
import { type LogObject, sequenceOf } from '../log/objects.ts';
import { type Job, NEVER } from './job.ts';
import { type Run, rewriteRuns } from './rewrite.ts';
import { stepBytesOf } from './segments.ts';

const STEP_OBJECTS = 1000;
const STEP_EXTENTS = 40_000;
/** Each young object pins a journal entry or a blob. */
const SOFT_MAX_OBJECTS = 5000;
/** Of the soft cap, what a function with little memory lets gather. */
const LOW_MEMORY_SHARE = 1 / 3;

function isPressed(extentCount: number, objectCount: number, { settings }: Cluster): boolean {
  const softExtents = YOUNG_EXTENTS.soft * (settings.lowMemory ? LOW_MEMORY_SHARE : 1);
  return extentCount >= softExtents || objectCount >= SOFT_MAX_OBJECTS;
}

/**
 * The young objects in steps' worth, oldest first. A step is named by its first object. It ends with a whole entry if it
 * can: the objects of one entry take turns within a partition, so parting them would leave slivers to merge again.
 */
function* steps(log: Log, cluster: Cluster): Iterable<LogObject[]> {
  const stepBytes = stepBytesOf(cluster);
  const objects = [...log.young.values()];
  for (let start = 0; start < objects.length; ) {
    let end = start + 1;
    let wholeEnd: number | undefined;
    let bytes = objects[start].liveBytes;
    let extents = objects[start].extentCount;
    for (; end < objects.length; end++) {
      if (sequenceOf(objects[end].id) !== sequenceOf(objects[end - 1].id)) wholeEnd = end;
      bytes += objects[end].liveBytes;
      extents += objects[end].extentCount;
      if (bytes > stepBytes || extents > STEP_EXTENTS || end - start === STEP_OBJECTS) break;
    }
    if (end < objects.length) end = wholeEnd ?? end;
    yield objects.slice(start, end);
    start = end;
  }
}

function runsIn(log: Log, objects: readonly LogObject[]): Run[] {
  const ids = new Set(objects.map(({ id }) => id));
  const runs: Run[] = [];
  for (const partition of log.partitions()) {
    const index = log.indexOf(partition);
    let run: Run | undefined;
    for (let at = 0; at < index.extents.length; at++) {
      if (!ids.has(index.extents.objectIdAt(at))) {
        run = undefined;
        continue;
      }
      run ??= { partition, extents: [] };
      if (run.extents.push(index.locate(at)) === 1) runs.push(run);
    }
  }
  return runs;
}

export const merge: Job = {
  name: 'merge',

  dueAtMs({ state: { log } }, cluster) {
    const [oldest] = log.young.values();
    if (!oldest) return NEVER;
    const isUrgent = isPressed(log.youngExtentCount, log.young.size, cluster);
    return oldest.committedAtMs + (isUrgent ? 0 : cluster.settings.mergeDelay);
  },

  parts({ state: { log }, nowMs }, cluster) {
    const { mergeDelay, maintenanceConcurrency } = cluster.settings;
    const parts: string[] = [];
    let objectsLeft = log.young.size;
    let extentsLeft = log.youngExtentCount;
    for (const step of steps(log, cluster)) {
      // Only as many as relieve the pressure, so that a steady flow is merged a step at a time and not in bursts.
      if (!isPressed(extentsLeft, objectsLeft, cluster) && step[0].committedAtMs + mergeDelay > nowMs) break;
      if (parts.push(String(step[0].id)) === maintenanceConcurrency) break;
      objectsLeft -= step.length;
      for (const { extentCount } of step) extentsLeft -= extentCount;
    }
    return parts;
  },

  async run(cluster, part) {
    const { log } = cluster.state;
    for (const objects of steps(log, cluster)) {
      if (String(objects[0].id) === part) return rewriteRuns(cluster, runsIn(log, objects));
    }
  },
};
