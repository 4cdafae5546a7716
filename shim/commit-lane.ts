/** Sends one commit call at a time, carrying whatever every connection has ready. */
import { type Call, CallKind, Refusal, type Reply } from '../core/bundle/format.ts';
import { OBJECTS_PER_ENTRY } from '../core/log/objects.ts';
import { giveBack } from '../core/pool.ts';
import type { Backlog } from './backlog.ts';
import { CommitPace } from './commit-pace.ts';
import type { Connection, Request } from './connection.ts';
import { Company, Courtesy } from './courtesy.ts';
import { backoffMs } from './pacer.ts';
import { belongsToReadLane } from './read-lane.ts';
import { byConnection, type Parts, type Replies } from './replies.ts';

const MAX_REQUESTS = 10_000;
/** A stage call of large requests stores several blobs. */
const MAX_STAGES = OBJECTS_PER_ENTRY / 2;
/** A deadline that the function's clock has not reached yet is not asked about again at once. */
const MIN_DEADLINE_GAP_MS = 20;
const NO_HELD = new Map();
/** Stands for a stage call while a commit call has a request's records, so that the stage lane leaves them alone. */
const INLINE = { isPaced: false };

/** A call whose outcome is unknown. Nothing else is committed until a fence has settled it (rule 4). */
interface Lost {
  number: number;
  cursor: number;
  requests: Request[];
  failures: number;
}

function isReady(request: Request, takesRaw: boolean): boolean {
  if (request.fault !== undefined || request.lane === 'read') return false;
  if (request.lane === 'barrier') return request.needsCommit;
  return request.lane !== 'produce' || request.staged !== undefined || (takesRaw && request.isRaw);
}

function isSpent({ isGone, lane }: Request): boolean {
  return isGone && lane === 'produce';
}

export class CommitLane {
  private isCalling = false;
  private lost: Lost | undefined;
  private number = 0;
  private restUntilMs = 0;
  private calledAtMs = 0;
  private readonly pace: CommitPace;
  private readonly courtesy = new Courtesy();
  private readonly parts: Parts;
  private readonly replies: Replies;
  private readonly hasJobs: () => boolean;

  constructor(parts: Parts, replies: Replies, hasJobs: () => boolean) {
    this.parts = parts;
    this.replies = replies;
    this.hasJobs = hasJobs;
    this.pace = new CommitPace(parts.functions);
  }

  get isInDoubt(): boolean {
    return this.lost !== undefined;
  }

  /**
   * `free` are connections with requests that are in no call and no wait, and `isFlowing` is the stage lane's word.
   * Returns when to look again.
   */
  send(free: readonly Connection[], backlog: Backlog, isFlowing: boolean, nowMs: number): number {
    const { members } = this.parts;
    this.pace.regroup.see(backlog.isStalled, nowMs);
    if (this.isCalling) return Number.POSITIVE_INFINITY;
    const restUntilMs = Math.max(this.restUntilMs, this.courtesy.restUntilMs);
    if (restUntilMs > nowMs) return restUntilMs;
    if (this.lost) {
      void this.fence(this.lost);
      return Number.POSITIVE_INFINITY;
    }
    const takesRaw = backlog.rawBytes <= backlog.inlineBytes;
    const ready = free.filter(
      (connection) =>
        !connection.isBusy &&
        !connection.isStranger &&
        isReady(connection.requests[0], takesRaw) &&
        !belongsToReadLane(connection),
    );
    const wantedAtMs = ready.length > 0 || members.isReportDue ? 0 : this.deadlineAtMs();
    const dueAtMs = Math.max(wantedAtMs, this.pace.dueAtMs(ready, backlog, isFlowing, nowMs));
    if (dueAtMs > nowMs) return dueAtMs;
    this.pace.called();
    void this.commit(this.gather(ready, takesRaw));
    return Number.POSITIVE_INFINITY;
  }

  private deadlineAtMs(): number {
    const { functions, connections, members } = this.parts;
    const isIdle = connections.open.size === 0 && members.isEmpty;
    const deadlineInMs = isIdle ? functions.latest.idleDeadlineInMs : functions.latest.deadlineInMs;
    if (deadlineInMs < 0) return Number.POSITIVE_INFINITY;
    return Math.max(functions.latestAtMs + deadlineInMs, this.calledAtMs + MIN_DEADLINE_GAP_MS);
  }

  /** Only a prefix of each connection's requests, so that none overtakes another (rule 2). */
  private gather(ready: readonly Connection[], takesRaw: boolean): Request[] {
    const { functions, connections } = this.parts;
    const gathered: Request[] = [];
    const stages = new Set<unknown>();
    let bytes = 0;
    let rawBytes = 0;
    for (const connection of ready) {
      for (const request of connection.requests) {
        if (!isReady(request, takesRaw)) break;
        bytes += (request.staged ?? request.frame).length;
        if (request.isRaw) rawBytes += request.frame.length;
        stages.add(request.stage);
        const isOver =
          bytes > functions.comfortableBytes || gathered.length === MAX_REQUESTS || stages.size >= MAX_STAGES;
        if (gathered.length > 0 && (isOver || rawBytes > functions.inlineBytes)) return gathered;
        gathered.push(request);
        if (!connection.isBusy) connections.rotate(connection);
        connection.isBusy = true;
        if (request.lane === 'barrier') break;
      }
    }
    return gathered;
  }

  private async call(fields: Partial<Call>, requests: Request[]): Promise<Reply | undefined> {
    const { functions, host } = this.parts;
    this.isCalling = true;
    this.calledAtMs = host.now();
    const call = functions.call({ kind: CallKind.commit, number: ++this.number, ...fields }, requests);
    const reply = await call.catch((error: unknown) => functions.failed(error));
    this.isCalling = false;
    this.parts.wake();
    return reply ?? undefined;
  }

  private async commit(requests: Request[]): Promise<void> {
    const { functions, members, held, host } = this.parts;
    const cursor = functions.cursor.position;
    const inline = requests.filter(({ isRaw }) => isRaw);
    for (const request of inline) request.connection.update(request, { stage: INLINE });
    const silent = members.takeSilent();
    const reply = await this.call({ silent, holds: held.isWanted(host.now()) }, requests);
    for (const request of inline) request.connection.update(request, { stage: undefined });

    if (!reply || reply.refusal === Refusal.late) {
      this.lost = { number: this.number, cursor, requests, failures: 0 };
    } else if (reply.refusal === Refusal.stale) {
      members.adopt(silent);
      for (const { connection } of requests) connection.isBusy = false;
    } else {
      if (reply.appended) this.won(reply, requests);
      this.replies.settle(requests, reply.outcomes, NO_HELD, true);
      // Nothing is left of a Produce but its index, unless its batches are held.
      if (reply.held.length === 0) giveBack(requests.filter(isSpent).map(({ frame }) => frame));
    }
  }

  private won(reply: Reply, requests: Request[]): void {
    const { held, host } = this.parts;
    held.hold(reply.held, requests, host.now());
    this.pace.won(requests, this.calledAtMs, host.now());
    const company = reply.hasRivals ? Company.rivals : this.hasJobs() ? Company.ownJobs : Company.none;
    this.courtesy.won(this.calledAtMs, host.now(), reply.changes?.some(({ isOwn }) => !isOwn) ?? true, company);
  }

  private async fence(lost: Lost): Promise<void> {
    const { members, connections, host } = this.parts;
    const reply = await this.call({ fenceSince: lost.cursor }, []);
    if (reply?.refusal !== Refusal.none) {
      this.restUntilMs = host.now() + backoffMs(++lost.failures);
      return;
    }
    this.lost = undefined;
    members.adopt(reply.members);
    if (reply.lastBundle >= 0 && reply.lastBundle < lost.number) {
      this.replies.retry(lost.requests);
      return;
    }
    // It may have been committed, and its answers are gone. A closed connection is the one truthful reply (rule 3).
    for (const connection of byConnection(lost.requests).keys())
      connections.close(connection, 'the reply to its commit was lost');
  }
}
