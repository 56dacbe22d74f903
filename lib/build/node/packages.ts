import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { HireableError } from '../../util/errors.js';
import { parseJsonText } from '../../util/json-file.js';
import { builtFile, foldersUpFrom, isWithin } from '../../util/paths.js';

type Versions = Readonly<Record<string, string>>;

/** A `package.json`, with the real path of its folder. */
export interface Package {
  readonly dir: string;
  readonly name?: string;
  readonly version?: string;
  readonly license?: unknown;
  readonly type?: string;
  readonly main?: string;
  readonly module?: string;
  readonly exports?: unknown;
  readonly bin?: string | Versions;
  readonly dependencies?: Versions;
  readonly optionalDependencies?: Versions;
  readonly peerDependencies?: Versions;
  readonly peerDependenciesMeta?: Readonly<Record<string, { readonly optional?: boolean }>>;
  readonly os?: string | readonly string[];
  readonly cpu?: string | readonly string[];
  readonly libc?: string | readonly string[];
}

/** A package, under the name by which it is imported. */
export interface Dependency {
  readonly name: string;
  readonly package: Package;
  readonly optional?: boolean;
  /** Why it ships as installed. */
  readonly reason?: string;
}

/** The bundle of an agent's packages, where they have one of their own. */
export const PACKAGES_FILE = 'packages.cjs';

/** Often listed under `dependencies`, yet needed only to build and deploy. */
const TOOLING = new Set(['hireable', 'aws-cdk', 'aws-cdk-lib', 'constructs', 'cdk-nag']);

export function readPackage(dir: string): Package {
  const file = join(dir, 'package.json');
  // Not readJsonFile: Node runs a package whose author's name is in Latin-1, and so must we.
  const manifest = parseJsonText(file, new TextDecoder().decode(readFileSync(file))) as Package;
  return { ...manifest, dir: realpathSync(dir) };
}

/** Looks a name up as Node does, so npm's, pnpm's and workspaces' layouts are all alike to it. */
export function findPackage(name: string, from: string): Package | undefined {
  const places = foldersUpFrom(from).map((dir) => join(dir, 'node_modules', name));
  const found = places.find((dir) => existsSync(join(dir, 'package.json')));
  return found === undefined ? undefined : readPackage(found);
}

/** `@scope/name/sub` gives `@scope/name` and `/sub`. */
export function splitSpecifier(specifier: string): [name: string, subpath: string] {
  const [name = ''] = /^(@[^/]*\/)?[^/]*/.exec(specifier) ?? [];
  return [name, specifier.slice(name.length)];
}

/** The folder of the installed package that holds a file. Nothing, for the seller's own code and workspaces. */
export function installedFolderOf(file: string): string | undefined {
  return /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+(?=[\\/])/.exec(file)?.[0];
}

/** Whether the seller wrote it: in the project, or in a workspace beside it. */
export function isOwn(file: string): boolean {
  return installedFolderOf(file) === undefined && !isWithin(builtFile(''), file);
}

/** The seller's package that holds a file. A `package.json` that only sets `type` is not one, nor is the toolkit's. */
export function projectOf(file: string): Package | undefined {
  for (const dir of foldersUpFrom(dirname(file)).filter((folder) => existsSync(join(folder, 'package.json')))) {
    const project = readPackage(dir);
    if (project.name || project.dependencies) return project.name === 'hireable' ? undefined : project;
  }
  return undefined;
}

export function productionNames(project: Package | undefined): string[] {
  return Object.keys(project?.dependencies ?? {}).filter((name) => !TOOLING.has(name));
}

/** What the seller's project depends on, tooling aside. */
export function productionDependencies(project: Package | undefined): Dependency[] {
  if (!project) return [];
  const dependencies = Object.fromEntries(productionNames(project).map((name) => [name, '*']));
  const { dir, name, optionalDependencies } = project;
  return dependenciesOf({ dir, name, dependencies, optionalDependencies }, []);
}

/**
 * What a package needs when it runs, as far as it is installed. An optional peer counts only if the seller lists it
 * in `production`, since it may be there just for development.
 */
export function dependenciesOf(owner: Package, production: readonly string[]): Dependency[] {
  const { dependencies = {}, optionalDependencies = {}, peerDependencies, peerDependenciesMeta = {} } = owner;
  const names = Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies, ...peerDependenciesMeta });
  return names.sort().flatMap((name) => {
    const optional = Object.hasOwn(optionalDependencies, name);
    const isPeer = !optional && !Object.hasOwn(dependencies, name);
    if (isPeer && peerDependenciesMeta[name]?.optional && !production.includes(name)) return [];
    const found = findPackage(name, owner.dir);
    if (!found && !optional && !isPeer) {
      throw new HireableError(
        `${owner.name ?? owner.dir} depends on ${name}, which is not installed. Run \`npm install\`.`,
      );
    }
    return found ? [{ name, package: found, optional }] : [];
  });
}

/** The nearest `package.json`, which says whether a file is a module. */
export function scopeOf(file: string): string | undefined {
  return foldersUpFrom(dirname(file))
    .map((dir) => join(dir, 'package.json'))
    .find((path) => existsSync(path));
}

export function moduleTypeOf(file: string): string | undefined {
  if (/\.[cm][jt]s$/.test(file)) return /\.m.s$/.test(file) ? 'module' : 'commonjs';
  const scope = scopeOf(file);
  return scope && readPackage(dirname(scope)).type;
}
