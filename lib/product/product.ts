import { resolve } from 'node:path';
import type { Manifest, Peer } from '../../containers/shared/contract.js';
import type { Offering } from '../../containers/shared/offering.js';
import type { Protocol } from '../../containers/shared/protocols.js';
import type { VariableRule } from '../../containers/shared/variables.js';
import { UsageError } from '../util/errors.js';
import type { DeploySettings, GatewaySettings } from './deploy.js';
import type { PythonProject } from './python.js';
import type { ProductFile } from './schema.js';
import type { Dockerfile, Source } from './source.js';
import { type KindWith, traitsOf } from './source-kinds.js';

export interface Variable extends VariableRule {
  readonly description?: string;
  /** `arn`: the runtime is given a Secrets Manager ARN and may read it. `plain`: it is given the secret itself. */
  readonly secret?: 'arn' | 'plain';
  /** Who sets it, if not whoever deploys. */
  readonly from?: 'infrastructure';
}

/** A peer that has an ERC-8004 id. */
export interface PeerIdentity extends Peer, Readonly<Pick<ProductFile['peers'][string], 'reputation'>> {
  readonly name: string;
  readonly identity: string;
}

/** A validated product file with its defaults filled in. It is plain JSON, so it can be handed to a child process. */
export interface Product
  extends Readonly<Pick<ProductFile, 'models' | 'permissions' | 'image' | 'verify' | 'listing'>> {
  readonly file: string;
  readonly dir: string;
  readonly name: string;
  readonly description: string;
  readonly version: string;
  readonly source: Source;
  /** Present if the source is written in Python. */
  readonly python?: PythonProject;
  readonly protocols: readonly [Protocol, ...Protocol[]];
  readonly env: Readonly<Record<string, Variable>>;
  readonly peers: Readonly<Record<string, Peer>>;
  /** Apart from `peers`, as the running agent knows nothing of them. */
  readonly identities?: readonly PeerIdentity[];
  /** The absolute path of the module that adds CDK resources. */
  readonly infrastructure?: string;
  /** The stage whose overrides `deploy` includes, if any. */
  readonly stage?: string;
  readonly deploy: DeploySettings;
  /** The settings of each stage, with `deploy` beneath them. */
  readonly stages: Readonly<Record<string, DeploySettings>>;
  /** @internal Set by `dev --inspect` alone: the build is for a debugger, and holds its source map. */
  readonly isDebugged?: boolean;
}

/** Only what the running agent needs, so that editing the listing's text or a variable's description keeps the digest. */
export function manifestOf({ name, description, version, protocols, env, peers, listing }: Product): Manifest {
  const variables = Object.entries(env).map(([key, { required, secret, default: fallback, value }]) => [
    key,
    { required, secret: secret === 'arn', default: fallback, value },
  ]);
  const dimensions = listing.pricing.model === 'usage' ? Object.keys(listing.pricing.dimensions) : undefined;
  return { name, description, version, protocols, env: Object.fromEntries(variables), peers, dimensions };
}

/** Whether its image starts Python first, and Node only if it finds a secret. One that is required is always found. */
export function startsWithPython(
  product: Product,
): product is Product & { python: PythonProject; source: { kind: 'server' } } {
  const needsNode = Object.values(manifestOf(product).env).some(({ required, secret }) => required && secret);
  return Boolean(product.python) && traitsOf(product).servesContract && !needsNode;
}

/** The variables that the infrastructure module sets. */
export function infrastructureVariables({ env }: Product): [name: string, variable: Variable][] {
  return Object.entries(env).filter(([, { from }]) => from === 'infrastructure');
}

/** The protocol that a `--protocol` flag names. Throws unless the product serves it. */
export function servedProtocol({ name, protocols }: Product, wanted: string): Protocol {
  const protocol = protocols.find((served) => served === wanted);
  if (!protocol) throw new UsageError(`${name} does not serve ${wanted}. Its protocols are: ${protocols.join(', ')}.`);
  return protocol;
}

function bringsImage(source: Source): source is Extract<Source, { kind: KindWith<'bringsImage'> }> {
  return traitsOf({ source }).bringsImage;
}

/** The Dockerfile that builds the product's image, if one does. An image that is not named must come from one. */
export function dockerfileOf({ source }: Product): Dockerfile | undefined {
  return bringsImage(source) && !('uri' in source) ? source : undefined;
}

export interface StartImage {
  readonly name: string;
  readonly lockKey: 'base' | 'node' | 'image';
}

/** The image that a product starts from, and its key in the lock. A Dockerfile names its own. */
export function startImageOf({ source, image }: Product): StartImage | undefined {
  if (!bringsImage(source)) return { name: image.base, lockKey: 'base' };
  return 'uri' in source ? { name: source.uri, lockKey: 'image' } : undefined;
}

/** That image, and then `image.node`, which lies beneath it. */
export function pulledImagesOf(product: Product): StartImage[] {
  const [start, { node }] = [startImageOf(product), product.image];
  return start?.lockKey === 'base' && node ? [start, { name: node, lockKey: 'node' }] : start ? [start] : [];
}

/** The service that does the product's work, where its source is a URL. */
export function upstreamOf({ source }: Product): Peer | undefined {
  return 'url' in source
    ? { protocol: source.kind, url: source.url, auth: source.auth, signedCard: source.signedCard }
    : undefined;
}

/** Every agent that the product file has it call. */
export function calleesOf(product: Product): Peer[] {
  return [...Object.values(product.peers), upstreamOf(product) ?? []].flat();
}

/** Whether a call may ask its caller a question. */
export function mayAsk(product: Product | undefined, offering: Offering | undefined): boolean {
  const isDeclared = offering?.skills.some(
    ({ questions, providers }) => Object.keys({ ...questions, ...providers }).length > 0,
  );
  return Boolean(isDeclared || (product && traitsOf(product).relaysQuestions && !isStateless(product)));
}

/** Whether a caller's requests must all reach one microVM, because its state and open questions are there. */
export function keepsState(product: Product | undefined): boolean {
  return product !== undefined && traitsOf(product).keepsState && !isStateless(product);
}

/** Whether the seller declares that the source keeps nothing between calls, and asks no questions. */
export function isStateless({ source }: Product): boolean {
  return 'stateless' in source && source.stateless === true;
}

/** `deploy.gateway`, which may also be just true or false. */
export function gatewaySettingsOf({ deploy: { gateway } }: Product): GatewaySettings {
  return typeof gateway === 'object' ? gateway : {};
}

/** The absolute paths of the gateway's Cedar files. */
export function policyFilesOf(product: Product): string[] {
  return (gatewaySettingsOf(product).policies ?? []).map((file) => resolve(product.dir, file.replaceAll('\\', '/')));
}

export function enforcesPolicies(product: Product): boolean {
  const { policies, policyMode } = gatewaySettingsOf(product);
  return policies !== undefined && policyMode !== 'log';
}

/** Whether the runtimes refuse direct calls, which would get past the gateway's policies. */
export function isGatewayOnly(product: Product): boolean {
  return gatewaySettingsOf(product).only ?? enforcesPolicies(product);
}
