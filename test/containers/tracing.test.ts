import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Sha256 } from '@smithy/core/checksum';
import { SignatureV4 } from '@smithy/signature-v4';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import type { Paused } from '../../containers/clients/connect.js';
import { derivedId } from '../../containers/core/ids.js';
import { PROTOCOLS, SESSION_HEADER } from '../../containers/shared/protocols.js';
import { officialMcpClient, open } from '../support/connections.js';
import { startDev } from '../support/dev.js';
import { listen } from '../support/listen.js';
import { project, ROOT } from '../support/project.js';
import { bundled, servers } from '../support/served.js';
import { spanReceiver } from '../support/spans.js';

const serve = servers();
const TRACE = '0af7651916cd43dd8448eb211c80319c';
const PARENT = 'b7ad6b7169203331';
const traceparent = `00-${TRACE}-${PARENT}-01`;
const SESSION = 'a-session-id-of-thirty-three-characters';
/** What AgentCore gives every runtime. */
const PLATFORM = {
  AGENT_OBSERVABILITY_ENABLED: 'true',
  OTEL_TRACES_EXPORTER: 'otlp',
  OTEL_RESOURCE_ATTRIBUTES: 'service.name=clerk_http.DEFAULT,cloud.resource_id=arn:aws:runtime',
};

const HEAD = `import { defineAgent, skill, SkillError } from 'hireable/agent';
import * as z from 'zod';
const input = z.object({ text: z.string().default('') });
const work = (run, more) => skill({ description: '', input, run, ...more });`;
const PLAIN = `${HEAD} export default defineAgent({ skills: { file: work((_, ctx) => ctx.step('sort', () => 1)) } });`;
const manifest = (protocols: string, env = 'KEY: { secret: true, optional: true }') => `name: clerk
description: Files things.
source: { agent: ./agent.ts }
protocols: [${protocols}]
env: { ${env} }`;

const dir = project({
  'hireable.yaml': manifest('http, mcp, a2a, agui'),
  'agent.ts': `${HEAD}
import { get } from 'node:http';
import { context, propagation, trace } from '@opentelemetry/api';
const library = trace.getTracer('library');
export default defineAgent({ skills: {
  file: work(({ text }, ctx) => ctx.step('sort', () => ctx.step('stamp', () => (ctx.log('stamped'), { text })))),
  approve: work(async ({ text }, ctx) => {
    await ctx.step('draft', () => text);
    await ctx.ask('ok', 'File ' + text + '?');
    return ctx.step('send', () => ({ text }));
  }, { questions: { ok: z.object({ yes: z.boolean() }) } }),
  fail: work(({ text }, ctx) => ctx.step('break ' + process.env.KEY, () => { throw new SkillError(text, { code: 'jam' }); })),
  print: work(async ({ text }) => {
    await new Promise((wake) => setTimeout(wake, 20));
    console.error(text + '\\n' + process.env.KEY);
    console.log(JSON.stringify({ text }));
    return {};
  }),
  slow: work(() => new Promise((done) => setTimeout(done, 100, {})), { durable: true }),
  reach: work(async ({ text }) => {
    await (await fetch(text)).text();
    await new Promise((done) => get(text, (response) => response.resume().on('close', done)));
    return {};
  }),
  thread: work(({ text }) => {
    const ids = { 'session.id': text, 'gen_ai.conversation.id': text, 'ai.telemetry.metadata.threadId': text };
    library.startSpan('graph').setAttributes(ids).end();
    const onward = {};
    propagation.inject(context.active(), onward);
    return onward;
  }),
  framework: work(({ text }) => library.startActiveSpan('chat', (span) => {
    span.setAttributes({ 'gen_ai.input.messages': text, 'gen_ai.request.model': 'nova', 'gen_ai.usage.input_tokens': 3,
      shelf: 'key ' + process.env.KEY });
    span.addLink({ context: span.spanContext(), attributes: { shelf: process.env.KEY } });
    span.addEvent('gen_ai.user.message', { content: text }).recordException(new Error(text));
    span.setStatus({ code: 2, message: text }).end();
    return {};
  })),
} });`,
});
// The seller's copy of the API is of a later minor version than ours.
const API = 'node_modules/@opentelemetry/api';
for (const path of ['package.json', 'build/esm'])
  cpSync(join(ROOT, API, path), join(dir, API, path), { recursive: true });
writeFileSync(join(dir, API, 'build/esm/version.js'), "export const VERSION = '1.50.0';");

let app: string;
beforeAll(async () => {
  app = await bundled(dir);
});

async function traced(protocol = 'http', env = {}, answer?: Parameters<typeof spanReceiver>[0]) {
  const receiver = await spanReceiver(answer);
  const server = await serve(app, protocol as 'http', { ...receiver.env, KEY: 'our-own-key', ...env });
  onTestFinished(() => server.stop());
  const call = (skill: string, text = '', headers: Record<string, string> = { traceparent }) =>
    server.post({ skill, input: { text } }, headers);
  return { ...receiver, server, call };
}

describe('with tracing on', () => {
  it.each(PROTOCOLS)(
    "a run and its steps are on the caller's trace before the reply ends, over %s",
    async (protocol) => {
      const { server, spans, tree, named } = await traced(protocol, PLATFORM);
      const agent = await open({ protocol, url: server.endpoint, sessionId: SESSION, headers: { traceparent } });
      await agent.call('file', { text: 'hi' });
      // A client of a stream may leave at its last event.
      await expect.poll(() => spans.length).toBe(4);

      const path = new URL(server.endpoint).pathname;
      expect(tree(PARENT)).toEqual([`POST ${path}`, '  run file', '    step sort', '      step stamp']);
      for (const span of spans)
        expect(span).toMatchObject({ traceId: TRACE, attributes: { 'session.id': derivedId(SESSION) } });
      expect(named('run file')).toMatchObject({
        attributes: { 'gen_ai.operation.name': 'invoke_agent', 'hireable.status': 'completed' },
        resource: { 'service.name': 'clerk_http.DEFAULT', 'aws.service.type': 'gen_ai_agent' },
      });
      await server.logged('run');
      expect(server.logs().map((line) => [line.message, line.trace_id])).toEqual([
        ['stamped', TRACE],
        ['run', TRACE],
      ]);
    },
  );

  it("each line that a skill prints has the id of its own call's trace", async () => {
    const { server, call } = await traced();
    const other = '1'.repeat(32);
    await Promise.all([call('print', 'one'), call('print', 'two', { traceparent: `00-${other}-${PARENT}-01` })]);

    for (const [text, id] of [
      ['one', TRACE],
      ['two', other],
    ]) {
      await expect.poll(server.stderr).toContain(`${text} trace_id=${id}\n[KEY] trace_id=${id}\n`);
      await expect.poll(server.logs).toContainEqual({ trace_id: id, text });
    }
  });

  it("the parent may be in an X-Ray header, or in MCP's _meta, which goes before a header", async () => {
    const { server, call, spans, tree } = await traced();
    const root = `Root=1-${TRACE.slice(0, 8)}-${TRACE.slice(8)}`;
    await call('file', '', { 'x-amzn-trace-id': `${root};Parent=${PARENT};Sampled=1` });
    expect(tree(PARENT)).toHaveLength(4);
    await call('file', '', { 'x-amzn-trace-id': root });
    expect(spans.map(({ traceId }) => traceId)).toEqual(Array(8).fill(TRACE));
    await call('file', '', { traceparent: 'nonsense' });
    await expect.poll(() => server.logs().at(-1).trace_id).toBe(spans[8].traceId);
    expect(spans[8].traceId).not.toBe(TRACE);

    const mcp = await traced('mcp');
    const params = { name: 'file', arguments: {}, _meta: { traceparent } };
    const other = { traceparent: `00-${'1'.repeat(32)}-${'2'.repeat(16)}-01` };
    await mcp.server.post({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }, other);
    expect(mcp.tree(PARENT)).toHaveLength(4);
  });

  it('each pass of a run that asks is a span, and a replayed step is not', async () => {
    const { server, tree, spans } = await traced();
    const agent = await open({ protocol: 'http', url: server.endpoint, headers: { traceparent } });
    await agent.answer((await agent.start('approve', { text: 'private words' }, {})) as Paused, { yes: true }, {});
    await expect.poll(() => spans.length).toBe(7);

    expect(tree(PARENT)).toEqual([
      'POST /invocations',
      '  run approve',
      '    step draft',
      '    ask ok',
      'POST /invocations',
      '  run approve',
      '    step send',
    ]);
    expect(spans.filter(({ status }) => status.code === 2)).toEqual([]);
    expect(JSON.stringify(spans)).not.toContain('private words');
  });

  it('two callers at once keep to their own traces, within one MCP session too', async () => {
    const { server, spans, tree } = await traced('mcp');
    const client = await officialMcpClient(server.endpoint, '2025-11-25', () => ({ yes: true }));
    const parents = ['1', '2'].map((digit) => digit.repeat(16));
    await Promise.all(
      parents.map((id) =>
        client.callTool({ name: 'approve', arguments: {}, _meta: { traceparent: `00-${id}${id}-${id}-01` } }),
      ),
    );
    await expect.poll(() => spans.length).toBe(12);
    for (const id of parents) {
      expect(tree(id)).toEqual([
        'POST /mcp',
        '  run approve',
        '    step draft',
        '    ask ok',
        '  run approve',
        '    step send',
      ]);
    }
  });

  it('a failure and a refusal give their code, and neither input nor secret', async () => {
    const { server, call, named, spans } = await traced();
    await call('fail', 'private words');
    await server.post({ skill: 'file', input: { text: 1 } }, { traceparent });
    await server.post('private words', { traceparent });

    expect(named('run fail')).toMatchObject({ status: { code: 2 }, attributes: { 'error.type': 'jam' } });
    expect(named('step break [KEY]').status.code).toBe(2);
    expect(named('run file').attributes['error.type']).toBe('invalid_input');
    expect(spans.at(-1).attributes['error.type']).toBe('invalid_json');
    expect(JSON.stringify(spans)).not.toMatch(/private words|our-own-key/);
    await server.logged('request refused');
    expect(server.logs().map((line) => line.trace_id)).toEqual([TRACE, TRACE, TRACE]);
  });

  it("a skill's requests are spans with the host alone", async () => {
    const { url, stop } = await listen((_, response) => response.writeHead(404).end());
    onTestFinished(stop);
    const { call, tree, spans, named } = await traced();
    await call('reach', `${url}/private?words`);

    expect(tree(named('run reach').spanId)).toEqual(['GET 127.0.0.1', 'GET 127.0.0.1']);
    expect(spans.slice(0, 2).map(({ attributes }) => attributes['error.type'])).toEqual(['404', '404']);
    expect(JSON.stringify(spans)).not.toMatch(/private|words/);
  });

  it('no id that opens a session or a conversation is in a span or in baggage', async () => {
    const { call, named, spans } = await traced();
    const conversation = 'a-conversation-id-that-nobody-can-guess';
    const headers = { traceparent, [SESSION_HEADER]: SESSION, baggage: `session.id=${SESSION},tenant=a` };

    expect((await call('thread', conversation, headers)).output.baggage).toBe('tenant=a');
    expect(named('graph').attributes).toEqual({
      'session.id': named('run thread').attributes['session.id'],
      'gen_ai.conversation.id': derivedId(conversation),
      'ai.telemetry.metadata.threadId': derivedId(conversation),
    });
    await call('thread', conversation);
    expect(JSON.stringify(spans)).not.toMatch(new RegExp(`${SESSION}|${conversation}`));
  });

  it("a bundled library's span nests, and has content only on request", async () => {
    const { call, tree, named, spans } = await traced();
    await call('framework', 'private words', { traceparent, [SESSION_HEADER]: SESSION });
    expect(tree(PARENT).at(-1)).toBe('    chat');
    expect(named('chat').attributes).toEqual({
      'session.id': derivedId(SESSION),
      'gen_ai.request.model': 'nova',
      'gen_ai.usage.input_tokens': 3,
      shelf: 'key [KEY]',
    });
    expect(JSON.stringify(spans)).not.toContain('private words');

    const open = await traced('http', { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' });
    await open.call('framework', 'private words our-own-key');
    expect(open.named('chat').attributes['gen_ai.input.messages']).toBe('private words [KEY]');
    expect(JSON.stringify(open.spans)).not.toContain('our-own-key');
  });
});

describe('delivery', () => {
  const gate = () => {
    let open = (_status: number) => {};
    return { passed: new Promise<number>((resolve) => (open = resolve)), open: (status: number) => open(status) };
  };

  it('goes to X-Ray as signed protobuf, even for a call that is marked as not sampled', async () => {
    const { url, requests } = await spanReceiver();
    const keys = { AWS_ACCESS_KEY_ID: 'AKIDEXAMPLE', AWS_SECRET_ACCESS_KEY: 'dummy', AWS_REGION: 'eu-west-1' };
    const headers = { OTEL_EXPORTER_OTLP_TRACES_HEADERS: 'x-aws-log-group=/aws/mine,x-aws-log-stream=spans' };
    const env = { ...PLATFORM, ...keys, ...headers, AGENT_TRACING: 'xray', AWS_ENDPOINT_URL_XRAY: url };
    const server = await serve(app, 'http', env);
    await server.post({ skill: 'file' }, { traceparent: traceparent.replace(/1$/, '0'), [SESSION_HEADER]: SESSION });
    await expect.poll(() => requests.length).toBe(1);

    const [{ url: path, headers: got, body }] = requests;
    expect(got).toMatchObject({ 'content-type': 'application/x-protobuf', 'x-aws-log-group': '/aws/mine' });
    expect(body.includes(Buffer.from(TRACE, 'hex'))).toBe(true);
    // AgentCore Observability joins them to the platform's span by it.
    expect(body.includes(SESSION)).toBe(true);
    const signed = /SignedHeaders=([^,]+)/.exec(got.authorization)[1].split(';');
    const credentials = { accessKeyId: 'AKIDEXAMPLE', secretAccessKey: 'dummy' };
    const names = signed.filter((name) => name !== 'x-amz-content-sha256');
    const again = await new SignatureV4({ credentials, region: 'eu-west-1', service: 'xray', sha256: Sha256 }).sign(
      {
        method: 'POST',
        protocol: 'http:',
        hostname: '',
        path,
        body,
        headers: Object.fromEntries(names.map((name) => [name, got[name]])),
      },
      { signingDate: new Date(got['x-amz-date'].replace(/(....)(..)(..)T(..)(..)/, '$1-$2-$3T$4:$5:')) },
    );
    expect([path, got.authorization]).toEqual(['/v1/traces', again.headers.authorization]);
  });

  it('keeps the reply back until the spans are taken, and tries again', async () => {
    const { passed, open } = gate();
    const { server, call, requests, spans } = await traced('http', {}, (nth) => (nth === 1 ? 503 : passed));
    const replied = call('file').then(() => spans.length);
    await expect.poll(() => requests.length, { interval: 5 }).toBe(2);
    expect((await server.ping()).status).toBe('HealthyBusy');
    open(200);
    expect(await replied).toBe(4);
    expect((await server.ping()).status).toBe('Healthy');
  });

  it('sends the spans of a run that outlives its request', async () => {
    const { server, received, tree } = await traced('a2a', { OTEL_BSP_SCHEDULE_DELAY: '600000' });
    const message = { messageId: 'm', role: 'ROLE_USER', parts: [{ data: {} }], metadata: { skill: 'slow' } };
    const params = { message, configuration: { returnImmediately: true } };
    await server.post({ jsonrpc: '2.0', id: 1, method: 'SendMessage', params }, { traceparent, 'a2a-version': '1.0' });
    await received('run slow');
    await received('POST /');
    expect(tree(PARENT)).toEqual(['POST /', '  run slow']);
  });

  it('sends the headers that it is given, logs a refusal, and goes on serving', async () => {
    const env = { OTEL_EXPORTER_OTLP_HEADERS: 'x-key=collector%20key' };
    const { server, call, requests } = await traced('http', env, (nth) => (nth === 1 ? 403 : gate().passed));
    await call('file');
    await server.logged('Spans could not be sent');
    expect(requests[0].headers['x-key']).toBe('collector key');
    expect(await call('file', 'again')).toMatchObject({ output: { text: 'again' } });
    process.kill(server.pid, 'SIGKILL');
  });

  it('refuses to start with a protocol that it lacks, unless that is only what the shell has', async () => {
    const env = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:9', OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' };
    const { server, call } = await traced('http', env);
    expect(await call('file', 'hi')).toMatchObject({ output: { text: 'hi' } });
    expect(server.output()).toContain('http/protobuf or http/json');

    const files = { 'hireable.yaml': manifest('http', 'OTEL_EXPORTER_OTLP_ENDPOINT: {}'), 'agent.ts': PLAIN };
    await expect(serve(await bundled(project(files)), 'http', env)).rejects.toThrow('http/protobuf or http/json');
  });
});

it('an agent with tracing off runs without the one file that holds OpenTelemetry', async () => {
  const plain = await bundled(project({ 'hireable.yaml': manifest('http, mcp, a2a, agui'), 'agent.ts': PLAIN }));
  const holders = readdirSync(plain).filter((file) =>
    /opentelemetry\.js|OpenTelemetry Context/.test(readFileSync(join(plain, file), 'utf8')),
  );
  expect(holders).toEqual(['tracing.cjs']);
  rmSync(join(plain, 'tracing.cjs'));

  const on = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:9' };
  for (const env of [PLATFORM, { ...on, OTEL_SDK_DISABLED: 'true' }, { ...on, OTEL_TRACES_EXPORTER: 'none' }]) {
    expect(await (await serve(plain, 'http', env)).post({ skill: 'file' }, { traceparent })).toMatchObject({
      output: 1,
    });
  }
  await expect(serve(plain, 'http', on)).rejects.toThrow(/tracing\.cjs/);
});

it("dev prints a call's spans as a tree, with times", async () => {
  const dev = await startDev([dir]);
  onTestFinished(() => dev.stop());
  const { products } = await (await fetch(dev.url)).json();
  const agent = await open({ protocol: 'http', url: products.clerk.http.url });
  await dev.after(() => agent.call('file', {}), 'step stamp');

  const spans = [...dev.output.stderr.matchAll(/^ +\+\d+ ms +\d+ ms {2}(.*)/gm)].map(([, name]) => name);
  expect(spans).toEqual(['POST /invocations', '  run file', '    step sort', '      step stamp']);
  expect(dev.output.stderr).toMatch(/trace trace_id=[\da-f]{32}\n/);
});
