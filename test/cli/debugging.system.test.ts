import { execFile, spawn } from 'node:child_process';
import { EventEmitter, once } from 'node:events';
import { cpSync, mkdirSync, readdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { SourceMap } from 'node:module';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { WebSocket } from 'undici';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { buildApp } from '../../lib/build/index.js';
import { loadProduct } from '../../lib/product/load.js';
import { boot } from '../../lib/runner/index.js';
import { agentFiles } from '../../lib/scaffold/starter.js';
import { decodeFrames, saveMap } from '../../lib/util/frames.js';
import { startDev } from '../support/dev.js';
import { CLI, folder, hireable, project, ROOT } from '../support/project.js';

const productFile = (source = 'agent: agent.ts') =>
  `name: desk\ndescription: Fails.\nversion: 1.2.0\nsource: { ${source} }\nprotocols: [http]\n`;

// Each handler gains a rethrow in the bundle, which moves all that follows it.
const AGENT = `import { defineAgent, skill } from 'hireable/agent';
import * as z from 'zod';
import { fail } from './my tools/a%20b.js';

export default defineAgent({
  skills: {
    work: skill({
      description: 'Fails.',
      input: z.object({}),
      questions: { sure: z.boolean() },
      examples: [{ input: {} }],
      async run() {
        try { JSON.parse('{'); } catch {}
        await Promise.reject(new Error('é😀')).catch(() => {});
        const quantity = Date.now() > 0 ? 42 : 0;
        fail(quantity);
        return 'done';
      },
    }),
  },
});
`;
const TOOLS = `// It asks where it is, and so is compiled twice.

interface Unused { a: 1 }

export function fail(quantity: number) {
  if (import.meta.dirname) throw new Error(\`no \${quantity}\`);
}
`;
const RELAY = `import * as tools from './100% #1.js';\nexport const fail = (n: number) => tools.fail(n);`;
const FRAMES = /my tools\/100% #1\.ts:6:34\)[^]*?my tools\/a%20b\.ts:2:42\)[^]*?\(agent\.ts:16:9\)/;

const SERVER = `import { createServer } from 'node:http';
import { dirname } from 'node:path';
const __dirname = dirname(import.meta.filename), require = () => __dirname;
createServer((_, response) => {
  const quantity = Date.now() > 0 ? 42 : 0;
  console.error(new Error(require() + quantity));
  response.end('{}');
}).listen(8080);
`;

const seller = (agent = AGENT) =>
  realpathSync(
    project({
      'hireable.yaml': productFile(),
      'agent.ts': agent,
      'my tools/100% #1.ts': TOOLS,
      'my tools/a%20b.ts': RELAY,
    }),
  );
const server = (file: string) =>
  realpathSync(
    folder({ 'hireable.yaml': productFile(`server: ${file}`), 'package.json': '{ "type": "module" }', [file]: SERVER }),
  );
const call = (url: string) => fetch(url, { method: 'POST', body: '{ "input": {} }' }).then((reply) => reply.text());

/** What a buyer's container prints when it is called. */
async function logOf(dir: string) {
  const app = (await buildApp(loadProduct(dir)))!;
  const running = await boot(app.dir, { protocol: 'http', env: { AGENT_STORE: 'memory' } });
  onTestFinished(() => running.stop());
  await call(`${running.url}/invocations`);
  await vi.waitFor(() => expect(running.output()).toContain('Error'), 10_000);
  return { app, log: running.output() };
}

describe('stack frames', () => {
  test.each([
    ['CommonJS', AGENT],
    ['ESM', `${AGENT}await 0;`],
  ])("lead to the seller's line and column in a bundle that is %s, which has no map", async (_, agent) => {
    const { app, log } = await logOf(seller(agent));

    expect(decodeFrames(log)).toMatch(FRAMES);
    expect(log).not.toContain('agent.ts');
    for (const file of readdirSync(app.dir))
      expect(file + readFileSync(join(app.dir, file), 'utf8')).not.toMatch(/^\S+\.map\b|# sourceMappingURL|"mappings"/);
  });

  test('have their saved map left out of the next image, wherever it is kept', async () => {
    const dir = seller();
    saveMap((await buildApp(loadProduct(dir)))!.builds[0], join(dir, 'kept'));
    writeFileSync(join(dir, 'kept/notes.txt'), 'Ships.');
    writeFileSync(join(dir, 'hireable.yaml'), `${productFile()}image: { include: [kept] }`);

    expect(readdirSync(join((await buildApp(loadProduct(dir)))!.dir, 'kept'))).toEqual(['notes.txt']);
  });

  test('lead to the line of a server in TypeScript', async () => {
    expect(decodeFrames((await logOf(server('server.ts'))).log)).toContain('(server.ts:6:17)');
  });

  test('are decoded by verify, for an example and for a crash at the start', async () => {
    const [failing, crashing] = await Promise.all(
      [AGENT, `${AGENT}fail(1);`].map((agent) => hireable(['verify', seller(agent)])),
    );

    expect(failing.stdout).toMatch(FRAMES);
    expect(crashing.stdout).toContain('(agent.ts:22:1)');
  });

  test('are decoded by serve', async () => {
    const child = spawn(process.execPath, [CLI, 'serve', seller(), '--port', '0']);
    onTestFinished(() => void child.kill());
    await call(/http:\S+/.exec((await once(child.stdout, 'data'))[0])![0]);

    expect(String((await once(child.stderr, 'data'))[0])).toMatch(FRAMES);
  });
});

describe('decode', () => {
  const decode = (log: string, ...args: string[]) =>
    hireable(['decode', '-', ...args], { input: log, cwd: folder(), env: { HIREABLE_CACHE: folder() } });

  test('builds the same source again, in another folder and with an empty cache', async () => {
    const { log } = await logOf(seller());

    expect(await decode(log, seller())).toMatchObject({ code: 0, stdout: expect.stringMatching(FRAMES) });
  });

  test('refuses a source whose lines have only moved, and a map that was renamed, but takes the saved map', async () => {
    const { app, log } = await logOf(seller());
    const moved = seller(`// A new first line.\n${AGENT}`);
    const [right, wrong] = [folder(), folder()];
    saveMap(app.builds[0], right);
    cpSync(saveMap((await buildApp(loadProduct(moved)))!.builds[0], folder()), join(wrong, `${app.builds[0]}.map`));
    const [refused, decoded] = await Promise.all([wrong, right].map((maps) => decode(log, moved, '--maps', maps)));

    expect(refused).toMatchObject({ code: 1, stderr: expect.stringMatching(/build-1\.2\.0-\w+\.js are not decoded/) });
    expect(refused.stdout).not.toContain('agent.ts');
    expect(decoded).toMatchObject({ code: 0, stdout: expect.stringMatching(FRAMES) });
  });

  test('says so if the frames name no build', async () => {
    const { code, stderr } = await decode('    at run (/app/agent.cjs:1:234)');

    expect([code, stderr]).toEqual([1, expect.stringContaining('0.1.0 kept no maps')]);
  });

  test("leaves alone a script that ships as it is, and a server's own fields", async () => {
    const frame = '    at run (file:///app/node_modules/kit/agent.mjs:1:234)';

    expect(await decode(`${frame}\n{"message":"sent","spans":3}`)).toMatchObject({
      code: 0,
      stdout: `${frame}\nsent spans=3\n`,
    });
  });
});

describe('dev --inspect', () => {
  /** Does what an editor does: stops at a line of a file, and reads a variable there. */
  async function valueAt(address: string, file: string, line: number, trigger: () => Promise<unknown>) {
    const socket = new WebSocket(address);
    const events = new EventEmitter();
    const scripts: any[] = [];
    events.on('Debugger.scriptParsed', (script) => scripts.push(script));
    socket.addEventListener('message', ({ data }) => {
      const { id, method, params, result } = JSON.parse(data);
      events.emit(method ?? `${id}`, params ?? result);
    });
    let sent = 0;
    const send = async (method: string, params = {}) => {
      socket.send(JSON.stringify({ id: ++sent, method, params }));
      return (await once(events, `${sent}`))[0];
    };
    await once(socket, 'open');
    await send('Debugger.enable');

    const url = pathToFileURL(file).href;
    let place: object = { url, lineNumber: line - 1 };
    for (const script of scripts.filter(({ sourceMapURL }) => sourceMapURL?.startsWith('data:'))) {
      const map = new SourceMap(await (await fetch(script.sourceMapURL)).json());
      const { scriptSource } = await send('Debugger.getScriptSource', script);
      scriptSource.split('\n').forEach((text: string, lineNumber: number) => {
        for (let columnNumber = text.length; columnNumber-- > 0; ) {
          const entry: any = map.findEntry(lineNumber, columnNumber);
          if (entry.originalSource === url && entry.originalLine === line - 1 && entry.generatedLine === lineNumber)
            place = { url: script.url, lineNumber, columnNumber };
        }
      });
    }
    await send('Debugger.setBreakpointByUrl', place);
    const [paused, replied] = [once(events, 'Debugger.paused'), trigger()];
    const [{ callFrameId }] = (await paused)[0].callFrames;
    const { result } = await send('Debugger.evaluateOnCallFrame', { callFrameId, expression: 'quantity' });
    await send('Debugger.resume');
    await replied;
    return result.value;
  }

  async function takePort() {
    const listener = createServer().listen(0, '127.0.0.1');
    await once(listener, 'listening');
    onTestFinished(() => void listener.close());
    return { listener, port: `${(listener.address() as AddressInfo).port}` };
  }

  async function inspect(dir: string, port = '0') {
    const dev = await startDev([dir, '--inspect', '--inspect-port', port]);
    onTestFinished(() => dev.stop());
    const address = () => vi.waitFor(() => dev.output.stderr.match(/ws:\S+/g)!.at(-1)!);
    return { dev, address, trigger: () => call(`${dev.url}/desk-http/invocations`) };
  }

  test("stops in the agent's file, and on the same loopback port after a reload", async () => {
    const { listener, port } = await takePort();
    await once(listener.close(), 'close');
    const dir = seller();
    const file = join(dir, 'agent.ts');
    const { dev, address, trigger } = await inspect(dir, port);

    expect(await valueAt(await address(), file, 16, trigger)).toBe(42);
    await vi.waitFor(() => expect(dev.output.stderr).toMatch(FRAMES), 10_000);
    const edited = `const __dirname = await '.';\n${AGENT.replace('42', '43')}console.log(__dirname);`;
    await dev.after(() => writeFileSync(file, edited), 'Reloaded');
    expect(await address()).toContain(`ws://127.0.0.1:${port}/`);
    expect(await valueAt(await address(), file, 17, trigger)).toBe(43);
    expect(readFileSync(join((await buildApp(loadProduct(dir)))!.dir, 'agent.mjs'), 'utf8')).not.toContain(
      'MappingURL',
    );
  });

  test.each(['server.ts', 'server.js'])('stops in %s', async (name) => {
    const dir = server(name);
    const { address, trigger } = await inspect(dir);

    expect(await valueAt(await address(), join(dir, name), 6, trigger)).toBe(42);
  });

  test('fails if the port is taken', async () => {
    const { port } = await takePort();

    await expect(inspect(server('server.js'), port)).rejects.toThrow(`Port ${port} is in use`);
  });
});

describe('an imported .md or .txt file', () => {
  const PROMPT = 'Say "${it}" in `é`,\n\\n briefly.\n';
  const files = {
    ...agentFiles('agent.ts'),
    'hireable.yaml': productFile(),
    'prompt.md': Buffer.from(`\uFEFF${PROMPT.replaceAll('\n', '\r\n')}`, 'utf16le'),
    'rule.txt': '\uFEFFBe kind.',
    'agent.ts': `import { defineAgent, skill } from 'hireable/agent';
      import * as z from 'zod';
      import prompt from './prompt.md';
      import rule from './rule.txt';
      const run = () => prompt.concat(rule);
      export default defineAgent({ skills: { say: skill({ description: 'Says.', input: z.object({}), run }) } });`,
    'agent.test.ts': `import { testSkill } from 'hireable/agent';
      import agent from './agent.js';
      void testSkill(agent.skills.say, {}).then(({ output }) => console.log(JSON.stringify(output)));`,
  };
  function installed(type: string) {
    const dir = project({ ...files, 'package.json': JSON.stringify({ type }) });
    symlinkSync(ROOT, join(dir, 'node_modules/hireable'));
    mkdirSync(join(dir, 'node_modules/@types'));
    symlinkSync(join(ROOT, 'node_modules/@types/node'), join(dir, 'node_modules/@types/node'));
    return (tool: string, ...args: string[]) =>
      promisify(execFile)(join(ROOT, 'node_modules/.bin', tool), args, { cwd: dir });
  }

  test('is a string in a build', async () => {
    const running = await boot((await buildApp(loadProduct(project(files))))!.dir, { protocol: 'http', env: {} });
    onTestFinished(() => running.stop());

    expect(JSON.parse(await call(`${running.url}/invocations`))).toEqual({ output: `${PROMPT}Be kind.` });
  });

  test('stops the build if it is not Unicode', async () => {
    const dir = project({ ...files, 'rule.txt': Buffer.from('Café', 'latin1') });
    await expect(buildApp(loadProduct(dir))).rejects.toThrow('rule.txt is not UTF-8');
  });

  test.each(['module', 'commonjs'])('is the same under testSkill, in a package of type %s', async (type) => {
    const { stdout } = await installed(type)('tsx', '--import', 'hireable/text', 'agent.test.ts');

    expect(JSON.parse(stdout)).toBe(`${PROMPT}Be kind.`);
  });

  test("passes the type checker with init's settings", async () => {
    expect(await installed('module')('tsc')).toMatchObject({ stdout: '' });
  });
});
