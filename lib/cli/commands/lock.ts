import { Option } from 'commander';
import { fetchCard } from '../../../containers/clients/a2a/card.js';
import { resolveEndpoint } from '../../../containers/clients/auth.js';
import { cardCheckOf, createFetch } from '../../../containers/clients/fetch.js';
import type { Peer } from '../../../containers/shared/contract.js';
import { PROTOCOLS } from '../../../containers/shared/protocols.js';
import { resolveVariables } from '../../../containers/shared/variables.js';
import { pinImage } from '../../build/base.js';
import { buildApp, fingerprintOf } from '../../build/index.js';
import { recordCheck } from '../../prepare/index.js';
import { loadProduct } from '../../product/load.js';
import { type IdentityRecord, type Lock, lockPath, readLock, writeLock } from '../../product/lock.js';
import { type Product, pulledImagesOf, upstreamOf } from '../../product/product.js';
import { traitsOf } from '../../product/source-kinds.js';
import { readVariables } from '../../runner/index.js';
import { HireableError } from '../../util/errors.js';
import { printProgress, printResult, type Subcommand } from '../print.js';

export default function (command: Subcommand) {
  command
    .argument('[folder]', "the product's folder", '.')
    .option('--url <url>', 'record what this running server offers')
    .addOption(new Option('--protocol <name>', 'the protocol at --url (default: the first)').choices(PROTOCOLS))
    .option('--env-file <file>', 'real values, for a server that cannot start or be reached without them')
    .option('--no-pin', 'keep the pinned digests and versions, and contact no registry')
    .option('--accept <owners>', 'accept a change to the peers that these addresses now own, separated by commas')
    .action(async (location, options) => {
      const product = loadProduct(location);
      const upstream = upstreamOf(product);
      const old = readLock(product);
      const pinPackages = async () => (await import('../../build/python/pin.js')).pinPackages(product);

      const images: Lock = {};
      for (const { name, lockKey } of pulledImagesOf(product))
        images[lockKey] = options.pin ? await pinImage(name, product.dir) : old[lockKey];
      const lock: Lock = {
        ...images,
        python: product.python && (options.pin ? await pinPackages() : old.python),
        card: upstream && (await readCard(product, upstream, options.envFile)),
        identities: product.identities ? await readIdentities(product, old, options) : old.identities,
        recorded: old.recorded,
      };
      // The check builds from the lock, so what is known by now is written first.
      writeLock(product, lock);
      if (traitsOf(product).bringsImage || options.url || (options.envFile && !upstream)) {
        const { recorded, findings } = await recordCheck(product, options);
        if (findings.length > 0) printProgress((await import('../../verify/index.js')).describeFindings(findings));
        lock.recorded = recorded;
      } else if (lock.recorded && lock.recorded.fingerprint !== fingerprintOf(product, await buildApp(product))) {
        lock.recorded = undefined;
      }
      writeLock(product, lock);
      printResult(options, { file: lockPath(product), ...lock }, (result) => describe(result, product));
    });
}

async function readCard(product: Product, upstream: Peer, envFile?: string): Promise<Lock['card']> {
  // For a secret, `deploy.env` holds only an ARN.
  const deployed = Object.entries(product.deploy.env ?? {}).filter(([name]) => !product.env[name]?.secret);
  const { values } = resolveVariables(product.env, {
    ...Object.fromEntries(deployed),
    ...readVariables(product, envFile),
  });
  try {
    const { url, auth, signedCard } = resolveEndpoint(upstream, values);
    const options = { auth, signal: AbortSignal.timeout(60_000) };
    if (!signedCard) return { from: upstream.url, document: await fetchCard(url, createFetch(options)) };
    const { fetchSignedCard } = await import('../../../containers/clients/a2a/signed-card.js');
    return { from: upstream.url, document: (await fetchSignedCard(url, cardCheckOf(signedCard, options))).served };
  } catch (cause) {
    throw new HireableError(`Cannot read the agent card of ${upstream.url}. ${(cause as Error).message}`, { cause });
  }
}

async function readIdentities(product: Product, old: Lock, options: { envFile?: string; accept?: string }) {
  const { checkIdentities } = await import('../../erc8004/check.js');
  const variables = (names: readonly string[]) => {
    const env = Object.fromEntries(names.map((name) => [name, { required: false }]));
    return readVariables({ ...product, env }, options.envFile);
  };
  return checkIdentities(product, old, { variables, accept: options.accept?.split(',') ?? [] });
}

function describeIdentity(peer: string, { identity, name, owner, reputation }: IdentityRecord): string[] {
  const scores = reputation?.map(({ tag, count, mean }) => `  Feedback "${tag}": mean ${mean} of ${count}`) ?? [];
  const silence = reputation?.length === 0 ? ['  Your reviewers have given no feedback.'] : [];
  return [`Verified the peer ${peer} as ${identity}`, `  Name: ${name}`, `  Owner: ${owner}`, ...scores, ...silence];
}

function describe(lock: Lock & { file: string }, { identities: peers = [] }: Product): string {
  const { file, base, node, image, python, card, identities = {}, recorded } = lock;
  const skills = recorded?.offering.skills.map(({ name }) => name);
  return [
    ...[base, node, image].map((pin) => pin && `Pinned ${pin.name} at ${pin.digest}`),
    python && `Pinned ${python.length} Python packages`,
    card && `Recorded the agent card of ${card.from}`,
    ...Object.entries(identities).flatMap(([peer, record]) =>
      peers.some(({ name }) => name === peer)
        ? describeIdentity(peer, record)
        : `Kept the last known owner of the peer ${peer}, which has no identity now`,
    ),
    skills && `Recorded skills: ${skills.join(', ') || 'none'}`,
    recorded?.from === 'url' && 'The image was not checked, as the record is of a server at a URL.',
    `Wrote ${file}. Commit it.`,
  ]
    .filter(Boolean)
    .join('\n');
}
