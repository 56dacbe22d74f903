import type { JsonObject } from '../shared/json.js';
import type { Attachment, Failure, Progress, Question, RunStatus } from '../shared/offering.js';
import { applyDelta } from './delta.js';
import type { Parsed } from './parsed.js';
import type { Caller, Context, Conversation, Message } from './skill.js';
import { addTo, emptyTally, type Tally } from './tally.js';
import type { Thrown } from './thrown.js';
import { type TextChunk, Transcript } from './transcript.js';

/** Who sent a request, as far as the container can tell. */
export interface Origin {
  readonly caller?: Caller;
  readonly session?: string;
  readonly trace: Readonly<Record<string, string>>;
  /** Those that a skill may read. Never on record. */
  readonly headers?: Context['headers'];
  /** Opens the caller's tokens in AgentCore Identity. Never on record. */
  readonly workloadToken?: string;
}

/** All that is known of a run when it starts. */
export interface RunStart {
  readonly id: string;
  readonly skill: string;
  readonly input: unknown;
  readonly origin: Origin;
  /** Its id is the caller's choice. Where that is easy to guess, the skill gets `key` in its place. */
  readonly conversation: Pick<Conversation, 'id' | 'messages'> & { readonly key?: string };
  /** Of a conversation's turn: the state of each skill, as the turn found them. */
  readonly states?: JsonObject;
  readonly sharedSession?: boolean;
  readonly createdAt: number;
  readonly expiresAt: number;
  /** Of a stored run. */
  readonly format?: number;
  /** The input of a stored run as the skill got it, and the schema that made that. */
  readonly parsed?: Parsed & { readonly schema: string };
}

/** Enough of the id to tell runs apart in a log. The whole of it is a credential. */
export function labelOf({ id }: RunStart): string {
  return id.slice(0, 12);
}

export interface AskedQuestion extends Question {
  /** Its id, which no other question of the run ever has: its step and name, and a count from the second on. */
  readonly key: string;
  /** The try of a step that asked it. */
  readonly step?: string;
  /** Whether another server asked it, and will judge the answer. */
  readonly relayed?: boolean;
}

export interface GivenAnswer {
  readonly value: unknown;
  readonly parsed?: Parsed;
}

export type Answer = (GivenAnswer | { readonly declined: true }) & {
  /** Whether the caller named the question and gave no id, so that a retry would fit the next one of that name. */
  readonly byName?: boolean;
};

/** Questions that were asked together. */
interface Round {
  readonly type: 'asked';
  readonly questions: readonly AskedQuestion[];
  /** How many rounds in a row have taken the place of questions that a replay did not ask. */
  readonly again?: number;
}

/** Steps and answers are numbered in the order in which they went on record. */
type Numbered<Value> = Value & { readonly position: number };

/** How one try of a step ended. `late` is what a queue added meanwhile in the scope of a step that was over. */
export type StepEnding = { readonly name: string; readonly late?: Tally } & (
  | { readonly type: 'step'; readonly value: unknown; readonly tally: Tally }
  | { readonly type: 'threw'; readonly call: string; readonly thrown: Thrown }
);

/** What a skill sends while it works. */
export type PartialOutput = { readonly type: 'progress'; readonly progress: Progress } | TextChunk;

export type Ending =
  | { readonly type: 'completed'; readonly output: unknown; readonly tally: Tally; readonly mcpResult?: JsonObject }
  | { readonly type: 'failed'; readonly error: Failure; readonly mcpResult?: JsonObject }
  | { readonly type: 'cancelled' };

export type RunEvent =
  | PartialOutput
  | Ending
  | StepEnding
  | Round
  | { readonly type: 'answered'; readonly answers: Readonly<Record<string, Answer>>; readonly message?: Message }
  /** Data of a protocol's own, or a claim, that must follow the run to other instances. No value removes the note. */
  | { readonly type: 'noted'; readonly key: string; readonly value?: unknown }
  /** Unless an attempt `begins` with it, it renews a lease or hands it back. */
  | { readonly type: 'leased'; readonly holder: string; readonly until: number; readonly begins?: boolean };

/** The sum of a run's events. Every instance that applies the same events sees the same run. */
export class RunState {
  status: RunStatus = 'working';
  updatedAt: number;
  messages: readonly Message[];
  progress?: Progress;
  progressCount = 0;
  /** Whether the skill has read the id of a conversation that may go on, and so may keep memory under it. Not on record. */
  mayBeRemembered = false;
  /** The caller's latest request to this instance. Not on record. */
  visitor: Origin;
  /** The tokens that the skill has used on this instance, which must stay off the record. */
  tokens?: Set<string>;
  /** The questions that have no answer yet. */
  questions: readonly AskedQuestion[] = [];
  output: unknown;
  error?: Failure;
  mcpResult?: JsonObject;
  attachments: readonly Attachment[] = [];
  usage?: Tally['usage'];
  saved?: Tally['saved'];
  isMessage?: boolean;
  /** That of the next step or answer. */
  position = 0;
  /** The position that a replay has passed once it is beyond all that the caller has seen. */
  checkpoint = -1;

  // Most runs have none of these, so they are made when first needed.
  /** Every question so far, by key. */
  asked?: Map<string, AskedQuestion>;
  lastRound?: Round;
  answers?: Map<string, Numbered<Answer>>;
  /** Results by the step's name. */
  steps?: Map<string, Numbered<StepEnding>>;
  /** Errors by the call that got them. */
  throws?: Map<string, Numbered<StepEnding>>;
  /** The tries that are over, as `tryOf` names them. */
  tried?: Set<string>;
  late?: Tally;
  #timesThrown?: Map<string, number>;
  notes?: Map<string, unknown>;
  lease?: { readonly holder: string; readonly until: number };
  #transcript?: Transcript;

  constructor(readonly start: RunStart) {
    this.updatedAt = start.createdAt;
    this.visitor = start.origin;
    this.messages = start.conversation.messages;
  }

  get id(): string {
    return this.start.id;
  }

  get label(): string {
    return labelOf(this.start);
  }

  get transcript(): Transcript {
    return (this.#transcript ??= new Transcript());
  }

  get text(): string {
    return this.#transcript?.text ?? '';
  }

  /** The state of each skill, as a conversation's turn leaves them. */
  get states(): JsonObject | undefined {
    const { skill, states } = this.start;
    return this.saved ? { ...states, [skill]: applyDelta(JSON.stringify(states?.[skill]), this.saved) } : states;
  }

  get ended(): boolean {
    return this.status !== 'working' && this.status !== 'waiting';
  }

  /** The value itself, unless it holds one of `tokens`. Then a copy in which they are masked. */
  withoutTokens<Value>(value: Value): Value {
    if (!this.tokens) return value;
    const json = JSON.stringify(value) ?? '';
    const mask = (text: string, token: string) => text.replaceAll(JSON.stringify(token).slice(1, -1), '[masked]');
    const masked = [...this.tokens].reduce(mask, json);
    return masked === json ? value : JSON.parse(masked);
  }

  /** The name of a step's next try. What one try asks, writes and calls is its own, as a replay skips those before it. */
  tryOf(step: string): string {
    const times = this.#timesThrown?.get(step);
    return times ? `${step}#${times + 1}` : step;
  }

  protected apply(event: RunEvent, at: number): void {
    if (event.type !== 'leased' && event.type !== 'noted') this.updatedAt = at;
    switch (event.type) {
      case 'progress':
        this.progress = event.progress;
        this.progressCount++;
        break;
      case 'text':
        this.transcript.save(event, this.position);
        break;
      case 'step':
      case 'threw':
        this.#endStep(event);
        break;
      case 'asked':
        this.status = 'waiting';
        this.questions = [...this.questions, ...event.questions];
        for (const question of event.questions) (this.asked ??= new Map()).set(question.key, question);
        this.lastRound = event;
        this.checkpoint = this.position;
        this.lease = undefined;
        break;
      case 'answered':
        for (const [key, answer] of Object.entries(event.answers)) {
          (this.answers ??= new Map()).set(key, { ...answer, position: this.position++ });
        }
        if (event.message) this.messages = [...this.messages, event.message];
        this.questions = this.questions.filter(({ key }) => !this.answers?.has(key));
        if (this.questions.length === 0) this.status = 'working';
        break;
      case 'noted':
        if (event.value === undefined) this.notes?.delete(event.key);
        else (this.notes ??= new Map()).set(event.key, event.value);
        break;
      case 'leased':
        this.lease = event;
        break;
      default:
        this.#end(event);
    }
  }

  #endStep(ending: StepEnding): void {
    const { name, late } = ending;
    this.checkpoint = this.position;
    const numbered = { ...ending, position: this.position++ };
    (this.tried ??= new Set()).add(this.tryOf(name));
    if (late) addTo((this.late ??= emptyTally()), late);
    if (ending.type === 'step') {
      (this.steps ??= new Map()).set(name, numbered);
    } else {
      (this.throws ??= new Map()).set(ending.call, numbered);
      (this.#timesThrown ??= new Map()).set(name, (this.#timesThrown.get(name) ?? 0) + 1);
    }
  }

  #end(ending: Ending): void {
    this.status = ending.type;
    this.#transcript?.seal();
    this.questions = [];
    if (ending.type === 'cancelled') {
      this.error = { code: 'cancelled', message: 'The run was cancelled.' };
      return;
    }
    this.mcpResult = ending.mcpResult;
    if (ending.type === 'failed') {
      this.error = ending.error;
    } else {
      this.output = ending.output;
      this.attachments = ending.tally.attachments;
      this.usage = ending.tally.usage;
      this.saved = ending.tally.saved;
      this.isMessage = ending.tally.isMessage;
    }
  }
}
