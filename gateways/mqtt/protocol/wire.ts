/** Packets over any byte stream. A packet's size is checked before it is gathered, and one turn's output is one write. */
import type { Duplex } from 'node:stream';
import { generate, type Packet, type Parser, parser, writeToStream } from 'mqtt-packet';
import { messageOf } from '../../../core/host.ts';
import { Reason, Violation } from './reasons.ts';

export interface Receiver {
  /** May throw, which ends in `failed`. */
  received(packet: Packet): void;
  failed(error: unknown): void;
  drained(): void;
  /** Follows the last packet that arrived. */
  closed(): void;
}

/** The first byte of each kind of acknowledgement. */
export const Ack = { puback: 0x40, pubrec: 0x50, pubrel: 0x62, pubcomp: 0x70 } as const;

const CONGESTED_BYTES = 64 * 1024;
/** A peer that leaves this much unread is not read either, so that it cannot ask for replies without end. */
const STALLED_BYTES = 1024 * 1024;
/** How long a peer has to read what is left for it. */
const LINGER_MS = 2000;
const MAX_LENGTH_BYTES = 4;
const NOTHING: Buffer = Buffer.alloc(0);
/** What the parser puts in the place of bytes that are not UTF-8. */
const REPLACEMENT = '\ufffd';

// Otherwise the library keeps a buffer for each of 65,536 numbers.
writeToStream.cacheNumbers = false;

export class Wire {
  version = 4;
  private readonly stream: Duplex;
  private readonly maxPacketBytes: number;
  private readonly receiver: Receiver;
  private readonly parser: Parser;
  private parsed: Packet | undefined;
  private input = NOTHING;
  /** Chunks that follow `input`, kept apart until the packet is whole. */
  private more: Buffer[] = [];
  private missingBytes = 0;
  private output: Buffer[] = [];
  private outputBytes = 0;
  private holds = 0;
  private isReading = false;
  private hasEnded = false;
  private isClosed = false;

  /** `version` is for the client's side; a server learns it from CONNECT. */
  constructor(stream: Duplex, maxPacketBytes: number, receiver: Receiver, version?: number) {
    this.stream = stream;
    this.maxPacketBytes = maxPacketBytes;
    this.receiver = receiver;
    this.version = version ?? this.version;
    this.parser = parser({ protocolVersion: version }).on('packet', (packet) => {
      this.parsed = packet;
    });
    const ended = (): void => {
      this.hasEnded = true;
      this.read();
    };
    stream.on('data', (chunk: Buffer) => this.gather(chunk));
    stream.on('drain', () => {
      this.read();
      receiver.drained();
    });
    stream.on('end', ended).on('close', ended).on('error', ended);
  }

  get isCongested(): boolean {
    return this.outputBytes >= CONGESTED_BYTES || this.stream.writableNeedDrain;
  }

  get isHeld(): boolean {
    return this.holds > 0;
  }

  /** No packet is handed over until each hold has been released. */
  hold(): void {
    this.holds++;
  }

  release(): void {
    if (--this.holds === 0) this.read();
  }

  encode(packet: Packet): Buffer {
    return generate(packet, { protocolVersion: this.version });
  }

  send(packet: Packet): void {
    this.write(this.encode(packet));
  }

  /** The commonest packets are four bytes, which need no encoder. */
  acknowledge(kind: number, id: number, reason: number = Reason.success): void {
    const hasReason = reason !== Reason.success && this.version === 5;
    this.write(Buffer.from(hasReason ? [kind, 3, id >> 8, id & 0xff, reason] : [kind, 2, id >> 8, id & 0xff]));
  }

  write(bytes: Buffer): void {
    if (this.isClosed) return;
    this.outputBytes += bytes.length;
    if (this.output.push(bytes) === 1) process.nextTick(() => this.flush());
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.flush();
    this.input = NOTHING;
    this.more = [];
    if (this.stream.destroyed) return;
    // Closing with bytes unread would reset the connection, and the peer might lose the reason.
    this.stream.end().resume();
    setTimeout(() => this.stream.destroy(), LINGER_MS).unref();
  }

  private flush(): void {
    const { output, outputBytes, stream } = this;
    this.output = [];
    this.outputBytes = 0;
    if (outputBytes === 0 || !stream.writable) return;
    const hasRoom = stream.write(output.length === 1 ? output[0] : Buffer.concat(output, outputBytes));
    // After a turn of the event loop, so that one fast reader does not starve the others.
    if (hasRoom && outputBytes >= CONGESTED_BYTES) setImmediate(() => this.receiver.drained());
  }

  private gather(chunk: Buffer): void {
    if (this.isClosed) return;
    this.more.push(chunk);
    this.missingBytes -= chunk.length;
    if (this.missingBytes > 0) return;
    this.input = this.input.length === 0 ? chunk : Buffer.concat([this.input, ...this.more]);
    this.more = [];
    this.read();
  }

  private get mayRead(): boolean {
    return this.holds === 0 && !this.isClosed && (this.hasEnded || this.stream.writableLength < STALLED_BYTES);
  }

  private read(): void {
    if (this.isReading) return;
    this.isReading = true;
    try {
      while (this.mayRead && this.missingBytes <= 0) {
        const frame = this.nextFrame();
        if (frame) this.receiver.received(this.parse(frame));
        else break;
      }
    } catch (error) {
      this.receiver.failed(error);
    }
    this.isReading = false;
    if (this.isClosed) return;
    if (!this.mayRead) this.stream.pause();
    else if (this.hasEnded) this.receiver.closed();
    else this.stream.resume();
  }

  private nextFrame(): Buffer | undefined {
    const { input } = this;
    let sizeBytes = 1;
    for (let at = 1; ; at++) {
      if (at > MAX_LENGTH_BYTES) throw new Violation(Reason.malformedPacket, "a packet's length is malformed");
      if (at >= input.length) return undefined;
      sizeBytes += 1 + ((input[at] & 0x7f) << (7 * (at - 1)));
      if (input[at] < 0x80) break;
    }
    if (sizeBytes > this.maxPacketBytes) {
      throw new Violation(Reason.packetTooLarge, `a packet is ${sizeBytes} bytes, past ${this.maxPacketBytes}`);
    }
    this.missingBytes = sizeBytes - input.length;
    if (this.missingBytes > 0) return undefined;
    this.input = sizeBytes === input.length ? NOTHING : input.subarray(sizeBytes);
    return input.subarray(0, sizeBytes);
  }

  private parse(frame: Buffer): Packet {
    this.parsed = undefined;
    try {
      // With no listener for 'error', the parser throws.
      this.parser.parse(frame);
    } catch (error) {
      const message = messageOf(error);
      throw new Violation(
        /protocol version/.test(message) ? Reason.unsupportedVersion : Reason.malformedPacket,
        message,
      );
    }
    const packet = this.parsed as Packet | undefined;
    if (!packet || (packet.messageId ?? 1) < 1) throw new Violation(Reason.malformedPacket, 'a packet is incomplete');
    if (packet.cmd === 'publish' && packet.topic.includes(REPLACEMENT) && !frame.includes(packet.topic)) {
      throw new Violation(Reason.malformedPacket, 'a topic is not UTF-8');
    }
    return packet;
  }
}
