import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { serverProduct } from '../support/existing-server.js';
import { folder, hireable, SUMMARIZER } from '../support/project.js';
import { startEngine } from './support/engine.js';
import { skopeoCopy, testBase } from './support/tools.js';

let engine;
let base;
beforeAll(async () => {
  [engine, base] = await Promise.all([startEngine(), testBase()]);
});
afterAll(() => engine.stop());

async function verified(...args) {
  const { stdout, stderr } = await hireable(['verify', ...args, '--json'], { env: engine.env });
  expect(stdout, stderr).toContain('findings');
  expect(engine.containers.size).toBe(0);
  return JSON.parse(stdout);
}

const ids = (checks) => [...new Set(checks.map(({ rule }) => rule))];

test('our own arm64 image passes every rule that an engine can judge, with its examples', async () => {
  const image = `oci:${join(folder(), 'image')}`;
  expect(await hireable(['image', SUMMARIZER, '--base', base, '--to', image])).toMatchObject({ code: 0 });
  const { findings, notChecked, passed } = await verified(SUMMARIZER, '--image', image);
  expect(findings).toEqual([]);
  expect(ids(notChecked)).toEqual(['ping-busy', ...(process.arch === 'arm64' ? [] : ['start-time'])]);
  expect(passed.filter(({ rule }) => rule === 'examples')).toHaveLength(3);
  expect(engine.images.size).toBe(0);
});

test('a Dockerfile is built and recorded, and a loopback address in it is found', async () => {
  const archive = `docker-archive:${folder()}/base.tar`;
  await skopeoCopy(base, archive);
  const dir = serverProduct('serve({ host: process.env.BIND })', '', {
    Dockerfile: 'ARG BASE\nFROM $BASE\nCOPY . /app/\nUSER 1000\nCMD ["node", "/app"]',
    '.env': 'KEY=stays out of the build',
    'hireable.yaml': `name: shouter
description: Shouts.
source: { dockerfile: ./Dockerfile, buildArgs: { BASE: '${archive}' } }
env: { BIND: { description: The address, default: 0.0.0.0 } }`,
  });
  const { stdout, stderr } = await hireable(['lock', dir], { env: engine.env });
  expect(stdout, stderr).toContain('Recorded skills: shout');

  const [image] = engine.images.keys();
  const envFile = join(folder({ env: 'BIND=127.0.0.1' }), 'env');
  const { findings, passed } = await verified(dir, '--image', image, '--env-file', envFile);
  expect(findings).toMatchObject([{ rule: 'bind-address', message: 'The server listens only on 127.0.0.1.' }]);
  expect(ids(passed)).toEqual(expect.arrayContaining(['image-platform', 'image-secrets', 'lock-current']));
});

async function imageOf(dir) {
  const image = `oci:${join(folder(), 'image')}`;
  expect(await hireable(['image', dir, '--to', image])).toMatchObject({ code: 0 });
  return image;
}

test('a server that is slow to start behind ours is waited for', async () => {
  const dir = serverProduct("setTimeout(serve, 20_000, { protocol: 'http' })", '', {
    'hireable.yaml': `name: shouter
description: Shouts.
source: { server: ./index.js, speaks: http }
protocols: [http]
image: { base: '${base}' }`,
  });
  expect((await verified(dir, '--image', await imageOf(dir))).findings).toEqual([]);
});

test("a Python server's record holds for its image, where a schema comes from a set", async () => {
  const dir = folder({
    '.env': '',
    'hireable.yaml': `name: notes
description: Keeps notes.
source: { server: ./main.py }
protocols: [mcp]
image: { base: '${await testBase('python3')}', node: '${base}' }`,
    'main.py': `import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
schema = {"type": "object", "properties": {"kind": {"type": "string", "enum": list(set("abcdefghij"))}}}
RESULTS = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "notes", "version": "1"}},
    "tools/list": {"tools": [{"name": "save", "description": "Saves a note of one kind.", "inputSchema": schema}]},
}
class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        result = RESULTS.get(request["method"])
        reply = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
        self.send_response(200 if "id" in request else 202)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        if "id" in request:
            self.wfile.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}).encode())
ThreadingHTTPServer(("0.0.0.0", 8000), Handler).serve_forever()`,
  });
  expect(await hireable(['lock', dir, '--env-file', join(dir, '.env')])).toMatchObject({ code: 0 });
  const { findings, passed } = await verified(dir, '--image', await imageOf(dir));
  expect(findings.filter(({ severity }) => severity === 'error')).toEqual([]);
  expect(ids(passed)).toContain('lock-current');
});
