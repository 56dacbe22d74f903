// From saving a skill under `hireable dev` until the gateway has the new build's tools.
import { spawn } from 'node:child_process';
import { on, once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, ENV, interleaved, productWithSkills } from './support.mjs';

export default async function () {
  const dir = productWithSkills(1);
  const file = join(dir, 'agent.ts');
  const source = readFileSync(file, 'utf8');
  const dev = spawn(process.execPath, [CLI, 'dev', dir, '--port', '0'], { env: ENV });
  const signal = AbortSignal.timeout(120_000);
  try {
    await once(dev.stdout, 'data', { signal });
    const { reload } = await interleaved(9, {
      async reload(round) {
        const started = performance.now();
        writeFileSync(file, source.replace('Cut a text', `Edit ${round}: cut a text`));
        for await (const [text] of on(dev.stderr, 'data', { signal })) if (text.includes('Reloaded')) break;
        return performance.now() - started;
      },
    });
    return [{ name: 'Reload after a save', unit: 'ms', ours: reload, theirs: 1000, against: 'one second', atMost: 1 }];
  } finally {
    dev.kill('SIGINT');
  }
}
