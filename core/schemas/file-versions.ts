/**
 * Which version of a topic's schema file was in force from which offsets on. A bare payload does not name its schema,
 * and Avro cannot be read with any other, so the lake would otherwise misread what it had not reached when the file
 * changed.
 */
import { NO_BYTES } from '../protocol/bytes.ts';
import { array, count, ownBytes, string } from '../protocol/types.ts';
import type { Draft } from '../state/draft.ts';
import { type RowOf, table } from '../state/table.ts';
import { configureTopic, findTopic, type Topic } from '../topics/topics.ts';
import type { SchemaText } from './compile.ts';
import { digestOf, pack, unpack } from './packed-text.ts';

const MAX_VERSIONS = 100;

const FileVersions = table({
  id: 27,
  keys: ['topicId', 'position'],
  fields: {
    /** Empty when the file was removed. */
    digest: string,
    /** A `SchemaText` as JSON, by `pack`. */
    packed: ownBytes,
    /** By partition. One that was added later starts at 0. */
    startOffsets: array(count),
  },
});
export type FileVersion = RowOf<typeof FileVersions>;

const digests = new WeakMap<SchemaText, string>();

function digestOfFile(source: SchemaText | undefined): string {
  if (!source) return '';
  const digest = digests.get(source) ?? digestOf(source);
  digests.set(source, digest);
  return digest;
}

/** Oldest first. */
export function fileVersionsOf(draft: Draft, topic: Topic): FileVersion[] {
  return draft.range(FileVersions, topic.id).sort((a, b) => Number(a.position) - Number(b.position));
}

export function sourceOf({ packed }: FileVersion): SchemaText {
  return JSON.parse(unpack(packed));
}

export function isRecorded(draft: Draft, topic: Topic, source: SchemaText | undefined): boolean {
  return (fileVersionsOf(draft, topic).at(-1)?.digest ?? '') === digestOfFile(source);
}

/** Gives the topic a new revision, so that batches which were checked against the last version are checked again. */
export function recordVersion(draft: Draft, topicId: string, source: SchemaText | undefined): void {
  const topic = findTopic(draft, { name: null, topicId });
  if (!topic || isRecorded(draft, topic, source)) return;
  const partitions = Array.from({ length: topic.partitionCount }, (_, index) => draft.partition(topic, index));
  draft.put(FileVersions, {
    topicId,
    position: String(draft.position),
    digest: digestOfFile(source),
    packed: source ? pack(JSON.stringify(source)) : NO_BYTES,
    startOffsets: partitions.map(({ endOffset }) => endOffset),
  });
  configureTopic(draft, topic, topic.configs);

  const versions = fileVersionsOf(draft, topic);
  // The version before a removal is kept: it still describes the topic's table.
  const outlived = versions.findLastIndex(
    ({ digest, startOffsets }) => digest && startOffsets.every((offset, at) => offset <= partitions[at].startOffset),
  );
  const orphans = draft.all(FileVersions).filter((row) => !findTopic(draft, { name: null, topicId: row.topicId }));
  for (const row of [...versions.slice(0, Math.max(outlived, versions.length - MAX_VERSIONS, 0)), ...orphans]) {
    draft.delete(FileVersions, row);
  }
}
