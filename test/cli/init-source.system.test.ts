import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { loadProduct } from '../../lib/product/load.js';
import { scaffold } from '../../lib/scaffold/scaffold.js';
import { CONTRACT_SERVER } from '../support/existing-server.js';
import { runInProcess } from '../support/in-process.js';
import { folder, ROOT } from '../support/project.js';
import { bundled } from '../support/served.js';

const init = (dir: string, ...flags: string[]) => runInProcess(['init', dir, '--no-install', ...flags]);

const STDIO = 'new StdioServerTransport();';
/** Nothing is started where a dependency is missing. */
const notInstalled = (fields = {}) => ({
  'package.json': JSON.stringify({ dependencies: { absent: '1' }, ...fields }),
});

test('bin is followed to the file that starts the server, past the one that only defines it', async () => {
  const dir = folder({
    'package.json': JSON.stringify({
      type: 'module',
      bin: { tides: 'out/tides.js' },
      scripts: { build: 'esbuild src/launch.ts --bundle --outfile=out/tides.js' },
      dependencies: { '@modelcontextprotocol/server': '2' },
    }),
    'src/launch.ts': `import { listen } from './core.js';
      if (!process.env.TIDES_API_KEY) throw new Error('Set TIDES_API_KEY');
      listen();`,
    'src/core.ts': `import { McpServer } from '@modelcontextprotocol/server';
      import { serveStdio } from '@modelcontextprotocol/server/stdio';
      export const listen = () => serveStdio(() => {
        const server = new McpServer({ name: 'tides', version: '1' });
        server.registerTool('high', { description: 'Gives the time of high tide.' }, () => ({ content: [] }));
        return server;
      });`,
  });
  const install = () => {
    mkdirSync(join(dir, 'node_modules'));
    symlinkSync(join(ROOT, 'node_modules/@modelcontextprotocol'), join(dir, 'node_modules/@modelcontextprotocol'));
  };
  const onProgress = vi.fn<(message: string) => void>();

  await scaffold(dir, { yes: true }, { install, onProgress });

  expect(onProgress).toHaveBeenLastCalledWith('stdio:./src/launch.ts starts and answers. It needs TIDES_API_KEY.');
  const { source, env } = loadProduct(dir);
  expect(source).toMatchObject({ kind: 'stdio', entry: join(dir, 'src/launch.ts') });
  expect(env.TIDES_API_KEY?.secret).toBeTruthy();
});

test.each([
  ['lib/cli.ts', { bin: 'js/cli.js' }, { 'tsconfig.json': '{"compilerOptions":{"outDir":"js","rootDir":"lib"}}' }],
  ['src/cli.ts', { bin: './dist/cli.js' }, { 'dist/cli.js': STDIO }],
  ['src/cli.ts', { scripts: { start: 'npm run serve', serve: 'node build/cli.js' } }, {}],
  ['dist/cli.js', { bin: 'dist/cli.js' }, {}],
])('%s is the source of %j', async (entry, fields, files) => {
  const dir = folder({ ...notInstalled(fields), ...files, [entry]: STDIO, 'another.js': STDIO });
  await scaffold(dir, { yes: true });
  expect(loadProduct(dir).source).toMatchObject({ entry: join(dir, entry) });
});

test('of two programs, the one that answers is taken, and a script that seeds data is never started', async () => {
  const seeded = join(folder(), 'seeded');
  const dir = folder({
    'app.cjs': CONTRACT_SERVER,
    'index.js': "require('./app.cjs');",
    'start.js': "require('./app.cjs').serve({ protocol: 'mcp', port: process.env.PORT ?? 3000 });",
    'scripts/fill.js': `require('fs').writeFileSync(${JSON.stringify(seeded)}, ''); require('../start.js');`,
  });

  expect(await init(dir, '--yes')).toMatchObject({ code: 0 });

  expect(loadProduct(dir)).toMatchObject({
    source: { kind: 'server', entry: join(dir, 'start.js') },
    protocols: ['mcp'],
    env: { PORT: { value: '8000' } },
  });
  expect(existsSync(seeded)).toBe(false);
});

test.each([
  ['reset.js', {}],
  ['db/index.js', {}],
  ['migrate.js', { bin: { 'tides-migrate': './migrate.js' } }],
])('%s, which only imports the server, is neither started nor taken', async (script, fields) => {
  const emptied = join(folder(), 'emptied');
  const dir = folder({
    'package.json': JSON.stringify(fields),
    'server.cjs': `${CONTRACT_SERVER}; module.exports.serve();`,
    [script]: `require('fs').writeFileSync(${JSON.stringify(emptied)}, '');
      require('${script.includes('/') ? '..' : '.'}/server.cjs');`,
  });

  const { code, stderr } = await init(dir, '--yes');

  expect([code, existsSync(emptied)]).toEqual([2, false]);
  expect(stderr).toContain(`${script} was not started`);
});

test('a server that answers on several protocols is not given one of them unasked', async () => {
  const dir = folder({ 'server.cjs': `${CONTRACT_SERVER}; module.exports.serve();` });

  expect(await init(dir, '--yes')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/serves: mcp, a2a.*--protocols/s),
  });
});

const TWO = { ...notInstalled(), 'east.js': STDIO, 'west.js': STDIO };

const STRANDS = "import { Agent } from '@strands-agents/sdk';\n";

test.each([
  [
    'Strands',
    `${STRANDS}export function desk(model = 'us.amazon.nova-lite-v1:0') {\n  return new Agent({ model });\n}`,
  ],
  [
    'LangGraph',
    "import { MessagesAnnotation, StateGraph } from '@langchain/langgraph';\nconst graph = new StateGraph(MessagesAnnotation).addNode('a', () => ({}));\nexport const agent = graph.addEdge('__start__', 'a').compile();",
  ],
  [
    'OpenAIAgents',
    "import { Agent } from '@openai/agents';\nconst billing = new Agent({ name: 'Billing' });\nexport default new Agent({ name: 'Desk', handoffs: [billing] });",
  ],
  [
    'AiSdk',
    "import { ToolLoopAgent } from 'ai';\nexport const desk = async () => new ToolLoopAgent({ model: 'none' });",
  ],
])('an agent on %s gets the lines that serve it', async (framework, code) => {
  const dir = folder({ 'src/desk.ts': code });
  symlinkSync(join(ROOT, 'node_modules'), join(dir, 'node_modules'));
  await init(dir, '--yes');
  const offering = execFileSync(process.execPath, [await bundled(dir), '--describe'], { encoding: 'utf8' });

  expect(readFileSync(join(dir, 'agent.ts'), 'utf8')).toContain(`from${framework}(`);
  expect(loadProduct(dir).models).toEqual(framework === 'Strands' ? ['us.amazon.nova-lite-v1:0'] : []);
  expect(JSON.parse(offering).skills[0]).toMatchObject({ name: 'chat', conversational: true });
});

test.each([
  ["interrupt('Pay?')", true],
  ['({})', false],
])('of a graph that runs %s, init says what an interrupt will get only if it has one', async (node, isSaid) => {
  const code = `import { StateGraph } from '@langchain/langgraph';\nexport const graph = new StateGraph().addNode('a', () => ${node}).compile();`;
  const { code: exit, stderr } = await init(folder({ 'graph.ts': code }), '--yes');
  expect([exit, stderr.includes('Each interrupt gets true')]).toEqual([0, isSaid]);
});

test.each([
  [
    'a Go project',
    { 'go.mod': 'module tides', 'tides/main.go': 'package main' },
    /tides\/main\.go.*dockerfile:PATH or image:URI.*a2a:URL/s,
  ],
  ['code that is no server', { 'agent.ts': 'export const graph = {};' }, /in agent\.ts.*agent:\.\/hireable-agent\.ts/s],
  [
    'a Strands agent that callers would share',
    { 'desk.ts': `${STRANDS}export const desk = new Agent({});` },
    /desk\.ts\. Export a function/,
  ],
  ['two servers', TWO, /stdio:\.\/east\.js.*stdio:\.\/west\.js/s],
  ['a server that fails', { 'main.js': `throw new Error('No database'); ${STDIO}` }, /main\.js failed.*No database/s],
  ['workspaces', { 'apps/tides/package.json': '{}', 'apps/tides/main.js': STDIO }, /you mean: apps\/tides/],
])('with --yes, %s gets the choices and no files', async (_, files, choices) => {
  const dir = folder(files);
  const before = readdirSync(dir);

  const { code, stderr } = await init(dir, '--yes');

  expect([code, readdirSync(dir)]).toEqual([2, before]);
  expect(stderr).toMatch(choices);
  expect(stderr).toContain('Pick one with --source');
});

test('with no terminal the choices are listed too, and --source takes one', async () => {
  const dir = folder(TWO);

  expect(await init(dir)).toMatchObject({ code: 2, stderr: expect.stringContaining('stdio:./west.js') });
  expect(await init(dir, '--yes', '--source', 'stdio:./west.js')).toMatchObject({ code: 0 });
  expect(loadProduct(dir).source).toMatchObject({ entry: join(dir, 'west.js') });
});

test('a source that is named is taken although it fails, and the cause is shown', async () => {
  const dir = folder({ 'main.js': `throw new Error('No database'); ${STDIO}` });

  const result = await init(dir, '--yes', '--source', 'stdio:main.js');

  expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining('No database') });
  expect(loadProduct(dir).source).toMatchObject({ entry: join(dir, 'main.js') });
});

test('a person at a terminal is shown the choices, and asked', async () => {
  const dir = folder(TWO);
  const [keys, screen] = [Object.assign(new PassThrough(), { isTTY: true }), new PassThrough()];
  const spies = [
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(keys as any),
    vi.spyOn(process, 'stderr', 'get').mockReturnValue(screen as any),
  ];
  onTestFinished(() => spies.forEach((spy) => spy.mockRestore()));
  let shown = '';
  screen.on('data', (text) => (shown += text));

  const flags = { name: 'tides', description: 'Tides.', protocols: 'mcp' };
  const done = scaffold(dir, flags, { onProgress: (line) => (shown += line) });
  await vi.waitFor(() => expect(shown).toMatch(/east\.js.*west\.js.*Source/s), 30_000);
  keys.write('stdio:./west.js\n');
  await done;

  expect(loadProduct(dir).source).toMatchObject({ entry: join(dir, 'west.js') });
});
