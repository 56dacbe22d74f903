import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import express from 'express';
import { skills } from './skills.mjs';

const handler = toNodeHandler(
  createMcpHandler(() => {
    const server = new McpServer({ name: 'summarizer', version: '1.0.0' });
    for (const [name, { description, input, output, run }] of skills) {
      server.registerTool(name, { description, inputSchema: input, outputSchema: output }, (args) => {
        const result = run(args);
        return { content: [{ type: 'text', text: JSON.stringify(result) }], structuredContent: result };
      });
    }
    return server;
  }),
);

express()
  .post('/mcp', express.json(), (request, response) => handler(request, response, request.body))
  .listen(8000);
