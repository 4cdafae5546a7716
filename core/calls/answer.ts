/** The function: a call in, a reply out. Every entry point, and the all-in-one broker, comes through here. */

import { SpanKind } from '@opentelemetry/api';
import { newestEntries } from '../bundle/entries.ts';
import { BLANK_REPLY, type Call, CallKind, callName, Refusal, type Reply } from '../bundle/format.ts';
import type { Cluster } from '../cluster.ts';
import { nextDeadlinesMs } from '../deadlines.ts';
import { renewalAtMs, Shims } from '../groups/presence.ts';
import { runTask, tasksOf } from '../maintenance/schedule.ts';
import { SettingError } from '../setting.ts';
import { gaugesOf } from '../telemetry/gauges.ts';
import { traced } from '../telemetry/tracing.ts';
import { commit } from './commit.ts';
import { Head } from './head.ts';
import { read } from './read.ts';
import { stage } from './stage.ts';

/** Of the shims that wrote this recently, only one is told to maintain at once. The others stand by. */
const ACTIVE_MS = 2000;
const STANDBY_MS = 3000;

async function maintain(cluster: Cluster, call: Call, head: Head): Promise<Partial<Reply>> {
  await head.see();
  await runTask(cluster, call.task);
  return {};
}

const KINDS = new Map<number, typeof commit>([
  [CallKind.stage, stage],
  [CallKind.commit, commit],
  [CallKind.read, read],
  [CallKind.maintain, maintain],
]);

/** What every reply tells its shim: what has changed since its cursor, and when to call again. */
function news(cluster: Cluster, call: Call): Partial<Reply> {
  const { state, storage, settings } = cluster;
  const draft = cluster.view();
  const inMs = (atMs: number): number => Math.max(0, Math.ceil(atMs - draft.nowMs));
  const missed = state.since(call.cursor);
  const shims = draft.all(Shims);
  const rivals = shims.filter(({ shimId, suspectAtMs }) => shimId !== call.shimId && suspectAtMs > draft.nowMs);
  const standsBy = rivals.some(({ shimId, wroteAtMs }) => shimId < call.shimId && wroteAtMs > draft.nowMs - ACTIVE_MS);
  const own = call.hasMembers ? draft.get(Shims, call.shimId) : undefined;
  const deadlines = nextDeadlinesMs(state);
  const inMsOrNever = (atMs: number): number => (Number.isFinite(atMs) ? inMs(atMs) : -1);
  return {
    position: state.sequence,
    positionOf: cluster.identity.id,
    changes: missed?.map(({ sequence, writer, keys }) => ({ sequence, isOwn: writer === call.shimId, keys })) ?? null,
    entries: newestEntries(missed ?? state.recent),
    deadlineInMs: inMsOrNever(Math.min(deadlines.any, own ? renewalAtMs(own) : deadlines.any)),
    idleDeadlineInMs: inMsOrNever(deadlines.transaction),
    tasks: tasksOf(cluster, draft).map(({ task, atMs }) => ({
      task,
      inMs: Math.max(inMs(atMs), standsBy ? STANDBY_MS : 0),
    })),
    maxTasks: settings.maintenanceConcurrency,
    hasRivals: rivals.length > 0,
    billed: storage.blobs.billed || storage.journal.billed,
    isJournalBilled: storage.journal.billed,
    inlineBytes: storage.journal.inlineBytes,
    usage: cluster.usage.take(),
    gauges: call.wantsGauges ? gaugesOf(cluster) : null,
  };
}

async function serve(cluster: Cluster, call: Call): Promise<Reply> {
  const work = KINDS.get(call.kind);
  if (!work) throw new Error(`there is no call of kind ${call.kind}`);
  if (call.authentication !== cluster.settings.authentication) {
    const [on, off] = call.authentication ? ['shim', 'function'] : ['function', 'shim'];
    throw new SettingError(`--authentication (AUTHENTICATION) is on in the ${on} and off in the ${off}`);
  }
  const wasOpened = await cluster.open();
  const isOwn = call.cursorOf === '' || call.cursorOf === cluster.identity.id;
  const head = new Head(cluster, wasOpened || (isOwn && (await cluster.reach(call.cursor, call.entries))));
  if (!isOwn || cluster.state.sequence < call.cursor) return { ...BLANK_REPLY, refusal: Refusal.foreign };
  const result = await work(cluster, call, head);
  return { ...BLANK_REPLY, ...result, ...news(cluster, call), sawHead: head.wasSeen };
}

/** When this throws, a commit call may or may not have taken effect. */
export function answer(cluster: Cluster, call: Call): Promise<Reply> {
  const { kind, traceparent } = call;
  return traced(`answer ${callName(kind)}`, { kind: SpanKind.SERVER, traceparent }, () => serve(cluster, call));
}
