import { Readable } from 'node:stream';
import { EnvHttpProxyAgent, request } from 'undici';
import { HireableError } from '../errors.js';
import { TemporaryError } from './retry.js';

export interface Call {
  readonly method: 'GET' | 'HEAD' | 'POST' | 'PATCH' | 'PUT';
  readonly headers?: Readonly<Record<string, string>>;
  /** A function, for a stream that may have to be sent again. */
  readonly body?: string | Uint8Array | (() => AsyncIterable<Uint8Array>);
}

export interface Reply {
  readonly url: URL;
  readonly status: number;
  header(name: string): string | undefined;
  readonly body: AsyncIterable<Uint8Array>;
}

const TEMPORARY_CODES = /^(ECONNRESET|ECONNABORTED|EPIPE|ETIMEDOUT|EAI_AGAIN|UND_ERR_(SOCKET|RES_.*|.*TIMEOUT))$/;

let proxies: EnvHttpProxyAgent | undefined;

export function isLoopback(hostname: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** One exchange, through the proxy that the environment names. It follows no redirect. */
export async function exchange(url: URL, { method, headers, body }: Call): Promise<Reply> {
  const explain = (error: NodeJS.ErrnoException) => {
    if (error instanceof HireableError) return error;
    const message = `${method} to ${url.host} failed: ${error.message || error.code}`;
    return TEMPORARY_CODES.test(error.code ?? '') ? new TemporaryError(message) : new HireableError(message);
  };
  const response = await request(url, {
    method,
    headers: { 'user-agent': 'hireable', ...headers },
    body: typeof body === 'function' ? Readable.from(body(), { objectMode: false }) : body,
    dispatcher: isLoopback(url.hostname) ? undefined : (proxies ??= new EnvHttpProxyAgent()),
  }).catch((error) => Promise.reject(explain(error)));
  async function* chunks() {
    try {
      yield* response.body;
    } catch (error) {
      throw explain(error as Error);
    }
  }
  return { url, status: response.statusCode, header: (name) => response.headers[name]?.toString(), body: chunks() };
}

export async function readBody({ url, body }: Reply, limit: number): Promise<Buffer> {
  const chunks = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > limit) throw new HireableError(`${url.host} sent over ${limit} bytes where a short answer was due.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
