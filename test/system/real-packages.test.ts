import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import sharp from 'sharp';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../containers/clients/connect.js';
import { folder, hireable, project, ROOT, SUMMARIZER } from '../support/project.js';
import { productFile } from '../support/seller-projects.js';
import { tinyBase } from '../support/tiny-images.js';
import { startContainer, unpackImage } from './support/container.js';
import { skopeoCopy, testBase } from './support/tools.js';

const base = await testBase();

async function deployed(dir: string, to: string) {
  const { code, stderr } = await hireable(['image', dir, '--base', base, '--to', to]);
  expect(code, stderr).toBe(0);
  const container = await startContainer(await unpackImage(to), { protocol: 'mcp' });
  const agent = await connect({ protocol: 'mcp', url: container.url, auth: { type: 'none' } });
  onTestFinished(() => agent.close().finally(container.stop));
  return agent;
}

test('an agent that uses sharp makes a PNG on arm64, with no setting and no emulation in the build', async () => {
  const dir = project({
    'hireable.yaml': productFile('agent: ./agent.ts'),
    'agent.ts': `import { defineAgent, skill } from 'hireable/agent';
      import sharp from 'sharp';
      import * as z from 'zod';
      const square = skill({
        description: 'Draw a red square of the given width.',
        input: z.object({ width: z.number() }),
        async run({ width }) {
          const png = await sharp({ create: { width, height: width, channels: 3, background: 'red' } }).png().toBuffer();
          return { png: png.toString('base64'), arch: process.arch };
        },
      });
      export default defineAgent({ skills: { square } });`,
  });
  symlinkSync(join(ROOT, 'node_modules/sharp'), join(dir, 'node_modules/sharp'));

  const { output } = await (await deployed(dir, `docker-archive:${folder()}/image.tar`)).call('square', { width: 8 });

  expect(output.arch).toBe('arm64');
  expect(await sharp(Buffer.from(output.png, 'base64')).metadata()).toMatchObject({ format: 'png', width: 8 });
  const onHost = await hireable(['verify', dir, '--json']);
  expect(JSON.parse(onHost.stdout)).toMatchObject({ ok: true, findings: [] });
});

test('the Express example answers from its image', async () => {
  const agent = await deployed(join(ROOT, 'examples/express-server'), `oci:${folder()}:latest`);

  expect((await agent.call('convert', { value: 1, from: 'mile', to: 'foot' })).output).toEqual({ value: 5280 });
});

test('what `docker save` would write serves as a base', async () => {
  const [small, saved, copy] = [await tinyBase(), `docker-archive:${folder()}/base.tar`, `oci:${folder()}`];
  await skopeoCopy(small, saved);

  const { code } = await hireable(['image', SUMMARIZER, '--base', saved, '--to', copy]);

  expect(code).toBe(0);
  expect(readdirSync(join((await unpackImage(copy)).root, 'app'))).toEqual(
    expect.arrayContaining(['base.txt', 'index.cjs']),
  );
});
