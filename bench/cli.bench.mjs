// The commands as users call them, on small and large products.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, folder, interleaved, productWithSkills, ROOT, SUMMARIZER, timeCommand } from './support.mjs';

const node = (...args) => timeCommand([process.execPath, ...args]);

export default async function () {
  const help = await interleaved(15, { ours: () => node(CLI, '--help'), theirs: () => node('-e', '') });
  const rows = [{ name: '--help', unit: 'ms', ...help, against: 'bare node', atMost: 2 }];

  const build = (dir, out) => node(CLI, 'build', dir, '--out', out);
  const [large, edited] = [productWithSkills(1000), productWithSkills(1)];
  const [smallOut, largeOut, editedOut] = [folder(), folder(), folder()];
  const first = { small: await build(SUMMARIZER, smallOut), large: await build(large, largeOut) };
  await build(edited, editedOut);
  const ms = await interleaved(3, {
    plain: () => node(join(ROOT, 'bench/plain-stack.mjs'), folder()),
    small: () => build(SUMMARIZER, smallOut),
    large: () => build(large, largeOut),
    edited(round) {
      appendFileSync(join(edited, 'agent.ts'), `\nglobalThis.round = ${round};`);
      return build(edited, editedOut);
    },
  });
  const row = (name, ours, goal) => ({ name, unit: 'ms', ours, theirs: ms.plain, against: 'plain CDK synth', ...goal });
  return [
    ...rows,
    row('build, unchanged', ms.small, { atMost: 1.5 }),
    row('build, unchanged, 1,000 skills', ms.large, { atMost: 1.5 }),
    row('build, after a one-line edit', ms.edited),
    row('build, empty cache (one run)', first.small),
    row('build, first of 1,000 skills (one run)', first.large),
  ];
}
