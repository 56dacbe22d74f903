// A stdio server on the official SDK that does all that a bridge finds hard. With `modern` it speaks only 2026-07-28.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { acceptedContent, inputRequired, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';

const text = (value) => ({
  content: [{ type: 'text', text: typeof value === 'string' ? value : JSON.stringify(value) }],
});
const requestedSchema = { type: 'object', properties: { word: { type: 'string' } }, required: ['word'] };
const events = [];
let release = () => {};

function build() {
  const server = new McpServer({ name: 'unruly', version: '1.0.0' });
  const tool = (name, run, shape = {}) =>
    server.registerTool(name, { description: name, inputSchema: z.object(shape) }, run);
  const point = z.object({ x: z.number() }).meta({ id: 'Point' });

  tool('echo', (input) => text(input.text), { text: z.string() });
  tool('measure', ({ from, to }) => text(to.x - from.x), { from: point, to: point });
  tool('about', () => text({ pid: process.pid, env: process.env, args: process.argv.slice(2), events }));
  // The grandchild holds the pipes open until the bridge closes its end.
  tool('crash', () => {
    spawn(process.execPath, ['-e', 'setInterval(() => process.stdout.write(" "), 50)'], {
      stdio: ['ignore', 1, 'ignore'],
    });
    process.exit(3);
  });
  tool('babble', () => {
    console.log('{"level":"info","id":1}');
    process.stdout.write('no line break');
    return text('said');
  });
  tool('hang', async (_, ctx) => {
    events.push('started');
    await once(ctx.mcpReq.signal, 'abort');
    events.push('stopped');
    return text('');
  });
  tool(
    'ask',
    ({ tag }, ctx) => {
      if (ctx.mcpReq.inputResponses) return text(`${tag}: ${acceptedContent(ctx.mcpReq.inputResponses, 'word')?.word}`);
      return inputRequired({ inputRequests: { word: inputRequired.elicit({ message: tag, requestedSchema }) } });
    },
    { tag: z.string() },
  );
  // It takes no notice of being cancelled, and asks while `release` is the only call in flight.
  tool('ask_late', async () => {
    events.push('waiting');
    const done = await new Promise((resolve) => (release = resolve));
    await server.server.elicitInput({ message: 'private', requestedSchema }).then(done, () => done('refused'));
    return text('');
  });
  tool('release', async () => text(await new Promise(release)));
  server.registerPrompt('greet', {}, () => ({
    messages: [{ role: 'user', content: { type: 'text', text: 'Hello' } }],
  }));
  server.registerResource('note', 'note://1', {}, ({ href: uri }) => ({ contents: [{ uri, text: 'Noted' }] }));
  return server;
}

console.log('Starting up');
setInterval(() => {}, 1000);
serveStdio(build, { legacy: process.argv.includes('modern') ? 'reject' : 'serve' });
