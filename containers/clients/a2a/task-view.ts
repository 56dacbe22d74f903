import { type Artifact, type Message, type StreamResponse, type Task, TaskState, type TaskStatus } from '@a2a-js/sdk';
import { CallError } from '../errors.js';
import type { Turn, TurnOptions } from '../types.js';
import { resultOf, textOf } from './parts.js';

export interface Handle {
  readonly taskId: string;
  readonly contextId: string;
  /** Whether the question came with a schema, as ours do. Other agents read text, and know nothing of declining. */
  readonly typed: boolean;
  readonly questionId?: string;
  /** The last progress before the question, which the task shows again once it is answered. */
  readonly reported?: string;
}

/** Our agents stream partial output as the first of these artifacts, and give the result as the second. */
const PARTIAL = 'text';
const RESULT = 'result';

/** What is known of a task from its events and snapshots so far. */
export class TaskView {
  /** Empty until the agent has named the task. */
  taskId: string;
  #contextId = '';
  #status: TaskStatus | undefined;
  #reply: Message | undefined;
  #reported: string | undefined;
  readonly #artifacts = new Map<string, Artifact>();
  readonly #options: TurnOptions;
  readonly #onNamed: (taskId: string) => void;

  constructor(taskId: string, options: TurnOptions, onNamed: (taskId: string) => void, reported?: string) {
    this.taskId = taskId;
    this.#reported = reported;
    this.#options = options;
    this.#onNamed = onNamed;
    if (taskId) onNamed(taskId);
  }

  see({ payload }: StreamResponse): void {
    if (payload?.$case === 'message') this.#reply = payload.value;
    if (payload?.$case === 'task') this.seeTask(payload.value);
    if (payload?.$case === 'statusUpdate') this.#seeStatus(payload.value);
    if (payload?.$case === 'artifactUpdate' && payload.value.artifact) {
      const { artifact, append } = payload.value;
      const earlier = append && this.#artifacts.get(artifact.artifactId);
      if (earlier) earlier.parts.push(...artifact.parts);
      else this.#artifacts.set(artifact.artifactId, artifact);
      const text = artifact.artifactId !== RESULT && textOf(artifact.parts, '');
      if (text) this.#options.onText?.(text);
    }
  }

  seeTask({ id: taskId, contextId, status, artifacts }: Task): void {
    for (const artifact of artifacts) this.#artifacts.set(artifact.artifactId, artifact);
    this.#seeStatus({ taskId, contextId, status });
  }

  #seeStatus({ taskId, contextId, status }: { taskId: string; contextId: string; status?: TaskStatus }): void {
    if (!this.taskId) this.#onNamed(taskId);
    this.taskId = taskId;
    this.#contextId = contextId;
    this.#status = status;
    if (status?.state !== TaskState.TASK_STATE_WORKING || !status.message) return;

    const { done, total } = status.message.metadata?.progress ?? {};
    const progress = { message: textOf(status.message.parts), done, total };
    // Each poll shows the last report again.
    const report = JSON.stringify([status.message.messageId, progress]);
    if (report !== this.#reported) this.#options.onProgress?.(progress);
    this.#reported = report;
  }

  /** Undefined while the task works. */
  turn(): Turn<Handle> | undefined {
    const message = this.#status?.message;
    const said = textOf(message?.parts);
    switch (this.#status?.state) {
      case TaskState.TASK_STATE_COMPLETED: {
        const result = this.#artifacts.get(RESULT)?.parts[0]?.content?.$case;
        // A skill that returned nothing has only files there, and what it wrote is its answer.
        if (result === 'text' || result === 'data') this.#artifacts.delete(PARTIAL);
        const groups = [...this.#artifacts.values()].map(({ parts }) => parts);
        return { result: resultOf(groups.length > 0 ? groups : [(message ?? this.#reply)?.parts ?? []]) };
      }
      case TaskState.TASK_STATE_AUTH_REQUIRED:
      case TaskState.TASK_STATE_INPUT_REQUIRED: {
        const { id: questionId, name = 'question', schema, url } = message?.metadata?.question ?? {};
        if (this.#status.state === TaskState.TASK_STATE_AUTH_REQUIRED && !url) {
          throw new CallError('auth', `The agent needs further authorization: ${said}`);
        }
        const question = { name, message: said || 'More input is needed.', schema: schema ?? { type: 'string' }, url };
        const handle = { taskId: this.taskId, contextId: this.#contextId, typed: schema !== undefined, questionId };
        return { question, handle: { ...handle, reported: this.#reported } };
      }
      case TaskState.TASK_STATE_FAILED:
      case TaskState.TASK_STATE_REJECTED:
        throw new CallError('skill', said || 'The task failed and gave no reason', { code: message?.metadata?.code });
      case TaskState.TASK_STATE_CANCELED:
        throw new CallError('skill', 'The task was cancelled', { code: 'cancelled' });
      default:
        return this.#reply && { result: { ...resultOf([this.#reply.parts]), isMessage: !this.taskId } };
    }
  }
}
