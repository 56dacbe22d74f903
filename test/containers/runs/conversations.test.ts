import { randomUUID } from 'node:crypto';
import { HttpAgent } from '@ag-ui/client';
import { paginateScan } from '@aws-sdk/client-dynamodb';
import { afterAll, expect, test } from 'vitest';
import { derivedId } from '../../../containers/core/ids.js';
import { keyOf } from '../../../containers/runs/journal.js';
import { DynamoDbStore } from '../../../containers/runs/stores/dynamodb.js';
import { SESSION_HEADER } from '../../../containers/shared/protocols.js';
import { startDynamoDb } from '../../support/dynamodb.js';
import { a2aClient, a2aMessage, mcpClient } from '../../support/official-clients.js';
import { project } from '../../support/project.js';
import { bundled, servers } from '../../support/served.js';

const app = await bundled(
  project({
    'hireable.yaml': `name: listener
description: Listens.
source: { agent: ./agent.ts }
protocols: [http, mcp, a2a, agui]`,
    'agent.ts': `import { defineAgent, fromFramework, SkillError, skill } from 'hireable/agent';
import * as z from 'zod';
const input = z.object({ text: z.string() });
const talk = skill({
  description: 'Remember.', input, conversational: true, questions: { ok: z.boolean() },
  async run({ text }, { conversation, ask, step, progress, write }) {
    const said = conversation.state ?? [];
    said.push(text);
    await step('save', () => text === 'quiet' || conversation.save(said));
    if (text === 'fail') throw new SkillError('Failed.');
    if (text === 'ask') await ask('ok', 'Sure?');
    if (text === 'hang') await new Promise(() => {});
    if (text.startsWith('slow')) await new Promise((wake) => setTimeout(wake, 30));
    if (text === 'tool') {
      write('Before.');
      progress('Calling', { tool: { id: 'one', name: 'find', input: { q: 1 } } });
      progress('Ended', { tool: { id: 'one', name: 'find', result: 'found' } });
      write('After.');
    }
    return said.map((one) => one.slice(0, 40)).join(' ');
  },
});
const count = skill({
  description: 'Count.', input: z.object({}), output: z.strictObject({ turns: z.number() }), conversational: true,
  run(_, { conversation: { state = 0, save } }) { save(state + 1); return { turns: state + 1 }; },
});
const chat = fromFramework({ description: 'Ask, and keep the last three.' }, async ({ state = [], messages, answers }) => ({
  state: [...state, ...messages].slice(-3),
  pauses: answers ? [] : [{ id: 'sure', message: 'Sure?' }],
  output: state.map(({ text }) => text.slice(0, 3)).join(' '),
}));
const forgetful = skill({ description: 'Forget.', input: z.object({}), run: (_, { conversation }) => conversation.save(1) });
export default defineAgent({ defaultSkill: 'talk', skills: { talk, count, chat, forgetful }, limits: { conversationBytes: 1e6, leaseSeconds: 1.5, turnWaitSeconds: 4 } });`,
  }),
);
const dynamoDb = await startDynamoDb();
afterAll(() => dynamoDb.stop());
const serve = servers();
const [http, other, mcp, a2a, agui] = await Promise.all(
  (['http', 'http', 'mcp', 'a2a', 'agui'] as const).map((protocol) => serve(app, protocol, dynamoDb.env)),
);

async function timesStored(secret: string) {
  let text = '';
  for await (const { Items = [] } of paginateScan({ client: dynamoDb.client }, { TableName: 'runs' })) {
    for (const { chunk } of Items) text += Buffer.from(chunk.B!);
  }
  return text.split(secret).length - 1;
}
const isStored = async (secret: string) => (await timesStored(secret)) > 0;

function conversation(conversationId: string = randomUUID(), headers = {}) {
  const post = (body: object, server = http) => server.post({ conversationId, ...body }, headers);
  const say = async (prompt: string, server = http) => {
    const { output, error } = await post({ prompt }, server);
    return output ?? error.code;
  };
  return { post, say, end: async () => (await post({ skill: 'end_conversation' })).output };
}

test('a conversation goes on over each protocol, on any instance', async () => {
  const { conversationId } = await http.post({ prompt: 'http' });
  const client = await mcpClient(() => mcp.url, '2026-07-28');
  await client.callTool({ name: 'talk', arguments: { text: 'mcp', conversationId } });
  const message = a2aMessage({ contextId: conversationId, parts: [{ text: 'a2a' }] });
  await (await a2aClient(() => a2a.url)).sendMessage({ message });
  const initialMessages = [{ id: '1', role: 'user' as const, content: 'agui' }];
  await new HttpAgent({ url: agui.endpoint, threadId: conversationId, initialMessages }).runAgent();

  expect(await conversation(conversationId).say('again', other)).toBe('http mcp a2a agui again');
});

test.each(['2026-07-28', '2025-11-25'])(
  'on MCP %s the id is an argument, and comes with the result',
  async (version) => {
    const client = await mcpClient(() => mcp.url, version);
    const { tools } = await client.listTools();
    const first: any = await client.callTool({ name: 'count', arguments: { conversationId: '' } });
    const { conversationId } = first.structuredContent;

    expect(tools.filter(({ inputSchema }) => inputSchema.properties?.conversationId).map(({ name }) => name)).toEqual([
      'talk',
      'count',
      'chat',
      'end_conversation',
    ]);
    expect((await client.callTool({ name: 'count', arguments: { conversationId } })).structuredContent).toEqual({
      turns: 2,
      conversationId,
    });
    expect((await client.callTool({ name: 'talk', arguments: { text: 'hi', conversationId } })).content).toEqual([
      { type: 'text', text: 'hi' },
      { type: 'text', text: JSON.stringify({ conversationId }) },
    ]);
  },
);

test("a turn stores its history once, an adapter's with a pause too", async () => {
  const [{ post }, secret] = [conversation(), `two ${randomUUID()}`];
  const say = async (message: string) => {
    const { runId } = await post({ skill: 'chat', input: { message } });
    return (await other.post({ runId, answer: true })).output;
  };
  for (const message of ['one', secret, 'six']) await say(message);
  const before = await timesStored(secret);

  expect([await say('ten'), await timesStored(secret)]).toEqual(['two six ten', before + 1]);
  expect(await say('end')).toBe('six ten end');
});

test('an id that a model made up is refused', async () => {
  const client = await mcpClient(() => mcp.url, '2026-07-28');
  await expect(client.callTool({ name: 'talk', arguments: { text: 'hi', conversationId: 'chat-1' } })).rejects.toThrow(
    'Leave it out',
  );
});

test('a short id is good only in its session, and a session alone is no conversation', async () => {
  const [mine, yours] = ['a', 'b'].map((letter) => ({ [SESSION_HEADER]: letter.repeat(33) }));
  await conversation('chat', mine).say('secret');

  expect(await conversation('chat', yours).say('hello')).toBe('hello');
  expect(await conversation('chat', yours).end()).toEqual({ deleted: true });
  expect(await conversation('chat', mine).say('again')).toBe('secret again');
  await http.post({ prompt: 'one' }, mine);
  expect((await http.post({ prompt: 'two' }, mine)).output).toBe('two');
});

test('a turn that fails, saves nothing or outgrows the limit leaves the state as it was', async () => {
  const { say } = conversation();
  await say('one');

  expect([await say('fail'), await say('quiet'), await say('x'.repeat(1e6))]).toEqual([
    'skill_error',
    'one quiet',
    'too_large',
  ]);
  expect(await say('two')).toBe('one two');
});

test('turns that come together, on two instances, are all kept', async () => {
  const { say } = conversation();
  const words = Array.from({ length: 4 }, (_, index) => `slow${index}`);
  const replies = await Promise.all(words.map((word, index) => say(word, index % 2 ? http : other)));

  expect(replies.map((reply) => reply.split(' ').length).sort()).toEqual([1, 2, 3, 4]);
  expect((await say('end')).split(' ').sort()).toEqual(['end', ...words]);
});

test('an answered turn is saved once, and a new message cancels one that still waits', async () => {
  const { say, post } = conversation();
  await other.post({ runId: (await post({ prompt: 'ask' })).runId, answer: true });
  const { runId } = await post({ prompt: 'ask' });

  expect(await say('never mind', other)).toBe('ask never mind');
  expect((await http.post({ runId, answer: true })).error.message).toContain('cancelled');
});

test('a turn does not wait for ever for one whose instance has died', async () => {
  const { say, post } = conversation();
  const doomed = await serve(app, 'http', dynamoDb.env);
  await say('one');
  await post({ prompt: 'hang', wait: false }, doomed);

  process.kill(doomed.pid, 'SIGKILL');
  expect(await say('two')).toBe('one two');
});

test('the state is found behind any number of turns that never began', async () => {
  const id = randomUUID();
  const { say } = conversation(id);
  const [store, group] = [new DynamoDbStore('runs', dynamoDb.client), `conversation-${derivedId(undefined, id)}`];
  await say('first');
  for (let position = 2; position < 22; position++) {
    const value = JSON.stringify({ position, run: `lost-${position}`, at: 0 });
    await store.add(group, { key: keyOf(position), value }, Date.now() + 60_000);
  }

  expect(await say('second', other)).toBe('first second');
  expect(await store.read(group)).toHaveLength(22);
});

test('ending a conversation deletes all that its turns stored, and stops one that waits', async () => {
  const { say, post, end } = conversation();
  const secret = randomUUID();

  await say(secret.repeat(12_000));
  await say('fail');
  const { runId } = await post({ prompt: 'ask' }, other);
  expect(await isStored(secret)).toBe(true);

  expect([await end(), await isStored(secret), await end()]).toEqual([{ deleted: true }, false, { deleted: false }]);
  expect((await other.post({ runId, answer: true })).error.message).toContain('cancelled');
  expect((await http.post({ runId })).error.code).toBe('unknown_run');
  expect(await say('anew', other)).toBe('anew');
});

test('a turn that has waited too long is turned away, and leaves nothing in the store', async () => {
  const { say, post } = conversation();
  const [secret, { runId }] = [randomUUID(), await post({ prompt: 'hang', wait: false })];

  expect([await say(secret), await isStored(secret)]).toEqual(['busy', false]);
  await http.post({ runId, cancel: true });
});

test('an A2A message that is sent again, to another instance, is one turn', async () => {
  const second = await serve(app, 'a2a', dynamoDb.env);
  const contextId = randomUUID();
  const message = a2aMessage({ contextId, parts: [{ text: 'slow' }] });
  const send = async (server: typeof a2a) => (await a2aClient(() => server.url)).sendMessage({ message });
  await Promise.all([a2a, second].map(send));
  await conversation(contextId).say('two');
  await send(second);

  expect(await conversation(contextId).say('three')).toBe('slow two three');
});

test('a skill that is not conversational is told so when it saves', async () => {
  expect((await http.post({ skill: 'forgetful' })).error.code).toBe('internal');
  await expect.poll(() => JSON.stringify(http.logs())).toContain('conversational: true');
});

test("AG-UI's client shows a tool call between the messages around it", async () => {
  const agent = new HttpAgent({ url: agui.endpoint, initialMessages: [{ id: '1', role: 'user', content: 'tool' }] });

  expect((await agent.runAgent()).newMessages).toMatchObject([
    { content: 'Before.', toolCalls: [{ id: 'one', function: { name: 'find', arguments: '{"q":1}' } }] },
    { role: 'tool', toolCallId: 'one', content: 'found' },
    { content: 'After.' },
  ]);
});
