// Each module that the runtime names in `import()` or `require.resolve` gets a file of its own, which an agent reads
// only when it needs it.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { PROTOCOLS } from '../../../containers/shared/protocols.js';
import { SPOKEN } from '../../product/source-kinds.js';
import { builtFile, relativePosix, sourceFile } from '../../util/paths.js';
import { COMMON, inputsOf } from '../node/esbuild.js';
import { type Notice, noticeOf, packagesOf } from '../node/notices.js';
import { readPackage } from '../node/packages.js';
import { CATALOG_FILE, type Catalog, dialectModule, fileOf, protocolModule, RUNTIME_DIR, STARTERS } from './catalog.js';
import { pureSchemas } from './pure-schemas.js';

const CONTAINERS = builtFile('containers');

/** Errors and the log hold state, so all the other files share one copy of them. */
const CORE = 'core/index.js';

const SETTINGS: Readonly<Record<string, BuildOptions>> = {
  // The SDK is pinned, since `_shims` is not part of its public interface.
  'protocols/mcp/index.js': {
    alias: { '@modelcontextprotocol/server/_shims': './protocols/mcp/patches.js' },
    inject: ['./protocols/mcp/patches.js'],
  },
};

const catalog: Catalog = { modules: {}, notices: {} };

/** Gives the notices of the packages that went in. */
export async function prebuildRuntime(): Promise<Notice[]> {
  mkdirSync(RUNTIME_DIR, { recursive: true });
  await Promise.all([
    ...Object.entries(STARTERS).map(([name, contents]) =>
      prebuild(name, { stdin: { contents, resolveDir: CONTAINERS } }),
    ),
    ...[...PROTOCOLS.map(protocolModule), ...SPOKEN.map(dialectModule)].map((module) => prebuild(module)),
  ]);
  writeFileSync(CATALOG_FILE, JSON.stringify(catalog));
  return Object.values(catalog.notices);
}

async function prebuild(module: string, source: BuildOptions = { entryPoints: [`./${module}`] }): Promise<void> {
  if (catalog.modules[module]) return;
  const { lazy, packages } = (catalog.modules[module] = { lazy: new Array<string>(), packages: new Array<string>() });
  const { metafile, outputFiles } = await build({
    ...source,
    ...SETTINGS[module],
    ...COMMON,
    absWorkingDir: CONTAINERS,
    // Turns `import()` into `require`, which does without the ESM loader.
    supported: { 'dynamic-import': false },
    plugins: [leaveOut(lazy), pureSchemas],
  });
  writeFileSync(join(RUNTIME_DIR, fileOf(module)), outputFiles.map(({ text }) => text).join(''));
  for (const owner of [readPackage(sourceFile('')), ...packagesOf(inputsOf(CONTAINERS, metafile))]) {
    const id = `${owner.name}@${owner.version}`;
    packages.push(id);
    catalog.notices[id] ??= noticeOf(owner);
  }
  await Promise.all(lazy.map((each) => prebuild(each)));
}

function leaveOut(lazy: string[]): Plugin {
  return {
    name: 'lazy modules',
    setup(bundler) {
      // The MCP SDK imports it for an option that we leave off, and an agent with tracing off must not load it.
      bundler.onResolve({ filter: /^@opentelemetry\/api$/ }, ({ importer, path }) =>
        importer.includes('@modelcontextprotocol') ? { path, namespace: 'unused' } : undefined,
      );
      bundler.onLoad({ filter: /./, namespace: 'unused' }, () => ({ contents: '' }));
      bundler.onResolve({ filter: /^\..*\.c?js$/ }, ({ kind, resolveDir, path }) => {
        if (!resolveDir.startsWith(CONTAINERS)) return undefined;
        const isCore = path.includes('/core/') && kind !== 'entry-point';
        if (!isCore && kind !== 'dynamic-import' && kind !== 'require-resolve') return undefined;
        const module = isCore ? CORE : relativePosix(CONTAINERS, join(resolveDir, path));
        if (!lazy.includes(module)) lazy.push(module);
        return { path: `./${fileOf(module)}`, external: true };
      });
    },
  };
}
