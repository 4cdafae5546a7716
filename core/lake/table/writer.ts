/**
 * Keeps a topic's table and its dead-letter table.
 *
 * The main table's commit alone decides what became of each offset. Dead letters are staged in a file that this commit
 * names, and are passed on, once, before the next commit. So two runners that judge a record differently, say across a
 * change of schema, still cannot both be right.
 */
import type { Host } from '../../host.ts';
import { StorageSetupError } from '../../storage/ports.ts';
import { type Feed, fill, type Progress, type TopicWriter } from '../feed.ts';
import { inParallel } from '../folder.ts';
import type { Limits } from '../limits.ts';
import { Converter } from '../rows/converter.ts';
import { lettersSchema, renumbered } from '../rows/dead-letters.ts';
import type { Layout } from '../rows/layout.ts';
import { emptySchema, type TableSchema } from '../schema.ts';
import { compact, isCompactionDue } from './compact.ts';
import { GRACE_MS, offsetMark } from './format.ts';
import { numberOf, stagedKey, tagOf } from './names.ts';
import { sweep } from './sweep.ts';
import type { Table } from './table.ts';

const NO_LAYOUT: Layout = { derived: [], partitioning: [], sortIds: [] };

export class TableWriter implements TopicWriter {
  private readonly table: Table;
  private readonly letters: Table;
  private readonly host: Host;
  private readonly limits: Limits;
  private layout = NO_LAYOUT;

  constructor(table: Table, letters: Table, host: Host, limits: Limits) {
    this.table = table;
    this.letters = letters;
    this.host = host;
    this.limits = limits;
  }

  async ingest(feed: Feed): Promise<Progress> {
    const { table, limits } = this;
    const { schemas, settings } = feed;
    const converterOn = (schema: TableSchema, pinned: readonly number[]): Converter =>
      new Converter(schema, { schemas, settings, limits, forDelta: table.forDelta, pinned });
    await table.load(settings.history, () => converterOn(emptySchema(), []).schema);
    await this.deliverLetters();

    const { marks, schema, pinned } = table.head;
    const offsets = feed.starts.map((start, partition) => {
      const held = marks[offsetMark(feed.id, partition)];
      if (held < start)
        this.host.log('warn', 'records were deleted before they reached their table', {
          topic: feed.name,
          partition,
          from: held,
          to: start,
        });
      return Math.max(start, held ?? 0);
    });
    // Each commit starts at another partition, so that a backlog in one does not hold up the rest.
    const from = offsets
      .map((_, at) => (at + marks.commit) % offsets.length)
      .map((partition) => ({ partition, offset: offsets[partition] }));
    const converter = converterOn(schema, pinned);
    this.layout = converter.layout;
    const moved: Record<string, number> = {};
    for (const { partition, offset } of await fill(converter, feed, from, limits.readBytes)) {
      const mark = offsetMark(feed.id, partition);
      if (offset > (marks[mark] ?? 0)) moved[mark] = offset;
      offsets[partition] = offset;
    }
    const hasMoved = Object.keys(moved).length > 0;
    if (hasMoved || marks.commit === 0) await this.commit(converter, moved, feed);
    await table.publish();
    return { offsets, hasMore: hasMoved && offsets.some((offset, partition) => offset < feed.ends[partition]) };
  }

  async upkeep(): Promise<number> {
    const { table, letters, host } = this;
    let dueAt = await this.tend(table, this.layout);
    if (table.head.marks.deadLetters > 0) {
      const isDue = isCompactionDue(letters) || host.now() >= (letters.sweepAt ?? 0);
      if (isDue) await letters.load(table.history, lettersSchema);
      dueAt = Math.min(dueAt, isDue ? await this.tend(letters, NO_LAYOUT) : (letters.sweepAt as number));
    }
    return dueAt;
  }

  private async tend(table: Table, layout: Layout): Promise<number> {
    if (isCompactionDue(table)) {
      await compact(table, layout, this.limits);
      await table.publish();
    }
    const sweepAt = await sweep(table, this.host).catch((error: unknown) => {
      // A managed table bucket may refuse listing and deleting, and do that work itself.
      if (!(error instanceof StorageSetupError)) throw error;
      this.host.log('warn', `a table's unneeded files are not being deleted: ${error.message}`);
      table.sweepAt = this.host.now() + GRACE_MS;
      return Number.POSITIVE_INFINITY;
    });
    return isCompactionDue(table) ? 0 : sweepAt;
  }

  private async commit(converter: Converter, offsets: Record<string, number>, feed: Feed): Promise<void> {
    const { table } = this;
    const { count, draft } = converter.letters;
    const marks = { ...offsets };
    if (count > 0) {
      const { body } = draft.finish();
      marks.letters = numberOf(6, body);
      marks.deadLetters = (table.head.marks.deadLetters ?? 0) + count;
      await table.notes.put(stagedKey({ ...table.nextMarks, ...marks }), body);
      draft.release();
    }
    const add = await inParallel(converter.drafts, (rows) => table.write(rows));
    const { schema, layout } = converter;
    await table.commit({ marks, schema, partitioning: layout.partitioning, add, remove: [], isRewrite: false });
    await this.deliverLetters();
    if (count > 0)
      this.host.log('warn', 'records went to the dead-letter table', {
        topic: feed.name,
        count,
        table: this.letters.folder.url,
      });
  }

  private async deliverLetters(): Promise<void> {
    const { table, letters } = this;
    const { marks } = table.head;
    if (!marks.letters) return;
    await letters.load(table.history, lettersSchema);
    const mark = `offset.table.${tagOf(marks)}`;
    if ((letters.head.marks[mark] ?? 0) < marks.commit) {
      const schema = lettersSchema(letters.head.schema);
      const staged = await table.notes.read(stagedKey(marks));
      const add = [await letters.write(renumbered(staged, schema))];
      await letters.commit({
        marks: { [mark]: marks.commit },
        schema,
        partitioning: [],
        add,
        remove: [],
        isRewrite: false,
      });
    }
    await letters.publish();
  }
}
