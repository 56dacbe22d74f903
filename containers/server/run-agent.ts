import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { openBilling } from '../billing/open.js';
import { SetupError, SkillError } from '../core/errors.js';
import { describeError, flushLog, logUnmasked } from '../core/log.js';
import type { Attempt } from '../runs/attempt.js';
import { Catalog } from '../runs/catalog.js';
import type { OpenPeer } from '../runs/context.js';
import { limitsOf } from '../runs/limits.js';
import { type Observer, Runs } from '../runs/runs.js';
import { Scope } from '../runs/scope.js';
import type { Bridge } from '../runs/skill.js';
import { openStore } from '../runs/stores/open.js';
import { CURRENT_CONTEXT, ENV, type JwtSettings, type Manifest } from '../shared/contract.js';
import { fieldsOf, parseJson } from '../shared/json.js';
import type { Offering } from '../shared/offering.js';
import { CONTRACTS, type Protocol } from '../shared/protocols.js';
import type { RunTracer } from '../tracing/tracer.js';
import { launch } from './launch.js';
import { type Authenticate, createAgentServer, type ProtocolModule, type Service } from './server.js';
import { catchStrayErrors } from './stray-errors.js';

/** What the bundler puts together. */
export interface App {
  readonly dir: string;
  readonly manifest: Manifest;
  readonly protocols: Partial<Record<Protocol, () => Promise<ProtocolModule>>>;
  readonly load: () => Bridge | Promise<Bridge>;
  /** Whether `load` starts another process, and leaves this one idle until that is ready. */
  readonly waitsForChild?: boolean;
}

/** How long replies that are under way may take to leave, once the work has ended. */
const LAST_REPLIES_MS = 1000;

/** Serves the protocol that `AGENT_PROTOCOL` names, or with `--describe` prints the offering. */
export function runAgent(app: App): void {
  const wanted = process.env[ENV.protocol] || app.manifest.protocols[0];
  const protocol = app.manifest.protocols.find((name) => name === wanted.toLowerCase());
  if (process.argv.includes('--describe')) return launch(app.manifest, () => describe(app));
  const [, , flag, file = ''] = process.argv;
  if (flag === '--check')
    return launch(app.manifest, async () => (await import('./check.js')).runCheck(await load(app, 'memory'), file));
  if (protocol && process.env[ENV.snapshot] === '1') {
    return void import('./standby.js').then(({ standBy }) => standBy(app.dir, CONTRACTS[protocol].port));
  }
  launch(app.manifest, async () => {
    const open = protocol && app.protocols[protocol];
    if (protocol && open) return serve(app, protocol, open);
    throw new SetupError(`${ENV.protocol} is "${wanted}", but this image serves ${app.manifest.protocols.join(', ')}.`);
  });
}

async function serve(app: App, protocol: Protocol, open: () => Promise<ProtocolModule>): Promise<void> {
  // The channel to the process that stands by is not for the seller's code, which might take it for a supervisor's.
  const report = process.env[ENV.snapshot] === 'restored' && process.send?.bind(process);
  if (report) process.send = undefined;
  const startedIn = process.cwd();
  const tracer = tracingIsOn() ? (await import('../tracing/index.js')).startTracing(app.manifest) : undefined;
  async function openWarm() {
    const opened = await open();
    if (app.waitsForChild) opened.warmUp?.();
    return opened;
  }
  // A bridge has started its child by the next turn, and the rest loads while that child does.
  const [service, [module, billing, authenticate]] = await Promise.all([
    load(app, process.env[ENV.store]),
    new Promise(setImmediate).then(() => Promise.all([openWarm(), openBilling(app.dir, startedIn), authenticator()])),
  ]);
  service.runs.billing = billing;
  service.runs.observers.push(logRun(protocol));
  if (tracer) service.runs.observers.push((run) => tracer.settled(run));
  const server = createAgentServer(protocol, module.view(service), service, authenticate, tracer);
  await once(report ? server.listen(0, '127.0.0.1') : server.listen(CONTRACTS[protocol].port, '0.0.0.0'), 'listening');
  if (report) report((server.address() as AddressInfo).port);

  catchStrayErrors();
  process.on('exit', flushLog);
  for (const signal of ['SIGTERM', 'SIGINT']) process.once(signal, () => void shutDown(server, service, tracer));
}

/** AgentCore gives every runtime AGENT_OBSERVABILITY_ENABLED and OTEL_TRACES_EXPORTER=otlp, so those turn nothing on. */
function tracingIsOn({ env } = process): boolean {
  if (env.OTEL_SDK_DISABLED?.toLowerCase() === 'true' || env.OTEL_TRACES_EXPORTER === 'none') return false;
  return Boolean(env[ENV.tracing] || env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || env.OTEL_EXPORTER_OTLP_ENDPOINT);
}

async function load({ dir, manifest, load }: App, storeSetting: string | undefined): Promise<Service> {
  const startedIn = process.cwd();
  process.chdir(dir);
  const agent = await load();
  const catalog = new Catalog(agent);
  const store = openStore(catalog.needs.store ? storeSetting : 'memory', startedIn);
  const runs = new Runs(catalog, limitsOf(agent.limits), peersOf(manifest), store, manifest.dimensions);
  if (catalog.needs.jwt) {
    runs.getToken = async (...request) => (await import('../identity/tokens.js')).getToken(...request);
    Reflect.set(globalThis, Symbol.for(CURRENT_CONTEXT), () => (Scope.current?.owner as Attempt | undefined)?.context);
  }
  return { manifest, agent, catalog, runs };
}

async function describe(app: App): Promise<void> {
  // Whatever the seller's code prints while it loads would spoil the JSON, and so would masking.
  Reflect.deleteProperty(process.stdout, 'write');
  const print = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);

  const service = await load(app, 'memory');
  const { name, description, version, protocols } = app.manifest;
  const { offered: skills, defaultSkill, needs } = service.catalog;
  const retentionSeconds = needs.store ? service.runs.limits.retentionSeconds : undefined;
  const offering: Offering = { name, description, version, protocols, skills, defaultSkill, retentionSeconds, needs };
  for (const open of Object.values(app.protocols)) Object.assign(offering, (await open()).describe?.(service));
  await service.agent.close?.();
  print(`${JSON.stringify(offering, null, 2)}\n`, () => process.exit(0));
}

function peersOf({ peers }: Manifest): OpenPeer {
  return (name, ctx) => {
    const peer = Object.hasOwn(peers, name) ? peers[name] : undefined;
    if (!peer) throw new SetupError('ctx.peer was given a name that is not under "peers" in the product file.');
    const opened = async () => (await import('../peers/peers.js')).openPeer(name, peer, ctx);
    return {
      skills: async () => (await opened()).skills(),
      call: async (...args) => (await opened()).call(...args),
    };
  };
}

async function authenticator(): Promise<Authenticate | undefined> {
  const setting = process.env[ENV.jwt];
  if (!setting) return undefined;
  if (!URL.canParse(String(fieldsOf(parseJson(setting)).discoveryUrl))) {
    throw new SetupError(`${ENV.jwt} must be JSON with a discoveryUrl, and may have an audience and clients.`);
  }
  const settings: JwtSettings = JSON.parse(setting);
  return (await import('./jwt.js')).authenticator(settings);
}

function logRun(protocol: Protocol): Observer {
  return (run, cause) => {
    if (!run.ended) return;
    const { skill, origin, createdAt } = run.start;
    const unexpected = run.error?.code === 'internal' && !(cause instanceof SkillError);
    logUnmasked(unexpected ? 'error' : 'info', 'run', {
      run: run.label,
      protocol,
      skill,
      status: run.status,
      code: run.error?.code,
      ms: run.updatedAt - createdAt,
      caller: origin.caller?.id,
      trace: origin.trace.traceparent,
      usage: run.usage,
      error: unexpected || fieldsOf(cause).cause ? describeError(cause) : undefined,
    });
  };
}

async function shutDown(server: Server, { runs, agent }: Service, tracer?: RunTracer): Promise<void> {
  await runs.drain();
  await new Promise((done) => {
    setImmediate(() => server.close(done));
    setInterval(() => server.closeIdleConnections(), 10);
    setTimeout(done, LAST_REPLIES_MS);
  });
  await agent.close?.();
  await tracer?.delivery.flush();
  process.exit(0);
}
