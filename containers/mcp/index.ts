import { failureOf, SkillError } from '../agent/errors.js';
import type { Exchange } from '../agent/exchange.js';
import { fieldsOf, isRecord, type JsonObject } from '../agent/json.js';
import {
  errorResponse,
  INVALID_REQUEST,
  METHOD_NOT_FOUND,
  RpcError,
  type RpcRequest,
  rpcErrorOf,
  rpcRequestOf,
  sendError,
} from '../agent/rpc.js';
import type { ProtocolModule, Service, View } from '../agent/server.js';
import type { Failure } from '../offering.js';
import { ToolCall } from './call.js';
import { canElicit } from './elicitation.js';
import {
  envelopeOf,
  HANDSHAKE_VERSIONS,
  HEADER_MISMATCH,
  STATELESS_VERSION,
  stamped,
  TASKS_EXTENSION,
} from './envelope.js';
import { Sessions } from './sessions.js';
import { serveTask } from './tasks.js';
import { toolOf } from './tools.js';

const MAX_BATCH = 100;

export const mcp: ProtocolModule = { view: (service) => new McpView(service) };

/** MCP over Streamable HTTP: 2026-07-28 and the three 2025 versions on one endpoint. */
class McpView implements View {
  readonly #service: Service;
  readonly #sessions = new Sessions();
  readonly #serverInfo: JsonObject;

  constructor(service: Service) {
    const { name, version, description } = service.manifest;
    this.#service = service;
    this.#serverInfo = { name, version, description };
  }

  async post(exchange: Exchange): Promise<void> {
    const { body } = exchange;
    const reply = await (Array.isArray(body) ? this.#batch(exchange, body) : this.#receive(exchange, body));
    if (reply) exchange.finish(reply.body, reply.status);
    else exchange.response.writeHead(202).end();
  }

  refuse(exchange: Exchange, failure: Failure, status: number): void {
    sendError(exchange, rpcErrorOf(failure, status));
  }

  /** Only 2025-03-26 has batches. */
  async #batch(exchange: Exchange, messages: unknown[]): Promise<Reply | undefined> {
    if (messages.length === 0 || messages.length > MAX_BATCH) {
      return { body: errorResponse(null, new RpcError(INVALID_REQUEST, `A batch holds 1 to ${MAX_BATCH} messages.`)) };
    }
    exchange.response.setMaxListeners(2 * MAX_BATCH);
    const replies = await Promise.all(messages.map((message) => this.#receive(exchange, message)));
    const body = replies.flatMap((reply) => reply?.body ?? []);
    return body.length > 0 ? { body } : undefined;
  }

  async #receive(exchange: Exchange, message: unknown): Promise<Reply | undefined> {
    if (isRecord(message) && message.method === undefined && ('result' in message || 'error' in message)) {
      this.#sessions.deliver(exchange.origin, 'response', message.id, message);
      return undefined;
    }
    try {
      const request = rpcRequestOf(message);
      const { id, method, params } = request;
      if (id === undefined) {
        if (method === 'notifications/cancelled')
          this.#sessions.deliver(exchange.origin, 'cancellation', params.requestId, params);
        return undefined;
      }
      const capabilities = envelopeOf(exchange, request);
      const result = capabilities
        ? stamped(method, await this.#stateless(exchange, request, capabilities), this.#serverInfo)
        : await this.#inSession(exchange, request);
      return { body: { jsonrpc: '2.0', id, result } };
    } catch (thrown) {
      const error = thrown instanceof SkillError ? rpcErrorOf(failureOf(thrown)) : thrown;
      if (!(error instanceof RpcError)) throw error;
      // On the 2025 versions the platform hides the body of any status but 200.
      const status =
        exchange.header('mcp-protocol-version')?.startsWith('2025') && error.code !== HEADER_MISMATCH
          ? 200
          : error.status;
      return { body: errorResponse(message, error), status };
    }
  }

  #stateless(exchange: Exchange, request: RpcRequest, capabilities: JsonObject): JsonObject | Promise<JsonObject> {
    switch (request.method) {
      case 'tools/call':
        return new ToolCall(this.#service, exchange, request).stateless(capabilities);
      case 'server/discover':
        return {
          supportedVersions: [STATELESS_VERSION],
          ...this.#introduction({ extensions: { [TASKS_EXTENSION]: {} } }),
        };
      case 'tasks/get':
      case 'tasks/update':
      case 'tasks/cancel':
        return serveTask(this.#service.runs, exchange.origin, request, capabilities);
      default:
        return this.#anyVersion(exchange, request, 404);
    }
  }

  #inSession(exchange: Exchange, request: RpcRequest): JsonObject | Promise<JsonObject> {
    switch (request.method) {
      case 'tools/call':
        return new ToolCall(this.#service, exchange, request).inSession(this.#sessions);
      case 'initialize': {
        const { protocolVersion: wanted, capabilities } = request.params;
        const session = this.#sessions.open(exchange.origin, canElicit(fieldsOf(capabilities)));
        exchange.response.setHeader('mcp-session-id', session);
        const protocolVersion = HANDSHAKE_VERSIONS.find((version) => version === wanted) ?? HANDSHAKE_VERSIONS[0];
        return { protocolVersion, serverInfo: this.#serverInfo, ...this.#introduction() };
      }
      case 'ping':
        return {};
      default:
        return this.#anyVersion(exchange, request, 200);
    }
  }

  async #anyVersion(exchange: Exchange, { method, params }: RpcRequest, unknownStatus: number): Promise<JsonObject> {
    const { agent, catalog } = this.#service;
    if (method === 'tools/list') return { tools: agent.mcp?.tools ?? Array.from(catalog.skills.values(), toolOf) };
    if (!agent.mcp || !method.includes('/')) {
      throw new RpcError(METHOD_NOT_FOUND, 'Method not found.', undefined, unknownStatus);
    }
    const disconnected = new AbortController();
    const unwatch = exchange.onDisconnect(() => disconnected.abort());
    try {
      return await agent.mcp.request(method, params, disconnected.signal);
    } catch (error) {
      const { code, message, data } = fieldsOf(error);
      if (typeof code !== 'number') throw error;
      throw new RpcError(code, String(message), data, code === METHOD_NOT_FOUND ? unknownStatus : 200);
    } finally {
      unwatch();
    }
  }

  #introduction(more?: JsonObject): JsonObject {
    const { mcp: bridged } = this.#service.agent;
    return { capabilities: { ...bridged?.capabilities, tools: {}, ...more }, instructions: bridged?.instructions };
  }
}

interface Reply {
  readonly body: object;
  readonly status?: number;
}
