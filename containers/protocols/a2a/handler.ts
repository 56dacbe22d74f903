import { Readable } from 'node:stream';
import type { Message as A2aMessage, AgentCard, SendMessageRequest, StreamResponse } from '@a2a-js/sdk';
import { TaskNotCancelableError, UnsupportedOperationError } from '@a2a-js/sdk/errors';
import { type A2ARequestHandler, ServerCallContext } from '@a2a-js/sdk/server';
import { refusal } from '../../core/errors.js';
import { newId } from '../../core/ids.js';
import type { Listener, Run } from '../../runs/run.js';
import type { Exchange } from '../../server/exchange.js';
import { answerIn, startRun } from '../../server/input.js';
import type { Service } from '../../server/server.js';
import { fieldsOf, jsonCopy, stringOf } from '../../shared/json.js';
import { rethrowForCaller } from './errors.js';
import { listTasks } from './list.js';
import { assertWellFormed, messageOf } from './parts.js';
import { Push } from './push.js';
import { defaultHistoryLength, replyOf, snapshotOf, taskOf, updatesFrom } from './tasks.js';

export class Call extends ServerCallContext {
  constructor(
    readonly exchange: Exchange,
    /** Whether it came in A2A 0.3. */
    readonly legacy: boolean,
  ) {
    super();
  }
}

/** The methods of A2A, on runs. The SDK's own handler would keep a second copy of each task, on one instance only. */
export function handlerOver(service: Service, card: (exchange?: Exchange) => AgentCard): A2ARequestHandler {
  const { agent, runs } = service;
  const push = new Push(agent.a2a?.pushHosts ?? []);
  runs.observers.push((run) => run.notes && push.notify(run));

  const find = (id: string, { exchange }: Call) => runs.find(required(id), exchange.origin);
  const follow = (id: string, { exchange }: Call) => runs.follow(required(id), exchange.origin);
  const findForPush = async (id: string, call: Call) => {
    push.requireEnabled();
    return find(id, call);
  };

  /** A message starts a task, or answers the question of the one that it names. */
  async function receive({ message, metadata, configuration }: SendMessageRequest, call: Call): Promise<Run> {
    if (!message) throw refusal('invalid_request', 'The request has no message.');
    assertWellFormed(call.exchange.body);
    const config = configuration?.taskPushNotificationConfig;
    if (config) push.check(config);
    const run = message.taskId
      ? await answer(service, await follow(message.taskId, call), message)
      : await start(service, message, message.metadata?.skill ?? metadata?.skill, call);
    if (config) {
      // What the run does from here on is told by the observer.
      await push.set(run, config, call.legacy);
      if (run.status !== 'working') push.notify(run);
    }
    return run;
  }

  async function resubscribe(id: string, call: Call): Promise<Run> {
    const run = await follow(id, call);
    if (run.ended) throw new UnsupportedOperationError(`The task is ${run.status}. Read it with GetTask.`);
    return run;
  }

  return {
    getAgentCard: async () => card(),
    // In 1.0 an agent that declares no extended card must refuse.
    getAuthenticatedExtendedAgentCard: method(async (_, { exchange, legacy }) => {
      if (!legacy) throw new UnsupportedOperationError('This agent has only its public card.');
      return card(exchange);
    }),
    sendMessage: method(async (request, call) => {
      const run = await receive(request, call);
      const waits = blocks(request, call);
      if (waits) await call.exchange.follow(run);
      const mayBeMessage = waits && run.status === 'completed' && !request.message?.taskId && !run.answers;
      return mayBeMessage && (run.isMessage || agent.a2a?.asMessage?.(run.output))
        ? replyOf(run)
        : taskOf(run, request.configuration?.historyLength ?? defaultHistoryLength(call.exchange));
    }),
    sendMessageStream: (request, call: Call) => stream(() => receive(request, call), call, 'asks'),
    // In 0.3 a question ends every stream.
    resubscribe: ({ id }, call: Call) => stream(() => resubscribe(id, call), call, call.legacy ? 'asks' : 'ends'),
    getTask: method(async ({ id, historyLength }, call) => taskOf(await follow(id, call), historyLength)),
    listTasks: method((request, call) => listTasks(runs, call.exchange.origin, request)),
    cancelTask: method(async ({ id }, call) => {
      const run = await find(id, call);
      if (!(await run.cancel())) throw new TaskNotCancelableError(`The task is ${run.status} already.`);
      return taskOf(run);
    }),
    createTaskPushNotificationConfig: method(async (config, call) =>
      push.set(await findForPush(config.taskId, call), config, call.legacy),
    ),
    getTaskPushNotificationConfig: method(async ({ taskId, id }, call) =>
      push.get(await findForPush(taskId, call), id),
    ),
    deleteTaskPushNotificationConfig: method(async ({ taskId, id }, call) =>
      push.delete(await findForPush(taskId, call), id),
    ),
    listTaskPushNotificationConfigs: method(async ({ taskId }, call) => ({
      configs: push.list(await findForPush(taskId, call)),
      nextPageToken: '',
    })),
  };
}

function method<Params, Result>(answer: (params: Params, call: Call) => Promise<Result>) {
  return (params: Params, call: ServerCallContext) => answer(params, call as Call).catch(rethrowForCaller);
}

/** The SDK takes a 0.3 configuration without `blocking` for one that says no. That version's own SDKs wait. */
function blocks({ configuration }: SendMessageRequest, { exchange, legacy }: Call): boolean {
  if (!legacy) return !configuration?.returnImmediately;
  return fieldsOf(fieldsOf(fieldsOf(exchange.body).params).configuration).blocking !== false;
}

function start({ catalog, runs }: Service, sent: A2aMessage, name: unknown, { exchange }: Call): Promise<Run> {
  const message = messageOf(sent);
  const skill = catalog.pick(name);
  const opens = !stringOf(sent.contextId);
  const conversationId = opens ? newId() : sent.contextId;
  const request = { skill, conversationId, messages: [message], repeatKey: message.id, opens, listed: true };
  return startRun(runs, exchange, request, message);
}

async function answer({ catalog }: Service, run: Run, sent: A2aMessage): Promise<Run> {
  const message = messageOf(sent);
  if (sent.contextId && sent.contextId !== run.start.conversation.id) {
    throw refusal('invalid_request', 'The task belongs to another context.');
  }
  const earlier = run.messages.find(({ id }) => id === message.id);
  const { isDeepStrictEqual } = process.getBuiltinModule('node:util');
  if (earlier && isDeepStrictEqual(jsonCopy(earlier), jsonCopy(message))) return run;
  if (earlier) throw refusal('invalid_request', 'Another message of this task had that id. Give each message its own.');
  const id = sent.metadata?.questionId;
  const question = id == null ? run.questions[0] : run.asked?.get(id);
  if (!question && id != null) throw refusal('invalid_request', 'The task has no question with that questionId.');
  if (!question) throw new UnsupportedOperationError(`The task is ${run.status}, and is not waiting for input.`);
  const value = sent.metadata?.decline || answerIn(message, question.schema, catalog.pick(run.start.skill), run.limits);
  await run.answerOne(question.key, sent.metadata?.decline ? { declined: true } : { value }, message);
  return run;
}

async function* stream(
  open: () => Promise<Run>,
  { exchange }: Call,
  until: 'asks' | 'ends',
): AsyncGenerator<StreamResponse, void, undefined> {
  const run = await open().catch(rethrowForCaller);
  const updates = new Readable({ objectMode: true, read() {} });
  const updatesOf = updatesFrom(run);
  const listener: Listener = (event) => {
    for (const update of updatesOf(event)) updates.push(update);
  };
  updates.push(snapshotOf(run, defaultHistoryLength(exchange)));
  void exchange.follow(run, { listener, until }).then(() => updates.push(null));
  yield* updates;
}

function required(id: string): string {
  if (!id) throw refusal('invalid_request', "The task's id is missing.");
  return id;
}
