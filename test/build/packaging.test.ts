import { chmodSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import type { BuiltApp } from '../../lib/build/built-app.js';
import { hoist } from '../../lib/build/node/hoist.js';
import { folder } from '../support/project.js';
import { build, outputOf, packageAt, printing, productFile } from '../support/seller-projects.js';
import { filesOf } from '../support/tiny-images.js';

const READS_BESIDE = "module.exports = require('fs').readFileSync(__dirname + '/data.txt', 'utf8')";
const reader = (dir: string, text: string, manifest = {}) =>
  packageAt(dir, manifest, { 'index.js': READS_BESIDE, 'data.txt': text });
const installedIn = (app: BuiltApp) =>
  app.packages.filter(({ shipped }) => shipped === 'installed').map(({ name }) => name);
const agent = (code: string, files: object, yaml = '') =>
  folder({ 'hireable.yaml': productFile('agent: ./src/agent.ts', yaml), 'src/agent.ts': code, ...files });

function link(root: string, links: Record<string, string>) {
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    symlinkSync(join(root, target), join(root, path));
  }
  return root;
}

afterEach(() => void vi.unstubAllEnvs());

test.each([
  ['a constant', "const name = 'driver'; export default (await import(name)).default"],
  [
    'a table of providers, some of them not installed',
    `const TABLE = { one: { from: 'driver' }, two: { from: 'absent' } };
    const load = (wanted) => import(Object.entries(TABLE).find(([name]) => name === wanted)[1].from);
    const { code } = await load('two').catch((error) => error);
    export default code === 'ERR_MODULE_NOT_FOUND' && (await load('one')).default`,
  ],
  [
    'a require of its own making',
    `import { createRequire as make } from 'node:module'; const require = make(import.meta.url);
    export default require('./package.json').name === 'a' && require('node:path').basename(require('driver'))`,
  ],
  [
    'a function made of text',
    "const load = new Function('name', 'return import(name)'); export default (await load('driver')).default",
  ],
  [
    'a table that it exports and hands to its own function',
    `export const DRIVERS = [{ from: 'driver' }]; const load = ({ from }) => import(from);
    let found; for (const each of DRIVERS) found = await load(each); export default found.default`,
  ],
])('a dependency is bundled with what it loads through %s', async (_, code) => {
  const files = {
    ...packageAt('node_modules/a', { type: 'module' }, { 'index.js': code }),
    ...packageAt('node_modules/driver', {}, { 'index.js': "module.exports = 'ok'" }),
  };

  const app = await build(agent(printing("import a from 'a';", 'a'), files));

  expect(await outputOf(app)).toBe('ok');
  expect(installedIn(app)).toEqual([]);
});

describe.each([
  ['of their own', ''],
  ['with the agent', "import './cycle.ts';"],
])('packages in a bundle %s', (_, first) => {
  const built = (imports: string, expression: string, files: object) =>
    build(agent(printing(first + imports, expression), { 'src/cycle.ts': "import './agent.ts';", ...files }));

  test('get the `main` of a package that they require, and share it with those that import it', async () => {
    const app = await built("import a from 'a'; import dual from 'dual';", '[a(), a === dual]', {
      ...packageAt('node_modules/a', {}, { 'index.js': "module.exports = require('dual')" }),
      ...packageAt(
        'node_modules/dual',
        { main: 'lib/main', module: 'lib/module.mjs' },
        { 'lib/main.js': "module.exports = () => 'ok'", 'lib/module.mjs': "export default () => 'ok'" },
      ),
    });

    expect(await outputOf(app)).toEqual(['ok', true]);
    expect(installedIn(app)).toEqual([]);
  });

  test('learn that an optional peer is missing only when they ask for it', async () => {
    const code = "exports.ask = [async () => require('absent/sub'), () => import('@no/peer')]";

    const app = await built(
      "import { ask } from 'a';",
      'await Promise.all(ask.map((load) => load().catch(({ code }) => code)))',
      packageAt('node_modules/a', {}, { 'index.js': code }),
    );

    expect(await outputOf(app)).toEqual(['MODULE_NOT_FOUND', 'ERR_MODULE_NOT_FOUND']);
    expect(installedIn(app)).toEqual([]);
  });

  test('need the dependencies that they list', async () => {
    const files = packageAt(
      'node_modules/a',
      { dependencies: { b: '1' } },
      { 'index.js': "exports.b = () => require('b')" },
    );

    await expect(built("import a from 'a';", 'a', files)).rejects.toThrow('a depends on b, which is not installed');
  });
});

describe("an agent's dependency ships as installed when it", () => {
  test.each([
    ['reads a file beside itself', { 'index.js': READS_BESIDE, 'data.txt': 'ok' }],
    [
      'requires by a computed name',
      { 'index.js': "module.exports = require(process.env.NONE ?? './b')", 'b.js': "module.exports = 'ok'" },
    ],
    ...[
      "(function (factory) { factory(require, module) })((require, module) => { module.exports = require('./b') })",
      "const load = typeof __webpack_require__ === 'function' ? __non_webpack_require__ : require; module.exports = load('./b')",
      "module.exports = module.require(process.env.NONE ?? './b')",
    ].map((code): [string, Record<string, string>] => [
      `hides its require with ${code}`,
      { 'index.js': code, 'b.js': "module.exports = 'ok'" },
    ]),
    ...[
      "all.one.from = './b'",
      "const alias = all.one; alias.from = './b'",
      "const { one } = all; [one.from] = ['./b']",
      "const set = (entry) => { entry.from = './b' }; set(all.one)",
      "Object.values(all).forEach((entry) => { entry.from = './b' })",
      "const get = () => all; get().one.from = './b'",
      "Reflect.set(all.one, 'from', './b')",
      "exports.DRIVERS = all; require('./change.js')",
    ].map((change): [string, Record<string, string>] => [
      `requires from a table that it changes with ${change}`,
      {
        'index.js': `const all = { one: { from: 'node:fs' } }; ${change}; module.exports = require(all.one.from)`,
        'change.js': "require('./index.js').DRIVERS.one.from = './b'",
        'b.js': "module.exports = 'ok'",
      },
    ]),
    ...Object.entries({
      function: ["export function load(name) { return import(name) } load('node:fs')", "load('./b.js')"],
      constant: ["export const load = (name) => import(name); load('node:fs')", "load('./b.js')"],
      class: [
        "export class load { name = 'node:fs'; go() { return import(this.name) } }",
        "new (class extends load { name = './b.js' })().go()",
      ],
    }).map(([kind, [loader, use]]): [string, Record<string, string>] => [
      `has a ${kind} that loads what another module names`,
      {
        'package.json': '{ "name": "a", "type": "module" }',
        'index.js': `import { load } from './load.mjs'; export default (await ${use}).default`,
        'load.mjs': loader,
        'b.js': "export default 'ok'",
      },
    ]),
    [
      'starts a worker',
      {
        'package.json': '{ "name": "a", "type": "module" }',
        'index.js': `import { Worker } from 'node:worker_threads'; import { once } from 'node:events';
          export default (await once(new Worker(new URL('./worker.js', import.meta.url)), 'message'))[0]`,
        'worker.js': "import { parentPort } from 'node:worker_threads'; parentPort.postMessage('ok')",
      },
    ],
  ])('%s', async (_, files) => {
    const plain = packageAt(
      'node_modules/plain',
      {},
      { 'index.js': "// Needs no __dirname.\nmodule.exports = require('a')" },
    );
    const imports =
      'type' in JSON.parse(files['package.json'] ?? '{}') ? "import a from 'a';" : "import a from 'plain';";

    const app = await build(agent(printing(imports, 'a'), { ...plain, ...packageAt('node_modules/a', {}, files) }));

    expect(await outputOf(app)).toBe('ok');
    expect(installedIn(app)).toEqual(['a']);
  });

  test('has a module that cannot do without a missing package, which the reason names', async () => {
    const files = packageAt(
      'node_modules/a',
      { type: 'module' },
      { 'index.js': "export default process.env.NONE ? import('./b.js') : 'ok'", 'b.js': "import 'absent'" },
    );

    const app = await build(agent(printing("import a from 'a';", 'a'), files));

    expect(await outputOf(app)).toBe('ok');
    expect(app.contents.installed).toEqual([
      { name: 'a', reason: 'its b.js cannot be bundled (Could not resolve "absent")' },
    ]);
  });

  test('must, but without its source maps', async () => {
    const files = {
      ...reader('node_modules/a', 'ok'),
      'node_modules/a/index.js.map': '',
      'node_modules/a/world.map': '',
    };

    const app = await build(agent(printing("import a from 'a';", 'a'), files));

    expect(Object.keys(await filesOf(app.layers)).filter((path) => path.endsWith('.map'))).toEqual([
      'node_modules/a/world.map',
    ]);
  });

  test.each([
    ['nothing reads them', {}, '', false],
    ['the compiler ships too', { dependencies: { typescript: '1' } }, '', true],
    ['image.external names it', {}, 'image: { external: [a] }', true],
  ])('must, and has its types only if needed: %s', async (_, manifest, yaml, hasTypes) => {
    const files = {
      ...reader('node_modules/a', 'ok', manifest),
      ...packageAt('node_modules/typescript', {}),
      'node_modules/a/index.d.ts': '',
    };

    const app = await build(agent(printing("import a from 'a';", 'a'), files, yaml));

    expect('node_modules/a/index.d.ts' in (await filesOf(app.layers))).toBe(hasTypes);
  });

  test('is there in two versions', async () => {
    const files = {
      ...reader('node_modules/a', 'new', { version: '2.0.0' }),
      ...packageAt('node_modules/b', {}, { 'index.js': "module.exports = require('a')" }),
      ...reader('node_modules/b/node_modules/a', 'old'),
    };

    expect(
      await outputOf(await build(agent(printing("import a from 'a'; import b from 'b';", '[a, b]'), files))),
    ).toEqual(['new', 'old']);
  });

  test('is the peer of one that does, so that there is a single copy', async () => {
    const files = {
      ...packageAt(
        'node_modules/a',
        { peerDependencies: { peer: '1' } },
        { 'index.js': "exports.dir = __dirname; exports.peer = require('peer')" },
      ),
      ...packageAt('node_modules/peer', {}, { 'index.js': 'module.exports = class {}' }),
    };

    expect(
      await outputOf(
        await build(agent(printing("import a from 'a'; import peer from 'peer';", 'a.peer === peer'), files)),
      ),
    ).toBe(true);
  });

  test('is a plugin that another loads by name, but not when it is for development', async () => {
    const manifest = { dependencies: { host: '1', plugin: '1', hireable: '1' }, devDependencies: { linter: '1' } };
    const files = {
      'package.json': JSON.stringify(manifest),
      ...packageAt(
        'node_modules/host',
        { peerDependenciesMeta: { linter: { optional: true } } },
        { 'index.js': 'module.exports = (name) => require(name)' },
      ),
      ...packageAt('node_modules/plugin', {}, { 'index.js': "module.exports = 'ok'" }),
      ...packageAt('node_modules/linter', {}),
      ...packageAt('node_modules/hireable', {}),
    };

    const app = await build(agent(printing("import load from 'host';", "load('plugin')"), files));

    expect(await outputOf(app)).toBe('ok');
    expect(installedIn(app)).toEqual(['host', 'plugin']);
  });
});

test("an agent finds the files that its own modules and its workspaces' name", async () => {
  const code = printing(
    `import { readFileSync } from 'node:fs'; import { join } from 'node:path'; import shared from 'shared';
     const read = (file: string | URL) => readFileSync(file, 'utf8'); const language = 'de';`,
    `[
      read(new URL('../prompts/system.md', import.meta.url)),
      read(join(import.meta.dirname, '..', 'locales', language + '.txt')),
      JSON.parse(read(new URL('../package.json', import.meta.url))).version,
      'import.meta.url',
      shared,
    ]`,
  );
  const root = folder({
    'agent/hireable.yaml': productFile('agent: ./src/agent.ts'),
    'agent/package.json': '{ "name": "agent", "version": "3.0.0" }',
    'agent/src/agent.ts': code,
    'agent/prompts/system.md': 'prompt',
    'agent/locales/de.txt': 'hallo',
    'agent/notes.md': '',
    ...reader('shared', 'from a workspace'),
  });

  const app = await build(join(link(root, { 'node_modules/shared': 'shared' }), 'agent'));

  expect(await outputOf(app)).toEqual(['prompt', 'hallo', '3.0.0', 'import.meta.url', 'from a workspace']);
  expect(await filesOf(app.layers)).not.toHaveProperty(['notes.md']);
});

test.each([
  ['genkit', '{ plugins: [] }', 'prompts/sub/desk.prompt'],
  ['genkit/beta', "{ promptDir: './other' }", 'other/desk.prompt'],
])('an agent on %s gets the prompts that it loads with %s', async (from, options, prompt) => {
  const code = 'exports.genkit = () => 1';
  const files = {
    ...packageAt('node_modules/genkit', {}, { 'index.js': code, 'beta.js': code }),
    'prompts/sub/desk.prompt': '',
    'prompts/notes.md': '',
    'other/desk.prompt': '',
  };

  const app = await build(agent(printing(`import { genkit } from '${from}';`, `genkit(${options})`), files));

  expect(app.contents.files).toEqual([prompt, 'src/agent.ts']);
});

test("an agent's worker ships with what it imports", async () => {
  const imports = "import { once } from 'node:events'; import { Worker } from 'node:worker_threads';";
  const files = {
    'src/worker.cjs': "require('node:worker_threads').parentPort.postMessage(require('./helper.cjs'))",
    'src/helper.cjs': "module.exports = require('a')",
    ...packageAt('node_modules/a', {}, { 'index.js': "module.exports = 'ok'" }),
  };

  const app = await build(
    agent(printing(imports, "await once(new Worker(new URL('./worker.cjs', import.meta.url)), 'message')"), files),
  );

  expect(await outputOf(app)).toEqual(['ok']);
});

describe('an existing server', () => {
  const SEEN = "[here, fs.readFileSync('public/page.html', 'utf8'), a, process.argv.slice(2)]";
  const helper = (dir: string) =>
    `import fs from 'node:fs'; export default fs.readFileSync(${dir} + '/note.txt', 'utf8') as string`;
  const imports = "import fs from 'node:fs'; import a from 'a'; import here from './lib/here.js';";
  const IS_MAIN = 'import.meta.filename === process.argv[1]';

  test.each([
    [
      'CommonJS',
      {},
      'server.js',
      `const fs = require('fs'), a = require('a'), here = require('./lib/' + 'here'.trim());`,
      'require.main === module',
      { 'lib/here.js': READS_BESIDE.replace('data', 'note') },
    ],
    [
      'ESM',
      { type: 'module' },
      'server.js',
      imports,
      IS_MAIN,
      { 'lib/here.js': helper('import.meta.dirname').replace(' as string', '') },
    ],
    [
      'TypeScript as CommonJS',
      {},
      'server.ts',
      imports,
      'require.main === module',
      { 'lib/here.ts': helper('__dirname') },
    ],
    [
      'TypeScript as ESM',
      { type: 'module' },
      'server.ts',
      `${imports} await 0;`,
      IS_MAIN,
      { 'lib/here.ts': helper('import.meta.dirname') },
    ],
  ])('in %s runs as it does at home', async (_, manifest, entry, head, isMain, files) => {
    const dir = folder({
      'hireable.yaml': productFile(`server: ./${entry}, args: [--flag]`),
      'package.json': JSON.stringify({ name: 'server', ...manifest }),
      [entry]: `${head}\nif (${isMain}) { ${printing('', SEEN)} }`,
      'lib/note.txt': 'note',
      'public/page.html': 'page',
      ...reader('node_modules/a', 'a'),
      ...files,
    });

    expect(await outputOf(await build(dir))).toEqual(['note', 'page', 'a', ['--flag']]);
  });

  test('leaves behind what Git ignores, but not the folder that it starts from', async () => {
    const local = [
      'customers.db',
      'logs/today.txt',
      '.github/ci.yml',
      '.env',
      'config/tls.key',
      'cdk.out/x.json',
      'image.tar',
    ];
    const dir = folder({
      'hireable.yaml': productFile('server: ./dist/server.js'),
      '.gitignore': 'dist/\n*.db\nlogs',
      'dist/server.js': '',
      'dist/views/index.html': '',
      ...Object.fromEntries(local.map((name) => [name, ''])),
    });

    const paths = Object.keys(await filesOf((await build(dir)).layers));

    expect(paths.filter((path) => path.startsWith('source/'))).toEqual([
      'source/dist/views/index.html',
      'source/dist/server.js',
    ]);
  });

  test.each([
    ['beside an ignored module that it needs', ''],
    ['in a folder that a repository above ignores', '*'],
  ])('leaves behind an ignored file %s', async (_, rulesAbove) => {
    const root = folder({
      '.git/HEAD': '',
      '.gitignore': rulesAbove,
      'app/hireable.yaml': productFile('server: ./server.js'),
      'app/.gitignore': 'config.*',
      'app/server.js':
        "require('./config.js'); for (const name of ['page.html', 'config.json']) require('fs').readFileSync(name)",
      'app/config.js': '',
      'app/config.json': '{ "password": "hunter2" }',
      'app/page.html': '',
    });

    const paths = Object.keys(await filesOf((await build(join(root, 'app'))).layers));

    expect(paths.filter((path) => path.startsWith('source/'))).toEqual([
      'source/page.html',
      'source/config.js',
      'source/server.js',
    ]);
  });

  test("runs from pnpm's layout, with workspaces in JavaScript and TypeScript", async () => {
    const store = (id: string, name: string) => `node_modules/.pnpm/${id}/node_modules/${name}`;
    const root = folder({
      'apps/api/hireable.yaml': productFile('server: ./server.ts'),
      'apps/api/package.json': JSON.stringify({
        name: 'api',
        dependencies: { a: '1', b: '2', built: '*', typed: '*' },
      }),
      'apps/api/server.ts': printing(
        "import a from 'a'; import b from 'b'; import built from 'built'; import typed from 'typed';",
        '[a, b, built, typed]',
      ),
      ...packageAt(store('a@1', 'a'), { dependencies: { b: '1' } }, { 'index.js': "module.exports = require('b')" }),
      ...reader(store('b@1', 'b'), 'b1'),
      ...reader(store('b@2', 'b'), 'b2', { version: '2.0.0' }),
      ...packageAt(
        'libs/built',
        { main: 'dist' },
        { '.gitignore': 'dist\n*.db', 'dist/index.js': READS_BESIDE, 'dist/data.txt': 'built', 'x.db': '' },
      ),
      ...packageAt(
        'libs/typed',
        { main: 'index.ts' },
        { 'index.ts': `${READS_BESIDE} as string`, 'data.txt': 'typed' },
      ),
    });
    link(root, {
      [store('a@1', 'b')]: store('b@1', 'b'),
      'apps/api/node_modules/a': store('a@1', 'a'),
      'apps/api/node_modules/b': store('b@2', 'b'),
      'apps/api/node_modules/built': 'libs/built',
      'apps/api/node_modules/typed': 'libs/typed',
    });

    const app = await build(join(root, 'apps/api'));

    expect(await outputOf(app)).toEqual(['b1', 'b2', 'built', 'typed']);
    expect(await filesOf(app.layers)).not.toHaveProperty(['node_modules/built/x.db']);
  });

  test('needs its dependencies installed', async () => {
    const files = {
      'hireable.yaml': productFile('server: ./server.js'),
      'server.js': '',
      'package.json': '{ "dependencies": { "absent": "1" } }',
    };

    await expect(build(folder(files))).rejects.toThrow('depends on absent, which is not installed');
  });
});

describe('a stdio package', () => {
  const product = (source: string, bin: unknown) =>
    folder({
      'hireable.yaml': productFile(`stdio: '${source}'`),
      ...packageAt('node_modules/@acme/tool', { bin }, { 'one.js': '', 'two.js': '' }),
    });

  test.each([
    ['@acme/tool', './one.js', 'one.js'],
    ['@acme/tool', { other: 'one.js', tool: 'two.js' }, 'two.js'],
    ['@acme/tool', { cli: 'one.js', 'acme-mcp': 'two.js' }, 'two.js'],
    ['@acme/tool/two.js', './one.js', 'two.js'],
    ['./node_modules/@acme/tool/two.js', './one.js', 'two.js'],
  ])('%s with the commands %j starts %s', async (source, bin, file) => {
    const files = await filesOf((await build(product(source, bin))).layers);

    expect(files['index.cjs']).toContain(`"node_modules/@acme/tool/${file}"`);
    expect(files).toHaveProperty([`node_modules/@acme/tool/${file}`]);
  });

  test('must be installed, and have one evident command', async () => {
    await expect(build(product('absent', ''))).rejects.toThrow('npm install absent');
    await expect(build(product('@acme/tool', { a: 'one.js', b: 'two.js' }))).rejects.toThrow(
      '@acme/tool/one.js, @acme/tool/two.js',
    );
  });
});

describe('native code', () => {
  const elf = (machine: number) => Buffer.concat([Buffer.from('\x7fELF'), Buffer.alloc(14), Buffer.from([machine, 0])]);
  const [X64, ARM64] = [elf(62), elf(183)];
  const using = (files: object) => build(agent("import 'addon'", files, 'image: { external: [addon] }'));
  const binariesIn = async (app: BuiltApp) =>
    Object.keys(await filesOf(app.layers)).filter((path) => path.endsWith('.node'));

  test('of a package with many builds, only the arm64 one ships', async () => {
    const builds = { 'linux-x64/a.node': X64, 'linux-arm64/a.node': ARM64, 'win32/a.node': 'MZ', 'binding.gyp': '' };

    expect(await binariesIn(await using(packageAt('node_modules/addon', {}, builds)))).toEqual([
      'node_modules/addon/linux-arm64/a.node',
    ]);
  });

  test("a binary package is fetched for arm64, once, at the version of the host's", async () => {
    const published = folder(packageAt('package', { name: 'addon-linux-arm64', cpu: ['arm64'] }, { 'a.node': ARM64 }));
    const npm = `#!/bin/sh\n[ "$2" = addon-linux-arm64@1.2.3 ] && mkdir "$0.ran" && tar -C ${published} -czf "$npm_config_pack_destination/a.tgz" package`;
    const bin = folder({ npm });
    chmodSync(join(bin, 'npm'), 0o755);
    vi.stubEnv('PATH', `${bin}:${process.env.PATH}`);
    const names = ['addon-linux-x64', 'addon-linux-arm64', 'addon-linux-arm64-musl', 'addon-darwin-arm64'];
    const files = {
      ...packageAt('node_modules/addon', {
        optionalDependencies: Object.fromEntries(names.map((name) => [name, '^1.0.0'])),
      }),
      ...packageAt('node_modules/addon-linux-x64', { cpu: ['x64'], version: '1.2.3' }, { 'a.node': X64 }),
    };

    for (const app of [await using(files), await using(files)]) {
      expect(await binariesIn(app)).toEqual(['node_modules/addon-linux-arm64/a.node']);
      expect(join(app.dir, 'node_modules/addon-linux-x64/a.node')).toSatisfy(existsSync);
    }
  });

  test.each([
    ['compiled on the host', packageAt('node_modules/addon', {}, { 'build/Release/a.node': X64 })],
    ['never compiled', packageAt('node_modules/addon', {}, { 'binding.gyp': '' })],
    [
      'published for x64 alone',
      {
        ...packageAt('node_modules/addon', { optionalDependencies: { 'addon-linux-x64': '1.0.0' } }),
        ...packageAt('node_modules/addon-linux-x64', { cpu: ['x64'] }, { 'a.node': X64 }),
      },
    ],
  ])('an addon %s is an error that names it and the way out', async (_, files) => {
    await expect(using(files)).rejects.toThrow(/addon 1.0.0 has native code.*Dockerfile/);
  });

  test('a program for the host is left out, with a warning', async () => {
    const app = await using(packageAt('node_modules/addon', {}, { 'bin/ffmpeg': X64 }));

    expect(await filesOf(app.layers)).not.toHaveProperty(['node_modules/addon/bin/ffmpeg']);
    expect(app.warnings).toEqual([expect.stringContaining('bin/ffmpeg of addon')]);
  });

  test('an optional addon with no arm64 build is left out', async () => {
    const files = {
      ...packageAt('node_modules/addon', { optionalDependencies: { faster: '1' } }),
      ...packageAt('node_modules/faster', {}, { 'a.node': X64 }),
    };

    expect(installedIn(await using(files))).toEqual(['addon']);
  });
});

test('in any hoisted tree, each package finds the copies that it found before', async () => {
  // Each depends only on later ones or on its own cycle of first versions, as real installs do.
  const edges = fc.array(fc.array(fc.nat(11), { maxLength: 4 }), { minLength: 12, maxLength: 12 });
  await fc.assert(
    fc.asyncProperty(edges, async (graph) => {
      const node = (id: number) => ({ name: `@s/p${id % 4}`, package: { dir: String(id) } });
      const needs = ({ dir }: { dir: string }) => {
        const targets = graph[Number(dir)].filter((id) => id > Number(dir) || (id < 4 && Number(dir) < 4));
        return [...new Map(targets.map((id) => [id % 4, node(id)])).values()];
      };

      const placed = await hoist([node(0), node(1), node(2), node(3)], needs);

      const resolve = (from: string, name: string) =>
        placed.get(posix.join(from, 'node_modules', name)) ??
        (from === '.' ? undefined : resolve(posix.dirname(from), name));
      for (const [path, owner] of placed) {
        for (const { name, package: needed } of needs(owner)) expect(resolve(path, name)).toEqual(needed);
      }
    }),
    { seed: 1 },
  );
});
