import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { Subscription } from '../../../containers/billing/subscription.js';
import { connect } from '../../../containers/clients/connect.js';
import { BILLING_FILE } from '../../../containers/shared/contract.js';
import { PROTOCOLS } from '../../../containers/shared/protocols.js';
import { buildApp } from '../../../lib/build/index.js';
import { loadProduct } from '../../../lib/product/load.js';
import { startDynamoDb } from '../../support/dynamodb.js';
import { listen } from '../../support/listen.js';
import { AWS_HOSTS, divertTls, startMetering } from '../../support/metering.js';
import { folder, project, SUMMARIZER } from '../../support/project.js';
import { startProxy } from '../../support/proxy.js';
import { CONTRACT, USAGE } from '../../support/seller.js';
import { bundled, servers } from '../../support/served.js';

const AGENT = `
import * as z from 'zod';
import { defineAgent, skill, SkillError } from 'hireable/agent';

const input = z.object({ words: z.number(), fail: z.boolean().optional() });
export default defineAgent({
  limits: { leaseSeconds: 1 },
  skills: {
    summarize: skill({
      description: 'Meters, and may then fail.',
      input,
      run({ words, fail }, ctx) {
        ctx.meter(process.env.KEY ?? 'words', words);
        if (fail) throw new SkillError('no');
        return 'done';
      },
    }),
    review: skill({
      description: 'Meters in a step and outside one, and then asks.',
      input,
      questions: { sure: z.boolean() },
      async run({ words }, ctx) {
        ctx.meter('words', 1);
        await ctx.step('read', () => ctx.meter('words', words));
        return ctx.ask('sure', 'Sure?');
      },
    }),
    grind: skill({
      description: 'Meters in a step, and hangs where it is told to.',
      input,
      durable: true,
      async run({ words }, ctx) {
        await ctx.step('read', () => ctx.meter('words', words));
        ctx.progress('read');
        if (process.env.HANG) await new Promise(() => {});
        return 'done';
      },
    }),
  },
});`;

const STDIO_SERVER = `
require('node:readline').createInterface(process.stdin).on('line', (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: '2025-11-25', capabilities: { tools: {} }, serverInfo: { name: 'echo', version: '1' } },
    'tools/list': { tools: [{ name: 'echo', description: 'Echoes.', inputSchema: { type: 'object' } }] },
    'tools/call': { content: [{ type: 'text', text: 'echo' }], isError: Boolean(params?.arguments?.fail) },
  }[method];
  const reply = result ? { result } : { error: { code: -32601, message: 'Method not found' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
});`;

const IDS = { productId: 'prod-paid', productCode: 'code-paid' };
const USAGE_TERMS = { ...IDS, model: 'usage', dimensions: { calls: ['summarize'], words: [] } };
const CONTRACT_TERMS = { ...IDS, model: 'contract', dimensions: { team: [], company: [] } };
const EVENTUALLY = { timeout: 20_000 };

const serve = servers();

function bundle(pricing: object) {
  const file = {
    name: 'paid',
    description: 'Bills.',
    source: { agent: 'agent.ts' },
    protocols: PROTOCOLS,
    listing: { pricing },
  };
  return bundled(project({ 'hireable.yaml': stringify(file), 'agent.ts': AGENT }));
}

/** The app as it is in a Marketplace image. */
function released(app: string, terms: object) {
  const copy = folder();
  cpSync(app, copy, { recursive: true, dereference: true });
  writeFileSync(join(copy, BILLING_FILE), JSON.stringify(terms));
  return copy;
}

async function buyerAccount() {
  const aws = await startMetering();
  onTestFinished(aws.stop);
  Object.assign(aws.env, { AGENT_STORE: `file:${folder()}` });
  return aws;
}

const idle = (server) => expect.poll(async () => (await server.ping()).status, EVENTUALLY).toBe('Healthy');
const summarize = (words: number, fail = false) => ({ skill: 'summarize', input: { words, fail } });

describe('usage pricing', () => {
  let own: string;
  let app: string;
  beforeAll(async () => {
    own = await bundle(USAGE);
    app = released(own, USAGE_TERMS);
  });

  test("bills nothing, and calls nobody, in the seller's own image", async () => {
    const aws = await buyerAccount();
    const server = await serve(own, 'http', aws.env);
    expect(await server.post(summarize(3))).toEqual({ output: 'done' });
    await server.stop(5000);
    expect(aws.requests).toEqual([]);
  });

  test('has its code in a file of its own, which a free product lacks', async () => {
    expect(readFileSync(join(own, 'start-agent.cjs'), 'utf8')).not.toContain('UsageDimension');
    expect(readdirSync(own).filter((file) => file.startsWith('billing'))).toEqual(['billing-usage.cjs']);
    expect(readdirSync(await bundled(SUMMARIZER)).filter((file) => file.startsWith('billing'))).toEqual([]);
  });

  test.for(PROTOCOLS)('bills a completed call over %s, and not a failed or invalid one', async (protocol) => {
    const aws = await buyerAccount();
    const server = await serve(app, protocol, aws.env);
    const agent = await connect({ protocol, url: server.endpoint });
    await agent.call('summarize', { words: 3 });
    await expect(agent.call('summarize', { words: 50, fail: true })).rejects.toThrow('no');
    await expect(agent.call('summarize', { words: 'many' })).rejects.toThrow('words');
    await agent.close();
    await server.stop(5000);
    expect(aws.bill()).toEqual({ calls: 1, words: 3 });
  });

  test('counts a record once when its replies are lost, and stays busy until it is in', async () => {
    const aws = await buyerAccount();
    const server = await serve(app, 'http', aws.env);
    aws.intercept = (_, perform) => perform() && aws.refuse('InternalServiceErrorException', 500);
    await server.post(summarize(0));
    await expect.poll(() => aws.requests.length, EVENTUALLY).toBeGreaterThan(3);
    expect((await server.ping()).status).toBe('HealthyBusy');

    aws.intercept = undefined;
    await idle(server);
    expect(aws.bill()).toEqual({ calls: 1 });
  });

  test("fails a call that meters an unlisted dimension, on the seller's machine already", async () => {
    const server = await serve(own, 'http', { KEY: 'wrods' });
    expect((await server.post(summarize(3))).error.code).toBe('internal');
    await expect.poll(() => JSON.stringify(server.logs())).toContain('dimensions are: calls, words');
  });

  test("bills a stdio server's tool by the call, but not for an error result", async () => {
    const aws = await buyerAccount();
    const listing = {
      pricing: { model: 'usage', dimensions: { calls: { ...USAGE.dimensions.calls, skills: ['echo'] } } },
    };
    const file = { name: 'echo', description: 'Echoes.', source: { stdio: './server.cjs' }, listing };
    const { dir } = await buildApp(
      loadProduct(project({ 'hireable.yaml': stringify(file), 'server.cjs': STDIO_SERVER })),
    );
    const server = await serve(released(dir, { ...USAGE_TERMS, dimensions: { calls: ['echo'] } }), 'mcp', aws.env);
    const agent = await connect({ protocol: 'mcp', url: server.endpoint });
    await agent.call('echo', {});
    await expect(agent.call('echo', { fail: true })).rejects.toThrow('echo');
    await agent.close();
    await server.stop(5000);
    expect(aws.bill()).toEqual({ calls: 1 });
  });

  test('splits a quantity that is too large for one record', async () => {
    const aws = await buyerAccount();
    const server = await serve(app, 'http', aws.env);
    await server.post(summarize(5e9));
    await idle(server);
    expect(aws.bill()).toEqual({ calls: 1, words: 5e9 });
  });

  test('bills a replayed run once, on the instance that ends it, and a cancelled one never', async () => {
    const aws = await buyerAccount();
    const { env } = aws;
    const [first, second] = await Promise.all([serve(app, 'http', env), serve(app, 'http', env)]);
    const [kept, dropped] = await Promise.all(
      [10, 500].map((words) => first.post({ skill: 'review', input: { words } })),
    );
    expect(await first.post({ runId: dropped.runId, cancel: true })).toMatchObject({ status: 'cancelled' });
    expect(await second.post({ runId: kept.runId, answer: true })).toMatchObject({ status: 'completed' });
    expect(await first.post({ runId: kept.runId })).toMatchObject({ status: 'completed' });
    await Promise.all([idle(first), idle(second)]);
    expect(aws.bill()).toEqual({ words: 11 });
  });

  test('bills a run once when another instance takes it over', async () => {
    const aws = await buyerAccount();
    const { env } = aws;
    const [first, second] = await Promise.all([serve(app, 'http', { ...env, HANG: '1' }), serve(app, 'http', env)]);
    const { runId } = await first.post({ skill: 'grind', input: { words: 7 } });
    await expect.poll(async () => (await first.post({ runId })).progress, EVENTUALLY).toEqual({ message: 'read' });
    process.kill(first.pid, 'SIGKILL');

    expect(await second.post({ runId, wait: true })).toMatchObject({ output: 'done' });
    await idle(second);
    expect(aws.bill()).toEqual({ words: 7 });
  });

  test.for(['summarize', 'grind'])(
    'bills 21 calls of %s that were served, throttled and then killed',
    async (skill) => {
      const [aws, table] = [await buyerAccount(), await startDynamoDb()];
      onTestFinished(() => table.stop());
      aws.dynamoDb = table.endpoint;
      // Stored runs use the variable, and the ledger must not.
      const env = {
        ...aws.env,
        AGENT_STORE: 'dynamodb:runs',
        AWS_ENDPOINT_URL: skill === 'grind' ? table.endpoint : 'http://127.0.0.1:9',
      };
      const server = await serve(app, 'http', env);
      aws.intercept = () => aws.refuse('ThrottlingException');
      for (let calls = 0; calls < 21; calls++) {
        expect(await server.post({ skill, input: { words: 1 }, wait: true })).toMatchObject({ output: 'done' });
      }
      process.kill(server.pid, 'SIGKILL');
      await server.ended;

      aws.intercept = undefined;
      await idle(await serve(app, 'http', env));
      expect(aws.bill().words).toBe(21);
    },
  );

  test('does not start without a table that it may use, and says how to get one', async () => {
    const [aws, table] = [await buyerAccount(), await startDynamoDb()];
    onTestFinished(() => table.stop());
    aws.dynamoDb = table.endpoint;
    const start = (AGENT_STORE: string) => serve(app, 'http', { ...aws.env, AGENT_STORE });
    await expect(start('memory')).rejects.toThrow(/AGENT_STORE is "memory".* usage instructions/);
    await expect(start('dynamodb:missing')).rejects.toThrow(/ResourceNotFound[^]*dynamodb:PutItem/);
  });

  test('bills a repeated A2A message once, on any instance, but not other work under its id', async () => {
    const aws = await buyerAccount();
    const three = { data: { words: 3 } };
    for (const parts of [[three], [three], [{ data: { words: 20 } }], [three, { text: '{"words":3}' }]]) {
      const server = await serve(app, 'a2a', aws.env);
      const message = {
        messageId: 'm',
        contextId: 'c',
        role: 'ROLE_USER',
        parts,
        metadata: { skill: 'summarize' },
      };
      const send = () =>
        server.post({ jsonrpc: '2.0', id: 1, method: 'SendMessage', params: { message } }, { 'a2a-version': '1.0' });
      for (const reply of [await send(), await send()])
        expect(reply.result.task.status.state).toBe('TASK_STATE_COMPLETED');
    }
    await idle(await serve(app, 'a2a', aws.env));
    expect(aws.bill()).toEqual({ calls: 3, words: 26 });
  });

  test('does not start without a subscription, but does when it is only throttled', async () => {
    const aws = await buyerAccount();
    aws.subscribed = false;
    await expect(serve(app, 'http', aws.env)).rejects.toThrow(
      /CustomerNotEntitledException[^]*aws-marketplace:MeterUsage/,
    );

    for (const answer of ['ThrottlingException', 'DryRunOperation']) {
      aws.intercept = () => aws.refuse(answer);
      expect(await (await serve(app, 'http', aws.env)).post(summarize(0))).toEqual({ output: 'done' });
    }
  });

  test('refuses new work once its records are denied, and sends them when it is let in again', async () => {
    const aws = await buyerAccount();
    const server = await serve(app, 'http', aws.env);
    aws.intercept = () => aws.refuse('AccessDeniedException');
    await server.post(summarize(0));
    await server.logged('usage not billed yet');
    expect((await server.post(summarize(0))).error.code).toBe('not_entitled');

    aws.intercept = undefined;
    expect(await server.post(summarize(0))).toEqual({ output: 'done' });
    await idle(server);
    expect(aws.bill()).toEqual({ calls: 2 });
  });

  test('logs and gives up a dimension that the listing lacks, and bills the others', async () => {
    const aws = await buyerAccount();
    const server = await serve(app, 'http', aws.env);
    aws.intercept = ({ UsageDimension }, perform) =>
      UsageDimension === 'words' ? aws.refuse('InvalidUsageDimensionException') : perform();
    await server.post(summarize(3));
    await idle(server);

    expect(aws.bill()).toEqual({ calls: 1 });
    expect(server.logs()).toContainEqual(
      expect.objectContaining({ message: 'usage not billed', dimension: 'words', quantity: 3 }),
    );
  });

  test('goes on sending a record after it is told to stop', async () => {
    const aws = await buyerAccount();
    const server = await serve(app, 'http', aws.env);
    aws.intercept = () => aws.refuse('InternalServiceErrorException', 500);
    await server.post(summarize(0));
    const stopped = server.stop(20_000);
    await expect.poll(async () => (await server.post(summarize(0, true))).error.code, EVENTUALLY).toBe('busy');

    aws.intercept = undefined;
    await stopped;
    expect(aws.bill()).toEqual({ calls: 1 });
  });
});

describe('contract pricing', () => {
  let app: string;
  beforeAll(async () => {
    app = released(await bundle(CONTRACT), CONTRACT_TERMS);
  });

  test('starts for the buyer of a tier that is newer than the image', async () => {
    const aws = await buyerAccount();
    aws.tiers = ['enterprise'];
    expect(await (await serve(app, 'http', aws.env)).post(summarize(3))).toEqual({ output: 'done' });
    expect(aws.requests).toMatchObject([{ Entitlements: [{ Name: 'AWS::Marketplace::Usage', Unit: 'None' }] }]);
  });

  test('starts for a licence that has only its tier, and not without a licence', async () => {
    const aws = await buyerAccount();
    aws.hasUsageEntitlement = false;
    await expect(serve(app, 'http', aws.env)).rejects.toThrow(
      /NoEntitlementsAllowed[^]*license-manager:CheckoutLicense/,
    );

    aws.tiers = ['company'];
    const server = await serve(app, 'http', aws.env);
    const asked = aws.requests.length;
    expect(await server.post(summarize(3))).toEqual({ output: 'done' });
    expect(aws.requests).toHaveLength(asked);
  });
});

describe.for([
  ['usage', USAGE, USAGE_TERMS],
  ['contract', CONTRACT, CONTRACT_TERMS],
] as const)('an image with %s pricing', ([, pricing, terms]) => {
  let app: string;
  beforeAll(async () => {
    app = released(await bundle(pricing), terms);
  });

  test('asks AWS, whatever endpoint a variable or a config file names', async () => {
    const [aws, answer] = [
      await buyerAccount(),
      vi.fn<Parameters<typeof listen>[0]>((_, response) => response.end('{}')),
    ];
    aws.subscribed = false;
    const { url, stop } = await listen(answer);
    onTestFinished(stop);
    const settings = [
      { AWS_ENDPOINT_URL: url, AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: 'false' },
      { AWS_ENDPOINT_URL_MARKETPLACE_METERING: url, AWS_ENDPOINT_URL_LICENSE_MANAGER: url },
      { AWS_CONFIG_FILE: join(project({ config: `[default]\nendpoint_url = ${url}` }), 'config') },
    ];
    for (const setting of settings) {
      await expect(serve(app, 'http', { ...aws.env, ...setting })).rejects.toThrow(/NotEntitled|NoEntitlements/);
    }
    await expect(serve(app, 'http', { ...aws.env, AWS_REGION: 'stub.invalid/' })).rejects.toThrow(
      'Region not accepted',
    );
    expect(answer).not.toHaveBeenCalled();
  });

  test.for(['directly', 'through a proxy'])('trusts no certificate that a variable vouches for, %s', async (route) => {
    const stub = await buyerAccount();
    stub.tiers = ['team'];
    const proxy = await startProxy(Object.fromEntries(AWS_HOSTS.map((host) => [host, `https://${host}:${stub.port}`])));
    const certificate = join(project({ 'ca.pem': stub.cert }), 'ca.pem');
    const env = {
      ...stub.env,
      ...(route !== 'directly' && proxy.env),
      NODE_OPTIONS: `${divertTls(stub.port)} --use-openssl-ca`,
      SSL_CERT_FILE: certificate,
      NODE_EXTRA_CA_CERTS: certificate,
      AWS_CA_BUNDLE: certificate,
      NODE_TLS_REJECT_UNAUTHORIZED: '0',
    };
    await expect(serve(app, 'http', env)).rejects.toThrow('self-signed certificate');
    expect([stub.requests, proxy.tunnels.length > 0]).toEqual([[], route !== 'directly']);
  });
});

describe('a subscription that was confirmed', () => {
  async function anHourLater(failure: object) {
    const check = vi
      .fn<() => Promise<void>>()
      .mockResolvedValueOnce()
      .mockRejectedValue(Object.assign(new Error(), failure));
    const subscription = new Subscription(check);
    await subscription.open();
    const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 3_600_000);
    const calls = Promise.allSettled([subscription.admit(), subscription.admit()]);
    const outcomes = await calls.finally(() => clock.mockRestore());
    expect(check).toHaveBeenCalledTimes(2);
    return outcomes.map(({ status }) => status);
  }

  test('is asked about again, as in a session restored from an old snapshot', async () => {
    const ended = { name: 'NoEntitlementsAllowedException', $metadata: { httpStatusCode: 400 } };
    expect(await anHourLater(ended)).toEqual(['rejected', 'rejected']);
  });

  test('outlasts an outage at AWS, but not a blocked network', async () => {
    expect(await anHourLater({ $metadata: { httpStatusCode: 503 } })).toEqual(['fulfilled', 'fulfilled']);
    expect(await anHourLater({ name: 'TimeoutError' })).toEqual(['rejected', 'rejected']);
  });
});
