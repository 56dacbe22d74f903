// The work that each SDK's server does: the same as in `productWithSkills`, with schemas built once.
import * as z from 'zod';

export const skills = new Map(
  Array.from({ length: Number(process.env.BENCH_SKILLS) }, (_, index) => [
    index ? `summarize_${index}` : 'summarize',
    {
      description: 'Cut a text down to its first eight words.',
      input: z.object({ text: z.string() }),
      output: z.object({ summary: z.string() }),
      run: ({ text }) => ({ summary: text.trim().split(/\s+/, 8).join(' ') }),
    },
  ]),
);

export function call(name, input) {
  const skill = skills.get(name);
  return skill.output.parse(skill.run(skill.input.parse(input)));
}
