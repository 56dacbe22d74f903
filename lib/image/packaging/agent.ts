import { rmSync } from 'node:fs';
import { dirname, sep } from 'node:path';
import { UsageError } from '../../errors.js';
import type { Product } from '../../product/product.js';
import { bundleApp } from '../bundle.js';
import { CODE, relativePosix, TYPESCRIPT } from './files.js';
import { isOwn, namedFiles } from './own-files.js';
import { type Dependency, findPackage, productionDependencies, projectOf, readPackage } from './packages.js';
import { relocation } from './relocate.js';
import type { PackedSource } from './source.js';
import { traceProgram } from './trace.js';
import { loadsByName, looksBesideItself, shipAsInstalled } from './unbundleable.js';

/** Bundles an agent, and again without whatever turns out not to work in a bundle. */
export async function packAgent(product: Product, entry: string, outDir: string): Promise<PackedSource> {
  const { external } = product.image;
  const project = projectOf(entry);
  const placeOf = (file: string) => relativePosix(product.dir, file).replaceAll('../', '_up/');
  const installed: Dependency[] = [];
  const install = (dependency: Dependency) => {
    if (!installed.some(({ name }) => name === dependency.name)) installed.push(dependency);
  };
  for (const name of external) {
    const found = findPackage(name, dirname(entry));
    if (found) install({ name, package: found });
  }

  const moved = new Map<string, string>();
  let inputs: readonly string[] | undefined;
  while (!inputs) {
    const found = new Set<string>();
    const plugins = [shipAsInstalled(installed, external, found), relocation(moved)];
    const [outcome] = await Promise.allSettled([bundleApp(product, outDir, { plugins })]);
    const bundled = outcome.status === 'fulfilled' ? outcome.value.inputs : [];
    const newPackages = [...found].filter((dir) => !installed.some((each) => each.package.dir === dir));
    const newModules = bundled.filter((file) => isOwn(file) && !moved.has(file) && looksBesideItself(file));
    if (newPackages.length + newModules.length === 0) {
      if (outcome.status === 'rejected') throw outcome.reason;
      inputs = bundled;
    } else {
      for (const dir of newPackages.sort()) installed.push(withFreeName(dir, installed));
      for (const file of newModules) moved.set(file, placeOf(file));
      rmSync(outDir, { recursive: true });
    }
  }
  const missing = external.find((name) => !installed.some((each) => each.name === name));
  if (missing)
    throw new UsageError(`image.external names ${missing}, which is not installed. Run \`npm install ${missing}\`.`);

  const modules = inputs.filter(isOwn);
  const own = namedFiles(modules, product.dir);
  const scripts = own.flatMap(({ files }) => files).filter((file) => CODE.test(file) && !TYPESCRIPT.test(file));
  const traces = await Promise.allSettled(scripts.map(traceProgram));
  const workers = traces.flatMap((trace) => (trace.status === 'fulfilled' ? [trace.value] : []));
  for (const dependency of workers.flatMap((worker) => worker.dependencies)) install(dependency);
  const workerModules = workers.flatMap((worker) => worker.modules);

  // A name that is computed, such as a database driver's, can only be one that the project depends on.
  if (installed.length > 0 || modules.some(loadsByName)) {
    for (const dependency of productionDependencies(project)) {
      if (!inputs.some((file) => file.startsWith(dependency.package.dir + sep))) install(dependency);
    }
  }
  return { inputs, own: [...own, { files: workerModules, secrets: [], watched: [] }], placeOf, installed, project };
}

/** Two versions of one package can both be needed by the bundle, which has a single `node_modules`. */
function withFreeName(dir: string, taken: readonly Dependency[]): Dependency {
  const found = readPackage(dir);
  let name = relativePosix(dir.replace(/(?<=node_modules)[\\/](@[^\\/]+[\\/])?[^\\/]+$/, ''), dir);
  while (taken.some((each) => each.name === name)) name += `-${found.version}`;
  return { name, package: found };
}
