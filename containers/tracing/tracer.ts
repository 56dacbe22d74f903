import {
  type Attributes,
  type Context,
  context,
  createContextKey,
  propagation,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  trace,
} from '@opentelemetry/api';
import { isTracingSuppressed } from '@opentelemetry/core';
import { NoopSpanProcessor, type SpanProcessor } from '@opentelemetry/sdk-trace-base';
import { derivedId, newId } from '../core/ids.js';
import type { Tracer } from '../core/tracing.js';
import type { Origin, RunState } from '../runs/run-state.js';
import { Unwinding } from '../runs/unwinding.js';
import { fieldsOf, parseJson, stringOf } from '../shared/json.js';
import type { Delivery } from './delivery.js';
import { SpanTree } from './tree.js';

/** What the spans of one request share. */
interface TracedRequest {
  readonly session?: string;
  readonly tree?: SpanTree;
  /** Whether it set a skill to work or was refused. Polls and lists leave no span. */
  matters: boolean;
}

export interface RequestSpan {
  within<Result>(work: () => Result): Result;
  /** Marks it as failed, and calls `report` within it. */
  refuse(code: string, report: () => void): void;
  /** Resolves when the reply may leave. */
  end(): Promise<void>;
}

const REQUEST = createContextKey('hireable request');
/** True within a skill, except where it calls a peer. */
const DETAILED = createContextKey('hireable detailed');
const MAX_NAME_LENGTH = 200;

const requestIn = (active: Context) => active.getValue(REQUEST) as TracedRequest | undefined;

const sessions = new WeakMap<object, string>();

/**
 * AgentCore Observability groups spans into sessions by an attribute that each must have, a framework's too. It is set
 * last, since LangChain's spans put their thread there.
 */
export const requestProcessor: SpanProcessor = Object.assign(new NoopSpanProcessor(), {
  onStart(span, parent) {
    const request = requestIn(parent) ?? requestIn(context.active());
    if (request?.session) sessions.set(span, request.session);
    request?.tree?.add(span);
  },
  onEnd(span) {
    if (sessions.has(span)) span.attributes['session.id'] = sessions.get(span);
  },
} satisfies Partial<SpanProcessor>);

/** Makes the spans of requests, runs, steps, questions and peer calls. None has an input, an output or a message. */
export class RunTracer implements Tracer {
  readonly #tracer = trace.getTracer('hireable');
  /** Where the latest pass of each run began. */
  readonly #passes = new WeakMap<RunState, Context>();

  constructor(
    private readonly agent: string,
    readonly delivery: Delivery,
    private readonly logsTrees: boolean,
  ) {}

  request(name: string, { session, trace: headers }: Origin, body: unknown): RequestSpan {
    const meta = fieldsOf(fieldsOf(fieldsOf(body).params)._meta);
    const inMeta = ['traceparent', 'tracestate', 'baggage'].map((key) => [key, stringOf(meta[key])]);
    const xray = headers['x-amzn-trace-id'];
    // A load balancer's X-Ray header has only a root, which the propagator would not take.
    const inHeaders = { ...headers, 'x-amzn-trace-id': xray && `Parent=${newId().slice(-16)};Sampled=1;${xray}` };
    const request: TracedRequest = {
      // The id opens the session's runs. X-Ray has it already, in the platform's own span.
      session: session && (this.delivery.toXRay ? session : derivedId(session)),
      matters: false,
      tree: this.logsTrees ? new SpanTree() : undefined,
    };
    const parent = [inHeaders, Object.fromEntries(inMeta)]
      .reduce<Context>((found, carrier) => propagation.extract(found, carrier), ROOT_CONTEXT)
      .setValue(REQUEST, request);
    const span = this.#tracer.startSpan(name, { kind: SpanKind.SERVER }, parent);
    const active = trace.setSpan(parent, span);
    const release = request.tree?.hold();
    let failure: string | undefined;
    let ended = false;
    return {
      within: (work) => context.with(active, work),
      refuse(code, report) {
        request.matters = true;
        failure = code;
        context.with(active, report);
      },
      end: async () => {
        if (ended || !request.matters) return;
        ended = true;
        endSpan(span, failure);
        context.with(active, () => release?.());
        await this.delivery.flush();
      },
    };
  }

  attempt(run: RunState) {
    const { skill } = run.start;
    const parent = context.active();
    const request = Object.assign(requestIn(parent) ?? ({} as TracedRequest), { matters: true });
    const attributes = {
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.agent.name': this.agent,
      'hireable.skill': skill,
      'hireable.run': run.label,
    };
    const span = this.#tracer.startSpan(`run ${skill}`, { attributes });
    const active = trace.setSpan(parent, span).setValue(DETAILED, true);
    const release = request.tree?.hold();
    this.#passes.set(run, active);
    return {
      within: <Result>(work: () => Result) => context.with(active, work),
      end: () => {
        span.setAttribute('hireable.status', run.status === 'working' ? 'interrupted' : run.status);
        for (const [key, units] of Object.entries(run.usage ?? {})) span.setAttribute(`hireable.usage.${key}`, units);
        endSpan(span, run.error?.code);
        // A turn later the reply has sent it, unless the run has outlived its request.
        setImmediate(() => {
          context.with(active, () => release?.());
          void this.delivery.flush();
        });
      },
    };
  }

  /** Told when a run has ended or begun to wait. */
  settled(run: RunState): void {
    // One that was turned away has had no pass.
    if (!this.#passes.has(run)) this.attempt(run).end();
    for (const { name } of run.ended ? [] : run.questions) {
      this.#tracer.startSpan(`ask ${name}`.slice(0, MAX_NAME_LENGTH), {}, this.#passes.get(run)).end();
    }
  }

  step(name: string, work: () => unknown): Promise<unknown> {
    return within(this.begin(`step ${name}`, SpanKind.INTERNAL), async () => work());
  }

  call<Result>(name: string, work: () => Promise<Result>, failureOf: (result: Result) => string | undefined) {
    return within(
      this.#tracer.startSpan(`call ${name}`.slice(0, MAX_NAME_LENGTH), { kind: SpanKind.CLIENT }),
      work,
      failureOf,
    );
  }

  quietly<Result>(work: () => Result): Result {
    return context.with(context.active().deleteValue(DETAILED), work);
  }

  /** Begins a span for something that a skill does. Outside one there is none. */
  begin(name: string, kind: SpanKind, attributes?: Attributes): Span | undefined {
    const active = context.active();
    if (!active.getValue(DETAILED) || isTracingSuppressed(active)) return undefined;
    return this.#tracer.startSpan(name.slice(0, MAX_NAME_LENGTH), { kind, attributes });
  }

  headers(): Record<string, string> {
    const headers = {};
    propagation.inject(context.active(), headers);
    return headers;
  }

  traceId(): string | undefined {
    return trace.getActiveSpan()?.spanContext().traceId;
  }

  /** A JSON record stays JSON. */
  stamp(text: string): string {
    const id = this.traceId();
    if (!id) return text;
    const stamped = (line: string) => {
      if (!line || line.includes(id)) return line;
      return line.startsWith('{"') && parseJson(line)
        ? `{"trace_id":"${id}",${line.slice(1)}`
        : `${line} trace_id=${id}`;
    };
    const lines = text.split('\n');
    // What follows the last line break is not a whole line yet.
    return [...lines.slice(0, -1).map(stamped), lines.at(-1)].join('\n');
  }
}

export function endSpan(span: Span, failure?: string): void {
  if (failure) span.setAttribute('error.type', failure).setStatus({ code: SpanStatusCode.ERROR });
  span.end();
}

async function within<Result>(
  span: Span | undefined,
  work: () => Promise<Result>,
  failureOf?: (result: Result) => string | undefined,
): Promise<Result> {
  if (!span) return work();
  let failure: string | undefined;
  try {
    const result = await context.with(trace.setSpan(context.active(), span), work);
    failure = failureOf?.(result);
    return result;
  } catch (error) {
    if (!(error instanceof Unwinding)) failure = error instanceof Error ? error.name : typeof error;
    throw error;
  } finally {
    endSpan(span, failure);
  }
}
