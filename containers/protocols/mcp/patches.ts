// What the MCP SDK gets in place of three things that are slow to load. The bundler puts in the first two,
// and also leaves out the SDK's unused schemas (lib/build/runtime/pure-schemas.ts).
import type { jsonSchemaValidator } from '@modelcontextprotocol/server';
import type { Exchange } from '../../server/exchange.js';

/** In place of ajv. The SDK validates only elicited answers with it, and the run does that with the skill's own schema. */
export class DefaultJsonSchemaValidator implements jsonSchemaValidator {
  getValidator(): never {
    throw new Error('Answers are validated by the run.');
  }
}

type Init = { readonly status?: number; readonly headers?: Record<string, string> | Map<string, string> };

/** As much of the global as the SDK uses. Node's loads all of `fetch`, and makes a stream even of a string. */
export class Response {
  readonly status: number;
  readonly headers: Map<string, string>;

  constructor(
    readonly body: string | ReadableStream<Uint8Array> | null,
    { status = 200, headers = {} }: Init = {},
  ) {
    const entries = headers instanceof Map ? [...headers] : Object.entries(headers);
    this.status = status;
    this.headers = new Map(entries.map(([name, value]) => [name.toLowerCase(), value]));
  }

  static json(value: unknown, init?: Init): Response {
    const response = new Response(JSON.stringify(value), init);
    response.headers.set('content-type', 'application/json');
    return response;
  }
}

/** The body has been parsed, and the platform has checked what the caller accepts, so neither can be at fault. */
const ASSUMED = new Map([
  ['content-type', 'application/json'],
  ['accept', 'application/json, text/event-stream'],
]);

/** As much of a `Request` as the SDK reads when it is handed the parsed body. */
export class ExchangeRequest {
  readonly method = 'POST';
  readonly headers = { get: (name: string) => ASSUMED.get(name) ?? this.exchange.header(name.toLowerCase()) ?? null };

  constructor(readonly exchange: Exchange) {}
}
