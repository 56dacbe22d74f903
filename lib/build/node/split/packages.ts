// The packages' half of a split bundle, which an edit neither rebuilds nor uploads. It is one flat scope inside a
// generator that stops after each import of the seller's, so modules run in the order that a single bundle gives them.
import { readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { type BuildFailure, build, type Plugin } from 'esbuild';
import { digestOf, hexOf } from '../../../oci/digest.js';
import type { Product } from '../../../product/product.js';
import { writeAtomically } from '../../../util/atomic.js';
import { memoized } from '../../../util/cache.js';
import { cachedMapFile } from '../../../util/frames.js';
import { hashOf } from '../../../util/hash.js';
import { cachePath, foldersUpFrom } from '../../../util/paths.js';
import { COMMON, externalsOf, inputsOf } from '../esbuild.js';
import { spellOutLoads } from '../hidden-loads.js';
import { packagesOf } from '../notices.js';
import { type Dependency, isOwn, PACKAGES_FILE } from '../packages.js';
import { resolutionFiles } from '../resolution.js';
import { mayReplay, PROVIDERS_KEY } from '../rethrow.js';
import { mappedCodeOf, nameBuild, sellerCodeOptions } from '../source-map.js';
import type { HiddenLoads } from '../tracer/index.js';
import { shipAsInstalled } from '../unbundleable.js';
import type { Want } from './wants.js';

export interface PackageBundle {
  /** In the cache. */
  readonly file: string;
  readonly build: string;
  /** Of the cache's memory of it, which knows all its inputs. */
  readonly key: string;
  /** The `package.json` of each package in it. */
  readonly manifests: string[];
  readonly mayReplay: boolean;
  readonly mayUseTokens: boolean;
}

export interface PackageOptions {
  readonly installed: readonly Dependency[];
  /** Whether a single bundle would have run as strict code. */
  readonly isStrict: boolean;
  readonly plugins: readonly Plugin[];
}

/** Stands for `yield`, which the bundler would not take in a module. */
const STOP = '$hireableStop';

/** Nothing, if the packages cannot do without ESM, the seller's modules or being installed. */
export function bundlePackages(product: Product, wants: readonly Want[], options: PackageOptions) {
  const { dir, source, image } = product;
  const { installed, isStrict } = options;
  const key = hashOf(['packages', dir, source, wants, isStrict, image.external, installed]);
  // Nothing later would notice a damaged bundle: it would get a digest of its own, and ship.
  return memoized<PackageBundle | null>(key, make, (kept) => !kept || kept.file === fileFor(readFileSync(kept.file)));

  async function make() {
    const { result, inputs, isClear } = await compile(product, wants, options);
    const manifests = packagesOf(inputs).map((owner) => join(owner.dir, 'package.json'));
    // A patch or a link can add a file that an import now finds, and no installer notes it.
    const folders = new Set(
      [...new Set(inputs.map(dirname))].flatMap(foldersUpFrom).filter((each) => each.includes('node_modules')),
    );
    const paths = [
      ...inputs,
      ...manifests,
      ...folders,
      ...resolutionFiles([dir, ...wants.map(({ resolveDir }) => resolveDir)]),
    ];
    const externals = result ? externalsOf(result.metafile) : [];
    if (!result || !isClear || inputs.some(isOwn) || externals.some(({ kind }) => kind === 'import-statement'))
      return { value: null, paths, outputs: [] };

    const mapped = mappedCodeOf(result.outputFiles, join(dir, PACKAGES_FILE));
    const code = mapped.code.replaceAll(`${STOP}(`, `${'yield'.padEnd(STOP.length)}(`);
    const named = nameBuild({ dir, version: 'packages' }, { ...mapped, code });
    const file = fileFor(Buffer.from(named.code));
    writeAtomically(file, named.code);
    const mayUseTokens = externals.length > 0 || PROVIDERS_KEY.test(code);
    const value = { file, build: named.build, key, manifests, mayReplay: mayReplay(code), mayUseTokens };
    return { value, paths, outputs: [file, cachedMapFile(named.build)] };
  }
}

function fileFor(code: Uint8Array): string {
  return cachePath('bundles', hexOf(digestOf(code)));
}

/** Again for as long as that turns up loads to spell out, or to resolve as Node does. */
async function compile(
  { dir, image }: Product,
  wants: readonly Want[],
  { installed, isStrict, plugins }: PackageOptions,
) {
  const [found, hiding, disputed] = [new Map<string, string>(), new Map<string, HiddenLoads>(), new Set<string>()];
  const eager = wants.filter(({ use }) => use === 'eager').map(({ id }) => id);
  for (;;) {
    const known = hiding.size + disputed.size;
    // A failed build lists no inputs, so these are the files in which it is likely to be mended.
    const suspects = wants.map(({ file }) => file);
    const result = await build({
      ...sellerCodeOptions(),
      ...COMMON,
      absWorkingDir: dir,
      entryPoints: ['wanted:all'],
      outfile: join(dir, PACKAGES_FILE),
      banner: { js: `module.exports=${giver(eager)}((function*(){${isStrict ? '"use strict";' : ''}` },
      footer: { js: '})());' },
      logOverride: { 'empty-import-meta': 'warning' },
      plugins: [
        stubs(wants),
        ...plugins,
        shipAsInstalled(installed, image.external, found, hiding, disputed),
        spellOutLoads(hiding),
      ],
    }).catch((error: BuildFailure) => {
      if (!error.errors) throw error;
      suspects.push(...error.errors.flatMap(({ location }) => (location ? resolve(dir, location.file) : [])));
    });
    if (found.size === 0 && hiding.size + disputed.size > known) continue;
    const isClear = found.size === 0 && !result?.warnings.some(({ id }) => id === 'empty-import-meta');
    return { result, inputs: result ? inputsOf(dir, result.metafile) : suspects, isClear };
  }
}

/** Code that turns the generator into a function from an id to its module. The first stop gives the lazy ones. */
function giver(eager: readonly string[]): string {
  const next = `for(;!(id in got);)got[order.shift()]=stops.next().value;return got[id]`;
  return `((stops,order=${JSON.stringify(eager)},lazy=stops.next().value,got={})=>id=>{if(id in lazy)return lazy[id]();${next}})`;
}

/** Modules that import what the seller's do, from the same folders. */
function stubs(wants: readonly Want[]): Plugin {
  const json = JSON.stringify;
  const modules = new Map<string, { contents: string; resolveDir?: string }>();
  const add = (name: string, contents: string, want?: Want) => {
    // The bundler tells Node's rules from Babel's by the extension.
    const path = want?.isNodeEsm ? `${name}.mjs` : name;
    modules.set(path, { contents, resolveDir: want?.resolveDir });
    return json(`wanted:${path}`);
  };
  const [stops, loaders]: [string[], string[][]] = [[], []];
  for (const [index, want] of wants.entries()) {
    const [imports, value] = exportsOf(want);
    const call =
      want.kind !== 'import-statement' &&
      `${want.kind === 'require-call' ? 'require' : 'import'}(${json(want.specifier)})`;
    if (want.use === 'eager') stops.push(add(`stop-${index}`, `${imports} ${STOP}(${value});`, want));
    // It is read all the same, as in a single bundle, since the lock's fingerprint lists the packages that were.
    else if (want.use === 'dropped') stops.push(add(`dropped-${index}`, call || imports, want));
    else {
      const load = call || `require(${add(`names-${index}`, `${imports} export const value = ${value};`, want)}).value`;
      const from = add(`lazy-${index}`, `export const load${index} = () => ${load};`, want);
      loaders.push([`import { load${index} } from ${from};`, `${json(want.id)}: load${index}`]);
    }
  }
  const table = add(
    'table',
    `${loaders.map(([line]) => line).join('')} ${STOP}({ ${loaders.map(([, entry]) => entry).join()} });`,
  );
  add('all', [table, ...stops].map((path) => `import ${path};`).join(''));
  return {
    name: 'wanted packages',
    setup(bundler) {
      bundler.onResolve({ filter: /^wanted:/ }, ({ path }) => ({
        path: path.replace('wanted:', ''),
        namespace: 'wanted',
        sideEffects: !path.includes('dropped'),
      }));
      bundler.onLoad({ filter: /./, namespace: 'wanted' }, ({ path }) => modules.get(path));
    },
  };
}

/** Import statements, and an object with the exports that are wanted. The others can then be dropped. */
function exportsOf({ specifier, names }: Want): [imports: string, value: string] {
  const json = JSON.stringify;
  const whole = `import * as all from ${json(specifier)};`;
  if (!names) return [whole, 'all'];
  const { read, called } = names;
  const named = `import { ${read.map((name, at) => `${json(name)} as name${at}`).join()} } from ${json(specifier)};`;
  const members = [
    // A binding is live, and a method of a CommonJS module may use `this`.
    ...read.map((name, at) => `get [${json(name)}]() { return name${at}; }`),
    ...called.map((name) => `[${json(name)}]: (...args) => all[${json(name)}](...args)`),
  ];
  return [called.length > 0 ? named + whole : named, `{ ${members.join()} }`];
}
