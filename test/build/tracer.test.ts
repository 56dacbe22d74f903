import { execFile, execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test } from 'vitest';
import { folder, ROOT } from '../support/project.js';
import { build, outputOf, packageAt, printing, productFile } from '../support/seller-projects.js';

const HEAD = `import fs, { readFileSync, existsSync } from 'node:fs'; import * as fsp from 'node:fs/promises';
  import path, { dirname, join, resolve } from 'node:path'; import { fileURLToPath } from 'node:url';
  import { tmpdir } from 'node:os'; import { createRequire } from 'node:module'; import { promisify } from 'node:util';
  import { ROOT, FILES, fromRoot } from './paths/index.js'; import legacy from './legacy.cjs'; import lib from 'lib';
  const id: string = process.argv[9];`;
const MODULES = {
  'src/paths/index.ts': "export * from './root.js'; export { fromRoot } from './from.js';",
  'src/paths/root.ts': `export const ROOT = new URL('../..', import.meta.url).pathname;
    export const FILES = { first: 'data/a.md' } as const;`,
  'src/paths/from.ts': `import { join } from 'path'; import { ROOT } from './root.js';
    export function fromRoot(...parts: string[]) { return join(ROOT, ...parts); }`,
  'src/legacy.cjs': "module.exports = { root: require('path').dirname(__dirname) }",
};
const [A, B, README, DEEP] = ['data/a.md', 'data/b.json', 'data/README.md', 'data/deep/c.md'];
const ALL = [README, A, B, DEEP];

const agent = (code: string, files = {}, yaml = '') =>
  folder({
    'hireable.yaml': productFile('agent: ./src/agent.ts', yaml),
    'src/agent.ts': `${HEAD}\n${code}`,
    ...MODULES,
    ...packageAt('node_modules/lib', {}, { 'index.js': '' }),
    ...Object.fromEntries([...ALL, 'notes.md'].map((path) => [path, '{}'])),
    ...files,
  });

async function traced(code: string) {
  const { contents, layers } = await build(agent(code));
  const files = contents.files.filter((path) => !path.startsWith('src/'));
  expect(layers.map(({ name }) => name)).toEqual([
    ...(files.length > 0 ? ['files'] : []),
    'runtime',
    'packages',
    'app',
  ]);
  return { files, leftOut: contents.leftOut.map(({ path }) => path) };
}

describe('what the code reads ships', () => {
  test.each([
    ["readFileSync(new URL('../data/a.md', import.meta.url))", [A]],
    ["readFileSync(join(__dirname, '..', 'data', 'a.md'))", [A]],
    ['readFileSync(`${dirname(fileURLToPath(import.meta.url))}/../data/a.md`)', [A]],
    ["readFileSync('data/a.md'); await fsp.readFile(join('.', 'data', 'b.json'))", [A, B]],
    ["fs.promises.readFile(resolve('data/a.md')); promisify(fs.readFile)(process.cwd() + '/data/b.json')", [A, B]],
    ["const { readFile: read } = await import('fs/promises'); read(process.env.FILE ?? './data/a.md')", [A]],
    ["readFileSync(join(ROOT, 'data/deep/c.md')); readFileSync(FILES.first)", [A, DEEP]],
    ["readFileSync(fromRoot('data', 'a.md')); readFileSync(join(legacy.root, 'data/b.json'))", [A, B]],
    ["const read = (name) => readFileSync(new URL(name, import.meta.url)); read('../data/a.md')", [A]],
    [
      "function f() { return readFileSync(join(DIR, 'a.md')) } const DIR = join(import.meta.dirname, '../data'); f()",
      [A],
    ],
    ["for (const n of ['a.md']) readFileSync('data/' + n); ['b.json'].map((n) => readFileSync(`data/${n}`))", [A, B]],
    ["new (class { dir = resolve('data'); read() { readFileSync(join(this.dir, 'a.md')) } })().read()", ALL],
    ['readFileSync(new URL(`../data/${id}.md`, import.meta.url))', [README, A, DEEP]],
    ["const dir = new URL('../data/', import.meta.url); readFileSync(new URL(id, dir))", ALL],
    ["fs.readdirSync('data')", ALL],
    ["lib(join(__dirname, '../data/a.md'), { folders: [fromRoot('data/deep')] })", [A, DEEP]],
    ["lib(join(__dirname, '../data/**/*.json'))", [B]],
    ["createRequire(import.meta.url)('../data/b')", [B]],
    ["fs.writeFileSync(join('data', id), ''); readFileSync('data/a.md')", [A]],
    ["fs.writeFileSync(`data/${id}.json`, ''); fs.readdirSync('data')", [README, A, DEEP]],
    ["fs.mkdirSync('data', { recursive: true }); lib(resolve('data/a.md'))", [A]],
  ])('%s', async (code, files) => {
    expect((await traced(code)).files).toEqual(files);
  });
});

describe('a string that only matches a name ships nothing', () => {
  test.each([
    "fetch(new URL(`/data/${id}`, 'https://example.com')); fetch(new URL('data/a.md', id))",
    "fsp.writeFile(join(tmpdir(), 'data', id), ''); readFileSync(join(tmpdir(), 'data/a.md'))",
    "lib(Promise.resolve('data'), ['data', 'a.md'].join('/'), { path: 'data/a.md' })",
    "// readFileSync('data/a.md')\nlib(\"readFileSync('data/a.md')\")",
    "{ const readFileSync = lib, join = lib; readFileSync(join('data', 'a.md')) }",
    'readFileSync(id); lib(ROOT, __filename)',
  ])('%s', async (code) => {
    expect(await traced(code)).toEqual({ files: [], leftOut: [] });
  });

  test.each([
    "fs.writeFileSync(join(process.cwd(), 'data', id), '')",
    "const out = resolve('data'); if (!existsSync(out)) fs.mkdirSync(out); lib(join(out, id))",
    "lib({ Key: path.posix.join('data', id) })",
    "readFileSync(join(process.env.MOUNT, 'data', id))",
    "lib.readFile('data/' + id)",
  ])('and the seller is told, where it is used as a path: %s', async (code) => {
    expect(await traced(code)).toEqual({ files: [], leftOut: ALL });
  });
});

describe('what a run on this machine may have left stays behind, with a warning', () => {
  test.each([
    ["fs.writeFileSync(`data/${id}.json`, ''); readFileSync(`data/${id}.json`)", [B]],
    ["fs.mkdirSync('data'); lib({ dest: 'data' }); fs.readdirSync('data')", ALL],
    ["fs.appendFileSync('notes.md', ''); readFileSync('notes.md')", ['notes.md']],
    ["lib({ filename: join(ROOT, 'app.log') })", ['app.log']],
  ])('%s', async (code, left) => {
    const { contents, warnings } = await build(agent(code, { 'app.log': 'a line' }));

    expect(contents.files.filter((path) => !path.startsWith('src/'))).toEqual([]);
    expect(contents.leftOut).toEqual(left.map((path) => ({ path, reason: 'written' })));
    expect(warnings).toEqual([expect.stringContaining('the code writes there')]);
  });

  test.each(['agent', 'server'])('but for what Git holds as it is: %s', async (kind) => {
    const dir = folder({
      'hireable.yaml': productFile(`${kind}: ./main.js`, 'protocols: [http]'),
      'main.js': "const fs = require('fs'); fs.writeFileSync('public/' + process.pid, ''); fs.readdirSync('public')",
      'public/seed.json': '{}',
      'public/used.json': '{}',
    });
    for (const args of [['init'], ['add', '.']]) execFileSync('git', args, { cwd: dir, stdio: 'ignore' });
    const shipped = async () => (await build(dir)).contents.files.filter((path) => path.startsWith('public/'));
    expect(await shipped()).toEqual(['public/seed.json', 'public/used.json']);

    for (const name of ['used', 'new']) writeFileSync(join(dir, `public/${name}.json`), '"a customer"');

    expect(await shipped()).toEqual(['public/seed.json']);
  });
});

describe('a file beside the code whose name is computed', () => {
  const files = { 'src/en.txt': '', 'de.txt': '' };

  test('ships', async () => {
    const app = await build(agent('readFileSync(new URL(`./${id}.txt`, import.meta.url))', files));

    expect(app.contents.files.filter((path) => path.endsWith('.txt'))).toEqual(['src/en.txt']);
  });

  test.each(['join(__dirname, id)', 'join(ROOT, `${id}.txt`)', '`${id}.txt`'])(
    'is warned of, where %s may be any file',
    async (path) => {
      const { contents } = await build(agent(`readFileSync(${path})`, files));

      expect(contents.files.filter((file) => file.endsWith('.txt'))).toEqual([]);
      expect(contents.leftOut).toContainEqual({ path: 'src/en.txt', reason: 'unread' });
    },
  );
});

test('a file that Git ignores is left out with a warning, unless image.include names it', async () => {
  const [code, files] = ["readFileSync('data/a.md'); fs.readdirSync('data/deep')", { '.gitignore': '*.md' }];

  const [plain, included] = [
    await build(agent(code, files)),
    await build(agent(code, files, `image: { include: [${A}] }`)),
  ];

  expect(plain.warnings).toEqual([expect.stringMatching(/ignored by Git\): data\/a.md\. .*image.include/)]);
  expect(included.contents.files).toContain(A);
  expect(included.warnings).toEqual([]);
});

test('a file that a library is given by a relative name is left out with a warning', async () => {
  const app = await build(
    agent("import './db.js'", { 'src/db.ts': "import lib from 'lib'; lib('app.db')", 'app.db': '' }),
  );

  expect(app.warnings).toEqual([expect.stringMatching(/not seen to read them\): app\.db\. /)]);
});

test.each(['agent', 'server'])(
  'a computed import takes no ignored file into the image unless it is included: %s',
  async (kind) => {
    const project = (yaml: string) =>
      folder({
        'hireable.yaml': productFile(`${kind}: ./dist/main.js`, `protocols: [http]\n${yaml}`),
        'dist/main.js': 'require(`../data/${process.argv[9]}.json`); require(`./plugins/${process.argv[9]}.js`)',
        'dist/plugins/one.js': '',
        'data/prices.json': '{}',
        'data/customers.json': '{}',
        '.gitignore': 'dist\ncustomers.json',
      });

    await expect(build(project(''))).rejects.toThrow(/: data\/customers\.json\. .*image\.include/);
    expect((await build(project('image: { include: [data/] }'))).contents.files).toContain('data/customers.json');
  },
);

test("'!PATH' leaves out what the code reads, and ends a warning", async () => {
  const code = "fs.readdirSync('data'); fs.writeFileSync('notes.md', '')";

  const app = await build(agent(code, {}, "image: { include: ['!data/deep', '!**/*.json', '!notes.md'] }"));

  expect(app.contents.files.filter((path) => !path.startsWith('src/'))).toEqual([README, A]);
  expect(app.warnings).toEqual([]);
});

test('an edit to the module that holds a path is seen from the one that reads it', async () => {
  const dir = agent('readFileSync(FILES.first)');
  await build(dir);

  writeFileSync(join(dir, 'src/paths/root.ts'), MODULES['src/paths/root.ts'].replace(A, B));

  expect((await build(dir)).contents.files.filter((path) => path.startsWith('data/'))).toEqual([B]);
});

test('what a worker reads ships too', async () => {
  const code = "import { Worker } from 'worker_threads'; new Worker('./jobs/worker.cjs')";
  const files = { 'jobs/worker.cjs': "require('fs').readFileSync(__dirname + '/../notes.md')" };

  expect((await build(agent(code, files))).contents.files).toEqual(
    expect.arrayContaining(['jobs/worker.cjs', 'notes.md']),
  );
});

test('code whose values multiply or refer to themselves is traced to its end', async () => {
  const steps = Array.from({ length: 300 }, (_, n) => `const f${n + 1} = (x) => f${n}(x + 'a') + f${n}(id ? x : 'b');`);
  const lists = steps.map((_, n) => `const a${n + 1} = [...a${n}, ...a${n}, [a${n}, a${n}]]; lib(a${n + 1});`);
  const code = `const a0 = [id]; ${lists.join('\n')}
    const f0 = (x) => f300(x); ${steps.join('\n')} let up = __dirname; while (id) up = dirname(up);
    readFileSync(f300(up)); readFileSync('data/a.md')`;

  expect((await traced(code)).files).toEqual([A]);
});

test('an unchanged build loads no bundler, parser or scanner', async () => {
  const dir = agent("readFileSync('data/a.md')");
  const hooks = `import { writeSync } from 'node:fs';
    export const load = (url, context, next) => (writeSync(2, url + '\\n'), next(url, context));`;
  const spy = folder({
    'hooks.mjs': hooks,
    // The command's bundle would hide which modules it starts.
    'spy.mjs': `(await import('node:module')).register('./hooks.mjs', import.meta.url);
      await (await import('${join(ROOT, 'dist/lib/cli/main.js')}')).main(process.argv.slice(2));`,
  });
  const loaded = async () => {
    const { stderr } = await promisify(execFile)(process.execPath, [join(spy, 'spy.mjs'), 'image', dir]);
    return ['acorn', 'secretlint', 'esbuild'].filter((name) => stderr.includes(name));
  };

  expect(await loaded()).toEqual(['acorn', 'secretlint', 'esbuild']);
  expect(await loaded()).toEqual([]);
});

describe("of an agent's other dependencies", () => {
  const LOADER = 'module.exports = (name) => require(name)';
  const using = (code: string, host: string, files = {}) => {
    const names = ['host', 'driver', 'host-extra', 'unused'];
    return build(
      folder({
        'hireable.yaml': productFile('agent: ./agent.ts'),
        'package.json': JSON.stringify({ dependencies: Object.fromEntries(names.map((name) => [name, '1'])) }),
        'agent.ts': printing("import load from 'host'; import fs from 'fs';", code),
        ...Object.assign(
          {},
          ...names.map((name) => packageAt(`node_modules/${name}`, {}, { 'index.js': `module.exports = '${name}'` })),
        ),
        'node_modules/host/index.js': host,
        ...files,
      }),
    );
  };

  test.each([
    ['the agent', "load('driver')", LOADER, {}, 'agent.ts names it'],
    [
      'its settings',
      "load(fs.readFileSync(new URL('db.yaml', import.meta.url), 'utf8').slice(4))",
      LOADER,
      { 'db.yaml': 'db: driver' },
      'db.yaml names it',
    ],
    [
      'the loader',
      "load('db')",
      "module.exports = (kind) => require({ db: 'driver' }[kind] ?? kind)",
      {},
      'host may load it',
    ],
  ])('one that %s names ships, and build says why', async (_, code, host, files, reason) => {
    const app = await using(code, host, files);

    expect(await outputOf(app)).toBe('driver');
    expect(app.contents.installed).toEqual([
      { name: 'host', reason: 'its index.js loads modules by a computed name' },
      { name: 'driver', reason },
      { name: 'host-extra', reason: 'it is named like a plugin of host' },
    ]);
    expect(app.warnings).toEqual([expect.stringMatching(/^Left out .*: unused\. .*image.external/)]);
  });

  test.each([
    ['`dri${process.env.REST ?? "ver"}`', ['driver']],
    ['`host-${process.env.KIND}`', ['host-extra']],
    ['process.env.ANY', ['driver', 'host-extra', 'unused']],
  ])('import(%s) in the agent ships those that the name may be', async (name, shipped) => {
    const app = await using(`[load, await import(${name})]`, '');

    expect(app.contents.installed.map((each) => each.name)).toEqual(shipped);
  });

  test.each([
    ['the agent', "(await new Function('name', 'return import(name)')('driver')).default", ''],
    ['a package', "(await load('driver')).default", "module.exports = new Function('name', 'return import(name)')"],
  ])('one ships when %s hides its import from the bundler', async (_, code, host) => {
    expect((await using(code, host)).contents.installed).toContainEqual({
      name: 'driver',
      reason: 'agent.ts names it',
    });
  });

  test('none ships for a package that only talks of such things', async () => {
    const app = await using(
      'load',
      "module.exports = ['require(name) and __dirname', { __filename: 1 }.__filename] /* import(x) */",
    );

    expect(app.layers.map(({ name }) => name)).toEqual(['runtime', 'packages', 'app']);
    expect(app.warnings).toEqual([]);
  });
});
