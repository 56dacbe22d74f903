import { expect, onTestFinished, test, vi } from 'vitest';
import { startDev } from '../support/dev.js';
import { serverProduct } from '../support/existing-server.js';
import { folder, hireable } from '../support/project.js';
import { startEngine } from './support/engine.js';
import { skopeoCopy, testBase } from './support/tools.js';

test('dev serves a Dockerfile through the gateway, and leaves no container', async () => {
  const [engine, base] = await Promise.all([startEngine(), testBase()]);
  onTestFinished(() => engine.stop());
  const archive = `docker-archive:${folder()}/base.tar`;
  await skopeoCopy(base, archive);
  const dir = serverProduct('serve({ host: process.env.BIND })', '', {
    Dockerfile: `FROM ${archive}\nCOPY . /app/\nUSER 1000\nCMD ["node", "/app"]`,
    'hireable.yaml': `name: shouter
description: Shouts.
source: { dockerfile: ./Dockerfile }
env: { BIND: { description: The address, default: 0.0.0.0 } }`,
  });
  const dev = await startDev([dir], engine.env);
  onTestFinished(() => dev.stop());

  expect((await hireable(['invoke', dir, '--port', dev.port, '--input', 'hi'])).stdout).toContain('HI');
  expect(engine.containers.size).toBeGreaterThan(0);

  await dev.stop();
  await vi.waitFor(() => expect(engine.containers.size).toBe(0), 30_000);
});
