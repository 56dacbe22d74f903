import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Plugin } from 'esbuild';
import { escapeRegExp } from '../../../containers/shared/regexp.js';
import { findPackage, splitSpecifier } from './packages.js';
import type { HiddenLoads } from './tracer/index.js';

/** Shows the bundler what these modules load by computed names, such as the providers in LangChain's table of models. */
export function spellOutLoads(modules: ReadonlyMap<string, HiddenLoads>): Plugin {
  return {
    name: 'hidden loads',
    setup(build) {
      if (modules.size === 0) return;
      const paths = [...modules.keys()].map(escapeRegExp);
      build.onLoad({ filter: new RegExp(`^(${paths.join('|')})$`), namespace: 'file' }, ({ path }) => {
        const loads = modules.get(path);
        return loads && { contents: spelledOut(path, loads), loader: 'js' };
      });
    },
  };
}

function spelledOut(file: string, { edits, names }: HiddenLoads): string {
  const code = edits
    .toSorted(([one], [other]) => other - one)
    .reduce((text, [start, end, by]) => text.slice(0, start) + by + text.slice(end), readFileSync(file, 'utf8'));
  // Node is left to load its own modules, and to say that a package is not installed.
  const isThere = (name: string) => name.startsWith('.') || findPackage(splitSpecifier(name)[0], dirname(file));
  const loaders = Object.entries(names).map(([how, all]) => {
    const quoted = [...new Set(all)].filter(isThere).map((name) => JSON.stringify(name));
    const cases = quoted.map((name) => `if (name === ${name}) return ${how}(${name});`);
    return `function $${how}(name) { ${cases.join(' ')} return ${how}(name); }`;
  });
  return [code, ...loaders].join('\n');
}
