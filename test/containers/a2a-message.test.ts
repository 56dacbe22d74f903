import { expect, test } from 'vitest';
import { eventsOf } from '../support/official-clients.js';
import { folder, project } from '../support/project.js';
import { bundled, servers } from '../support/served.js';

const serve = servers();
const app = await bundled(
  project({
    'hireable.yaml': 'name: desk\ndescription: A desk.\nsource: { agent: ./agent.ts }\nprotocols: [a2a, http]',
    'agent.ts': `import { defineAgent, skill, SkillError } from 'hireable/agent';
      import * as z from 'zod';
      const chat = {
        description: 'Chats.',
        input: z.object({ text: z.string() }),
        async run({ text }, ctx) {
          if (text.startsWith('hello')) await ctx.step('greet', ctx.asMessage);
          if (text.endsWith('fail')) throw new SkillError('No.');
          if (text.endsWith('ask')) await ctx.ask('sure', 'Sure?');
          if (text.includes('write')) ctx.write('Well'), ctx.attach({ mediaType: 'text/plain', text: 'A' });
          return text.endsWith('only') ? undefined : text.toUpperCase();
        },
      };
      export default defineAgent({
        skills: { chat: skill(chat), kept: skill({ ...chat, durable: true, questions: { sure: z.boolean() } }) },
        a2a: process.env.PICKED ? { asMessage: (output) => output === process.env.PICKED } : undefined,
      });`,
  }),
);
const env = { AGENT_STORE: `file:${folder()}` };
const [server, other] = await Promise.all([serve(app, 'a2a', env), serve(app, 'a2a', { ...env, PICKED: 'PICKED' })]);

function request(method: string, text: string, { skill = 'chat', configuration = {}, ...fields }: any = {}) {
  const message = {
    messageId: crypto.randomUUID(),
    role: 'ROLE_USER',
    parts: [{ text }],
    metadata: { skill },
    ...fields,
  };
  return { jsonrpc: '2.0', id: 1, method, params: { message, configuration } };
}
const send = async (text: string, fields = {}, to = server) =>
  (await to.post(request('SendMessage', text, fields))).result;
const taskWith = (text: string) => ({ task: { artifacts: [{ parts: [{ text }] }] } });

test.each(['chat', 'kept'])('%s gives a message for the call that says so, and a task for the next', async (skill) => {
  expect(await send('hello', { skill, contextId: 'talk' })).toEqual({
    message: { messageId: expect.any(String), contextId: 'talk', role: 'ROLE_AGENT', parts: [{ text: 'HELLO' }] },
  });
  expect(await send('work', { skill, contextId: 'talk' })).toMatchObject(taskWith('WORK'));
});

test('so it does in 0.3', async () => {
  const fields = { role: 'user', parts: [{ kind: 'text', text: 'hello' }] };
  const { result } = await server.post(request('message/send', '', fields));
  expect(result).toMatchObject({ kind: 'message', role: 'agent', parts: [{ kind: 'text', text: 'HELLO' }] });
});

test('a retry on another instance gets the stored message', async () => {
  const fields = { skill: 'kept', messageId: crypto.randomUUID(), contextId: crypto.randomUUID() };
  const { message } = await send('hello', fields);
  expect(await send('hello', fields, other)).toEqual({ message });
});

test('a caller who has been shown the task gets the result there, and a failure is a task', async () => {
  const opening = { skill: 'kept', messageId: 'asks', contextId: crypto.randomUUID() };
  const asked = await send('hello, ask', opening);
  expect(await send('yes', { taskId: asked.task.id })).toMatchObject(taskWith('HELLO, ASK'));
  expect(await send('hello, ask', opening, other)).toMatchObject(taskWith('HELLO, ASK'));
  expect(await send('hello', { configuration: { returnImmediately: true } })).toHaveProperty('task.id');
  expect(await send('hello, fail')).toHaveProperty('task.status.state', 'TASK_STATE_FAILED');

  const kinds: string[] = [];
  for await (const { data } of eventsOf(await server.send(request('SendStreamingMessage', 'hello')))) {
    kinds.push(...Object.keys(data.result));
  }
  expect(kinds).toEqual(['task', 'artifactUpdate', 'statusUpdate']);
});

test('a retry that does not wait gets its task again, though that has ended', async () => {
  const fields = { messageId: 'eager', contextId: crypto.randomUUID(), configuration: { returnImmediately: true } };
  const { task } = await send('hello', fields);
  await expect.poll(() => send('hello', fields)).toMatchObject({ task: { ...taskWith('HELLO').task, id: task.id } });
});

test('a message holds the files, and what was written only where there is no result', async () => {
  const file = { raw: btoa('A'), mediaType: 'text/plain' };
  expect((await send('hello, write')).message.parts).toEqual([{ text: 'HELLO, WRITE' }, file]);
  expect((await send('hello, write only')).message.parts).toEqual([file, { text: 'Well' }]);
});

test("the agent's asMessage picks further results", async () => {
  expect(await send('picked', {}, other)).toMatchObject({ message: { parts: [{ text: 'PICKED' }] } });
  expect(await send('work', {}, other)).toMatchObject(taskWith('WORK'));
});

test('another protocol gives the result as always', async () => {
  expect(await (await serve(app, 'http')).post({ skill: 'chat', prompt: 'hello' })).toEqual({ output: 'HELLO' });
});
