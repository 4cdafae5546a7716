/**
 * Keeps records from going round in circles. Each carries a header that lists the topics that it was copied from, and is
 * never copied into one of them. Topics are told apart by their ids: clusters' ids are often left at a default.
 */
import { createHash } from 'node:crypto';
import { asBuffer } from '../../core/protocol/bytes.ts';
import type { RecordHeader } from '../../core/records/cursor.ts';
import { headerOf, Refusal } from './message.ts';

const TRAIL_HEADER = 'wadi.via';
const TAG_LENGTH = 10;
/** Only bridges that rename topics at each turn make a trail this long. */
const MAX_HOPS = 16;

/** A short name for a topic that is the same from both sides, made from its id or whatever else tells it apart. */
export function tagOf(identity: Uint8Array | string): string {
  return createHash('sha256').update(identity).digest('base64url').slice(0, TAG_LENGTH);
}

export function hasVisited(headers: readonly RecordHeader[], tag: string): boolean {
  const trail = headerOf(headers, TRAIL_HEADER);
  return trail !== null && asBuffer(trail).includes(tag);
}

/** Adds the bridge's own headers to the records of one source topic. */
export class Stamp {
  private readonly tag: string | undefined;
  private readonly own: RecordHeader[];
  private readonly names: string[];

  /** Without a tag it leaves trails as they are. */
  constructor(tag: string | undefined, others: readonly RecordHeader[] = []) {
    this.tag = tag;
    this.own = tag ? [...others, { key: TRAIL_HEADER, value: Buffer.from(tag) }] : [...others];
    this.names = this.own.map(({ key }) => key);
  }

  /** Records without headers share one list, which must not be changed. */
  on(headers: RecordHeader[]): RecordHeader[] {
    if (headers.length === 0) return this.own;
    const stamped: RecordHeader[] = [];
    for (const header of headers) if (!this.names.includes(header.key)) stamped.push(header);
    for (const header of this.own) stamped.push(header);
    const trail = this.tag && headerOf(headers, TRAIL_HEADER);
    if (!trail) return stamped;
    const earlier = asBuffer(trail).toString().split(',');
    const tags = [...earlier.filter((tag) => tag !== this.tag), this.tag];
    if (tags.length > MAX_HOPS) throw new Refusal(`it has been through ${MAX_HOPS} topics, so bridges form a loop`);
    stamped[stamped.length - 1] = { key: TRAIL_HEADER, value: Buffer.from(tags.join(',')) };
    return stamped;
  }
}
