/** One client, from its first byte to its will. Whatever goes wrong here ends this connection and no other. */
import type { Duplex } from 'node:stream';
import type { IConnectPacket, IDisconnectPacket, Packet } from 'mqtt-packet';
import { messageOf } from '../../../core/host.ts';
import type { Permit } from '../access/rules.ts';
import type { Parts } from '../parts.ts';
import { RETURN_CODES, Reason, Violation } from '../protocol/reasons.ts';
import { type Receiver, Wire } from '../protocol/wire.ts';
import type { Holder } from './claims.ts';
import { numberIn, termsOf, type Will, welcome, willOf } from './handshake.ts';
import { Session, type Terms } from './session.ts';
import { subscribe, unsubscribe } from './subscribe.ts';

/** Says what a client may do, or throws a Violation. */
export type Admit = (packet: IConnectPacket) => Permit;

const CONNECT_TIMEOUT_MS = 10_000;
const KEEP_ALIVE_GRACE = 1.5;

export class Connection implements Receiver, Holder {
  session: Session | undefined;
  private readonly parts: Parts;
  private readonly admit: Admit;
  private readonly wire: Wire;
  private terms: Terms | undefined;
  private will: Will | undefined;
  private delayedWill: Holder | undefined;
  private isAccepted = false;
  private wasOusted = false;
  private isHeard = false;
  private heardAtMs = Date.now();
  /** Set when it ends, and resolves when its session is saved. */
  private ending: Promise<void> | undefined;

  constructor(parts: Parts, stream: Duplex, admit: Admit) {
    this.parts = parts;
    this.admit = admit;
    this.wire = new Wire(stream, parts.settings.maxMessageSize, this);
    parts.connections.add(this);
  }

  received(packet: Packet): void {
    const { session } = this;
    this.isHeard = true;
    if (!session) {
      if (packet.cmd !== 'connect') throw new Violation(Reason.protocolError, 'the first packet is not a CONNECT');
      this.during(this.connect(packet));
    } else if (packet.cmd === 'publish') session.inbox.publish(packet);
    else if (packet.cmd === 'puback') session.outbox.finished(packet.messageId as number, 1);
    else if (packet.cmd === 'pubrec') session.outbox.received(packet.messageId as number, packet.reasonCode);
    else if (packet.cmd === 'pubrel') session.inbox.release(packet.messageId as number);
    else if (packet.cmd === 'pubcomp') session.outbox.finished(packet.messageId as number, 2);
    else if (packet.cmd === 'pingreq') this.wire.send({ cmd: 'pingresp' });
    else if (packet.cmd === 'subscribe') this.during(subscribe(this.parts, session, packet));
    else if (packet.cmd === 'unsubscribe') this.during(unsubscribe(session, packet));
    else if (packet.cmd === 'disconnect') this.disconnect(session, packet);
    else throw new Violation(Reason.protocolError, `a client may not send ${packet.cmd} here`);
  }

  readonly failed = (error: unknown): void => {
    if (this.ending) return;
    const isOurs = !(error instanceof Violation);
    const fields = { clientId: this.terms?.clientId, error: messageOf(error) };
    this.parts.log(isOurs ? 'error' : 'info', 'closed a connection', fields);
    void this.end(isOurs ? Reason.serverUnavailable : error.reason);
  };

  drained(): void {
    this.session?.outbox.wake();
  }

  closed(): void {
    void this.end();
  }

  oust(isClean: boolean): void {
    this.wasOusted = true;
    void this.end(Reason.takenOver);
    this.delayedWill?.oust(isClean);
  }

  /** Called now and then. Time in which the gateway was not reading is not held against the client. */
  checkSilence(nowMs: number): void {
    if (this.isHeard || this.wire.isHeld) this.heardAtMs = nowMs;
    this.isHeard = false;
    const limitMs = this.terms ? this.terms.keepAliveMs * KEEP_ALIVE_GRACE : CONNECT_TIMEOUT_MS;
    if (limitMs === 0 || nowMs - this.heardAtMs <= limitMs || this.ending) return;
    this.parts.counts.inactiveClientsDisconnected++;
    void this.end(Reason.keepAliveTimeout);
  }

  /** Tells the client the reason, if there is one and its version has a way to. */
  end(reason?: number, expirySeconds?: number): Promise<void> {
    if (this.ending) return this.ending;
    const { parts, terms, will, isAccepted } = this;
    const { counts, claims, clients } = parts;
    if (reason !== undefined) this.explain(reason);
    this.wire.close();
    counts.connectionsClosed++;
    if (isAccepted) counts.clients--;
    else counts.nonInitializedConnectionsClosed++;
    this.ending = Promise.resolve(this.session?.close(this.wasOusted, expirySeconds))
      .catch((error) =>
        parts.log('error', 'cannot save a session', { clientId: terms?.clientId, error: messageOf(error) }),
      )
      .finally(() => {
        parts.connections.delete(this);
        if (terms && clients.get(terms.clientId) === this) clients.delete(terms.clientId);
      });
    if (terms) {
      const release = (): void => claims.release(terms.clientId, this);
      if (will && isAccepted) this.delayedWill = parts.wills.leave(will, expirySeconds ?? terms.expirySeconds, release);
      else release();
    }
    return this.ending;
  }

  private explain(reasonCode: number): void {
    const { wire } = this;
    const returnCode = RETURN_CODES[reasonCode];
    if (this.isAccepted) {
      if (wire.version === 5) wire.send({ cmd: 'disconnect', reasonCode: toldInDisconnect(reasonCode) });
    } else if (wire.version === 5 || returnCode) {
      this.parts.counts.connectRejected++;
      wire.send({ cmd: 'connack', sessionPresent: false, returnCode, reasonCode: toldInConnack(reasonCode) });
    }
  }

  /** Later packets wait for the work. */
  private during(work: Promise<void>): void {
    this.wire.hold();
    void work.catch(this.failed).then(() => this.wire.release());
  }

  private async connect(packet: IConnectPacket): Promise<void> {
    const { parts, wire } = this;
    const { counts, settings, claims, clients } = parts;
    const startMs = performance.now();
    counts.connectReceived++;
    wire.version = packet.protocolVersion ?? wire.version;
    const terms = termsOf(packet, settings);
    const { clientId } = terms;
    this.terms = terms;
    const permit = this.admit(packet);
    this.will = willOf(packet, clientId, permit);
    // A predecessor on this gateway can save its session first, so that nothing is repeated.
    const predecessor = clients.get(clientId);
    clients.set(clientId, this);
    await predecessor?.end(Reason.takenOver);
    if (this.ending) return;
    const epoch = await claims.claim(clientId, terms.isClean, this);
    if (this.ending) return claims.release(clientId, this);
    this.session = new Session(parts, terms, epoch, { wire, permit, fail: this.failed });
    const repeats = await this.session.open();
    if (this.ending) return;
    this.isAccepted = true;
    counts.clients++;
    counts.acceptSent++;
    counts.sessionsLoadDuration += performance.now() - startMs;
    wire.send(welcome(packet, terms, repeats !== undefined, settings));
    for (const repeat of repeats ?? []) wire.write(repeat);
    this.session.outbox.start();
  }

  private disconnect(session: Session, { reasonCode, properties }: IDisconnectPacket): void {
    const expirySeconds = numberIn(properties?.sessionExpiryInterval, 0, session.terms.expirySeconds);
    this.parts.counts.disconnectReceived++;
    if (expirySeconds > 0 && !session.isPersistent) {
      throw new Violation(Reason.protocolError, 'a session cannot become persistent as it ends');
    }
    if (!reasonCode) this.will = undefined;
    void this.end(undefined, expirySeconds);
  }
}

/** Each of the two packets has its own list of reasons. */
function toldInDisconnect(reason: number): number {
  return reason === Reason.serverUnavailable ? Reason.unspecified : reason;
}

function toldInConnack(reason: number): number {
  return reason === Reason.takenOver || reason === Reason.shuttingDown ? Reason.serverUnavailable : reason;
}
