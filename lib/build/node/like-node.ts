// Where the bundler and Node disagree about an import. A hook on every import would be called for thousands, so one
// build finds the few names that need it, and the next one uses it.
import { dirname, resolve } from 'node:path';
import type { BuildResult, PluginBuild } from 'esbuild';
import { escapeRegExp } from '../../../containers/shared/regexp.js';
import { packagesOf } from './notices.js';
import { findPackage, splitSpecifier } from './packages.js';

/** Both their builds export the same, and the ESM one bundles to a fraction of the size. */
const ALIKE = /^@(aws-sdk|aws-crypto|smithy)\//;
const BARE = /^[@\w]/;

/** The imports of a build that need `resolveLikeNode`. */
export function disputedIn(dir: string, { errors, metafile }: BuildResult): string[] {
  const absent = errors.flatMap(({ text, location }) => {
    const [, name] = /^Could not resolve "(.+)"$/.exec(text) ?? [];
    return name && location && isAbsent(name, resolve(dir, location.file)) ? name : [];
  });
  const required = Object.values(metafile?.inputs ?? {}).flatMap(({ imports }) =>
    imports.flatMap(({ kind, path, original = '' }) => {
      const getsEsm = kind === 'require-call' && metafile?.inputs[path]?.format === 'esm';
      return getsEsm && withTwoEntries(original, dirname(resolve(dir, path))) ? original : [];
    }),
  );
  return [...absent, ...required];
}

export function resolveLikeNode(build: PluginBuild, names: ReadonlySet<string>): void {
  if (names.size === 0) return;
  const filter = new RegExp(`^(${[...names].map(escapeRegExp).join('|')})$`);
  build.onResolve({ filter }, async ({ path, kind, importer, resolveDir }) => {
    // An optional peer, most often. Node says that it is missing, if that line is ever reached.
    if (isAbsent(path, importer)) return kind === 'import-statement' ? undefined : { external: true };
    // Requiring node-fetch must give a function, and imports must get that same copy.
    const owner = withTwoEntries(path, resolveDir);
    const main = owner && (await build.resolve(`./${owner.main ?? 'index'}`, { kind, resolveDir: owner.dir }));
    return main?.path ? main : undefined;
  });
}

/** Whether a package loads one that is not installed, and that it does not list as needed. */
function isAbsent(specifier: string, importer: string): boolean {
  const [name] = splitSpecifier(specifier);
  const [owner] = packagesOf([importer]);
  if (!owner || !BARE.test(name) || findPackage(name, dirname(importer))) return false;
  return !owner.dependencies?.[name];
}

/** The package, if the bundler takes its `module` where Node takes its `main`. */
function withTwoEntries(specifier: string, from: string) {
  if (!BARE.test(specifier) || ALIKE.test(specifier)) return undefined;
  const owner = findPackage(specifier, from);
  return owner?.module && !findPackage(splitSpecifier(specifier)[0], from)?.exports ? owner : undefined;
}
