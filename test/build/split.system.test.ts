// An agent's packages are bundled apart from its code. Nothing that the code can see may tell that from one bundle.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { buildApp, fingerprintOf } from '../../lib/build/index.js';
import { bundleApp } from '../../lib/build/node/bundle.js';
import { loadProduct } from '../../lib/product/load.js';
import { decodeFrames } from '../../lib/util/frames.js';
import { folder } from '../support/project.js';

const YAML = 'name: it\ndescription: A test.\nsource: { agent: ./agent.js }';

const packageOf = (name: string, code: string, fields = {}) => ({
  [`node_modules/${name}/package.json`]: JSON.stringify({ name, version: '1.0.0', ...fields }),
  [`node_modules/${name}/index.js`]: code,
});

const productOf = (files: Record<string, string>) => loadProduct(folder({ 'hireable.yaml': YAML, ...files }));

/** What the agent's module prints, and whether it was split. A debugged agent is one bundle. */
async function run(product: ReturnType<typeof productOf>, isDebugged = false) {
  const app = join(folder(), 'app');
  await bundleApp({ ...product, isDebugged }, app);
  const load = 'globalThis.say = (...said) => console.log(JSON.stringify(said)); require("./agent.cjs")';
  const printed = execFileSync(process.execPath, ['-e', load], { cwd: app, encoding: 'utf8', stdio: 'pipe' });
  return { printed, isSplit: existsSync(join(app, 'packages.cjs')) };
}

const PACKAGES = {
  esm: (name: string, effects: string) =>
    `${effects} export let count = 0; export function add() { return ++count } export default '${name}'`,
  commonJs: (name: string, effects: string) =>
    `${effects.replaceAll(/import ('.*?')/g, 'require($1)')}
     module.exports = { count: 0, step: 2, add() { return module.exports.count += this?.step ?? 1 } }`,
  babel: (name: string, effects: string) =>
    `${effects.replaceAll(/import ('.*?')/g, 'require($1)')} exports.__esModule = true;
     exports.count = 0; exports.add = () => ++exports.count; exports.default = '${name}'`,
};

const USES = [
  (from: string) => `import ${from};`,
  (from: string, n: string) => `import ${n} from ${from}; say(${n});`,
  (from: string, n: string) => `import { count as ${n}, add as ${n}add } from ${from}; ${n}add(); say(${n});`,
  (from: string, n: string) => `import * as ${n} from ${from}; say(${n}.add(), ${n}.count);`,
  (from: string, n: string) => `import * as ${n} from ${from}; say(Object.keys(${n}).sort(), { ${n} }.${n}.default);`,
  (from: string, n: string) => `import * as ${n} from ${from}; say(${n}.add?.(), ${n}.add.name);`,
  (from: string, n: string) => `export { count as ${n} } from ${from};`,
  (from: string, n: string) => `export * as ${n} from ${from};`,
  (from: string) => `{ const unused = () => import(${from}); }`,
  (from: string) => `say(require(${from}).count);`,
  (from: string) => `if (globalThis.never) require(${from});`,
  (from: string) => `later.push(async () => say((await import(${from})).default));`,
];

const upTo = (max: number) => fc.array(fc.nat(max), { maxLength: 2 });
const graphs = fc.record({
  packages: fc.array(
    fc.record({ kind: fc.constantFrom(...Object.values(PACKAGES)), imports: upTo(3), isPure: fc.boolean() }),
    {
      minLength: 4,
      maxLength: 4,
    },
  ),
  modules: fc.array(
    fc.record({
      uses: fc.array(fc.tuple(fc.constantFrom(...USES), fc.nat(3)), { maxLength: 3 }),
      isLazy: fc.boolean(),
      extension: fc.constantFrom('js', 'mjs'),
    }),
    { minLength: 2, maxLength: 4 },
  ),
  awaits: fc.boolean(),
});

test('modules run in the order of one bundle, and see the same values', async () => {
  await fc.assert(
    fc.asyncProperty(graphs, async ({ packages, modules, awaits }) => {
      const files = packages.map(({ kind, imports, isPure }, at) => {
        const effects = imports.map((other) => (other > at ? `import 'p${other}';` : '')).join('') + `say('p${at}');`;
        return packageOf(`p${at}`, kind(`p${at}`, isPure ? '' : effects), { sideEffects: !isPure });
      });
      const own = modules.map(({ uses, extension }, at) => [
        `m${at}.${extension}`,
        `say('m${at}'); ${uses.map(([use, target], n) => use(`'p${target}'`, `v${n}`)).join('\n')} export {};`,
      ]);
      const lines = own.map(([file], at) =>
        modules[at].isLazy ? `later.push(() => import('./${file}'));` : `import './${file}';`,
      );
      const rest = '(async () => { for (const work of later) await work(); })()';
      const product = productOf({
        ...Object.assign({}, ...files),
        ...Object.fromEntries(own),
        'first.js': 'globalThis.later = [];',
        'agent.js': `import './first.js'; ${lines.join('\n')} ${awaits ? 'await' : 'void'} ${rest};`,
      });

      const [split, whole] = await Promise.all([run(product), run(product, true)]);

      expect(split).toEqual({ printed: whole.printed, isSplit: true });
    }),
    { seed: 19, numRuns: Number(process.env.SEEDS ?? 25) },
  );
}, 3_600_000);

test.each([
  ['waits at its top level', 'await null; export default 1'],
  ['asks for import.meta', 'export default Object.keys(import.meta).length > 0 ? 1 : 0'],
  ["imports one of the seller's modules", "export { default } from '../../shared.js'"],
])('a package that %s still works', async (_, code) => {
  const product = productOf({
    ...packageOf('it', code),
    'shared.js': "say('once'); export default 1",
    'agent.js': "import './shared.js'; import it from 'it'; say(it)",
  });

  expect((await run(product)).printed).toBe('["once"]\n[1]\n');
});

test.each([
  [
    'a function that runs before its module does',
    {
      'agent.js': "import './index.js'",
      'index.js': "export * from './a.js'; export * from './b.js'",
      'a.js': "import 'it'; import { get } from './index.js'; say(get())",
      'b.js': "import { one } from 'it'; export function get() { return one }",
    },
  ],
  [
    'a name that an ES module passes on with a star',
    { 'agent.js': "export * from 'it'; await 0; import(import.meta.url).then(({ one }) => say(one))" },
  ],
  [
    'strict mode below a shebang',
    { 'agent.js': "#!/usr/bin/env node\n'use strict'; import { self } from 'it'; say(self() ?? 1)" },
  ],
])('%s is as in one bundle', async (_, files) => {
  const it = packageOf('it', 'export const one = 1; export const self = () => (function () { return this && 0 })()');

  expect((await run(productOf({ ...it, ...files }))).printed).toBe('[1]\n');
});

const repeat = (count: number, line: (at: number) => string) =>
  Array.from({ length: count }, (_, at) => line(at)).join('\n');

test.each([
  ['is too large to parse at each edit', repeat(60_000, (at) => `globalThis.f${at} = ${at};`)],
  ['is nested too deeply to parse', `globalThis.f = (a) => a ${repeat(20_000, () => '* a')}`],
])('code that %s gets one bundle', async (_, code) => {
  const product = productOf({
    ...packageOf('it', 'export default 1'),
    'agent.js': `import it from 'it'; ${code}; say(it)`,
  });

  expect(await run(product)).toEqual({ printed: '[1]\n', isSplit: false });
});

test('a name that a star does not pass on stops the build', async () => {
  const product = productOf({
    ...packageOf('it', 'export const one = 1'),
    'index.js': "export * from 'it'",
    'agent.js': "import { two } from './index.js'; say(two)",
  });

  await expect(run(product)).rejects.toThrow('No matching export');
});

test("the lock's fingerprint is that of one bundle, though code that imports a package was dropped", async () => {
  const product = productOf({
    ...packageOf('a', "import 'b'; console.log('not wanted')"),
    ...packageOf('b', ''),
    ...packageOf('c', "console.log('not wanted')"),
    'package.json': '{ "sideEffects": false }',
    'spare.js': "import 'a'; export const spare = 1",
    'agent.js': "import { spare } from './spare.js'; const unused = () => import('c')",
  });

  const [split, whole] = await Promise.all([buildApp(product), buildApp({ ...product, isDebugged: true })]);

  expect(readFileSync(join(split!.dir, 'packages.cjs'), 'utf8')).not.toContain('not wanted');
  expect(split!.seller.packages.toSorted()).toEqual(['a@1.0.0', 'b@1.0.0', 'c@1.0.0']);
  expect(fingerprintOf(product, split)).toBe(fingerprintOf(product, whole));
});

test('a package that is mended in place gets the layer that a fresh cache would give it', async () => {
  const product = productOf({
    ...packageOf('it', "import './inner.js'"),
    'node_modules/it/inner.js': 'await 0',
    'agent.js': "import 'it'",
  });
  await setTimeout(50);
  const before = await run(product);

  writeFileSync(join(product.dir, 'node_modules/it/inner.js'), '');

  expect([before.isSplit, (await run(product)).isSplit]).toEqual([false, true]);
});

test.each(['it/found.js', 'optional/index.js'])('%s is bundled once it is added by hand', async (added) => {
  const product = productOf({
    ...packageOf('it', "try { say(require('./found')) } catch {} try { say(require('optional')) } catch {}"),
    'agent.js': "import 'it'",
  });
  await setTimeout(50);
  await run(product);

  const file = join(product.dir, 'node_modules', added);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, 'module.exports = 1');

  expect((await run(product)).printed).toBe('[1]\n');
});

test("two versions of a package stay apart, and a name that it lacks is shown at the seller's line", async () => {
  const files = {
    ...packageOf('it', 'export default 1'),
    'inner/node_modules/it/index.js': 'export default 2',
    'inner/two.js': "export { default } from 'it'",
  };
  const both = productOf({ ...files, 'agent.js': "import a from 'it'; import b from './inner/two.js'; say(a, b)" });

  expect((await run(both)).printed).toBe('[1,2]\n');
  await expect(run(productOf({ ...files, 'agent.js': "\nimport { b } from 'it'; say(b)" }))).rejects.toThrow(
    'agent.js:2',
  );
});

test("an edit keeps the packages' layer, which holds only what is used and follows a change to a package", async () => {
  const code = "export const used = () => new Error('first').stack;\nexport const spare = () => 'not wanted'";
  const product = productOf({ ...packageOf('it', code), 'agent.js': "import { used } from 'it'; console.log(used())" });
  const built = async () => {
    const app = (await buildApp(product))!;
    const stack = execFileSync(process.execPath, [join(app.dir, 'agent.cjs')], { encoding: 'utf8' });
    return { ...app, stack, packages: app.layers.find(({ name }) => name === 'packages')!.digest };
  };
  const before = await built();

  writeFileSync(join(product.dir, 'agent.js'), "import { used } from 'it';\nconst { log } = console;\nlog(used())");
  const after = await built();
  writeFileSync(join(product.dir, 'node_modules/it/index.js'), code.replace('first', 'second'));

  expect(after.packages).toBe(before.packages);
  expect(readFileSync(join(after.dir, 'packages.cjs'), 'utf8')).not.toContain('not wanted');
  expect(decodeFrames(after.stack)).toMatch(/node_modules\/it\/index\.js:1:\d+.*\n.*agent\.js:3:/);
  expect((await built()).stack).toContain('second');
});
