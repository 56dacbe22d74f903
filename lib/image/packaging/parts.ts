import { join } from 'node:path';
import type { ShippedPackage } from '../built-app.js';
import { publish, recall, remember, withScratch } from '../cache.js';
import { hashOf, hexOf } from '../digest.js';
import type { LayerFile } from '../image.js';
import { packLayer } from '../layer.js';
import { Arm64Packages } from './arm64.js';
import { copyFiles, type FileMap, type Listing, listFiles } from './files.js';
import { hoist } from './hoist.js';
import { describePackages } from './notices.js';
import { type Dependency, dependenciesOf, installedFolderOf, type Package, resolutionFiles } from './packages.js';
import { projectSkipper } from './project-files.js';

/** A layer that is cached apart from the app, since it changes less. */
export interface Part {
  readonly key: string;
  /** Its files, as this host runs them. */
  readonly dir: string;
  readonly layer: LayerFile;
  readonly packages: readonly ShippedPackage[];
}

/** Files that are not code: prompts, templates, data. */
export async function packData(files: FileMap): Promise<Part> {
  const key = hashOf(['data', [...files]]);
  const cached = recall<Part>(key);
  if (cached) return cached;
  const startedAt = Date.now();
  const part = await withScratch(async (scratch) => {
    const layer = await packLayer('files', copyFiles(files, join(scratch, 'tree')));
    return { key, dir: publish(join(scratch, 'tree'), 'trees', hexOf(layer.diffId)), layer, packages: [] };
  });
  remember(key, part, { paths: [...files.values()], outputs: [part.dir, part.layer.file] }, startedAt);
  return part;
}

/** The roots and all that they need, as installed: for this host in a folder, and for arm64 in a layer. */
export async function packInstalled(
  wanted: readonly Dependency[],
  production: readonly string[],
  projectDir: string,
): Promise<Part> {
  const roots = [...new Map(wanted.toReversed().map((root) => [root.name, root])).values()].sort((a, b) =>
    a.name < b.name ? -1 : 1,
  );
  const key = hashOf(['installed', process.arch, roots.map((root) => [root.name, root.package.dir]), production]);
  const cached = recall<Part>(key);
  if (cached) return cached;

  const startedAt = Date.now();
  const listings = new Map<string, Listing>();
  const filesOf = (owner: Package) => {
    if (!listings.has(owner.dir)) listings.set(owner.dir, listPackage(owner));
    return listings.get(owner.dir)?.files ?? [];
  };
  const installedFor = (owner: Package) => dependenciesOf(owner, production);
  const arm64 = new Arm64Packages(installedFor, filesOf, projectDir);
  const forHost = await hoist(roots, installedFor);
  const forImage = await hoist(await arm64.usable(roots), (owner) => arm64.dependenciesOf(owner));
  for (const owner of forImage.values()) await arm64.require(owner);

  const part = await withScratch(async (scratch) => {
    const hostFiles = filesAt(forHost, filesOf);
    const copies = copyFiles(hostFiles, join(scratch, 'tree'));
    const copyOf = new Map([...hostFiles].map(([path, file]) => [file, copies.get(path)]));
    const imageFiles = filesAt(forImage, (owner) => {
      const foreign = arm64.foreignFiles(owner);
      return filesOf(owner).filter((path) => !foreign.includes(path));
    });
    // The copies are packed, since pnpm's files are hard links, which a tar would record.
    const layer = await packLayer(
      'dependencies',
      new Map([...imageFiles].map(([path, file]) => [path, copyOf.get(file) ?? file])),
    );
    const hostTree = [layer.diffId, process.platform, process.arch, [...hostFiles.keys()]];
    const dir = publish(join(scratch, 'tree'), 'trees', hashOf(hostTree));
    return { key, dir, layer, packages: describePackages(forImage.values(), 'installed') };
  });
  const watched = [...listings].flatMap(([dir, { files, folders }]) => [
    ...folders,
    ...files.map((path) => join(dir, path)),
  ]);
  const origin = { paths: [...resolutionFiles([projectDir]), ...watched], outputs: [part.dir, part.layer.file] };
  remember(key, part, origin, startedAt);
  return part;
}

function filesAt(placed: ReadonlyMap<string, Package>, filesOf: (owner: Package) => readonly string[]): FileMap {
  return new Map(
    [...placed].flatMap(([place, owner]) =>
      filesOf(owner).map((path) => [`${place}/${path}`, join(owner.dir, path)] as const),
    ),
  );
}

/** A published package goes whole. A workspace is someone's working folder, with more in it than it would publish. */
function listPackage(owner: Package): Listing {
  const isWorkspace = installedFolderOf(join(owner.dir, 'package.json')) === undefined;
  return listFiles(
    owner.dir,
    isWorkspace ? projectSkipper(owner.dir, entryPointsOf(owner)) : (path) => path === 'node_modules/',
  );
}

function entryPointsOf({ dir, main, bin, exports }: Package): string[] {
  const paths = (value: unknown): string[] =>
    typeof value === 'string' ? [join(dir, value)] : Object.values(value ?? {}).flatMap(paths);
  return paths([main, bin, exports]);
}
