import { refusal, SetupError } from '../core/errors.js';
import { derivedId } from '../core/ids.js';
import { log } from '../core/log.js';
import { fieldsOf } from '../shared/json.js';
import type { Attachment, Progress, Provider, Question } from '../shared/offering.js';
import { ownerOf } from './callers.js';
import type { Catalog } from './catalog.js';
import { type Delta, deltaOf } from './delta.js';
import { sharedGetter } from './getter.js';
import type { Limits } from './limits.js';
import type { Origin, RunStart, RunState } from './run-state.js';
import type { AsJson, PeerHandle, RelayContext, TokenOptions } from './skill.js';
import type { Tally } from './tally.js';
import { toJson, toLoggable } from './to-json.js';
import { unwindable } from './unwinding.js';

export type OpenPeer = (name: string, ctx: RelayContext) => PeerHandle;

export type GetToken = (
  attempt: Actions,
  run: RunState,
  provider: string,
  options: Provider & TokenOptions,
) => Promise<string>;

const NO_HEADERS = Object.freeze({});

/** What a context needs of the instance that it is on. */
export interface ContextHost {
  readonly catalog: Catalog;
  readonly openPeer: OpenPeer;
  readonly getToken?: GetToken;
  readonly limits: Limits;
  readonly conversations: { end(id: string, origin: Origin): Promise<boolean> };
  /** The keys that `ctx.meter` takes. Without them it takes any. */
  readonly dimensions?: readonly string[];
  /** Called when a skill has caught the error that stopped it, and has gone on to its end. */
  readonly wentOn: (run: RunState) => void;
}

/** What is behind a context. */
export interface Actions {
  readonly caller: RelayContext['caller'];
  signal(): AbortSignal;
  progress(progress: Progress): void;
  write(text: string): void;
  add(tally: Partial<Tally>): void;
  step(name: string, work: () => unknown): Promise<unknown>;
  ask(name: string, message: string): Promise<unknown>;
  relay(question: Question, place?: string): Promise<unknown>;
  /** Shows the caller a link, and throws if the caller declines to open it. */
  consent(name: string, message: string, url: string): Promise<void>;
  /** Does `work`, unless the attempt has stopped. If it stops meanwhile, the outcome is withheld. */
  guard<Result>(call: string, work: () => Promise<Result>): Promise<Result>;
  unique(name: string): string;
  setMcpResult(result: Record<string, unknown>): void;
}

// An `AbortController` costs more than the rest of a call, so it is made on first use.
const withSignal = sharedGetter('signal');
const withId = sharedGetter('id');

/** The `ctx` of a skill. It refuses what would reach the caller or the bill garbled, and hands the rest to the attempt. */
export function createContext(attempt: Actions, run: RunState, host: ContextHost): RelayContext {
  const { openPeer, dimensions } = host;
  const { id, skill, createdAt, origin, conversation, states, sharedSession } = run.start;
  const conversationId = conversation.key ?? conversation.id;
  let half = '';
  const members: Omit<RelayContext, 'signal'> = {
    caller: attempt.caller,
    headers: run.visitor.headers ?? NO_HEADERS,
    owner: ownerOf(origin, { conversationId: conversation.id === id ? undefined : conversation.id, sharedSession }),
    trace: origin.trace,
    conversationId,
    conversation: withId(
      {
        messages: run.messages,
        // A copy, since the skill may change it and then run again.
        state: states && Object.hasOwn(states, skill) ? structuredClone(states[skill]) : undefined,
        save: (state: unknown) => attempt.add({ saved: checkedState(state, run.start, host.limits) }),
      },
      () => {
        run.mayBeRemembered = conversation.id !== id && !states;
        return conversationId;
      },
    ),
    endConversation: (ended) => host.conversations.end(ended, origin),
    progress: (message, { done, total, tool } = {}) =>
      attempt.progress({
        message: text('progress', message),
        done: finite(done),
        total: finite(total),
        tool: tool && (toJson(tool, 'The tool of ctx.progress') as typeof tool),
      }),
    write(chunk) {
      // A character that was cut in two waits for its second half, since neither can be sent alone.
      const all = half + text('write', chunk);
      half = /[\ud800-\udbff]/.test(all.slice(-1)) ? all.slice(-1) : '';
      attempt.write(half ? all.slice(0, -1) : all);
    },
    attach: (attachment) => attempt.add({ attachments: [checkedAttachment(attachment)] }),
    asMessage: () => attempt.add({ isMessage: true }),
    meter: (dimension, quantity = 1) => attempt.add({ usage: checkedUsage(dimension, quantity, dimensions) }),
    ask: (name, message) => unwindable(attempt.ask(name, text('ask', message))),
    step: <Result>(name: string, work: () => Result | Promise<Result>) =>
      unwindable(attempt.step(name, work) as Promise<AsJson<Result>>, name),
    peer(name) {
      const peer = openPeer(name, ctx);
      const call = async (called: string, input: unknown) => {
        toJson(input, `The input for the peer "${name}"`);
        return peer.call(called, input);
      };
      return {
        skills: () => unwindable(attempt.guard(`peer ${name}`, () => peer.skills())),
        call: (called, input) => unwindable(attempt.guard(`peer ${name}`, () => call(called, input))),
      };
    },
    token(provider, options) {
      const get = async () => {
        const { providers = {} } = host.catalog.pick(skill).definition;
        const declared = Object.hasOwn(providers, provider) && providers[provider];
        if (declared && host.getToken) return host.getToken(attempt, run, provider, { ...declared, ...options });
        throw new SetupError(`Declare "${provider}" in the providers of skill "${skill}".`);
      };
      return unwindable(attempt.guard(`token ${provider}`, get));
    },
    log: (message, fields) => log('info', String(message), { run: run.label, skill, fields: toLoggable(fields) }),
    relay: (question, place) => attempt.relay(question, place),
    unique: (name) => attempt.unique(name),
    idFor: (key) => derivedId(id, String(createdAt), key),
    setMcpResult: (result) => attempt.setMcpResult(result),
  };
  const ctx = withSignal(members, () => attempt.signal());
  return ctx;
}

function text(method: string, value: unknown): string {
  if (typeof value === 'string') return value;
  throw new SetupError(`ctx.${method} takes a string, and was given ${value === null ? 'null' : typeof value}.`);
}

/** An amount such as 0 / 0 is unknown, and no reason to fail the work. */
function finite(amount: number | undefined): number | undefined {
  return Number.isFinite(amount) ? amount : undefined;
}

function checkedState(given: unknown, { states, skill }: RunStart, { conversationBytes }: Limits): Delta {
  if (!states) throw new SetupError(`Give skill "${skill}" conversational: true, so that it can save a state.`);
  const state = toJson(given, "The conversation's state");
  if (Buffer.byteLength(JSON.stringify({ ...states, [skill]: state })) <= conversationBytes)
    return deltaOf(JSON.stringify(states[skill]), JSON.stringify(state));
  throw refusal('too_large', `The conversation has grown past ${conversationBytes} bytes. Start a new one.`);
}

function checkedAttachment(attachment: Attachment): Attachment {
  const { mediaType, name = '', base64, text, url } = fieldsOf(attachment);
  const contents = [base64, text, url].filter((content) => content !== undefined);
  if (contents.length > 0 && [mediaType, name, ...contents].every((field) => typeof field === 'string')) {
    return toJson(attachment, 'The attachment') as Attachment;
  }
  throw new SetupError('ctx.attach takes a mediaType and one of base64, text and url, each as a string.');
}

function checkedUsage(dimension: string, quantity: number, dimensions?: readonly string[]): Tally['usage'] {
  if (!Number.isSafeInteger(quantity) || quantity < 0) {
    throw new SetupError(`ctx.meter takes a whole number, zero or more, and was given ${quantity}.`);
  }
  if (dimensions?.includes(dimension) === false) {
    throw new SetupError(
      `ctx.meter was given "${dimension}", but the listing's dimensions are: ${dimensions.join(', ')}.`,
    );
  }
  return { [dimension]: quantity };
}
