// What all adapters of agent frameworks share: history, approvals, streaming and token counts.
import { refusal, SetupError, SkillError } from '../core/errors.js';
import { derivedId, newId } from '../core/ids.js';
import { applyDelta, type Delta, deltaOf } from '../runs/delta.js';
import { violationsOf } from '../runs/json-schema-violations.js';
import { textField, yesOrNo } from '../runs/plain-schemas.js';
import type { Context, Message, Schema, Skill } from '../runs/skill.js';
import { asText } from '../shared/json.js';
import type { Attachment, JsonSchema } from '../shared/offering.js';

/** The question that a framework's pause becomes, unless the seller declares another. */
const APPROVE = 'approve';

export interface Tokens {
  readonly input: number;
  readonly output: number;
}

export type ChatInput = Schema<{ message: string }>;

/** The fields of a skill, less those that the adapter sets. */
export interface FrameworkOptions<Output extends Schema = Schema>
  extends Omit<Skill<ChatInput, Output>, 'input' | 'run' | 'conversational' | 'readsConversation'> {
  /** Called as a turn completes, with the tokens of all its model calls. Meter them here. */
  readonly onTokens?: (tokens: Tokens, ctx: Context) => void;
  /** Whether callers see what the agent's tools return. Otherwise they see only the calls. */
  readonly showToolResults?: boolean;
  /**
   * Whether text is sent as the model writes it. Turn it off where the agent checks or redacts a reply afterwards.
   *
   * @default true, unless there is an `output`
   */
  readonly stream?: boolean;
  /**
   * Which of the `questions` an interrupt of the agent's own is. With none, it takes a yes or no.
   *
   * @default the one that has the interrupt's name
   */
  readonly questionOf?: (interrupt: Pause) => string | undefined;
  /**
   * Whether the agent's own interrupts take `false` for a no. Otherwise a no ends the turn, since code that waits for
   * "reject" would take `false` as leave to go on.
   */
  readonly booleanInterrupts?: boolean;
}

export interface AdapterOptions<Agent, Output extends Schema = Schema> extends FrameworkOptions<Output> {
  /** The agent, or a function that makes it for each round. */
  readonly agent: Agent | ((ctx: Context) => Agent | Promise<Agent>);
}

export interface ChatFile {
  readonly kind: 'image' | 'file';
  readonly mediaType: string;
  readonly name: string;
  /** The name as Bedrock takes it: in few characters, and unlike any other in the history. */
  readonly label: string;
  readonly base64: string;
}

export interface ChatMessage {
  readonly role: Message['role'];
  readonly text: string;
  readonly files: readonly ChatFile[];
}

/** One stretch of the agent's work: from a message or an answer, to the reply or the next pause. */
export interface Round<State, Agent = unknown> {
  readonly ctx: Context;
  readonly agent: Agent;
  /** Names the conversation and its caller, and opens nothing, so it may go into a trace or be a key. */
  readonly threadId: string;
  /** What the last round of this turn left, or else the last turn. */
  readonly state: State | undefined;
  /** What to add to the history. There are none after a pause. */
  readonly messages: readonly ChatMessage[];
  /** After a pause, the answer for each of its ids. */
  readonly answers?: Readonly<Record<string, unknown>>;
  /** A new `messageId` begins a paragraph. A message that was written before a pause is not sent again. */
  readonly write: (text: string, messageId?: string) => void;
  readonly toolCalled: (id: string, name: string, input: unknown) => void;
  readonly toolReturned: (id: string, result: { readonly output: unknown } | 'failed') => void;
  /** Adds to the turn's tokens. */
  readonly spent: (input?: number, output?: number) => void;
}

/** Something that the agent must know before it goes on. */
export interface Pause {
  readonly id: string;
  readonly message: string;
  /** Whether it is for a tool call, and so takes a yes or no whatever other questions there are. */
  readonly approval?: boolean;
  /** The interrupt's own name, if it has one. */
  readonly name?: string;
  /** What the agent takes as its answer, if it says so. */
  readonly schema?: JsonSchema;
}

export interface Outcome<State> {
  /** JSON, from which another instance can go on. */
  readonly state: State;
  readonly pauses: readonly Pause[];
  readonly output?: unknown;
  /** Why the agent stopped before it had an answer, if it did. That fails the turn. */
  readonly cutOff?: string;
}

/**
 * The pause of a tool call that needs a yes.
 *
 * @example
 * approvalOf('call-1', 'refund', { amount: 10 });
 */
export function approvalOf(id: string, tool: string | undefined, input: unknown): Pause {
  return { id, message: `Allow ${tool} with ${asText(input)}?`, approval: true };
}

/**
 * Makes a conversational skill of an agent on any framework. Each round is a step, so after an answer the agent goes on
 * from the state that it paused in, and no model call is repeated.
 *
 * @example
 * const echo = fromFramework({ description: 'Say it back.' }, async ({ messages }) => ({
 *   state: null,
 *   pauses: [],
 *   output: messages.at(-1)?.text,
 * }));
 */
export function fromFramework<State, Output extends Schema = Schema, Agent = unknown>(
  options: FrameworkOptions<Output> & Partial<AdapterOptions<Agent, Output>>,
  advance: (round: Round<State, Agent>) => Promise<Outcome<State>>,
): Skill<ChatInput, Output> {
  const { agent: given, onTokens, showToolResults, stream, booleanInterrupts, ...rest } = options;
  const { questionOf = ({ name }) => name, ...fields } = rest;
  if (fields.questions?.[APPROVE]) throw new SetupError(`Rename the question "${APPROVE}": an adapter has its own.`);

  async function run({ message }: { message: string }, ctx: Context): Promise<unknown> {
    const found = JSON.stringify(ctx.conversation.state);
    let state = ctx.conversation.state as State | undefined;
    let answers: Round<State>['answers'];
    let reported: Reported = { tools: {}, messageIds: [], tokens: { input: 0, output: 0 } };
    const threadId = derivedId(ctx.caller?.id, ctx.conversation.id);
    for (let count = 1; ; count++) {
      const outcome = (await ctx.step(`round ${count}`, async () => {
        const messages = answers ? [] : messagesOf(message, ctx.conversation.messages, state === undefined);
        const agent = (typeof given === 'function' ? await (given as (ctx: Context) => Agent)(ctx) : given) as Agent;
        // The text of a structured result is its JSON in pieces, which is of no use to a reader.
        const report = reporter(ctx, reported, { text: stream ?? !fields.output, results: showToolResults });
        const done = await advance({ ctx, agent, threadId, state, messages, answers, ...report });
        ctx.signal.throwIfAborted();
        if (done.cutOff)
          throw new SkillError(`The agent stopped before it had an answer: ${done.cutOff}.`, { code: 'incomplete' });
        // A reply that no model wrote, such as a tool's, would be missing from a stream that has begun.
        const isUnsent = typeof done.output === 'string' && reported.text?.includes(done.output.trim()) === false;
        if (isUnsent && done.pauses.length === 0) report.write(String(done.output), 'reply');
        return { ...done, state: deltaOf(found, JSON.stringify(done.state)), reported };
      })) as Outcome<Delta> & { reported: Reported };
      state = applyDelta(found, outcome.state) as State;
      reported = outcome.reported;
      if (outcome.pauses.length === 0) {
        ctx.conversation.save(state);
        onTokens?.(reported.tokens, ctx);
        return outcome.output;
      }
      const asked = outcome.pauses.map(async (pause) => {
        const name = pause.approval ? undefined : questionOf(pause);
        const isDeclared = name !== undefined && Object.hasOwn(fields.questions ?? {}, name);
        return [
          pause.id,
          await (isDeclared ? ctx.ask(name, pause.message) : approve(ctx, pause, booleanInterrupts)),
        ] as const;
      });
      answers = Object.fromEntries(await Promise.all(asked));
    }
  }

  return {
    ...fields,
    input: textField('message', 'What to say to the agent.'),
    questions: { ...fields.questions, [APPROVE]: yesOrNo() },
    conversational: true,
    readsConversation: 'attachments',
    run,
  };
}

/** To decline an approval is to refuse it. An agent that is known to take a no is told, and goes on. */
async function approve(ctx: Context, { message, approval, schema }: Pause, takesFalse = false): Promise<unknown> {
  const fits = (answer: boolean) => schema && violationsOf(schema, answer).count === 0;
  if (schema && !fits(true))
    throw new SetupError(
      'An interrupt takes no yes or no. Declare its question under `questions`, and pick it with `questionOf`.',
    );
  const answer = await ctx.ask(APPROVE, message).catch((error) => {
    if (error.code === 'declined') return false;
    throw error;
  });
  if (answer || approval || (fits(false) ?? takesFalse)) return answer;
  throw new SkillError('The caller did not let the agent go on.', { code: 'declined' });
}

/** An AG-UI client sends the whole thread each time. That counts only where we have none of it. */
function messagesOf(text: string, sent: readonly Message[], isNew: boolean): ChatMessage[] {
  const last = sent.at(-1)?.role === 'user' ? sent.at(-1) : undefined;
  const earlier = isNew ? sent.slice(0, last && -1).filter((one) => one.text.trim()) : [];
  // Models take a history only if the user begins it, and a chat often opens with a greeting.
  const begun = earlier.slice(
    Math.max(
      earlier.findIndex(({ role }) => role === 'user'),
      0,
    ),
  );
  const all = [
    ...(begun[0]?.role === 'user' ? begun : []),
    { role: 'user' as const, text, attachments: last?.attachments ?? [] },
  ];
  return all.map(({ role, text, attachments }) => ({
    role,
    text: [
      text,
      ...attachments.flatMap((file) => (file.text === undefined ? [] : `${nameOf(file)}:\n${file.text}`)),
    ].join('\n\n'),
    files: attachments.filter((file) => file.text === undefined).map(fileOf),
  }));
}

function nameOf({ name }: Attachment): string {
  return name || 'attachment';
}

/** A framework would either drop a URL, or fetch it from inside the seller's network. */
function fileOf(file: Attachment): ChatFile {
  if (file.base64 === undefined)
    throw refusal('invalid_input', `Send the content of "${nameOf(file)}", and not its URL.`);
  const label = `${nameOf(file)
    .replace(/[^a-z\d]+/gi, '-')
    .slice(0, 100)} (${newId().slice(0, 8)})`;
  const kind = file.mediaType.startsWith('image/') ? 'image' : 'file';
  return { kind, mediaType: file.mediaType, name: nameOf(file), label, base64: file.base64 };
}

/** What the adapter has reported of the turn. */
interface Reported {
  readonly tokens: { input: number; output: number };
  /** The names of the calls that have no result yet, by id. */
  readonly tools: Record<string, string>;
  /** Of the messages that have been written. */
  readonly messageIds: string[];
  /** The latest paragraph, and the message that it is of. A tool call ends it. */
  text?: string;
  messageId?: string | null;
}

function reporter(ctx: Context, reported: Reported, shows: { text: boolean; results?: boolean }) {
  const repeated = new Set(reported.messageIds);
  return {
    write(text, messageId = '') {
      if (!text || !shows.text || repeated.has(messageId)) return;
      const goesOn = reported.messageId === messageId;
      if (messageId && !goesOn) reported.messageIds.push(messageId);
      ctx.write(goesOn || reported.text === undefined ? text : `\n\n${text}`);
      Object.assign(reported, { text: goesOn ? reported.text + text : text, messageId });
    },
    toolCalled(id, name, input) {
      if (reported.tools[id]) return;
      reported.tools[id] = name;
      reported.messageId = null;
      ctx.progress(`Calling ${name}`, { tool: { id, name, input } });
    },
    toolReturned(id, outcome) {
      const name = reported.tools[id];
      if (!name) return;
      delete reported.tools[id];
      const word = outcome === 'failed' ? 'failed' : 'ended';
      const result = shows.results && outcome !== 'failed' ? asText(outcome.output) : word;
      ctx.progress(`${name} ${word}`, { tool: { id, name, result } });
    },
    spent(input = 0, output = 0) {
      reported.tokens.input += input;
      reported.tokens.output += output;
    },
  } satisfies Partial<Round<unknown>>;
}
