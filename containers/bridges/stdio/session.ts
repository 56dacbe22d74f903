import { setTimeout as sleep } from 'node:timers/promises';
import {
  Client,
  type ElicitResult,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type StandardSchemaV1,
  type Transport,
} from '@modelcontextprotocol/client';
import { CallError } from '../../clients/errors.js';
import { STREAM_ENDED } from '../../clients/mcp/transport.js';
import { NO_TIMEOUT } from '../../clients/tasks.js';
import { SetupError, SkillError } from '../../core/errors.js';
import { fieldsOf, type JsonObject } from '../../shared/json.js';
import { MCP_VERSIONS } from '../../shared/protocols.js';
import { CALL_TAG } from './call-tag.js';
import { interrupted, type Supervised } from './supervisor.js';

/** Whoever a request is made for. */
export interface Requester {
  readonly signal?: AbortSignal;
  /** For a server on HTTP. */
  readonly headers?: Readonly<Record<string, string>>;
  /** @default none */
  readonly timeout?: number;
  readonly onProgress?: (params: { progress: number; total?: number; message?: string }) => void;
  /** Takes the params of an `elicitation/create`, and gives its result. */
  readonly elicit?: (params: JsonObject, name?: string) => Promise<ElicitResult>;
}

/** A child that has just started, and the way to it. */
export interface Link extends Supervised {
  readonly transport: Transport;
  /** Whether messages follow one another with no reply between them, as they do not on HTTP. */
  readonly isPipe?: boolean;
  /** Whether the server is told that it may ask questions. */
  readonly mayAsk: boolean;
  /** Words a failure to connect, given what the server did. */
  readonly explain: (fault: string) => string;
}

type Mode = 'legacy' | { pin: string };

const AT_START = { timeout: 60_000 };

/** Results go to the caller as they are, with whatever the SDK does not know of. */
const AS_IT_IS: StandardSchemaV1<unknown, JsonObject> = {
  '~standard': { version: 1, vendor: 'hireable', validate: (value) => ({ value: fieldsOf(value) }) },
};

/** The official client, on one child. */
export class Session {
  readonly child: Link['child'];
  readonly client: Client;
  /** The requests in flight, by their progress token. */
  readonly #requesters = new Map<unknown, Requester>();
  readonly #mayAsk: boolean;
  #lastToken = 0;
  /** Whether a call was cancelled, and so may be at work without being in flight. */
  #abandoned = false;

  private constructor({ child, mayAsk }: Link, mode: Mode) {
    this.child = child;
    this.#mayAsk = mayAsk;
    const capabilities = mayAsk ? { elicitation: { form: {} } } : {};
    this.client = new Client(
      { name: 'hireable', version: '1' },
      { capabilities, versionNegotiation: { mode }, logger: {} },
    );
    // The client's own `onprogress` loses a report that the result follows at once.
    this.client.setNotificationHandler('notifications/progress', ({ params }) =>
      this.#requesters.get(params.progressToken)?.onProgress?.(params),
    );
    if (!mayAsk) return;
    this.client.setRequestHandler('elicitation/create', ({ params }) => {
      const elicit = this.#askerOf(params._meta?.[CALL_TAG])?.elicit;
      if (!elicit) throw new Error('The question was not asked: it cannot be tied to a call that is waiting.');
      return elicit(params);
    });
  }

  /** The older handshake goes first, because some older servers exit at any other first message, or ignore it. */
  static async start(open: () => Link | Promise<Link>, signal: AbortSignal, mode: Mode = 'legacy'): Promise<Session> {
    signal.throwIfAborted();
    const options = { ...AT_START, signal };
    const link = await open();
    const session = new Session(link, mode);
    try {
      await session.client.connect(link.transport, options);
      // A server that reads messages in bulk now adds the tools that depend on the client. Two at once also show whether
      // calls can be traced.
      if (link.isPipe) await Promise.allSettled([1, 2].map(() => session.request('tools/list', {}, options)));
      return session;
    } catch (error) {
      const exited = error instanceof SdkError && error.code === SdkErrorCode.ConnectionClosed;
      await session.child.close();
      if (mode === 'legacy' && (error instanceof ProtocolError || error instanceof SdkHttpError))
        return Session.start(open, signal, { pin: MCP_VERSIONS[0] });
      const fault = exited
        ? `ended (${await session.child.ended}) before it answered`
        : `failed the handshake (${String(error)})`;
      throw new SetupError(link.explain(fault));
    }
  }

  /** A server of 2026 returns its questions, and is called again with the answers. */
  async request(method: string, params: JsonObject, requester: Requester = {}): Promise<JsonObject> {
    let result = await this.#send(method, params, requester);
    while (result.resultType === 'input_required') {
      const asked = Object.entries(fieldsOf(result.inputRequests));
      if (asked.length === 0) await sleep(250);
      const responses = asked.map(async ([key, question]) => {
        if (!this.#mayAsk) throw new SkillError('The server asked a question, which a stateless source cannot do.');
        if (!requester.elicit) throw new SkillError('The server asked a question, which only a tool call can do here.');
        return [key, await requester.elicit(fieldsOf(fieldsOf(question).params), key)];
      });
      const inputResponses = Object.fromEntries(await Promise.all(responses));
      result = await this.#send(method, { ...params, requestState: result.requestState, inputResponses }, requester);
    }
    return result;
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

  /** The client's own `listTools` would refuse the whole list for one tool with a loose schema. */
  async tools(): Promise<JsonObject[]> {
    const tools: JsonObject[] = [];
    const seen = new Set<unknown>();
    for (let cursor: unknown; !seen.has(cursor); ) {
      seen.add(cursor);
      const page = await this.request('tools/list', { cursor }, AT_START);
      if (Array.isArray(page.tools)) tools.push(...page.tools.map(fieldsOf));
      cursor = page.nextCursor || undefined;
    }
    return tools;
  }

  async #send(method: string, params: JsonObject, requester: Requester): Promise<JsonObject> {
    const { signal, headers, timeout = NO_TIMEOUT } = requester;
    const progressToken = ++this.#lastToken;
    const request = { method, params: { ...params, _meta: { ...fieldsOf(params._meta), progressToken } } };
    this.#requesters.set(progressToken, requester);
    try {
      return await this.client.request(request, AS_IT_IS, { signal, headers, timeout, allowInputRequired: true });
    } catch (error) {
      if (signal?.aborted) this.#abandoned = true;
      // Over HTTP, the connection breaks before the process is seen to end.
      const stopped =
        error instanceof ProtocolError
          ? error.code === STREAM_ENDED
          : !this.child.alive || (error instanceof CallError && error.kind === 'network');
      throw stopped ? interrupted() : error;
    } finally {
      this.#requesters.delete(progressToken);
    }
  }

  /** A question that could be another call's is put to nobody. */
  #askerOf(tracedToken: unknown): Requester | undefined {
    if (tracedToken !== undefined) return this.#requesters.get(tracedToken);
    const [only] = this.#requesters.values();
    return this.#requesters.size === 1 && !this.#abandoned ? only : undefined;
  }
}
