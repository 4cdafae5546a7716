/** Publishes the wills of connections that ended badly, after their delay unless the client is back by then. */

import type { Parts } from '../parts.ts';
import type { Holder } from './claims.ts';
import type { Will } from './handshake.ts';

/** Longer delays would overflow a timer. */
const MAX_DELAY_MS = 2 ** 31 - 1;

export class Wills {
  private readonly parts: Parts;
  private readonly delayed = new Set<Holder>();
  private readonly writes = new Set<Promise<void>>();

  constructor(parts: Parts) {
    this.parts = parts;
  }

  /** Gives what must hear of the client's return. A clean start ends the session, and with it the delay. */
  leave({ publication, delaySeconds }: Will, expirySeconds: number, ended: () => void): Holder {
    const delayMs = Math.min(delaySeconds * 1000, expirySeconds * 1000, MAX_DELAY_MS);
    const timer = delayMs > 0 ? setTimeout(() => holder.oust(true), delayMs) : undefined;
    const holder: Holder = {
      oust: (isClean) => {
        if (!this.delayed.delete(holder)) return;
        clearTimeout(timer);
        if (isClean) this.publish(publication);
        ended();
      },
    };
    this.delayed.add(holder);
    if (!timer) holder.oust(true);
    return holder;
  }

  /** Publishes those that are still delayed, since no other gateway knows them. */
  async close(): Promise<void> {
    for (const holder of this.delayed) holder.oust(true);
    await Promise.all(this.writes);
  }

  private publish(publication: Will['publication']): void {
    const { writer, log } = this.parts;
    const write = new Promise<void>((resolve, reject) => {
      writer.publish(publication, (error) => (error ? reject(error) : resolve()));
    })
      .catch((error: Error) =>
        log('warn', 'a will was not published', { topic: publication.topic, error: error.message }),
      )
      .finally(() => this.writes.delete(write));
    this.writes.add(write);
  }
}
