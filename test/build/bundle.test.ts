import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { folder, project, ROOT } from '../support/project.js';
import { bundled, servers } from '../support/served.js';

const serve = servers();

/** A product whose one skill returns `result`, after `prelude` has run. */
function product({ prelude = '', result = 'null', yaml = '', files = {} }) {
  return project({
    'hireable.yaml': `name: it\ndescription: A test.\nversion: 1.0.0\nsource: { agent: ./agent.ts }\nprotocols: [http]\n${yaml}`,
    'agent.ts': `import { defineAgent, skill } from 'hireable/agent';
      import * as z from 'zod';
      ${prelude};
      export default defineAgent({ skills: { it: skill({ description: 'It.', input: z.object({}), run: () => (${result}) }) } });`,
    ...files,
  });
}

const outputOf = async (app: string, env = {}) => (await (await serve(app, 'http', env)).post({})).output;
const describeApp = (app: string) => promisify(execFile)(process.execPath, [app, '--describe'], { env: {} });
const contentsOf = (dir: string) => readdirSync(dir).map((name) => [name, readFileSync(join(dir, name), 'utf8')]);

test('gives the same bytes from any folder, with no path of this machine in them', async () => {
  const options = {
    prelude: "import legacy from './legacy.cjs'",
    result: 'legacy',
    files: { 'legacy.cjs': 'module.exports = 1' },
  };
  const deeper = join(folder({ 'a/b/.keep': '' }), 'a/b/c');
  renameSync(product(options), deeper);
  const [one, other] = [contentsOf(await bundled(product(options))), contentsOf(await bundled(deeper))];

  expect(other).toEqual(one);
  expect(one.filter(([, code]) => code.includes(ROOT))).toEqual([]);
});

test('runs code with top-level await and import.meta, beside CommonJS that requires built-in modules', async () => {
  const dir = product({
    prelude: `import { createRequire } from 'node:module'; import legacy from './legacy.cjs';
      const require = createRequire(import.meta.url); const awaited = await Promise.resolve('awaited')`,
    result: "[awaited, legacy, typeof require('node:os').EOL, new URL(import.meta.url).protocol]",
    files: { 'legacy.cjs': "module.exports = require('node:path').basename(__dirname)" },
  });

  expect(await outputOf(await bundled(dir))).toEqual(['awaited', 'app', 'string', 'file:']);
});

test("applies defaults and fixed values before the seller's code loads, and names what is missing", async () => {
  const app = await bundled(
    product({
      yaml: 'env: { SIZE: { default: 8 }, STYLE: { value: json }, NOTE: { optional: true }, BUCKET: {}, KEY: { secret: true } }',
      prelude: 'const { SIZE, STYLE, NOTE, BUCKET, KEY } = process.env',
      result: '{ SIZE, STYLE, NOTE, BUCKET, KEY }',
    }),
  );

  const env = { SIZE: '', STYLE: 'text', NOTE: '', BUCKET: 'documents', KEY: 'plain' };
  expect(await outputOf(app, env)).toEqual({ SIZE: '8', STYLE: 'json', BUCKET: 'documents', KEY: 'plain' });
  await expect(serve(app, 'http')).rejects.toThrow('it cannot start. Set BUCKET, KEY in its environment.');
  await expect(serve(app, 'mcp', env)).rejects.toThrow('AGENT_PROTOCOL is "mcp", but this image serves http.');
});

test('--describe prints the offering alone, even when the agent prints and keeps a timer', async () => {
  const { stdout, stderr } = await describeApp(
    await bundled(product({ prelude: "console.log('hello'); setInterval(() => {}, 1000)" })),
  );

  expect(stderr).toBe('hello\n');
  expect(JSON.parse(stdout)).toMatchObject({
    name: 'it',
    skills: [{ name: 'it', inputSchema: { type: 'object' } }],
    defaultSkill: 'it',
    openApi: { openapi: '3.1.0' },
    needs: { store: false, jwt: false },
  });
});

test('a start and a call load the runtime and the agent, and nothing that they do not use', async () => {
  const app = await bundled(product({ result: "Object.keys(require.cache).filter((file) => file.includes('/app/'))" }));

  expect(await outputOf(app)).toEqual(
    ['index', 'start-agent', 'core', 'agent', 'packages', 'protocols-http'].map((name) => join(app, `${name}.cjs`)),
  );
  expect(readFileSync(join(app, 'agent.cjs'), 'utf8')).not.toContain('retainedRuns');
});

test('an import that cannot be found is shown with its file and line', async () => {
  await expect(bundled(product({ prelude: "import './missing.js'" }))).rejects.toThrow(/missing\.js[^]*agent\.ts:3/);
});

test('a module that exports no agent is told what to export', async () => {
  const app = await bundled(product({ files: { 'agent.ts': 'export const agent = 1' } }));

  await expect(describeApp(app)).rejects.toThrow('export default defineAgent');
});
