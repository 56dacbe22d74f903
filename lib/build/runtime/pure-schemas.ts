import { readFileSync } from 'node:fs';
import { parse } from 'acorn';
import type { Plugin } from 'esbuild';

/** The MCP SDK builds a Zod schema for every type as it loads. Marked as pure, those that nothing uses are left out. */
export const pureSchemas: Plugin = {
  name: 'pure schemas',
  setup(bundler) {
    bundler.onLoad({ filter: /@modelcontextprotocol.core.dist.*\.mjs$/ }, ({ path }) => {
      const code = readFileSync(path, 'utf8');
      const contents = parse(code, { ecmaVersion: 'latest', sourceType: 'module' })
        .body.flatMap((node) => (node.type === 'VariableDeclaration' ? node.declarations : []))
        .flatMap(({ init }) => (init?.type === 'CallExpression' ? init : []))
        .reduceRight(
          (text, { start, end }) =>
            `${text.slice(0, start)}/* @__PURE__ */ (() => ${text.slice(start, end)})()${text.slice(end)}`,
          code,
        );
      return { contents };
    });
  },
};
