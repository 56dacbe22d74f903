import { type Server, WebStandardStreamableHTTPServerTransport } from '@modelcontextprotocol/server';
import type { Origin } from '../../runs/run-state.js';
import type { Exchange } from '../../server/exchange.js';
import { requestOf } from './web.js';

const MAX_SESSIONS = 1000;

/**
 * The little that the 2025 versions keep between requests. A call needs none of it, so an unknown session is served
 * like any other, and only cannot be asked questions unless it can be restored.
 */
export class Sessions {
  /** Those whose client can be asked. The one that has been idle longest comes first. */
  readonly #transports = new Map<string, WebStandardStreamableHTTPServerTransport>();
  /** No `Map`, for the reason that `SharedCalls` gives. */
  readonly #calls: Record<string, Exchange> = {};
  readonly #restoring = new Map<string, Promise<void>>();

  async open(origin: Origin, server: Server): Promise<WebStandardStreamableHTTPServerTransport> {
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: () => origin.session ?? '',
      keepAliveMs: 0,
    });
    await server.connect(transport);
    this.#transports.set(keyOf(origin), transport);
    for (const [key, idle] of this.#transports) {
      if (this.#transports.size <= MAX_SESSIONS) break;
      this.#transports.delete(key);
      await idle.close();
    }
    return transport;
  }

  /** Opens a session again that another microVM had, if `recall` gives what its client declared. */
  async restore(exchange: Exchange, recall: () => Promise<object | undefined>, newServer: () => Server): Promise<void> {
    const key = keyOf(exchange.origin);
    const replay = async () => {
      const declared = await recall();
      if (!declared) return;
      const params = { ...declared, clientInfo: { name: '', version: '' } };
      const parsedBody = { jsonrpc: '2.0', id: 'restore', method: 'initialize', params };
      const transport = await this.open(exchange.origin, newServer());
      const { body } = await transport.handleRequest(requestOf(exchange), { parsedBody });
      if (body instanceof ReadableStream) await body.pipeTo(new WritableStream());
    };
    if (!this.#transports.has(key) && !this.#restoring.has(key)) {
      this.#restoring.set(
        key,
        replay().finally(() => this.#restoring.delete(key)),
      );
    }
    await this.#restoring.get(key);
  }

  find(origin: Origin): WebStandardStreamableHTTPServerTransport | undefined {
    const key = keyOf(origin);
    const transport = this.#transports.get(key);
    if (transport && this.#transports.delete(key)) this.#transports.set(key, transport);
    return transport;
  }

  forget(origin: Origin): void {
    this.#transports.delete(keyOf(origin));
  }

  /** Lets `cancel` find a request until it is answered. Without a session, ids of different clients would collide. */
  track(exchange: Exchange, id: unknown): void {
    if (!exchange.origin.session) return;
    const key = keyOf(exchange.origin, id);
    this.#calls[key] = exchange;
    exchange.response.on('close', () => this.#calls[key] === exchange && delete this.#calls[key]);
  }

  tracks(origin: Origin, id: unknown): boolean {
    return keyOf(origin, id) in this.#calls;
  }

  /** Ending its stream cancels the run, and spares the client a response that it no longer expects. */
  cancel(origin: Origin, id: unknown): void {
    this.#calls[keyOf(origin, id)]?.hangUp();
  }
}

function keyOf({ caller, session }: Origin, id?: unknown): string {
  return JSON.stringify([caller?.id, session, id]);
}
