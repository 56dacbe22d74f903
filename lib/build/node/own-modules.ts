import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Plugin } from 'esbuild';
import { builtFile, isWithin } from '../../util/paths.js';

const CONTAINERS = builtFile('containers');
const FRAMEWORKS = join(CONTAINERS, 'frameworks');
const AWS_IDENTITY = join(CONTAINERS, 'identity/aws-sdk.js');

/** The agent is served by this toolkit's runtime, so it must get this toolkit's `hireable/agent`, and need not install it. */
export const ownModules = (agentDir: string): Plugin => ({
  name: 'hireable/agent',
  setup(bundler) {
    bundler.onResolve({ filter: /^hireable\/agent$/ }, () => ({ path: join(CONTAINERS, 'sdk/index.js') }));
    bundler.onResolve({ filter: /^hireable\/(strands|langgraph|openai-agents|ai-sdk)$/ }, ({ path }) => ({
      path: join(FRAMEWORKS, `${basename(path)}.js`),
    }));
    // An adapter must get the seller's copy of its framework. A hook on imports would be called for thousands.
    bundler.onLoad({ filter: /[\\/]containers[\\/]frameworks[\\/]/ }, ({ path }) => {
      if (!isWithin(FRAMEWORKS, path)) return undefined;
      const absolute = (_: string, relative: string) => `from ${JSON.stringify(join(dirname(path), relative))}`;
      return { contents: readFileSync(path, 'utf8').replace(/from '(\.[^']+)'/g, absolute), resolveDir: agentDir };
    });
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
