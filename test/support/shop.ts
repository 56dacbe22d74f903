// A product with a call, a question, a task and a scope, for the commands that run and call one.
import { project } from './project.js';

export function shopAgent({ greeting = 'Hello', more = '' } = {}) {
  return `import * as z from 'zod';
import { defineAgent, skill, SkillError } from 'hireable/agent';

export default defineAgent({
  skills: {
    greet: skill({
      description: 'Greets a customer by name.',
      input: z.object({ name: z.string() }),
      output: z.object({ greeting: z.string() }),
      examples: [{ input: { name: "O'Hara" }, output: { greeting: "Hello, O'Hara" } }],
      run({ name }, ctx) {
        if (name === 'nobody') throw new SkillError('Nobody is not a customer');
        if (name === 'crash') { console.error('the till is on fire'); process.exit(3); }
        ctx.progress('Looking up', { done: 1, total: 2 });
        return { greeting: (process.env.GREETING ?? '${greeting}') + ', ' + name };
      },
    }),
    order: skill({
      description: 'Takes an order, after asking for its details.',
      input: z.object({ item: z.string() }),
      output: z.object({ item: z.string(), count: z.number(), wrap: z.boolean() }),
      questions: { details: z.object({ count: z.number(), wrap: z.boolean() }) },
      examples: [{ input: { item: 'tea' }, answers: { details: { count: 2, wrap: true } }, output: { item: 'tea', count: 2, wrap: true } }],
      run: async ({ item }, ctx) => ({ item, ...(await ctx.ask('details', 'How many, and wrapped?')) }),
    }),
    restock: skill({
      description: 'Restocks the shelves, as a task.',
      input: z.object({ item: z.string() }),
      output: z.object({ restocked: z.string() }),
      durable: true,
      run: async ({ item }, ctx) => ({ restocked: await ctx.step('fetch', () => item) }),
    }),
    ${more}
  },
});
`;
}

export function shop({ name = 'shop', protocols = 'mcp, a2a, http, agui', settings = '', agent = shopAgent() } = {}) {
  return project({
    'agent.ts': agent,
    'hireable.yaml': `name: ${name}
description: Sells tea.
version: 1.0.0
source: { agent: ./agent.ts }
protocols: [${protocols}]
env:
  GREETING: { description: What to say, optional: true }
${settings}`,
  });
}
