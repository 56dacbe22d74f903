import type { KeySet } from '../shared/contract.js';
import type { Attachment, OfferedSkill, Progress, Question } from '../shared/offering.js';

export type Fetch = (url: string | URL | Request, init?: RequestInit) => Promise<Response>;

export interface CallResult {
  /** The structured result, or else the text. */
  readonly output: unknown;
  /** The result as a person would read it. */
  readonly text: string;
  readonly attachments: readonly Attachment[];
  /** Whether the output is the JSON text of a value that the protocol cannot carry as it is. */
  readonly isJson?: boolean;
  /** Whether an A2A agent gave a plain message, and no task. */
  readonly isMessage?: boolean;
}

export interface TurnOptions {
  /** Aborting cancels the work at the agent too. */
  readonly signal?: AbortSignal;
  /** Called before an aborted call rejects, unless the agent has confirmed that it cancelled the work. */
  readonly onCancelFailed?: () => void;
  readonly onProgress?: (progress: Progress) => void;
  /** Partial output, piece by piece. */
  readonly onText?: (text: string) => void;
  /** Called, perhaps repeatedly, when the agent has taken the work up as a task, which `follow` can find again by this id. */
  readonly onTask?: (taskId: string) => void;
  /** A2A's `messageId`. @default a random one */
  readonly messageId?: string;
}

export interface StartOptions extends TurnOptions {
  /** Files to send along, on A2A and HTTP. */
  readonly attachments?: readonly Attachment[];
}

export interface CallOptions extends StartOptions {
  /** Returns the answer, or undefined to decline. Without it, or when it throws, a question cancels the call. */
  readonly onQuestion?: (question: Question) => unknown;
}

/** A call that waits for an answer. It is plain JSON, and but for MCP of 2025 any later connection can take it up. */
export interface Paused<Handle = unknown> {
  readonly question: Question;
  readonly handle: Handle;
}

/** How far a call got. */
export type Turn<Handle = unknown> = { readonly result: CallResult } | Paused<Handle>;

/** One protocol's part of a connection. */
export interface ProtocolClient<Handle = unknown> {
  /** The version of the protocol that is spoken, where it has versions. */
  readonly version?: string;
  /** What the agent lists. HTTP and AG-UI have no list, and A2A has schemas only for agents that publish them. */
  skills(): Promise<OfferedSkill[]>;
  /** Runs a skill up to its result or first question. With no name, the only or default skill runs. */
  start(skill: string | undefined, input: unknown, options: StartOptions): Promise<Turn<Handle>>;
  /** Goes on to the result or the next question. An undefined answer declines. */
  answer(paused: Paused<Handle>, answer: unknown, options: TurnOptions): Promise<Turn<Handle>>;
  /** Waits for a task that an earlier connection began, on MCP and A2A. */
  follow?(taskId: string, options: TurnOptions): Promise<Turn<Handle>>;
  cancel(paused: Paused<Handle>): Promise<unknown>;
  close?(): Promise<void>;
}

/** Requires an A2A card that one of `keys` has signed. */
export interface CardCheck {
  readonly keys: KeySet;
  /** Gets the card, from a server that is not trusted yet. */
  readonly fetch: Fetch;
  readonly withCredentials?: boolean;
}

export interface Endpoint {
  readonly fetch: Fetch;
  /** Where calls are posted. For A2A, the address of the card or of the folder above it also serves. */
  readonly url: string;
  /**
   * One of `MCP_VERSIONS`, or `1.0` or `0.3` for A2A.
   *
   * @default the newest that the agent speaks
   */
  readonly version?: string;
  /** Picks the microVM. */
  readonly sessionId?: string;
  /** Ties calls together, as A2A's `contextId`, AG-UI's `threadId` and a field of MCP's `_meta`. */
  readonly conversationId?: string;
  /** For a server that is not ours. Over HTTP, the input of a call that names no skill is the whole body. */
  readonly rawBody?: boolean;
  readonly cardCheck?: CardCheck;
}
