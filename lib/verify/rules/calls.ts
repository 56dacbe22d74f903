import { randomUUID } from 'node:crypto';
import { fieldsOf, parseJson } from '../../../containers/shared/json.js';
import { CONTRACTS, PROTOCOLS, type Protocol, protocolsWith } from '../../../containers/shared/protocols.js';
import { textOf } from '../json.js';
import { badCall } from '../probes/calls.js';
import { succeeded } from '../probes/mcp.js';
import { describeReply, mediaType, type ProbeReply } from '../probes/prober.js';
import type { ProbedServer } from '../probes/server.js';
import { byProtocol, devGuide, NotChecked, type Rule, type Violations } from '../rule.js';

const FOREIGN_HOST = 'runtime.hireable.invalid';
const LARGE_CALL_KB = 512;
/** Statuses that say that no handler was reached, whatever the body held. */
const UNREACHED = [301, 302, 303, 307, 308, 401, 403, 404, 405, 501, 502];

/** How BedrockAgentCoreApp, in TypeScript and in Python, refuses a body before the seller's code sees it. */
const SDK_REFUSAL = /"code":"FST_ERR_CTP_|^\{"error":"Invalid JSON","details":/;

const contract = devGuide('runtime-service-contract');

export const CALL_RULES: readonly Rule<ProbedServer>[] = [
  {
    id: 'endpoint',
    severity: 'error',
    holds: `The declared protocol is served at its path: ${byProtocol('path')}.`,
    otherwise: 'Calls get 404, 424 or 502.',
    fix: `Serve POST at exactly ${byProtocol('path')}, with no redirect or login. Strands' A2AServer needs serve_at_root=True. MCP must use Streamable HTTP, and A2A JSON-RPC. Or declare the protocol that the server speaks.`,
    link: contract,
    check: (server) => ENDPOINT_CHECKS[server.protocol](server, CONTRACTS[server.protocol].path),
  },
  {
    id: 'host-header',
    severity: 'error',
    holds: 'A Host other than localhost is accepted.',
    otherwise: 'Calls work on your machine, but get 403 or 421 on AgentCore Runtime.',
    fix: 'Turn off the localhost check: createMcpExpressApp({ host: \'0.0.0.0\' }) in TypeScript, FastMCP(host="0.0.0.0") in Python.',
    link: contract,
    needs: 'endpoint',
    async check(server) {
      const { probe, reply: usual } = await server.call();
      if (server.running.url.startsWith('https:')) throw new NotChecked('over HTTPS, a proxy may route by Host');
      const reply = await server.prober.send({ ...probe, headers: { ...probe.headers, host: FOREIGN_HOST } });
      return reply.status !== usual.status && `With Host: ${FOREIGN_HOST}, a call got ${describeReply(reply)}`;
    },
  },
  {
    id: 'content-headers',
    severity: 'warning',
    holds: '/invocations accepts a call that has no Accept or Content-Type.',
    otherwise: 'Both are optional in the invoke API. A caller that omits one gets 424.',
    fix: 'Read the body as JSON and answer in your usual form when those headers are absent.',
    link: devGuide('runtime-http-protocol-contract'),
    protocols: protocolsWith('optionalContentHeaders'),
    needs: 'endpoint',
    async check(server) {
      const { probe } = await server.call();
      const reply = await server.prober.send({ ...probe, headers: { accept: undefined, 'content-type': undefined } });
      return (
        [406, 415].includes(reply.status) && `Without Accept and Content-Type, a call got ${describeRefusal(reply)}`
      );
    },
  },
  {
    id: 'error-status',
    severity: 'warning',
    holds: "A caller's mistake is answered with status 200 and an error in the body.",
    otherwise: 'AgentCore turns any 4xx or 5xx into a 424 with no detail, so the caller never learns the cause.',
    fix: 'Answer bad input with 200 and a JSON error, or a RUN_ERROR event for AG-UI. In FastAPI, add an exception handler for RequestValidationError.',
    link: devGuide('runtime-http-protocol-contract'),
    protocols: protocolsWith('masksErrors'),
    needs: 'endpoint',
    async check(server) {
      for (const reply of [(await server.call()).reply, await server.prober.send(badCall(server.protocol))]) {
        if (reply.status === 0 || reply.status >= 400) return `A bad call got ${describeRefusal(reply)}`;
      }
      return undefined;
    },
  },
  {
    id: 'payload-size',
    severity: 'warning',
    holds: `A call of ${LARGE_CALL_KB} KB is accepted.`,
    otherwise: 'A long document gets a 424, although a gateway allows 6 MB and a runtime 100 MB.',
    fix: "Raise the body limit, as with express.json({ limit: '6mb' }).",
    link: devGuide('bedrock-agentcore-limits'),
    needs: 'endpoint',
    async check(server) {
      const { probe, reply: usual } = await server.call();
      const body = probe.body?.padEnd(LARGE_CALL_KB * 1024);
      const reply = await server.prober.send({ ...probe, body, mayHangUp: true });
      // A server that refuses a bad call unread may close while we are still sending.
      if (reply.status === 0 && usual.status !== 200) throw new NotChecked('the server closed the connection');
      return reply.status !== usual.status && `A call of ${LARGE_CALL_KB} KB got ${describeReply(reply)}`;
    },
  },
  {
    id: 'split-characters',
    severity: 'warning',
    holds: 'A character that arrives in two pieces is read whole.',
    otherwise: 'Text that is not ASCII is now and then garbled, most often in long calls.',
    fix: "Decode the body as UTF-8 once it is whole, or call request.setEncoding('utf8'). Do not add its chunks to a string.",
    link: contract,
    protocols: PROTOCOLS.filter((protocol) => !CONTRACTS[protocol].freeForm),
    needs: 'endpoint',
    async check(server) {
      const { probe } = await server.call();
      const call = fieldsOf(parseJson(probe.body ?? ''));
      // A reply repeats its request's id.
      const body = JSON.stringify({ ...call, ['id' in call ? 'id' : 'runId']: `€${randomUUID()}` });
      const reply = await server.prober.send({ ...probe, body, splitAt: body.indexOf('€') + 1, mayHangUp: true });
      return JSON.stringify(reply.json).includes('\ufffd') && `An id that starts with € got ${describeReply(reply)}`;
    },
  },
];

function describeRefusal(reply: ProbeReply): string {
  if (SDK_REFUSAL.test(reply.text))
    throw new NotChecked("the server's framework refuses a bad body before your code sees it");
  return describeReply(reply);
}

const ENDPOINT_CHECKS: Record<Protocol, (server: ProbedServer, path: string) => Promise<Violations>> = {
  async mcp(server, path) {
    const replies = [...(await server.handshakes()).values()].map(({ reply }) => reply);
    const last = replies.at(-1);
    return last && !replies.some(succeeded) && `initialize at POST ${path} got ${describeReply(last)}`;
  },
  async a2a(server, path) {
    const { reply } = await server.call();
    const isJsonRpc = reply.json.jsonrpc === '2.0' && (succeeded(reply) || 'code' in fieldsOf(reply.json.error));
    return !isJsonRpc && `A JSON-RPC request at POST ${path} got ${describeReply(reply)}`;
  },
  async agui(server, path) {
    const { reply } = await server.call();
    if ([400, 422, 500].includes(reply.status)) throw new NotChecked('the server refuses a run that has no message');
    const isRun = ['RUN_STARTED', 'RUN_ERROR'].includes(textOf(reply.json.type));
    const isStream = mediaType(reply) === 'text/event-stream';
    return !(isRun && isStream) && `A run at POST ${path} did not stream RUN_STARTED. It got ${describeReply(reply)}`;
  },
  async http(server, path) {
    const { reply } = await server.call();
    const refusal = UNREACHED.includes(reply.status) ? reply : await refusalBehindParser(server);
    return refusal && `POST ${path} got ${describeReply(refusal)}`;
  },
};

/**
 * A parser ahead of the routes, such as express.json(), refuses a bad body on any path, and passes on one with no type.
 * A handler may answer that with 404 too, so the route is missing only if a made-up path gets the same replies.
 */
async function refusalBehindParser(server: ProbedServer): Promise<ProbeReply | undefined> {
  const { probe, reply } = await server.call();
  if (reply.status < 400) return undefined;
  const untyped = { ...probe, headers: { 'content-type': undefined } };
  const refusal = await server.prober.send(untyped);
  if (![404, 405].includes(refusal.status)) return undefined;
  const path = `/${randomUUID()}`;
  if ((await server.prober.send({ ...probe, path })).status !== reply.status) return undefined;
  const elsewhere = await server.prober.send({ ...untyped, path });
  return elsewhere.text.replaceAll(path, probe.path) === refusal.text ? refusal : undefined;
}
