/** Who holds each client id. Every gateway reads the same claims in the same order, so they agree without a leader. */
import { randomUUID } from 'node:crypto';
import type { Notice, Notify } from '../log/notices.ts';

/** A connection, or what it left behind. */
export interface Holder {
  /** Another connection has taken the client id. */
  oust(isClean: boolean): void;
}

export class Claims {
  private readonly notify: Notify;
  private readonly catchUp: () => Promise<void>;
  private readonly holders = new Map<string, Holder>();
  private readonly pending = new Map<string, { holder: Holder; epoch?: number }>();

  /** `catchUp` reads the claims and the sessions to their end. */
  constructor(notify: Notify, catchUp: () => Promise<void>) {
    this.notify = notify;
    this.catchUp = catchUp;
  }

  /** Gives the claim's epoch, once all that earlier holders have acted on can be loaded. It may be ousted by then. */
  async claim(clientId: string, isClean: boolean, holder: Holder): Promise<number> {
    const token = randomUUID();
    const claim = { holder, epoch: undefined };
    this.pending.set(token, claim);
    try {
      await this.notify({ kind: 'claim', clientId, token, isClean });
      await this.catchUp();
      if (claim.epoch === undefined) throw new Error('a claim is missing from the connection topic');
      return claim.epoch;
    } finally {
      this.pending.delete(token);
    }
  }

  take({ clientId, token, isClean }: Notice & { kind: 'claim' }, offset: number): void {
    const previous = this.holders.get(clientId);
    const next = this.pending.get(token);
    if (next) {
      next.epoch = offset;
      this.holders.set(clientId, next.holder);
    } else this.holders.delete(clientId);
    previous?.oust(isClean);
  }

  release(clientId: string, holder: Holder): void {
    if (this.holders.get(clientId) === holder) this.holders.delete(clientId);
  }
}
