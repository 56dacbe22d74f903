// A power cut can leave a file empty or with holes, and so can a CI service that restores a cache.
import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folder, hireable } from '../support/project.js';
import { tinyBase } from '../support/tiny-images.js';

const base = await tinyBase();

const DAMAGES = {
  empty: () => Buffer.alloc(0),
  'with a hole': (bytes: Buffer) => bytes.fill(0, bytes.length >> 2, bytes.length >> 1),
};

test.for([
  ['compiled', 'with a hole'],
  ['bundles', 'with a hole'],
  ['layers', 'empty'],
  ['maps', 'empty'],
] as const)('a file in %s that is left %s is made again', async ([area, damage]) => {
  const cache = folder();
  const cwd = folder({
    'hireable.yaml': 'name: it\ndescription: A test.\nsource: { agent: ./agent.js }',
    'node_modules/it/package.json': '{ "name": "it", "version": "1.0.0" }',
    'node_modules/it/index.js': 'export default 1',
    'agent.js': "import it from 'it'; console.log(it);",
  });
  const image = async () => {
    const args = ['image', '--base', base, '--to', `oci:${folder()}`, '--json'];
    const { code, stdout, stderr } = await hireable(args, { cwd, env: { HIREABLE_CACHE: cache } });
    expect(code, stderr).toBe(0);
    return JSON.parse(stdout).digest;
  };
  const before = await image();
  const files = readdirSync(join(cache, area)).map((name) => join(cache, area, name));
  const damaged = files.map((file) => DAMAGES[damage](readFileSync(file)));
  for (const [at, file] of files.entries()) writeFileSync(file, damaged[at]);
  appendFileSync(join(cwd, 'agent.js'), ' // An edit.');

  expect(await image()).toBe(before);
  expect(files.filter((file, at) => readFileSync(file).equals(damaged[at]))).toEqual([]);
});
