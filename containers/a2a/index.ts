import { refusal } from '../agent/errors.js';
import type { Exchange } from '../agent/exchange.js';
import { newId } from '../agent/ids.js';
import { fieldsOf, isRecord, type JsonObject, stringOf } from '../agent/json.js';
import { logError } from '../agent/log.js';
import { METHOD_NOT_FOUND, RpcError, rpcErrorOf, rpcRequestOf, sendError } from '../agent/rpc.js';
import type { Listener, Run } from '../agent/run.js';
import type { Origin } from '../agent/run-state.js';
import { valueFromText } from '../agent/schema.js';
import type { ProtocolModule, Service, View } from '../agent/server.js';
import type { A2aSettings, Message } from '../agent/skill.js';
import { AGENT_CARD_PATH, ENV } from '../contract.js';
import type { Failure } from '../offering.js';
import { cardOf, serveCard } from './card.js';
import { CURRENT, type Dialect, LEGACY, LEGACY_METHODS } from './dialects.js';
import { a2aError } from './errors.js';
import { listTasks } from './list.js';
import { PushConfigs } from './push.js';
import { countOf, messageOf, replyOf, taskOf, updatesOf } from './wire.js';

export const a2a: ProtocolModule = {
  describe: (service) => ({ card: cardOf(service, process.env[ENV.publicUrl] || undefined) }),
  view: (service) => new A2aView(service),
};

interface Call {
  readonly exchange: Exchange;
  readonly dialect: Dialect;
  readonly params: JsonObject;
  readonly response: (result: unknown) => object;
}

/** The JSON-RPC binding of A2A 1.0 and 0.3. The method's name tells the version, since the header may not arrive. */
class A2aView implements View {
  readonly #service: Service;
  readonly #push: PushConfigs;

  constructor(service: Service) {
    this.#service = service;
    this.#push = new PushConfigs(service.agent.a2a?.pushHosts ?? []);
    service.runs.observers.push((run) => run.notes && this.#notify(run));
  }

  async post(exchange: Exchange): Promise<void> {
    try {
      const { id = null, method: named, params } = rpcRequestOf(exchange.body);
      const method = LEGACY_METHODS.get(named) ?? named;
      const dialect = method === named ? CURRENT : LEGACY;
      checkVersion(exchange.header('a2a-version'), dialect, this.#service.agent.a2a);
      const response = (result: unknown) => ({ jsonrpc: '2.0', id, result });
      const call = { exchange, dialect, params: dialect.params(method, params), response };
      if (method === 'SendStreamingMessage') await this.#stream(call, await this.#receive(call), 'asks');
      else if (method === 'SubscribeToTask') await this.#subscribe(call);
      else exchange.json(response(await this.#answer(method, call)));
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      sendError(exchange, error);
    }
  }

  refuse(exchange: Exchange, failure: Failure, status: number): void {
    if (failure.code === 'unknown_run') {
      sendError(exchange, a2aError('TASK_NOT_FOUND', failure.message));
    } else if (failure.code === 'invalid_json' && exchange.header('content-type')?.includes('json') === false) {
      sendError(exchange, a2aError('CONTENT_TYPE_NOT_SUPPORTED', 'Send the request as application/json.'));
    } else {
      sendError(exchange, rpcErrorOf(failure, status));
    }
  }

  async other(exchange: Exchange, path: string): Promise<boolean> {
    if (path !== AGENT_CARD_PATH) return false;
    await serveCard(this.#service, exchange);
    return true;
  }

  async #answer(method: string, call: Call): Promise<unknown> {
    const { exchange, dialect, params } = call;
    const { agent, runs } = this.#service;
    switch (method) {
      case 'SendMessage': {
        const configuration = fieldsOf(params.configuration);
        const historyLength = countOf(configuration, 'historyLength');
        const run = await this.#receive(call);
        if (!configuration.returnImmediately) await exchange.follow(run);
        const plain =
          run.status === 'completed' && !fieldsOf(params.message).taskId && agent.a2a?.asMessage?.(run.output);
        return dialect.update(plain ? { message: replyOf(run) } : { task: taskOf(run, historyLength) });
      }
      case 'GetTask': {
        const historyLength = countOf(params, 'historyLength');
        return dialect.task(taskOf(await runs.follow(taskIdOf(params.id), exchange.origin), historyLength));
      }
      case 'CancelTask': {
        const run = await runs.find(taskIdOf(params.id), exchange.origin);
        if (!(await run.cancel())) throw a2aError('TASK_NOT_CANCELABLE', `The task is ${run.status} already.`);
        return dialect.task(taskOf(run));
      }
      case 'ListTasks':
        return listTasks(runs, exchange.origin, params);
      case 'GetExtendedAgentCard':
        throw a2aError('UNSUPPORTED_OPERATION', 'This agent has only its public card.');
      default:
        return this.#configurePush(method, call);
    }
  }

  async #configurePush(method: string, { exchange, dialect, params }: Call): Promise<unknown> {
    const verb = method.match(/^(Create|Get|Delete|List(?=.*s$))TaskPushNotificationConfigs?$/)?.[1];
    if (!verb) throw new RpcError(METHOD_NOT_FOUND, 'Method not found.');
    this.#push.requireEnabled();
    const run = await this.#service.runs.find(taskIdOf(params.taskId), exchange.origin);
    if (verb === 'Create') return dialect.pushConfig(await this.#push.set(run, params, dialect.legacy));
    if (verb === 'Get') return dialect.pushConfig(this.#push.get(run, params.id));
    if (verb === 'Delete') return this.#push.delete(run, params.id).then(() => (dialect.legacy ? null : {}));
    const configs = this.#push.list(run).map((config) => dialect.pushConfig(config));
    return dialect.legacy ? configs : { configs, nextPageToken: '' };
  }

  /** A message starts a task, or answers the question of the one that it names. */
  async #receive({ exchange: { origin }, dialect, params }: Call): Promise<Run> {
    const sent = fieldsOf(params.message);
    const message = messageOf(sent);
    const push = fieldsOf(params.configuration).taskPushNotificationConfig;
    if (isRecord(push)) this.#push.checkedUrl(push);

    const run = await (sent.taskId ? this.#continue(sent, message, origin) : this.#start(params, message, origin));
    if (isRecord(push)) {
      await this.#push.set(run, push, dialect.legacy);
      if (run.status !== 'working') this.#notify(run);
    }
    return run;
  }

  async #start(params: JsonObject, message: Message, origin: Origin): Promise<Run> {
    const { catalog, runs } = this.#service;
    const { metadata, contextId } = fieldsOf(params.message);
    const skill = catalog.pick(fieldsOf(metadata).skill ?? fieldsOf(params.metadata).skill);
    return runs.start({
      skill,
      input: message.data ?? valueFromText(skill.offered.inputSchema, message.text),
      origin,
      conversationId: stringOf(contextId) ?? newId(),
      messages: [message],
      repeatKey: message.id,
      listed: true,
    });
  }

  async #continue(sent: JsonObject, message: Message, origin: Origin): Promise<Run> {
    const run = await this.#service.runs.follow(sent.taskId, origin);
    if (sent.contextId && sent.contextId !== run.start.conversation.id) {
      throw refusal('invalid_request', 'The task belongs to another context.');
    }
    if (run.messages.some(({ id }) => id === message.id)) return run;
    const [question] = run.questions;
    if (!question) throw a2aError('UNSUPPORTED_OPERATION', `The task is ${run.status}, and waits for no message.`);
    const value = message.data ?? valueFromText(question.schema, message.text);
    await run.answer({ [question.key]: fieldsOf(sent.metadata).decline ? { declined: true } : { value } }, message);
    return run;
  }

  async #subscribe(call: Call): Promise<void> {
    const run = await this.#service.runs.follow(taskIdOf(call.params.id), call.exchange.origin);
    if (run.ended) throw a2aError('UNSUPPORTED_OPERATION', `The task is ${run.status}. Read it with GetTask.`);
    // In 0.3 a question ends every stream.
    await this.#stream(call, run, call.dialect.legacy ? 'asks' : 'ends');
  }

  async #stream({ exchange, dialect, response }: Call, run: Run, until: 'asks' | 'ends'): Promise<void> {
    exchange.event(response(dialect.update({ task: taskOf(run) })));
    const listener: Listener = (event) => {
      for (const update of updatesOf(run, event)) exchange.event(response(dialect.update(update)));
    };
    await exchange.follow(run, { listener, until });
    exchange.hangUp();
  }

  #notify(run: Run): void {
    for (const config of this.#push.list(run)) {
      const body = JSON.stringify((config.legacy ? LEGACY : CURRENT).update({ task: taskOf(run, 0) }));
      import('./deliver.js')
        .then(({ deliver }) => deliver(config, body))
        .catch((error) => logError('A push notification was not delivered', error, { run: run.label }));
    }
  }
}

function checkVersion(header = '1.0', dialect: Dialect, settings: A2aSettings | undefined): void {
  const spoken = settings?.legacy === false ? ['1.0'] : ['1.0', '0.3'];
  const wanted = [header.split('.', 2).join('.'), dialect.legacy ? '0.3' : '1.0'];
  if (wanted.every((version) => spoken.includes(version))) return;
  throw a2aError('VERSION_NOT_SUPPORTED', `This agent speaks A2A ${spoken.join(' and ')}.`);
}

function taskIdOf(id: unknown): string {
  if (typeof id !== 'string' || id === '') throw refusal('invalid_request', "The task's id is missing.");
  return id;
}
