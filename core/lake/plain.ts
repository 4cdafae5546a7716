/**
 * Plain Parquet: `<topic>/<partition>/<first offset>.parquet`. Each file is created only if absent, and its footer says
 * where the next one starts, so the files of a partition form one chain however many runners there are.
 */

import { type Host, randomHex } from '../host.ts';
import { release } from '../release.ts';
import { Conflict } from './conflict.ts';
import { type Feed, fill, type Position, type Progress, type Read, type TopicWriter } from './feed.ts';
import { type Folder, pathOf } from './folder.ts';
import type { Limits } from './limits.ts';
import { fetchFooter, noteOf } from './parquet/file.ts';
import { Converter } from './rows/converter.ts';
import { emptySchema } from './schema.ts';

const OWNER_KEY = '_wadi-topic.json';
/** Spares a cold start the listing of every file. It may lag. */
const OFFSETS_KEY = '_wadi-offsets.json';
const MAX_FILES_A_STEP = 64;
const MAX_PASSES = 8;

interface Link {
  version: 1;
  nextOffset: number;
  /** The key of the file's dead letters, until they have been moved into place. */
  staged?: string;
}

interface Opened {
  readonly topicId: string;
  readonly rows: Folder;
  readonly letters: Folder;
  /** By partition: the end of some file, or of records that needed none. */
  readonly offsets: number[];
}

function folderOf(partition: number): string {
  return `${String(partition).padStart(10, '0')}/`;
}

function keyOf(partition: number, offset: number): string {
  return `${folderOf(partition)}${String(offset).padStart(20, '0')}.parquet`;
}

export class PlainWriter implements TopicWriter {
  private readonly lake: Folder;
  private readonly host: Host;
  private readonly limits: Limits;
  private opened: Opened | undefined;
  private turn = 0;

  constructor(lake: Folder, host: Host, limits: Limits) {
    this.lake = lake;
    this.host = host;
    this.limits = limits;
  }

  async ingest(feed: Feed): Promise<Progress> {
    if (this.opened?.topicId !== feed.id) this.opened = await this.open(feed);
    const { opened } = this;
    const { offsets } = opened;
    const before = JSON.stringify(offsets);
    const behind: Position[] = [];
    for (const partition of feed.ends.map((_, at) => (at + this.turn) % feed.ends.length)) {
      offsets[partition] ??= 0;
      if (offsets[partition] >= feed.ends[partition]) continue;
      if (offsets[partition] < feed.starts[partition]) await this.catchUp(opened, partition);
      const offset = Math.max(offsets[partition], feed.starts[partition]);
      offsets[partition] = offset;
      if (offset < feed.ends[partition] && behind.push({ partition, offset }) === MAX_FILES_A_STEP) break;
    }
    const reads = behind.length > 0 ? await feed.read(behind, this.limits.readBytes) : [];
    for (const [index, read] of reads.entries()) {
      if (read.nextOffset <= behind[index].offset) continue;
      // Once a record is in a file the log may drop it, and another comes first: a name being free proves nothing.
      if (!(await this.catchUp(opened, behind[index].partition))) await this.write(opened, feed, behind[index], read);
      this.turn = behind[index].partition + 1;
    }
    for (const { batches } of reads) release(batches);
    const held = feed.ends.map((_, partition) => offsets[partition] ?? 0);
    const hasMoved = JSON.stringify(offsets) !== before;
    if (hasMoved) await opened.rows.put(OFFSETS_KEY, JSON.stringify({ version: 1, offsets: held }));
    return { offsets: held, hasMore: hasMoved && held.some((offset, partition) => offset < feed.ends[partition]) };
  }

  async upkeep(): Promise<number> {
    return Number.POSITIVE_INFINITY;
  }

  /** A topic that is deleted and created again starts its offsets anew, so it gets a folder of its own. */
  private async open({ id: topicId, name }: Feed): Promise<Opened> {
    const first = this.lake.child(name);
    const owner = (): Promise<{ version: 1; topicId: string } | undefined> => first.note(OWNER_KEY);
    if (!(await owner())) await first.create(OWNER_KEY, JSON.stringify({ version: 1, topicId }));
    const folder = (await owner())?.topicId === topicId ? name : pathOf(`${name}.${topicId}`);
    const rows = this.lake.child(folder);
    const offsets = (await rows.note<{ version: 1; offsets: number[] }>(OFFSETS_KEY))?.offsets ?? [];
    return { topicId, rows, letters: this.lake.child(`_dead_letters/${folder}`), offsets };
  }

  /** Moves past the files that other runners wrote, if there are any, and finishes the last one's work. */
  private async catchUp(opened: Opened, partition: number): Promise<boolean> {
    const { rows, offsets } = opened;
    const after = keyOf(partition, offsets[partition]).replace('.parquet', '');
    const last = (await rows.list(folderOf(partition), { after })).findLast(({ key }) =>
      /\/\d{20}\.parquet$/.test(key),
    );
    if (!last) return false;
    const link = noteOf<Link>(await fetchFooter(rows, last.key, last.sizeBytes));
    await deliver(opened.letters, last.key, link);
    offsets[partition] = link.nextOffset;
    return true;
  }

  private async write(opened: Opened, feed: Feed, from: Position, read: Read): Promise<void> {
    const { converter, nextOffset } = await this.convert(feed, from, read);
    if (converter.firstOffset !== undefined) {
      const key = keyOf(from.partition, converter.firstOffset);
      const link: Link = { version: 1, nextOffset };
      if (converter.letters.count > 0) {
        link.staged = `${stagedPrefix(key)}${randomHex(this.host, 8)}`;
        await opened.letters.put(link.staged, converter.letters.draft.finish().body);
        converter.letters.draft.release();
      }
      const draft = converter.drafts[0] ?? converter.emptyDraft();
      if (!(await opened.rows.create(key, draft.finish(link).body))) throw new Conflict();
      draft.release();
      await deliver(opened.letters, key, link);
      const { count } = converter.letters;
      if (count > 0)
        this.host.log('warn', 'records went to the dead letters', {
          topic: feed.name,
          count,
          folder: opened.letters.url,
        });
    }
    opened.offsets[from.partition] = nextOffset;
  }

  /** A file has one schema. If the records turn out to need more columns, they are converted again with all of them. */
  private async convert(feed: Feed, from: Position, read: Read): Promise<{ converter: Converter; nextOffset: number }> {
    const { limits } = this;
    const options = {
      schemas: feed.schemas,
      settings: { ...feed.settings, partition: [] },
      limits,
      forDelta: false,
      pinned: [],
    };
    const primed: Feed = {
      ...feed,
      read: async (at, maxBytes) =>
        at[0].offset === from.offset ? [{ ...read, isKept: true }] : feed.read(at, maxBytes),
    };
    for (let pass = 0, schema = emptySchema(); pass < MAX_PASSES; pass++) {
      const converter = new Converter(schema, options);
      const [{ offset }] = await fill(converter, primed, [from], limits.readBytes);
      if (converter.drafts.length <= 1) return { converter, nextOffset: offset };
      schema = converter.schema;
    }
    throw new Error(`the schemas of ${feed.name} keep changing its columns`);
  }
}

function stagedPrefix(key: string): string {
  return `_staged/${key.replace('/', '-').replace('.parquet', '')}-`;
}

/** A staged file is deleted only after it was copied, and with it those of runners that lost. */
async function deliver(letters: Folder, key: string, { staged }: Link): Promise<void> {
  const bytes = staged && (await letters.get(staged));
  if (!bytes) return;
  await letters.create(key, [bytes]);
  await letters.delete((await letters.list(stagedPrefix(key))).map((blob) => blob.key));
}
