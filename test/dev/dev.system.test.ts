import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Message, Task } from '@a2a-js/sdk';
import { ClientFactory } from '@a2a-js/sdk/client';
import { HttpAgent } from '@ag-ui/client';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { connect } from '../../containers/clients/connect.js';
import { PROTOCOLS, SESSION_HEADER } from '../../containers/shared/protocols.js';
import { startDev } from '../support/dev.js';
import { serverProduct } from '../support/existing-server.js';
import { runInProcess } from '../support/in-process.js';
import { served } from '../support/local-platform.js';
import { isAlive } from '../support/processes.js';
import { CLI, folder, SUMMARIZER } from '../support/project.js';
import { shop, shopAgent } from '../support/shop.js';

const PID = `pid: skill({ description: 'Names its process.', input: z.object({}), run: () => String(process.pid) }),`;
const REFUND = `refund: skill({ description: 'Refunds.', input: z.object({}), scopes: ['refunds'], run: () => 'Refunded' }),`;
const WAIT = `wait: skill({ description: 'Waits.', input: z.object({}), run: (_, { progress, signal }) => new Promise((done) => (progress('Waiting'), signal.addEventListener('abort', () => done(console.log('gave up'))))) }),`;
const SURVEY = `survey: skill({
  description: 'Asks twice.',
  input: z.object({}),
  questions: {
    taste: z.object({
      cups: z.int().max(9).describe('A day'),
      size: z.enum(['small', 'large']).default('small'),
      extras: z.array(z.enum(['milk', 'sugar'])),
    }),
    consent: z.object({}),
  },
  run: async (_, ctx) => ({ ...(await ctx.ask('taste', 'How do you take it?')), ...(await ctx.ask('consent', 'May we write?')) }),
}),`;
const ECHO = `echo: skill({ description: 'Echoes.', input: z.object({ text: z.string() }), run: ({ text }, ctx) => (ctx.write(text), text) }),`;
const TELL = `tell: skill({ description: 'Streams, and returns what it is given.', input: z.object({ text: z.string(), result: z.any().optional() }), run({ text, result }, ctx) { for (const word of text.split(/(?= )/)) ctx.write(word); if (result === false) throw new SkillError('Out of ink'); return result; } }),`;
const COPY = `copy: skill({ description: 'Gives files back.', input: z.object({}), run(_, ctx) { for (const file of ctx.conversation.messages.flatMap((message) => message.attachments ?? [])) ctx.attach(file); return 'Copied'; } }),`;
const LABEL = `label: skill({ description: 'Makes files.', input: z.object({}), run(_, ctx) { ctx.attach({ name: '../thé vert.txt', mediaType: 'text/plain', text: 'Thé' }); ctx.attach({ name: 'menu', mediaType: 'text/html', url: 'http://127.0.0.1:9/menu' }); return 'Printed'; } }),`;
const DIE = `die: skill({ description: 'Crashes midway.', input: z.object({}), run(_, ctx) { ctx.progress('Going'); return new Promise(() => setTimeout(() => process.stderr.write('last words', () => process.exit(4)), 50)); } }),`;
const DETAILS = { count: 2, wrap: true };

describe('two products behind one gateway', () => {
  let dir: string;
  let dev: Awaited<ReturnType<typeof startDev>>;
  beforeAll(async () => {
    dir = shop({ agent: shopAgent({ more: REFUND + WAIT + SURVEY + ECHO + TELL + COPY + LABEL + DIE }) });
    dev = await startDev([dir, SUMMARIZER]);
  });
  afterAll(() => dev.stop());
  // With one session, most calls find their process running.
  const invoke = (args: string[], input = '', isTTY = false) =>
    runInProcess(['invoke', '--port', dev.port, '--session', 'shared', ...args], { cwd: dir, input, isTTY });

  async function mcpClient(mode: 'auto' | 'legacy', extensions: TasksClientExtension[] = []) {
    const options = { versionNegotiation: { mode }, capabilities: { elicitation: { form: {} } }, extensions };
    const client = new Client({ name: 'buyer', version: '1' }, options);
    client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: DETAILS }));
    await client.connect(new StreamableHTTPClientTransport(new URL(`${dev.url}/mcp`)));
    onTestFinished(() => client.close());
    return client;
  }

  test.each(['auto', 'legacy'] as const)(
    'the official MCP client completes a call and a question (%s)',
    async (mode) => {
      const client = await mcpClient(mode);
      const progress: unknown[] = [];

      const { tools } = await client.listTools();
      const greeted = await client.callTool(
        { name: 'shop___greet', arguments: { name: 'Ada' } },
        { onprogress: ({ message }) => progress.push(message) },
      );
      const ordered = await client.callTool({ name: 'shop___order', arguments: { item: 'tea' } });

      expect(tools.map(({ name }) => name)).toEqual(expect.arrayContaining(['shop___greet', 'summarizer___summarize']));
      expect([greeted.structuredContent, progress]).toEqual([{ greeting: 'Hello, Ada' }, ['Looking up']]);
      expect(ordered.structuredContent).toEqual({ item: 'tea', ...DETAILS });
    },
  );

  test('the official MCP client completes a task', async () => {
    const tasks = new TasksClientExtension();
    await mcpClient('auto', [tasks]);

    const outcome: any = await tasks.callTool({ name: 'shop___restock', arguments: { item: 'tea' } });

    expect(outcome.kind).toBe('task');
    await vi.waitFor(async () => {
      expect(await tasks.get(outcome.task.taskId)).toMatchObject({
        result: { structuredContent: { restocked: 'tea' } },
      });
    }, 20_000);
  });

  test('the official A2A client follows the card, and completes a call, a question and a task', async () => {
    const client = await new ClientFactory().createFromUrl(`${dev.url}/shop-a2a/.well-known/agent-card.json`, '');
    const send = async (data: object, fields: object) => {
      const message = Message.fromJSON({ messageId: randomUUID(), role: 'ROLE_USER', parts: [{ data }], ...fields });
      return Task.toJSON((await client.sendMessage({ message } as any)) as Task) as any;
    };
    const completedWith = (data: object) => ({
      status: { state: 'TASK_STATE_COMPLETED' },
      artifacts: [{ parts: expect.arrayContaining([expect.objectContaining({ data })]) }],
    });

    expect((await client.getAgentCard()).supportedInterfaces[0]?.url).toBe(`${dev.url}/shop-a2a/`);
    expect(await send({ name: 'Ada' }, { metadata: { skill: 'greet' } })).toMatchObject(
      completedWith({ greeting: 'Hello, Ada' }),
    );
    // This client names no session, so every request meets a new process.
    const asked = await send({ item: 'tea' }, { metadata: { skill: 'order' } });
    expect(asked.status.state).toBe('TASK_STATE_INPUT_REQUIRED');
    expect(await send(DETAILS, { taskId: asked.id, contextId: asked.contextId })).toMatchObject(
      completedWith({ item: 'tea', ...DETAILS }),
    );
    const { id } = await send({ item: 'tea' }, { metadata: { skill: 'restock' } });
    expect(Task.toJSON(await client.getTask({ id } as any))).toMatchObject(completedWith({ restocked: 'tea' }));
  });

  test('the official AG-UI client completes a call', async () => {
    const agent = new HttpAgent({
      url: `${dev.url}/shop-agui/invocations`,
      initialMessages: [{ id: '1', role: 'user', content: 'Ada' }],
    });

    expect((await agent.runAgent({ forwardedProps: { skill: 'greet' } })).result).toEqual({ greeting: 'Hello, Ada' });
  });

  test.each(PROTOCOLS)('invoke puts a question to the terminal over %s', async (protocol) => {
    const { stdout, stderr } = await invoke(['order', '--input', 'tea', '--protocol', protocol], '2\ny\n');

    expect(stderr).toContain('How many, and wrapped?');
    expect(JSON.parse(stdout)).toEqual({ item: 'tea', ...DETAILS });
  });

  test.each(['mcp', 'http'])('invoke lets a person type an answer again over %s', async (protocol) => {
    const typed = 'many\n2.5\n20\n2\n\ngin\nmilk, sugar\ny\n';

    const { stdout, stderr } = await invoke(['survey', '--protocol', protocol], typed, true);

    expect(JSON.parse(stdout)).toEqual({ cups: 2, size: 'small', extras: ['milk', 'sugar'] });
    expect(stderr).toMatch(/cups \(A day\) \[integer\].*20 is greater than 9.*small \| large, default small/s);
  });

  test.each([
    [
      'an answer that does not fit, in place of shifting the next one up',
      'many\n2\n\nmilk\ny\n',
      'cups: "many" does not fit',
    ],
    ['a request for consent that nothing answers', '2\n\nmilk\n', 'stdin has no answer'],
    ['consent that is refused', '2\n\nmilk\nn\n', 'declined'],
  ])('invoke, with answers from a pipe, fails at %s', async (_, input, message) => {
    expect(await invoke(['survey'], input)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  });

  test('invoke gives a pipe the exact result, and a terminal the text once and without control codes', async () => {
    const echo = ['echo', '--protocol', 'http', '--input', 'a,b\r\n\u001b[2Jc'];

    expect((await invoke(echo)).stdout).toBe('a,b\r\n\u001b[2Jc\n');
    expect(await invoke(echo, '', true)).toEqual({ code: 0, stdout: '', stderr: 'a,b\nc\n' });
  });

  test.each(PROTOCOLS)('invoke prints a streamed reply once over %s', async (protocol) => {
    const text = 'Steep for three minutes';
    const tell = (result: unknown) => ['tell', '--protocol', protocol, '--input', JSON.stringify({ text, result })];

    for (const result of [text, undefined]) {
      const [piped, onScreen] = [await invoke(tell(result)), await invoke(tell(result), '', true)];
      expect(piped).toEqual({ code: 0, stdout: `${text}\n`, stderr: '' });
      expect(onScreen.stdout + onScreen.stderr).toBe(`${text}\n`);
    }
    const { stdout, stderr } = await invoke([...tell({ text }), '--json']);
    expect([JSON.parse(stdout).output, stderr]).toEqual([{ text }, '']);
  });

  test.each([
    ['Done', 'Done\n', 'Boiling\n'],
    [false, '', expect.stringMatching(/^Boiling\n.*Out of ink/)],
  ])('invoke keeps streamed text that the result %j does not repeat', async (result, stdout, stderr) => {
    const input = JSON.stringify({ text: 'Boiling', result });

    expect(await invoke(['tell', '--protocol', 'http', '--input', input])).toMatchObject({ stdout, stderr });
  });

  test('invoke prints a reply once where a sentence was streamed ahead of it', async () => {
    const args = [
      'tell',
      '--protocol',
      'http',
      '--input',
      '{"text": "Boiling. It is ready.", "result": "It is ready."}',
    ];

    expect(await invoke(args)).toMatchObject({ stdout: 'It is ready.\n', stderr: 'Boiling. \n' });
    expect(await invoke(args, '', true)).toMatchObject({ stdout: '', stderr: 'Boiling. It is ready.\n' });
  });

  test.each([[[]], [['--protocol', 'http']]])('invoke %j sends files and saves them, byte for byte', async (flags) => {
    const bytes = Buffer.from([0, 255, 13, 10, 128]);
    const from = folder({ 'leaf.png': bytes, 'notes.txt': 'Green' });
    const to = join(folder(), 'new');
    const files = ['--attach', join(from, 'leaf.png'), '--attach', join(from, 'notes.txt')];

    const { stdout } = await invoke(['copy', ...flags, ...files, '--save', to, '--json']);

    expect(JSON.parse(stdout)).toMatchObject({
      attachments: [{ mediaType: 'image/png' }, { mediaType: 'text/plain' }],
      saved: [join(to, 'leaf.png'), join(to, 'notes.txt')],
    });
    expect([readFileSync(join(to, 'leaf.png')), readFileSync(join(to, 'notes.txt'), 'utf8')]).toEqual([bytes, 'Green']);
  });

  test.each(PROTOCOLS)('invoke saves a file inside the folder, and only names a URL, over %s', async (protocol) => {
    const to = folder();

    const { stdout, stderr } = await invoke(['label', '--protocol', protocol, '--save', to]);

    expect([stdout, readdirSync(to)]).toEqual(['Printed\n', ['thé vert.txt']]);
    expect(readFileSync(join(to, 'thé vert.txt'), 'utf8')).toBe('Thé');
    expect(stderr).toMatch(/^Saved .*thé vert.txt\n.*it is at http:\/\/127.0.0.1:9\/menu\n$/);
  });

  test('invoke takes a file of megabytes, up to what the route allows', async () => {
    const file = ['--input-file', join(folder({ big: 'a'.repeat(7e6) }), 'big')];

    expect((await invoke(['echo', ...file])).stderr).toContain('at most 6 MB');
  });

  test('invoke keeps progress apart from the result', async () => {
    const { stdout, stderr } = await invoke(['greet', '--input', '{"name":"Ada"}', '--json']);

    expect([JSON.parse(stdout).output, stderr]).toEqual([{ greeting: 'Hello, Ada' }, '[1/2] Looking up\n']);
  });

  test('invoke takes a folder alone, and a skill with scopes needs no token', async () => {
    const [alone, scoped] = [await invoke([SUMMARIZER, '--input', 'Be brief.']), await invoke(['refund'])];

    expect([alone.stdout, scoped.stdout]).toEqual([expect.stringContaining('Be brief.'), 'Refunded\n']);
  });

  test('invoke --examples runs each over every protocol', async () => {
    expect(await invoke(['--examples'])).toMatchObject({ code: 0, stdout: '8 of 8 example calls passed\n' });
  });

  test.each([
    [['greet', '--input', 'nobody'], 1, 'Nobody is not a customer'],
    [['gret'], 1, 'Did you mean "greet"?'],
    [[], 2, 'Name a skill'],
    [['greet', '--input', '{name:1}'], 2, 'not valid JSON'],
    [['order', '--input', 'tea'], 1, 'stdin has no answer'],
    [['copy', '--attach', 'gone.pdf'], 2, 'gone.pdf: there is no such file'],
    [['copy', '--attach', import.meta.filename, '--protocol', 'mcp'], 1, 'MCP cannot carry files'],
    [['label', '--save', import.meta.filename], 1, 'A file is where a folder is needed'],
  ])('invoke %j fails with its cause', async (args, code, message) => {
    expect(await invoke(args)).toMatchObject({ code, stdout: '', stderr: expect.stringContaining(message) });
  });

  test('invoke says when the port is not that of dev, or dev has other products', async () => {
    const { port } = new URL(await served(async () => new Response('Something else')));
    const [other, absent] = [await invoke(['greet', '--port', port]), await invoke([shop({ name: 'cafe' })])];

    expect(other.stderr).toContain(`does not answer on port ${port}`);
    expect(absent.stderr).toContain('serves shop, summarizer, not cafe');
  });

  test('invoke cancels the work when its time is up', async () => {
    await invoke(['refund', '--protocol', 'http']);

    await dev.after(async () => {
      expect((await invoke(['wait', '--timeout', '1', '--protocol', 'http'])).stderr).toContain(
        'No result came within 1 s',
      );
    }, 'gave up');
  });

  test('Ctrl-C in invoke cancels the work through the MCP gateway', async () => {
    const args = [CLI, 'invoke', 'wait', dir, '--port', dev.port];
    const child = spawn(process.execPath, args);
    onTestFinished(() => void child.kill());
    await once(child.stderr, 'data');
    const exited = once(child, 'exit');

    await dev.after(() => child.kill('SIGINT'), 'gave up');

    expect(await exited).toEqual([1, null]);
  });

  test("a crash is a 424 for the caller, and the agent's log shows why", async () => {
    await dev.after(async () => {
      const headers = { [SESSION_HEADER]: randomUUID() };
      const body = JSON.stringify({ skill: 'greet', input: { name: 'crash' } });
      expect((await fetch(`${dev.url}/shop-http/invocations`, { method: 'POST', headers, body })).status).toBe(424);
    }, 'exited with code 3');

    expect(dev.output.stderr).toMatch(/\[shop\/http#\d+\] the till is on fire/);
  });

  test.each(PROTOCOLS)(
    'a crash midway over %s points to the log, which has the unfinished last line',
    async (protocol) => {
      await dev.after(async () => {
        expect((await invoke(['die', '--protocol', protocol])).stderr).toContain(
          '"hireable dev" has printed the cause',
        );
      }, '] last words');
    },
  );

  test('a port in use, and two products of one name, are refused', async () => {
    const twin = () => shop({ protocols: 'http' });
    const busy = await runInProcess(['dev', SUMMARIZER, '--port', dev.port]);
    const twins = await runInProcess(['dev', twin(), twin(), '--port', '0']);

    expect(busy).toMatchObject({ code: 1, stderr: expect.stringContaining('it is in use') });
    expect(twins).toMatchObject({ code: 2, stderr: expect.stringContaining('have the same name') });
  });
});

test('a save reloads, a broken one keeps the last build, and Ctrl-C leaves no process', async () => {
  const dir = shop({ protocols: 'mcp' });
  const dev = await startDev([dir]);
  onTestFinished(() => dev.stop());
  const save = (name: string, text: string, until: string) =>
    dev.after(() => writeFileSync(join(dir, name), text), until);
  const buyer = await connect({ protocol: 'mcp', url: `${dev.url}/mcp`, version: '2025-11-25' });
  const greeting = async () => ((await buyer.call('shop___greet', { name: 'Ada' })).output as any).greeting;
  expect(await greeting()).toBe('Hello, Ada');

  await save('agent.ts', 'export default {', 'Still serving');
  await save('agent.ts', 'throw new Error("no stock"); export default {}', 'no stock');
  await save('agent.ts', `${shopAgent()} if (process.env.AGENT_PROTOCOL) process.exit(1);`, 'could not list the tools');
  expect(await greeting()).toBe('Hello, Ada');

  await save('agent.ts', shopAgent({ greeting: 'Hi', more: PID }), 'Reloaded shop');
  expect(await greeting()).toBe('Hi, Ada');

  await save('.env', 'GREETING=Welcome', 'Reloaded shop');
  await save('hireable.yaml', 'name: [', 'Still serving');
  expect(await greeting()).toBe('Welcome, Ada');

  const pid = Number((await buyer.call('shop___pid', {})).text);
  expect(isAlive(pid)).toBe(true);
  await buyer.close();
  await dev.stop();
  await vi.waitFor(() => expect(isAlive(pid)).toBe(false), 10_000);
});

test('an existing server is served with its variables, and reloads with a file outside its folder', async () => {
  const dir = serverProduct(
    'console.log(`key ${process.env.KEY}, ${process.env.STRAY}, ${process.env.AWS_REGION}`); serve({})',
    'env: { KEY: { description: A key } }\ndeploy: { region: eu-west-1 }',
  );
  const envFile = join(folder({ env: 'KEY=one\nSTRAY=set' }), 'env');
  expect(await runInProcess(['dev', dir, '--port', '0'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('shouter needs KEY'),
  });
  const dev = await startDev([dir, '--env-file', envFile]);
  onTestFinished(() => dev.stop());

  await dev.after(() => writeFileSync(envFile, 'KEY=two\nSTRAY=set'), 'key two, undefined, eu-west-1');
  expect(dev.output.stderr.match(/does not get.*/g)).toEqual([
    'does not get STRAY from env. Declare what it needs under env in hireable.yaml.',
  ]);

  expect((await runInProcess(['invoke', dir, '--port', dev.port, '--input', 'hi'])).stdout).toContain('HI');
});

test("invoke --examples fails an error that a seller's own server sends with status 200, as verify does", async () => {
  const yaml = 'protocols: [http]\nverify: { examples: [{ input: { text: hi } }] }';
  const dir = serverProduct("serve({ run: () => ({ error: 'No model' }) })", yaml);
  const own = await startDev([dir]);
  onTestFinished(() => own.stop());
  const attached = await runInProcess(['invoke', dir, '--port', own.port, '--attach', import.meta.filename]);
  expect(attached.stderr).toContain('Put the file in the input');

  for (const args of [
    ['invoke', '--examples', '--port', own.port, dir],
    ['verify', dir],
  ]) {
    expect(await runInProcess(args)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('answered with an error: {"error":"No model"}'),
    });
  }
});
