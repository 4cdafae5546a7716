/** What a connection can cost before it has logged in, and the limits on connections. */
import { expect, test } from 'vitest';
import { BLANK_CALL, BLANK_OUTCOME, BLANK_REPLY, type Call, CallKind, OutcomeKind } from '../../core/bundle/format.ts';
import { answer } from '../../core/calls/answer.ts';
import { NO_BYTES } from '../../core/protocol/bytes.ts';
import { ApiVersions } from '../../core/protocol/messages/api-versions.ts';
import { Fetch } from '../../core/protocol/messages/fetch.ts';
import { Metadata } from '../../core/protocol/messages/metadata.ts';
import { Produce } from '../../core/protocol/messages/produce.ts';
import { SaslAuthenticate } from '../../core/protocol/messages/sasl-authenticate.ts';
import { Shim, type ShimOptions } from '../../shim/shim.ts';
import { batchOf, rigFor } from '../broker/rig.ts';
import { until } from '../rig/until.ts';
import { ADMIN, as, errorsIn, frameOf, open, rawSocket, securedRig } from './rig.ts';

const WRITES = ['put', 'create', 'append', 'delete', 'trim'];
const HELLO = frameOf(ApiVersions, 0);
const PRODUCE = { acks: -1, topicData: [{ name: 't', partitionData: [{ records: batchOf(['x']) }] }] };

/** A shim on a clock that the test turns, whose function always has a deadline and a task due. */
function clockworkShim(options: Partial<ShimOptions> = {}, frame = [Buffer.alloc(8)]) {
  let nowMs = 1_000_000;
  const timers = new Set<{ atMs: number; callback(): void }>();
  const calls: Call[] = [];
  const host = {
    now: () => nowMs,
    randomBytes: (length: number) => new Uint8Array(length),
    log() {},
    after(delayMs: number, callback: () => void) {
      const timer = { atMs: nowMs + delayMs, callback };
      timers.add(timer);
      return () => void timers.delete(timer);
    },
  };
  async function call(made: Call) {
    calls.push(made);
    const outcomes = made.requests.map((request) => {
      return { ...BLANK_OUTCOME, frame, logsIn: request.frame[1] === SaslAuthenticate.key };
    });
    const due = options.authentication && { deadlineInMs: 0, tasks: [{ task: 'merge:', inMs: 0 }], maxTasks: 1 };
    return { ...BLANK_REPLY, ...due, outcomes, sawHead: true };
  }
  const shim = new Shim({ host, brokers: [], transport: { comfortableBytes: 1 << 20, call }, ...options });
  return {
    calls,
    connect(address = '10.0.0.1', reads = true) {
      const state = { replies: 0, isClosed: false };
      const write = () => ++state.replies > 0 && reads;
      const close = () => Object.assign(state, { isClosed: true });
      return Object.assign(state, shim.accept({ address, write, close, pause() {}, resume() {} }));
    },
    async pass(durationMs: number) {
      for (const untilMs = nowMs + durationMs; nowMs < untilMs; nowMs += 10) {
        for (const timer of [...timers]) if (timer.atMs <= nowMs && timers.delete(timer)) timer.callback();
        for (let turn = 0; turn < 8; turn++) await undefined;
      }
    },
  };
}

test('strangers from many addresses cause five read calls a second, and no tick, deadline or task', async () => {
  const { calls, connect, pass } = clockworkShim({ authentication: true });
  for (let at = 0; at < 6000; at++) {
    connect(`10.0.${at >> 8}.${at & 255}`).received(Buffer.concat([HELLO, HELLO, frameOf(Produce, 7, PRODUCE)]));
    await pass(10);
  }
  expect(calls.length).toBeGreaterThan(300);
  expect(calls.length).toBeLessThanOrEqual(100 + 60 * 5 + 1);
  expect(calls.every(({ kind, requests }) => kind === CallKind.read && requests.length > 0)).toBe(true);
  expect(new Set(calls.flatMap(({ requests }) => requests.map(({ frame }) => frame[1])))).toEqual(new Set([18]));
});

test('an address that keeps failing is slowed, and delays no other', async () => {
  const { calls, connect, pass } = clockworkShim({ authentication: true });
  const hammer = async (times: number) => {
    for (let at = 0; at < times; at++) {
      const client = connect();
      client.received(HELLO);
      await pass(20);
      client.closed();
    }
  };
  await hammer(1000);
  calls.length = 0;
  await hammer(500);
  expect(calls.length).toBeLessThanOrEqual(25);
  const other = connect('10.0.0.2');
  other.received(HELLO);
  await pass(20);
  expect(other.replies).toBe(1);
});

test('those who do log in are not held to that rate', async () => {
  const { connect, pass } = clockworkShim({ authentication: true });
  for (let at = 0; at < 500; at++) {
    const client = connect();
    client.received(frameOf(SaslAuthenticate, 0));
    await pass(20);
    expect(client.replies).toBe(1);
    client.closed();
  }
});

test('a stranger has ten seconds, eight requests and small frames; a user has ten idle minutes', async () => {
  const { connect, pass } = clockworkShim({ authentication: true });
  const [slow, chatty, large, user] = [1, 2, 3, 4].map(() => connect());
  chatty.received(Buffer.concat(Array(20).fill(HELLO)));
  large.received(Buffer.of(0, 0, 128, 1));
  user.received(frameOf(SaslAuthenticate, 0));
  await pass(9000);
  slow.received(HELLO);
  user.received(frameOf(Metadata, 1, { topics: Array(9000).fill({ name: 'topic' }) }));
  expect([slow, chatty, large].map(({ isClosed }) => isClosed)).toEqual([false, true, true]);
  await pass(2000);
  expect([slow.isClosed, chatty.replies, user.replies]).toEqual([true, 8, 2]);
  await pass(595_000);
  expect(user.isClosed).toBe(false);
  await pass(5000);
  expect(user.isClosed).toBe(true);
});

test('in a full shim the oldest stranger makes way, and users stay', async () => {
  const { connect, pass } = clockworkShim({ authentication: true, maxConnections: 2 });
  const logIn = async () => {
    const client = connect();
    client.received(frameOf(SaslAuthenticate, 0));
    await pass(20);
    return client;
  };
  const clients = [await logIn(), connect(), await logIn(), connect()];
  expect(clients.map(({ isClosed }) => isClosed)).toEqual([false, true, false, true]);
});

test('what strangers have half sent is bounded, and takes no room from a log-in', async () => {
  const { connect, pass } = clockworkShim({ authentication: true });
  const half = Buffer.concat([Buffer.of(0, 0, 128, 0), Buffer.alloc(32_000)]);
  const strangers = Array.from({ length: 2000 }, () => connect());
  for (const stranger of strangers) stranger.received(half);
  expect(strangers.filter(({ isClosed }) => !isClosed).length).toBeLessThan(1050);
  const user = connect();
  user.received(frameOf(SaslAuthenticate, 0));
  await pass(20);
  expect(user.replies).toBe(1);
});

test('room for frames that have only begun is set aside up to a bound, which a closed connection leaves again', () => {
  const { connect } = clockworkShim({ bufferBytes: 8 << 20 });
  const start = Buffer.concat([Buffer.of(0, 16, 0, 0), Buffer.alloc(1 << 16)]);
  const begin = () => {
    const client = connect();
    client.received(start);
    return client;
  };
  const clients = Array.from({ length: 50 }, begin);
  const reserved = clients.map((client) => client.space?.()?.length ?? 0);
  expect(reserved).toEqual([...Array(5).fill(15 << 16), ...Array(45).fill(1 << 16)]);
  for (const client of clients) client.closed();
  expect(begin().space?.()).toHaveLength(15 << 16);
});

test('when too much is unread, the readers that have stalled longest are closed', async () => {
  const { connect, pass } = clockworkShim({ bufferBytes: 10_000 }, [Buffer.alloc(8000)]);
  const clients: ReturnType<typeof connect>[] = [];
  for (const reads of [true, false, false, false, false]) {
    clients.push(connect('10.0.0.1', reads));
    clients.at(-1)?.received(HELLO);
    await pass(100);
  }
  await pass(6000);
  expect(clients.map(({ isClosed }) => isClosed)).toEqual([false, true, true, false, false]);
});

test('failed log-ins write nothing', async (context) => {
  const { logIn, reset, count, commits } = await securedRig(context);
  reset();
  for (const mechanism of ['PLAIN', 'SCRAM-SHA-256']) await expect(logIn(as('x', 'y', mechanism))).rejects.toThrow();
  await logIn(ADMIN);
  expect([count(...WRITES), commits().length]).toEqual([0, 0]);
});

test('the function does not rest on the shim: it refuses a stranger in every kind of call', async (context) => {
  const { admin, cluster, reset, count } = await securedRig(context);
  await admin.createTopic('t');
  reset();
  const connections = [{ id: 1, bornAt: 0, address: '', certificate: '', session: NO_BYTES }];
  const requests = [
    { connection: 0, frame: frameOf(Produce, 7, PRODUCE).subarray(4), staged: NO_BYTES, resume: '', waitedMs: 0 },
  ];
  for (const kind of [CallKind.stage, CallKind.commit, CallKind.read]) {
    const { outcomes } = await answer(cluster, { ...BLANK_CALL, kind, authentication: true, connections, requests });
    expect(outcomes).toMatchObject([{ kind: OutcomeKind.close, reason: 'it has not logged in' }]);
  }
  expect(count(...WRITES)).toBe(0);
});

test('a shim and a function that disagree about authentication serve nobody', async (context) => {
  const [secured, plain] = [await securedRig(context), await rigFor(context)];
  await expect(answer(secured.cluster, BLANK_CALL)).rejects.toThrow('on in the function and off in the shim');
  const trusting = answer(plain.cluster, { ...BLANK_CALL, authentication: true });
  await expect(trusting).rejects.toThrow('on in the shim and off in the function');
});

test('one address gets only its share of connections', async (context) => {
  const { shim, client } = await rigFor(context, { env: { MAX_CONNECTIONS_PER_IP: '2' } });
  await open(shim.address);
  await expect(open(shim.address)).rejects.toThrow();
  client.connection.close();
  await until('a place to come free', () => open(shim.address));
});

test('a reader that has stopped reading holds up nobody, and no more is fetched for it', async (context) => {
  const { client, shim, calls } = await rigFor(context);
  await client.createTopic('t');
  await client.produce('t', ['x'.repeat(1_000_000)]);
  const stalled = await rawSocket(shim.address);
  stalled.socket.pause();
  const fetch = frameOf(Fetch, 12, { topics: [{ topic: 't', partitions: [{ partitionMaxBytes: 1 << 20 }] }] });
  stalled.socket.write(Buffer.concat(Array(500).fill(fetch)));
  const other = await open(shim.address);
  for (let round = 0; round < 100; round++) expect(errorsIn(await other.produce('t', ['y']))).toEqual([]);
  expect(calls.filter(({ requests }) => requests[0]?.frame[1] === Fetch.key).length).toBeLessThan(50);
  stalled.socket.destroy();
});
