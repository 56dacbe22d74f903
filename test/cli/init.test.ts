import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadProduct } from '../../lib/product/load.js';
import { folder, hireable } from '../support/project.js';

const init = (dir, ...flags) => hireable(['init', dir, '--no-install', ...flags]);
const read = (dir, name) => readFileSync(join(dir, name), 'utf8');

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
  ['dockerfile', 'mcp', { 'server.py': 'mcp = FastMCP()', Dockerfile: 'FROM scratch' }],
])('an existing %s source is recognised, with %s', async (kind, protocol, files) => {
  const dir = folder(files);
  await init(dir, '--yes');
  expect(loadProduct(dir)).toMatchObject({ source: { kind }, protocols: [protocol] });
  expect(existsSync(join(dir, 'agent.ts'))).toBe(false);
});

test('files that are there stay, and package.json only gains entries', async () => {
  const manifest = { name: '@acme/shop', scripts: { test: 'mine' }, dependencies: { zod: '4.2.0' } };
  const dir = folder({ '.gitignore': 'mine', 'cdk.json': '{}', 'package.json': JSON.stringify(manifest, null, '\t') });
  const { stdout } = await init(dir, '--yes', '--json');
  expect(JSON.parse(stdout).kept).toEqual(['cdk.json', '.gitignore']);
  expect([read(dir, '.gitignore'), read(dir, 'cdk.json'), loadProduct(dir).name]).toEqual(['mine', '{}', 'shop']);
  expect(JSON.parse(read(dir, 'package.json'))).toMatchObject(manifest);
  expect(read(dir, 'package.json')).toContain('\n\t"name"');
  expect(JSON.parse((await init(dir, '--json')).stdout).written).toEqual([]);
});

test.each([
  [[], '--yes'],
  [['--yes', '--name', 'my agent'], 'letters and digits'],
  [['--yes', '--protocols', 'mpc'], 'Did you mean "mcp"'],
  [['--yes', '--source', 'server:./gone.js'], 'does not exist'],
])('%j is refused, and writes nothing', async (flags, message) => {
  const dir = folder();
  expect(await init(dir, ...flags)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  expect(readdirSync(dir)).toEqual([]);
});

test("the workflow goes to the repository's root, and only jobs that need AWS get a token", async () => {
  const root = folder();
  execFileSync('git', ['init', '-q'], { cwd: root });
  await init(join(root, 'agents/shop'), '--yes', '--ci', 'github');
  const { defaults, permissions, jobs } = parse(read(root, '.github/workflows/shop.yml'));
  expect(defaults.run['working-directory']).toBe('agents/shop/');
  expect([permissions, jobs.verify.permissions]).toEqual([{ contents: 'read' }, undefined]);
  expect(jobs.release).toMatchObject({ environment: 'marketplace', permissions: { 'id-token': 'write' } });
});
