import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { loadProduct } from '../../lib/product/load.js';
import { verify } from '../../lib/verify/index.js';
import { runningServer, serverProduct } from '../support/existing-server.js';
import { folder, project } from '../support/project.js';

const reportOf = async (options) => (await verify(options)).report;

const ON_LOOPBACK = 'waive: { bind-local: Tests listen on loopback }';
const ALL = ['mcp', 'a2a', 'http', 'agui'];

/** Each skill is `name: { ...options }`, over a text input. `called(name)` notes a call in `calls`. */
async function verifyAgent(skills: string, { protocols = ALL, ...options } = {}) {
  const log = join(folder({ log: '' }), 'log');
  const dir = project({
    'hireable.yaml': `name: shouter\ndescription: Shouts.\nsource: { agent: ./agent.ts }\nprotocols: [${protocols}]\nverify: { waive: { start-time: The machine may be busy } }`,
    'agent.ts': `import { appendFileSync } from 'node:fs';
      import { defineAgent, skill } from 'hireable/agent';
      import * as z from 'zod';
      const called = (name) => appendFileSync(${JSON.stringify(log)}, name + ' ');
      const common = { description: 'Does a thing with a text.', input: z.object({ text: z.string() }) };
      const skills = Object.entries({ ${skills} }).map(([name, own]) => [name, skill({ ...common, ...own })]);
      export default defineAgent({ skills: Object.fromEntries(skills) });`,
  });
  const report = await reportOf({ product: loadProduct(dir), ...options });
  return { ...report, calls: readFileSync(log, 'utf8').trim().split(' ').sort() };
}

function* endless() {
  for (const chunk = Buffer.alloc(2 ** 20, ' '); ; ) yield chunk;
}

const about = (checks) => checks.filter(({ rule }) => rule === 'examples');

describe("an agent's examples", () => {
  test('run through every protocol if they have an output, with answers, durable work and scopes; no other skill runs', async () => {
    const report = await verifyAgent(`
      fixed: { examples: [{ input: { text: 'a' }, output: { loud: 'A' } }], run: () => (called('fixed'), { loud: 'A' }) },
      plain: { examples: [{ input: { text: 'a' }, output: 'A' }], run: () => 'A' },
      model: { examples: [{ input: { text: 'a' } }], output: z.object({ n: z.number() }), run: () => (called('model'), { n: Math.random() }) },
      risky: { run: () => called('risky') },
      asks: {
        questions: { colour: z.string(), coats: z.object({ count: z.number() }) },
        examples: [{ input: { text: 'wall' }, answers: { colour: 'red', coats: { count: 2 } }, output: { done: 'red 2' } }],
        run: async (_, ctx) => ({ done: (await ctx.ask('colour', 'Which?')) + ' ' + (await ctx.ask('coats', 'How many?')).count }),
      },
      lasts: { durable: true, examples: [{ input: { text: 'a' }, output: { n: 1 } }], run: async (_, ctx) => ({ n: await ctx.step('one', () => 1) }) },
      guarded: { scopes: ['paint:write'], examples: [{ input: { text: 'a' }, output: { n: 2 } }], run: () => ({ n: 2 }) }`);
    expect(report.findings).toEqual([]);
    expect(about(report.passed).map(({ protocol }) => protocol)).toEqual(ALL);
    expect(report.calls).toEqual(['fixed', 'fixed', 'fixed', 'fixed', 'model']);
  });

  test('show the protocol on which a result differs, and why a skill threw', async () => {
    const { findings } = await verifyAgent(
      `
      differs: { examples: [{ input: { text: 'a' }, output: { isA2a: false } }], run: () => ({ isA2a: process.env.AGENT_PROTOCOL === 'a2a' }) },
      throws: { examples: [{ input: { text: 'b' } }], run() { throw new Error('The database is gone'); } }`,
      { protocols: ['mcp', 'a2a'] },
    );
    expect(findings).toMatchObject([
      {
        rule: 'examples',
        protocol: 'mcp',
        message: expect.stringMatching(/^throws with {"text":"b"} failed.*The database is gone/s),
      },
      {
        rule: 'examples',
        protocol: 'a2a',
        message: 'differs with {"text":"a"} gave {"isA2a":true}, not {"isA2a":false}.',
      },
    ]);
  });

  test('show the cause of each failure, and a crash after many of them', async () => {
    const { findings } = await verifyAgent(
      `
      throws: { examples: ['one', 'two'].map((text) => ({ input: { text } })), run({ text }) { throw new Error('Lost ' + text); } },
      differs: { examples: [...'0123456789'].map((text) => ({ input: { text }, output: 'x' })), run: () => 'y' },
      crashes: { examples: [{ input: { text: 'a' } }], run() { console.error(new Error('Out of tape')); process.exit(1); } }`,
      { protocols: ['http'] },
    );
    expect(findings[0]?.message).toMatch(/^crashes with .*Out of tape.* at .*Lost one.*Lost two/s);
  });

  test.each(['mcp', 'a2a', 'http', 'agui'])(
    'may give nothing over %s, where the output schema allows that',
    async (protocol) => {
      const { findings } = await verifyAgent(
        `
      optional: { output: z.object({ n: z.number() }).optional(), examples: [{ input: { text: '' } }, { input: { text: 'a' }, output: { n: 1 } }], run: ({ text }) => (text ? { n: 1 } : undefined) },
      nullable: { output: z.object({ n: z.number() }).nullable(), examples: [{ input: { text: '' }, output: null }, { input: { text: 'a' }, check: (output) => output === null }], run: () => null },
      writes: { output: z.number().nullish(), examples: [{ input: { text: 'a' } }], run: (_, ctx) => ctx.write('None.') },
      filled: { output: z.object({ n: z.number() }).default({ n: 0 }), examples: [{ input: { text: 'a' }, output: { n: 0 } }], run() {} },
      echoes: { output: z.array(z.number()).nullable(), examples: [{ input: { text: '[5]' }, check: (output) => output?.[0] === 5 }], run: ({ text }, ctx) => (ctx.write(text), JSON.parse(text)) },
      handmade: { output: { '~standard': { ...z.string()['~standard'], validate: (text) => ({ value: text.trim() }) } }, examples: [{ input: { text: 'a' }, output: 'a' }], run: () => ' a' },
      fussy: { output: z.preprocess((text) => text.trim(), z.string()), examples: [{ input: { text: 'a' } }], run: () => ' a' }`,
        { protocols: [protocol] },
      );
      expect(findings).toEqual([]);
    },
  );

  test('get no warning over MCP for an empty text or an SVG, which are sent in forms that models take', async () => {
    const { findings, passed } = await verifyAgent(
      `
      empty: { examples: [{ input: { text: 'a' }, output: '' }], run: () => '' },
      draws: { examples: [{ input: { text: 'a' } }], run: (_, ctx) => ctx.attach({ mediaType: 'image/svg+xml', base64: btoa('<svg/>') }) }`,
      { protocols: ['mcp'] },
    );
    expect(findings).toEqual([]);
    expect(passed).toContainEqual({ rule: 'reply-content', protocol: 'mcp' });
  });

  test('fail when an answer needs the memory of the process that asked', async () => {
    const { findings } = await verifyAgent(
      `asks: {
        questions: { sure: z.boolean() },
        examples: [{ input: { text: 'a' }, answers: { sure: true }, output: 'kept' }],
        async run(_, ctx) {
          await ctx.step('draft', () => void (globalThis.draft = 'kept'));
          await ctx.ask('sure', 'Sure?');
          return globalThis.draft ?? 'lost';
        },
      }`,
      { protocols: ['mcp', 'a2a'] },
    );
    const message = expect.stringContaining('passes in one process. Answered on a second one, it gave "lost"');
    expect(findings).toMatchObject(['mcp', 'a2a'].map((protocol) => ({ rule: 'examples', protocol, message })));
  });

  test('are given up on when a skill hangs', async () => {
    const hangs = `hangs: { examples: [{ input: { text: 'a' }, output: 'x' }], run: () => new Promise(() => {}) }`;
    const { findings } = await verifyAgent(hangs, { timeoutSeconds: 0.3 });
    expect(findings).toMatchObject(
      ALL.map((protocol) => ({ protocol, message: expect.stringContaining('no result within 0.3 s') })),
    );
  });
});

describe("the product file's examples, for an existing server", () => {
  async function findingsOf(protocol, example, run) {
    const product = loadProduct(
      serverProduct('', `protocols: [${protocol}]\nverify: { ${ON_LOOPBACK}, examples: [${example}] }`),
    );
    const report = await reportOf({ product, url: await runningServer({ protocol, ...(run && { run }) }) });
    expect(about(report.notChecked)).toEqual([]);
    return report.findings.map(({ message }) => message);
  }

  test.each(['mcp', 'http'])('are compared with its answer on %s', async (protocol) => {
    expect(await findingsOf(protocol, '{ input: { text: hi }, output: { loud: HI } }')).toEqual([]);
    expect(await findingsOf(protocol, '{ input: { text: hi }, output: { loud: ho } }')).toEqual([
      expect.stringContaining('gave {"loud":"HI"}, not {"loud":"ho"}'),
    ]);
  });

  test('are held to the output schema when they have no output', async () => {
    expect(await findingsOf('mcp', '{ input: { text: hi } }')).toEqual([]);
    expect(await findingsOf('mcp', '{ input: { text: hi } }', () => ({ loud: 1 }))).toEqual([
      expect.stringContaining('output schema'),
    ]);
  });

  test('are cut off when the answer floods', async () => {
    const flood = ({ method, response }) =>
      method === 'tools/call' &&
      Boolean(Readable.from(endless()).pipe(response.setHeader('content-type', 'application/json')));
    const product = loadProduct(serverProduct('', `verify: { ${ON_LOOPBACK}, examples: [{ input: { text: hi } }] }`));
    const { findings } = await reportOf({ product, url: await runningServer({ protocol: 'mcp', intercept: flood }) });
    expect(findings).toMatchObject([{ rule: 'examples', message: expect.stringContaining('sent over 100 MB') }]);
  });

  test('run beside a Python environment named .env', async () => {
    const product = loadProduct(serverProduct('', '', { '.env/pyvenv.cfg': '' }));
    expect(await reportOf({ product, url: await runningServer({ protocol: 'mcp' }) })).toMatchObject({ ok: true });
  });

  test('may not name a tool that the server lacks', async () => {
    expect(await findingsOf('mcp', '{ skill: shuot, input: { text: hi } }')).toEqual([
      expect.stringContaining('Did you mean "shout"?'),
    ]);
  });
});
