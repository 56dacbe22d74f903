// What every use of the bundler shares.
import { isBuiltin } from 'node:module';
import { resolve } from 'node:path';
import { type BuildFailure, type BuildOptions, formatMessages, type Metafile } from 'esbuild';
import { HireableError } from '../../util/errors.js';
import { isOwn } from './packages.js';
import type { Imports } from './tracer/index.js';

// Minified output holds no paths, so it is the same from any folder. CommonJS starts sooner than ESM.
export const COMMON = {
  bundle: true,
  minify: true,
  metafile: true,
  write: false,
  platform: 'node',
  target: 'node20',
  format: 'cjs',
  mainFields: ['module', 'main'],
  logLevel: 'silent',
} as const satisfies BuildOptions;

/** What CommonJS code expects to find in an ESM bundle. */
export const REQUIRE = "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);";

/** esbuild also lists what has no path, such as its standard input. */
const isFile = (path: string) => !/^(<|\(disabled\)|[\w-]{2,}:)/.test(path);

export function inputsOf(dir: string, { inputs }: Metafile): string[] {
  return Object.keys(inputs)
    .filter(isFile)
    .map((path) => resolve(dir, path));
}

/** What the output imports, besides Node's own modules. */
export function externalsOf({ outputs }: Metafile) {
  return Object.values(outputs).flatMap(({ imports }) =>
    imports.filter(({ path, external }) => external && !isBuiltin(path)),
  );
}

/** Whether some module needs itself before it has loaded. */
export function isCyclic({ inputs }: Metafile): boolean {
  const found = new Map<string, boolean>();
  const leadsBack = (path: string): boolean => {
    if (!found.has(path)) {
      found.set(path, true);
      found.set(path, !!inputs[path]?.imports.some((next) => next.kind !== 'dynamic-import' && leadsBack(next.path)));
    }
    return !!found.get(path);
  };
  return Object.keys(inputs).some(leadsBack);
}

export function importsOf(dir: string, metafile: Metafile | undefined): Imports {
  const own = Object.entries(metafile?.inputs ?? {}).filter(([path]) => isFile(path) && isOwn(resolve(dir, path)));
  return Object.fromEntries(
    own.map(([importer, { imports }]) => {
      const targets = imports.flatMap(({ original, path }) =>
        original && isFile(path) ? [[original, resolve(dir, path)] as const] : [],
      );
      return [resolve(dir, importer), Object.fromEntries(targets.filter(([, file]) => isOwn(file)))];
    }),
  );
}

/** For `catch`: turns esbuild's failure into one that shows the seller's lines under `headline`. */
export function explaining(headline: string) {
  return async (error: BuildFailure): Promise<never> => {
    if (!error.errors) throw error;
    const messages = await formatMessages(error.errors, { kind: 'error', color: false });
    throw new HireableError(`${headline}\n\n${messages.join('').trimEnd()}`);
  };
}
