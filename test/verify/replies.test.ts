// What is watched while an existing server runs an example.
import { describe, expect, test } from 'vitest';
import { loadProduct } from '../../lib/product/load.js';
import { reportOf } from '../../lib/verify/report.js';
import { checkServers } from '../../lib/verify/servers.js';
import { healthy, runningServer, serverProduct, TOOL } from '../support/existing-server.js';

/** Each start gets what `changes` gives, so two of them share no memory. */
async function findingsOf(protocol, changes, { example = 'input: { text: hi }', timeoutMs = 50_000 } = {}) {
  const product = loadProduct(serverProduct('', `protocols: [${protocol}]\nverify: { examples: [{ ${example} }] }`));
  const runner = async (_, { AGENTCORE_RUNTIME_URL: url }) => ({
    url: await runningServer({ protocol, card: { ...healthy().card, url }, ...changes(url) }),
    launch: { output: () => '', ended: new Promise(() => {}) },
    timeoutMs,
    stop: async () => {},
  });
  const { outcomes } = await checkServers({ runner, protocols: [protocol], product, examples: { timeoutMs: 50_000 } });
  return reportOf(outcomes, new Map()).findings.map(({ severity, rule, message }) => `${severity} ${rule}: ${message}`);
}

const only = (pattern: RegExp) => [expect.stringMatching(pattern)];
const answering = (wanted: string, resultOf) => ({
  intercept: ({ id, method, body }) =>
    method === wanted && [200, { jsonrpc: '2.0', id, ...resultOf(JSON.parse(body).params) }],
});

describe('over MCP', () => {
  test('a tool that lists an output schema must give a structured result', async () => {
    const textOnly = () => answering('tools/call', () => ({ result: { content: [], resultType: 'complete' } }));
    expect(await findingsOf('mcp', textOnly)).toEqual(only(/^error examples: .*did not return structured content/));
  });

  test('a result must fit its schema as version 1 of the client reads it', async () => {
    const at = { type: 'array', prefixItems: [{ type: 'number' }], items: false };
    const tools = [{ ...TOOL, outputSchema: { type: 'object', properties: { at } } }];
    expect(await findingsOf('mcp', () => ({ tools, run: () => ({ at: [1] }) }))).toEqual(
      only(/^error reply-types: .*version 1 of the MCP client: data\/at\/0/),
    );
  });

  const text = { type: 'text', text: 'HI' };
  const fine = { content: [text], structuredContent: { loud: 'HI' }, resultType: 'complete' };
  const image = (mimeType) => ({ type: 'image', mimeType, data: btoa('\xff\xd8\xff\xe0JFIF') });

  test.each([
    [[text, image('image/jpeg'), { type: 'text', text: '😀 \\ud83d' }], []],
    [[{ type: 'json', json: {} }], only(/^error examples: .*MCP does not define: \{"type":"json"/)],
    [[{ type: 'text', text: 'HI😀'.slice(0, 3) }], only(/^error reply-types: .*half of a surrogate pair/)],
    [[image('image/png')], only(/^warning reply-content: .*marked "image\/png", but is "image\/jpeg"/)],
    [[], only(/^warning reply-content: .*but no content/)],
  ])("a result's content must suit clients and models (%#)", async (content, expected) => {
    const resultOf = ({ arguments: input }) => ({ result: input.text === 'hi' ? { ...fine, content } : fine });
    expect(await findingsOf('mcp', () => answering('tools/call', resultOf))).toEqual(expected);
  });

  test('an empty list needs no content', async () => {
    const result = { ...fine, content: [], structuredContent: { result: [] } };
    const tools = [{ ...TOOL, outputSchema: undefined }];
    expect(await findingsOf('mcp', () => ({ tools, ...answering('tools/call', () => ({ result })) }))).toEqual([]);
  });

  test('progress must have the token of its call', async () => {
    const progress = { method: 'notifications/progress', params: { progressToken: 'own', progress: 0 } };
    const events = (id) => [progress, { id, result: fine }].map((one) => JSON.stringify({ jsonrpc: '2.0', ...one }));
    const intercept = ({ id, method }) =>
      method === 'tools/call' && [200, `data: ${events(id).join('\n\ndata: ')}\n\n`, 'text/event-stream'];
    expect(await findingsOf('mcp', () => ({ intercept }))).toEqual(only(/^warning reply-content: .*under "own"/));
  });

  test.each([
    [{ content: [text] }, []],
    [{ content: [{ type: 'error', text: 'No' }] }, only(/^warning error-replies: .*\["hi"\].*"type":"error"/)],
    [{ content: [text], structuredContent: { code: 1 } }, only(/^warning error-replies: .*required property 'loud'/)],
  ])('a failure must suit the clients too (%#)', async (failure, expected) => {
    const resultOf = ({ arguments: input }) => ({ result: input.text === 'hi' ? fine : { ...failure, isError: true } });
    expect(await findingsOf('mcp', () => answering('tools/call', resultOf))).toEqual(expected);
  });

  test('a mistyped argument must get a reply', async () => {
    const intercept = ({ body, response }) => body.includes('["hi"]') && Boolean(response.destroy());
    expect(await findingsOf('mcp', () => ({ intercept }))).toEqual(only(/^warning error-replies: .*closed the conn/));
  });

  test("a result must pass a gateway's limit", async () => {
    const run = () => ({ loud: 'é'.repeat(3.5 * 2 ** 20) });
    expect(await findingsOf('mcp', () => ({ run }))).toEqual(only(/^error result-size: .*gave 7\.0 MB/));
  });
});

describe('over A2A', () => {
  const done = { kind: 'task', id: 't', contextId: 'c', status: { state: 'completed' } };
  const artifact = { artifactId: 'a', parts: [{ kind: 'text', text: 'HI' }] };

  test.each([
    [{ artifacts: [artifact] }, []],
    [{ artifacts: [artifact], contextId: undefined }, only(/^error reply-types: .*0\.3 at result\.contextId$/)],
    [{ artifacts: [{ ...artifact, artifactId: undefined }] }, only(/0\.3 at result\.artifacts\.0\.artifactId$/)],
  ])('a reply in 0.3 is held to its types (%#)', async (fields, expected) => {
    const changes = () => answering('message/send', () => ({ result: { ...done, ...fields } }));
    expect(await findingsOf('a2a', changes)).toEqual(expected);
  });

  test.each([
    [{ text: 'HI' }, []],
    [{ data: { none: null, list: [0, 'a'] }, metadata: {} }, []],
    [{ kind: 'text', text: 'HI' }, only(/^error reply-types: .*1\.0 at result\.message\.parts\.0\.kind$/)],
  ])('a reply in 1.0 is held to its types (%#)', async (part, expected) => {
    const changes = (url) => ({
      card: {
        ...healthy().card,
        url,
        supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
      },
      ...answering('SendMessage', () => ({
        result: { message: { messageId: 'm', role: 'ROLE_AGENT', parts: [part] } },
      })),
    });
    expect(await findingsOf('a2a', changes)).toEqual(expected);
  });

  test.each([
    ['text/event-stream', [done], []],
    ['text/plain', [done], only(/^error examples: .*Expected 'text\/event-stream'/)],
    ['text/event-stream', [], only(/^error examples: .*offers streaming, but ended its stream with neither/)],
  ])('a stream must have its type and an event (%#)', async (type, results, expected) => {
    const stream = (id) => results.map((result) => `data: ${JSON.stringify({ jsonrpc: '2.0', id, result })}\n\n`);
    const changes = (url) => ({
      card: { ...healthy().card, url, capabilities: { streaming: true } },
      intercept: ({ id, method }) => method === 'message/stream' && [200, stream(id).join(''), type],
    });
    expect(await findingsOf('a2a', changes)).toEqual(expected);
  });

  test('a task that waits in memory gets a warning', async () => {
    const changes = () => {
      let hasAsked = false;
      return answering('message/send', ({ message }) => {
        if (message.taskId) return hasAsked ? { result: done } : { error: { code: -32001, message: 'No such task' } };
        hasAsked = true;
        return { result: { ...done, status: { state: 'input-required' } } };
      });
    };
    expect(await findingsOf('a2a', changes, { example: 'input: hi, answers: { question: sure }' })).toEqual(
      only(/^warning task-store: .*Answered on a second one, it failed: .*No such task/),
    );
  });
});

describe('over AG-UI', () => {
  const ids = { threadId: 't', runId: 'r' };

  test.each([
    [{ type: 'TEXT_MESSAGE_CHUNK', messageId: 'm', delta: 'HI' }, []],
    [{ type: 'TEXT_MESSAGE_CONTENT', messageId: 'm', delta: 'HI' }, only(/^error reply-types: .*TEXT_MESSAGE_START/)],
    [{ type: 'TEXT_MESSAGE_START', message_id: 'm' }, only(/^error reply-types: .*messageId/)],
  ])("the events must suit AG-UI's own client (%#)", async (event, expected) => {
    const events = [{ type: 'RUN_STARTED', ...ids }, event, { type: 'RUN_FINISHED', ...ids }];
    const stream = events.map((one) => `data: ${JSON.stringify(one)}\n\n`).join('');
    const intercept = ({ body }) => body && [200, stream, 'text/event-stream'];
    expect(await findingsOf('agui', () => ({ intercept }))).toEqual(expected);
  });

  test('a run that fails must end there', async () => {
    const intercept = ({ body }) => {
      const failure = body.includes('"messages":[]') ? [{ type: 'RUN_ERROR', message: 'No message' }] : [];
      const events = [{ type: 'RUN_STARTED', ...ids }, ...failure, { type: 'RUN_FINISHED', ...ids }];
      return body && [200, events.map((one) => `data: ${JSON.stringify(one)}\n\n`).join(''), 'text/event-stream'];
    };
    expect(await findingsOf('agui', () => ({ intercept }))).toEqual(only(/^warning error-replies: .*already errored/));
  });
});

describe('over HTTP', () => {
  test.each(['', 'HI'])('a stream must hold an event, which %j does not', async (stream) => {
    const intercept = ({ body }) => body && [200, stream, 'text/event-stream'];
    expect(await findingsOf('http', () => ({ intercept }))).toEqual(only(/^error examples: .*stream with no event/));
  });

  test('a ping must be answered while the example runs', async () => {
    let work;
    const intercept = ({ url, body, response }) => {
      if (body.includes('"hi"')) return Boolean((work = response));
      // The work ends only once the ping has been given up on.
      return url === '/ping' && work && !work.writableEnded && Boolean(response.on('close', () => work.end('HI')));
    };
    expect(await findingsOf('http', () => ({ intercept }), { timeoutMs: 2000 })).toEqual(
      only(/^warning ping-blocked: .*no complete reply within 1 s/),
    );
  });
});

describe('a fault from a public report is found', () => {
  const withFields = (properties) => () => ({ tools: [{ ...TOOL, inputSchema: { type: 'object', properties } }] });
  const fine = { structuredContent: { loud: 'HI' }, resultType: 'complete' };
  const giving = (block) => () => answering('tools/call', () => ({ result: { ...fine, content: [block] } }));
  const image = (mimeType, hex) =>
    giving({ type: 'image', mimeType, data: Buffer.from(hex, 'hex').toString('base64') });
  const png = (size) => image('image/png', `89504e470d0a1a0a0000000d49484452${size}`);
  const jpeg = (size) => image('image/jpeg', `ffd8ffe10006ffc00000ffc2001108${size}`);
  const failing = (status, fields) => () => ({
    intercept: ({ id, body }) =>
      body.includes('["hi"]') && [status, { jsonrpc: '2.0', id, error: { code: -32603, message: 'No' }, ...fields }],
  });

  test.each([
    ['required among the properties', withFields({ coin: {}, required: ['coin'] }), /^error (tool-schema|mcp-tools)/],
    ['a text block with no text', giving({ type: 'text' }), /^error examples/],
    ['a blank text block', giving({ type: 'text', text: ' ' }), /^warning reply-content: .*blank/],
    ['an SVG image', image('image/svg+xml', '3c7376672f3e'), /^warning reply-content: .*image\/svg\+xml/],
    ['a long screenshot', png('0000050000001f41'), /^warning reply-content: .*8001 pixels/],
    ['a long screenshot, as JPEG', jpeg('1f410500'), /^warning reply-content: .*8001 pixels/],
    ['an error with no id', failing(200, { id: null }), /^warning error-replies: .*the id null/],
    ['an error with status 500', failing(500, {}), /^warning error-replies: .*500/],
  ])('over MCP: %s', async (_, changes, finding) => {
    expect(await findingsOf('mcp', changes)).toEqual(only(finding));
  });

  test('an image of 8000 pixels is none', async () => {
    for (const changes of [png('00001f4000001f40'), jpeg('1f401f40')])
      expect(await findingsOf('mcp', changes)).toEqual([]);
  });

  const done = { kind: 'status-update', taskId: 't', contextId: 'c', status: { state: 'completed' }, final: true };
  const chunk = (artifactId, append) => {
    const artifact = { artifactId, parts: [{ kind: 'text', text: 'HI' }] };
    return { kind: 'artifact-update', taskId: 't', contextId: 'c', artifact, append };
  };
  const streaming = (results, fields?) => (url) => ({
    card: { ...healthy().card, url, capabilities: { streaming: true }, ...fields },
    intercept({ id, method }) {
      const events = [...results, done].map((result) => `data: ${JSON.stringify({ jsonrpc: '2.0', id, result })}\n\n`);
      return method === 'message/stream' && [200, events.join(''), 'text/event-stream'];
    },
  });
  const secured = (place) =>
    streaming([], { securitySchemes: { key: { type: 'apiKey', name: 'X-Key', [place]: 'header' } } });

  test.each([
    [
      'a chunk for no artifact',
      streaming([chunk('a', false), chunk('b', true)]),
      only(/^warning reply-content: .*"b"/),
    ],
    ['none in a chunk that follows its artifact', streaming([chunk('a', false), chunk('a', true)]), []],
    ["a security scheme in Python's spelling", secured('in_'), only(/^error a2a-card: .*securitySchemes\.key\.in/)],
    ['none in a whole security scheme', secured('in'), []],
  ])('over A2A: %s', async (_, changes, findings) => {
    expect(await findingsOf('a2a', changes)).toEqual(findings);
  });
});
