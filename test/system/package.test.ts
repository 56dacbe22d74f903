import { cpSync, existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { publint } from 'publint';
import { globSync } from 'tinyglobby';
import { beforeAll, expect, test } from 'vitest';
import { folder, ROOT } from '../support/project.js';
import { run } from './support/tools.js';

const npm = (cwd, ...args) => run('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], { cwd });
const npx = (cwd, ...args) => run('npx', ['--no', '--', ...args], { cwd });
const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const repository = folder();
let tarball: string;

// Packing builds afresh, so it is done in a copy: other tests are running the files built here.
beforeAll(async () => {
  const files = (await run('git', ['ls-files', '-z', '-co', '--exclude-standard'], { cwd: ROOT })).split('\0');
  for (const file of files.filter((name) => name && existsSync(join(ROOT, name))))
    cpSync(join(ROOT, file), join(repository, file));
  const git = (...args) =>
    run('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], { cwd: repository });
  await git('init', '-q');
  await git('add', '.');
  await git('commit', '-qm', 'Copy');
  symlinkSync(join(ROOT, 'node_modules'), join(repository, 'node_modules'));
  const dir = folder();
  await npm(repository, 'pack', '--pack-destination', dir);
  tarball = join(dir, readdirSync(dir)[0]);
});

async function installedFrom(spec: string) {
  const dir = folder({ 'package.json': '{ "name": "shop", "type": "module" }' });
  await npm(dir, 'install', '--save-dev', spec);
  return dir;
}

test('installed from npm pack, a new project builds, passes its test and has types', async () => {
  const dir = await installedFrom(tarball);
  await npx(dir, 'hireable', 'init', '--yes', '--no-install');
  await npm(dir, 'install');
  await npm(dir, 'test');
  await npx(dir, 'hireable', 'build');
  await npx(dir, 'cdk', 'synth', '--no-notices', '--strict');
  expect(existsSync(join(dir, 'hireable.out/kit/guide.html'))).toBe(true);
  expect(readFileSync(join(dir, 'cdk.out/shop.template.json'), 'utf8')).toContain('AWS::BedrockAgentCore::Runtime');

  const wrongUses = `import { loadProduct } from 'hireable';
import { SkillError } from 'hireable/agent';
// @ts-expect-error
loadProduct(1);
// @ts-expect-error
new SkillError(1);`;
  writeFileSync(join(dir, 'types.ts'), wrongUses);
  await run(join(ROOT, 'node_modules/.bin/tsc'), [], { cwd: dir });

  // A record in the lock outlives an upgrade.
  writeFileSync(join(dir, 'real.env'), '');
  const fingerprint = async () =>
    JSON.parse(await npx(dir, 'hireable', 'lock', '--no-pin', '--env-file', 'real.env', '--json')).recorded.fingerprint;
  const before = await fingerprint();
  writeFileSync(join(dir, 'node_modules/hireable/package.json'), JSON.stringify({ ...manifest, version: '9.0.0' }));
  expect(await fingerprint()).toBe(before);
  writeFileSync(join(dir, 'node_modules/hireable/package.json'), JSON.stringify(manifest));

  const other = folder();
  await npx(dir, 'hireable', 'init', other, '--yes', '--no-install');
  await npm(other, 'install');
  expect(await npx(other, 'hireable', '--version')).toContain(manifest.version);
});

test('installed from a git URL, it has the same files, and init keeps that source', async () => {
  const url = `git+file://${repository}`;
  const dir = await installedFrom(url);
  const files = globSync('**', { cwd: join(dir, 'node_modules/hireable'), dot: true, ignore: ['node_modules'] });
  const packed = (await run('tar', ['-tf', tarball])).split('\n');
  expect(files.map((file) => `package/${file}`).sort()).toEqual(packed.sort());

  await npx(dir, 'hireable', 'init', '--yes', '--no-install');
  expect(JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8')).devDependencies.hireable).toContain(url);
});

test('the package is clean under publint, and holds no tests', async () => {
  const { messages } = await publint({ pack: { tarball: new Uint8Array(readFileSync(tarball)).buffer } });
  expect(messages).toEqual([]);
  expect(await run('tar', ['-tf', tarball])).not.toMatch(/\.test\.|^package\/(test|bench|examples)\//m);
});

test('the source imports every dependency, and no other package', () => {
  // No entry point leads to the types of a Lambda handler, and Lambda supplies its SDK.
  const code = globSync('dist/{bin,containers,lib}/**/*.{js,cjs,ts}', {
    cwd: ROOT,
    absolute: true,
    ignore: ['**/constructs/*/handler.*', '**/constructs/image/base-credentials.*'],
  }).map((file) => readFileSync(file, 'utf8'));
  const imports = code.flatMap((text) => [
    ...text.matchAll(
      /(?:^(?:import|export) [^'`]*from |\bimport\(|\brequire\()'(?!node:|hireable)((?:@[\w-]+\/)?\w[\w.-]*)/gm,
    ),
  ]);
  const imported = new Set(imports.map(([, name]) => name));
  expect([...imported].sort()).toEqual(Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }).sort());
});
