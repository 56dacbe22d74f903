// What a FastMCP server lets out by default: exceptions to its callers, folded lines to its log, and a call to PyPI.
import { beforeAll, expect, test } from 'vitest';
import { buildApp } from '../../lib/build/index.js';
import { loadProduct } from '../../lib/product/load.js';
import { officialMcpClient } from '../support/connections.js';
import { folder } from '../support/project.js';
import { type Served, servers } from '../support/served.js';

const serve = servers();
const KEY = 'ck_live_9fQ8e7Zd6c5Xb4aW3m2Vn1pU0rTs9tSu8vRw7xQy6zPa5bOc4dNe3fMg2hLi1jKk0lJm9nIo8pHq7r';
const dir = folder({
  'hireable.yaml': 'name: parcels\ndescription: Tracks.\nsource: { stdio: ./main.py }\nenv: { KEY: { secret: true } }',
  'requirements.txt': 'fastmcp==4.2.12',
  'main.py': `import os, fastmcp
assert fastmcp.settings.check_for_updates == "off"
mcp = fastmcp.FastMCP("parcels")
def fail(path):
    raise RuntimeError(f"401 for https://carrier.example/{path}/{os.environ['KEY']}/end")
@mcp.tool
def track(path: str): fail(path)
@mcp.resource("parcels://all")
def parcels(): fail("all")
mcp.run()`,
});
let app: string;
beforeAll(async () => {
  app = (await buildApp(loadProduct(dir))).dir;
});
const clientOf = (server: Served) => officialMcpClient(server.endpoint, '2025-11-25');

test('an exception that quotes a secret reaches its caller masked', async () => {
  const client = await clientOf(await serve(app, 'mcp', { KEY }));
  expect(await client.callTool({ name: 'track', arguments: { path: 'a' } })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining('example/a/[KEY]/end') }],
  });
  await expect(client.readResource({ uri: 'parcels://all' })).rejects.toThrow('example/all/[KEY]/end');
});

test('a secret is masked in the log wherever a line is folded', async () => {
  const server = await serve(app, 'mcp', { KEY });
  const client = await clientOf(server);
  const paths = [1, 12, 30, 34, 35, 36].map((length) => 'p'.repeat(length));
  for (const path of paths) await client.callTool({ name: 'track', arguments: { path } });

  await expect
    .poll(() => server.stderr().match(/RuntimeError: 401 for[^]*?\]\s*\/\s*e\s*n\s*d/g)?.length)
    .toBe(paths.length);
  const pieces = [...KEY.matchAll(/(?=(.{8}))/g)].map(([, piece]) => piece);
  expect(pieces.filter((piece) => server.stderr().includes(piece))).toEqual([]);
  expect(server.stderr()).not.toContain('gofastmcp.com');
});
