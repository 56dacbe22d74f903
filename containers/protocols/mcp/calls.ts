import {
  type JSONRPCMessage,
  type JSONRPCRequest,
  type MessageClassification,
  PerRequestHTTPServerTransport,
  ProtocolErrorCode,
  type Server,
  type TransportSendOptions,
} from '@modelcontextprotocol/server';
import type { Exchange } from '../../server/exchange.js';
import { requestOf } from './web.js';

/**
 * Carries one era's tool calls that need no session to one server, which spares each the making and closing of its own.
 * The ids of different clients would collide, so the server sees ids of ours. It learns its era from our base class.
 */
export class SharedCalls extends PerRequestHTTPServerTransport {
  /** No `Map`: the tables that a busy one outgrows would carry each finished call into the old generation. */
  readonly #open: Record<string, Exchange> = {};
  #lastId = 0;
  #connected?: Promise<void>;

  constructor(
    private readonly classification: MessageClassification,
    private readonly newServer: () => Server,
  ) {
    super({ classification });
  }

  async serve(exchange: Exchange): Promise<undefined> {
    await (this.#connected ??= this.newServer().connect(this));
    const id = ++this.#lastId;
    this.#open[id] = exchange;
    const { method, params } = exchange.body as JSONRPCRequest;
    const extra = { request: requestOf(exchange), classification: this.classification };
    this.onmessage?.({ jsonrpc: '2.0', id, method, params }, extra);
  }

  override async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if ('method' in message) return this.#open[options?.relatedRequestId ?? '']?.event(message, 'message');
    const exchange = this.#open[message.id ?? ''];
    delete this.#open[message.id ?? ''];
    // Of a handler's errors, only this one has a status of its own, and only since 2026.
    const lacks = 'error' in message && message.error.code === ProtocolErrorCode.MissingRequiredClientCapability;
    const status = lacks && this.classification.era === 'modern' ? 400 : 200;
    exchange?.finish({ ...message, id: (exchange.body as JSONRPCRequest).id }, status, 'message');
  }
}
