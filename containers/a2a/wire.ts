// A2A 1.0 as JSON, and how runs look in it. 0.3 is a translation of this, in `dialects.ts`.
import { attachmentOf } from '../agent/attachments.js';
import { refusal } from '../agent/errors.js';
import { fieldsOf, type JsonObject, stringOf } from '../agent/json.js';
import type { Run } from '../agent/run.js';
import type { RunEvent } from '../agent/run-state.js';
import type { Message } from '../agent/skill.js';
import type { Attachment, RunStatus } from '../offering.js';

export interface Part {
  readonly text?: string;
  readonly data?: unknown;
  readonly raw?: string;
  readonly url?: string;
  readonly filename?: string;
  readonly mediaType?: string;
}

export interface WireMessage {
  readonly messageId: string;
  readonly taskId?: string;
  readonly contextId: string;
  readonly role: 'ROLE_USER' | 'ROLE_AGENT';
  readonly parts: readonly Part[];
  readonly metadata?: JsonObject;
}

export interface Artifact {
  readonly artifactId: string;
  readonly parts: readonly Part[];
}

export interface Status {
  readonly state: string;
  readonly message?: WireMessage;
  readonly timestamp: string;
}

export interface Task {
  readonly id: string;
  readonly contextId: string;
  readonly status: Status;
  readonly artifacts?: readonly Artifact[];
  readonly history?: readonly WireMessage[];
}

type About = { readonly taskId: string; readonly contextId: string };

export type Update =
  | { readonly task: Task }
  | { readonly message: WireMessage }
  | { readonly statusUpdate: About & { readonly status: Status } }
  | {
      readonly artifactUpdate: About & {
        readonly artifact: Artifact;
        readonly append?: boolean;
        readonly lastChunk?: boolean;
      };
    };

export const STATES: Readonly<Record<RunStatus, string>> = {
  working: 'TASK_STATE_WORKING',
  waiting: 'TASK_STATE_INPUT_REQUIRED',
  completed: 'TASK_STATE_COMPLETED',
  failed: 'TASK_STATE_FAILED',
  cancelled: 'TASK_STATE_CANCELED',
};

/** Reads what a caller sent. Its text parts are joined, and of its data parts the first counts. */
export function messageOf({ messageId, role, parts }: JsonObject): Message {
  const id = stringOf(messageId);
  if (!id || !(role === 'ROLE_USER' || role === 'ROLE_AGENT') || !Array.isArray(parts) || parts.length === 0) {
    throw refusal('invalid_request', 'A message needs a messageId, a role and at least one part.');
  }
  const texts: string[] = [];
  const attachments: Attachment[] = [];
  let data: unknown;
  for (const part of parts.map(fieldsOf)) {
    if (typeof part.text === 'string') texts.push(part.text);
    else if (part.data !== undefined) data ??= part.data;
    else
      attachments.push(
        attachmentOf({ mediaType: part.mediaType, name: part.filename, base64: part.raw, url: part.url }),
      );
  }
  return { id, role: 'user', text: texts.join('\n'), data, attachments };
}

export function taskOf(run: Run, historyLength = Number.POSITIVE_INFINITY): Task {
  const artifacts: Artifact[] = [];
  if (run.status === 'completed') artifacts.push(...resultOf(run));
  if (run.text) artifacts.push({ artifactId: 'text', parts: [{ text: run.text }] });
  const history = run.messages.slice(Math.max(run.messages.length - historyLength, 0)).map(
    ({ id, text, data, attachments }): WireMessage => ({
      messageId: id,
      ...about(run),
      role: 'ROLE_USER',
      parts: [
        ...(text || (data === undefined && attachments.length === 0) ? [{ text }] : []),
        ...(data === undefined ? [] : [{ data }]),
        ...attachments.map(partOf),
      ],
    }),
  );
  return {
    id: run.id,
    contextId: run.start.conversation.id,
    status: statusOf(run),
    artifacts: artifacts.length > 0 ? artifacts : undefined,
    history: history.length > 0 ? history : undefined,
  };
}

/** What a stream carries for an event that the run has just applied. */
export function updatesOf(run: Run, event: RunEvent): Update[] {
  if (event.type === 'text') {
    const artifact = { artifactId: 'text', parts: [{ text: event.text }] };
    return [{ artifactUpdate: { ...about(run), artifact, append: run.text.length > event.text.length } }];
  }
  if (event.type === 'noted' || event.type === 'leased' || event.type === 'step') return [];
  const results = event.type === 'completed' ? resultOf(run) : [];
  return [
    ...results.map((artifact) => ({ artifactUpdate: { ...about(run), artifact, lastChunk: true } })),
    { statusUpdate: { ...about(run), status: statusOf(run) } },
  ];
}

/** The result of a run, for a caller who is to get no task. */
export function replyOf(run: Run): WireMessage {
  const parts = resultOf(run)[0]?.parts ?? [{ text: run.text }];
  return { messageId: `${run.label}-result`, contextId: run.start.conversation.id, role: 'ROLE_AGENT', parts };
}

function about({ id, start }: Run): About {
  return { taskId: id, contextId: start.conversation.id };
}

function resultOf({ output, attachments }: Run): Artifact[] {
  const parts = attachments.map(partOf);
  if (typeof output === 'string') parts.unshift({ text: output });
  else if (output !== null) parts.unshift({ data: output, mediaType: 'application/json' });
  return parts.length > 0 ? [{ artifactId: 'result', parts }] : [];
}

function partOf({ mediaType, name: filename, base64, text, url }: Attachment): Part {
  const raw = text === undefined ? base64 : Buffer.from(text).toString('base64');
  return raw === undefined ? { url, filename, mediaType } : { raw, filename, mediaType };
}

function statusOf(run: Run): Status {
  const { status, error, progress, questions, updatedAt } = run;
  const say = (label: string, text: string, metadata: JsonObject): WireMessage => {
    return { messageId: `${run.label}-${label}`, ...about(run), role: 'ROLE_AGENT', parts: [{ text }], metadata };
  };
  const [question] = questions;
  let message: WireMessage | undefined;
  if (error) {
    message = say(status, error.message, { code: error.code });
  } else if (question) {
    message = say(question.key, question.message, { question: { name: question.name, schema: question.schema } });
  } else if (status === 'working' && progress) {
    message = say(`progress-${run.progressCount}`, progress.message, {
      progress: { done: progress.done, total: progress.total },
    });
  }
  return { state: STATES[status], message, timestamp: new Date(updatedAt).toISOString() };
}

/** An optional parameter that counts something. */
export function countOf(params: JsonObject, name: string): number | undefined {
  const value = params[name] ?? undefined;
  if (value === undefined || (typeof value === 'number' && Number.isInteger(value) && value >= 0)) return value;
  throw refusal('invalid_request', `${name} must be a whole number, zero or more.`);
}
