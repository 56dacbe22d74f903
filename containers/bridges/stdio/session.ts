import { setTimeout as sleep } from 'node:timers/promises';
import { SetupError, SkillError } from '../../agent/errors.js';
import { fieldsOf, type JsonObject } from '../../agent/json.js';
import { RpcError } from '../../agent/rpc.js';
import { MCP_VERSIONS } from '../../contract.js';
import { Child, type Program, type Requester } from './child.js';

const [MODERN, LEGACY] = MCP_VERSIONS;
const CLIENT = { name: 'hireable', version: '1' };
const CAPABILITIES = { elicitation: { form: {} } };
const ENVELOPE = {
  'io.modelcontextprotocol/protocolVersion': MODERN,
  'io.modelcontextprotocol/clientInfo': CLIENT,
  'io.modelcontextprotocol/clientCapabilities': CAPABILITIES,
};
const START_SECONDS = 60;

/** A child that has been greeted, in whichever era of MCP it speaks. */
export class Session {
  readonly child: Child;
  /** The server's `capabilities` and `instructions`. */
  readonly greeting: JsonObject;
  readonly #modern: boolean;

  private constructor(child: Child, greeting: JsonObject, modern: boolean) {
    this.child = child;
    this.greeting = greeting;
    this.#modern = modern;
  }

  static async start(program: Program): Promise<Session> {
    const child = new Child(program);
    const signal = AbortSignal.timeout(START_SECONDS * 1000);
    try {
      return await Session.#greet(child, { signal });
    } catch (error) {
      child.stop();
      const ending = await child.ended;
      const fault = signal.aborted
        ? `did not answer within ${START_SECONDS} seconds`
        : error instanceof RpcError
          ? `refused the handshake (${error.message})`
          : `ended (${ending}) before it answered`;
      throw new SetupError(
        `The stdio server ${fault}. Check that source.args makes it serve MCP on stdio, and that env declares the variables it needs.`,
      );
    }
  }

  /** The older handshake goes first, because some older servers exit at any other first message. */
  static async #greet(child: Child, requester: Requester): Promise<Session> {
    try {
      const hello = { protocolVersion: LEGACY, capabilities: CAPABILITIES, clientInfo: CLIENT };
      const greeting = await child.request('initialize', hello, requester);
      child.notify('notifications/initialized');
      // Lets the server add the tools that depend on the client. Two at once also show whether calls can be traced.
      // Small servers often ignore `ping`.
      const list = () => child.request('tools/list', {}, requester);
      await Promise.allSettled([list(), list()]);
      return new Session(child, greeting, false);
    } catch (error) {
      if (!(error instanceof RpcError)) throw error;
      return new Session(child, await child.request('server/discover', { _meta: ENVELOPE }, requester), true);
    }
  }

  request(method: string, params: JsonObject, requester: Requester = {}): Promise<JsonObject> {
    return this.#modern ? this.#inRounds(method, params, requester) : this.child.request(method, params, requester);
  }

  /** For a tool of 2025 that runs only as a task. */
  async callAsTask(params: JsonObject, requester: Requester): Promise<JsonObject> {
    const created = await this.request('tools/call', { ...params, task: {} }, requester);
    const { taskId } = fieldsOf(created.task);
    if (taskId === undefined) return created;
    return this.request('tasks/result', { taskId }, requester).catch((error: unknown) => {
      this.request('tasks/cancel', { taskId }).catch(() => {});
      throw error;
    });
  }

  async tools(): Promise<JsonObject[]> {
    const tools: JsonObject[] = [];
    const seen = new Set<unknown>();
    const signal = AbortSignal.timeout(START_SECONDS * 1000);
    for (let cursor: unknown; !seen.has(cursor); ) {
      seen.add(cursor);
      const page = await this.request('tools/list', { cursor }, { signal });
      if (Array.isArray(page.tools)) tools.push(...page.tools.map(fieldsOf));
      cursor = page.nextCursor || undefined;
    }
    return tools;
  }

  /** A server of 2026 returns its questions, and is called again with the answers. */
  async #inRounds(method: string, params: JsonObject, requester: Requester): Promise<JsonObject> {
    const first = { ...params, _meta: { ...fieldsOf(params._meta), ...ENVELOPE } };
    for (let request: JsonObject = first; ; ) {
      const { resultType, ...result } = await this.child.request(method, request, requester);
      if (resultType !== 'input_required') return result;

      const asked = Object.entries(fieldsOf(result.inputRequests));
      if (asked.length === 0) await sleep(250);
      const responses = asked.map(async ([key, question]) => {
        if (!requester.elicit) throw new SkillError('The server asked a question, which only a tool call can do here.');
        return [key, await requester.elicit(fieldsOf(fieldsOf(question).params), key)];
      });
      request = {
        ...first,
        requestState: result.requestState,
        inputResponses: Object.fromEntries(await Promise.all(responses)),
      };
    }
  }
}
