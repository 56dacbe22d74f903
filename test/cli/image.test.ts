import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { readImage, writeImage } from '../../lib/oci/location.js';
import { prepare } from '../../lib/prepare/index.js';
import { loadProduct } from '../../lib/product/load.js';
import { readLock } from '../../lib/product/lock.js';
import { runningServer, serverProduct } from '../support/existing-server.js';
import { listen } from '../support/listen.js';
import { folder, hireable, ROOT } from '../support/project.js';
import { build, productFile } from '../support/seller-projects.js';
import { filesOf, tinyBase, tinyImage } from '../support/tiny-images.js';

const base = await tinyBase();
const onBase = (name = base, code = 'serve()') => serverProduct(code, `image: { base: '${name}' }`);

describe('hireable image', () => {
  const dir = onBase();

  test('adds a tag to a layout, and keeps the others', async () => {
    const layout = `oci:${folder()}`;
    await tinyBase({}, `${layout}:other`);

    const { stdout } = await hireable(['image', dir, '--to', `${layout}:mcp`, '--protocol', 'mcp', '--json']);

    const image = await readImage(`${layout}:mcp`);
    expect(image.digest).toBe(JSON.parse(stdout).digest);
    expect(image.config.config?.Env).toContain('AGENT_PROTOCOL=mcp');
    expect((await readImage(`${layout}:other`)).layers).toHaveLength(1);
    await expect(readImage(layout)).rejects.toThrow('its tags are: other, mcp');
  });

  test('names an archive after the product, and replaces an earlier one', async () => {
    const archive = await tinyBase({}, `docker-archive:${folder()}/image.tar`);

    const { stdout } = await hireable(['image', dir, '--to', archive]);

    expect(stdout).toContain((await readImage(`${archive}:shouter:1.0.0`)).digest);
  });

  test('refuses an archive whose layer is not the one that its configuration lists', async () => {
    const [image, other] = [await tinyImage(), await tinyImage({ text: 'other' })];
    const archive = `docker-archive:${folder()}/image.tar`;
    await writeImage({ ...image, layers: other.layers }, archive);

    await expect(readImage(archive)).rejects.toThrow('.tar.gz is damaged');
  });

  test.for([
    [['--to', 'out'], 2, 'Write oci:out for a folder'],
    [['--base', 'oci:x'], 2, 'need --to'],
    [['--to', 'oci:x', '--protocol', 'a2a'], 2, 'does not serve a2a. Its protocols are: mcp'],
    [['--to', 'oci:.'], 2, 'is not an OCI layout'],
    [['--to', 'oci:notes.md'], 2, 'is not an OCI layout'],
    [['--to', 'docker-archive:notes.md'], 2, 'is not a tar file'],
    [['--to', 'docker-archive:.'], 2, 'is not a tar file'],
    [['--to', 'oci:x', '--base', 'docker-archive:absent.tar'], 2, 'absent.tar'],
  ] as const)('refuses %j', async ([args, code, message]) => {
    const cwd = folder({ 'notes.md': 'mine' });

    const result = await hireable(['image', dir, ...args], { cwd });

    expect(result).toMatchObject({ code, stderr: expect.stringContaining(message) });
    expect([readdirSync(cwd), readFileSync(join(cwd, 'notes.md'), 'utf8')]).toEqual([['notes.md'], 'mine']);
  });
});

describe('hireable lock', () => {
  test('pins the base until it is run again', async () => {
    const moving = await tinyBase();
    const dir = onBase(moving);
    const image = () => hireable(['image', dir, '--to', `oci:${folder()}`]);

    await hireable(['lock', dir]);
    expect(readLock({ dir })).toEqual({ base: { name: moving, digest: (await readImage(moving)).digest } });

    await tinyBase({ text: 'patched' }, moving);
    expect((await image()).stderr).toMatch(/not the locked sha256:\w+\. Run `hireable lock`/);

    const file = join(dir, 'hireable.yaml');
    writeFileSync(file, readFileSync(file, 'utf8').replace(moving, base));
    expect((await image()).stderr).toContain(`pins ${moving}, but the product now uses ${base}`);

    await hireable(['lock', dir]);
    expect((await image()).code).toBe(0);
  });

  test('refuses a base that is not arm64', async () => {
    const dir = onBase(await tinyBase({ architecture: 'amd64' }));

    expect(await hireable(['lock', dir])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('is for linux/amd64'),
    });
    expect(readLock({ dir })).toEqual({});
  });

  test('records what a Dockerfile serves, which holds until its context changes', async () => {
    const files = { Dockerfile: 'FROM scratch', '.dockerignore': '*.md', 'main.go': '' };
    const dir = folder({ 'hireable.yaml': productFile('dockerfile: ./Dockerfile'), ...files });

    const { code, stderr } = await hireable(['lock', dir, '--url', await runningServer({ protocol: 'mcp' })]);

    expect(code, stderr).toBe(0);

    for (const unseen of ['notes.md', '.env']) writeFileSync(join(dir, unseen), 'new');
    expect((await prepare(loadProduct(dir))).offering.skills).toMatchObject([{ name: 'shout' }]);
    writeFileSync(join(dir, 'main.go'), 'new');
    await expect(prepare(loadProduct(dir))).rejects.toThrow('hireable lock');
  });

  test('records a server that cannot start without real credentials, and not the credentials', async () => {
    const yaml = 'env: { KEY: { description: A key, secret: true } }';
    const dir = serverProduct("if (process.env.KEY.length !== 'hunter2'.length) process.exit(1); serve()", yaml, {
      '.env': 'KEY=s3cr3t7',
    });
    await expect(prepare(loadProduct(dir))).rejects.toThrow('would not work');

    await hireable(['lock', dir, '--no-pin', '--env-file', join(dir, '.env')]);

    expect((await prepare(loadProduct(dir))).offering.skills).toHaveLength(1);
    expect(readFileSync(join(dir, 'hireable.lock'), 'utf8')).not.toContain('s3cr3t7');
  });

  test('records the name of a secret that a server lists with a tool, and verify agrees with that record', async () => {
    const code = `const { KEY } = process.env;
const inputSchema = { type: 'object', properties: { postgres: { type: 'string', default: KEY } }, required: ['postgres'] };
serve({ tools: [{ name: 'postgres_query', description: 'Runs a query on ' + KEY, inputSchema }] })`;
    const yaml = 'env: { KEY: { description: A key, secret: true }, PASSWORD: { description: Another, secret: true } }';
    const dir = serverProduct(code, yaml, { '.env': 'KEY=s3cr3t7\nPASSWORD=postgres' });

    await hireable(['lock', dir, '--no-pin', '--env-file', join(dir, '.env')]);

    expect(readLock(loadProduct(dir)).recorded?.offering.skills).toMatchObject([
      {
        name: 'postgres_query',
        description: 'Runs a query on [KEY]',
        inputSchema: { properties: { postgres: { default: '[KEY]' } }, required: ['postgres'] },
      },
    ]);
    expect(readFileSync(join(dir, 'hireable.lock'), 'utf8')).not.toContain('s3cr3t7');
    const { passed } = JSON.parse((await hireable(['verify', dir, '--json'])).stdout);
    expect(passed).toContainEqual(expect.objectContaining({ rule: 'lock-current' }));
  });

  test("records an A2A service's card, so that the build needs no network", async () => {
    const card = {
      name: 'legal',
      url: 'http://127.0.0.1:9',
      skills: [{ id: 'review', description: 'Reviews a clause.' }],
    };
    const service = await listen((_, response) => response.end(JSON.stringify(card)));
    onTestFinished(service.stop);
    const dir = folder({ 'hireable.yaml': productFile(`a2a: '${service.url}'`) });
    await expect(build(dir)).rejects.toThrow('Run `hireable lock`');

    await hireable(['lock', dir, '--no-pin']);
    await service.stop();

    expect((await filesOf((await build(dir)).layers))['index.cjs']).toContain('Reviews a clause.');
  });

  test('a fixed value holds against the shell', async () => {
    const service = await listen((_, response) => response.end(JSON.stringify({ name: 'fixed' })));
    onTestFinished(service.stop);
    const dir = folder({
      'hireable.yaml': productFile("a2a: '${SERVICE}'", `env: { SERVICE: { value: '${service.url}' } }`),
    });

    await hireable(['lock', dir, '--no-pin'], { env: { SERVICE: 'http://127.0.0.1:9' } });

    expect(readLock({ dir }).card?.document).toEqual({ name: 'fixed' });
  });

  test.each([
    ['<<<<<<< HEAD', 'is damaged'],
    ['null', 'is damaged'],
    ['{ "version": 1, "base": { "name": "a", "digest": "latest" } }', 'base.digest'],
    ['{ "version": 2 }', 'Upgrade hireable'],
  ])('a lock that holds %s is refused', (text, message) => {
    expect(() => readLock({ dir: folder({ 'hireable.lock': text }) })).toThrow(message);
  });

  test("the Dockerfile example's record is current", async () => {
    const { offering } = await prepare(loadProduct(join(ROOT, 'examples/python-server')));

    expect(offering.protocols).toEqual(['http']);
  });
});
