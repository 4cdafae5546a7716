/** Which of the registry's schemas a topic's records may name. */
import { versionsOf } from '../registry/tables.ts';
import type { Draft } from '../state/draft.ts';
import { configOf } from '../topics/configs.ts';
import type { Topic } from '../topics/topics.ts';
import { type Framing, InvalidDataError, type Side, type SideName } from './model.ts';

/** By the topic's `confluent.*.subject.name.strategy`. */
export function subjectOf(topic: Topic, name: SideName, { schema: { root } }: Framing): string {
  const strategy = configOf(topic, `confluent.${name}.subject.name.strategy`)?.trim() ?? '';
  if (!strategy.endsWith('RecordNameStrategy')) return `${topic.name}-${name}`;
  const prefix = strategy.endsWith('TopicRecordNameStrategy') ? `${topic.name}-` : '';
  return prefix + (root.type.kind === 'record' ? root.type.name : root.declared);
}

/**
 * A side for reading the log, where records may never have been checked. One that names another subject's schema would
 * give the topic's table that schema's columns for good, and show them to readers who may not see the subject.
 * Soft-deleted versions count, since a record can be older than the deletion.
 */
export function withinSubjects(side: Side, draft: Draft, topic: Topic, name: SideName): Side {
  const verdicts = new Map<Framing, boolean>();
  const checked = (framing: Framing): Framing => {
    let isHeld = verdicts.get(framing);
    if (isHeld === undefined) {
      const subjects = [`${topic.name}-${name}`, subjectOf(topic, name, framing)];
      isHeld = subjects.some((subject) => versionsOf(draft, subject, true).some(({ id }) => Number(id) === framing.id));
      verdicts.set(framing, isHeld);
    }
    if (isHeld) return framing;
    throw new InvalidDataError(`schema ${framing.id} is not registered under a subject of the topic`);
  };
  return {
    ...side,
    framing(source, start, end, header) {
      const found = side.framing(source, start, end, header);
      return found instanceof Promise ? found.then(checked) : checked(found);
    },
  };
}
