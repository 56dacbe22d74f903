// `server` and `stdio` sources: existing programs, which ship as they are.
import { mkdirSync, realpathSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, join, posix } from 'node:path';
import type { Product } from '../../product/product.js';
import { UsageError } from '../../util/errors.js';
import { foldersUpFrom, isWithin, relativePosix } from '../../util/paths.js';
import { type PackedSource, SOURCE_DIR } from '../source.js';
import { bundleApp } from './bundle.js';
import { assertNoIgnoredMatches, homeOf, traceFiles } from './own-files.js';
import {
  type Dependency,
  findPackage,
  installedFolderOf,
  isOwn,
  type Package,
  productionDependencies,
  projectOf,
  readPackage,
  scopeOf,
  splitSpecifier,
} from './packages.js';
import { nameBuild } from './source-map.js';
import { traceProgram } from './trace.js';
import { EXTERNAL } from './unbundleable.js';

export function packProgram(product: Product, entry: string, outDir: string): Promise<PackedSource> {
  if (!isAbsolute(entry)) {
    const [name, subpath] = splitSpecifier(entry);
    const owner = installedPackage(name, product.dir);
    return packPublished(product, owner, subpath ? join(owner.dir, subpath) : commandOf(owner), outDir);
  }
  const file = realpathSync(entry);
  const folder = installedFolderOf(file);
  return folder ? packPublished(product, readPackage(folder), file, outDir) : packOwn(product, file, outDir);
}

async function packPublished(product: Product, owner: Package, command: string, outDir: string): Promise<PackedSource> {
  const name = owner.name ?? 'program';
  const entry = posix.join('node_modules', name, relativePosix(owner.dir, resolveScript(owner, command)));
  const { inputs } = await bundleApp(product, outDir, { program: { entry, cwd: '.' } });
  return {
    inputs,
    placeOf: (file) => relativePosix(product.dir, file),
    installed: [{ name, package: owner, reason: 'it is the source' }, ...externals(product)],
    project: projectOf(product.file),
  };
}

async function packOwn(product: Product, entry: string, outDir: string): Promise<PackedSource> {
  const { modules, imports, dependencies, compiled } = await traceProgram(entry, product.isDebugged);
  const home = homeOf(entry, product.dir);
  const project = projectOf(entry);
  const needed = [...new Set([...modules, ...modules.flatMap((file) => scopeOf(file) ?? [])])];
  const elsewhere = modules.filter((file) => isOwn(file) && !isWithin(home, file));
  const ownModules = modules.filter(isOwn);
  assertNoIgnoredMatches(product, entry, { modules: ownModules, imports });
  const traced = await traceFiles({
    modules: ownModules,
    imports,
    entries: [entry],
    home,
    productDir: product.dir,
    cwd: home,
  });
  const own = {
    ...traced,
    files: [...traced.files, ...needed],
    imported: [...needed.filter(isOwn), ...traced.scripts],
  };

  const all = [product.dir, ...own.files];
  const root = foldersUpFrom(home).find((dir) => all.every((path) => isWithin(dir, path))) ?? home;
  const placeOf = (file: string) => posix.join(SOURCE_DIR, relativePosix(root, file));
  const program = { entry: placeOf(compiled?.file ?? entry), cwd: placeOf(home) };
  const { inputs } = await bundleApp(product, outDir, { program });
  const named = compiled && nameBuild(product, compiled);
  if (named) {
    mkdirSync(dirname(join(outDir, program.entry)), { recursive: true });
    writeFileSync(join(outDir, program.entry), named.code);
  }

  const compiledIn = ({ package: { dir } }: Dependency) => elsewhere.some((file) => isWithin(dir, file));
  const declared = productionDependencies(project).filter((dependency) => !compiledIn(dependency));
  return {
    inputs: [...inputs, ...modules],
    own,
    builds: named && [named.build],
    placeOf,
    installed: [...dependencies, ...externals(product), ...declared, ...traced.dependencies].map((each) => ({
      reason: 'the program runs as it is',
      ...each,
    })),
    project,
  };
}

function externals({ image, dir }: Product): Dependency[] {
  return image.external.map((name) => ({ name, package: installedPackage(name, dir), reason: EXTERNAL }));
}

function installedPackage(name: string, dir: string): Package {
  const found = findPackage(name, dir);
  if (found) return found;
  throw new UsageError(
    `${name} is not installed in ${dir}. Run \`npm install ${name}\` there: the image gets that version.`,
  );
}

/** The file that `npx` would run; of several commands, the one that is evidently the MCP server. */
function commandOf({ dir, name = '', bin, main = '.' }: Package): string {
  const commands = typeof bin === 'string' ? [[name, bin] as const] : Object.entries(bin ?? {});
  const [chosen] =
    [
      commands,
      commands.filter(([command]) => command === name.replace(/^@.*\//, '')),
      commands.filter(([command]) => command.includes('mcp')),
    ].find((candidates) => new Set(candidates.map(([, file]) => file)).size === 1) ?? [];
  if (chosen || commands.length === 0) return join(dir, chosen?.[1] ?? main);
  const choices = commands.map(([, file]) => posix.join(name, file));
  throw new UsageError(`${name} has several commands. Name one as the source: ${choices.join(', ')}.`);
}

function resolveScript(owner: Package, path: string): string {
  try {
    return createRequire(import.meta.url).resolve(path);
  } catch {
    throw new UsageError(`${owner.name} has no ${relativePosix(owner.dir, path) || 'command'} to run. Is it built?`);
  }
}
