import { join } from 'node:path';
import { packLayer } from '../../oci/layer.js';
import type { Product } from '../../product/product.js';
import { traitsOf } from '../../product/source-kinds.js';
import { hashOf } from '../../util/hash.js';
import { isWithin, relativePosix } from '../../util/paths.js';
import { copyFiles, type FileMap, isSecret, listFiles } from '../files.js';
import { includedFiles } from '../include.js';
import { cachedPart, type Part } from '../part.js';
import { ANY, type LeftOut } from '../project-files.js';
import { settleFiles } from '../source.js';
import { Arm64Packages } from './arm64.js';
import { hoist } from './hoist.js';
import { describePackages } from './notices.js';
import { traceFiles } from './own-files.js';
import { type Dependency, dependenciesOf, installedFolderOf, isOwn, type Package } from './packages.js';
import { resolutionFiles } from './resolution.js';

/** These packages and all that they need, as installed: for this host in a folder, and for arm64 in a layer. */
export function packInstalled(
  wanted: readonly Dependency[],
  production: readonly string[],
  product: Product,
): Promise<Part> {
  const firstOfEachName = new Map(wanted.toReversed().map((root) => [root.name, root]));
  const roots = [...firstOfEachName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  const { dir: projectDir, image } = product;
  const rules = [...image.include, ...image.notSecret].length > 0 && [projectDir, image, includedFiles(product)];
  // A program that runs as it is may read any file of its packages.
  const readable = traitsOf(product).declaresSkills ? image.external : undefined;
  const key = hashOf([
    'installed',
    process.arch,
    roots.map((root) => [root.name, root.package.dir]),
    production,
    rules,
    readable,
  ]);
  return cachedPart(key, async (tree) => {
    const installedFor = (owner: Package) => dependenciesOf(owner, production);
    const forHost = await hoist(roots, installedFor);
    const listings = new Map<string, PackageFiles>();
    for (const owner of forHost.values()) {
      if (isWorkspace(owner) && !listings.has(owner.dir)) listings.set(owner.dir, await listWorkspace(owner, product));
    }
    const mayCompile = [...forHost.values()].some(({ name }) => name === 'typescript');
    const needsTypes = ({ name = '' }: Package) => mayCompile || !readable || readable.includes(name);
    const filesOf = (owner: Package) => {
      if (!listings.has(owner.dir)) listings.set(owner.dir, listPublished(owner, needsTypes(owner)));
      return listings.get(owner.dir)?.files ?? [];
    };
    const arm64 = new Arm64Packages(installedFor, filesOf, projectDir);
    const forImage = await hoist(await arm64.usable(roots), (owner) => arm64.dependenciesOf(owner));
    for (const owner of forImage.values()) await arm64.require(owner);

    const hostFiles = filesAt(forHost, filesOf);
    copyFiles(hostFiles, tree);
    const layer = await packLayer(
      'dependencies',
      filesAt(forImage, (owner) => arm64.filesOf(owner)),
    );
    const listed = [...listings.values()];
    return {
      layer,
      treeId: [layer.diffId, process.platform, process.arch, [...hostFiles.keys()]],
      packages: describePackages(forImage.values(), 'installed'),
      ownFiles: [...new Set(hostFiles.values())].filter(isOwn),
      leftOut: listed.flatMap(({ leftOut = [] }) => leftOut),
      warnings: [
        ...listed.flatMap(({ warnings = [] }) => warnings),
        ...[...forImage.values()].flatMap((owner) => arm64.warningsOf(owner)),
      ],
      paths: [...resolutionFiles([projectDir]), ...listed.flatMap(({ watched }) => watched), ...hostFiles.values()],
    };
  });
}

function filesAt(placed: ReadonlyMap<string, Package>, filesOf: (owner: Package) => readonly string[]): FileMap {
  return new Map(
    [...placed].flatMap(([place, owner]) =>
      filesOf(owner).map((path) => [`${place}/${path}`, join(owner.dir, path)] as const),
    ),
  );
}

interface PackageFiles {
  /** Relative to the package. */
  readonly files: readonly string[];
  readonly watched: readonly string[];
  readonly leftOut?: readonly LeftOut[];
  readonly warnings?: readonly string[];
}

function isWorkspace({ dir }: Package): boolean {
  return installedFolderOf(join(dir, 'package.json')) === undefined;
}

/**
 * It goes whole, but for source maps and types, which Node does not read and which are often half of it, and for keys:
 * they are no secret of the seller's, yet Marketplace's scan would find them.
 */
function listPublished({ dir }: Package, needsTypes: boolean): PackageFiles {
  const { files, folders } = listFiles(dir, (entry) => entry.path === 'node_modules/' || isSecret(dir, entry, true));
  const isUnread = (path: string) => /\.[cm]?[jt]s\.map$/.test(path) || (!needsTypes && /\.d\.[cm]?ts$/.test(path));
  return { files: files.filter((path) => !isUnread(path)), watched: folders };
}

/** It is someone's working folder, and goes by the rule for a server's. Any of its scripts may be imported. */
async function listWorkspace(owner: Package, product: Product): Promise<PackageFiles> {
  const { dir: home } = owner;
  const entries = [join(home, 'package.json'), ...entryPointsOf(owner)];
  const reads = ['js', 'cjs', 'mjs', 'node'].map((extension) => join(home, `${ANY}.${extension}`));
  const traced = await traceFiles({
    modules: [],
    imports: {},
    entries,
    home,
    reads,
    productDir: product.dir,
    cwd: product.dir,
  });
  const included = includedFiles(product).map((path) => join(product.dir, path));
  const files = [...traced.files, join(home, 'package.json'), ...included].filter((file) => isWithin(home, file));
  const settled = await settleFiles(product, { ...traced, files }, home);
  return { ...settled, files: settled.files.map((file) => relativePosix(home, file)).sort() };
}

function entryPointsOf({ dir, main, bin, exports }: Package): string[] {
  const paths = (value: unknown): string[] =>
    typeof value === 'string' ? [join(dir, value)] : Object.values(value ?? {}).flatMap(paths);
  return paths([main, bin, exports]).map((path) => path.replace(/[^\\/]*\*.*/, ''));
}
