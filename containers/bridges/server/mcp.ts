import { addAbortListener } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { exactMcpEvents, exactMcpMessage } from '../../clients/integers.js';
import { RequestBoundTransport } from '../../clients/mcp/transport.js';
import type { Fetch } from '../../clients/types.js';
import { fieldsOf, stringOf } from '../../shared/json.js';
import { CONTRACTS } from '../../shared/protocols.js';
import type { Dialect } from '../server.js';
import { type Link, Session } from '../stdio/session.js';
import { interrupted } from '../stdio/supervisor.js';
import type { Connection } from './child.js';
import { warmUp } from './warm-up.js';

export { discover } from '../mcp.js';

const { path, sessionHeader = '' } = CONTRACTS.mcp;

/** The SDK drops a request's own `Authorization`, so that passes through it under a name that no caller's header keeps. */
const CARRIED_TOKEN = 'mcp-authorization';

class ChildTransport extends RequestBoundTransport {
  override send(...[message, options]: Parameters<RequestBoundTransport['send']>) {
    return super.send(message, {
      ...options,
      headers: renamed(options?.headers ?? {}, 'authorization', CARRIED_TOKEN),
    });
  }
}

function renamed(headers: Readonly<Record<string, string>>, from: string, to: string): Record<string, string> {
  const { [from]: value, ...others } = headers;
  return value ? { ...others, [to]: value } : others;
}

export const attach: Dialect<Session>['attach'] = (next, signal, { stateless }) =>
  Session.start(async () => linkTo(await next(), !stateless), signal);

const GREETING = { capabilities: {}, serverInfo: { name: '', version: '' } };

void warmUp(
  ({ id, params }) =>
    id !== undefined && {
      jsonrpc: '2.0',
      id,
      result: { ...GREETING, protocolVersion: fieldsOf(params).protocolVersion },
    },
  (connection) => Session.start(() => linkTo(connection, false), connection.signal),
);

function linkTo(child: Connection, mayAsk: boolean): Link {
  const fetch: Fetch = async (url, { method, body, signal, ...init } = {}) => {
    const headers = renamed(Object.fromEntries(new Headers(init.headers)), CARRIED_TOKEN, 'authorization');
    const request = {
      method,
      path: new URL(url instanceof Request ? url.url : url).pathname,
      headers,
      signal: signal ?? undefined,
    };
    const response = await child
      .send(request, stringOf(body))
      .then(responseOf)
      .catch(() => Promise.reject(signal?.reason ?? interrupted()));
    // The server has dropped the session. The next call starts it anew, with another.
    if (response.status === 404 && method === 'POST' && headers[sessionHeader]) await child.close();
    return response;
  };
  const transport = new ChildTransport(new URL(path, child.origin), { fetch });
  addAbortListener(child.signal, () => void transport.close());
  const explain = (fault: string) => `The server ${fault}. With speaks: mcp, it must serve Streamable HTTP at ${path}.`;
  return { child, transport, mayAsk, explain };
}

async function responseOf(reply: IncomingMessage): Promise<Response> {
  const { statusCode: status, headersDistinct } = reply;
  const headers = Object.entries(headersDistinct).map(([name, values = []]) => [name, values.join(', ')]);
  if (status === 200 && /^text\/event-stream/i.test(reply.headers['content-type'] ?? ''))
    return new Response(exactMcpEvents(reply), { status, headers });
  const bytes = await buffer(reply);
  return new Response(bytes.length > 0 ? exactMcpMessage(bytes.toString()) : null, { status, headers });
}
