// An MCP server with the SDK's defaults for a laptop: loopback only, and with sessions.
import { randomUUID } from 'node:crypto';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import * as z from 'zod';

const sessions = new Map();
const reply = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }], structuredContent: value });

function createServer() {
  const said = [];
  const server = new McpServer({ name: 'laptop', version: '1.0.0' });
  const tool = (name, run) =>
    server.registerTool(name, { description: `Does ${name}.`, inputSchema: { text: z.string() } }, run);
  tool('say', ({ text }, { requestInfo }) => {
    said.push(text);
    const { workloadaccesstoken: token, authorization } = requestInfo.headers;
    return reply({ said, token, authorization });
  });
  tool('confirm', async ({ text }) => {
    const requestedSchema = { type: 'object', properties: { yes: { type: 'boolean' } }, required: ['yes'] };
    return reply((await server.server.elicitInput({ message: `${text}?`, requestedSchema })).content);
  });
  tool('find', () => reply({}));
  tool('die', () => process.exit(3));
  tool('forget', () => sessions.clear() ?? reply({}));
  server.registerResource('said', 'said://all', {}, ({ href }) => ({ contents: [{ uri: href, text: said.join() }] }));
  return server;
}

createMcpExpressApp()
  .all('/mcp', async (request, response) => {
    if (request.body?.params?.uri === 'said://nothing') return response.type('text/event-stream').end();
    if (request.body?.params?.name === 'find') {
      const result = '{"content":[],"structuredContent":{"id":1234567890123456789}}';
      const json = `{"jsonrpc":"2.0","id":${request.body.id},"result":${result}}`;
      const type = request.body.params.arguments.text;
      return response.type(type).end(type === 'json' ? json : `data: ${json}\r\n\r\n`);
    }
    const id = request.headers['mcp-session-id'];
    if (id) return sessions.get(id)?.handleRequest(request, response, request.body) ?? response.sendStatus(404);
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (issued) => void sessions.set(issued, transport),
    });
    await createServer().connect(transport);
    return transport.handleRequest(request, response, request.body);
  })
  .listen(8000, '127.0.0.1');
