// An ordinary server on the official SDK. It knows nothing of hireable, and ships with its files and packages.
import { readFileSync } from 'node:fs';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import express from 'express';
import * as z from 'zod';

const units: Record<string, { measures: string; size: number }> = JSON.parse(
  readFileSync(new URL('./units.json', import.meta.url), 'utf8'),
);
const unit = z.enum(Object.keys(units));

function createServer() {
  const server = new McpServer({ name: 'unit-converter', version: '1.0.0' });
  server.registerTool(
    'convert',
    {
      description: 'Convert a length or a mass to another unit, to six significant digits.',
      inputSchema: z.object({ value: z.number(), from: unit, to: unit }),
      outputSchema: z.object({ value: z.number() }),
    },
    ({ value, from, to }) => {
      if (units[from].measures !== units[to].measures) throw new Error(`A ${from} cannot be given in ${to}s.`);
      const result = { value: Number(((value * units[from].size) / units[to].size).toPrecision(6)) };
      return { structuredContent: result, content: [{ type: 'text', text: JSON.stringify(result) }] };
    },
  );
  return server;
}

const app = express();
app.get('/ping', (_request, response) => response.json({ status: 'Healthy' }));
// The next request may reach another microVM, so each gets a server of its own and there are no sessions.
app.all('/mcp', toNodeHandler(createMcpHandler(createServer)));
app.listen(8000, '0.0.0.0');
