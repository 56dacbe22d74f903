import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { cachedApp } from '../../lib/build/built-app.js';
import { buildApp } from '../../lib/build/index.js';
import { loadProduct } from '../../lib/product/load.js';
import { recall, remember, sweepCache } from '../../lib/util/cache.js';
import { folder, hireable, SUMMARIZER } from '../support/project.js';
import { build, outputOf, packageAt, printing, productFile } from '../support/seller-projects.js';
import { filesOf } from '../support/tiny-images.js';

const KEY = `-----BEGIN PRIVATE KEY-----\n${'A'.repeat(64)}\n-----END PRIVATE KEY-----`;
const agent = (files: object, yaml = '') =>
  folder({ 'hireable.yaml': productFile('agent: ./agent.ts', yaml), 'agent.ts': printing('', '1'), ...files });

afterEach(() => void vi.unstubAllEnvs());

describe('the cache', () => {
  const files = {
    'agent.ts': printing("import a from './a'; import b from 'b'; import c from 'c';", '[a, b, c]'),
    'a.js': 'export default 1',
    'prompts/one.md': 'one',
    ...packageAt('node_modules/b', {}, { 'index.js': 'module.exports = 2' }),
    ...packageAt('node_modules/c', {}, { 'index.js': 'module.exports = 3', 'data/x.txt': 'x' }),
  };
  const settings = 'image: { external: [c], include: [prompts] }';

  test('knows an unchanged product, and each kind of change', async () => {
    const dir = agent(files, settings);
    const changes = {
      'a.js': 'export default 4',
      'a.ts': 'export default 5',
      'prompts/one.md': 'uno',
      'prompts/two.md': 'two',
      'node_modules/b/index.js': 'module.exports = 6',
      'node_modules/c/index.js': 'module.exports = 7',
      'node_modules/c/data/y.txt': 'y',
      'hireable.yaml': productFile('agent: ./agent.ts', `${settings}\nversion: 2.0.0`),
    };
    let app = await build(dir);
    for (const [file, text] of Object.entries(changes)) {
      expect(cachedApp(loadProduct(dir))).toEqual(app);
      writeFileSync(join(dir, file), text);
      expect(cachedApp(loadProduct(dir)), file).toBeUndefined();
      const next = await build(dir);
      expect(next.hash, file).not.toBe(app.hash);
      app = next;
    }
    expect(await outputOf(app)).toEqual([5, 6, 7]);

    mkdirSync(join(dir, 'hireable.out'));
    writeFileSync(join(dir, 'hireable.yaml'), `${changes['hireable.yaml']}\nlisting: { title: Probe }`);
    expect(cachedApp(loadProduct(dir))).toEqual(app);
  });

  const relink = (dir: string, link: string, target: string) => {
    rmSync(join(dir, link), { force: true });
    symlinkSync(join(dir, target), join(dir, link));
  };

  test('notices what changes only where an import or a name leads', async () => {
    const code = (suffix: string) =>
      printing(
        `import fs from 'node:fs'; import linked from './linked.js'; import aliased from 'alias'; import b from 'b';
         const prompt = new URL('../prompts/new.md', import.meta.url);`,
        `[linked, aliased, b, fs.existsSync(prompt), '${suffix}']`,
      );
    const aliasTo = (file: string) => JSON.stringify({ compilerOptions: { paths: { alias: [`../values/${file}`] } } });
    const dir = folder({
      'hireable.yaml': productFile('agent: ./entry/agent.ts'),
      'tsconfig.json': '// Shared\n{ "extends": "./config/paths" }',
      'config/paths.json': aliasTo('1.js'),
      'entry/.keep': '',
      'prompts/old.md': '',
      'src/first.ts': code('first'),
      'src/second.ts': code('second'),
      'values/1.js': 'export default 1',
      'values/2.js': 'export default 2',
      ...packageAt('node_modules/b', {}, { 'index.js': 'module.exports = 1', 'two.js': 'module.exports = 2' }),
    });
    relink(dir, 'entry/agent.ts', 'src/first.ts');
    relink(dir, 'src/linked.js', 'values/1.js');
    const changes = [
      () => relink(dir, 'src/linked.js', 'values/2.js'),
      () => writeFileSync(join(dir, 'config/paths.json'), aliasTo('2.js')),
      () => writeFileSync(join(dir, 'node_modules/b/package.json'), '{ "name": "b", "main": "two.js" }'),
      () => writeFileSync(join(dir, 'prompts/new.md'), ''),
      () => relink(dir, 'entry/agent.ts', 'src/second.ts'),
    ];

    for (const change of changes) {
      expect(await build(dir)).toEqual(cachedApp(loadProduct(dir)));
      change();
      expect(cachedApp(loadProduct(dir)), String(change)).toBeUndefined();
    }
    expect(await outputOf(await build(dir))).toEqual([2, 2, 2, true, 'second']);
  });

  test('an edit changes only the last layer, and another folder none', async () => {
    const digests = async (dir: string) => (await build(dir)).layers.map(({ name, digest }) => [name, digest]);
    const before = await digests(agent(files, settings));

    const after = await digests(agent({ ...files, 'a.js': 'export default 9' }, settings));

    expect(before.map(([name]) => name)).toEqual(['dependencies', 'files', 'runtime', 'packages', 'app']);
    expect(after.slice(0, -1)).toEqual(before.slice(0, -1));
    expect(after.at(-1)).not.toEqual(before.at(-1));
  });

  test.each(['input', '.'])('forgets a result if %s changed while it was being made', (path) => {
    const startedAt = Date.now();
    remember('raced', 1, { paths: [join(folder({ input: '' }), path)], outputs: [] }, startedAt);

    expect(recall('raced')).toBeUndefined();
  });

  test('takes two builds at once, and the loss of any entry', async () => {
    const cache = folder();
    vi.stubEnv('HIREABLE_CACHE', cache);
    const product = loadProduct(agent(files, settings));

    const [one, two] = await Promise.all([buildApp(product), buildApp(product)]);
    expect(two).toEqual(one);
    expect(readdirSync(join(cache, 'scratch'))).toEqual([]);
    for (const area of ['trees', 'layers', 'apps']) {
      rmSync(join(cache, area), { recursive: true });
      expect(await buildApp(product)).toEqual(one);
    }
    expect(await outputOf(one)).toEqual([1, 2, 3]);
  });

  test('sweeps up after a killed build, and touches nothing that is not ours', () => {
    const cache = folder({ 'scratch/build-killed/x': '', 'scratch/build-active/x': '', 'apps/mine/x': '' });
    for (const path of ['scratch/build-killed', 'apps/mine']) utimesSync(join(cache, path), 1, 1);
    vi.stubEnv('HIREABLE_CACHE', cache);

    sweepCache();

    expect([readdirSync(join(cache, 'scratch')), readdirSync(join(cache, 'apps'))]).toEqual([
      ['build-active'],
      ['mine'],
    ]);
  });

  test('keeps an old build for as long as it is used', async () => {
    const cache = folder();
    vi.stubEnv('HIREABLE_CACHE', cache);
    const [used, unused] = [agent(files, settings), agent({})];
    const [kept, swept] = [await build(used), await build(unused)];
    const entriesOf = (app) => [...app.folders, ...app.layers.map(({ file }) => file)];
    for (const path of [join(cache, 'swept'), ...entriesOf(kept), ...entriesOf(swept)]) utimesSync(path, 1, 1);

    await build(used);
    sweepCache();

    expect(entriesOf(kept).filter((path) => !existsSync(path))).toEqual([]);
    expect(entriesOf(swept).filter((path) => existsSync(path))).toEqual([]);
  });

  test('moves to a temporary folder when the home cannot be written', async () => {
    const [home, tmp] = [join(folder({ file: '' }), 'file'), folder()];

    const { stdout } = await hireable(['image', SUMMARIZER, '--json'], {
      env: { HOME: home, TMPDIR: tmp, HIREABLE_CACHE: '', XDG_CACHE_HOME: '' },
    });

    expect(JSON.parse(stdout).layers[0].file).toContain(tmp);
  });
});

describe('include', () => {
  test('copies files, folders and globs to where the agent runs', async () => {
    const files = {
      'agent.ts': printing("import fs from 'node:fs';", "fs.readFileSync(process.env.NONE ?? 'a/b/c.md', 'utf8')"),
      'a/b/c.md': 'found',
      'a/b/skipped.md': '',
      '[id].txt': '',
      'x.csv': '',
      'x.tsv': '',
    };

    const app = await build(agent(files, "image: { include: [a/, './[id].txt', '*.csv', '!**/skipped.md'] }"));

    expect(Object.keys(await filesOf([app.layers[0]]))).toEqual(['[id].txt', 'a/b/c.md', 'x.csv']);
    expect(await outputOf(app)).toBe('found');
  });

  test('never takes secrets or build output, whatever it matches', async () => {
    const secrets = [
      '.env',
      'a/.env.production',
      'a/prod.env',
      '.env~',
      'a/prod.env.bak',
      '.npmrc',
      '.npmrc.old',
      '.git/config',
      '.aws/credentials',
      'id_rsa',
      'tls.key',
    ];
    const dir = agent(
      {
        ...Object.fromEntries(secrets.map((name) => [name, 'hunter2'])),
        'server.pem': KEY,
        'values.yaml': KEY.replaceAll('\n', '\n            '),
        'account.json': JSON.stringify({ private_key: KEY }),
        'fixture.js': `export default ${JSON.stringify(KEY)}`,
        'ca.pem': '-----BEGIN CERTIFICATE-----',
        'out/.hireable-files': '',
        'out/app/index.cjs': '',
      },
      "image: { include: ['**', .env] }",
    );
    symlinkSync('.env', join(dir, 'settings.txt'));
    symlinkSync('.aws', join(dir, 'cloud'));

    const app = await build(dir);

    const shipped = await filesOf(app.layers);
    expect(Object.keys(await filesOf([app.layers[0]]))).toEqual(['ca.pem']);
    expect(
      Object.keys(shipped).filter((path) => /hunter2|A{64}/.test(shipped[path]) || path.startsWith('out/')),
    ).toEqual([]);
    expect(app.contents.leftOut).toContainEqual({ path: 'server.pem', reason: 'secret' });
  });

  test.each([
    ['promts', 'matches no file'],
    ['../elsewhere', 'is outside'],
    ['index.cjs', 'a file that hireable adds to the image'],
  ])('%s is an error', async (pattern, message) => {
    await expect(build(agent({ 'index.cjs': '' }, `image: { include: [${pattern}] }`))).rejects.toThrow(message);
  });
});

test('a key that the agent imports stops the build', async () => {
  const dir = agent({
    'agent.ts': printing("import key from './key.json';", 'key'),
    'key.json': JSON.stringify({ KEY }),
  });

  await expect(build(dir)).rejects.toThrow('key.json:1  private key');
});

test('the licences of bundled packages go with them', async () => {
  const library = packageAt(
    'node_modules/@acme/lib',
    { license: 'MIT' },
    { 'index.js': 'exports.a = 1', 'LICENSE.md': 'Copyright Acme' },
  );

  const app = await build(agent({ 'agent.ts': printing("import { a } from '@acme/lib';", 'a'), ...library }));

  expect((await filesOf(app.layers))['THIRD_PARTY_NOTICES.txt']).toContain('@acme/lib 1.0.0 (MIT)\n\nCopyright Acme');
  expect(app.packages).toContainEqual({
    ecosystem: 'npm',
    name: '@acme/lib',
    version: '1.0.0',
    license: 'MIT',
    shipped: 'bundled',
  });
});
