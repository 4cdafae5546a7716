/** A few bytes of request must not buy unbounded work or state. These use the limits of a Worker, which are lower. */
import { expect, test } from 'vitest';
import { BLANK_CALL, CallKind, OutcomeKind } from '../../core/bundle/format.ts';
import { answer } from '../../core/calls/answer.ts';
import { NO_BYTES } from '../../core/protocol/bytes.ts';
import { ErrorCode } from '../../core/protocol/errors.ts';
import { DeleteGroups } from '../../core/protocol/messages/delete-groups.ts';
import { DescribeConfigs } from '../../core/protocol/messages/describe-configs.ts';
import { InitProducerId } from '../../core/protocol/messages/init-producer-id.ts';
import { JoinGroup } from '../../core/protocol/messages/join-group.ts';
import { Metadata } from '../../core/protocol/messages/metadata.ts';
import { OffsetCommit } from '../../core/protocol/messages/offset-commit.ts';
import { OffsetFetch } from '../../core/protocol/messages/offset-fetch.ts';
import { Produce } from '../../core/protocol/messages/produce.ts';
import { FrameSplitter } from '../../core/protocol/splitter.ts';
import { Compression } from '../../core/records/compression/index.ts';
import { batchOf, rigFor } from '../broker/rig.ts';
import { errorsIn, frameOf } from './rig.ts';

const tight = (context, more = {}) => rigFor(context, { env: { LOW_MEMORY: 'true' }, ...more });
const { reply, again, close, staged } = OutcomeKind;

/** What becomes of frames, each from a connection of its own, in one call. */
async function kindsOf(cluster, kind: number, frames: Buffer[]): Promise<number[]> {
  const connections = frames.map((_, id) => ({ id, bornAt: 0, address: '', certificate: '', session: NO_BYTES }));
  const requests = frames.map((frame, connection) => ({
    connection,
    frame: frame.subarray(4),
    staged: NO_BYTES,
    resume: '',
    waitedMs: 0,
  }));
  return (await answer(cluster, { ...BLANK_CALL, kind, connections, requests })).outcomes.map(
    (outcome) => outcome.kind,
  );
}

const commitOf = (groupId: string, count: number, committedMetadata = '', committedOffset = 0n) => ({
  groupId,
  topics: [
    {
      name: 't',
      partitions: Array.from({ length: count }, (_, partitionIndex) => ({
        partitionIndex,
        committedMetadata,
        committedOffset,
      })),
    },
  ],
});

test('decompression is bounded for a request and for a call, and what is sent back gets its turn', async (context) => {
  const { client, cluster } = await tight(context, { journal: { inlineBytes: 1 } });
  await client.createTopic('t', 6);
  const records = batchOf(['0'.repeat(16_000_000)], { compression: Compression.gzip });
  const produce = (count: number) => ({
    acks: -1,
    topicData: [{ name: 't', partitionData: Array.from({ length: count }, (_, index) => ({ index, records })) }],
  });
  const { partitionResponses } = (await client.request(Produce, produce(6), 11)).responses[0];
  expect(partitionResponses.map(({ errorCode }) => errorCode)).toEqual([0, 0, 0, 0, 0, ErrorCode.MESSAGE_TOO_LARGE]);
  const frames = Array(20).fill(frameOf(Produce, 11, produce(1)));
  expect(await kindsOf(cluster, CallKind.stage, frames)).toEqual([...Array(17).fill(staged), again, again, again]);
  const replies = await Promise.all(frames.map(() => client.request(Produce, produce(1), 11)));
  expect(replies.map(({ responses }) => Number(responses[0].partitionResponses[0].baseOffset))).toEqual(
    frames.map((_, at) => at + 1),
  );
});

test.for([CallKind.read, CallKind.commit])(
  'a call of kind %i bounds its elements and its replies',
  async (kind, context) => {
    const { client, cluster } = await tight(context);
    await client.createTopic('t', 20_000);
    const small = frameOf(Metadata, 1, { topics: [] });
    const listing = frameOf(Metadata, 1, { topics: null });
    expect(await kindsOf(cluster, kind, Array(15).fill(listing))).toEqual([...Array(13).fill(reply), again, again]);

    const configs = frameOf(DescribeConfigs, 1, {
      resources: Array(90_000).fill({ resourceType: 2, resourceName: 't' }),
    });
    expect(await kindsOf(cluster, kind, [small, configs, configs, small])).toEqual([reply, close, again, again]);

    const named = (count) => frameOf(Metadata, 1, { topics: Array(count).fill({ name: 't' }) });
    expect(await kindsOf(cluster, kind, [named(60_000), named(60_000), small])).toEqual([reply, reply, again]);
    expect(await kindsOf(cluster, kind, [named(100_001)])).toEqual([close]);

    await client.request(OffsetCommit, commitOf('g', 1, 'm'.repeat(4000)), 8);
    const repeating = frameOf(OffsetFetch, 5, {
      groupId: 'g',
      topics: [{ name: 't', partitionIndexes: Array(50_000).fill(0) }],
    });
    expect(await kindsOf(cluster, kind, [repeating, small])).toEqual([close, reply]);
  },
);

test('a full state takes nothing new, goes on with what it has, and recovers', async (context) => {
  const { client, cluster } = await tight(context);
  await client.createTopic('t', 1000);
  const commit = async (...args: Parameters<typeof commitOf>) =>
    errorsIn(await client.request(OffsetCommit, commitOf(...args), 8));
  let groups = 0;
  while ((await commit(`g${groups}`, 1000, 'm'.repeat(4000))).length === 0) groups++;
  expect(cluster.state.rows.sizeBytes).toBeLessThan(40 << 20);
  expect(await commit('new', 1)).toEqual([ErrorCode.INVALID_COMMIT_OFFSET_SIZE]);
  expect((await client.createTopic('u')).errorCode).toBe(ErrorCode.POLICY_VIOLATION);
  expect(errorsIn(await client.request(InitProducerId, { transactionalId: 'x', transactionTimeoutMs: 1 }))).toEqual([
    ErrorCode.POLICY_VIOLATION,
  ]);
  const join = { groupId: 'new', sessionTimeoutMs: 9000, protocolType: 'consumer', protocols: [{ name: 'range' }] };
  expect(errorsIn(await client.request(JoinGroup, join))).toEqual([ErrorCode.GROUP_MAX_SIZE_REACHED]);
  expect(await commit('g0', 1, 'm'.repeat(4000), 5n)).toEqual([]);
  expect((await client.produce('t', ['x'])).errorCode).toBe(0);

  await client.request(DeleteGroups, { groupsNames: ['g0', 'g1'] });
  expect((await client.createTopic('u')).errorCode).toBe(0);
  expect(await commit('g'.repeat(1025), 1)).toEqual([ErrorCode.INVALID_GROUP_ID]);
  const bulky = { ...join, protocols: [{ name: 'range', metadata: Buffer.alloc(1 << 20) }] };
  expect(errorsIn(await client.request(JoinGroup, bulky))).toEqual([ErrorCode.MESSAGE_TOO_LARGE]);
});

test('a frame that comes byte by byte is put together right, in memory that follows the bytes', () => {
  const splitter = new FrameSplitter(1 << 20);
  const frame = frameOf(Metadata, 1, { topics: Array.from({ length: 5000 }, (_, at) => ({ name: `topic-${at}` })) });
  const frames: Buffer[] = [];
  const rooms = new Set<Buffer>();
  for (const byte of frame) {
    splitter.push(Uint8Array.of(byte), (whole) => frames.push(whole));
    const room = (splitter as any).unfinished;
    if (!room || rooms.has(room)) continue;
    rooms.add(room);
    expect(room.length).toBeLessThanOrEqual(2 * splitter.bufferedBytes);
  }
  expect(frames.map((whole) => whole.equals(frame.subarray(4)))).toEqual([true]);
  expect(rooms.size).toBeLessThan(20);
});
