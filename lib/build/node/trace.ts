import { isBuiltin } from 'node:module';
import { dirname, resolve } from 'node:path';
import { build, type Plugin } from 'esbuild';
import { memoized } from '../../util/cache.js';
import { hashOf } from '../../util/hash.js';
import { relativePosix } from '../../util/paths.js';
import { TYPESCRIPT } from '../files.js';
import { explaining, importsOf, REQUIRE } from './esbuild.js';
import { type Dependency, findPackage, installedFolderOf, isOwn, moduleTypeOf, splitSpecifier } from './packages.js';
import { relocation } from './relocate.js';
import { resolutionFiles } from './resolution.js';
import { type MappedCode, mappedCodeOf, sellerCodeOptions, textFiles } from './source-map.js';
import { type Imports, mayUseOwnPlace } from './tracer/index.js';

export interface ModuleGraph {
  /** The seller's modules that the entry reaches, itself included. */
  readonly modules: readonly string[];
  readonly imports: Imports;
}

export interface Trace extends ModuleGraph {
  /** The packages that they import. */
  readonly dependencies: readonly Dependency[];
  /** For TypeScript: those modules as one file, to lie beside the entry. */
  readonly compiled?: MappedCode & { readonly file: string };
}

const explain = explaining('The program cannot be read.');

/** Follows the imports of a program that is to run as it is. */
export async function traceProgram(entry: string, isDebugged = false): Promise<Trace> {
  const dir = dirname(entry);
  const outfile = `${entry}.js`;
  const isTypeScript = TYPESCRIPT.test(entry);
  const dependencies = new Map<string, Dependency>();
  async function run(format: 'cjs' | 'esm', plugins: Plugin[] = []) {
    const { metafile, outputFiles } = await build({
      entryPoints: [entry],
      absWorkingDir: dir,
      bundle: true,
      platform: 'node',
      target: 'node20',
      format,
      banner: { js: format === 'esm' ? REQUIRE : '' },
      // Comments would name paths, and the banner's name could be taken.
      minifyWhitespace: true,
      minifyIdentifiers: true,
      ...sellerCodeOptions(isDebugged),
      outfile,
      logOverride: { 'empty-import-meta': 'error' },
      plugins: [textFiles, packagesLeftOut(dependencies, isTypeScript), ...plugins],
      metafile: true,
      write: false,
      logLevel: 'silent',
    });
    const modules = Object.keys(metafile.inputs).map((path) => resolve(dir, path));
    return { format, modules, imports: importsOf(dir, metafile), outputFiles };
  }

  const asEsm = () => run('esm').catch(explain);
  const first = await (moduleTypeOf(entry) === 'module' ? asEsm() : run('cjs').catch(asEsm));
  const traced = { modules: first.modules, imports: first.imports, dependencies: [...dependencies.values()] };
  if (!isTypeScript) return traced;

  // The entry is left alone, so that it still knows itself to be the program that was started.
  const moved = first.modules.filter((file) => file !== entry && isOwn(file) && mayUseOwnPlace(file));
  const places = new Map(moved.map((file) => [file, relativePosix(dir, file)]));
  const { outputFiles } = places.size > 0 ? await run(first.format, [relocation(places)]).catch(explain) : first;
  const file = entry.replace(TYPESCRIPT, first.format === 'esm' ? '.built.mjs' : '.built.cjs');
  return { ...traced, compiled: { file, ...mappedCodeOf(outputFiles, outfile) } };
}

/** `traceProgram`, remembered: a folder that the code reads may hold hundreds of scripts. */
export function traceScript(script: string): Promise<Trace> {
  return memoized(hashOf(['script', script]), async () => {
    const value = await traceProgram(script);
    const folders = [...new Set(value.modules.map(dirname))];
    return { value, paths: [...value.modules, ...folders, ...resolutionFiles(folders)], outputs: [] };
  });
}

/** Whatever JavaScript cannot resolve is left for Node, which may never reach that line. */
function packagesLeftOut(found: Map<string, Dependency>, isTypeScript: boolean): Plugin {
  return {
    name: 'packages left out',
    setup(bundler) {
      bundler.onResolve({ filter: /./ }, async ({ path, kind, resolveDir, importer, pluginData }) => {
        if (pluginData || kind === 'entry-point' || isBuiltin(path)) return undefined;
        const { path: file } = await bundler.resolve(path, { kind, resolveDir, importer, pluginData: true });
        const [name] = splitSpecifier(path);
        const installed = /^[@\w]/.test(name) && findPackage(name, resolveDir);
        // A workspace that offers its TypeScript as it is must be compiled with the program.
        if (installed && !(TYPESCRIPT.test(file) && !installedFolderOf(file))) {
          const other = found.get(name)?.package;
          if (other && other.dir !== installed.dir) {
            return {
              errors: [{ text: `The program imports both ${other.dir} and ${installed.dir}. Run \`npm dedupe\`.` }],
            };
          }
          found.set(name, { name, package: installed });
          return { external: true };
        }
        return !isTypeScript && !/\.([cm]?js|json)$/.test(file) ? { external: true } : undefined;
      });
    },
  };
}
