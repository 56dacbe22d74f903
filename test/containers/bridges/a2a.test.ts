import { join } from 'node:path';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { expect, it } from 'vitest';
import { MCP_VERSIONS, type Protocol } from '../../../containers/shared/protocols.js';
import { bundleApp } from '../../../lib/build/node/bundle.js';
import { loadProduct } from '../../../lib/product/load.js';
import { officialMcpClient, open } from '../../support/connections.js';
import { folder } from '../../support/project.js';
import { sdkA2aServer } from '../../support/sdk-servers.js';
import { servers } from '../../support/served.js';

const serve = servers();
const IDS = ['greet', 'shout', 'draw', 'fail', 'hang', 'paint', 'paint it / now', 'paint it ? now'];

const dir = folder({
  'hireable.yaml': `name: bridged
description: A painter.
protocols: [mcp, a2a, http]
source: { a2a: '\${SERVICE_URL}', auth: { apiKey: { variable: KEY } } }
env: { SERVICE_URL: {}, KEY: { secret: true } }`,
});
const app = join(dir, 'app');
await bundleApp(loadProduct(dir), app, {
  card: { name: 'painter', skills: IDS.map((id) => ({ id, description: id })) },
});

async function start({ protocol = 'mcp' as Protocol, versions = ['1.0'] } = {}) {
  const service = await sdkA2aServer({ versions });
  const { endpoint } = await serve(app, protocol, { SERVICE_URL: service.url, KEY: 'key' });
  return { service, endpoint };
}

it.each(['1.0', '0.3'])(
  'lets an official MCP client of any version answer the question of an A2A %s service',
  async (version) => {
    const { service, endpoint } = await start({ versions: [version] });
    for (const mcpVersion of MCP_VERSIONS) {
      const client = await officialMcpClient(endpoint, mcpVersion, ({ message }) => ({ answer: `${message} Red` }));
      const { content } = await client.callTool({ name: 'paint', arguments: { text: 'The door' } });
      expect(content).toEqual([{ type: 'text', text: 'Painted Which colour? Red' }]);
    }
    expect(service.events).toEqual(MCP_VERSIONS.map(() => 'sanded'));
    expect(service.requests.every((headers) => headers['x-api-key'] === 'key')).toBe(true);
  },
);

it('lists one tool per skill without calling the service, and sends the skill its own id', async () => {
  const { service, endpoint } = await start();
  const client = await officialMcpClient(endpoint, MCP_VERSIONS[0]);
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name).slice(-3)).toEqual(['paint', 'paint_it_now', 'paint_it_now_2']);
  expect(service.requests).toEqual([]);

  await client.callTool({ name: 'paint_it_now_2', arguments: { text: 'hi' } });
  expect(service.messages[0]).toMatchObject({ metadata: { skill: IDS.at(-1) }, parts: [{ content: { value: 'hi' } }] });
});

it('passes on progress, data, files and failures', async () => {
  const client = await officialMcpClient((await start()).endpoint, MCP_VERSIONS[0]);
  const progress: unknown[] = [];
  const call = (name: string) =>
    client.callTool({ name, arguments: { text: 'hi' } }, { onprogress: ({ message }) => progress.push(message) });

  expect((await call('shout')).structuredContent).toEqual({ loud: 'HI' });
  expect(progress).toEqual(['Breathing in']);
  expect((await call('draw')).content).toEqual([{ type: 'image', mimeType: 'image/png', data: 'AAEC' }]);
  expect(await call('fail')).toMatchObject({ isError: true, content: [{ text: 'Out of paint' }] });
});

it("is a task for a client with tasks, and cancelling that cancels the service's", async () => {
  const { service, endpoint } = await start();
  const tasks = new TasksClientExtension();
  await officialMcpClient(endpoint, MCP_VERSIONS[0], undefined, [tasks]);
  const outcome = await tasks.callTool({ name: 'hang', arguments: { text: 'hi' } });
  const taskId = outcome.kind === 'task' ? outcome.task.taskId : '';
  await expect.poll(async () => (await tasks.get(taskId)).statusMessage).toBe('Waiting');
  await tasks.cancel(taskId);
  await expect.poll(() => service.events).toEqual(['started', 'stopped']);
});

it('sends files along', async () => {
  const { service, endpoint } = await start({ protocol: 'http' });
  const agent = await open({ protocol: 'http', url: endpoint });
  await agent.call('shout', 'hi', { attachments: [{ mediaType: 'text/csv', name: 'a.csv', text: 'a,b' }] });
  expect(service.messages[0]?.parts[1]).toMatchObject({
    filename: 'a.csv',
    content: { value: new TextEncoder().encode('a,b') },
  });
});

it("passes on the service's plain message as a message, and its task as a task", async () => {
  const { endpoint } = await start({ protocol: 'a2a' });
  const send = async (skill: string) => {
    const message = { messageId: skill, role: 'ROLE_USER', parts: [{ text: 'hi' }], metadata: { skill } };
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'SendMessage', params: { message } });
    return (await fetch(endpoint, { method: 'POST', headers: { 'content-type': 'application/json' }, body })).json();
  };

  expect(await send('greet')).toMatchObject({ result: { message: { parts: [{ text: 'Hello' }] } } });
  expect(await send('shout')).toHaveProperty('result.task.status.state', 'TASK_STATE_COMPLETED');
});
