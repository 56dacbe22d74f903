// Which of the project's other dependencies an agent may load by a name that no bundler can follow.
import { readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { escapeRegExp } from '../../../containers/shared/regexp.js';
import type { Product } from '../../product/product.js';
import { memoized, memoizedByFile } from '../../util/cache.js';
import { hashOf } from '../../util/hash.js';
import { relativePosix } from '../../util/paths.js';
import { CODE, listFiles } from '../files.js';
import { ANY, fits } from '../project-files.js';
import { hoist } from './hoist.js';
import type { TracedFiles } from './own-files.js';
import { type Dependency, dependenciesOf, splitSpecifier } from './packages.js';
import { resolutionFiles } from './resolution.js';

export interface Loaders {
  /** Packages that ship as installed. Any of them may load a name that it holds, or is given. */
  readonly installed: readonly Dependency[];
  readonly loads: TracedFiles['loads'];
  /** The seller's modules and data, where such a name may be written. */
  readonly files: readonly string[];
}

const MAX_SETTINGS_SIZE = 2 ** 20;

/** Those of `candidates` that something can reach, each with the reason. */
export async function findPlugins(
  product: Product,
  candidates: readonly Dependency[],
  { installed, loads, files }: Loaders,
): Promise<Dependency[]> {
  const plugins = new Map<string, Dependency>();
  const rest = () => candidates.filter(({ name }) => !plugins.has(name));
  const take = (reasonFor: (name: string) => string | undefined | false) => {
    for (const candidate of rest()) {
      const reason = reasonFor(candidate.name);
      if (reason) plugins.set(candidate.name, { ...candidate, reason });
    }
  };
  const show = (file: string) => relativePosix(product.dir, file);

  take((name) => {
    const load = loads.find((each) => fits(name, splitSpecifier(each.name)[0].split(ANY)));
    return load && `${show(load.by)} may load it by a computed name`;
  });
  if (rest().length === 0) return [...plugins.values()];

  const names = candidates.map(({ name }) => name);
  const settings = JSON.stringify([product.env, product.deploy.env]);
  const written = await memoizedByFile(
    hashOf(['names', product.dir, names]),
    files.filter((file) => basename(file) !== 'package.json' && statSync(file).size <= MAX_SETTINGS_SIZE),
    async (file) => namesIn(readFileSync(file, 'latin1'), names, CODE.test(file)),
  );
  take((name) => {
    const [file] = [...written].find(([, found]) => found?.includes(name)) ?? [];
    if (file) return `${show(file)} names it`;
    return namesIn(settings, [name], false).length > 0 && `a variable's value names it`;
  });

  for (let loaders = [...installed, ...plugins.values()]; loaders.length > 0 && rest().length > 0; ) {
    const before = rest();
    const namedBy = new Map(await namesInPackages(loaders, names, product.dir));
    take((name) => {
      // As `pino-pretty` and `@langchain/aws` are.
      const family = loaders.find((loader) => wordsOf(name).includes(wordsOf(loader.name)[0] ?? ''));
      if (namedBy.has(name)) return `${namedBy.get(name)} may load it`;
      return family && `it is named like a plugin of ${family.name}`;
    });
    loaders = before.filter(({ name }) => plugins.has(name));
  }
  return [...plugins.values()];
}

function wordsOf(name: string): string[] {
  return name.split(/[@/._-]/).filter(Boolean);
}

/** Code has a package's name in quotes, and settings may have it bare. */
function namesIn(text: string, names: readonly string[], inQuotes: boolean): string[] {
  const [before, after] = inQuotes ? ['[\'"`]', '[\'"`/]'] : ['(?<![\\w@/-])', '(?![\\w-])'];
  return names.filter((name) => text.includes(name) && new RegExp(before + escapeRegExp(name) + after).test(text));
}

/** Each of `names` that the code of these packages, or of what they need, holds: with the first package that does. */
function namesInPackages(roots: readonly Dependency[], names: readonly string[], projectDir: string) {
  return memoized(hashOf(['names', roots.map((root) => root.package.dir), names]), async () => {
    const owners = [...(await hoist(roots, (owner) => dependenciesOf(owner, []))).values()];
    const found = new Map<string, string>();
    for (const owner of owners) {
      const scripts = listFiles(owner.dir, ({ path }) => path === 'node_modules/' || !/(\/|\.[cm]?js)$/.test(path));
      for (const path of scripts.files) {
        const wanted = names.filter((name) => !found.has(name));
        if (wanted.length === 0) break;
        for (const name of namesIn(readFileSync(join(owner.dir, path), 'latin1'), wanted, true))
          found.set(name, owner.name ?? name);
      }
    }
    const paths = [...resolutionFiles([projectDir]), ...owners.map(({ dir }) => join(dir, 'package.json'))];
    return { value: [...found], paths, outputs: [] };
  });
}
