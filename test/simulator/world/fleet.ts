/** The shims, behind one load balancer. One that crashes is started again. */
import { Buffer } from 'node:buffer';
import type { Transport } from '../../../core/bundle/format.ts';
import { FrameSplitter } from '../../../core/protocol/splitter.ts';
import { type Client, Shim } from '../../../shim/shim.ts';
import { Process } from './clock.ts';
import { Pipe } from './pipe.ts';
import type { Platform } from './platform.ts';
import { INJECTED, type World } from './world.ts';

/** A client's end of a connection. */
export interface Socket {
  readonly shimName: string;
  write(frame: Uint8Array, hasResponse: boolean): void;
  /** Holds up what is written, until the result is called. */
  block(): () => void;
  /** What was written may still arrive. */
  close(): void;
}

export interface Peer {
  received(bytes: Uint8Array): void;
  closed(): void;
}

interface Server {
  process: Process;
  shim: Shim;
  /** What breaks each of its connections. */
  resets: Set<() => void>;
  /** How many more calls it may make before that counts as a loop. */
  allowance: number;
  /** It hears its clients, and reaches no function. */
  isCutOff: boolean;
}

const MAX_ALLOWANCE = 150;
const CALLS_PER_REQUEST = 5;
/** The quickest tick, with as much again for maintenance and retries. */
const CALLS_PER_SECOND = 40;

function cutOff(server: Server): () => void {
  server.isCutOff = true;
  return () => {
    server.isCutOff = false;
  };
}

export class Fleet {
  private readonly servers = new Set<Server>();
  private readonly clients: Process;
  private readonly world: World;
  private readonly platform: Platform;

  constructor(world: World, platform: Platform) {
    this.world = world;
    this.platform = platform;
    this.clients = new Process(world.clock, 'clients', 0);
    for (let count = 0; count < world.plan.shimCount; count++) this.start();
  }

  /** To any shim, unless one is named by its index. Undefined when none is listening. */
  connect(peer: Peer, shim?: number): Socket | undefined {
    const { world } = this;
    const { chance } = world;
    if (this.servers.size === 0) return undefined;
    const server = [...this.servers][shim ?? chance.between(0, this.servers.size - 1)];
    const up = new Pipe(world, server.process);
    const down = new Pipe(world, this.clients);
    let client: Client | undefined;
    /** The sizes of the requests that the shim has read and not answered. */
    const unanswered: number[] = [];
    const responses = new FrameSplitter(2 ** 30);
    const hangUp = () => {
      if (!server.resets.delete(reset)) return;
      down.send(peer.closed);
      up.send(() => client?.closed());
    };
    const reset = () => {
      up.cut();
      down.cut();
      hangUp();
      up.resume();
    };
    const isOpen = () => server.resets.has(reset);
    server.resets.add(reset);
    up.send(() => {
      client = server.shim.accept({
        address: '192.0.2.1',
        write(chunks, onSent) {
          const bytes = Buffer.concat(chunks);
          onSent?.();
          responses.push(bytes, () => unanswered.shift());
          if (isOpen()) down.send(() => peer.received(bytes));
          if (!world.strikes('client reads slowly', server.process.name)) return true;
          server.process.after(chance.spread(10, 3000), () => client?.drained());
          return false;
        },
        pause: () => {
          world.count('socket paused');
          up.isPaused = true;
        },
        resume: () => up.resume(),
        close: () => {
          hangUp();
          up.resume();
        },
      });
    });
    return {
      shimName: server.process.name,
      write: (bytes, hasResponse) => {
        if (isOpen() && world.strikes('connection breaks', server.process.name)) reset();
        if (!isOpen()) return;
        server.allowance += CALLS_PER_REQUEST;
        const cutAt = chance.happens(0.2) ? chance.between(1, bytes.length - 1) : 0;
        if (cutAt > 0) up.send(() => client?.received(bytes.subarray(0, cutAt)));
        up.send(() => {
          const heldBytes = unanswered.reduce((sum, sizeBytes) => sum + sizeBytes, 0);
          if (isOpen() && heldBytes > world.plan.bufferBytes / 4) world.fail('rule 9: a shim reads past its buffer');
          if (hasResponse) unanswered.push(bytes.length);
          client?.received(bytes.subarray(cutAt));
          this.befall(server);
        });
      },
      block: () => up.block(),
      close: hangUp,
    };
  }

  /** Fails a shim's calls until the result is called. */
  cutOff(shim: number): () => void {
    return cutOff([...this.servers][shim]);
  }

  private start(): void {
    const { world, platform } = this;
    const { chance, plan } = world;
    const isBroker = chance.happens(plan.brokerShare);
    const process = world.newProcess(isBroker ? 'broker' : 'shim');
    const transport = isBroker
      ? platform.localTransport(platform.newInstance(process, () => this.crash(server)))
      : platform.remoteTransport(process);
    const shim = new Shim({
      transport: this.metered(transport, () => server),
      host: world.hostOf(process),
      brokers: [{ host: 'wadi.test', port: 9092 }],
      bufferBytes: plan.bufferBytes,
    });
    const server: Server = { process, shim, resets: new Set(), allowance: MAX_ALLOWANCE, isCutOff: false };
    shim.start().then(
      () => process.isDead || this.servers.add(server),
      () => this.crash(server),
    );
  }

  /** Fails the run when a shim calls far more than its clients give it cause to, which would run up a bill. */
  private metered(transport: Transport, serverOf: () => Server): Transport {
    const { world } = this;
    let lastAtMs = world.clock.nowMs;
    return {
      ...transport,
      call: (call) => {
        const server = serverOf();
        const earned = ((world.clock.nowMs - lastAtMs) / 1000) * CALLS_PER_SECOND;
        lastAtMs = world.clock.nowMs;
        server.allowance = Math.min(MAX_ALLOWANCE, server.allowance + earned) - 1;
        if (server.allowance < 0) world.fail(`rule 9: ${server.process.name} is calling in a loop`);
        this.befall(server);
        if (!server.isCutOff) return transport.call(call);
        return new Promise((_, reject) => server.process.after(500, () => reject(new Error(`${INJECTED} no route`))));
      },
    };
  }

  private befall(server: Server): void {
    const { world } = this;
    if (world.strikes('shim freezes', server.process.name)) world.freeze(server.process);
    else if (world.strikes('shim crashes', server.process.name)) this.crash(server);
    else if (world.strikes('shim is cut off', server.process.name)) world.hold(cutOff(server), 0);
  }

  private crash(server: Server): void {
    const { clock, chance } = this.world;
    if (server.process.isDead) return;
    server.process.isDead = true;
    this.servers.delete(server);
    for (const reset of server.resets) reset();
    clock.after(chance.spread(100, 3000), () => this.start());
  }
}
