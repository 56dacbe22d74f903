import {
  classifyInboundRequest,
  createMcpHandler,
  type JSONRPCRequest,
  PerRequestHTTPServerTransport,
  SUPPORTED_PROTOCOL_VERSIONS,
} from '@modelcontextprotocol/server';
import { newId } from '../../core/ids.js';
import type { Exchange } from '../../server/exchange.js';
import type { Service, View } from '../../server/server.js';
import { fieldsOf } from '../../shared/json.js';
import { rpcErrorOf } from '../../shared/json-rpc.js';
import { MCP_VERSIONS } from '../../shared/protocols.js';
import { SharedCalls } from './calls.js';
import { modesOf } from './elicitation.js';
import { Handshakes } from './handshakes.js';
import { Hold } from './hold.js';
import { serverFactory } from './server.js';
import { Sessions } from './sessions.js';
import { exchangeOf, reply, requestOf } from './web.js';

const [REVISION_2026] = MCP_VERSIONS;

export { preloadSchemas as warmUp } from '@modelcontextprotocol/server';

export function describe() {
  return { rewritesSchemas: true };
}

/** MCP over Streamable HTTP: 2026-07-28 and the 2025 versions on one endpoint. */
export function view(service: Service): View {
  const newServer = serverFactory(service);
  const sessions = new Sessions();
  const hold = new Hold();
  service.runs.observers.push((run) => run.mayBeRemembered && hold.expectCaller());
  const handshakes = new Handshakes(service, hold);
  const calls2025 = new SharedCalls({ era: 'legacy' }, newServer);
  const calls2026 = new SharedCalls({ era: 'modern', revision: REVISION_2026 }, () =>
    newServer({ only: REVISION_2026 }),
  );
  const handler = createMcpHandler(
    ({ requestInfo }) => {
      const { method } = fieldsOf(exchangeOf(requestInfo).body);
      return newServer({ withTasks: method !== 'tools/call' && method !== 'tools/list' });
    },
    { keepAliveMs: 0 },
  );

  /** Gives no response where the reply is written straight to the exchange. */
  async function serve2025(exchange: Exchange): Promise<Response | undefined> {
    const { body, origin } = exchange;
    const { id, method, params } = fieldsOf(body);
    // Two clients of one platform session count their requests alike, and its transport would cross their replies.
    const clashes = method !== undefined && sessions.tracks(origin, id);
    if (method === 'tools/call' && !clashes) sessions.track(exchange, id);
    if (method === 'notifications/cancelled') sessions.cancel(origin, fieldsOf(params).requestId);
    if (method === 'initialize') {
      // The id that the platform made is what routes the client back to this instance.
      const session = origin.session ?? newId();
      exchange.response.setHeader('mcp-session-id', session);
      sessions.forget(origin);
      const modes = modesOf(fieldsOf(params).capabilities);
      if (modes.length > 0) {
        handshakes.record({ ...origin, session }, fieldsOf(params).protocolVersion, modes);
        const transport = await sessions.open({ ...origin, session }, newServer());
        return transport.handleRequest(requestOf(exchange), { parsedBody: body });
      }
    }
    const namesSession = !clashes && exchange.header('mcp-session-id');
    if (namesSession && method === 'tools/call' && handshakes.mattersTo(fieldsOf(params).name)) {
      // A session replies with a stream, so a slow store must not begin the reply as JSON.
      exchange.keepAlive(true);
      await sessions.restore(exchange, () => handshakes.recall(origin), newServer);
    }
    const inSession = namesSession && sessions.find(origin);
    if (inSession) {
      handshakes.hold();
      return inSession.handleRequest(requestOf(exchange), { parsedBody: body });
    }
    if (method === 'tools/call' && id !== undefined) return calls2025.serve(exchange);

    // Unlike the handler's own way with these versions, this one opens a stream only when there is progress to send.
    const transport = new PerRequestHTTPServerTransport({ classification: { era: 'legacy' }, keepAliveMs: 0 });
    await newServer().connect(transport);
    const response = await transport.handleMessage(body as JSONRPCRequest, { request: requestOf(exchange) });
    // It gives an error the status that 2026-07-28 has for it. A 2025 client would take a 404 for a lost session.
    return response.status < 400 ? response : new Response(response.body, { headers: response.headers });
  }

  return {
    hold,
    async post(exchange) {
      hold.during(exchange);
      // Only progress turns a reply into a stream.
      exchange.keepAlive(wantsProgress(exchange.body));
      if (isCall2026(exchange)) return calls2026.serve(exchange);
      const response = await (is2025(exchange)
        ? serve2025(exchange)
        : handler.fetch(requestOf(exchange), { parsedBody: exchange.body }));
      if (response) await reply(exchange, response);
    },
    refuse: (exchange, failure, status) => exchange.finish(rpcErrorOf(exchange.body, failure), status),
  };
}

function wantsProgress(message: unknown): boolean {
  if (Array.isArray(message)) return message.some(wantsProgress);
  return fieldsOf(fieldsOf(fieldsOf(message).params)._meta).progressToken !== undefined;
}

/** Whether it is one sound tool call of 2026, with headers that say just what its body does. */
function isCall2026(exchange: Exchange): boolean {
  const { body } = exchange;
  const { id, method, params } = fieldsOf(body);
  const protocolVersionHeader = exchange.header('mcp-protocol-version');
  if (protocolVersionHeader !== REVISION_2026 || method !== 'tools/call' || id === undefined) return false;
  if (exchange.header('mcp-method') !== method || exchange.header('mcp-name') !== fieldsOf(params).name) return false;
  return classifyInboundRequest({ httpMethod: 'POST', protocolVersionHeader, body }).kind === 'modern';
}

/** Whether it is one sound message of a 2025 version. Batches, and whatever must be refused, are the handler's. */
function is2025(exchange: Exchange): boolean {
  const { body } = exchange;
  const protocolVersionHeader = exchange.header('mcp-protocol-version');
  if (Array.isArray(body) || (protocolVersionHeader && !SUPPORTED_PROTOCOL_VERSIONS.includes(protocolVersionHeader)))
    return false;
  return classifyInboundRequest({ httpMethod: 'POST', protocolVersionHeader, body }).kind === 'legacy';
}
