import { fieldsOf, type JsonObject } from '../agent/json.js';
import { INTERNAL_ERROR, type RpcError, type RpcRequest } from '../agent/rpc.js';
import type { Run } from '../agent/run.js';
import type { Origin } from '../agent/run-state.js';
import type { Runs } from '../agent/runs.js';
import { answerWith, inputRequestsOf } from './elicitation.js';
import { missingCapability, TASKS_EXTENSION } from './envelope.js';
import { resultOf } from './tools.js';

const POLL_INTERVAL_MS = 1000;

export function supportsTasks({ extensions }: JsonObject): boolean {
  return TASKS_EXTENSION in fieldsOf(extensions);
}

export function tasksRequired(subject: string): RpcError {
  const message = `${subject} needs MCP 2026-07-28 and a client that declares the tasks extension.`;
  return missingCapability(message, { extensions: { [TASKS_EXTENSION]: {} } });
}

/** Whether the first thing that a run does is to ask. That is better done before the task is made than through polls. */
export function opensWithQuestion(run: Run): Promise<boolean> {
  return new Promise((resolve) => {
    const decide = () => {
      clearTimeout(timer);
      unsubscribe();
      resolve(run.status === 'waiting');
    };
    const timer = setTimeout(decide, POLL_INTERVAL_MS);
    const unsubscribe = run.subscribe(decide);
  });
}

export function taskOf(run: Run): JsonObject {
  const { createdAt, expiresAt } = run.start;
  return {
    taskId: run.id,
    status: statusOf(run),
    statusMessage: run.error?.message ?? run.progress?.message,
    createdAt: new Date(createdAt).toISOString(),
    lastUpdatedAt: new Date(run.updatedAt).toISOString(),
    ttlMs: expiresAt - createdAt,
    pollIntervalMs: POLL_INTERVAL_MS,
  };
}

/** Answers `tasks/get`, `tasks/update` and `tasks/cancel`. */
export async function serveTask(
  runs: Runs,
  origin: Origin,
  { method, params }: RpcRequest,
  capabilities: JsonObject,
): Promise<JsonObject> {
  if (!supportsTasks(capabilities)) throw tasksRequired(method);
  if (method === 'tasks/get') return detailsOf(await runs.follow(params.taskId, origin));
  const run = await runs.find(params.taskId, origin);
  await (method === 'tasks/cancel' ? run.cancel() : answerWith(run, params.inputResponses));
  return {};
}

function detailsOf(run: Run): JsonObject {
  const task = taskOf(run);
  if (task.status === 'input_required') return { ...task, inputRequests: inputRequestsOf(run) };
  if (task.status === 'completed') return { ...task, result: { resultType: 'complete', ...resultOf(run) } };
  if (task.status === 'failed') return { ...task, error: { code: INTERNAL_ERROR, message: run.error?.message } };
  return task;
}

/** A tool's own error is a result, with `isError`. Only a fault of the server fails a task. */
function statusOf({ status, error }: Run): string {
  if (status === 'waiting') return 'input_required';
  return status === 'failed' && error?.code !== 'internal' ? 'completed' : status;
}
