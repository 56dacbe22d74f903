// All that the runtime knows of tracing. OpenTelemetry itself is in containers/tracing/, which is loaded only if it is on.

export interface Tracer {
  /** Begins the span of one pass through a skill. */
  attempt(run: object): { within<Result>(work: () => Result): Result; end(): void };
  step(name: string, work: () => unknown): Promise<unknown>;
  /** A request to another agent. `failureOf` gives the code of a result that is a failure. */
  call<Result>(
    name: string,
    work: () => Promise<Result>,
    failureOf: (result: Result) => string | undefined,
  ): Promise<Result>;
  /** Does `work` with no spans for its steps and requests. */
  quietly<Result>(work: () => Result): Result;
  /** What makes another server's spans children of the current one. */
  headers(): Record<string, string>;
  traceId(): string | undefined;
  /** Puts the current trace's id on each line of what the seller's code prints. */
  stamp(text: string): string;
}

/** Unset while tracing is off. */
export const tracing: { tracer?: Tracer } = {};
