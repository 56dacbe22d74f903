import type { StandardSchemaV1 } from '@standard-schema/spec';
import { failureOf, refusal, SetupError } from '../core/errors.js';
import { log } from '../core/log.js';
import { type Tracer, tracing } from '../core/tracing.js';
import type { JsonObject } from '../shared/json.js';
import { MAX_PAYLOAD_BYTES } from '../shared/limits.js';
import type { Progress, Question } from '../shared/offering.js';
import type { ListedSkill } from './catalog.js';
import { replaceCombinators } from './combinators.js';
import { type Actions, type ContextHost, createContext } from './context.js';
import { restoreParsed } from './parsed.js';
import { contendersOf } from './races.js';
import { Replay, type ReplayedRun } from './replay.js';
import type { Ending } from './run-state.js';
import { parse } from './schema.js';
import { pathOf } from './schema-paths.js';
import { Scope, type ScopeOwner } from './scope.js';
import type { Caller, Context } from './skill.js';
import { addTo, type Tally } from './tally.js';
import { toJson } from './to-json.js';
import { Unwinding } from './unwinding.js';

/** A stopped skill that repeats one call more often, or makes more in all, is in a loop that catches everything. */
const MAX_REFUSALS = { each: 3, all: 10_000 };

/** One pass through a skill from the top. Once it is stopped, nothing that the skill does reaches the run. */
export class Attempt implements Actions, ScopeOwner {
  readonly beganAt = Date.now();
  context?: Context;
  readonly #run: ReplayedRun;
  readonly #skill: ListedSkill;
  readonly #root = new Scope(this);
  readonly #unfollow = Scope.follow();
  readonly #span?: ReturnType<Tracer['attempt']>;
  #stopped?: 'cancelled' | 'interrupted';
  #ended = false;
  /** Whether the skill's own promise has settled. */
  #returned = false;
  #unwound = false;
  #refusals = 0;
  #written = 0;
  #mcpResult?: JsonObject;

  // Most attempts need none of these, so they are made on first use.
  #controller?: AbortController;
  #stopping?: Promise<void>;
  #onStop?: () => void;
  #counts?: Map<string, number>;
  #lazyReplay?: Replay;

  constructor(
    run: ReplayedRun,
    skill: ListedSkill,
    readonly caller: Caller | undefined,
  ) {
    this.#run = run;
    this.#skill = skill;
    this.#span = tracing.tracer?.attempt(run);
  }

  /** Whether it waits in memory for the answer to a relayed question. */
  get parked(): boolean {
    return this.#lazyReplay?.parked ?? false;
  }

  /** Whether the skill has taken its signal, without which nothing can cut the work of a step short. */
  get abortable(): boolean {
    return this.#controller !== undefined;
  }

  async perform(input: unknown, host: ContextHost): Promise<void> {
    if (this.#stopped) return;
    if (this.#skill.stored) replaceCombinators();
    try {
      const ctx = createContext(this, this.#run, host);
      this.context = ctx;
      const work = () => this.#root.run(() => this.#skill.definition.run(input, ctx));
      const result = await (this.#span ? this.#span.within(work) : work());
      if (this.#hasLeft(this.#root)) return this.#wentOn(host);
      const verdict = this.#skill.definition.output?.['~standard'].validate(result) ?? { value: result };
      // Each promise is dear while a scope is followed.
      const output = this.#outputOf('then' in verdict ? await verdict : verdict);
      const tally = this.#root.finish();
      for (const late of [this.#run.late, this.#root.takeLate()]) if (late) addTo(tally, late);
      this.#end({ type: 'completed', output, tally, mcpResult: this.#mcpResult });
    } catch (error) {
      if (!this.#hasLeft(this.#root)) this.fail(error);
      // Work that was given the signal throws an error of its own.
      else if (!(error instanceof Unwinding || this.abortable)) this.#wentOn(host);
    } finally {
      this.#returned = true;
    }
  }

  contenders(race: string, promises: Promise<unknown>[], needsValue: boolean): Promise<unknown>[] {
    return contendersOf(this.#run, this, { race: this.unique(`race ${race}`), promises, needsValue });
  }

  fail(cause: unknown): void {
    this.#end({ type: 'failed', error: failureOf(cause), mcpResult: this.#mcpResult }, cause);
  }

  resume(): void {
    this.#lazyReplay?.resume();
  }

  stop(): void {
    this.#stopped = this.#run.ended ? 'cancelled' : 'interrupted';
    if (this.#controller && this.#run.status !== 'completed') this.signal();
    this.#lazyReplay?.stop();
    this.#onStop?.();
    this.#unfollow();
    this.#span?.end();
  }

  signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#stopped) {
      this.#controller.abort(
        Object.assign(refusal(this.#stopped, `The work was ${this.#stopped}.`), { name: 'AbortError' }),
      );
    }
    return this.#controller.signal;
  }

  progress(progress: Progress): void {
    if (this.#hasLeft(this.#scope) || this.#root.passed < this.#run.replaysTo) return;
    this.#run.send({ type: 'progress', progress });
  }

  write(text: string): void {
    if (this.#hasLeft(this.#scope)) return;
    this.#written += text.length;
    if (this.#written > MAX_PAYLOAD_BYTES) {
      throw new SetupError(`Skill "${this.#skill.name}" wrote more text than a reply can hold. Attach it by URL.`);
    }
    if (this.#skill.stored) this.#replay.write(this.#scope, text);
    else this.#run.send({ type: 'text', text });
  }

  add(tally: Partial<Tally>): void {
    if (!this.#hasLeft(this.#scope)) this.#scope.add(tally);
  }

  setMcpResult(result: JsonObject): void {
    this.#mcpResult = result;
  }

  /** Counted within the step, because a replay skips the steps that are on record and whatever they did. */
  unique(name: string): string {
    const place = this.#scope.placeOf(name);
    const times = this.#count(`name ${place}`);
    return times === 1 ? place : `${place}#${times}`;
  }

  step(name: string, work: () => unknown): Promise<unknown> {
    const parent = this.#scope;
    const traced = () => tracing.tracer?.step(name, work) ?? work();
    const perform = async (scope: Scope) => {
      const value = toJson(await scope.run(traced), `The result of step "${name}"`);
      if (this.#run.withoutTokens(value) === value) return value;
      throw new SetupError(`The result of step "${name}" holds a token, and would be stored. Leave the token out.`);
    };
    return this.guard(`step ${name}`, async () => {
      if (this.#skill.stored) return this.#replay.step(parent, name, perform);
      // Nothing is replayed, but as in a stored run the units of a step that throws are not billed.
      const scope = new Scope(this, parent, name);
      try {
        const value = await perform(scope);
        parent.add(scope.finish());
        return value;
      } finally {
        scope.finish();
      }
    });
  }

  ask(name: string, message: string): Promise<unknown> {
    const scope = this.#scope;
    return this.guard(`ask ${name} ${message}`, async () => {
      const schema = this.#skill.offered.questions?.[name];
      const validator = this.#skill.definition.questions?.[name];
      if (!schema || !validator) {
        throw new SetupError(`Declare "${name}" in the questions of skill "${this.#skill.name}".`);
      }
      const { value, parsed } = await this.#replay.ask(scope, scope.placeOf(name), { name, message, schema });
      return restoreParsed(parsed, value, (given) => parse(validator, given, 'invalid_answer', 'The answer'));
    });
  }

  relay(question: Question, place = this.#scope.placeOf(question.name)): Promise<unknown> {
    const scope = this.#scope;
    const ask = async () => (await this.#replay.ask(scope, place, { ...question, relayed: true })).value;
    return this.guard(`relay ${place}`, ask);
  }

  consent(name: string, message: string, url: string): Promise<void> {
    const scope = this.#scope;
    return this.guard(`consent ${url}`, async () => {
      // The link is in the text too, for a client that shows only that.
      const question = { name, message: `${message} Open ${url}`, schema: { type: 'boolean' }, url };
      const { value } = await this.#replay.ask(scope, scope.placeOf(name), question);
      if (value === false) throw refusal('declined', `The caller declined to answer "${name}".`);
    });
  }

  guard<Result>(call: string, work: () => Promise<Result>): Promise<Result> {
    const scope = this.#scope;
    const owners = [this, Scope.current?.owner];
    // An unwinding has to know whose code it passes, for however long that takes.
    const unfollow = Scope.follow();
    return (this.#hasLeft(scope) ? this.#refuse(call) : work()).finally(() => {
      if (!this.#hasLeft(scope)) return unfollow();
      this.#unwound = true;
      throw new Unwinding(owners, this.#whenStopped());
    });
  }

  #hasLeft(scope: Scope): boolean {
    return this.#stopped !== undefined || (this.#lazyReplay?.hasLeft(scope) ?? false);
  }

  async #whenStopped(): Promise<void> {
    if (!this.#stopped) await (this.#stopping ??= new Promise((resolve) => (this.#onStop = resolve)));
  }

  #wentOn({ wentOn }: ContextHost): void {
    if (this.#unwound && this.#stopped !== 'cancelled') wentOn(this.#run);
  }

  get #scope(): Scope {
    const scope = Scope.current;
    return scope?.owner === this ? scope : this.#root;
  }

  get #replay(): Replay {
    return (this.#lazyReplay ??= new Replay(this.#run, this.#root));
  }

  #outputOf(result: StandardSchemaV1.Result<unknown>): unknown {
    const { name } = this.#skill;
    if (!result.issues) return toJson(result.value, `The result of skill "${name}"`) ?? null;
    const places = result.issues.map((issue) => pathOf(issue) || 'its root').join(', ');
    throw new SetupError(`The result of skill "${name}" does not match its output schema at ${places}.`);
  }

  #end(ending: Ending, cause?: unknown): void {
    const open = !this.#ended && !this.#stopped;
    this.#ended = true;
    if (open) void this.#run.record(this, [...(this.#lazyReplay?.close() ?? []), ending], cause);
  }

  /** Rejects in a later turn, so that no loop can hold up the process, and never for a loop that would not end. */
  #refuse(call: string): Promise<never> {
    return new Promise((_, reject) => {
      const loops = !this.#returned && this.#count(`refused ${call}`) > MAX_REFUSALS.each;
      if (!loops && ++this.#refusals <= MAX_REFUSALS.all) return void setImmediate(reject);
      log('error', 'A skill goes on after it was stopped, and is left hanging. Its catch must throw the error on.', {
        run: this.#run.label,
        skill: this.#skill.name,
      });
    });
  }

  #count(key: string): number {
    this.#counts ??= new Map();
    const times = (this.#counts.get(key) ?? 0) + 1;
    this.#counts.set(key, times);
    return times;
  }
}
