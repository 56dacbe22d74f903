import type { Failure } from '../offering.js';
import type { Exchange } from './exchange.js';
import { fieldsOf, isRecord, type JsonObject } from './json.js';

export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;

export interface RpcRequest {
  /** A notification has none. */
  readonly id?: string | number;
  readonly method: string;
  readonly params: JsonObject;
}

/** A JSON-RPC error, with the HTTP status that it travels under. */
export class RpcError extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly data?: unknown,
    readonly status = 200,
  ) {
    super(message);
  }
}

export function rpcRequestOf(message: unknown): RpcRequest {
  const { jsonrpc, id, method, params = {} } = fieldsOf(message);
  if (jsonrpc !== '2.0' || typeof method !== 'string' || (id != null && id !== idOf(message))) {
    throw new RpcError(INVALID_REQUEST, 'The request is not a JSON-RPC 2.0 request.');
  }
  if (!isRecord(params)) throw new RpcError(INVALID_PARAMS, 'params must be an object.');
  return { id: idOf(message) ?? undefined, method, params };
}

/** The JSON-RPC form of a refusal that no protocol has a code of its own for. */
export function rpcErrorOf({ code, message }: Failure, status?: number): RpcError {
  const number = REFUSALS[code] ?? (code === 'internal' ? INTERNAL_ERROR : INVALID_PARAMS);
  return new RpcError(number, message, undefined, status);
}

const REFUSALS: Readonly<Record<string, number>> = {
  invalid_json: PARSE_ERROR,
  too_large: INVALID_REQUEST,
  unauthenticated: INVALID_REQUEST,
};

export function errorResponse(request: unknown, { code, message, data }: RpcError): object {
  return { jsonrpc: '2.0', id: idOf(request), error: { code, message, data } };
}

export function sendError(exchange: Exchange, error: RpcError): void {
  exchange.finish(errorResponse(exchange.body, error), error.status);
}

function idOf(message: unknown): string | number | null {
  const { id } = fieldsOf(message);
  return typeof id === 'string' || typeof id === 'number' ? id : null;
}
