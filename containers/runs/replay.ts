import { refusal, SetupError } from '../core/errors.js';
import { log } from '../core/log.js';
import { FORMAT } from './format.js';
import type { Limits } from './limits.js';
import { type NewQuestion, Questions } from './questions.js';
import type { GivenAnswer, PartialOutput, RunEvent, RunState, StepEnding } from './run-state.js';
import { Scope, type ScopeOwner } from './scope.js';
import { restoreThrown, saveThrown } from './thrown.js';
import type { TextChunk } from './transcript.js';
import { Unwinding } from './unwinding.js';
import { Waits } from './waits.js';

/** How many times in a row the caller is asked again because a replay did not ask what had been answered. */
const MAX_ASKED_AGAIN = 3;
/** How long a replay has to come to such a question, which may only be in a slower branch. */
const MISSED_QUESTION_MS = 1000;
/** How long a question keeps its locks while the steps beside it are at work, and may only be waiting for one. */
const HOLD_LOCKS_MS = 3000;

/** What an attempt needs of its run. */
export interface ReplayedRun extends RunState {
  readonly limits: Limits;
  /** Whether no other instance can be at work on the run. When that is so again, the attempt is resumed. */
  readonly leased: boolean;
  /** The run's `checkpoint` when the attempt began. */
  readonly replaysTo: number;
  send(output: PartialOutput): void;
  /** Resolves once the events are on record, or the attempt has been stopped. */
  record(attempt: ScopeOwner, events: readonly RunEvent[], cause?: unknown): Promise<unknown>;
}

/** The steps, questions and text of one attempt. What the run has on record is handed back, and the rest is recorded. */
export class Replay {
  readonly #run: ReplayedRun;
  readonly #root: Scope;
  readonly #questions: Questions;
  readonly #waits = new Waits();
  /** The names of the steps that have been called, unless they or a step around them threw. */
  readonly #taken = new Set<string>();
  /** The steps that have begun, and have neither thrown nor gone on record. */
  readonly #open = new Map<string, Scope>();
  /** How often a step has thrown, by its name and the scope that called it. */
  readonly #timesThrown = new Map<string, number>();
  /** Those among them that a second call waits for. */
  readonly #awaited = new Set<string>();
  readonly #repeats = new Map<string | undefined, (text: string, passed: number) => boolean>();
  #relayed = 0;
  /** While questions are on their way to the store, and once the ending is, no step may begin. */
  #state: 'working' | 'asking' | 'closed' = 'working';
  #askScheduled = false;
  #patience?: NodeJS.Timeout | 'over';
  #holding?: NodeJS.Timeout;
  /** Whether code that waits for an answer has been unwound ahead of the attempt, whose steps may still finish. */
  #leaving = false;

  constructor(run: ReplayedRun, root: Scope) {
    this.#run = run;
    this.#root = root;
    this.#questions = new Questions(run);
  }

  get parked(): boolean {
    return this.#relayed > 0;
  }

  /** Whether code in `scope` has been unwound ahead of the attempt. */
  hasLeft(scope: Scope): boolean {
    return this.#leaving && this.#nearestOpen(scope).waiting > 0;
  }

  resume(): void {
    this.#waits.recheck();
  }

  stop(): void {
    this.#state = 'closed';
    clearTimeout(this.#holding);
    this.#waits.stop();
  }

  /** Gives the text that has to go on record with the ending. */
  close(): TextChunk[] {
    this.#state = 'closed';
    return this.#takeText();
  }

  write(from: Scope, text: string): void {
    const { step, passed, unsaved } = this.#nearestOpen(from);
    const { transcript } = this.#run;
    const repeats = this.#repeats.get(step) ?? transcript.repeatsOf(step);
    this.#repeats.set(step, repeats);
    if (repeats(text, passed)) return;
    const chunk: TextChunk = { type: 'text', text, index: transcript.length, step };
    unsaved.push(chunk);
    this.#run.send(chunk);
  }

  async step(parent: Scope, name: string, perform: (scope: Scope) => Promise<unknown>): Promise<unknown> {
    // Counting the repeats would hand out the wrong results when the skill takes another way on a replay.
    if (this.#taken.has(name)) {
      throw new SetupError(`Two steps of one run are named "${name}". In a loop, put the index in the name.`);
    }
    this.#taken.add(name);
    for (const outer of parent.chain) outer.names.push(name);
    const place = JSON.stringify([parent.step, name]);
    const times = this.#timesThrown.get(place) ?? 0;
    const call = place + times;
    parent.called(call);
    const recorded = () => this.#run.throws?.get(call) ?? this.#run.steps?.get(name);
    // The step around it threw and is tried again, while this one is still at work from the first try.
    if (this.#open.has(name)) {
      this.#awaited.add(name);
      await this.#idle(parent, () => !this.#open.has(name));
    }
    const fresh = recorded() ? undefined : await this.#record(parent, name, call, perform);
    const ending = await this.#waits.until(recorded);
    await this.#turn(parent, ending.position);
    if (ending.type === 'threw') {
      this.#timesThrown.set(place, times + 1);
      this.#taken.delete(name);
      throw fresh ? fresh.error : restoreThrown(ending.thrown);
    }
    parent.add(ending.tally);
    return structuredClone(ending.value);
  }

  /** Unless a relayed question keeps the attempt alive, a new question stops it, and the next one finds the answer. */
  async ask(scope: Scope, place: string, question: NewQuestion): Promise<GivenAnswer> {
    const key = this.#questions.idOf(place, { ...question, step: scope.step });
    if (!this.#run.answers?.has(key)) {
      if (question.relayed) this.#relayed++;
      await this.#idle(scope, () => this.#mayWork && this.#run.answers?.has(key) === true).finally(() => {
        if (question.relayed) this.#relayed--;
      });
    }
    const answer = this.#run.answers?.get(key);
    if (answer) await this.#turn(scope, answer.position);
    if (answer && !('declined' in answer)) return answer;
    throw refusal('declined', `The caller declined to answer "${question.name}".`);
  }

  get #mayWork(): boolean {
    return this.#state === 'working' && this.#run.leased;
  }

  /** Does the work of a step, and gives the error that it threw, if that has gone on record. */
  async #record(parent: Scope, name: string, call: string, perform: (scope: Scope) => Promise<unknown>) {
    const scope = new Scope(parent.owner, parent, this.#run.tryOf(name));
    const record = (ending: StepEnding) => {
      // The text of a step beside this one stays off the record, since a crash would have that step write it again.
      const events = [...this.#takeText(scope.chain), { ...ending, late: scope.takeLate() }];
      const isOnRecord = () => this.#run.throws?.has(call) || this.#run.steps?.has(name);
      return this.#waits.until(isOnRecord, this.#run.record(scope.owner, events));
    };
    this.#open.set(name, scope);
    scope.open = true;
    try {
      while (!this.#mayWork) await this.#waits.until(() => this.#mayWork);
      const value = await perform(scope);
      if (!this.hasLeft(scope)) await record({ type: 'step', name, value, tally: scope.finish() });
      else throw new Error('The step went on without its answer.');
      return undefined;
    } catch (error) {
      // Its units do not count, and the steps within it may be called again.
      scope.finish();
      for (const tried of scope.names) this.#taken.delete(tried);
      const reachesSkill = !(error instanceof Unwinding || this.hasLeft(scope) || this.hasLeft(parent));
      // An older instance may still read a run of format 1, and would not know the event.
      if (reachesSkill && this.#run.start.format === FORMAT) {
        await record({ type: 'threw', name, call, thrown: saveThrown(error) });
        return { error };
      }
      this.#taken.delete(name);
      throw error;
    } finally {
      this.#open.delete(name);
      scope.open = false;
      for (const chunk of scope.unsaved) this.#nearestOpen(parent).unsaved.push(chunk);
      if (this.#awaited.delete(name)) this.#waits.recheck();
      this.#askSoon();
    }
  }

  async #turn(scope: Scope, position: number): Promise<void> {
    await this.#waits.turn(position);
    for (const outer of scope.chain) outer.passed = Math.max(outer.passed, position);
    this.#askSoon();
  }

  /** Waits for something that the steps around `scope` cannot finish without, so no question waits for those. */
  async #idle(scope: Scope, ready: () => boolean): Promise<void> {
    for (const outer of scope.chain) outer.waiting++;
    this.#askSoon();
    await this.#waits.until(() => this.#leaving || ready());
    if (this.#leaving) throw new Error('The attempt is about to stop.');
    for (const outer of scope.chain) outer.waiting--;
  }

  /** Questions that arise together are asked together, once the steps beside them are on record. */
  #askSoon(): void {
    if (this.#askScheduled || this.#questions.unasked.length === 0) return;
    this.#askScheduled = true;
    setImmediate(() => {
      this.#askScheduled = false;
      clearTimeout(this.#holding);
      if (this.#state !== 'working' || this.#waits.delivering) return;
      for (const { waiting } of this.#open.values()) if (waiting === 0) return this.#hold();
      if (!this.#questions.missed || this.#patience === 'over') return void this.#askNow();
      this.#patience ??= setTimeout(() => {
        this.#patience = 'over';
        this.#askSoon();
      }, MISSED_QUESTION_MS);
    });
  }

  /** Nothing tells a slow step from one that waits for a lock. A relayed question would lose its connection, so it holds on. */
  #hold(): void {
    const letGo = () => {
      this.#leaving = true;
      this.#waits.recheck();
    };
    this.#holding = setTimeout(letGo, this.parked ? this.#run.limits.answerSeconds * 1000 : HOLD_LOCKS_MS);
  }

  async #askNow(): Promise<void> {
    const { missed, unasked } = this.#questions;
    const again = missed ? (this.#run.lastRound?.again ?? 0) + 1 : undefined;
    if (missed && again) {
      const { skill } = this.#run.start;
      const fault =
        `Skill "${skill}" did not ask the question "${missed.name}" as before when it ran again, so the answer was ` +
        'not used. Make whatever its text depends on (a model, the time, a lookup) in a ctx.step that ends before it.';
      if (again > MAX_ASKED_AGAIN) return this.#root.owner.fail(new SetupError(fault));
      log('error', fault, { run: this.#run.label, skill });
    }
    this.#state = 'asking';
    await this.#run.record(this.#root.owner, [
      ...this.#takeText(),
      { type: 'asked', questions: unasked.splice(0), again },
    ]);
    if (this.#state === 'asking') this.#state = 'working';
    this.#askSoon();
  }

  #nearestOpen(from: Scope): Scope {
    return from.chain.find((scope) => scope.open) ?? this.#root;
  }

  #takeText(scopes: Iterable<Scope> = [this.#root, ...this.#open.values()]): TextChunk[] {
    const chunks = [...scopes].flatMap(({ unsaved }) => unsaved.splice(0));
    return chunks.sort((one, other) => Number(one.index) - Number(other.index));
  }
}
