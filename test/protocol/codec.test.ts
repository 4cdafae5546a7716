import { Buffer } from 'node:buffer';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { giveBack } from '../../core/pool.ts';
import { join } from '../../core/protocol/bytes.ts';
import { decode, encode } from '../../core/protocol/format.ts';
import { encodeRequest, encodeResponse } from '../../core/protocol/frames.ts';
import { ApiVersions } from '../../core/protocol/messages/api-versions.ts';
import { Metadata } from '../../core/protocol/messages/metadata.ts';
import { DecodeError, MAX_ELEMENTS, Reader } from '../../core/protocol/reader.ts';
import { FrameSplitter, Growth } from '../../core/protocol/splitter.ts';
import {
  array,
  bool,
  bytes,
  count,
  countOrNone,
  int32,
  int64,
  ownBytes,
  string,
  struct,
} from '../../core/protocol/types.ts';
import { Writer } from '../../core/protocol/writer.ts';

const hex = (chunks: Uint8Array[]) => join(chunks).toString('hex');

describe('frames', () => {
  test('a flexible request keeps the fixed-width client id', () => {
    const frame = encodeRequest(Metadata, { version: 9, correlationId: 1, clientId: 'c' }, { topics: null });
    expect(hex(frame)).toBe('00000011' + '0003000900000001' + '00016300' + '0001000000');
  });

  test('the ApiVersions response has no header tags, even when flexible', () => {
    const frame = encodeResponse(ApiVersions, { version: 3, correlationId: 1 }, { errorCode: 35 });
    expect(hex(frame)).toBe('0000000c' + '00000001' + '0023010000000000');
  });
});

describe('fields', () => {
  test('integers keep every bit', () => {
    for (const value of [
      0n,
      -1n,
      2n ** 32n,
      2n ** 52n,
      -(2n ** 53n) - 1n,
      2n ** 53n + 1n,
      2n ** 63n - 1n,
      -(2n ** 63n),
    ]) {
      const encoded = join(encode(int64, value));
      expect([encoded.readBigInt64BE(), decode(int64, encoded)]).toEqual([value, value]);
    }
    const property = fc.property(fc.maxSafeNat(), (value) => decode(count, join(encode(count, value))) === value);
    fc.assert(property, { seed: 1 });
    expect(hex(encode(countOrNone, -1))).toBe('00');
    expect(() => encode(count, -1)).toThrow(RangeError);
    expect(() => decode(count, Buffer.alloc(12, 0x80))).toThrow('a varint is too long');
  });

  test('a reader passes over tags that it does not know, and defaults those that are missing', () => {
    const before = struct({ id: int32, size: count.tag(1) });
    const after = struct({ id: int32, note: string.default('none').tag(0), size: count.tag(1) });
    expect(decode(before, join(encode(after, { id: 1, note: 'new', size: 2 })))).toEqual({ id: 1, size: 2 });
    expect(decode(after, join(encode(before, { id: 1 })))).toEqual({ id: 1, note: 'none', size: 0 });
    expect(hex(encode(after, { id: 1, note: 'none' }))).toBe('0000000100');
  });

  test('null, spare bytes and an overlong string are refused', () => {
    expect(() => decode(string, Uint8Array.of(0))).toThrow('a value is required');
    expect(() => decode(bool, Uint8Array.of(1, 1))).toThrow('1 bytes are left over');
    expect(() => string.codec(0, false).write(new Writer(), 'x'.repeat(40_000))).toThrow('too long for this version');
  });

  test('an array cannot claim more than its bytes, or a message more than the limit', () => {
    const { read } = array(bool).codec(0, false);
    const message = Buffer.alloc(MAX_ELEMENTS + 5);
    message.writeInt32BE(2 ** 31 - 1);
    expect(() => read(new Reader(message))).toThrow('does not fit');
    message.writeInt32BE(MAX_ELEMENTS + 1);
    expect(() => read(new Reader(message))).toThrow(`more than ${MAX_ELEMENTS} array elements`);
  });

  test('values of any size cross the ends of buffers intact', () => {
    const type = array({ text: string, data: bytes, last: int32 });
    const item = fc.tuple(fc.nat(3000), fc.nat(70_000), fc.integer());
    const property = fc.property(fc.array(item), (items) => {
      const values = items.map(([a, b, last]) => ({ text: 'é'.repeat(a), data: Buffer.alloc(b, last), last }));
      const read = decode(type, join(encode(type, values)));
      return values.every(
        ({ text, data, last }, at) => read[at].text === text && data.equals(read[at].data) && read[at].last === last,
      );
    });
    fc.assert(property, { seed: 2, numRuns: 50 });
  });

  test('long bytes are not copied, and own bytes are', () => {
    const long = Buffer.alloc(10_000, 1);
    expect(encode(bytes, long)[1]).toBe(long);
    const message = join(encode(bytes, long));
    expect(decode(bytes, message).buffer).toBe(message.buffer);
    expect(decode(ownBytes, message).buffer).not.toBe(message.buffer);
  });

  test('a hole counts towards lengths, and says where it belongs', () => {
    const writer = new Writer();
    const hole = { length: 5 };
    bytes.codec(0, false).write(writer, [Uint8Array.of(1), hole, Uint8Array.of(2)]);
    expect([writer.size, writer.holes, hex(writer.finish())]).toEqual([11, [{ at: 5, hole }], '000000070102']);
  });
});

describe('the splitter', () => {
  const sized = (frame: Uint8Array) => join([...encode(int32, frame.length), frame]);

  test('gives the same frames however the stream is cut', () => {
    const frames = fc.array(fc.uint8Array({ minLength: 1, maxLength: 40 }));
    const cuts = fc.array(fc.integer({ min: 1, max: 60 }), { minLength: 1 });
    const property = fc.property(frames, cuts, (sent, sizes) => {
      const stream = Buffer.concat(sent.map(sized));
      const splitter = new FrameSplitter(40);
      const received: Uint8Array[] = [];
      for (let at = 0, turn = 0; at < stream.length; at += sizes[turn++ % sizes.length]) {
        splitter.push(stream.subarray(at, at + sizes[turn % sizes.length]), (frame) =>
          received.push(new Uint8Array(frame)),
        );
      }
      expect([received, splitter.bufferedBytes]).toEqual([sent, 0]);
    });
    fc.assert(property, { seed: 3, numRuns: 200 });
  });

  test('gives the same large frames when they are read in place, and their memory is reused', () => {
    const sizes = fc.array(fc.integer({ min: 1, max: 3_000_000 }), { minLength: 1, maxLength: 4 });
    const reads = fc.array(fc.integer({ min: 1000, max: 1_000_000 }), { minLength: 1 });
    let inPlaceCount = 0;
    const property = fc.property(sizes, reads, (frameSizes, readSizes) => {
      const sent = frameSizes.map((size) => Buffer.alloc(size, `${size},`));
      const stream = Buffer.concat(sent.map(sized));
      const splitter = new FrameSplitter(2 ** 30, frameSizes[0] % 2 ? Growth.roomy : Growth.tight);
      const matches: boolean[] = [];
      for (let at = 0, turn = 0; at < stream.length; turn++) {
        if (splitter.space()) inPlaceCount++;
        const space = splitter.space() ?? Buffer.alloc(65_536);
        const count = stream.copy(space, 0, at, at + readSizes[turn % readSizes.length]);
        at += count;
        splitter.push(space.subarray(0, count), (frame) => {
          matches.push(frame.equals(sent[matches.length]));
          giveBack([frame]);
        });
      }
      expect(matches).toEqual(sent.map(() => true));
    });
    fc.assert(property, { seed: 3, numRuns: 30 });
    expect(inPlaceCount).toBeGreaterThan(30);
  });

  test.each([0, -1, 101])('refuses a size of %i, after the frames before it', (size) => {
    const received: Uint8Array[] = [];
    const stream = join([sized(Uint8Array.of(1)), ...encode(int32, size)]);
    expect(() => new FrameSplitter(100).push(stream, (frame) => received.push(frame))).toThrow(DecodeError);
    expect(received).toHaveLength(1);
  });

  test('holds only what has arrived of a large frame', () => {
    const splitter = new FrameSplitter(2 ** 30);
    splitter.push(join([...encode(int32, 2 ** 30), new Uint8Array(3)]), () => expect.unreachable());
    expect(splitter.bufferedBytes).toBe(3);
  });
});
