/** Where work is traced. Until an exporter is set up, which loads `spans.ts`, each span costs one test. */
import type { Attributes, SpanKind } from '@opentelemetry/api';
import type { Spans } from './spans.ts';

export interface SpanFacts {
  kind: SpanKind;
  attributes?: Attributes;
  /** The W3C form of a parent in another process. */
  traceparent?: string;
}

let spans: Spans | undefined;

export function useSpans(given: Spans): void {
  spans = given;
}

/** Runs `work` in a span. It is given the span's own `traceparent`, to pass on; empty when nothing is exported. */
export function traced<Result>(
  name: string,
  facts: SpanFacts,
  work: (traceparent: string) => Promise<Result>,
): Promise<Result> {
  return spans ? spans.run(name, facts, work) : work('');
}

/** Records something that has just ended, if a span is under way for it to be part of. */
export function spanEnded(name: string, facts: SpanFacts, durationMs: number, hasFailed: boolean): void {
  spans?.ended(name, facts, durationMs, hasFailed);
}
