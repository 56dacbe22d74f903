import { isDeepStrictEqual } from 'node:util';
import { refusal, SkillError } from '../agent/errors.js';
import type { Exchange } from '../agent/exchange.js';
import { newId } from '../agent/ids.js';
import { fieldsOf, type JsonObject } from '../agent/json.js';
import { INVALID_PARAMS, RpcError, type RpcRequest } from '../agent/rpc.js';
import type { Listener, Run } from '../agent/run.js';
import type { OpenQuestion } from '../agent/run-state.js';
import type { Service } from '../agent/server.js';
import { MCP_PARTIAL_OUTPUT } from '../contract.js';
import type { Progress } from '../offering.js';
import { answerWith, canElicit, elicitationOf, inputRequestsOf } from './elicitation.js';
import { missingCapability } from './envelope.js';
import type { Sessions } from './sessions.js';
import { opensWithQuestion, supportsTasks, taskOf, tasksRequired } from './tasks.js';
import { resultOf } from './tools.js';

const CANNOT_ASK = 'This tool needs to ask a question, and the client has not declared that it supports elicitation.';

/** One `tools/call`. */
export class ToolCall {
  #progress = -1;

  constructor(
    private readonly service: Service,
    private readonly exchange: Exchange,
    private readonly request: RpcRequest,
  ) {}

  /** On 2026-07-28 a question ends the request, and the client sends it again with the answer and the run's id. */
  async stateless(capabilities: JsonObject): Promise<JsonObject> {
    const { requestState, inputResponses } = this.request.params;
    const run = await (requestState === undefined ? this.#start(supportsTasks(capabilities)) : this.#resume());
    const { durable, questions } = this.service.catalog.pick(run.start.skill).definition;
    if (durable && run.stored && supportsTasks(capabilities)) {
      const asksFirst =
        questions && requestState === undefined && canElicit(capabilities) && (await opensWithQuestion(run));
      if (!asksFirst) return { resultType: 'task', ...taskOf(run) };
    }

    await this.#follow(run);
    // A client that knows the question may send the answer with its first request.
    if (requestState === undefined && inputResponses !== undefined) {
      await answerWith(run, inputResponses);
      await this.#follow(run);
    }
    if (run.status !== 'waiting') return resultOf(run);
    if (!canElicit(capabilities)) {
      await run.fail(new SkillError(CANNOT_ASK, { code: 'cannot_ask' }));
      throw missingCapability(CANNOT_ASK, { elicitation: {} });
    }
    this.service.runs.keep(run);
    return {
      resultType: 'input_required',
      inputRequests: inputRequestsOf(run),
      requestState: `${run.id}.${run.answers?.size ?? 0}`,
    };
  }

  /** On the 2025 versions a question is a request of ours, sent down the call's own stream. */
  async inSession(sessions: Sessions): Promise<JsonObject> {
    // Closing the stream cancels the run, and spares the client a response that it no longer expects.
    const { exchange, request } = this;
    const forget = sessions.expect(exchange.origin, 'cancellation', request.id, () => exchange.hangUp());
    try {
      const run = await this.#start(false);
      await this.#follow(run);
      for (let [question] = run.questions; question; [question] = run.questions) {
        await this.#elicit(sessions, run, question).catch((error) => run.fail(error));
        await this.#follow(run);
      }
      return resultOf(run);
    } finally {
      forget();
    }
  }

  #start(takesTasks: boolean): Promise<Run> {
    const { name = '', arguments: input = {} } = this.request.params;
    const skill = this.service.catalog.pick(name);
    if (skill.definition.durable && skill.definition.inline === false && !takesTasks) throw tasksRequired(skill.name);
    return this.service.runs.start({ skill, input, origin: this.exchange.origin });
  }

  async #resume(): Promise<Run> {
    const { name, arguments: input = {}, requestState, inputResponses = {} } = this.request.params;
    const id = /^([\w-]+)\.\d+$/.exec(String(requestState))?.[1];
    const run = await this.service.runs.follow(id, this.exchange.origin);
    if (run.start.skill !== name || (run.stored && !isDeepStrictEqual(run.start.input, input))) {
      throw new RpcError(INVALID_PARAMS, 'requestState belongs to a call of another tool, or with other arguments.');
    }
    await answerWith(run, inputResponses);
    return run;
  }

  #follow(run: Run): Promise<void> {
    return this.exchange.follow(run, { listener: this.#progressListener(), cancelOnDisconnect: true });
  }

  #progressListener(): Listener | undefined {
    const { progressToken } = fieldsOf(this.request.params._meta);
    if (progressToken === undefined) return undefined;
    return (event) => {
      if (event.type !== 'progress' && event.type !== 'text') return;
      const { message, done, total }: Progress = event.type === 'text' ? { message: event.text } : event.progress;
      // The number must rise with each notification, also with one that has no amount of its own.
      this.#progress = Math.max(done ?? 0, this.#progress + 1e-6);
      const _meta = event.type === 'text' ? { [MCP_PARTIAL_OUTPUT]: true } : undefined;
      const params = { progressToken, progress: this.#progress, total, message, _meta };
      this.exchange.event({ jsonrpc: '2.0', method: 'notifications/progress', params });
    };
  }

  async #elicit(sessions: Sessions, run: Run, question: OpenQuestion): Promise<void> {
    const { exchange } = this;
    if (!sessions.canElicit(exchange.origin)) throw new SkillError(CANNOT_ASK, { code: 'cannot_ask' });
    const id = newId();
    const cleanups: (() => void)[] = [];
    const response = await new Promise<JsonObject | undefined>((resolve, reject) => {
      const expire = () => reject(refusal('expired', 'The question expired before it was answered.'));
      const timer = setTimeout(expire, this.service.runs.limits.answerSeconds * 1000);
      cleanups.push(
        () => clearTimeout(timer),
        sessions.expect(exchange.origin, 'response', id, resolve),
        exchange.onDisconnect(() => resolve(undefined)),
      );
      exchange.event({ jsonrpc: '2.0', id, ...elicitationOf(question) });
    }).finally(() => {
      for (const cleanup of cleanups) cleanup();
    });
    await (response ? answerWith(run, { [question.key]: response.result ?? { action: 'cancel' } }) : run.cancel());
  }
}
