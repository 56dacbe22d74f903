import type { StandardSchemaV1 } from '@standard-schema/spec';
import { SetupError, SkillError } from '../core/errors.js';
import { Catalog } from '../runs/catalog.js';
import { limitsOf } from '../runs/limits.js';
import type { Answer } from '../runs/run-state.js';
import { Runs } from '../runs/runs.js';
import type { Caller, Conversation, PeerHandle, Questions, Schema, Skill } from '../runs/skill.js';
import { MemoryStore } from '../runs/stores/memory.js';
import type { Attachment, Progress, Question } from '../shared/offering.js';

/** A skill does not know its own name, which is its key in an agent. */
const NAME = 'under-test';
const WENT_ON =
  'The skill caught the error that ctx.ask throws while it waits, and went on without the answer. A built agent skips ' +
  "such a catch in your own code, but testSkill cannot. Begin the catch with: if (error.code !== 'declined') throw error;";

export interface TestOptions<Asked extends Questions> {
  /** By the name of the question: its answer, or a function that gives it. A question with no answer is declined. */
  readonly answers?: {
    readonly [Name in keyof Asked]?:
      | StandardSchemaV1.InferInput<Asked[Name]>
      | ((question: Question) => StandardSchemaV1.InferInput<Asked[Name]> | undefined);
  };
  /** Stand-ins for the peers, by name. */
  readonly peers?: Readonly<Record<string, Partial<PeerHandle>>>;
  readonly caller?: Pick<Caller, 'id'> & Partial<Caller>;
  /** What `ctx.headers` holds. */
  readonly headers?: Readonly<Record<string, string>>;
  /** What `ctx.token` gives, by provider. */
  readonly tokens?: Readonly<Record<string, string>>;
  readonly conversation?: Partial<Omit<Conversation, 'save'>>;
  /** Cancels the run. */
  readonly signal?: AbortSignal;
}

export interface TestResult<Output> {
  readonly output: Output;
  readonly progress: readonly Progress[];
  /** All that the skill wrote. */
  readonly text: string;
  readonly questions: readonly Question[];
  readonly attachments: readonly Attachment[];
  readonly usage: Readonly<Record<string, number>>;
  /** The conversation's state for the next turn. */
  readonly state: unknown;
}

/**
 * Runs a skill as a server would, with validation, scopes and a replay after each question, and throws what it throws.
 *
 * @example
 * const { output } = await testSkill(agent.skills.review, { contract }, { answers: { side: 'buyer' } });
 */
export async function testSkill<Input extends Schema, Output extends Schema, Asked extends Questions>(
  skill: Skill<Input, Output, Asked>,
  input: StandardSchemaV1.InferInput<Input>,
  { answers = {}, peers = {}, caller, headers, tokens, conversation, signal }: TestOptions<Asked> = {},
): Promise<TestResult<StandardSchemaV1.InferOutput<Output>>> {
  const openPeer = (name: string): PeerHandle => {
    const missing = () => Promise.reject(new SetupError(`Give testSkill a stand-in for the peer "${name}".`));
    return { skills: missing, call: missing, ...peers[name] };
  };
  const catalog = new Catalog({ skills: { [NAME]: skill } });
  const runs = new Runs(catalog, limitsOf(), openPeer, new MemoryStore());
  runs.getToken = async (_, run, provider) => {
    const token = tokens?.[provider];
    if (!token) throw new SetupError(`Give testSkill a token for the provider "${provider}".`);
    // A shorter one would be found in ordinary words.
    if (token.length >= 8) (run.tokens ??= new Set()).add(token);
    return token;
  };
  let thrown: unknown;
  runs.observers.push((_, cause) => {
    thrown = cause;
  });
  const run = await runs.start({
    skill: catalog.pick(NAME),
    input,
    origin: {
      caller: caller && { scopes: [], claims: {}, ...caller },
      trace: {},
      headers:
        headers && Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value])),
    },
    conversationId: conversation?.id,
    messages: conversation?.messages,
    states: { [NAME]: conversation?.state },
  });

  const progress: Progress[] = [];
  const questions: Question[] = [];
  const given = new Map(Object.entries(answers));
  const answerAll = async () => {
    const replies = run.questions.map(({ key, name, message, schema }): [string, Answer] => {
      const question = { name, message, schema };
      questions.push(question);
      const answer = given.get(name);
      const value = typeof answer === 'function' ? answer(question) : answer;
      const declined = typeof answer === 'function' ? value === undefined : !given.has(name);
      return [key, declined ? { declined } : { value }];
    });
    await run.answer(Object.fromEntries(replies));
  };
  await new Promise<void>((resolve, reject) => {
    runs.wentOn = () => reject(new SetupError(WENT_ON));
    run.subscribe((event) => {
      if (event.type === 'progress') progress.push(event.progress);
      if (run.ended) resolve();
      if (event.type === 'asked') answerAll().catch(reject);
    });
    signal?.addEventListener('abort', () => void run.cancel());
    if (signal?.aborted) void run.cancel();
    if (run.ended) resolve();
  });
  if (run.error) throw thrown ?? new SkillError(run.error.message, { code: run.error.code });
  const { output, text, attachments, usage = {}, states } = run;
  return { output, progress, text, questions, attachments, usage, state: states?.[NAME] };
}
