/** Makes spans, so that work which is not sampled pays next to nothing for them. */
import { AsyncLocalStorage } from 'node:async_hooks';
import { ROOT_CONTEXT, type Span, SpanStatusCode, type Tracer, trace } from '@opentelemetry/api';
import { parseTraceParent } from '@opentelemetry/core';
import { messageOf } from '../host.ts';
import { ensure } from '../state/rows.ts';
import { TokenBucket } from '../token-bucket.ts';
import type { SpanFacts } from './tracing.ts';

/** In place of a `traceparent`: the caller has decided against a trace. */
const UNTRACED = '-';
/** A rationed process begins two traces of each name a second, after a burst. */
const TRACE_COST_MS = 500;
const BURST_MS = 20 * TRACE_COST_MS;
/** Before Node 24, an AsyncLocalStorage slows every promise until it is disabled. In workerd it is free, and cannot be. */
const CAN_DISABLE = Reflect.get(globalThis, 'navigator')?.userAgent !== 'Cloudflare-Workers';

export class Spans {
  private readonly tracer: Tracer;
  private readonly rations: Map<string, TokenBucket> | undefined;
  private readonly current = new AsyncLocalStorage<Span>();
  private openCount = 0;

  /** Unless it `isRationed`, the tracer's sampler alone decides which traces begin. */
  constructor(tracer: Tracer, isRationed: boolean) {
    this.tracer = tracer;
    this.rations = isRationed ? new Map() : undefined;
  }

  run<Result>(name: string, facts: SpanFacts, work: (traceparent: string) => Promise<Result>): Promise<Result> {
    const span = this.start(name, facts);
    return span?.isRecording() ? this.within(span, work) : work(UNTRACED);
  }

  ended(name: string, facts: SpanFacts, durationMs: number, hasFailed: boolean): void {
    const parent = this.current.getStore();
    // A timer or a pooled socket can outlive the span that made it.
    if (!parent?.isRecording()) return;
    const options = { ...facts, startTime: Date.now() - durationMs };
    const span = this.tracer.startSpan(name, options, trace.setSpan(ROOT_CONTEXT, parent));
    if (hasFailed) span.setStatus({ code: SpanStatusCode.ERROR });
    span.end();
  }

  private start(name: string, facts: SpanFacts): Span | undefined {
    if (facts.traceparent === UNTRACED) return undefined;
    const parent = facts.traceparent ? parseTraceParent(facts.traceparent) : null;
    if (!parent) return this.mayBegin(name) ? this.tracer.startSpan(name, facts, ROOT_CONTEXT) : undefined;
    return this.tracer.startSpan(name, facts, trace.setSpanContext(ROOT_CONTEXT, { ...parent, isRemote: true }));
  }

  private mayBegin(name: string): boolean {
    return !this.rations || ensure(this.rations, name, () => new TokenBucket(BURST_MS)).take(TRACE_COST_MS, Date.now());
  }

  private async within<Result>(span: Span, work: (traceparent: string) => Promise<Result>): Promise<Result> {
    const { traceId, spanId } = span.spanContext();
    this.openCount++;
    try {
      return await this.current.run(span, work, `00-${traceId}-${spanId}-01`);
    } catch (error) {
      span.setStatus({ code: SpanStatusCode.ERROR, message: messageOf(error) });
      throw error;
    } finally {
      span.end();
      if (--this.openCount === 0 && CAN_DISABLE) this.current.disable();
    }
  }
}
