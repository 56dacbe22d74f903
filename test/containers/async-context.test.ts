import { expect, test } from 'vitest';
import { project } from '../support/project.js';
import { bundled, servers } from '../support/served.js';

const serve = servers();
const app = await bundled(
  project({
    'hireable.yaml': 'name: desk\ndescription: A desk.\nsource: { agent: ./agent.ts }\nprotocols: [http]',
    // LangChain's setContextVariable does just this.
    'agent.ts': `import { AsyncLocalStorage } from 'node:async_hooks';
      import { defineAgent, skill } from 'hireable/agent';
      import * as z from 'zod';
      const tenant = new AsyncLocalStorage();
      const whose = skill({
        description: 'Says whose call it is.',
        input: z.object({ name: z.string().optional() }),
        async run({ name }) {
          if (name) tenant.enterWith(name);
          await null;
          return tenant.getStore() ?? 'nobody';
        },
      });
      export default defineAgent({ skills: { whose } });`,
  }),
);

test("what a skill puts in its async context is not seen by another caller's", async () => {
  const server = await serve(app, 'http');
  const names = Array.from({ length: 40 }, (_, index) => (index % 2 ? undefined : `tenant ${index}`));

  for (let round = 0; round < 10; round++) {
    const replies = await Promise.all(names.map((name) => server.post({ input: { name } })));
    expect(replies.map(({ output }) => output)).toEqual(names.map((name) => name ?? 'nobody'));
  }
});
