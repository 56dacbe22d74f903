import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import type { Product } from '../../product/product.js';
import { traitsOf } from '../../product/source-kinds.js';
import { clone } from '../files.js';
import { type Start, writeRuntime } from '../runtime/write.js';
import { COMMON, explaining, externalsOf, importsOf, inputsOf, isCyclic, REQUIRE } from './esbuild.js';
import { ownModules } from './own-modules.js';
import { type Dependency, isOwn, PACKAGES_FILE } from './packages.js';
import { mayReplay, PROVIDERS_KEY, rethrowUnwinding } from './rethrow.js';
import { mappedCodeOf, nameBuild, sellerCodeOptions, textFiles } from './source-map.js';
import { bundlePackages } from './split/packages.js';
import { type Import, shimPackages, wantsOf } from './split/wants.js';
import type { Imports } from './tracer/index.js';

export interface BundleOptions extends Start {
  /** Applied to the seller's code, which may take several tries. */
  readonly plugins?: readonly Plugin[];
  /** The packages that those plugins leave out. */
  readonly installed?: readonly Dependency[];
}

export interface Bundle {
  /** The files that went in. A package in a bundle of its own is listed by its `package.json` alone. */
  readonly inputs: string[];
  /** The keys of the cache's entries that know the rest. */
  readonly parts?: string[];
  readonly imports: Imports;
  /** What stack frames call the agent, and then its packages if they have a file of their own. */
  readonly builds: string[];
}

// With `var`, the seller's code may declare the same names.
const ESM_BANNER = `${REQUIRE}var __filename = import.meta.filename, __dirname = import.meta.dirname;`;

/** A split parses all of the seller's code at each edit. Past this, that takes longer than bundling the packages again. */
const MAX_SPLIT_LENGTH = 2 ** 20;

/** Writes a folder that `node DIR` serves and `node DIR --describe` describes. */
export async function bundleApp(product: Product, outDir: string, options: BundleOptions = {}): Promise<Bundle> {
  const { source } = product;
  const out = resolve(outDir);
  mkdirSync(out, { recursive: true });
  const isAgent = traitsOf(product).declaresSkills && 'entry' in source;
  const { mayUseTokens, ...bundle } = isAgent
    ? await bundleAgent(product, source.entry, out, options)
    : { inputs: [], imports: {}, builds: [], mayUseTokens: false };
  writeRuntime(product, out, { ...options, mayUseTokens });
  return bundle;
}

async function bundleAgent(product: Product, entry: string, out: string, options: BundleOptions) {
  const { dir, isDebugged } = product;
  const { installed = [], plugins = [] } = options;
  const ours = () => [ownModules(dirname(resolve(dir, entry))), textFiles];

  async function compileAs(file: string, settings: BuildOptions, first: readonly Plugin[]) {
    const { metafile, outputFiles } = await build({
      ...COMMON,
      ...sellerCodeOptions(isDebugged),
      ...settings,
      write: false,
      metafile: true,
      absWorkingDir: dir,
      entryPoints: [entry],
      outfile: join(out, file),
      plugins: [...first, ...ours(), ...plugins],
    });
    return {
      file,
      isEsm: settings.format === 'esm',
      mapped: mappedCodeOf(outputFiles, join(out, file)),
      importsPackages: externalsOf(metafile).some(({ path }) => path !== `./${PACKAGES_FILE}`),
      inputs: inputsOf(dir, metafile),
      imports: importsOf(dir, metafile),
      isCyclic: isCyclic(metafile),
    };
  }

  async function compile(...first: Plugin[]) {
    const strictly = { logOverride: { 'empty-import-meta': 'error' } } as const;
    const commonJs = await compileAs('agent.cjs', strictly, first).catch(() => undefined);
    // A package that is left out may be ESM only.
    if (commonJs && !commonJs.importsPackages) return commonJs;
    return compileAs('agent.mjs', { format: 'esm', banner: { js: ESM_BANNER } }, first);
  }

  /** Nothing, if only a single bundle will do. That one also reports any mistake, at the seller's own line. */
  async function split() {
    const imports: Import[] = [];
    const own = await compile(shimPackages(imports)).catch(() => undefined);
    const files = new Map(imports.map(({ id, file }) => [id, file]));
    if (!own?.inputs.every(isOwn) || imports.some(({ id, file }) => files.get(id) !== file)) return undefined;
    const wanted = wantsIfReadable(own.mapped.code, imports);
    // A shim has no names to pass on, and in a cycle a function may run before its module has asked the shim.
    if (!wanted || wanted.reexports || own.isCyclic) return undefined;
    const { code, wants } = wanted;
    const isStrict = own.isEsm || /^(#!.*\n)?"use strict"/.test(code);
    const packages = await bundlePackages(product, wants, { installed, isStrict, plugins: ours() });
    return packages && { ...own, mapped: { ...own.mapped, code }, packages };
  }

  const { file, isEsm, mapped, importsPackages, inputs, imports, packages } = (!isDebugged && (await split())) || {
    ...(await compile().catch(explaining('The agent cannot be bundled.'))),
    packages: undefined,
  };
  const isReplayed = packages?.mayReplay || mayReplay(mapped.code);
  const named = nameBuild(product, isReplayed ? await rethrowUnwinding(mapped, isEsm ? 'module' : 'commonjs') : mapped);
  writeFileSync(join(out, file), named.code);
  if (isEsm) writeFileSync(join(out, 'agent.cjs'), "module.exports = import('./agent.mjs');\n");
  if (packages) clone(packages.file, join(out, PACKAGES_FILE));
  return {
    inputs: [...inputs, ...(packages?.manifests ?? [])].sort(),
    parts: packages && [packages.key],
    imports,
    builds: [named.build, ...(packages ? [packages.build] : [])],
    // A package that is left out of the bundle may bring skills of its own.
    mayUseTokens: importsPackages || packages?.mayUseTokens || PROVIDERS_KEY.test(named.code),
  };
}

function wantsIfReadable(code: string, imports: readonly Import[]) {
  try {
    return code.length > MAX_SPLIT_LENGTH ? undefined : wantsOf(code, imports);
  } catch (error) {
    // The minifier can nest generated code more deeply than the parser's stack allows.
    if (error instanceof SyntaxError || error instanceof RangeError) return undefined;
    throw error;
  }
}
