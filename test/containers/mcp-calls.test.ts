import { expect, test } from 'vitest';
import { sampleApp, servers } from '../support/served.js';

const server = await servers()(await sampleApp(), 'mcp');

function call(version: string, name: string, text?: string, { headers = {}, capabilities = {} } = {}) {
  const _meta = version.startsWith('2026') && {
    'io.modelcontextprotocol/protocolVersion': version,
    'io.modelcontextprotocol/clientCapabilities': capabilities,
  };
  const params = { name, arguments: { text }, ...(_meta && { _meta }) };
  return server.send(
    { jsonrpc: '2.0', id: 'same', method: 'tools/call', params },
    { 'mcp-protocol-version': version, 'mcp-method': 'tools/call', 'mcp-name': name, ...headers },
  );
}

test.each(['2025-11-25', '2026-07-28'])('calls of %s that share an id each get their own result', async (version) => {
  const texts = Array.from({ length: 20 }, (_, index) => `text ${index}.`);

  expect(await Promise.all(texts.map(async (text) => (await call(version, 'echo', text)).json()))).toMatchObject(
    texts.map((text) => ({ id: 'same', result: { content: [{ text: expect.stringContaining(text) }] } })),
  );
  expect(await (await call(version, 'other')).json()).toMatchObject({ id: 'same', error: { code: -32602 } });
});

test("a call of 2026 is refused for its own headers and capabilities, whatever another's were", async () => {
  const asked = await call('2026-07-28', 'order', 'tea', { capabilities: { elicitation: { form: {} } } });
  const refused = await Promise.all([
    call('2026-07-28', 'order', 'tea'),
    call('2026-07-28', 'echo', 'tea', { headers: { 'mcp-name': 'order' } }),
    call('2026-07-28', 'echo', 'tea', { headers: { 'mcp-method': 'tools/list' } }),
    call('2026-07-28', 'echo', 'tea', { capabilities: 'none' }),
  ]);

  expect(await asked.json()).toMatchObject({ result: { resultType: 'input_required' } });
  expect(refused.map(({ status }) => status)).toEqual([400, 400, 400, 400]);
});
