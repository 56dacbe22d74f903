// What MCP 2026-07-28 asks of each request in place of a handshake, and adds to each result.
import type { Exchange } from '../agent/exchange.js';
import { fieldsOf, isRecord, type JsonObject } from '../agent/json.js';
import { INVALID_PARAMS, RpcError, type RpcRequest } from '../agent/rpc.js';
import { MCP_VERSIONS } from '../contract.js';

export const [STATELESS_VERSION, ...HANDSHAKE_VERSIONS] = MCP_VERSIONS;
export const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks';

const VERSION = 'io.modelcontextprotocol/protocolVersion';
const CAPABILITIES = 'io.modelcontextprotocol/clientCapabilities';
const SERVER_INFO = 'io.modelcontextprotocol/serverInfo';

export const HEADER_MISMATCH = -32020;
const MISSING_CAPABILITY = -32021;
const UNSUPPORTED_VERSION = -32022;

/** The parameter that `Mcp-Name` repeats, by method. */
const NAMED_BY = new Map([
  ['tools/call', 'name'],
  ['prompts/get', 'name'],
  ['resources/read', 'uri'],
  ['tasks/get', 'taskId'],
  ['tasks/update', 'taskId'],
  ['tasks/cancel', 'taskId'],
]);

const CACHEABLE = /^server\/discover$|\/list$|^resources\/read$/;

/** The client's capabilities if the request is of the stateless version, and nothing if it is of an earlier one. */
export function envelopeOf(exchange: Exchange, { method, params }: RpcRequest): JsonObject | undefined {
  const { [VERSION]: version, [CAPABILITIES]: capabilities } = fieldsOf(params._meta);
  const header = exchange.header('mcp-protocol-version');
  if (version === undefined && header !== STATELESS_VERSION) {
    const known = !header || method === 'initialize' || HANDSHAKE_VERSIONS.some((other) => other === header);
    if (known) return undefined;
    throw unsupported(header);
  }
  if (typeof version !== 'string' || !isRecord(capabilities)) {
    throw new RpcError(INVALID_PARAMS, `params._meta must hold ${VERSION} and ${CAPABILITIES}.`, undefined, 400);
  }
  requireHeader(exchange, 'mcp-protocol-version', version);
  if (version !== STATELESS_VERSION) throw unsupported(version);
  requireHeader(exchange, 'mcp-method', method);
  const name = params[NAMED_BY.get(method) ?? ''];
  if (typeof name === 'string') requireHeader(exchange, 'mcp-name', name);
  return capabilities;
}

/** Proxies route and authorize by these headers, so the body must not say something else. */
function requireHeader(exchange: Exchange, name: string, expected: string): void {
  const sent = exchange.header(name);
  if (sent === expected) return;
  const encoded = sent?.match(/^=\?base64\?(.*)\?=$/)?.[1];
  if (encoded === Buffer.from(expected).toString('base64')) return;
  throw new RpcError(HEADER_MISMATCH, `The ${name} header is missing, or does not match the body.`, undefined, 400);
}

function unsupported(requested: string): RpcError {
  const data = { supported: [STATELESS_VERSION], requested };
  return new RpcError(UNSUPPORTED_VERSION, `This server speaks MCP ${MCP_VERSIONS.join(', ')}.`, data, 400);
}

export function missingCapability(message: string, requiredCapabilities: JsonObject): RpcError {
  return new RpcError(MISSING_CAPABILITY, message, { requiredCapabilities }, 400);
}

export function stamped(method: string, result: JsonObject, serverInfo: JsonObject): JsonObject {
  const cache = CACHEABLE.test(method) ? { ttlMs: 0, cacheScope: 'private' } : undefined;
  return {
    resultType: 'complete',
    ...cache,
    ...result,
    _meta: { ...fieldsOf(result._meta), [SERVER_INFO]: serverInfo },
  };
}
