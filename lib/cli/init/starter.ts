import { stringify } from 'yaml';
import type { Proposal } from './detect.js';

export interface Answers extends Proposal {
  readonly name: string;
  readonly description: string;
}

const AGENT = `import { defineAgent, SkillError, skill } from 'hireable/agent';
import * as z from 'zod';

export default defineAgent({
  skills: {
    summarize: skill({
      description: 'Cut a text down to its first eight words.',
      input: z.object({ text: z.string() }),
      output: z.object({ summary: z.string() }),
      examples: [{ input: { text: 'Be brief.' }, output: { summary: 'Be brief.' } }],
      run({ text }) {
        if (!text.trim()) throw new SkillError('text must not be blank');
        return { summary: text.trim().split(/\\s+/, 8).join(' ') };
      },
    }),
  },
});
`;

const AGENT_TEST = `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testSkill } from 'hireable/agent';
import agent from './agent.js';

test('keeps the first eight words', async () => {
  const { output } = await testSkill(agent.skills.summarize, { text: 'a b c d e f g h i' });
  assert.equal(output.summary, 'a b c d e f g h');
});

test('refuses a blank text', async () => {
  await assert.rejects(testSkill(agent.skills.summarize, { text: ' ' }), /must not be blank/);
});
`;

const json = (value: unknown) => `${JSON.stringify(value, null, 2)}\n`;

/** What every product needs beside its product file. */
export const PROJECT_FILES = {
  'cdk.json': json({ app: 'npx hireable synth', context: { '@aws-cdk/core:validateAgainstDefaultRules': true } }),
  '.gitignore': 'node_modules/\ncdk.out/\nhireable.out/\n.env\n',
};

export const AGENT_FILES = {
  'agent.ts': AGENT,
  'agent.test.ts': AGENT_TEST,
  'tsconfig.json': json({
    compilerOptions: {
      target: 'ES2023',
      module: 'preserve',
      types: ['node'],
      strict: true,
      skipLibCheck: true,
      noEmit: true,
    },
    exclude: ['node_modules', 'cdk.out', 'hireable.out'],
  }),
};

export function productFileText({ name, description, kind, value, protocols }: Answers): string {
  return `# yaml-language-server: $schema=./node_modules/hireable/hireable.schema.json
${stringify({ name, description, version: '0.1.0', source: { [kind]: value } }, { lineWidth: 0 })}protocols: [${protocols.join(', ')}]

# env:
#   MAX_WORDS: { description: Words to keep, default: 8 }
#   VENDOR_KEY: { description: Key for the vendor API, secret: ${kind === 'dockerfile' || kind === 'image' ? 'arn' : 'true'} }
# models: [amazon.nova-lite-v1:0]
`;
}
