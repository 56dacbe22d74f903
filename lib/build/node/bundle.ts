import { mkdir, writeFile } from 'node:fs/promises';
import { isBuiltin } from 'node:module';
import { basename, dirname, join, resolve } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import type { Product } from '../../product/product.js';
import { traitsOf } from '../../product/source-kinds.js';
import { builtFile, isWithin } from '../../util/paths.js';
import { type Start, writeRuntime } from '../runtime/write.js';
import { COMMON, explaining, importsOf, inputsOf, REQUIRE } from './esbuild.js';
import { PROVIDERS_KEY, rethrowUnwinding } from './rethrow.js';
import { mappedCodeOf, nameBuild, sellerCodeOptions, textFiles } from './source-map.js';
import type { Imports } from './tracer/index.js';

export interface BundleOptions extends Start {
  /** Applied to the seller's code, which is bundled a second time if it turns out to need ESM. */
  readonly plugins?: readonly Plugin[];
}

export interface Bundle {
  /** The absolute path of every file that went in. */
  readonly inputs: string[];
  readonly imports: Imports;
  /** What stack frames call the agent. */
  readonly build?: string;
}

const CONTAINERS = builtFile('containers');
const FRAMEWORKS = join(CONTAINERS, 'frameworks');

const AWS_IDENTITY = join(CONTAINERS, 'identity/aws-sdk.js');

// With `var`, the seller's code may declare the same names.
const ESM_BANNER = `${REQUIRE}var __filename = import.meta.filename, __dirname = import.meta.dirname;`;

/** Writes a folder that `node DIR` serves and `node DIR --describe` describes. */
export async function bundleApp(product: Product, outDir: string, options: BundleOptions = {}): Promise<Bundle> {
  const { source } = product;
  const out = resolve(outDir);
  await mkdir(out, { recursive: true });
  const agent =
    traitsOf(product).declaresSkills && 'entry' in source
      ? await bundleAgent(product, source.entry, out, options)
      : undefined;
  writeRuntime(product, out, { ...options, mayUseTokens: agent?.mayUseTokens });
  const { inputs = [], imports = {}, build } = agent ?? {};
  return { inputs: inputs.sort(), imports, build };
}

async function bundleAgent(product: Product, entry: string, out: string, { plugins = [] }: BundleOptions) {
  const { dir, isDebugged } = product;
  const bundle = async (file: string, options: BuildOptions) => {
    const { metafile, outputFiles } = await build({
      ...COMMON,
      ...sellerCodeOptions(isDebugged),
      ...options,
      write: false,
      metafile: true,
      absWorkingDir: dir,
      entryPoints: [entry],
      outfile: join(out, file),
      plugins: [ownModules(dirname(resolve(dir, entry))), textFiles, ...plugins],
    });
    // A package that is left out may be ESM only.
    const imports = Object.values(metafile.outputs).flatMap((output) => output.imports);
    const importsPackages = imports.some(({ path, external }) => external && !isBuiltin(path));
    const inputs = inputsOf(dir, metafile);
    return { path: join(out, file), outputFiles, importsPackages, inputs, imports: importsOf(dir, metafile) };
  };
  const explain = explaining('The agent cannot be bundled.');
  const commonJs = await bundle('agent.cjs', { logOverride: { 'empty-import-meta': 'error' } }).catch(() => undefined);
  const chosen =
    commonJs && !commonJs.importsPackages
      ? commonJs
      : await bundle('agent.mjs', { format: 'esm', banner: { js: ESM_BANNER } }).catch(explain);
  const sourceType = chosen === commonJs ? 'commonjs' : 'module';
  const named = nameBuild(product, await rethrowUnwinding(mappedCodeOf(chosen.outputFiles, chosen.path), sourceType));
  for (const { path, contents } of chosen.outputFiles.filter((file) => !file.path.endsWith('.map')))
    await writeFile(path, path === chosen.path ? named.code : contents);
  if (chosen !== commonJs) await writeFile(join(out, 'agent.cjs'), "module.exports = import('./agent.mjs');\n");
  // A package that is left out of the bundle may bring skills of its own.
  return { ...chosen, build: named.build, mayUseTokens: chosen.importsPackages || PROVIDERS_KEY.test(named.code) };
}

/** The agent is served by this toolkit's runtime, so it must get this toolkit's `hireable/agent`, and need not install it. */
const ownModules = (agentDir: string): Plugin => ({
  name: 'hireable/agent',
  setup(bundler) {
    bundler.onResolve({ filter: /^hireable\/agent$/ }, () => ({ path: join(CONTAINERS, 'sdk/index.js') }));
    bundler.onResolve({ filter: /^hireable\/(strands|langgraph|openai-agents|ai-sdk)$/ }, ({ path }) => ({
      path: join(FRAMEWORKS, `${basename(path)}.js`),
    }));
    // An adapter must get the seller's copy of its framework.
    bundler.onResolve({ filter: /^@/ }, ({ path, resolveDir, kind }) =>
      isWithin(FRAMEWORKS, resolveDir)
        ? bundler.resolve(path, { resolveDir: agentDir, importer: join(agentDir, 'agent'), kind })
        : undefined,
    );
    let sdkUser = { resolveDir: agentDir, importer: join(agentDir, 'agent') };
    bundler.onResolve(
      { filter: /^bedrock-agentcore\/identity$/ },
      ({ path, kind, importer, resolveDir, pluginData }) => {
        if (pluginData) return undefined;
        if (importer === AWS_IDENTITY)
          return bundler.resolve(path, { ...sdkUser, kind, pluginData: { original: true } });
        sdkUser = { resolveDir, importer };
        return { path: AWS_IDENTITY };
      },
    );
    // The test helper brings the whole run core with it, and is dropped unless it is used.
    bundler.onResolve({ filter: /^\.\/testing\.js$/ }, ({ importer, resolveDir, path }) =>
      importer.startsWith(CONTAINERS) ? { path: join(resolveDir, path), sideEffects: false } : undefined,
    );
  },
});
