import { rmSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import type { Product } from '../../product/product.js';
import { UsageError } from '../../util/errors.js';
import { relativePosix } from '../../util/paths.js';
import { includedFiles } from '../include.js';
import type { PackedSource } from '../source.js';
import { bundleApp } from './bundle.js';
import { spellOutLoads } from './hidden-loads.js';
import { hoist } from './hoist.js';
import { assertNoIgnoredMatches, traceFiles } from './own-files.js';
import {
  type Dependency,
  dependenciesOf,
  findPackage,
  installedFolderOf,
  isOwn,
  productionDependencies,
  projectOf,
  readPackage,
} from './packages.js';
import { findPlugins } from './plugins.js';
import { relocation } from './relocate.js';
import { type HiddenLoads, mayUseOwnPlace } from './tracer/index.js';
import { EXTERNAL, shipAsInstalled } from './unbundleable.js';

export async function packAgent(product: Product, entry: string, outDir: string): Promise<PackedSource> {
  const project = projectOf(entry);
  const placeOf = (file: string) => relativePosix(product.dir, file).replaceAll('../', '_up/');
  const {
    inputs,
    parts,
    imports,
    builds,
    installed: unbundled,
  } = await bundleWhatCanBe(product, entry, outDir, placeOf);

  const modules = inputs.filter(isOwn);
  assertNoIgnoredMatches(product, entry, { modules, imports });
  const traced = await traceFiles({ modules, imports, entries: [entry], productDir: product.dir, cwd: product.dir });
  const ofScripts = traced.dependencies.map((each) => ({
    ...each,
    reason: 'a script of yours, such as a worker, imports it',
  }));
  const installed = [...unbundled, ...ofScripts];
  // A name that is computed, such as a database driver's, can only be one that the project depends on.
  const candidates = (installed.length + traced.loads.length > 0 ? productionDependencies(project) : []).filter(
    ({ name, package: { dir } }) => !isAmong(inputs, dir) && !installed.some((each) => each.name === name),
  );
  const included = includedFiles(product).map((path) => join(product.dir, path));
  const files = [...modules, ...traced.files, ...included];
  const plugins = await findPlugins(product, candidates, { installed, loads: traced.loads, files });
  return {
    inputs,
    parts,
    isBundled: true,
    builds,
    own: { ...traced, imported: [...modules, ...traced.scripts] },
    placeOf,
    installed: [...installed, ...plugins],
    unreached: candidates.map(({ name }) => name),
    project,
  };
}

/** Bundles the agent, and again for as long as that turns up code that would not work in the bundle. */
async function bundleWhatCanBe(product: Product, entry: string, outDir: string, placeOf: (file: string) => string) {
  const { external } = product.image;
  const installed = external.flatMap((name): Dependency[] => {
    const found = findPackage(name, dirname(entry));
    return found ? [{ name, package: found, reason: EXTERNAL }] : [];
  });
  const moved = new Map<string, string>();
  const hiding = new Map<string, HiddenLoads>();
  const disputed = new Set<string>();
  const learned = () => installed.length + moved.size + hiding.size + disputed.size;
  for (;;) {
    const known = learned();
    const found = new Map<string, string>();
    const plugins = [
      shipAsInstalled(installed, external, found, hiding, disputed),
      spellOutLoads(hiding),
      relocation(moved),
    ];
    const [outcome] = await Promise.allSettled([bundleApp(product, outDir, { plugins, installed })]);
    const inputs = outcome.status === 'fulfilled' ? outcome.value.inputs : [];

    const leaveOut = (dir: string, reason?: string) =>
      installed.some((each) => each.package.dir === dir) || installed.push({ ...withFreeName(dir, installed), reason });
    for (const dir of [...found.keys()].sort()) leaveOut(dir, found.get(dir));
    // A peer is shared on purpose. With one copy in the bundle and another beside it, registries and classes differ.
    for (const { dir, of } of await peersBelow(installed))
      if (installedFolderOf(dir + sep) && isAmong(inputs, dir)) leaveOut(dir, `it is a peer of ${of}`);
    for (const file of inputs.filter(isOwn).filter(mayUseOwnPlace)) moved.set(file, placeOf(file));
    if (learned() > known) {
      rmSync(outDir, { recursive: true, maxRetries: 3 });
      continue;
    }

    if (outcome.status === 'rejected') throw outcome.reason;
    const missing = external.find((name) => !installed.some((each) => each.name === name));
    if (missing)
      throw new UsageError(`image.external names ${missing}, which is not installed. Run \`npm install ${missing}\`.`);
    return { ...outcome.value, installed };
  }
}

async function peersBelow(roots: readonly Dependency[]) {
  const owners = [...(await hoist(roots, (owner) => dependenciesOf(owner, []))).values()];
  return owners.flatMap(({ dir, name: of, peerDependencies = {} }) =>
    Object.keys(peerDependencies)
      .flatMap((name) => findPackage(name, dir) ?? [])
      .map((peer) => ({ dir: peer.dir, of })),
  );
}

function isAmong(inputs: readonly string[], packageDir: string): boolean {
  return inputs.some((file) => file.startsWith(packageDir + sep));
}

/** Two versions of one package can both be needed by the bundle, which has a single `node_modules`. */
function withFreeName(dir: string, taken: readonly Dependency[]): Dependency {
  const found = readPackage(dir);
  let name = relativePosix(dir.replace(/(?<=node_modules)[\\/](@[^\\/]+[\\/])?[^\\/]+$/, ''), dir);
  while (taken.some((each) => each.name === name)) name += `-${found.version}`;
  return { name, package: found };
}
