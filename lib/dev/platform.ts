import { AsyncLocalStorage } from 'node:async_hooks';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onExit } from 'signal-exit';
import { WORKLOAD_TOKEN_HEADERS } from '../../containers/shared/contract.js';
import { protocolsWith } from '../../containers/shared/protocols.js';
import { resolveVariables, type Variables } from '../../containers/shared/variables.js';
import { type Policy, readPolicies } from '../gateway/policy/files.js';
import { mcpSettingsFor } from '../gateway/sessions.js';
import { gatewaySettingsOf, isGatewayOnly, keepsState, type Product, policyFilesOf } from '../product/product.js';
import { traitsOf } from '../product/source-kinds.js';
import { type Issuer, readVariables, startIssuer } from '../runner/index.js';
import { UsageError } from '../util/errors.js';
import { hashOf } from '../util/hash.js';
import type { Directory } from './directory.js';
import { createEndpoints, type LocalBuild, type LocalEndpoint, type PlatformContext } from './endpoints.js';
import { LocalGateway } from './gateway.js';
import { awsError } from './http.js';
import { buildLauncher } from './launcher.js';
import type { McpSettings } from './mcp/catalog.js';
import { LocalPolicies } from './policies.js';
import { runtimeIdIn } from './runtime.js';
import { type Listening, listen } from './server.js';
import { DEFAULT_USER, type LocalUser, userOf } from './users.js';
import { LocalVault, VAULT_PATH } from './vault.js';
import { withheldNote } from './withheld.js';

export interface PlatformOptions extends Pick<PlatformContext, 'onLog'> {
  readonly port: number;
  readonly envFile?: string;
  /** Whether a debugger may attach: to the first runtime on `inspectPort`, and to each further one on the next port. */
  readonly inspect?: boolean;
  readonly inspectPort?: number;
  /** How long one product's start may keep requests waiting. */
  readonly maxHoldMs?: number;
}

export interface Served extends LocalBuild {
  readonly endpoints: readonly LocalEndpoint[];
  readonly fingerprint: string;
  readonly policies: readonly Policy[];
}

/** An agent that calls the gateway as it starts would otherwise wait for itself, past its 30 seconds to start. */
const MAX_HOLD_MS = 20_000;

/** The runtimes of any number of products and one gateway in front of them, on one loopback port. */
export class LocalPlatform {
  static async start(options: PlatformOptions): Promise<LocalPlatform> {
    const server = await listen((request) => platform.fetch(request), options.port);
    const platform: LocalPlatform = new LocalPlatform(server, options);
    return platform;
  }

  /** By product file. */
  readonly served = new Map<string, Served>();
  private readonly gateway = new LocalGateway({
    send: (request) => this.invoke(request),
    authorizerFor: (name) => {
      const owner = [...this.served.values()].find(({ endpoints }) => endpoints.some((one) => one.targetName === name));
      return owner && this.policies.get(owner.product.file)?.authorizerFor(name, this.senderTo(owner));
    },
    mcp: () => mcpSettingsOf([...this.served.values()].map(({ product }) => product)),
  });
  /** By product file. Each product's apply to its own targets, as each has a gateway of its own on AWS. */
  private readonly policies = new Map<string, LocalPolicies>();
  /** By product file, so that a reload does not say the same again. */
  private readonly notes = new Map<string, string | undefined>();
  private readonly scratch = mkdtempSync(join(tmpdir(), 'hireable-dev-'));
  private readonly inspected: string[] = [];
  private issuer?: Promise<Issuer>;
  private readonly vault: LocalVault;
  /** Who sent the request at hand. The gateway forwards no header that says so. */
  private readonly sender = new AsyncLocalStorage<LocalUser>();
  /** Requests wait until this is called, so that an early client does not get an empty list of tools. */
  open!: () => void;
  private readonly opened = new Promise<void>((resolve) => (this.open = resolve));
  private overdue?: NodeJS.Timeout;

  private constructor(
    private readonly server: Listening,
    private readonly options: PlatformOptions,
  ) {
    this.vault = new LocalVault(server.url, options.envFile);
    onExit(() => rmSync(this.scratch, { recursive: true, force: true, maxRetries: 3 }), { alwaysLast: true });
  }

  get url(): string {
    return this.server.url;
  }

  /**
   * Builds the product and serves it in place of its last build, which stays if the new one does not start.
   * Says whether anything had changed.
   */
  async serve(loaded: Product): Promise<boolean> {
    const { envFile, onLog, inspect, maxHoldMs = MAX_HOLD_MS } = this.options;
    const product = inspect ? { ...loaded, isDebugged: this.canInspect(loaded) } : loaded;
    const before = this.served.get(product.file);
    if (!before) clearTimeout(this.overdue);
    const variables = loadVariables(product, envFile);
    const note = withheldNote(product, envFile);
    if (note && note !== this.notes.get(product.file)) onLog(product.name, note);
    this.notes.set(product.file, note);
    const policies = readPolicies(policyFilesOf(product));
    const launcher = await buildLauncher(product);
    const fingerprint = hashOf([launcher.hash, product, variables, policies]);
    if (fingerprint === before?.fingerprint) return false;

    // A container may take minutes to build, and cannot reach this port.
    if (!before && !traitsOf(product).bringsImage) this.overdue = setTimeout(this.open, maxHoldMs).unref();
    const offering = await launcher.check(variables);
    const takesJwt = offering && (offering.needs.jwt || typeof product.deploy.auth === 'object');
    const issuer = takesJwt ? await (this.issuer ??= startIssuer()) : undefined;
    const build = { product, launcher, variables, offering, issuer };
    const inspectPortOf = (runtimeId: string) => this.inspectPortOf(runtimeId);
    const endpoints = createEndpoints(build, { origin: this.url, scratch: this.scratch, onLog, inspectPortOf });
    this.assertNoNameClash(product, endpoints);

    const built = { ...build, endpoints, fingerprint, policies };
    await this.replace(before, built).catch(async (error: unknown) => {
      if (before) await this.replace(built, before);
      throw error;
    });
    return true;
  }

  async close(): Promise<void> {
    const endpoints = [...this.served.values()].flatMap((served) => served.endpoints);
    await Promise.all([this.server.close(), ...endpoints.map(({ runtime }) => runtime.close())]);
    (await this.issuer)?.close();
  }

  private async replace(old: Served | undefined, next: Served): Promise<void> {
    // The next build's debugger needs the same port.
    if (old?.product.isDebugged) await Promise.all(old.endpoints.map(({ runtime }) => runtime.close()));
    this.served.set(next.product.file, next);
    for (const { runtime, targetName } of old?.endpoints ?? []) {
      void runtime.close();
      if (!next.endpoints.some((endpoint) => endpoint.targetName === targetName)) this.gateway.removeTarget(targetName);
    }
    await Promise.all(next.endpoints.map(({ runtime }) => runtime.startShared()));
    await Promise.all(next.endpoints.map(({ target }) => this.gateway.putTarget(target)));
    this.applyPolicies(next);
  }

  /** An existing server's tools are known only once the gateway has listed them. */
  private applyPolicies({ product, policies, endpoints }: Served): void {
    if (policies.length === 0) return void this.policies.delete(product.file);
    const targets = this.gateway.policyTargets().filter(({ name }) => endpoints.some((one) => one.targetName === name));
    const log = (line: string) => this.options.onLog(`${product.name}/policy`, line);
    this.policies.set(product.file, new LocalPolicies(product, policies, targets, log));
  }

  private senderTo({ offering }: Served): Required<LocalUser> {
    const all = offering?.skills.flatMap((skill) => skill.scopes ?? []) ?? [];
    const { user = DEFAULT_USER, scopes = all } = this.sender.getStore() ?? {};
    return { user, scopes };
  }

  private canInspect(product: Product): boolean {
    const { bringsImage, declaresSkills, servesContract } = traitsOf(product);
    if (!bringsImage && !product.python && (declaresSkills || servesContract)) return true;
    const kind = product.python
      ? 'Python'
      : `${product.source.kind}${'speaks' in product.source ? ' with speaks' : ''}`;
    this.options.onLog(product.name, `A debugger attaches to agent and server sources, not to ${kind}.`);
    return false;
  }

  /** A runtime keeps its port across reloads. */
  private inspectPortOf(runtimeId: string): number {
    const { inspectPort = 0 } = this.options;
    if (!this.inspected.includes(runtimeId)) this.inspected.push(runtimeId);
    return inspectPort && inspectPort + this.inspected.indexOf(runtimeId);
  }

  private assertNoNameClash({ file }: Product, endpoints: readonly LocalEndpoint[]): void {
    const namesOf = (list: typeof endpoints) => list.flatMap(({ runtimeId, targetName }) => [runtimeId, targetName]);
    const names = new Set(namesOf(endpoints));
    for (const [otherFile, other] of this.served) {
      if (otherFile === file || !namesOf(other.endpoints).some((name) => names.has(name))) continue;
      throw new UsageError(`${file} and ${otherFile} have the same name or deploy.gateway.targetName. Change one.`);
    }
  }

  private async fetch(request: Request): Promise<Response> {
    await this.opened;
    const { pathname } = new URL(request.url);
    if (pathname === '/') return Response.json(this.directory());
    if (pathname.startsWith(VAULT_PATH)) return this.vault.fetch(request);
    const route = () =>
      runtimeIdIn(request.url) ? this.invoke(request, { isDirect: true }) : this.gateway.fetch(request);
    return this.sender.run(userOf(request), route);
  }

  directory(): Directory {
    const products = [...this.served.values()].map(({ product, endpoints }) => {
      const urls = endpoints.map(({ protocol, url, gatewayUrl, targetName }) => [
        protocol,
        { url, gatewayUrl, targetName },
      ]);
      return [product.name, Object.fromEntries(urls)];
    });
    return { url: this.url, products: Object.fromEntries(products) };
  }

  private async invoke(request: Request, { isDirect = false } = {}): Promise<Response> {
    const runtimeId = runtimeIdIn(request.url);
    for (const served of this.served.values()) {
      const { product, endpoints, issuer } = served;
      const endpoint = endpoints.find((candidate) => candidate.runtimeId === runtimeId);
      if (!endpoint) continue;
      if (isDirect && served.policies.length > 0 && isGatewayOnly(product)) {
        const why = `${product.name} has policies, so it takes calls only through the gateway: ${endpoint.gatewayUrl}`;
        return awsError(403, 'AccessDeniedException', why);
      }
      const { user, scopes } = this.senderTo(served);
      if (issuer) {
        request.headers.set('authorization', `Bearer ${await issuer.token(scopes, user)}`);
        request.headers.set(WORKLOAD_TOKEN_HEADERS[1], this.vault.workloadToken(product, endpoint.runtimeId, user));
      }
      return endpoint.runtime.fetch(request);
    }
    return awsError(404, 'ResourceNotFoundException', `No runtime is named ${runtimeId}. GET / lists them.`);
  }
}

/** The settings of the one gateway that would serve all these products. An existing one is taken to page, as is the default. */
function mcpSettingsOf(all: readonly Product[]): McpSettings {
  const products = all.filter(({ protocols }) => protocolsWith('listsTools', protocols).length > 0);
  const settings = products.map(gatewaySettingsOf);
  const hasSessions = settings.some(({ sessions }) => sessions !== false);
  return {
    ...mcpSettingsFor(products.some(keepsState) ? 'required' : hasSessions),
    searchType: 'SEMANTIC',
    disableMcpListToolsPagination: !settings.some(({ existing }) => existing?.mcp),
  };
}

/** The developer's values, with the defaults and fixed values that a stack would add. */
function loadVariables(product: Product, envFile?: string): Variables {
  const given = readVariables(product, envFile);
  const { values, missing } = resolveVariables(product.env, given);
  if (missing.length === 0) return { ...given, ...values };
  const file = envFile ?? join(product.dir, '.env');
  const hint = missing.some((name) => product.env[name]?.from)
    ? " Deploy the stack, and read infrastructure's values from its outputs."
    : '';
  throw new UsageError(`${product.name} needs ${missing.join(', ')}. Set each in ${file}, or in the shell.${hint}`);
}
