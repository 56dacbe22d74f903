import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { verifyAgentCardSignature } from '@a2a-js/sdk';
import { exportPKCS8, generateKeyPair } from 'jose';
import { describe, expect, onTestFinished, test } from 'vitest';
import { AGENT_CARD_PATH, SESSION_HEADER } from '../../containers/shared/protocols.js';
import { eventsOf } from '../support/official-clients.js';
import { sampleApp, servers } from '../support/served.js';

const PUBLIC_URL = 'https://gateway.example/sample/';
const { privateKey, publicKey } = await generateKeyPair('ES256', { extractable: true });
const KEY = await exportPKCS8(privateKey);
const settings = { legacy: false, pushHosts: ['127.0.0.1'], cardSignature: { keyVariable: 'KEY', keyId: 'one' } };

const serve = servers();
const app = await sampleApp();
const [plain, configured] = await Promise.all([
  serve(app, 'a2a', { AGENTCORE_RUNTIME_URL: PUBLIC_URL }),
  serve(app, 'a2a', { A2A: JSON.stringify(settings), KEY }),
]);

const request = (method: string, params: object) => ({ jsonrpc: '2.0', id: 1, method, params });
const rpc = (method: string, params: object, headers = {}, server = plain) =>
  server.post(request(method, params), headers);
const message = (fields = {}) => ({
  messageId: crypto.randomUUID(),
  role: 'ROLE_USER',
  parts: [{ text: 'tea' }],
  ...fields,
});
const send = async (fields: object, headers = {}) =>
  (await rpc('SendMessage', { message: message(fields) }, headers)).result.task;
const cardOf = async (server: typeof plain, headers = {}): Promise<any> =>
  (await fetch(server.url + AGENT_CARD_PATH, { headers })).json();
const order = { metadata: { skill: 'order' } };

describe('the card', () => {
  test("advertises the runtime's URL, with the fields of 0.3 for a client that names no version", async () => {
    const current = await cardOf(plain, { 'a2a-version': '1.0' });

    expect(current.supportedInterfaces).toMatchObject(
      ['1.0', '0.3'].map((protocolVersion) => ({ url: PUBLIC_URL, protocolVersion })),
    );
    expect(await cardOf(plain)).toEqual({
      ...current,
      url: PUBLIC_URL,
      preferredTransport: 'JSONRPC',
      protocolVersion: '0.3.0',
    });
  });

  test("is also at the agent's own URL, and is what 0.3 gets for the extended card", async () => {
    expect(await (await fetch(plain.url)).json()).toEqual(await cardOf(plain));
    expect((await rpc('agent/getAuthenticatedExtendedCard', {})).result).toMatchObject({
      name: 'sample',
      url: PUBLIC_URL,
    });
    expect((await rpc('GetExtendedAgentCard', {})).error.code).toBe(-32004);
  });

  test('has no 0.3 when that is off, and a signature that the official SDK accepts', async () => {
    const card = await cardOf(configured);
    const verify = verifyAgentCardSignature(async () => publicKey);

    expect(card).not.toHaveProperty('url');
    expect((await rpc('tasks/get', { id: 'x' }, {}, configured)).error.code).toBe(-32009);
    await expect(verify(card)).resolves.toBeUndefined();
  });
});

test('text, data and file parts reach the skill, and files come back, in both versions', async () => {
  const files = [
    { raw: 'aGk=', filename: 'a.txt', mediaType: 'text/plain' },
    { url: 'https://files.example/b.pdf', mediaType: 'application/pdf' },
  ];
  const inspect = { messageId: 'first', contextId: 'talk', metadata: { skill: 'inspect' } };
  const task = await send({ ...inspect, parts: [{ text: 'See these.' }, { data: { n: 1 } }, ...files] });
  const [{ data }, ...returned] = task.artifacts[0].parts;

  expect(data.conversation).toMatchObject({
    id: 'talk',
    messages: [{ id: 'first', text: 'See these.', data: { n: 1 } }],
  });
  expect(returned).toEqual([...files, expect.objectContaining({ text: JSON.stringify(data) })]);

  const parts = [{ kind: 'file', file: { bytes: 'aGk=', name: 'a.txt', mimeType: 'text/plain' } }];
  const { result } = await rpc('message/send', { message: { ...inspect, messageId: 'second', role: 'user', parts } });
  expect(result).toMatchObject({
    kind: 'task',
    status: { state: 'completed' },
    artifacts: [{ parts: [{ kind: 'data' }, ...parts, { kind: 'text' }] }],
  });
});

test('a repeated message id in one context gives the same task, and a repeated answer answers once', async () => {
  const first = { ...order, messageId: 'once', contextId: 'repeats', parts: [{ text: 'repeats' }] };
  const tasks = await Promise.all([send(first), send(first), send(first)]);
  const answer = { messageId: 'answer', taskId: tasks[0].id, parts: [{ text: 'yes' }] };
  await send(answer);

  expect(new Set(tasks.map(({ id }) => id)).size).toBe(1);
  expect((await send(answer)).status.message.parts).toEqual([{ text: 'How many?' }]);
  expect(plain.logs().filter((line) => line.message === 'quoted repeats')).toHaveLength(1);
  expect((await send({ ...first, contextId: 'another' })).id).not.toBe(tasks[0].id);
});

test('a message that opened a context is a repeat there too, but not for another session', async () => {
  const first = { messageId: 'opener', metadata: { skill: 'echo' } };
  const { id, contextId } = await send(first);
  const again = { message: message({ ...first, contextId }) };

  expect((await rpc('SendMessage', again)).result.task.id).toBe(id);
  expect((await rpc('SendMessage', again, { [SESSION_HEADER]: 'another' })).result.task.id).not.toBe(id);
  expect((await send({ ...first, contextId, messageId: 'next' })).id).not.toBe(id);
  expect((await send(first)).id).not.toBe(id);
});

test.each(['echo', 'order'])(
  "other work for %s under a used message id does not get the first one's task",
  async (skill) => {
    const fields = { messageId: '1', contextId: `shared ${skill}`, metadata: { skill } };
    await send({ ...fields, parts: [{ text: 'private' }] });
    const reply = JSON.stringify(await rpc('SendMessage', { message: message(fields) }));

    expect(reply).toContain('Another message in this context had that id');
    expect(reply).not.toContain('private');
  },
);

test('another answer under a used message id is refused, and not dropped as a retry', async () => {
  const { id: taskId } = await send(order);
  await send({ messageId: 'used', taskId, parts: [{ text: 'yes' }] });
  const reply = await rpc('SendMessage', { message: message({ messageId: 'used', taskId, parts: [{ text: '3' }] }) });

  expect(reply.error.message).toContain('Another message of this task had that id');
});

test('an answer that does not fit is refused, and the task still waits', async () => {
  const { id } = await send(order);

  expect((await rpc('SendMessage', { message: message({ taskId: id }) })).error.message).toContain(
    '"approve" is not valid',
  );
  expect((await rpc('GetTask', { id })).result.status.state).toBe('TASK_STATE_INPUT_REQUIRED');
});

test('a subscription lasts through the questions, to the end of the task', async () => {
  const { id } = await send(order);
  const subscription = await plain.send(request('SubscribeToTask', { id }));
  for (const text of ['yes', '3']) await send({ taskId: id, parts: [{ text }] });

  const states: string[] = [];
  for await (const { data } of eventsOf(subscription)) {
    states.push((data.result.task ?? data.result.statusUpdate)?.status.state.slice('TASK_STATE_'.length) ?? 'artifact');
  }
  expect(states).toEqual(['INPUT_REQUIRED', 'WORKING', 'INPUT_REQUIRED', 'WORKING', 'artifact', 'COMPLETED']);
  expect((await rpc('GetTask', { id, history_length: 1 })).result.history).toMatchObject([{ parts: [{ text: '3' }] }]);
  expect((await rpc('SubscribeToTask', { id })).error.code).toBe(-32004);
  expect((await rpc('CancelTask', { id })).error.code).toBe(-32002);
});

test("ListTasks pages and filters the session's tasks, and shows no other's", async () => {
  const session = { [SESSION_HEADER]: 'a'.repeat(33) };
  const tasks = [await send({}, session), await send({}, session), await send(order, session)];
  const list = async (params: object, headers: object = session) => (await rpc('ListTasks', params, headers)).result;

  const first = await list({ pageSize: 2 });
  const second = await list({ pageSize: 2, pageToken: first.nextPageToken });

  expect(new Set([...first.tasks, ...second.tasks].map(({ id }) => id))).toEqual(new Set(tasks.map(({ id }) => id)));
  expect(second).toMatchObject({ nextPageToken: '', totalSize: 3 });
  expect((await list({ status: 'TASK_STATE_INPUT_REQUIRED' })).tasks).toMatchObject([{ id: tasks[2].id }]);
  expect((await list({}, { [SESSION_HEADER]: 'b'.repeat(33) })).tasks).toEqual([]);
  expect((await list({}, {})).tasks).toEqual([]);
});

test.each([
  ['an unknown task', request('GetTask', { id: 'f'.repeat(32) }), {}, -32001],
  ['an unknown method', request('Other', {}), {}, -32601],
  ['an unknown skill', request('SendMessage', { message: message({ metadata: { skill: 'other' } }) }), {}, -32602],
  ['an unknown version', request('GetTask', { id: 'x' }), { 'a2a-version': '9.0' }, -32009],
  ['a body that is not JSON', '{', {}, -32700],
  ['a body of another type', 'hello', { 'content-type': 'text/plain' }, -32005],
  ['push, which is off by default', request('CreateTaskPushNotificationConfig', { taskId: 'x' }), {}, -32003],
])('%s has its own error code', async (_, body, headers, code) => {
  expect((await plain.post(body, headers)).error.code).toBe(code);
});

test('a push notification goes to an allowed host, and any other is refused before the work starts', async () => {
  const received: unknown[] = [];
  const receiver = createServer((incoming, response) => {
    void json(incoming).then((body) => {
      received.push({ authorization: incoming.headers.authorization, body });
      response.end();
    });
  });
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void receiver.close());
  const { port } = receiver.address() as AddressInfo;
  const push = (url: string) => {
    const taskPushNotificationConfig = { url, authentication: { scheme: 'Bearer', credentials: 'hook' } };
    return rpc('SendMessage', { message: message(), configuration: { taskPushNotificationConfig } }, {}, configured);
  };

  expect((await push(`https://localhost:${port}/`)).error.message).toContain('only over HTTPS, to: 127.0.0.1');
  const { id } = (await push(`http://127.0.0.1:${port}/`)).result.task;

  await expect
    .poll(() => received, { timeout: 20_000 })
    .toMatchObject([
      { authorization: 'Bearer hook', body: { task: { id, status: { state: 'TASK_STATE_COMPLETED' } } } },
    ]);
  expect(configured.logs().filter((line) => line.message === 'run')).toHaveLength(1);
});
