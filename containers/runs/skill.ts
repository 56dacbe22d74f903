import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import type { Attachment, Example, OfferedSkill, Progress, Provider, Question, Repeats } from '../shared/offering.js';
import type { Limits } from './limits.js';

/** Any Standard Schema that can give JSON Schema, such as one of Zod 4 or ArkType. */
export type Schema<Input = unknown, Output = Input> = StandardSchemaV1<Input, Output> &
  StandardJSONSchemaV1<Input, Output>;

export type Questions = Readonly<Record<string, Schema>>;

/** Whoever holds a JWT that was verified against the configured issuer. */
export interface Caller {
  /** The token's `sub`, or else `~client:` and its `client_id`. A `sub` that starts with `~` gets a second one. */
  readonly id: string;
  readonly scopes: readonly string[];
  readonly claims: Readonly<Record<string, unknown>>;
}

export interface Message {
  readonly id: string;
  readonly role: 'user' | 'assistant';
  readonly text: string;
  readonly data?: unknown;
  readonly attachments: readonly Attachment[];
}

export interface Conversation {
  /**
   * Ties turns together: A2A's `contextId`, AG-UI's `threadId`, or else the session id. One of under 32 characters gets a
   * prefix for its caller or session, so that two callers who pick the same do not share it.
   */
  readonly id: string;
  /** What the caller sent for this run, oldest first. */
  readonly messages: readonly Message[];
  /** What this skill saved in the last turn that completed. Only a `conversational` skill has any. */
  readonly state: unknown;
  /** Sets the state of the next turn, as JSON. It takes effect when this turn completes. */
  readonly save: (state: unknown) => void;
}

/** Another agent, listed under `peers` in the product file. */
export interface PeerHandle {
  skills(): Promise<readonly OfferedSkill[]>;
  /** Its progress and questions reach our caller, and our caller's cancellation reaches it. */
  call(skill: string, input: unknown): Promise<unknown>;
}

/** What is left of a value once it has been written as JSON and read back. */
export type AsJson<Value> = unknown extends Value
  ? Value
  : Value extends { toJSON(): infer Json }
    ? Json
    : Value extends ReadonlyMap<unknown, unknown> | ReadonlySet<unknown> | bigint | ((...args: never) => unknown)
      ? never
      : Value extends object
        ? { [Key in keyof Value]: AsJson<Value[Key]> }
        : Value;

/** One call of an example. */
export interface SkillTurn<Input = unknown, Output = unknown> extends Example {
  readonly input: Input;
  readonly output?: Output;
  /**
   * Judges a result that varies. It runs on the machine that runs the examples, and never in a deployed agent.
   *
   * @param text the result as a person would read it
   */
  check?(this: void, output: Output, text: string): boolean | Promise<boolean>;
}

export interface SkillExample<Input = unknown, Output = unknown> extends SkillTurn<Input, Output>, Repeats {
  /** Further turns of the same conversation. */
  readonly followUps?: readonly SkillTurn<Input, Output>[];
}

/** Laid over what the skill's `providers` say. */
export interface TokenOptions extends Partial<Provider> {
  /** Asks for a new consent, as after the user has revoked the last. */
  readonly forceAuthentication?: boolean;
  /** @default the runtime's `returnUrl` */
  readonly returnUrl?: string;
  /** Passed to the page at the return URL. */
  readonly customState?: string;
  /** Called once for each link, before the caller is shown it. */
  readonly onAuthUrl?: (url: string) => void | Promise<void>;
}

/** What a skill can do besides returning. Its members may be destructured. */
export interface Context<Asked extends Questions = Questions> {
  /** Fires when the work should stop: the run was cancelled, waits for an answer, or moved to another instance. */
  readonly signal: AbortSignal;
  readonly caller: Caller | undefined;
  /** Those of `deploy.headers` that the caller's latest request had, by their names in lower case. They are not stored. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly conversation: Conversation;
  readonly progress: (message: string, details?: Omit<Progress, 'message'>) => void;
  /** Sends partial output, such as a model's tokens. */
  readonly write: (text: string) => void;
  /** Adds a file to the result. */
  readonly attach: (attachment: Attachment) => void;
  /**
   * Says that this call's result is a plain reply, such as a greeting, and no piece of work. An A2A caller who has not
   * been shown a task yet then gets a message in its place. The other protocols make no such difference.
   */
  readonly asMessage: () => void;
  /**
   * Asks the caller one of the skill's `questions`, and throws a `SkillError` if the caller declines.
   *
   * Until the answer is there it throws, so that `finally` blocks run. The skill then runs again from the top, so put
   * earlier work in a `step`. An answer counts only for the same message.
   */
  readonly ask: <Name extends keyof Asked & string>(
    name: Name,
    message: string,
  ) => Promise<StandardSchemaV1.InferOutput<Asked[Name]>>;
  /** Does `work` once, and gives its result as JSON: a `Date` becomes a string. Names are unique in a run. */
  readonly step: <Result>(name: string, work: () => Result | Promise<Result>) => Promise<AsJson<Result>>;
  readonly peer: (name: string) => PeerHandle;
  /**
   * Gives the caller's access token from one of the skill's `providers`. If the caller must first consent, the run waits
   * as it does in `ask`. A step may use the token, but must not return it.
   */
  readonly token: (provider: string, options?: TokenOptions) => Promise<string>;
  /** Counts units to bill when the run completes. They count once, however often the skill runs again. */
  readonly meter: (dimension: string, quantity?: number) => void;
  /** Writes one JSON line that carries the run's id. */
  readonly log: (message: string, fields?: Readonly<Record<string, unknown>>) => void;
}

/** The further means of code that stands in for another server: a bridge, or the client of a peer. */
export interface RelayContext extends Context {
  /** Whose state the call may see. Without an owner it may see none, and leaves none. */
  readonly owner: string | undefined;
  /** `conversation.id`, for code that keeps nothing in memory under it. */
  readonly conversationId: string;
  /** The W3C trace headers that came with the call. */
  readonly trace: Readonly<Record<string, string>>;
  /** Asks a question that was not declared. The work stays in memory meanwhile, and goes on where it stopped. */
  readonly relay: (question: Question, place?: string) => Promise<unknown>;
  /** A key that is new in the run, and the same at this point of a replay. */
  readonly unique: (name: string) => string;
  /** An id that may be shown to others, and is the same for one key in every pass of the run. */
  readonly idFor: (key: string) => string;
  /** Deletes a conversation of the caller's, and says whether there was one. */
  readonly endConversation: (id: string) => Promise<boolean>;
  /** Gives MCP callers this `CallToolResult`, or `{ error }` as a JSON-RPC error, whether the skill then returns or throws. */
  readonly setMcpResult: (result: Record<string, unknown>) => void;
}

/** MCP's hints about what a tool does to the world. */
export interface Annotations {
  readonly readOnlyHint?: boolean;
  readonly destructiveHint?: boolean;
  readonly idempotentHint?: boolean;
  readonly openWorldHint?: boolean;
}

export interface Skill<
  Input extends Schema = Schema,
  Output extends Schema = Schema,
  Asked extends Questions = Questions,
> {
  /** What it does and when to use it. Other agents pick a skill by this. */
  readonly description: string;
  readonly title?: string;
  readonly input: Input;
  /** Omit it when the answer has no fixed shape. */
  readonly output?: Output;
  readonly examples?: readonly SkillExample<StandardSchemaV1.InferInput<Input>, StandardSchemaV1.InferOutput<Output>>[];
  /** What `ctx.ask` may ask, each with the schema of its answer. */
  readonly questions?: Asked;
  /** Whether a run outlives its connection and its instance. */
  readonly durable?: boolean;
  /** Whether it keeps a state from one turn of a conversation to the next, with `conversation.save`. */
  readonly conversational?: boolean;
  /**
   * Whether an MCP client without the Tasks extension may wait for a durable skill. Turn it off for work that outlasts
   * any request.
   *
   * @default true
   */
  readonly inline?: boolean;
  /**
   * Whether it reads `conversation.messages`, or only their attachments. If it does not, a call is refused that has text
   * or files which are not in the input.
   *
   * @default whether the code of `run` itself names both `conversation` and `messages`
   */
  readonly readsConversation?: boolean | 'attachments';
  /** The caller's JWT must hold every one. */
  readonly scopes?: readonly string[];
  /** What `ctx.token` may get, by the name of an OAuth credential provider in AgentCore Identity. */
  readonly providers?: Readonly<Record<string, Provider>>;
  readonly annotations?: Annotations;
  run(
    input: StandardSchemaV1.InferOutput<Input>,
    ctx: Context<Asked>,
  ): StandardSchemaV1.InferInput<Output> | Promise<StandardSchemaV1.InferInput<Output>>;
}

export interface A2aSettings {
  /**
   * Whether to serve 0.3 beside 1.0. Its fields on the card are too many for a validator that is strict about 1.0.
   *
   * @default true
   */
  readonly legacy?: boolean;
  /** Picks results that go back as a plain message, as if their skill had called `ctx.asMessage`. */
  readonly asMessage?: (output: unknown) => boolean;
  /** The hosts that push notifications may be sent to. With none, push is off. */
  readonly pushHosts?: readonly string[];
  /** Signs the card with the PKCS #8 private key in a secret variable. */
  readonly cardSignature?: {
    readonly keyVariable: string;
    readonly keyId: string;
    /** @default 'ES256' */
    readonly algorithm?: string;
    /** Where callers find the public key, as a JWKS. */
    readonly jwksUrl?: string;
  };
}

export interface Agent {
  readonly skills: Readonly<Record<string, Skill>>;
  /** Runs when the caller names none. An only skill is the default. */
  readonly defaultSkill?: string;
  readonly limits?: Partial<Limits>;
  readonly a2a?: A2aSettings;
}

/** What a bridged MCP server offers MCP callers beyond its tools as skills. */
export interface McpPassthrough {
  /** Declared beside `tools`, such as `resources` and `prompts`. */
  readonly capabilities: Readonly<Record<string, unknown>>;
  readonly instructions?: string;
  /** What else `tools/list` says of each skill, such as its annotations and icons. In the order of the server's list. */
  tools(): readonly Record<string, unknown>[];
  /** Answers each method that the runtime does not. An error with a numeric `code` reaches the caller as it is. */
  request(method: string, params: Record<string, unknown>, from: Sender): Promise<Record<string, unknown>>;
}

/** What a bridge knows of any request, be it a call of a skill or not. */
export type Sender = Pick<RelayContext, 'caller' | 'owner' | 'trace' | 'headers' | 'signal'>;

/** An agent made at start-up from another server. Its skills are run with a `RelayContext`. */
export interface Bridge extends Agent {
  readonly mcp?: McpPassthrough;
  /** Whether `ctx.headers` has all of a request's headers, with its credentials, and not only the listed ones. */
  readonly takesHeaders?: boolean;
  /** Whether the other server has work of its own under way, which the microVM must outlast. */
  isBusy?(): Promise<boolean>;
  close?(): Promise<void>;
}
