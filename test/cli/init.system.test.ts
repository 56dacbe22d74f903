import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { unpackTar } from 'modern-tar';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadProduct } from '../../lib/product/load.js';
import { findPrograms, spell } from '../../lib/scaffold/detect.js';
import { readProjectCode } from '../../lib/scaffold/project-code.js';
import { scaffold } from '../../lib/scaffold/scaffold.js';
import { folder, hireable, ROOT } from '../support/project.js';

const init = (dir, ...flags) => hireable(['init', dir, '--no-install', ...flags]);
const read = (dir, name) => readFileSync(join(dir, name), 'utf8');
const namesIn = async (tarball) =>
  (await unpackTar(gunzipSync(readFileSync(tarball)))).map(({ header }) => header.name);

test('an empty folder gets a product named after it, whose text is kept as given', async () => {
  const dir = join(folder(), 'Café agent');
  const description = 'Says: "no" # and more';
  expect(await init(dir, '--yes', '--description', description)).toMatchObject({ code: 0 });
  expect(loadProduct(dir)).toMatchObject({ name: 'Cafe-agent', description, protocols: ['mcp', 'a2a', 'http'] });
  expect(JSON.parse(read(dir, 'cdk.json')).app).toBe('npx hireable synth');
});

test.each([
  ['stdio', 'mcp', { 'src/index.ts': 'await server.connect(new StdioServerTransport());' }],
  ['server', 'a2a', { 'main.js': "require('@a2a-js/sdk'); app.listen(9000);", Dockerfile: 'FROM scratch' }],
  ['server', 'http', { 'main.js': "app.post('/invocations', run).listen(8080);" }],
  ['dockerfile', 'mcp', { 'server.go': 'mux.Handle("/mcp", handler)', Dockerfile: 'FROM scratch' }],
])('a %s source is recognised, with %s, where nothing is installed to start it with', async (kind, protocol, files) => {
  const dir = folder({ ...files, 'package.json': '{ "main": false, "bin": null, "dependencies": { "absent": "1" } }' });
  await scaffold(dir, { yes: true });
  expect(loadProduct(dir)).toMatchObject({ source: { kind }, protocols: [protocol] });
  expect(existsSync(join(dir, 'agent.ts'))).toBe(false);
});

test.each([
  ['mcp, a2a.', undefined, { 'main.js': "require('@a2a-js/sdk'); app.post('/mcp', run).listen(port);" }],
  ['mcp, a2a, http, agui.', undefined, { Dockerfile: 'FROM scratch' }],
  ['mcp, a2a, http, agui.', 'image:registry.invalid/tides:1', {}],
])('a server that was not started may serve %s So --yes needs --protocols (%#)', async (choices, source, files) => {
  const dir = folder({ ...files, 'package.json': '{ "dependencies": { "absent": "1" } }' });
  await expect(scaffold(dir, { yes: true, source })).rejects.toThrow(`serves: ${choices}\nName them with --protocols`);
  await scaffold(dir, { yes: true, source, protocols: 'a2a' });
  expect(loadProduct(dir).protocols).toEqual(['a2a']);
});

const FAST_MCP = 'from fastmcp import FastMCP\nmcp = FastMCP()\nif __name__ == "__main__":\n    mcp.run';
const IMPORTED_MCP = 'from fastmcp import FastMCP\nmcp = FastMCP()\ndef main(): mcp.run()';

test.each([
  ['stdio:./tides.py mcp', { 'tides.py': `${FAST_MCP}()`, 'test_tides.py': 'import tides\nmain()' }],
  ['server:./tides.py mcp', { 'tides.py': `${FAST_MCP}(transport="http")` }],
  ['server:./main.py http', { 'main.py': 'app = BedrockAgentCoreApp()\napp.run()', Dockerfile: 'FROM scratch' }],
  [
    'stdio:tides mcp',
    {
      'pyproject.toml': '[project.scripts]\ntides = "tides:main"\nreset = "tides.reset:main"',
      'src/tides/__init__.py': 'from .server import (\n    main,\n)',
      'src/tides/server.py': `${FAST_MCP}()`,
      'src/tides/reset.py': 'def main(): ...',
    },
  ],
  ...[
    '\uFEFFfrom app.server import mcp\r',
    'from app import util, \\\n  server',
    'from app import(  # noqa (x)\n  server,\n)',
    'try: from app.server import *\nexcept ImportError: pass',
    'from whole.cli import main',
    'import_module("app.server:mcp")',
  ].map((imports): [string, Record<string, string>] => [
    'stdio:./api/app/main.py mcp',
    {
      'api/app/__init__.py': '',
      'api/app/main.py': `${imports}\nmain()`,
      'api/app/server.py': IMPORTED_MCP,
      'api/whole/__init__.py': IMPORTED_MCP,
      'api/app/reset.py': '"""\nimport server\n"""\nimport os as server\nreset()',
    },
  ]),
  [
    'stdio:tides mcp',
    {
      'pyproject.toml': '[tool.poetry.scripts]\ntides = { reference = "tides:main", type = "console" }',
      'lib/tides/__init__.py': IMPORTED_MCP,
      'lib/tides.py': '',
    },
  ],
])('in a Python project, %s is the one program to try', (expected, files) => {
  const { programs } = findPrograms(readProjectCode(folder(files)));
  expect(programs.map(([first]) => `${spell(first)} ${first.protocols.join()}`)).toEqual([expected]);
});

test('files that are there stay, and package.json and .gitignore only gain entries', async () => {
  const manifest = { name: '@acme/shop', version: '3.1.0', scripts: { test: 'mine' }, dependencies: { zod: '4.2.0' } };
  const dir = folder({
    '.gitignore': '*.out\nnode_modules',
    'cdk.json': '{}',
    'package.json': JSON.stringify(manifest, null, '\t'),
  });
  const { stdout } = await init(dir, '--yes', '--json');
  expect(JSON.parse(stdout).kept).toEqual(['cdk.json']);
  expect([read(dir, '.gitignore'), read(dir, 'cdk.json')]).toEqual(['*.out\nnode_modules\n.env\n', '{}']);
  expect(loadProduct(dir)).toMatchObject({ name: 'shop', version: '3.1.0' });
  expect(JSON.parse(read(dir, 'package.json'))).toMatchObject(manifest);
  expect(read(dir, 'package.json')).toContain('\n\t"name"');
  expect((await scaffold(dir, {})).written).toEqual([]);
});

test.each([
  ['agent:./hireable-agent.ts', 'hireable-agent'],
  ['agent:src/shop.ts', 'src/shop'],
])('beside an agent.ts that is not ours, the source %s gives a starter in %s.ts', async (source, stem) => {
  const dir = folder({ 'agent.ts': 'export const graph = {};' });
  await scaffold(dir, { yes: true, source });
  expect(loadProduct(dir).source.entry).toBe(join(dir, `${stem}.ts`));
  expect(read(dir, `${stem}.test.ts`)).toContain(`from './${basename(stem)}.js'`);
  expect(JSON.parse(read(dir, 'package.json')).scripts.test).toContain(`${stem}.test.ts`);
});

test('a stdio source is told of stateless, in a line that works once it is uncommented', async () => {
  const dir = folder({ 'server.js': '' });
  await scaffold(dir, { yes: true, source: 'stdio:./server.js' });
  const file = join(dir, 'hireable.yaml');
  writeFileSync(file, readFileSync(file, 'utf8').replace('# stateless', 'stateless'));

  expect(loadProduct(dir).source).toMatchObject({ stateless: true });
});

test('a stdio package becomes a dependency, and a checkout of hireable is packed, since npm would rebuild a link', async () => {
  const dir = folder();
  await scaffold(dir, { yes: true, source: 'stdio:@acme/notes/bin/serve.js' });
  const { dependencies, devDependencies } = JSON.parse(read(dir, 'package.json'));
  const names = await namesIn(join(dir, devDependencies.hireable.match(/^file:(hireable-.+\.tgz)$/)[1]));

  expect(dependencies).toEqual({ '@acme/notes': 'latest' });
  expect(names).toEqual(expect.arrayContaining(['package/dist/bin/hireable.js', 'package/hireable.schema.json']));
  expect(names.join('\n')).not.toMatch(/^package\/(\.|test|node_modules|lib\/.*\.ts$)/m);
});

/** Runs `init` on a new folder, from a copy of the package in a project whose package.json names it by `specifier`. */
function initFromInstalled(specifier?: string) {
  const manifest = JSON.stringify({ devDependencies: { hireable: specifier } });
  const copy = join(folder(specifier ? { 'package.json': manifest } : {}), 'node_modules/hireable');
  for (const name of ['dist', 'package.json']) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  const dir = folder();
  const args = [join(copy, 'dist/bin/hireable.js'), 'init', dir, '--yes', '--no-install', '--json'];
  const { written } = JSON.parse(execFileSync(process.execPath, args, { encoding: 'utf8' }));
  return { dir, written, specifier: JSON.parse(read(dir, 'package.json')).devDependencies.hireable };
}

test('a copy that was installed from git gives another project the same URL', () => {
  const url = 'git+https://git.invalid/hireable.git#v1';

  expect(initFromInstalled(url).specifier).toBe(url);
});

test.each([
  ['from a tarball', 'file:../gone.tgz'],
  ['globally', undefined],
])('a copy that was installed %s gives another project a tarball of itself', async (_, from) => {
  const { dir, written, specifier } = initFromInstalled(from);

  const tarball = specifier.match(/^file:(hireable-.+\.tgz)$/)[1];
  const names = await namesIn(join(dir, tarball));
  expect(written).toContain(tarball);
  expect(names).toEqual(expect.arrayContaining(['package/package.json', 'package/dist/bin/hireable.js']));
  expect(names.join()).not.toContain('node_modules');
});

test('with no terminal to ask on, it names the flags', async () => {
  expect(await init(folder())).toMatchObject({ code: 2, stderr: expect.stringContaining('--yes') });
});

test.each([
  [{ name: 'my agent' }, 'letters and digits'],
  [{ protocols: 'mpc' }, 'Did you mean "mcp"'],
  [{ source: 'stdio:dist/gone.js' }, 'does not exist'],
  [{ source: 'a2a:agent.example' }, 'an http(s) URL'],
])('%j is refused, and writes nothing', async (flags, message) => {
  const dir = folder();
  await expect(scaffold(dir, { yes: true, ...flags })).rejects.toMatchObject({
    exitCode: 2,
    message: expect.stringContaining(message),
  });
  expect(readdirSync(dir)).toEqual([]);
});

test.each(['The #1 summarizer', '“Short”', '&more'])(
  'the description %j is written so that it reads back',
  async (description) => {
    const dir = folder({ 'package.json': JSON.stringify({ name: 'shop', description }) });
    await scaffold(dir, { yes: true });
    expect(loadProduct(dir).description).toBe(description);
  },
);

test("the workflow goes to the repository's root, and only jobs that need AWS get a token", async () => {
  const root = folder();
  execFileSync('git', ['init', '-q'], { cwd: root });
  await scaffold(join(root, 'agents/shop'), { yes: true, ci: 'github' });
  const { permissions, jobs } = parse(read(root, '.github/workflows/shop.yml'));
  expect(jobs.verify.defaults.run['working-directory']).toBe('agents/shop/');
  expect([permissions, jobs.verify.permissions]).toEqual([{ contents: 'read' }, undefined]);
  expect(jobs.release).toMatchObject({ environment: 'marketplace', permissions: { 'id-token': 'write' } });
});
