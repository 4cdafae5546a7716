/** Which jobs there are, and running them: one step for a shim's timer, or all that is due for cron and the command. */

import type { Cluster } from '../cluster.ts';
import { passDeadlines } from '../deadlines.ts';
import { messageOf } from '../host.ts';
import { lake } from '../lake/job.ts';
import type { Draft } from '../state/draft.ts';
import { checkpoint, trim } from './checkpoint.ts';
import { compact } from './compaction/job.ts';
import { consolidate } from './consolidate.ts';
import { expire } from './expire.ts';
import { type Job, NEVER } from './job.ts';
import { merge } from './merge.ts';
import { page } from './page.ts';
import { retain } from './retain.ts';
import { emptyTrash, sweepSegments, sweepYoung } from './sweep.ts';

const JOBS: readonly Job[] = [
  checkpoint,
  lake,
  merge,
  retain,
  compact,
  consolidate,
  page,
  expire,
  trim,
  sweepYoung,
  sweepSegments,
  emptyTrash,
];

export interface Task {
  /** A job's name, and after a colon one of its parts. */
  task: string;
  atMs: number;
}

export function tasksOf(cluster: Cluster, draft: Draft): Task[] {
  const tasks: Task[] = [];
  for (const job of JOBS) {
    const atMs = job.dueAtMs(draft, cluster);
    if (atMs === NEVER) continue;
    const parts = job.parts && atMs <= draft.nowMs ? job.parts(draft, cluster) : [''];
    for (const part of parts) tasks.push({ task: `${job.name}:${part}`, atMs });
  }
  return tasks;
}

/** Does one step, if the task is still due. */
export async function runTask(cluster: Cluster, task: string): Promise<void> {
  const draft = cluster.view();
  const isDue = tasksOf(cluster, draft).some((due) => due.task === task && due.atMs <= draft.nowMs);
  const job = JOBS.find(({ name }) => task.startsWith(`${name}:`));
  if (job && isDue) await job.run(cluster, task.slice(job.name.length + 1));
}

/** How many steps each job took. */
export type Steps = Record<string, number>;

/**
 * Works until nothing that was due at the start is left, or until `untilMs`. A job that fails does not stop the
 * others; the failures are thrown together at the end.
 */
export async function runDueTasks(cluster: Cluster, untilMs: number = NEVER): Promise<Steps> {
  await cluster.commit((draft) => passDeadlines(draft, cluster.identity));
  const startedAtMs = cluster.host.now();
  const steps: Steps = {};
  const stuck = new Set<string>();
  const failures: string[] = [];
  for (;;) {
    const due = tasksOf(cluster, cluster.view()).filter(({ task, atMs }) => atMs <= startedAtMs && !stuck.has(task));
    if (due.length === 0 || cluster.host.now() >= untilMs) break;
    for (const { task } of due) {
      if (cluster.host.now() >= untilMs) break;
      const before = cluster.state.sequence;
      const [name] = task.split(':');
      await runTask(cluster, task).catch((error: unknown) => {
        failures.push(`${name}: ${messageOf(error)}`);
        stuck.add(task);
      });
      if (cluster.state.sequence === before) stuck.add(task);
      else steps[name] = (steps[name] ?? 0) + 1;
    }
  }
  for (const job of JOBS)
    failures.push(...(job.faults?.(cluster.view(), cluster) ?? []).map((fault) => `${job.name}: ${fault}`));
  if (failures.length > 0) throw new Error(`maintenance failed. ${failures.join('; ')}`);
  return steps;
}
