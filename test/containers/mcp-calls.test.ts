import { expect, test } from 'vitest';
import { sampleApp, servers } from '../support/served.js';

const server = await servers()(await sampleApp(), 'mcp');

test('2025 calls that share an id each get their own result, under that id', async () => {
  const texts = Array.from({ length: 20 }, (_, index) => `text ${index}.`);
  const call = (name: string, text?: string) =>
    server.post({ jsonrpc: '2.0', id: 'same', method: 'tools/call', params: { name, arguments: { text } } });

  expect(await Promise.all(texts.map((text) => call('echo', text)))).toMatchObject(
    texts.map((text) => ({ id: 'same', result: { content: [{ text: expect.stringContaining(text) }] } })),
  );
  expect(await call('other')).toMatchObject({ id: 'same', error: { code: -32602 } });
});
