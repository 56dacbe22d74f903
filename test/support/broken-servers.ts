const tool = (changes: string) => `serve({ tools: [{ ...TOOL, ${changes} }] })`;
const card = (changes: string) => `serve({ card: { ...healthy().card, ${changes} } })`;
const ping = (body: string) => `serve({ ping: () => (${body}) })`;
const when = (condition: string, reply: string) =>
  `serve({ intercept: ({ url, headers, body, id, method, response }) => ${condition} && (${reply}) })`;
const input = (changes: string) => tool(`inputSchema: { type: 'object', ${changes} }`);
const output = (changes: string) => tool(`outputSchema: { type: 'object', ${changes} }`);
/** Declares a capability, and answers one method. */
const declaring = (capability: string, method: string, result: string) =>
  `serve({ capabilities: { tools: {}, ${capability}: {} }, intercept: ({ id, method }) => method === '${method}' && [200, { jsonrpc: '2.0', id, result: ${result} }] })`;

/** The rule, the protocol, a change to contract-server.cjs that breaks that rule alone, and what the finding shows. */
export const BROKEN_SERVERS: [rule: string, protocol: string, code: string, seen: RegExp][] = [
  ['starts', 'mcp', `throw new Error('No API key')`, /exited with code 1 .*No API key/s],
  ['bind-port', 'mcp', 'serve({ port: 3000 })', /port 3000, but MCP is called on 8000/],
  ['bind-port', 'a2a', 'serve({ port: 0 })', /a random port .*, but A2A is called on 9000/],
  ['bind-port', 'http', 'serve(); serve()', /8080 is opened twice/],
  ['bind-address', 'a2a', `serve({ host: '127.0.0.1' })`, /only on 127.0.0.1/],
  [
    'split-characters',
    'a2a',
    `serve({ decode: (chunks) => Buffer.concat(chunks).toString('latin1').replace(/[^\\0-~]/g, '\\ufffd') })`,
    /starts with € got/,
  ],
  ['reserved-port', 'http', `serve({ port: 4318 }).on('listening', () => serve())`, /port 4318/],
  ['stays-up', 'http', when(`url === '/invocations'`, 'JSON.parse(body)'), /exited with code 1 .*SyntaxError/s],
  [
    'responsive',
    'mcp',
    when('true', `response.socket.end('garbage'), true`),
    /GET \/ping failed: Response does not match the HTTP/,
  ],
  [
    'responsive',
    'a2a',
    when(`url === '/ping'`, 'response.socket.destroy(), true'),
    /GET \/ping failed: other side closed/,
  ],
  [
    'responsive',
    'mcp',
    when(
      `method === 'initialize'`,
      `require('stream').Readable.from({ *[Symbol.iterator]() { for (;;) yield Buffer.alloc(1e6, 'x') } }).pipe(response), true`,
    ),
    /sent over 128 MB/,
  ],

  [
    'endpoint',
    'mcp',
    when(`url === '/mcp'`, `response.writeHead(307, { location: '/mcp/' }).end(), true`),
    /307, a redirect to \/mcp\//,
  ],
  ['endpoint', 'a2a', when(`url === '/'`, `[200, '<h1>Welcome</h1>']`), /Welcome/],
  ['endpoint', 'http', `serve({ protocol: 'mcp', port: 8080 })`, /POST \/invocations got 404/],
  ['endpoint', 'agui', `serve({ protocol: 'http', run: () => ({}) })`, /did not stream RUN_STARTED/],
  ['host-header', 'mcp', when(`!headers.host.startsWith('127.')`, `[421, 'Invalid Host']`), /421: Invalid Host/],
  ['content-headers', 'http', when(`body && !headers['content-type']`, `[415, '']`), /415/],
  ['error-status', 'http', when(`body.trim() === '{'`, `[400, 'Bad JSON']`), /400: Bad JSON/],
  ['payload-size', 'a2a', when('body.length > 102400', `[413, 'Too large']`), /512 KB got 413/],

  ['ping', 'http', when(`url === '/ping'`, `[404, '']`), /404/],
  ['ping', 'a2a', ping(`{ status: 'ok' }`), /"status":"ok"/],
  ['ping', 'agui', ping(`'{"status":"Healthy"}'`), /text\/plain/],
  ['ping-case', 'a2a', ping(`{ status: 'healthy' }`), /is "healthy"/],
  ['mcp-health', 'mcp', when(`url === '/ping'`, `[502, '']`), /502/],
  ['mcp-health', 'mcp', when(`(url === '/ping' || method === 'ping')`, `[404, '']`), /JSON-RPC ping got 404/],
  ['mcp-ping', 'mcp', ping(`'ok'`), /200: ok/],
  ['ping-timestamp', 'http', ping(`{ status: 'Healthy', time_of_last_update: Date.now() }`), /is \d{13}/],
  ['ping-timestamp', 'mcp', ping(`{ status: 'Healthy', time_of_last_update: '2027-01-01' }`), /is "2027/],
  ['ping-idle', 'http', ping(`{ status: 'Healthy', time_of_last_update: Math.floor(Date.now() / 1000) }`), /went from/],
  ['ping-busy', 'http', ping(`{ status: 'HealthyBusy' }`), /no time_of_last_update/],
  ['ping-logs', 'http', when('true', `console.log('GET', url)`), /GET \/ping/],

  ['mcp-version', 'mcp', `serve({ versions: ['2024-11-05'] })`, /offers only the version "2024-11-05"/],
  ['mcp-version', 'mcp', `serve({ versions: ['2026-07-28'] })`, /offers only the version "2026-07-28"/],
  ['mcp-every-version', 'mcp', `serve({ versions: ['2025-06-18', '2025-03-26'] })`, /speak 2025-11-25\./],
  ['mcp-tools', 'mcp', 'serve({ tools: [] })', /is empty/],
  [
    'mcp-tools',
    'mcp',
    `serve({ tools: [TOOL, TOOL, { ...TOOL, name: '' }] })`,
    /Two tools are named "shout".*no name/s,
  ],
  ['mcp-tools', 'mcp', tool(`inputSchema: { type: 'string' }`), /tools.0.inputSchema.type: .*expected "object"/],
  ['mcp-sync', 'mcp', 'serve({ capabilities: {} })', /does not declare the tools capability/],
  ['mcp-tools', 'mcp', `serve({ list: () => ({ tools: [TOOL], nextCursor: 'more' }) })`, /never ends/],
  ['mcp-sync', 'mcp', tool(`outputSchema: { description: 'Anything.' }`), /tools.0.outputSchema.type/],
  [
    'mcp-sync',
    'mcp',
    declaring('resources', 'resources/list', '{ resources: [] }'),
    /^resources.templates.list failed: Method not found/,
  ],
  [
    'mcp-sync',
    'mcp',
    declaring('prompts', 'prompts/list', '{ prompts: {} }'),
    /^prompts.list failed: prompts: .*expected array/,
  ],
  [
    'mcp-sync',
    'mcp',
    when(`method === 'notifications/initialized'`, `[202, '', 'text/event-stream']`),
    /^notifications.initialized failed: .*text.event-stream/,
  ],
  ['mcp-sync', 'mcp', when(`method === 'notifications/initialized'`, `[400, 'Who?']`), /initialized failed: .*Who/],
  [
    'mcp-overlap',
    'mcp',
    `let open = 0; serve({ intercept: ({ body, response }) => body.startsWith('[') ? (open++, response.on('close', () => open--), true) : open > 0 && [500, 'In use'] })`,
    /another request was open, .* failed: .*500/,
  ],
  [
    'mcp-stateless',
    'mcp',
    `let ready; serve({ intercept: ({ method }) => ((ready ||= method === 'initialize'), method === 'tools/list' && !ready && [400, 'Not initialized']) })`,
    /400: Not initialized/,
  ],
  [
    'mcp-session-id',
    'mcp',
    when(`method === 'tools/list' && headers['mcp-session-id']`, `[404, 'No such session']`),
    /No such session/,
  ],

  [
    'tool-schema',
    'mcp',
    input(`properties: { count: { type: 'int' } }`),
    /invalid inputSchema: #.properties.count.type/,
  ],
  [
    'tool-schema',
    'mcp',
    input(`$schema: 'http://json-schema.org/draft-07/schema#', properties: { at: { items: [{}] } }`),
    /at.items must be object/,
  ],
  ['tool-schema', 'mcp', output(`properties: { a: { $ref: '#/$defs/gone' } }`), /invalid outputSchema: can't resolve/],
  ['tool-schema', 'mcp', output(`properties: { a: { title: 1 } }`), /invalid outputSchema: #.properties.a.title/],
  ['tool-definition', 'mcp', input(`anyOf: [{ required: ['a'] }, { required: ['b'] }]`), /anyOf at the top level/],
  ['tool-definition', 'mcp', input(`properties: { 'ids[]': {} }`), /property named "ids\[\]"/],
  ['tool-definition', 'mcp', tool(`description: ''`), /empty description/],
  [
    'tool-schema-refs',
    'mcp',
    `const late = { ...TOOL, name: 'late', inputSchema: { type: 'object', properties: { a: { anyOf: [{ $ref: '#' }] } } } };
     serve({ list: (cursor) => (cursor ? { tools: [late] } : { tools: [TOOL], nextCursor: '2' }) })`,
    /"late" has \$ref or \$defs in its inputSchema/,
  ],
  [
    'tool-output-refs',
    'mcp',
    output(`properties: { a: { $ref: '#/$defs/a' } }, $defs: { a: {} }`),
    /in its outputSchema/,
  ],
  [
    'tool-array-items',
    'mcp',
    tool(`inputSchema: { type: 'object', properties: { ids: { anyOf: [{ type: ['array', 'null'] }] } } }`),
    /an array with no items/,
  ],
  ['tool-name-length', 'mcp', tool(`name: 'x'.repeat(55)`), /"shouter___x+", which has 65 characters/],
  ['tool-name-characters', 'mcp', tool(`name: 'text.shout'`), /has "\."/],
  ['tool-description', 'mcp', tool('description: undefined'), /has no description/],
  ['tool-description', 'mcp', tool(`name: 'shout_a_text', description: 'Shout a text.'`), /described only as/],
  [
    'tool-count',
    'mcp',
    `serve({ tools: Array.from({ length: 1001 }, (_, n) => ({ ...TOOL, name: 't' + n })) })`,
    /1001 tools/,
  ],

  ['a2a-card', 'a2a', when(`url.endsWith('card.json')`, `[404, '']`), /agent-card.json got 404/],
  ['a2a-card', 'a2a', card(`version: 1, skills: [{ name: 'Shout' }]`), /valid version.*valid skills\[0\]\.id/s],
  ['a2a-card', 'a2a', card('defaultInputModes: undefined'), /valid defaultInputModes/],
  ['a2a-card', 'a2a', card(`preferredTransport: 'GRPC'`), /URL for JSON-RPC/],
  ['a2a-card-url', 'a2a', card(`url: 'http://localhost:9000/'`), /card names "http:\/\/localhost:9000\/"/],
  ['a2a-card-url', 'a2a', card(`url: healthy().card.url + 'v1/message:stream'`), /card names ".*message:stream"/],
  ['a2a-card-url', 'a2a', card(`url: 'https://agent.hireable.invalid/'`), /card names ".*invalid\/"/],
  [
    'a2a-card',
    'a2a',
    card(`skills: [{ id: 'a', name: 'A', description: '' }]`),
    /^The card has no valid skills\[0\]\.tags\.$/,
  ],
  [
    'a2a-version-header',
    'a2a',
    when(`method && !headers['a2a-version']`, `[200, { jsonrpc: '2.0', id: 1, error: { code: -32009 } }]`),
    /-32009/,
  ],
];
