// All of `hireable verify`, from an empty cache, against a synth of plain aws-cdk-lib that checks nothing.
import { join } from 'node:path';
import { CLI, folder, interleaved, productWithSkills, ROOT, SUMMARIZER, timeCommand } from './support.mjs';

const ROUNDS = 5;

const verify = (dir) => timeCommand([process.execPath, CLI, 'verify', dir], { env: { HIREABLE_CACHE: folder() } });

export default async function () {
  const [one, half, full] = [1, 500, 1000].map((count) => productWithSkills(count));
  const { ours, plain } = await interleaved(ROUNDS, {
    ours: () => verify(SUMMARIZER),
    plain: () => timeCommand([process.execPath, join(ROOT, 'bench/plain-stack.mjs'), folder()]),
  });
  const ms = await interleaved(3, { one: () => verify(one), half: () => verify(half), full: () => verify(full) });
  return [
    {
      name: 'Three protocols, bundling included',
      unit: 'ms',
      ours,
      theirs: plain,
      against: 'plain CDK synth',
      atMost: 1,
    },
    { name: '1,000 tools, each example run on three protocols', unit: 'ms', ours: ms.full },
    // Linear growth makes the two equal, and quadratic growth makes the first three times the second.
    {
      name: 'Tools 501 to 1,000',
      unit: 'ms',
      ours: ms.full - ms.half,
      theirs: ms.half - ms.one,
      against: 'tools 2 to 500',
      atMost: 1.25,
    },
  ];
}
