// Builds, checks and caches a product, for synth, the kit and the lock. Other folders import only this file.
// It loads neither the bundler nor the rules, so that an unchanged product costs a synth almost nothing.
import { spawnSync } from 'node:child_process';
import type { Offering } from '../../containers/shared/offering.js';
import { type BuiltApp, cachedApp } from '../build/built-app.js';
import { buildApp, fingerprintOf } from '../build/index.js';
import { assertIdentitiesLocked, type Lock, readLock } from '../product/lock.js';
import type { Product } from '../product/product.js';
import { traitsOf } from '../product/source-kinds.js';
import { memoized, recall } from '../util/cache.js';
import { HireableError, UsageError } from '../util/errors.js';
import { hashOf } from '../util/hash.js';
import { builtFile } from '../util/paths.js';
import type { Finding, VerifyOptions } from '../verify/index.js';

/** A product that passed the checks. */
export interface Prepared {
  /** Absent where the source brings its own image. */
  readonly app?: BuiltApp;
  readonly offering: Offering;
  /** Warnings only, since an error is thrown. */
  readonly findings: readonly Finding[];
  /** How many checks passed. */
  readonly passed: number;
  /** Whether nothing was started, and the offering is the one in `hireable.lock`. */
  readonly isRecorded: boolean;
}

/** Builds the product and checks it against the contracts. Throws a `HireableError` that lists any errors. */
export async function prepare(product: Product, whileBuilding?: () => unknown): Promise<Prepared> {
  assertIdentitiesLocked(product);
  const app = await buildApp(product, whileBuilding);
  const check = async () => ({ value: await verifyOrThrow({ product, app, depth: 'synth' }), paths: [], outputs: [] });
  return { ...(await memoized(keyOf(product, app), check)), app };
}

/** `prepare` for constructs, which cannot wait. Only a product that has changed needs a child process. */
export function prepareSync(product: Product): Prepared {
  assertIdentitiesLocked(product);
  const { bringsImage } = traitsOf(product);
  const app = bringsImage ? undefined : cachedApp(product);
  const checked = (app || bringsImage) && recall<Prepared>(keyOf(product, app));
  if (checked) return { ...checked, app };

  const { stdout, status, signal, error } = spawnSync(process.execPath, [builtFile('lib/prepare/child.js')], {
    input: JSON.stringify(product),
    stdio: ['pipe', 'pipe', 'inherit'],
    encoding: 'utf8',
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  if (status !== 0)
    throw new HireableError(
      `The build of ${product.name} failed with ${error?.message ?? signal ?? `code ${status}`}.`,
    );
  const reply: Prepared | Pick<HireableError, 'message' | 'exitCode'> = JSON.parse(stdout);
  if ('message' in reply) throw new (reply.exitCode === 2 ? UsageError : HireableError)(reply.message);
  return reply;
}

/** Checks a source where synth cannot, with an engine, a URL or real variables, and gives what `hireable.lock` keeps. */
export async function recordCheck(
  product: Product,
  { url, protocol = product.protocols[0], envFile }: Pick<VerifyOptions, 'url' | 'protocol' | 'envFile'> = {},
): Promise<{ recorded: NonNullable<Lock['recorded']> } & Pick<Prepared, 'findings'>> {
  const app = await buildApp(product);
  const fingerprint = fingerprintOf(product, app);
  const server = url ? { url, protocol } : {};
  const { offering, findings } = await verifyOrThrow({ product, app, envFile, ...server, depth: 'lock' });
  return { recorded: { fingerprint, from: url ? 'url' : 'source', offering }, findings };
}

/** Throws unless every error is waived. */
async function verifyOrThrow(options: VerifyOptions & { readonly product: Product }): Promise<Prepared> {
  const { verify, describeFindings } = await import('../verify/index.js');
  const { report, offering } = await verify(options);
  const { name } = options.product;
  const isRecorded = !report.passed.some(({ rule }) => rule === 'starts');
  if (report.ok && offering) return { offering, findings: report.findings, passed: report.passed.length, isRecorded };

  const unstarted = report.ok && report.notChecked.find(({ rule }) => rule === 'starts');
  if (unstarted) {
    throw new HireableError(
      `Cannot run ${name}: ${unstarted.reason}.\nStart the server yourself, and run \`hireable lock --url URL\`.`,
    );
  }
  // A missing program is a warning, but often the cause of an error.
  const shown = report.findings.filter(({ severity, rule }) => severity === 'error' || rule === 'image-programs');
  throw new HireableError(`${name} would not work on AgentCore.\n\n${describeFindings(shown)}`);
}

function keyOf(product: Product, app: BuiltApp | undefined): string {
  const { name, description, version, protocols, env, image, verify, deploy } = product;
  const { recorded } = readLock(product);
  const inputs = [
    app?.hash,
    image.notSecret,
    image.base,
    recorded,
    recorded && fingerprintOf(product, app),
    process.version,
  ];
  return hashOf(['check', ...inputs, name, description, version, protocols, env, verify, deploy.gateway]);
}
