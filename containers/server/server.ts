import { createServer, type IncomingHttpHeaders, type Server } from 'node:http';
import { failureOf, SkillError } from '../core/errors.js';
import { log, logError, maskCallerToken } from '../core/log.js';
import type { Catalog } from '../runs/catalog.js';
import type { Origin } from '../runs/run-state.js';
import type { Runs } from '../runs/runs.js';
import type { Bridge, Caller } from '../runs/skill.js';
import { ENV, type Manifest, WORKLOAD_TOKEN_HEADERS } from '../shared/contract.js';
import type { Failure, Offering } from '../shared/offering.js';
import { CONTRACTS, PING_IDLE_HEADER, PING_PATH, type Protocol, SESSION_HEADER } from '../shared/protocols.js';
import type { RequestSpan, RunTracer } from '../tracing/tracer.js';
import { readBody } from './body.js';
import { Exchange } from './exchange.js';
import { InFlight } from './in-flight.js';

export interface Service {
  readonly manifest: Manifest;
  readonly agent: Bridge;
  readonly catalog: Catalog;
  readonly runs: Runs;
}

/** What a protocol would lose with the microVM, although no run is at work. */
export interface SessionHold {
  readonly hasRequests: boolean;
  readonly expectsCaller: boolean;
}

/** Translates between one protocol and runs. */
export interface View {
  readonly hold?: SessionHold;
  post(exchange: Exchange): Promise<void>;
  /** Words what went wrong with a request, before or during `post`. */
  refuse(exchange: Exchange, failure: Failure, status: number): void;
  /** Answers a request that is neither a call nor a ping, and says whether it did. */
  other?(exchange: Exchange, path: string): Promise<boolean>;
}

/** What the `index.ts` of each protocol's folder exports. */
export interface ProtocolModule {
  view(service: Service): View;
  /** Does now what the first call would have to. */
  warmUp?(): void;
  describe?(service: Service): Pick<Offering, 'card' | 'openApi' | 'rewritesSchemas'>;
}

export type Authenticate = (authorization: string | undefined) => Promise<Caller>;

const TRACE_HEADERS = ['traceparent', 'tracestate', 'x-amzn-trace-id'];
const CREDENTIAL_HEADER = /key|token|secret|pass|auth|credential|signature|session|jwt/;
const LOOPBACK = /^(https?:\/\/)?(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;

export function createAgentServer(
  protocol: Protocol,
  view: View,
  { runs, agent }: Service,
  authenticate?: Authenticate,
  tracer?: RunTracer,
): Server {
  const { path: callPath, sessionHeader } = CONTRACTS[protocol];
  const local = !['', 'logs'].includes(process.env[ENV.local] ?? '');
  const inFlight = new InFlight(runs.limits, runs);
  const listed = process.env[ENV.headers]?.toLowerCase().match(/[\w-]+/g) ?? undefined;

  async function route(exchange: Exchange): Promise<void> {
    const { method, url = '/', headers } = exchange.request;
    const path = url === callPath ? url : url.replace(/(?<=.)\/?(\?.*)?$/, '');
    // Otherwise any web page that the developer opens could call the skills.
    if (local && !(LOOPBACK.test(headers.host ?? '') && LOOPBACK.test(headers.origin ?? 'localhost'))) {
      return exchange.json({ error: { code: 'forbidden', message: 'Only this machine may call.' } }, 403);
    }
    if (method === 'POST' && path === callPath) {
      if (headers.authorization) maskCallerToken(headers.authorization);
      const trace = traceHeadersOf(headers);
      const session = (sessionHeader && exchange.header(sessionHeader)) || exchange.header(SESSION_HEADER);
      const shown = agent.takesHeaders ? (headers as Origin['headers']) : listed && listedHeadersOf(exchange, listed);
      exchange.origin = { session, trace, headers: shown };
      if (authenticate) {
        const workloadToken = WORKLOAD_TOKEN_HEADERS.map((name) => exchange.header(name)).find(Boolean);
        exchange.origin = { caller: await authenticate(headers.authorization), workloadToken, ...exchange.origin };
      }
      await readBody(exchange);
      return await (tracer ? spanOf(exchange, tracer).within(() => view.post(exchange)) : view.post(exchange));
    }
    if (path === PING_PATH) return answerPing(exchange, runs, await agent.isBusy?.(), view.hold, tracer);
    if (await view.other?.(exchange, path)) return;
    const error = { code: 'not_found', message: `This is a ${CONTRACTS[protocol].label} server. POST to ${callPath}.` };
    exchange.json({ error }, path === callPath ? 405 : 404, { allow: 'POST' });
  }

  /** It begins once the body is read, since MCP may name the parent there. */
  function spanOf(exchange: Exchange, tracer: RunTracer): RequestSpan {
    if (exchange.span) return exchange.span;
    const span = tracer.request(`POST ${callPath}`, exchange.origin, exchange.body);
    exchange.span = span;
    exchange.response.once('close', () => void span.end());
    // AgentCore may freeze the session as soon as the reply is whole, unless a run is still at work.
    if (!local) exchange.beforeEnd(async () => (runs.busy ? undefined : span.end()));
    return span;
  }

  // The platform's proxy keeps its connections, and would fail a call on one that we closed at the same moment.
  return createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const exchange = new Exchange(request, response, inFlight);
    route(exchange).catch((error) => {
      const failure = failureOf(error);
      const report = () =>
        error instanceof SkillError
          ? log('info', 'request refused', { protocol, code: failure.code })
          : logError('request failed', error, { protocol });
      if (tracer) spanOf(exchange, tracer).refuse(failure.code, report);
      else report();
      if (exchange.closed) return;
      if (failure.code === 'unauthenticated') response.setHeader('www-authenticate', 'Bearer');
      // The platform hides the body of any other status from the caller.
      view.refuse(exchange, failure, failure.code === 'unauthenticated' ? 401 : 200);
    });
  });
}

function listedHeadersOf(exchange: Exchange, names: readonly string[]): Record<string, string> {
  const headers: Record<string, string> = {};
  for (const name of names) {
    const value = exchange.header(name);
    if (value) headers[name] = value;
    if (value && CREDENTIAL_HEADER.test(name)) maskCallerToken(value);
  }
  return Object.freeze(headers);
}

/** These are sent on to peers. AgentCore adds the session's id to the baggage, and that id opens the session's runs. */
function traceHeadersOf(headers: IncomingHttpHeaders): Record<string, string> {
  const trace: Record<string, string> = {};
  for (const name of TRACE_HEADERS) if (headers[name]) trace[name] = String(headers[name]);
  const members = headers.baggage?.toString().split(',');
  const baggage = members?.filter((member) => !/^\s*session\.id\s*=/.test(member)).join();
  return baggage ? { ...trace, baggage } : trace;
}

function answerPing(exchange: Exchange, runs: Runs, isBusy = false, hold?: SessionHold, tracer?: RunTracer): void {
  // A run that is parked at a relayed question is active too.
  const isInUse = isBusy || runs.active.size > 0 || runs.busy || hold?.hasRequests || tracer?.delivery.busy;
  if (!isInUse && !hold?.expectsCaller) return exchange.json({ status: 'Healthy' });
  // A timestamp that moves while idle would keep the session alive, and one that stands still might end its work.
  const busy = { status: 'HealthyBusy', time_of_last_update: Math.floor(Date.now() / 1000) };
  exchange.json(busy, 200, isInUse ? {} : { [PING_IDLE_HEADER]: 'true' });
}
