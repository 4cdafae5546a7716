/**
 * A client's session while it is connected here. Once it is not, only the session topic has it.
 *
 * A save counts only if, read afterwards, no later claim has ousted this connection. A successor claims first and loads
 * afterwards, so it finds whatever its predecessor has acted on.
 */
import type { Permit } from '../access/rules.ts';
import { coalesced } from '../coalesce.ts';
import { Outbox } from '../delivery/outbox.ts';
import type { StoredSession } from '../log/session-store.ts';
import type { Parts } from '../parts.ts';
import { Reason, Violation } from '../protocol/reasons.ts';
import type { Wire } from '../protocol/wire.ts';
import { Inbox } from './inbox.ts';

/** What a CONNECT settled. */
export interface Terms {
  clientId: string;
  isClean: boolean;
  /** How long the session outlives its connection. */
  expirySeconds: number;
  keepAliveMs: number;
  /** The most unfinished deliveries, and the largest, that the client takes. */
  window: number;
  maxPacketBytes: number;
}

export const FOREVER_SECONDS = 0xffff_ffff;
/** Connected sessions are saved this often, so that those of a gateway that crashed expire too. */
export const REFRESH_MS = 10 * 60_000;
/** What QoS 1 acknowledged in this time may be delivered again after a crash. */
const SAVE_DELAY_MS = 1000;

export class Session {
  readonly clientId: string;
  readonly terms: Terms;
  readonly epoch: number;
  readonly wire: Wire;
  readonly permit: Permit;
  readonly fail: (error: unknown) => void;
  readonly inbox: Inbox;
  readonly outbox: Outbox;
  isClosed = false;
  isOpen = false;
  private readonly parts: Parts;
  private readonly key: string;
  private timer: NodeJS.Timeout | undefined;

  constructor(parts: Parts, terms: Terms, epoch: number, link: Pick<Session, 'wire' | 'permit' | 'fail'>) {
    this.parts = parts;
    this.terms = terms;
    this.clientId = terms.clientId;
    this.epoch = epoch;
    this.key = parts.store.keyOf(terms.clientId, epoch);
    this.wire = link.wire;
    this.permit = link.permit;
    this.fail = link.fail;
    this.inbox = new Inbox(parts, this);
    this.outbox = new Outbox(parts, this);
  }

  get isPersistent(): boolean {
    return this.terms.expirySeconds > 0;
  }

  /** Resumes or replaces what is stored. Gives the packets to send again, or undefined if the session is new. */
  async open(): Promise<Buffer[] | undefined> {
    const { store, counts, settings } = this.parts;
    const { isClean } = this.terms;
    const loaded = store.load(this.clientId);
    if (loaded.isUnreadable && !isClean && settings.disconnectOnUnreadableSession) {
      throw new Violation(Reason.serverUnavailable, 'the stored session cannot be read');
    }
    const stored = isClean ? undefined : loaded.session;
    counts[isClean ? 'sessionsFreshStartCount' : stored ? 'sessionsLoadedCount' : 'sessionsNotFoundCount']++;
    if (stored) this.inbox.receipts = loaded.receipts;
    else await store.delete(loaded.keys);
    const repeats = stored && (await this.outbox.resume(stored));
    await this.save();
    if (this.isClosed) return undefined;
    if (stored) await store.delete(loaded.sessionKeys.filter((key) => key !== this.key));
    this.isOpen = true;
    return repeats;
  }

  /** When it resolves, `isClosed` says whether what was saved may be acted on. */
  async save(): Promise<void> {
    if (this.isPersistent) await this.write();
  }

  afterSave(act: () => void): void {
    if (this.isPersistent) this.write().then(() => this.isClosed || act(), this.fail);
    else act();
  }

  saveSoon(): void {
    if (this.isPersistent && !this.isClosed)
      this.timer ??= setTimeout(() => this.save().catch(this.fail), SAVE_DELAY_MS);
  }

  /** `wasOusted`: a successor may have loaded the session already, so it is not written again. */
  async close(wasOusted: boolean, expirySeconds = this.terms.expirySeconds): Promise<void> {
    const { store } = this.parts;
    const last = this.isOpen && !wasOusted && expirySeconds > 0 ? this.stored(expirySeconds, 0) : undefined;
    this.isClosed = true;
    clearTimeout(this.timer);
    this.outbox.close();
    if (last) await store.save(this.key, last);
    else if (this.isOpen && !wasOusted) {
      const receipts = [...this.inbox.receipts.values()].flatMap((key) => key ?? []);
      await store.delete(this.isPersistent ? [this.key, ...receipts] : receipts);
    }
  }

  private readonly write = coalesced(async () => {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (this.isClosed) return;
    await this.parts.store.save(this.key, this.stored(this.terms.expirySeconds, 2 * REFRESH_MS));
    await this.parts.readClaims();
  });

  private stored(expirySeconds: number, graceMs: number): StoredSession {
    const expiresAtMs = expirySeconds === FOREVER_SECONDS ? null : Date.now() + graceMs + expirySeconds * 1000;
    return { expiresAtMs, ...this.outbox.stored() };
  }
}
