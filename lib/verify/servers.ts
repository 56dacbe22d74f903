import { join } from 'node:path';
import { ENV } from '../../containers/shared/contract.js';
import type { Offering } from '../../containers/shared/offering.js';
import { type Protocol, protocolsWith } from '../../containers/shared/protocols.js';
import type { Variables } from '../../containers/shared/variables.js';
import type { BuiltApp } from '../build/built-app.js';
import { targetNameOf } from '../gateway/target.js';
import type { Product } from '../product/product.js';
import { traitsOf } from '../product/source-kinds.js';
import {
  BootError,
  describeApp,
  type Judge,
  type Runner,
  type RunningServer,
  runtimeVariables,
  watchPrograms,
  withoutSecrets,
} from '../runner/index.js';
import { withScratch } from '../util/cache.js';
import { SERVER_RULES } from './catalogue.js';
import { discover } from './offering.js';
import { loadSync } from './probes/client.js';
import { loadClient } from './probes/prober.js';
import { loadValidators } from './probes/schemas.js';
import { ProbedServer } from './probes/server.js';
import { type RuleOutcome, runRules, skip } from './rule.js';
import { checkExamples } from './rules/examples.js';
import { STARTS } from './rules/process.js';
import { isSlimBase, PROGRAMS } from './rules/programs.js';

/** No contract has this port, and it is never really bound. */
const DECOY_PORT = 18_321;

export interface ServerCheck {
  readonly runner: Runner;
  readonly protocols: readonly Protocol[];
  readonly product?: Product;
  /** The product's build, which can say what it serves. */
  readonly app?: BuiltApp;
  /** Whether `runner` starts processes on this machine, where they can be watched and made to trust a token of ours. */
  readonly isLocal?: boolean;
  /** Real values, in place of placeholders. */
  readonly variables?: Variables;
  /** Whether there are no real values, as at synth. */
  readonly hasPlaceholders?: boolean;
  /** How long each call of an example may take, and what runs its check. Without it, no skill is called. */
  readonly examples?: { readonly timeoutMs: number; readonly judge: Judge };
}

export interface CheckResult {
  readonly outcomes: readonly RuleOutcome[];
  /** Without the product file's examples. Absent if there is no product, or if a server did not start. */
  readonly offering?: Offering;
}

/** Starts a server for each protocol, side by side, checks each against its contract, and stops them all. */
export async function checkServers(check: ServerCheck): Promise<CheckResult> {
  const { product, app, isLocal } = check;
  const variables = runtimeVariables(product, check.variables);
  if (!product || !app || !isLocal) return startAndCheck(check, variables);
  return withScratch(async (scratch) => {
    const { base } = product.image;
    const programs = watchPrograms(scratch, isSlimBase(base) && !Object.hasOwn(product.verify.waive, PROGRAMS.id));
    const { offering, outcomes } = await startAndCheck(check, {
      ...variables,
      ...programs.variables,
      NODE_OPTIONS: `${programs.variables.NODE_OPTIONS} ${variables.NODE_OPTIONS ?? ''}`,
      // The processes share it, as microVMs share a table.
      [ENV.store]: `file:${join(scratch, 'runs')}`,
    });
    const ofPrograms = await runRules([PROGRAMS], { app, base, missing: programs.missing() });
    return { offering, outcomes: [...outcomes, ...ofPrograms] };
  });
}

async function startAndCheck(check: ServerCheck, variables: Variables): Promise<CheckResult> {
  const launches: Promise<RunningServer>[] = [];
  const runner: Runner = (protocol, further) => {
    const launch = check.runner(protocol, { ...variables, ...further });
    launches.push(launch);
    return launch;
  };
  try {
    const { outcomes, offering } = await checkAll({ ...check, runner, variables });
    const masked = <Json>(json: Json) => withoutSecrets(json, check.product, check.variables);
    return {
      offering: masked(offering),
      outcomes: outcomes.map((outcome) => ({ ...outcome, message: masked(outcome.message) })),
    };
  } finally {
    await Promise.allSettled(launches.map(async (launch) => (await launch).stop()));
  }
}

async function checkAll(check: ServerCheck): Promise<CheckResult> {
  const { runner, protocols, product, app, variables = {}, examples } = check;
  const checking = protocols.map((protocol) => checkOne(check, protocol));
  // The libraries load while the servers start.
  void loadClient();
  if (protocolsWith('listsTools', protocols).length > 0) void Promise.all([loadSync(), loadValidators()]);
  const describing =
    app && product && !traitsOf(product).servesContract && describeApp(app.dir, variables).catch(bootFailureOf);
  // After a failure the others may still start a server, which must be stopped too.
  const [results, described] = await Promise.all([Promise.all(checking), describing]).finally(() =>
    Promise.allSettled(checking),
  );
  const outcomes = results.flatMap((one) => one.outcomes);
  const servers = results.flatMap(({ server }) => server ?? []);
  if (!product || hasFailed(outcomes, STARTS.id)) return { outcomes };
  if (typeof described === 'string') return { outcomes: [...outcomes, ...(await runRules([STARTS], described))] };

  const offering = described || (await discover(product, servers));
  if (!examples) return { offering, outcomes };
  const settings = { product, offering, ...examples, runner, isLocal: check.isLocal };
  return { offering, outcomes: [...outcomes, ...(await checkExamples(servers, settings))] };
}

/** Gives the server too, if it turned out to take calls. */
async function checkOne(check: ServerCheck, protocol: Protocol): Promise<CheckResult & { server?: ProbedServer }> {
  const running = await startWithDecoyPort(check, protocol).catch(bootFailureOf);
  const hasStarted = typeof running !== 'string';
  const starts = await runRules([STARTS], hasStarted ? undefined : running, protocol);
  if (!hasStarted) return { outcomes: [...starts, ...skip(SERVER_RULES, 'the server did not start', protocol)] };
  // With no product to name the target, a tool must at least fit behind the shortest name there is.
  const targetName = check.product ? targetNameOf(check.product, protocol) : 't';
  const server = new ProbedServer(protocol, running, targetName, check.hasPlaceholders);
  const outcomes = [...starts, ...(await runRules(SERVER_RULES, server, protocol))];
  return { outcomes, server: hasFailed(outcomes, 'endpoint') || server.prober.failure ? undefined : server };
}

/** One value of `PORT` cannot suit several protocols, so a server that has several must ignore it. */
async function startWithDecoyPort(
  { runner, product, variables }: ServerCheck,
  protocol: Protocol,
): Promise<ProbedServer['running']> {
  if (!product || product.protocols.length === 1 || variables?.PORT !== undefined) return runner(protocol, {});
  const running = await runner(protocol, { PORT: String(DECOY_PORT) });
  const followsPort = running.launch?.listeners?.some(({ port }) => port === DECOY_PORT);
  return followsPort ? { ...(await runner(protocol, {})), followsPort } : running;
}

function hasFailed(outcomes: readonly RuleOutcome[], id: string): boolean {
  return outcomes.some(({ rule, status }) => rule.id === id && status === 'failed');
}

function bootFailureOf(error: unknown): string {
  if (error instanceof BootError) return error.message;
  throw error;
}
