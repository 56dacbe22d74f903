// An update of the SDK can make a patch void in two ways: it is no longer applied, or no longer needed.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { folder, ROOT } from '../support/project.js';
import { bundled, servers } from '../support/served.js';

const app = await bundled(
  folder({
    'hireable.yaml':
      'name: probe\ndescription: Says what Node has loaded.\nsource: { agent: ./agent.ts }\nprotocols: [mcp]',
    'agent.ts': `import { defineAgent, skill } from 'hireable/agent';
      import * as z from ${JSON.stringify(join(ROOT, 'node_modules/zod/index.js'))};
      const run = () => ({ hasFetch: process.moduleLoadList.some((name) => name.includes('undici')) });
      export default defineAgent({ skills: { probe: skill({ description: 'Probes.', input: z.object({}), run }) } });`,
  }),
);
const server = await servers()(app, 'mcp');
const { outputFiles } = await build({
  stdin: { contents: "export { createMcpHandler, Server } from '@modelcontextprotocol/server'", resolveDir: ROOT },
  bundle: true,
  platform: 'node',
  write: false,
});
const unpatched = outputFiles[0].text;

test('the SDK brings ajv, and our bundle does not', () => {
  const ajv = 'must NOT have additional properties';

  expect(unpatched.includes(ajv)).toBe(true);
  expect(readFileSync(join(app, 'protocols-mcp.cjs'), 'utf8').includes(ajv)).toBe(false);
});

test('the SDK builds schemas that nothing uses, and our bundle leaves them out', () => {
  // A field of sampling's schema. Each era has a copy too, which is built on demand.
  const copiesIn = (code: string) => code.match(/intelligencePriority:/g)?.length;

  expect(copiesIn(unpatched)).toBe(3);
  expect(copiesIn(readFileSync(join(app, 'protocols-mcp.cjs'), 'utf8'))).toBe(2);
});

test("the SDK makes a Response, and no call loads Node's Request or Response", async () => {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': {},
  };
  const call = (version: string, more = {}, method = 'tools/call') =>
    server.post(
      { jsonrpc: '2.0', id: 1, method, params: { name: 'probe', arguments: {}, ...more } },
      { 'mcp-protocol-version': version, 'mcp-method': method, 'mcp-name': 'probe' },
    );

  expect(/new Response\(|Response\.json\(/.test(unpatched)).toBe(true);
  expect((await call('2026-07-28', { _meta }, 'tools/list')).result.tools).toHaveLength(1);
  for (const reply of [
    await call('2026-07-28', { _meta }),
    await call('2025-11-25'),
    await call('2026-07-28', { _meta }),
  ])
    expect(reply.result.structuredContent).toEqual({ hasFetch: false });
});
