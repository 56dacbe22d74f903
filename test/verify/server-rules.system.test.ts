import { once } from 'node:events';
import { createRequire } from 'node:module';
import { runInNewContext } from 'node:vm';
import express from 'express';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CONTRACTS } from '../../containers/shared/protocols.js';
import { loadProduct } from '../../lib/product/load.js';
import { appRunner } from '../../lib/runner/app.js';
import { listenersInNetstat, urlRunner } from '../../lib/runner/url.js';
import { SERVER_RULES } from '../../lib/verify/catalogue.js';
import { reportOf } from '../../lib/verify/report.js';
import { checkServers } from '../../lib/verify/servers.js';
import { BROKEN_SERVERS } from '../support/broken-servers.js';
import { healthy, runningServer, serve, serverProduct, TOOL } from '../support/existing-server.js';
import { listen } from '../support/listen.js';

/** Only these rules look at the process. The others read replies, which a server in this process gives for less. */
const NEED_A_PROCESS = ['starts', 'bind-port', 'bind-address', 'reserved-port', 'stays-up', 'ping-logs'];

const inThisProcess = (code) => async (protocol, variables) => {
  let server;
  const card = { ...healthy().card, url: variables.AGENTCORE_RUNTIME_URL };
  const start = (changes) => (server = serve({ protocol, card, ...changes, host: '127.0.0.1', port: 0 }));
  runInNewContext(code, {
    serve: start,
    healthy: () => ({ card }),
    TOOL,
    Buffer,
    require: createRequire(import.meta.url),
  });
  await once(server, 'listening');
  const listeners = [{ host: '0.0.0.0', port: CONTRACTS[protocol].port }];
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    launch: { listeners, startMs: 0, output: () => '', ended: new Promise(() => {}) },
    stop: async () => server.close().closeAllConnections(),
  };
};

async function checked(code, protocols, { needsProcess = false, adjust = (running) => running, ...options } = {}) {
  const dir = serverProduct(code, `protocols: [${protocols}]`);
  const product = loadProduct(dir);
  const start = needsProcess ? appRunner(dir) : inThisProcess(code);
  // A busy machine is no fault of the server's.
  const runner = async (...args) => {
    const running = await start(...args);
    return adjust({ ...running, timeoutMs: 50_000, launch: { ...running.launch, startMs: 0 } });
  };
  return reportOf(
    (await checkServers({ runner, protocols: product.protocols, product, ...options })).outcomes,
    new Map(),
  );
}

async function checkedAtUrl(changes) {
  const runner = urlRunner(await runningServer(changes));
  const { outcomes } = await checkServers({ runner, protocols: [changes.protocol] });
  return reportOf(outcomes, new Map([['bind-local', 'Tests listen on loopback']]));
}

const ids = (checks) => checks.map(({ rule }) => rule);

describe('a server that we start', () => {
  test('gets no finding when it is healthy, and has no skill called', async () => {
    const report = await checked('serve({ run: () => process.exit(1) })', 'mcp, a2a, http, agui', {
      needsProcess: true,
    });
    expect(report.findings).toEqual([]);
    expect(new Set(ids(report.notChecked))).toEqual(new Set(['ping-busy']));
  });

  test.concurrent.each(BROKEN_SERVERS)('trips %s alone on %s (%#)', async (rule, protocol, code, seen) => {
    const { findings } = await checked(code, protocol, { needsProcess: NEED_A_PROCESS.includes(rule) });
    expect(findings).toMatchObject([{ rule, protocol, message: expect.stringMatching(seen) }]);
  });

  test('trips port-variable alone when several protocols follow PORT', async () => {
    const { findings } = await checked('serve({ port: process.env.PORT })', 'mcp, http', { needsProcess: true });
    expect(ids(findings)).toEqual(['port-variable', 'port-variable']);
  });

  test('may follow PORT when it serves one protocol', async () => {
    expect((await checked('serve({ port: process.env.PORT })', 'mcp', { needsProcess: true })).findings).toEqual([]);
  });

  test('trips start-time alone when it took long to listen', async () => {
    const slow = (running) => ({ ...running, launch: { ...running.launch, startMs: 12_340 } });
    const { findings } = await checked('serve()', 'http', { adjust: slow });
    expect(findings).toMatchObject([{ rule: 'start-time', message: 'The server took 12.3 s to listen.' }]);
  });

  test.concurrent.each([
    ['never answers', 'true'],
    ['spins', '{ for (;;); }'],
    ['drips', `!!setInterval(() => response.write(' '), 10)`],
    ['floods its log', `!!setInterval(() => process.stdout.write('x'.repeat(1e5)))`],
  ])('is given up on, and asked no more, when it %s', async (_, behaviour) => {
    const impatient = (running) => ({ ...running, timeoutMs: 200 });
    const report = await checked(`serve({ intercept: ({ response }) => ${behaviour} })`, 'mcp', {
      needsProcess: true,
      adjust: impatient,
    });
    expect(report.findings).toMatchObject([{ rule: 'responsive', message: expect.stringContaining('within 0.2 s') }]);
    expect(ids(report.notChecked)).toEqual(expect.arrayContaining(['endpoint', 'mcp-tools', 'tool-schema']));
  });

  test('may have a property named $ref, and a timestamp that stands still', async () => {
    const code = `serve({
      tools: [{ ...TOOL, inputSchema: { type: 'object', properties: { a: { properties: { $ref: { default: { $ref: 'a' } } } } } } }],
      ping: () => ({ status: 'Healthy', time_of_last_update: 1800000000 }),
    })`;
    expect(await checked(code, 'mcp')).toMatchObject({ findings: [], notChecked: [] });
  });

  test('may have an output schema in draft 7, and a pattern that only Python reads in an input', async () => {
    const code = `serve({ tools: [{ ...TOOL,
      inputSchema: { type: 'object', properties: { a: { pattern: '(?P<a>b)' } } },
      outputSchema: { $schema: 'http://json-schema.org/draft-07/schema#', type: 'object', properties: { at: { items: [{}] } } },
    }] })`;
    expect((await checked(code, 'mcp')).findings).toEqual([]);
  });

  test('may fail to list its resources while it has only placeholders', async () => {
    const code = `serve({ capabilities: { tools: {}, resources: {} }, intercept: ({ id, method }) =>
      method === 'resources/list' && [200, { jsonrpc: '2.0', id, error: { code: -32603, message: 'Wrong key' } }] })`;
    expect(ids((await checked(code, 'mcp')).findings)).toEqual(['mcp-sync']);
    const atSynth = await checked(code, 'mcp', { hasPlaceholders: true });
    expect(atSynth.findings).toEqual([]);
    expect(ids(atSynth.notChecked)).toContain('mcp-sync');
  });

  test('may answer 503 while it warms up', async () => {
    const code = `let asked = 0; serve({ intercept: () => ++asked < 3 && [503, 'Loading'] })`;
    expect((await checked(code, 'mcp, a2a')).findings).toEqual([]);
  });
});

describe('a server that is already running', () => {
  test('has the rules about its process reported as not checked', async () => {
    const report = await checkedAtUrl({ protocol: 'mcp' });
    expect(report.findings).toEqual([]);
    expect(ids(report.notChecked)).toEqual([
      'ping-busy',
      'ping-logs',
      'mcp-stateless',
      'start-time',
      'bind-port',
      'bind-address',
      'reserved-port',
      'port-variable',
      'stays-up',
    ]);
  });

  test('gets a report, never an exception, whatever JSON it answers', async () => {
    const keys = `result error code jsonrpc type status time_of_last_update capabilities tools name description toString
      inputSchema properties nextCursor skills id url supportedInterfaces protocolBinding protocolVersion`.split(/\s+/);
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom(null, 0, true, '', '2.0', 'JSONRPC', 'Healthy', 'http://a'),
        fc.array(tie('value'), { maxLength: 3 }),
        fc.dictionary(fc.constantFrom(...keys), tie('value'), { maxKeys: 8 }),
      ),
    }));
    const odd = fc.array(fc.dictionary(fc.constantFrom(...keys), value), { maxLength: 3 });
    const property = fc.asyncProperty(
      fc.constantFrom('mcp', 'a2a', 'agui'),
      odd,
      async (protocol, [reply, ...rest]) => {
        const everywhere = { intercept: ({ url }) => url !== '/ping' && [200, reply ?? 'x'] };
        const inLists = {
          tools: [{ name: 'a', inputSchema: reply }, ...rest],
          card: { ...healthy().card, ...reply, skills: rest },
        };
        for (const changes of [everywhere, inLists]) {
          expect((await checkedAtUrl({ protocol, ...changes })).passed).not.toEqual([]);
        }
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 30 });
  });

  test.each([
    ['/invoke', [expect.stringMatching(/POST \/invocations got 404: .*Cannot POST/)]],
    ['/invocations', []],
  ])('has its route at %s found out behind a JSON parser, though its handler says 404 too', async (path, messages) => {
    const app = express().use(express.json());
    app.post(path, (_, response) => void response.status(404).json({ error: 'No such skill' }));
    const { url, stop } = await listen(app);
    onTestFinished(stop);
    const { outcomes } = await checkServers({ runner: urlRunner(url), protocols: ['http'] });
    const findings = reportOf(outcomes, new Map()).findings.filter(({ rule }) => rule === 'endpoint');
    expect(findings.map(({ message }) => message)).toEqual(messages);
  });

  test('trips bind-local, a warning, when it listens on loopback', async () => {
    expect((await checkedAtUrl({ protocol: 'http' })).waived).toMatchObject([
      { rule: 'bind-local', severity: 'warning', message: 'The server listens only on 127.0.0.1.' },
    ]);
  });

  test('has its address read from the netstat of macOS', () => {
    const table = `tcp4       0      0  127.0.0.1.8000         *.*                    LISTEN
tcp46      0      0  *.9000                 *.*                    LISTEN
tcp4       0      0  127.0.0.1.8000         127.0.0.1.51234        ESTABLISHED`;
    expect(listenersInNetstat(table)).toEqual([
      { host: '127.0.0.1', port: 8000 },
      { host: '::', port: 9000 },
    ]);
  });

  test('trips a2a-card-local alone when its card names localhost', async () => {
    const { findings } = await checkedAtUrl({ protocol: 'a2a', card: { ...healthy().card, url: 'http://[::1]:9000' } });
    expect(findings).toMatchObject([{ rule: 'a2a-card-local', severity: 'warning' }]);
  });
});

test('every rule has a server that breaks it', () => {
  const tested = [
    ...BROKEN_SERVERS.map(([rule]) => rule),
    'port-variable',
    'start-time',
    'a2a-card-local',
    'bind-local',
  ];
  expect(SERVER_RULES.map(({ id }) => id).filter((id) => !tested.includes(id))).toEqual([]);
});
