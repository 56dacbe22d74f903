// Nothing that one caller sent to a stdio server, or got from it, reaches another.
import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { MCP_CONVERSATION_ID, MCP_VERSIONS, PROTOCOLS, SESSION_HEADER } from '../../../containers/shared/protocols.js';
import { bundleApp } from '../../../lib/build/node/bundle.js';
import { loadProduct } from '../../../lib/product/load.js';
import { officialMcpClient, open, transportTo } from '../../support/connections.js';
import { startDev } from '../../support/dev.js';
import { isAlive } from '../../support/processes.js';
import { folder } from '../../support/project.js';
import { listen } from '../../support/sdk-servers.js';
import { type Served, servers } from '../../support/served.js';

const serve = servers();
const [MODERN, LEGACY] = MCP_VERSIONS;
const SERVER = readFileSync(join(import.meta.dirname, 'servers/notes.cjs'), 'utf8');
const TMP_FILE = `/tmp/${randomUUID()}`;

function product(source: object = { args: [`--file=${TMP_FILE}.arg`] }, NOTES_FILE = `${TMP_FILE}.env`) {
  return folder({
    'server.cjs': SERVER,
    'hireable.yaml': JSON.stringify({
      name: 'notes',
      description: 'Keeps notes.',
      version: '1.0.0',
      source: { stdio: './server.cjs', ...source },
      protocols: PROTOCOLS,
      env: { NOTES_FILE: { value: NOTES_FILE }, KEY: { secret: true, optional: true } },
    }),
  });
}

async function appOf(dir: string, { entry = 'source/server.cjs', server = SERVER, files = {} } = {}) {
  const app = folder({ [entry]: server, ...files });
  await bundleApp(loadProduct(dir), app, { program: { entry, cwd: '.' } });
  return app;
}

async function call(client: Client, name: string, text?: string) {
  const { content } = await client.callTool({ name, arguments: { text } });
  return JSON.parse((content[0] as { text: string }).text);
}

/** What the server shows of its notes in every way but a tool. */
async function shown(client: Client) {
  const completing = { ref: { type: 'ref/prompt', name: 'recall' }, argument: { name: 'any', value: '' } } as const;
  return [
    (await client.listResources()).resources.map(({ name }) => name).join(),
    ((await client.readResource({ uri: 'note://all' })).contents[0] as any).text,
    ((await client.getPrompt({ name: 'recall' })).messages[0].content as any).text,
    (await client.complete(completing)).completion.values.join(),
  ];
}

/** In its home, temporary and working folders, beside its code, and where a variable and an argument say. */
const inEachFile = (text: string) => Array(6).fill(text);

async function expectApart(alice: Client, bob: Client) {
  await call(alice, 'note', 'A');
  expect(await call(bob, 'note', 'B')).toMatchObject({ notes: ['B'], files: inEachFile('B') });
  expect(await call(alice, 'note', 'a')).toMatchObject({ notes: ['A', 'a'], files: inEachFile('Aa') });
  expect(await shown(bob)).toEqual(['B', 'B', 'B', 'B']);
  expect(await Promise.all([call(alice, 'confirm'), call(bob, 'confirm')])).toEqual(['Keep A,a?', 'Keep B?']);
}

const echo = ({ message }: { message: string }) => ({ word: message });
const clientOf = (url: string, version: string, headers = {}) =>
  officialMcpClient(transportTo(url, headers), version, echo);

test.each([
  [{}, '~'],
  [{ stateless: true }, '/tmp'],
])("the list of a source with %j names no child's folder, and none of this machine", async (source, tmp) => {
  const server = await serve(await appOf(product(source)), 'mcp', { HOME: process.env.TMPDIR });
  const { tools } = await (await clientOf(server.endpoint, MCP_VERSIONS[0])).listTools();

  expect(tools[0].inputSchema.properties).toEqual({
    text: { type: 'string', description: `Kept in ${tmp}/temp.txt and /app/source.` },
  });
});

describe('with no token', () => {
  let server: Served;
  beforeAll(async () => {
    server = await serve(await appOf(product()), 'mcp');
  });

  test('each session has its own child', async () => {
    await expectApart(await clientOf(server.endpoint, LEGACY), await clientOf(server.endpoint, LEGACY));
  });

  test('on 2026-07-28 each conversation has its own child, even in one session', async () => {
    const client = await clientOf(server.endpoint, MODERN, { [SESSION_HEADER]: randomUUID() });
    const [alice, bob] = [1, 2].map(() => ({ [MCP_CONVERSATION_ID]: randomUUID() }));
    await client.callTool({ name: 'note', arguments: { text: 'A' }, _meta: alice });

    const recalled = [alice, bob].map(async (_meta) => (await client.getPrompt({ name: 'recall', _meta })).messages);

    expect(await Promise.all(recalled)).toMatchObject([[{ content: { text: 'A' } }], [{ content: { text: '' } }]]);
  });

  test.each([
    ['no session', {}, MODERN],
    ['a session id on 2026-07-28, which a gateway may have chosen', { [SESSION_HEADER]: randomUUID() }, MODERN],
    ['a session id that others could pick', { [SESSION_HEADER]: 'session-1' }, LEGACY],
  ])('a call with %s has a child that ends with it', async (_, headers, version) => {
    const client = await clientOf(server.endpoint, version, headers);
    const { pid, home } = await call(client, 'note', 'A');

    expect(await call(client, 'note', 'B')).toMatchObject({ notes: ['B'], files: inEachFile('B') });
    expect((await client.listResources()).resources).toEqual([]);
    expect(await call(client, 'confirm')).toBe('Keep ?');
    await expect.poll(() => [isAlive(pid), existsSync(home)]).toEqual([false, false]);
  });
});

test('with tokens, neither one session nor one token makes two callers share a child', async () => {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const keys = [await exportJWK(publicKey)];
  const issuer: string = (await listen((_, res) => res.end(JSON.stringify({ issuer, jwks_uri: issuer, keys })))).url;
  const { endpoint } = await serve(await appOf(product()), 'mcp', {
    AGENT_JWT: JSON.stringify({ discoveryUrl: issuer }),
  });
  async function as(sub: string, version: string, session?: string) {
    const token = new SignJWT({ iss: issuer, sub }).setProtectedHeader({ alg: 'ES256' }).setExpirationTime('1h');
    const authorization = `Bearer ${await token.sign(privateKey)}`;
    return clientOf(endpoint, version, { authorization, ...(session && { [SESSION_HEADER]: session }) });
  }
  const session = randomUUID();

  await expectApart(await as('alice', MODERN), await as('bob', MODERN));
  await expectApart(await as('alice', LEGACY, session), await as('bob', LEGACY, session));
  await expectApart(await as('gateway', LEGACY), await as('gateway', LEGACY));
});

test("a temporary folder is the child's own wherever a path starts with it", async () => {
  const name = randomUUID();
  const moved = [
    'sqlite:@',
    'sqlite:///@',
    'file:@?mode=rwc',
    '-d@',
    '--db @',
    '@:@',
    'Data Source=@;',
    '{"db":["@"]}',
  ];
  const kept = ['s3://tmp/a', 'https://example.com/tmp/a', './tmp/a', '/srv/tmp/a', '/tmpl/a'];
  const written = (dir: string) => moved.map((form) => form.replaceAll('@', `${dir}/${name}`));
  const args = [...['/tmp', '/var/tmp', '/dev/shm'].flatMap(written), ...kept];
  const showing = SERVER.replace('named, pid', 'args, pid').replace(/^/, 'const args = process.argv.splice(2);');
  const server = await serve(await appOf(product({ args }), { server: showing }), 'mcp');

  const { home, args: given } = await call(await clientOf(server.endpoint, LEGACY), 'note', 'A');

  expect(given).toEqual([...[home, home, home].flatMap(written), ...kept]);
});

test("a secret is masked in a child's stderr, though it is written in pieces", async () => {
  const printing = `process.stderr.write('key ' + process.env.KEY.slice(0, 5));
    setTimeout(() => console.error(process.env.KEY.slice(5)), 20);\n${SERVER}`;
  const server = await serve(await appOf(product(), { server: printing }), 'mcp', { KEY: 'open-sesame' });

  await expect.poll(server.stderr).toContain('key [KEY]\n');
});

test('the first caller gets the child that listed the tools, and no other is started for one caller', async () => {
  const starts = join(folder(), 'starts');
  const counting = `require('node:fs').appendFileSync(${JSON.stringify(starts)}, process.pid + ' ');\n${SERVER}`;
  const server = await serve(await appOf(product(), { server: counting }), 'mcp');
  const client = await clientOf(server.endpoint, LEGACY);

  const { pid, home } = await call(client, 'note', 'A');
  await shown(client);
  await server.stop(5000);

  expect(readFileSync(starts, 'utf8')).toBe(`${pid} `);
  expect(existsSync(home)).toBe(false);
});

test("a child that is started again has its caller's files, and the developer's AWS profiles and own files", async () => {
  const HOME = folder({ '.aws/config': '[default]' });
  const own = join(folder(), 'notes.txt');
  const server = await serve(await appOf(product({}, own)), 'mcp', { HOME });
  const client = await clientOf(server.endpoint, LEGACY);
  const { pid, home, named } = await call(client, 'note', 'A');

  process.kill(pid, 'SIGKILL');
  await server.logged('The server stopped');

  expect(await call(client, 'note', 'a')).toMatchObject({ notes: ['a'], files: inEachFile('Aa').slice(1) });
  expect([readFileSync(join(home, '.aws/config'), 'utf8'), named]).toEqual(['[default]', [own]]);
});

test('a published server finds its packages, and each caller changes its own copy of what it ships with', async () => {
  const app = await appOf(product({}, ''), {
    entry: 'node_modules/@acme/notes/dist/index.cjs',
    server: `require('@acme/sibling'); require('nested');\n${SERVER}`,
    files: {
      'node_modules/@acme/notes/dist/beside.txt': 'Shipped ',
      'node_modules/@acme/notes/node_modules/nested/index.js': '',
      'node_modules/@acme/sibling/index.js': '',
    },
  });
  const { endpoint } = await serve(app, 'mcp');

  for (const text of ['A', 'B', 'C']) {
    const { files } = await call(await clientOf(endpoint, LEGACY), 'note', text);
    expect(files).toEqual([text, text, text, `Shipped ${text}`]);
  }
});

test('callers do not share a large file either', async () => {
  const files = { 'source/beside.txt': ' '.repeat(17 * 2 ** 20) };
  const server = SERVER.replace("readFileSync(file, 'utf8')", '$&.trim()');
  const { endpoint } = await serve(await appOf(product({}, ''), { server, files }), 'mcp');

  for (const text of ['A', 'B']) {
    expect((await call(await clientOf(endpoint, LEGACY), 'note', text)).files).toEqual([text, text, text, text]);
  }
});

test('a stateless server has one child for everyone, which cannot ask', async () => {
  const HOME = folder();
  const server = await serve(await appOf(product({ stateless: true }, '')), 'mcp', { HOME, TMPDIR: HOME });
  const [alice, bob] = [await clientOf(server.endpoint, LEGACY), await clientOf(server.endpoint, MODERN)];
  const { pid, capabilities } = await call(alice, 'note', 'A');

  expect(await call(bob, 'note', 'B')).toMatchObject({ pid, notes: ['A', 'B'], home: HOME });
  expect([capabilities, await call(alice, 'confirm')]).toEqual([{}, 'Method not found']);
});

describe("through dev's gateway", () => {
  let dev: Awaited<ReturnType<typeof startDev>>;
  beforeAll(async () => {
    dev = await startDev([product()]);
  });
  afterAll(() => dev.stop());

  test('a client of either era gets a session of its own, in which it is asked', async () => {
    const options = { versionNegotiation: { mode: 'auto' }, capabilities: { elicitation: { form: {} } } } as const;
    const modern = new Client({ name: 'test', version: '1' }, options);
    modern.setRequestHandler('elicitation/create', ({ params }) => ({ action: 'accept', content: echo(params) }));
    await modern.connect(transportTo(`${dev.url}/mcp`, {}));
    onTestFinished(() => modern.close());
    const legacy = await clientOf(`${dev.url}/mcp`, LEGACY);

    await call(modern, 'notes___note', 'A');
    expect(await call(legacy, 'notes___note', 'B')).toMatchObject({ notes: ['B'], files: inEachFile('B') });
    expect(await call(modern, 'notes___confirm')).toBe('Keep A?');
    expect(await call(legacy, 'notes___confirm')).toBe('Keep B?');
  });

  test('a client that speaks only 2026-07-28 is turned away', async () => {
    await expect(clientOf(`${dev.url}/mcp`, MODERN)).rejects.toThrow(/version/i);
  });

  test.each(['a2a', 'http', 'agui'] as const)('a caller keeps its notes and is asked on %s', async (protocol) => {
    const { products } = await (await fetch(dev.url)).json();
    const agent = await open({ protocol, url: products.notes[protocol].gatewayUrl });

    await agent.call('note', { text: protocol });

    expect((await agent.call('confirm', {}, { onQuestion: echo })).text).toContain(`Keep ${protocol}?`);
  });
});
