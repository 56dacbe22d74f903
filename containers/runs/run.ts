import { failureOf, refusal } from '../core/errors.js';
import { acceptAnswer } from './accept.js';
import { Attempt } from './attempt.js';
import type { Billing } from './billing.js';
import type { ContextHost } from './context.js';
import type { Limits } from './limits.js';
import { saveParsed } from './parsed.js';
import type { ReplayedRun } from './replay.js';
import { type Answer, type Origin, type PartialOutput, type RunEvent, type RunStart, RunState } from './run-state.js';
import type { ScopeOwner } from './scope.js';
import type { Caller, Message } from './skill.js';
import { soon } from './soon.js';

/** What a run needs of the instance that it is on. */
export interface RunHost extends ContextHost {
  /** The runs that have an attempt in this process, at work or parked. */
  active: Set<Run>;
  readonly hasRoom: boolean;
  readonly billing?: Billing;
  /** Called when a run has ended or begun to wait, on the one instance that put this on record. */
  settled(run: Run, cause: unknown): void;
}

export type Listener = (event: RunEvent) => void;

/** One call of a skill, from its start to its end, in this process's memory. */
export class Run extends RunState implements ReplayedRun {
  readonly stored: boolean = false;
  /** False if it was turned away, and so did no work. */
  admitted = true;
  replaysTo = -1;
  protected attempt?: Attempt;
  protected listeners: readonly Listener[] = [];
  #patience?: NodeJS.Timeout;
  #charging?: Promise<void>;

  constructor(
    start: RunStart,
    protected readonly host: RunHost,
  ) {
    super(start);
  }

  get limits(): Limits {
    return this.host.limits;
  }

  get leased(): boolean {
    return this.status === 'working';
  }

  /** Tells `listener` of each event from now on, until the returned function is called. */
  subscribe(listener: Listener): () => void {
    this.listeners = [...this.listeners, listener];
    return () => {
      this.listeners = this.listeners.filter((other) => other !== listener);
    };
  }

  /** Takes answers by the key of their question, and goes on when none is open. Other keys are ignored. */
  async answer(given: Readonly<Record<string, Answer>>, message?: Message): Promise<void> {
    const { questions } = this.host.catalog.pick(this.start.skill).definition;
    const answers = new Map<string, Answer>();
    for (const { key, name, relayed } of this.questions) {
      let answer = Object.hasOwn(given, key) ? given[key] : undefined;
      const schema = relayed ? undefined : questions?.[name];
      if (schema && answer && 'value' in answer) {
        const parsed = await acceptAnswer(schema, answer.value, name);
        answer = { ...answer, parsed: saveParsed(parsed, answer.value) };
      }
      if (answer) answers.set(key, answer);
    }
    // Another request may answer some of them first.
    for (const isOpen = (key: string) => !this.ended && !this.answers?.has(key); ; ) {
      const open = [...answers].filter(([key]) => isOpen(key));
      if (open.length === 0) return;
      const event = { type: 'answered', answers: Object.fromEntries(open), message } as const;
      if (await this.commit([event], () => open.every(([key]) => isOpen(key)))) return this.proceed();
    }
  }

  /** Answers one question. If it has this answer already, as after a retry, nothing changes. */
  async answerOne(key: string, answer: Answer, message?: Message): Promise<void> {
    await this.answer({ [key]: answer }, message);
    if (this.hasAnswer(key, answer)) return;
    const fault = this.answers?.has(key)
      ? 'That question was already answered differently, and an answer cannot be changed'
      : 'The run has no such open question';
    throw refusal('not_waiting', `${fault}. The run is ${this.status}.`);
  }

  hasAnswer(key: string, answer: Answer): boolean {
    const contentOf = (given: Answer) => ('declined' in given ? [] : [given.value]);
    const recorded = this.answers?.get(key);
    const { isDeepStrictEqual } = process.getBuiltinModule('node:util');
    return recorded !== undefined && isDeepStrictEqual(contentOf(recorded), contentOf(answer));
  }

  /** Says whether the run was still there to cancel. */
  cancel(holds = () => true): Promise<boolean> {
    return this.commit([{ type: 'cancelled' }], () => !this.ended && holds());
  }

  async fail(cause: unknown): Promise<void> {
    await this.commit([{ type: 'failed', error: failureOf(cause) }], () => !this.ended, cause);
  }

  async note(key: string, value: unknown): Promise<void> {
    await this.commit([{ type: 'noted', key, value }], () => true);
  }

  /** Called for each request of the run's own caller. */
  visitedBy(_origin: Origin): void {}

  /** Catches up with what other instances have done to the run. */
  async refresh(): Promise<void> {}

  /** Sets the skill to work, if the run needs that and nobody is at it. */
  async proceed(): Promise<void> {
    if (this.status === 'working') this.attempt?.resume();
  }

  /** Gives the work up, because this instance is stopping. */
  async interrupt(): Promise<void> {
    await this.fail(refusal('interrupted', 'The agent was stopped before it finished. Call it again.'));
  }

  /** The skill starts in the next turn of the event loop, so that whoever asked for it can subscribe first. */
  begin(input: unknown): Attempt {
    const caller = this.callerFor(() => attempt);
    const attempt: Attempt = new Attempt(this, this.host.catalog.pick(this.start.skill), caller);
    this.attempt = attempt;
    this.replaysTo = this.checkpoint;
    this.host.active.add(this);
    soon(() => void attempt.perform(input, this.host));
    return attempt;
  }

  /** Gives the output to the listeners here. It goes on record later, if at all. */
  send(output: PartialOutput): void {
    if (output.type === 'progress') return this.apply(output, Date.now());
    this.updatedAt = Date.now();
    this.transcript.add(output.text);
    for (const listener of this.listeners) listener(output);
  }

  record(attempt: ScopeOwner, events: readonly RunEvent[], cause?: unknown): Promise<unknown> {
    return this.commit(events, () => this.attempt === attempt, cause);
  }

  protected callerFor(_attempt: () => Attempt): Caller | undefined {
    return this.start.origin.caller;
  }

  /** Puts events on record, provided that `holds` is true at that moment. */
  protected async commit(events: readonly RunEvent[], holds: () => boolean, cause?: unknown): Promise<boolean> {
    // A run that is being charged for can no longer be cancelled.
    if (this.#charging) await this.#charging.catch(() => {});
    if (!holds()) return false;
    const charging = this.charge(events, Date.now());
    try {
      if (charging) await charging;
    } catch (error) {
      await this.fail(error);
      return false;
    }
    for (const event of events) this.committed(event, Date.now(), cause);
    return true;
  }

  /** Events that complete the run wait for this, so that nobody has a result whose charge could still be lost. */
  protected charge(events: readonly RunEvent[], at: number): Promise<void> | undefined {
    const ending = this.host.billing && events.find((event) => event.type === 'completed');
    if (!ending) return undefined;
    return (this.#charging ??= this.host.billing?.charge?.(this.start, ending.tally.usage, at).catch((error) => {
      this.#charging = undefined;
      throw error;
    }));
  }

  protected committed(event: RunEvent, at: number, cause: unknown): void {
    const before = this.status;
    this.apply(event, at);
    if (this.status !== before && this.status !== 'working') this.host.settled(this, cause);
  }

  protected override apply(event: RunEvent, at: number): void {
    super.apply(event, at);
    if (this.ended || (event.type === 'asked' && !this.attempt?.parked)) {
      this.dropAttempt();
    } else if (event.type === 'asked') {
      clearTimeout(this.#patience);
      const giveUp = () => this.attempt?.parked && this.unpark();
      this.#patience = setTimeout(giveUp, this.limits.answerSeconds * 1000).unref();
    }
    for (const listener of this.listeners) listener(event);
  }

  /** Frees an attempt that has waited in memory too long. */
  protected unpark(): void {
    void this.fail(refusal('expired', 'The question expired before it was answered. Call the skill again.'));
  }

  protected dropAttempt(): void {
    const { attempt } = this;
    this.attempt = undefined;
    // Each table that a set outgrows points to its next, so one old set would carry every run into the old generation.
    if (this.host.active.delete(this) && this.host.active.size === 0) this.host.active = new Set();
    clearTimeout(this.#patience);
    attempt?.stop();
  }
}
