import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { AgentCard, Message, Role, SendMessageConfiguration, type SendMessageRequest } from '@a2a-js/sdk';
import { Client, JsonRpcTransportFactory, TenantTransportDecorator } from '@a2a-js/sdk/client';
import { isLegacyAgentCard, parseLegacyAgentCard } from '@a2a-js/sdk/compat/v0_3/client';
import { isRecord } from '../../shared/json.js';
import { cancellable } from '../cancellable.js';
import { brokenOff, CallError, rejectingErrors, shown, toCallError } from '../errors.js';
import { pollDelays } from '../tasks.js';
import type { Endpoint, ProtocolClient, Turn, TurnOptions } from '../types.js';
import { addressOf, baseOf, type Card, fetchCard, skillsOf } from './card.js';
import { filePartOf, partOf } from './parts.js';
import { type Handle, TaskView } from './task-view.js';

const TASK_NOT_FOUND = -32001;

export async function open(endpoint: Endpoint): Promise<ProtocolClient<Handle>> {
  const { url, conversationId = '', cardCheck } = endpoint;
  const card = cardCheck
    ? (await (await import('./signed-card.js')).fetchSignedCard(url, cardCheck)).signed
    : await fetchCard(url, endpoint.fetch);
  const client = await clientFor(card, endpoint);
  const cancel = (id: string) => client.cancelTask({ id, tenant: '', metadata: undefined });

  const streams = isRecord(card.capabilities) && card.capabilities.streaming;

  async function refresh(task: TaskView, signal?: AbortSignal) {
    try {
      task.seeTask(await client.getTask({ id: task.taskId, tenant: '' }, { signal }));
    } catch (error) {
      throw toCallError(url, error).code === TASK_NOT_FOUND ? brokenOff(url) : error;
    }
  }

  async function stream(request: SendMessageRequest, task: TaskView, { signal, onTask }: TurnOptions) {
    try {
      for await (const event of client.sendMessageStream(request, { signal })) {
        task.see(event);
        // The snapshot that opens the stream of an answer may still show the question.
        if (request.message?.taskId && event.payload?.$case !== 'statusUpdate') continue;
        if (task.turn()) return;
        onTask?.(task.taskId);
      }
    } catch (error) {
      // A task outlives its stream, and may be polled.
      if (!task.taskId || toCallError(url, error).kind !== 'network') throw error;
      await refresh(task, signal);
    }
  }

  async function post(request: SendMessageRequest, task: TaskView, { signal }: TurnOptions) {
    // A new task can be cancelled only once its id is known. After an answer, an early reply would be stale.
    const configuration = SendMessageConfiguration.fromJSON({ returnImmediately: !request.message?.taskId });
    const value = await client.sendMessage({ ...request, configuration }, { signal });
    if ('messageId' in value) task.see({ payload: { $case: 'message', value } });
    else task.seeTask(value);
  }

  async function poll(task: TaskView, { signal, onTask }: TurnOptions): Promise<Turn<Handle>> {
    for (const delay = pollDelays(); ; ) {
      const turn = task.turn();
      if (turn) return turn;
      const did = streams ? 'offers streaming, but ended its stream' : 'replied';
      if (!task.taskId) throw new CallError('protocol', `${shown(url)} ${did} with neither a task nor a message`);
      onTask?.(task.taskId);
      await sleep(delay(), undefined, { signal });
      await refresh(task, signal);
    }
  }

  function send(fields: Partial<Message>, options: TurnOptions, reported?: string): Promise<Turn<Handle>> {
    const { messageId = randomUUID() } = options;
    const message = { ...Message.fromJSON({ messageId }), role: Role.ROLE_USER, ...fields };
    const request = { message, tenant: '', configuration: undefined, metadata: undefined };
    return watch(
      message.taskId,
      options,
      (task, lasting) => (streams ? stream : post)(request, task, lasting),
      reported,
    );
  }

  /** Follows a task to its next turn, after `begin` has sent whatever starts or continues it. */
  function watch(
    taskId: string,
    options: TurnOptions,
    begin?: (task: TaskView, lasting: TurnOptions) => Promise<void>,
    reported?: string,
  ) {
    return cancellable(options, async ({ signal, onNamed }) => {
      const task = new TaskView(taskId, options, (id) => onNamed(() => cancel(id)), reported);
      await begin?.(task, { ...options, signal });
      return poll(task, { ...options, signal });
    });
  }

  return {
    version: client.protocolVersion,
    skills: async () => skillsOf(card),
    start(skill, input, { attachments = [], ...options }) {
      const parts = [partOf(input ?? {}), ...attachments.map(filePartOf)];
      return send({ contextId: conversationId, parts, metadata: skill ? { skill } : undefined }, options);
    },
    async answer({ question, handle: { taskId, contextId, typed, questionId, reported } }, answer, options) {
      const metadata = questionId ? { questionId } : undefined;
      if (answer !== undefined)
        return send({ taskId, contextId, parts: [partOf(answer)], metadata }, options, reported);
      if (typed)
        return send(
          { taskId, contextId, parts: [partOf('No.')], metadata: { ...metadata, decline: true } },
          options,
          reported,
        );
      await cancel(taskId);
      throw new CallError('question', `The question "${question.message}" was declined`, { code: 'declined' });
    },
    follow: watch,
    cancel: ({ handle }) => cancel(handle.taskId),
  };
}

async function clientFor(served: Card, { url, fetch, version }: Endpoint): Promise<Client> {
  const card = isLegacyAgentCard(served) ? parseLegacyAgentCard(served) : AgentCard.fromJSON(served);
  const [chosen] = card.supportedInterfaces
    .filter(({ protocolBinding }) => protocolBinding.toUpperCase() === 'JSONRPC')
    .filter(({ protocolVersion }) => protocolVersion.startsWith(version ?? ''))
    .sort((a, b) => b.protocolVersion.localeCompare(a.protocolVersion));
  if (!chosen) {
    throw new CallError('protocol', `The card of ${shown(url)} lists no JSON-RPC interface for A2A ${version ?? ''}`);
  }

  const target = { ...chosen, url: addressOf(baseOf(url), chosen.url) };
  const factory = new JsonRpcTransportFactory({ fetchImpl: rejectingErrors(fetch), legacyCompat: { enabled: true } });
  const transport = await factory.create(target.url, { ...card, supportedInterfaces: [target] });
  const scoped = chosen.tenant ? new TenantTransportDecorator(transport, chosen.tenant) : transport;
  return new Client(scoped, card);
}
