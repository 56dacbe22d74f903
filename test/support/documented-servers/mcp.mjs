import { serve } from '@hono/node-server';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import * as z from 'zod';

const handler = createMcpHandler(() => {
  const server = new McpServer({ name: 'shouter', version: '1.0.0' });
  const tool = { description: 'Turn a text into capitals.', inputSchema: z.object({ text: z.string() }) };
  server.registerTool('shout', tool, ({ text }) => ({ content: [{ type: 'text', text: text.toUpperCase() }] }));
  return server;
});

serve({ fetch: (request) => handler.fetch(request), port: 8000 });
