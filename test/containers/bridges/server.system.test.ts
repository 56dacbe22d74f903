// Our server in front of one that `speaks` a single protocol.
import { randomUUID } from 'node:crypto';
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import {
  MCP_CONVERSATION_ID,
  MCP_PARTIAL_OUTPUT,
  MCP_VERSIONS,
  PROTOCOLS,
  SESSION_HEADER,
} from '../../../containers/shared/protocols.js';
import { bundleApp } from '../../../lib/build/node/bundle.js';
import { loadProduct } from '../../../lib/product/load.js';
import { startIssuer } from '../../../lib/runner/issuer.js';
import { a2aClient, a2aMessage, mcpClient, OFFICIAL_CLIENTS } from '../../support/official-clients.js';
import { isAlive } from '../../support/processes.js';
import { folder, hireable, ROOT } from '../../support/project.js';
import { type Served, servers } from '../../support/served.js';

const serve = servers();
const [MODERN, LEGACY] = MCP_VERSIONS;
const fixture = (name: string) => readFileSync(join(import.meta.dirname, 'servers', name), 'utf8');
const newSession = () => ({ [SESSION_HEADER]: randomUUID() });

function product(code: string, source: object, rest: object = {}) {
  const file = { name: 'shop', description: 'Answers questions about orders.', version: '1.0.0', protocols: PROTOCOLS };
  const yaml = JSON.stringify({ ...file, source: { server: './server.mjs', ...source }, ...rest });
  const dir = folder({ 'server.mjs': code, 'hireable.yaml': yaml });
  symlinkSync(join(ROOT, 'node_modules'), join(dir, 'node_modules'));
  return dir;
}

async function appOf(code: string, source: object, rest?: object) {
  const app = folder({ 'source/server.mjs': code });
  symlinkSync(join(ROOT, 'node_modules'), join(app, 'node_modules'));
  await bundleApp(loadProduct(product(code, source, rest)), app, { program: { entry: 'source/server.mjs', cwd: '.' } });
  return app;
}

async function clientOf(server: Served, version: string, options?: object) {
  const client = await mcpClient(() => server.url, version, options);
  onTestFinished(() => client.close());
  return client;
}

describe('speaks: http', () => {
  const code = fixture('agentcore-app.mjs');
  const session = newSession();
  let app: string;
  let server: Served;
  const ask = (prompt: string, headers: object = session) => server.post({ prompt }, { ...headers });
  beforeAll(async () => {
    app = await appOf(code, { speaks: 'http' });
    // Both want port 8080.
    server = await serve(app, 'http');
  });

  test('the app is an MCP tool, whose text comes as it is written', async () => {
    const client = await clientOf(await serve(app, 'mcp'), LEGACY);
    const pieces: string[] = [];
    // The app writes its second piece only once the first has arrived.
    const onprogress = ({ message, _meta }: any) =>
      _meta?.[MCP_PARTIAL_OUTPUT] &&
      pieces.push(message) === 1 &&
      client.callTool({ name: 'ask', arguments: { prompt: 'release' } });

    const { content } = await client.callTool({ name: 'ask', arguments: { prompt: 'stream' } }, { onprogress });

    expect((await client.listTools()).tools).toMatchObject([{ name: 'ask', inputSchema: { required: ['prompt'] } }]);
    expect([pieces, content]).toEqual([['One ', 'two'], [{ type: 'text', text: 'One two' }]]);
  });

  test('the app is an A2A skill, with a conversation for each context', async () => {
    const { url } = await serve(app, 'a2a');
    const client = await a2aClient(() => url);
    const say = async (text: string, contextId?: string) => {
      const task = await client.sendMessage({ message: a2aMessage({ parts: [{ text }], contextId }) });
      return { contextId: task.contextId, said: task.artifacts[0].parts[0].content.value.said };
    };

    const first = await say('tea');

    expect((await say('milk', first.contextId)).said).toEqual(['tea', 'milk']);
    expect((await say('coffee')).said).toEqual(['coffee']);
  });

  test('it gets the session and the identity headers, and listens only on loopback', async () => {
    const custom = { authorization: 'Bearer abc', 'x-amzn-bedrock-agentcore-runtime-custom-tenant': 'acme' };

    const { output } = await ask('hello', { ...session, ...custom, workloadaccesstoken: 'wat' });

    expect(output).toMatchObject({ sessionId: session[SESSION_HEADER], workloadAccessToken: 'wat', headers: custom });
    expect(output.address.address).toBe('127.0.0.1');
    expect(server.listeners.map(({ port }) => port)).toEqual([8080]);
    await server.logged('run');
  });

  test("no caller gets another's conversation", async () => {
    await ask('my secret');

    const others = [await ask('second', newSession()), await ask('third', {})];

    expect(others.map(({ output }) => output.said)).toEqual([['second'], ['third']]);
    expect((await ask('again')).output.said).toContain('my secret');
  });

  test.each([
    ['strands', { output: 'Hello there' }],
    ['mixed', { output: { text: 'Found', events: [{ total: 3 }] } }],
    ['breaks', { error: { code: 'internal' } }],
    ['ends', { output: 'hi' }],
    ['estimates', { output: { estimate: 3.1, error: 0.02 } }],
    ['refuses', { error: { message: 'No such order' } }],
    ['throws', { error: { code: 'internal', message: "The agent failed. The cause is in the agent's log." } }],
    [' ', { error: { code: 'invalid_input' } }],
  ])('the outcome of "%s"', async (prompt, outcome) => {
    expect(await ask(prompt)).toMatchObject(outcome);
  });

  test('an error that is cut short leaves no half of a secret', async () => {
    const quoting = code.replace("'No such order'", "'.'.repeat(490) + process.env.KEY");
    const built = await appOf(quoting, { speaks: 'http' }, { env: { KEY: { secret: true } } });
    const other = await serve(built, 'http', { KEY: 'open-sesame-open-sesame' });

    expect((await other.post({ input: { prompt: 'refuses' } })).error.message).toMatch(/\.\[KEY\]$/);
  });

  test('our ping is busy while the app is', async () => {
    await ask('begin');
    expect((await server.ping()).status).toBe('HealthyBusy');

    await ask('finish');
    expect((await server.ping()).status).toBe('Healthy');
  });

  test('the child of a call with no session is stopped only when its own work is done', async () => {
    const { pid } = (await ask('finishOnSignal', {})).output;
    await ask('other work');
    expect([(await server.ping()).status, isAlive(pid)]).toEqual(['HealthyBusy', true]);

    process.kill(pid, 'SIGUSR2');

    await expect.poll(() => isAlive(pid), { timeout: 20_000 }).toBe(false);
  });

  test.each(['dies', 'diesLater'])('when it %s the call fails, and the next has a new process', async (prompt) => {
    expect((await ask(prompt)).error.code).toBe('interrupted');
    expect((await ask('after')).output.said).toEqual(['after']);
  });

  test('the child does not outlive our server, however that ends', async () => {
    const { pid } = (await ask('hello')).output;

    process.kill(server.pid!, 'SIGKILL');

    await expect.poll(() => isAlive(pid), { timeout: 20_000 }).toBe(false);
  });

  test('the file may give the skill a name, a schema and scopes, and let callers share the process', async () => {
    const issuer = await startIssuer();
    onTestFinished(() => issuer.close());
    const input = { type: 'object', properties: { order: { type: 'integer' } }, required: ['order'] };
    const source = { speaks: 'http', skill: 'track', input, scopes: ['orders'], stateless: true };
    const shared = await serve(await appOf(code, source), 'http', { AGENT_JWT: JSON.stringify(issuer.settings) });
    const track = async (order: unknown, scopes = ['orders']) =>
      shared.post({ skill: 'track', input: { order } }, { authorization: `Bearer ${await issuer.token(scopes)}` });

    const [first, refused, invalid, second] = [await track(1), await track(2, []), await track('x'), await track(3)];

    expect([refused.error.code, invalid.error.code]).toEqual(['forbidden', 'invalid_input']);
    expect(second.output).toMatchObject({ rest: { order: 3 }, pid: first.output.pid, said: [null, null] });
    expect(second.output.sessionId).not.toBe(first.output.sessionId);
  });

  test('a server that cannot start stops ours, with its output', async () => {
    const broken = await appOf('throw new Error("VENDOR_KEY is not set")', { speaks: 'http' });

    await expect(serve(broken, 'mcp')).rejects.toThrow(
      /VENDOR_KEY is not set.*ended \(exit code 1\) before it listened/s,
    );
  });

  test('verify passes on every protocol at once', async () => {
    const verify = { examples: [{ input: { prompt: 'strands' }, output: 'Hello there' }] };

    const {
      code: exitCode,
      stdout,
      stderr,
    } = await hireable(['verify', product(code, { speaks: 'http' }, { verify })]);

    expect(exitCode, stdout + stderr).toBe(0);
  });
});

describe('speaks: mcp', () => {
  const code = fixture('laptop-mcp.mjs');
  let app: string;
  let server: Served;
  beforeAll(async () => {
    app = await appOf(code, { speaks: 'mcp' });
    server = await serve(app, 'mcp');
  });

  test("a server with sessions keeps each caller's state, also on a version that has none", async () => {
    const [legacy, modern] = [await clientOf(server, LEGACY), await clientOf(server, MODERN)];
    const _meta = { [MCP_CONVERSATION_ID]: randomUUID() };
    const say = async (client: typeof legacy, text: string) =>
      (await client.callTool({ name: 'say', arguments: { text }, ...(client === modern && { _meta }) }))
        .structuredContent;

    await say(legacy, 'a');
    await say(modern, 'b');

    expect([await say(legacy, 'c'), await say(modern, 'd')]).toEqual([{ said: ['a', 'c'] }, { said: ['b', 'd'] }]);
    expect((await legacy.readResource({ uri: 'said://all' })).contents).toMatchObject([{ text: 'a,c' }]);
  });

  test.each(['json', 'text/event-stream'])('a 64-bit id in its reply as %s keeps its digits', async (text) => {
    const result = await (await clientOf(server, LEGACY)).callTool({ name: 'find', arguments: { text } });

    expect(result.structuredContent).toEqual({ id: '1234567890123456789' });
  });

  test('its question reaches the caller', async () => {
    const { call } = OFFICIAL_CLIENTS.find(({ name }) => name === `MCP ${LEGACY}`)!;

    expect(await call(() => server.url, 'confirm', 'Tea', { answer: (asked) => ({ yes: asked === 'Tea?' }) })).toEqual({
      output: { yes: true },
    });
  });

  test('it gets the identity headers, and is started anew when it dies or drops the session', async () => {
    const http = await serve(app, 'http');
    const headers = { ...newSession(), workloadaccesstoken: 'wat', authorization: 'Bearer abc' };
    const call = (skill: string) => http.post({ skill, input: { text: skill } }, headers);

    expect((await call('die')).error.code).toBe('interrupted');
    expect((await call('say')).output).toEqual({ said: ['say'], token: 'wat', authorization: 'Bearer abc' });
    await call('forget');
    expect((await call('say')).error.code).toBe('interrupted');
    expect((await call('say')).output.said).toEqual(['say']);
  });

  test('a read whose stream ends with no reply fails', async () => {
    const client = await clientOf(server, LEGACY);

    await expect(client.readResource({ uri: 'said://nothing' })).rejects.toThrow('stopped before it answered');
  });

  test('scopes hold for resources too', async () => {
    const client = await clientOf(await serve(await appOf(code, { speaks: 'mcp', scopes: ['read'] }), 'mcp'), LEGACY);

    await expect(client.readResource({ uri: 'said://all' })).rejects.toThrow(
      'needs a verified token with the scope read',
    );
  });
});

describe('speaks: a2a', () => {
  let server: Served;
  beforeAll(async () => {
    server = await serve(
      await appOf(fixture('asking-a2a.mjs'), { speaks: 'a2a' }, { env: { PORT: { value: '9999' } } }),
      'mcp',
    );
  });

  test("its skill is a tool, its question is asked, and no caller gets another's state", async () => {
    const { call } = OFFICIAL_CLIENTS.find(({ name }) => name === `MCP ${LEGACY}`)!;
    const order = (text: string) => call(() => server.url, 'order', text, { answer: () => 'two' });

    expect([await order('tea'), await order('milk')]).toEqual([
      { output: { said: ['tea', 'two'] } },
      { output: { said: ['milk', 'two'] } },
    ]);
  });

  test('a call fails when it dies', async () => {
    const result = await (await clientOf(server, LEGACY)).callTool({ name: 'order', arguments: { text: 'die' } });

    expect(result).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining('stopped before it answered') }],
    });
  });
});
