import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { chmodSync, linkSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { gunzipSync, inflateRawSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { composeImage } from '../../lib/oci/compose.js';
import { digestOf } from '../../lib/oci/digest.js';
import { compressLayer, packLayer } from '../../lib/oci/layer.js';
import { formatReference, parseReference } from '../../lib/oci/reference.js';
import { folder } from '../support/project.js';
import { entriesOf, filesOf, tinyImage } from '../support/tiny-images.js';

test('a layer gives back any files, and its digest ignores their order', async () => {
  const part = fc.string({ unit: fc.constantFrom('a', 'Z', '9', ' ', '-', 'é', '世'), minLength: 1, maxLength: 70 });
  const path = fc.array(part, { minLength: 1, maxLength: 4 }).map((parts) => `${parts.join('/')}.txt`);
  await fc.assert(
    fc.asyncProperty(fc.dictionary(path, fc.string(), { minKeys: 1 }), async (files) => {
      const entries = Object.entries(files).map(([name, text]) => [name, Buffer.from(text)] as const);
      const layer = await packLayer('app', new Map(entries));

      expect(await filesOf([layer])).toEqual(files);
      expect(layer.digest).toBe(digestOf(readFileSync(layer.file)));
      expect(layer.diffId).toBe(digestOf(gunzipSync(readFileSync(layer.file))));
      expect((await packLayer('app', new Map(entries.toReversed()))).digest).toBe(layer.digest);
    }),
    { seed: 1, numRuns: 25 },
  );
});

test("of a file's times and mode, only the executable bit reaches a layer", async () => {
  const pack = (mode: number, time: number) => {
    const file = join(folder({ tool: 'text' }), 'tool');
    chmodSync(file, mode);
    utimesSync(file, time, time);
    return packLayer('app', new Map([['bin/tool', file]]));
  };

  expect((await pack(0o600, 1)).digest).toBe((await pack(0o664, 2e9)).digest);
  expect((await entriesOf(await pack(0o700, 1))).map(({ header }) => [header.name, header.mode])).toEqual([
    ['app/', 0o755],
    ['app/bin/', 0o755],
    ['app/bin/tool', 0o755],
  ]);
});

const MIB = 2 ** 20;
/** Repeats within deflate's window, so each block refers to the one before it. */
const noise = (size: number) =>
  Buffer.alloc(size, Array.from({ length: 300 }, (_, index) => hash('sha256', String(index))).join());

test.each([0, MIB - 1, MIB, 10 * MIB + 1])('%i bytes make one gzip member, however they arrive', async (size) => {
  const bytes = noise(size);
  const pieces = Array.from({ length: Math.ceil(size / 70_001) }, (_, at) =>
    bytes.subarray(at * 70_001).subarray(0, 70_001),
  );

  const layer = await compressLayer('base', () => Readable.from(pieces));

  const stored = readFileSync(layer.file);
  expect(digestOf(gunzipSync(stored))).toBe(digestOf(bytes));
  // This stops at the end of the first member.
  expect(inflateRawSync(stored.subarray(10)).length).toBe(size);
  expect((await compressLayer('base', () => Readable.from([bytes]))).digest).toBe(layer.digest);
});

test('a large file and a hard link to it give the same layer as their bytes do, on any number of threads', async () => {
  const [bytes, dir] = [noise(3 * MIB), folder()];
  writeFileSync(join(dir, 'a'), bytes);
  linkSync(join(dir, 'a'), join(dir, 'b'));
  const script = `const { packLayer } = await import(${JSON.stringify(new URL('../../dist/lib/oci/layer.js', import.meta.url))});
    process.stdout.write((await packLayer('app', new Map([['a', 'a'], ['b', 'b']]))).digest);`;
  const env = { ...process.env, UV_THREADPOOL_SIZE: '1' };

  const digest = execFileSync(process.execPath, ['--input-type=module', '-e', script], { cwd: dir, env });

  expect(String(digest)).toBe((await packLayer('app', new Map(['a', 'b'].map((name) => [name, bytes])))).digest);
});

test('a file that cannot be read fails the layer', async () => {
  await expect(packLayer('app', new Map([['gone', join(folder(), 'gone')]]))).rejects.toThrow('ENOENT');
});

test("an image keeps its base's variables and path to Node, and not its user or command", async () => {
  const config = { User: 'nonroot', Env: ['PATH=/bin', 'HOME=/root'], Entrypoint: ['/nodejs/bin/node'], Cmd: ['x'] };

  const image = composeImage(await tinyImage({ config }), [], { env: { HOME: '/tmp' }, ports: [8000], labels: {} });

  expect(image.config.config).toEqual({
    User: '1000:1000',
    Env: ['PATH=/bin', 'HOME=/tmp'],
    Entrypoint: ['/nodejs/bin/node', '/app'],
    WorkingDir: '/app',
    ExposedPorts: { '8000/tcp': {} },
    Labels: {},
  });
});

test.each([
  ['node', 'docker.io/library/node'],
  ['index.docker.io/node:24', 'docker.io/library/node:24'],
  ['acme/agent:1.0', 'docker.io/acme/agent:1.0'],
  ['localhost/agent', 'localhost/agent'],
  ['registry:5000/a/b_c:v1', 'registry:5000/a/b_c:v1'],
  [`[::1]:5000/a:v1@sha256:${'a'.repeat(64)}`, `[::1]:5000/a:v1@sha256:${'a'.repeat(64)}`],
  ['oci:my images:v1', 'oci:/work/my images:v1'],
  ['docker-archive:../a.tar:acme/agent:1', 'docker-archive:/a.tar:acme/agent:1'],
])('%s means %s', (text, meaning) => {
  expect(formatReference(parseReference(text, '/work'))).toBe(meaning);
});

test.each([
  '',
  'oci:',
  'a.io/Agent',
  'a.io/../b',
  'https://a.io/b',
  'a.io/b@sha256:abc',
  'a.io:99999/b',
  'a'.repeat(1e6),
])('reference %# is refused with the forms that are allowed', (text) => {
  expect(() => parseReference(text)).toThrow('Write REGISTRY/REPO:TAG');
});
