import { defineAgent, SkillError, skill } from 'hireable/agent';
import * as z from 'zod';

const maxWords = Number(process.env.MAX_WORDS ?? 8);

export default defineAgent({
  skills: {
    summarize: skill({
      description: 'Cut a text down to its first eight words.',
      input: z.object({ text: z.string() }),
      output: z.object({ summary: z.string() }),
      examples: [{ input: { text: 'Be brief.' }, output: { summary: 'Be brief.' } }],
      run({ text }) {
        if (!text.trim()) throw new SkillError('text must not be blank');
        return { summary: text.trim().split(/\s+/, maxWords).join(' ') };
      },
    }),
  },
});
