// How runs look as A2A tasks.
import {
  type Artifact,
  type Message,
  Role,
  type StreamResponse,
  type Task,
  TaskState,
  type TaskStatus,
} from '@a2a-js/sdk';
import { refusal } from '../../core/errors.js';
import type { Run } from '../../runs/run.js';
import type { RunEvent } from '../../runs/run-state.js';
import type { Exchange } from '../../server/exchange.js';
import type { JsonObject } from '../../shared/json.js';
import type { Progress, RunStatus } from '../../shared/offering.js';
import { partsOf, textPart } from './parts.js';
import { partialOutputOf, resultAfterStream, resultOf } from './result.js';

const MAX_ECHOED_BYTES = 2 ** 20;

const STATES: Readonly<Record<RunStatus, TaskState>> = {
  working: TaskState.TASK_STATE_WORKING,
  waiting: TaskState.TASK_STATE_INPUT_REQUIRED,
  completed: TaskState.TASK_STATE_COMPLETED,
  failed: TaskState.TASK_STATE_FAILED,
  cancelled: TaskState.TASK_STATE_CANCELED,
};

export function stateOf({ status, questions }: Run): TaskState {
  return questions[0]?.url ? TaskState.TASK_STATE_AUTH_REQUIRED : STATES[status];
}

export function taskOf(run: Run, historyLength = run.messages.length): Task {
  if (!(historyLength >= 0)) throw refusal('invalid_request', 'historyLength must be a whole number, zero or more.');
  const recent = run.messages.slice(Math.max(run.messages.length - historyLength, 0));
  return {
    id: run.id,
    contextId: run.start.conversation.id,
    status: statusOf(run),
    artifacts: [...artifact('result', resultOf(run)), ...artifact('text', partialOutputOf(run))],
    history: recent.map((sent) => message(run, sent.id, Role.ROLE_USER, partsOf(sent))),
    metadata: undefined,
  };
}

/** A reply to a message leaves out what the caller has just sent, if that is large and it asked for no history. */
export function defaultHistoryLength({ share }: Exchange): number | undefined {
  return share.request > MAX_ECHOED_BYTES ? 0 : undefined;
}

/** The result of a run, for a caller who is to get no task. */
export function replyOf(run: Run): Message {
  const parts = [...resultOf(run), ...(run.output === null ? partialOutputOf(run) : [])];
  return { ...message(run, `${run.label}-result`, Role.ROLE_AGENT, parts), taskId: '' };
}

export function snapshotOf(run: Run, historyLength?: number): StreamResponse {
  return { payload: { $case: 'task', value: taskOf(run, historyLength) } };
}

/** Gives what a stream carries for each event from now on. A slow reader gets an event after the run has moved on. */
export function updatesFrom(run: Run): (event: RunEvent) => StreamResponse[] {
  const about = { taskId: run.id, contextId: run.start.conversation.id, metadata: undefined };
  const chunk = (artifact: Artifact, append: boolean, lastChunk: boolean): StreamResponse => ({
    payload: { $case: 'artifactUpdate', value: { ...about, artifact, append, lastChunk } },
  });
  const update = (status: TaskStatus): StreamResponse => ({
    payload: { $case: 'statusUpdate', value: { ...about, status } },
  });
  let { progressCount } = run;
  let hasText = run.text !== '';

  return (event) => {
    if (event.type === 'text') {
      const append = hasText;
      hasText ||= event.text !== '';
      return artifact('text', [textPart(event.text)]).map((text) => chunk(text, append, false));
    }
    if (event.type === 'progress') {
      const remark = progressOf(run, event.progress, ++progressCount);
      return [update({ state: STATES.working, message: remark, timestamp: timeOf(run) })];
    }
    if (event.type === 'asked' || event.type === 'answered') return run.ended ? [] : [update(statusOf(run))];
    if (event.type !== run.status) return [];
    return [
      ...artifact('result', resultAfterStream(run)).map((result) => chunk(result, false, true)),
      update(statusOf(run)),
    ];
  };
}

function statusOf(run: Run): TaskStatus {
  return { state: stateOf(run), message: remarkOf(run), timestamp: timeOf(run) };
}

/** Formatting a date is slow, and under load many tasks share a millisecond. */
let latest = { at: 0, text: '' };

function timeOf({ updatedAt: at }: Run): string {
  if (latest.at !== at) latest = { at, text: new Date(at).toISOString() };
  return latest.text;
}

function remarkOf(run: Run): Message | undefined {
  const { status, error, progress, questions } = run;
  const [question] = questions;
  const say = (label: string, text: string, metadata: JsonObject) =>
    message(run, `${run.label}-${label}`, Role.ROLE_AGENT, [textPart(text)], metadata);
  if (error) return say(status, error.message, { code: error.code });
  if (question)
    return say(question.key, question.message, {
      question: { id: question.key, name: question.name, schema: question.schema, url: question.url },
    });
  return status === 'working' && progress ? progressOf(run, progress, run.progressCount) : undefined;
}

function progressOf(run: Run, { message: text, done, total }: Progress, count: number): Message {
  return message(run, `${run.label}-progress-${count}`, Role.ROLE_AGENT, [textPart(text)], {
    progress: { done, total },
  });
}

function message(run: Run, messageId: string, role: Role, parts: Message['parts'], metadata?: JsonObject): Message {
  const contextId = run.start.conversation.id;
  return { messageId, taskId: run.id, contextId, role, parts, metadata, extensions: [], referenceTaskIds: [] };
}

/** An artifact must have parts. */
function artifact(artifactId: string, parts: Artifact['parts']): Artifact[] {
  return parts.length > 0
    ? [{ artifactId, name: '', description: '', parts, metadata: undefined, extensions: [] }]
    : [];
}
