// Python sources, with real wheels from PyPI.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { localPython, PYTHON_PATHS, starterArguments } from '../../containers/shared/python.js';
import { buildApp } from '../../lib/build/index.js';
import { sbom } from '../../lib/marketplace/kit/sbom.js';
import { loadProduct } from '../../lib/product/load.js';
import { officialMcpClient } from '../support/connections.js';
import { startDev } from '../support/dev.js';
import { folder, hireable, ROOT } from '../support/project.js';
import { listen } from '../support/sdk-servers.js';
import { servers } from '../support/served.js';
import { startContainer, unpackImage } from './support/container.js';
import { QEMU_CPU } from './support/qemu.mjs';
import { run, testBase } from './support/tools.js';

const [PYTHON, NODE] = await Promise.all([testBase('python3'), testBase()]);
const IMAGES = `image: { base: '${PYTHON}', node: '${NODE}' }\n`;
const serve = servers();

/** A server of the HTTP contract that answers with what `code` defines as `answer()`. */
function server(code: string, files: Record<string, string> = {}, { host = '0.0.0.0', settings = IMAGES } = {}) {
  return folder({
    'hireable.yaml': `name: sums\ndescription: Sums.\nsource: { server: ./main.py }\nprotocols: [http]\n${settings}`,
    'main.py': `import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
${code}
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"status": "Healthy"} if self.path == "/ping" else answer()).encode())
    do_POST = do_GET
ThreadingHTTPServer(("${host}", 8080), Handler).serve_forever()
`,
    ...files,
  });
}

async function json(args: string[], env = {}) {
  const { code, stdout, stderr } = await hireable([...args, '--json'], { env });
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

const post = async (url: string) => (await fetch(url, { method: 'POST', body: '{}' })).json();

describe('an app with native packages', () => {
  const dir = server(
    `import os, platform, numpy, pydantic
from cryptography.hazmat.primitives import hashes
class Order(pydantic.BaseModel):
    count: int
def answer():
    digest = hashes.Hash(hashes.SHA256())
    digest.update(open("data/rates.txt", "rb").read())
    return {
        "machine": platform.machine(),
        "count": Order(count="7").count,
        "solved": numpy.linalg.solve([[2, 0], [0, 4]], [2, 8]).tolist(),
        "digest": digest.finalize().hex(),
        "bytecode": [os.stat(module.__cached__).st_mtime for module in (json, numpy)],
    }`,
    {
      'pyproject.toml': `[project]
name = "sums"
version = "2.1.0"
requires-python = ">=3.13"
dependencies = ["pydantic", "numpy", "cryptography"]
[dependency-groups]
dev = ["iniconfig"]
`,
      'data/rates.txt': '19',
      'notes.txt': 'Not for buyers.',
      'package.json': '{}',
      '.env': 'KEY=1',
    },
  );
  const to = `oci:${folder()}/image`;
  let built: any;
  beforeAll(async () => {
    await run('uv', ['lock', '--python', '3.13'], { cwd: dir });
    await run('sh', ['-c', 'git init -q && git add pyproject.toml uv.lock package.json'], { cwd: dir });
    built = await json(['image', dir, '--to', to]);
  });

  test('computes with them in the arm64 image, from bytecode that the image holds', async () => {
    const container = await startContainer(await unpackImage(to), { protocol: 'http' });
    onTestFinished(container.stop);
    expect(await post(container.url)).toEqual({
      machine: 'aarch64',
      count: 7,
      solved: [1, 2],
      digest: createHash('sha256').update('19').digest('hex'),
      // Python would have written a file that it could not use anew.
      bytecode: [0, 0],
    });
  });

  test('ships only what it needs, and bills its packages', async () => {
    expect(built.files).toEqual(['data/rates.txt', 'main.py']);
    const product = loadProduct(dir);
    const bill = JSON.stringify(sbom(product, await buildApp(product)));
    expect(bill).toMatch(/"version":"2\.1\.0".*"bom-ref":"node".*"pkg:pypi\/pydantic-core@[\d.]+","licenses"/);
    expect(bill).not.toContain('iniconfig');
  });

  test('has the same digest from another folder and an empty cache', async () => {
    const other = join(folder(), 'some where');
    cpSync(dir, other, { recursive: true });
    const again = await json(['image', other, '--to', `oci:${folder()}/image`], { HIREABLE_CACHE: folder() });
    expect(again.digest).toBe(built.digest);
  });

  test('an edit changes only the app layer', async () => {
    appendFileSync(join(dir, 'main.py'), '# An edit.\n');
    const { layers, written } = await json(['image', dir, '--to', to]);
    const changed = layers.filter(({ digest }, index) => digest !== built.layers[index].digest);
    expect(changed).toMatchObject([{ name: 'app' }]);
    expect(written).toBeLessThan(changed[0].size + 10_000);
  });

  test('a uv.lock that is out of date is refused', async () => {
    const file = join(dir, 'pyproject.toml');
    writeFileSync(file, readFileSync(file, 'utf8').replace('"numpy", ', ''));
    expect((await hireable(['image', dir])).stderr).toContain('uv.lock does not match pyproject.toml');
  });
});

test('mcp-server-time goes from init to an arm64 image that lists the tools that it lists over stdio', async () => {
  const dir = folder({ 'requirements.txt': '\uFEFFmcp-server-time==2026.10.19\r\n' });
  const init = await hireable(['init', dir, '--yes', '--no-install', '--source', 'stdio:mcp-server-time']);
  expect(init.stderr).toContain('stdio:mcp-server-time starts and answers');
  expect(readFileSync(join(dir, 'package.json'), 'utf8')).not.toContain('mcp-server-time');
  // A child gets only the variables that are declared.
  appendFileSync(join(dir, 'hireable.yaml'), `${IMAGES}env: { QEMU_CPU: { value: ${QEMU_CPU} } }`);
  const to = `oci:${folder()}/image`;
  await json(['image', dir, '--to', to]);
  const container = await startContainer(await unpackImage(to), { protocol: 'mcp' });
  onTestFinished(container.stop);

  const env = { PYTHONPATH: join((await buildApp(loadProduct(dir))).dir, PYTHON_PATHS.packages), TZ: 'UTC' };
  const stdio = new StdioClientTransport({ command: 'python3.13', args: ['-Bm', 'mcp_server_time'], env });
  const [direct, inImage] = await Promise.all(
    [stdio, container.url].map(async (place) => {
      const { tools } = await (await officialMcpClient(place, '2025-11-25')).listTools();
      return tools.map(({ name, description, inputSchema }) => [name, description, inputSchema.required]);
    }),
  );
  expect(direct).toHaveLength(2);
  expect(inImage).toEqual(direct);
});

const manifest = (name: string, more = '') =>
  `[project]\nname = "${name}"\nversion = "3.0"\n${more}\n[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n`;

test("a workspace's member has its sibling, may print half a line, and keeps its 64-bit ids", async () => {
  const needs = 'dependencies = ["ids"]\nrequires-python = ">=3.13"';
  const root = folder({
    'pyproject.toml': '[tool.uv.workspace]\nmembers = ["packages/*"]',
    'packages/ids/pyproject.toml': manifest('ids'),
    'packages/ids/src/ids/__init__.py': 'LAST = 1234567890123456789',
    'packages/desk/pyproject.toml': `[project]\nname = "desk"\nversion = "1"\n${needs}\n[tool.uv]\nsources = { ids = { workspace = true } }`,
    'packages/desk/hireable.yaml': 'name: desk\ndescription: Ids.\nsource: { stdio: ./main.py }\nprotocols: [http]',
    'packages/desk/main.py': `import ids, json, sys
for line in sys.stdin:
    request = json.loads(line)
    print("working", end="", flush=True)
    result = {
        "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "desk", "version": "1"}},
        "tools/list": {"tools": [{"name": "last", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "Found"}], "structuredContent": {"id": ids.LAST}},
    }.get(request["method"])
    reply = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
    if "id" in request:
        sys.stdout.buffer.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}).encode() + b"\\n")`,
  });
  await run('uv', ['lock', '--project', root, '--python', 'python3.13']);
  const app = await serve((await buildApp(loadProduct(join(root, 'packages/desk')))).dir, 'http');

  expect(await app.post('{"input":{"after":5e18}}')).toEqual({ output: { id: '1234567890123456789' } });
  expect(await app.post('{"input":{"after":9007199254740993}}')).toMatchObject({ error: { code: 'invalid_input' } });
});

test('init finds the command of a package, which ships with its data and its workspace member', async () => {
  const dir = folder({
    'pyproject.toml': manifest(
      'tides',
      `description = "Add your description here"
dependencies = ["moon", "mcp-server-time==2026.10.19"]
requires-python = ">=3.13"
scripts = { tides = "tides:main" }
[tool.uv]
sources = { moon = { workspace = true } }
workspace = { members = ["moon"] }`,
    ),
    'src/tides/__init__.py': `import importlib.metadata, pkgutil, sys, moon
from mcp.server.mcpserver import MCPServer
def main():
    if sys.argv[1:] != ["stdio"]: sys.exit("Name a transport.")
    mcp = MCPServer(pkgutil.get_data("tides", "name" + moon.SUFFIX).decode() + importlib.metadata.version("tides"))
    mcp.tool("high")(lambda: "noon")
    mcp.run("stdio")`,
    'src/tides/name.txt': 'Tides',
    'moon/pyproject.toml': manifest('moon'),
    'moon/src/moon/__init__.py': 'SUFFIX = ".txt"',
  });
  const { stderr } = await hireable(['init', dir, '--yes', '--no-install']);
  expect(stderr).toContain('stdio:tides starts and answers');
  expect(loadProduct(dir)).toMatchObject({
    name: 'tides',
    description: 'The tides agent.',
    version: '3.0',
    source: { args: ['stdio'] },
  });
});

test('the FastMCP example passes verify', async () => {
  const { passed, findings } = await json(['verify', join(ROOT, 'examples/fastmcp-server')]);
  expect(findings).toEqual([]);
  expect(passed.filter(({ rule }) => rule === 'examples')).toHaveLength(3);
});

test.each([true, false])('a secret (optional: %s) is read before the code loads, and masked', async (optional) => {
  const settings = `env: { KEY: { description: A key, secret: true, optional: ${optional} } }`;
  const dir = server(
    'import os\nKEY = os.environ["KEY"]\nprint("key", KEY)\ndef answer(): return KEY',
    {},
    { settings },
  );
  const secrets = await listen((_, response) => void response.end('{"SecretString":"hunter2-hunter2"}'));
  const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY } = process.env;
  const KEY = 'arn:aws:secretsmanager:eu-west-1:123456789012:secret:key-AbCdEf';
  const env = { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_ENDPOINT_URL: secrets.url, KEY };
  const app = await serve((await buildApp(loadProduct(dir))).dir, 'http', env);
  expect(await app.post({})).toBe('hunter2-hunter2');
  await expect.poll(app.output).toContain('key ');
  expect(app.output()).not.toContain('hunter2');
});

describe('a server with no secret', () => {
  const settings = `${IMAGES}env:
  NEEDED: { description: Needed }
  OPTIONAL: { description: Optional, optional: true }
  KEY: { description: A key, secret: true, optional: true }
  STYLE: { description: A style, default: 'short "é"' }
  FIXED: { value: "1" }
  PYTHONPATH: { description: More modules, default: /more }`;
  const code = `import os, signal, sys
if os.getenv("OPTIONAL") == "fail": sys.exit(3)
if os.getenv("OPTIONAL") == "wait": print("waiting"); signal.pause()
def answer(): return [sys.argv, os.getcwd(), dict(os.environ), os.getppid()]
if os.getenv("SHOW"): sys.exit(print(json.dumps(answer()[:3])))`;
  const dir = server(code, {}, { settings });
  let [app, starter] = ['', ['']];
  beforeAll(async () => {
    app = (await buildApp(loadProduct(dir))).dir;
    starter = [localPython(app, {}).command, ...starterArguments(app)];
  });

  test('runs with no Node before it, here and in its image', async () => {
    expect((await (await serve(app, 'http', { NEEDED: 'a' })).post({}))[3]).toBe(process.pid);
    const to = `oci:${folder()}/image`;
    await json(['image', dir, '--to', to]);
    const image = await unpackImage(to);
    rmSync(join(image.root, 'usr/bin/node'));
    const container = await startContainer(image, { protocol: 'http', env: { NEEDED: 'a' } });
    onTestFinished(container.stop);
    expect((await post(container.url)).slice(0, 3)).toMatchObject([
      ['/app/source/main.py'],
      '/app/source',
      { STYLE: 'short "é"', FIXED: '1', PYTHONPATH: '/app/python-site:/more' },
    ]);
  });

  test.each([undefined, '', 'given'])('gets what Node would give it, where variables are %j', async (value) => {
    const names = ['OPTIONAL', 'STYLE', 'FIXED', 'PYTHONPATH', 'PYTHONSAFEPATH', 'DOCKER_CONTAINER'];
    const env = { ...Object.fromEntries(names.map((name) => [name, value])), NEEDED: 'a', KEY: '', SHOW: '1' };
    const direct = await run(starter[0], [...starter.slice(1), 'no-node'], localPython(app, env));
    expect(JSON.parse(direct)).toEqual(JSON.parse(await run(process.execPath, [app], { env })));
  });

  test('names a variable that it lacks', async () => {
    await expect(serve(app, 'http', { NEEDED: '' })).rejects.toThrow(
      'sums cannot start. Set NEEDED in its environment.',
    );
  });

  test.each([
    ['fail', 3],
    ['wait', 143],
  ])('as process 1, ends as the server does: %s', async (OPTIONAL, expected) => {
    const env = { PATH: process.env.PATH, NEEDED: 'a', OPTIONAL };
    const child = spawn('unshare', ['--map-root-user', '--pid', '--kill-child', ...starter], { env });
    onTestFinished(() => void child.kill('SIGKILL'));
    const first = () => Number(readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8'));
    child.stdout.once('data', () => process.kill(first(), 'SIGTERM'));
    expect((await once(child, 'exit'))[0]).toBe(expected);
  });
});

test('dev reloads when a module is saved', async () => {
  const dir = server('from words import answer', { 'words.py': 'def answer(): return "one"' });
  const dev = await startDev([dir]);
  onTestFinished(() => dev.stop());
  const ask = () => post(`${dev.url}/sums-http/invocations`);
  expect(await ask()).toBe('one');
  writeFileSync(join(dir, 'words.py'), 'def answer(): return "two"');
  await expect.poll(ask).toBe('two');
});

test('lock pins the packages that no uv.lock holds, and both images', async () => {
  const dir = server('', { 'requirements.txt': '# Was iniconfig==1.1.1\niniconfig==2.0.*' });
  expect((await json(['image', dir])).warnings.join()).toContain('No file fixes the version of iniconfig');
  expect(await json(['lock', dir])).toMatchObject({ python: ['iniconfig==2.0.0'], node: { name: NODE } });
  writeFileSync(join(dir, 'requirements.txt'), 'iniconfig');
  await json(['lock', dir, '--no-pin']);
  expect(await buildApp(loadProduct(dir))).toMatchObject({
    packages: expect.arrayContaining([expect.objectContaining({ name: 'iniconfig', version: '2.0.0' })]),
    warnings: [],
  });
});

test('requirements with hashes are installed', async () => {
  const cwd = server('', { 'requirements.in': 'iniconfig==2.0.0\nPyYAML' });
  await run(
    'uv',
    ['pip', 'compile', 'requirements.in', '--generate-hashes', '--python', 'python3.13', '-o', 'requirements.txt'],
    { cwd },
  );
  const { packages } = await buildApp(loadProduct(cwd));
  expect(packages.map(({ name }) => name)).toEqual(expect.arrayContaining(['iniconfig', 'pyyaml']));
});

test("a template loader's folder ships, and an ignored module with a warning", async () => {
  const code = 'import config, _version\nloader = lambda: jinja2.FileSystemLoader("prompts")';
  const dir = server(code, {
    '.gitignore': 'config.py\n_version.py',
    'config.py': 'KEY = "plain"',
    '_version.py': '',
    'prompts/a.j2': 'Hi',
  });
  expect(await json(['image', dir])).toMatchObject({
    files: ['_version.py', 'config.py', 'main.py', 'prompts/a.j2'],
    warnings: [expect.stringContaining('although Git ignores them: config.py.')],
  });
  const file = join(dir, 'hireable.yaml');
  writeFileSync(file, readFileSync(file, 'utf8').replace('image: {', 'image: { notSecret: [config.py],'));
  expect((await json(['image', dir])).warnings).toEqual([]);
});

test('a requirement on a branch gets a warning, even after lock, and one on a commit gets none', async () => {
  const cwd = folder({ 'pyproject.toml': manifest('moon'), 'src/moon/__init__.py': '' });
  const git = 'git init -qb main && git add . && git -c user.name=a -c user.email=a@b commit -qma';
  const commit = await run('sh', ['-c', `${git} && git rev-parse HEAD`], { cwd });
  const warningsAt = async (revision: string) => {
    const dir = server('', { 'requirements.txt': `moon @ git+file://${cwd}@${revision}` });
    await json(['lock', dir]);
    return (await buildApp(loadProduct(dir))).warnings;
  };
  expect(await warningsAt('main')).toEqual([expect.stringContaining('No file fixes the commit of moon')]);
  expect(await warningsAt(commit)).toEqual([]);
});

test('a server that signs in as it starts goes from init to build by the steps that init names', async () => {
  const dir = folder({
    'main.py': `import os, sys
key = os.getenv("VENDOR_KEY") or sys.exit("Set VENDOR_KEY.")
if key != "real-key": sys.exit("The vendor refused.")
if os.getenv("REQUESTS_CA_BUNDLE") != "/proxy.pem": sys.exit("The proxy's certificate is not trusted.")
from mcp.server.mcpserver import MCPServer
mcp = MCPServer("tides")
mcp.tool("high", description="High tide.")(lambda: "noon")
mcp.run()`,
    'requirements.txt': 'mcp-server-time==2026.10.19',
    '.env': 'VENDOR_KEY=real-key',
  });
  const { stdout } = await hireable(['init', dir, '--yes', '--no-install', '--source', 'stdio:./main.py']);
  expect(stdout).toMatch(/real values for VENDOR_KEY in \.env.*lock --env-file \.env && npx hireable build/s);
  appendFileSync(join(dir, 'hireable.yaml'), IMAGES);
  const { recorded } = await json(['lock', dir, '--env-file', join(dir, '.env')], { REQUESTS_CA_BUNDLE: '/proxy.pem' });
  expect(recorded.offering.skills).toMatchObject([{ name: 'high' }]);
  await json(['build', dir, '--out', folder()]);
});

test('a wheel in a folder that was built anew under the same version ships', async () => {
  const dir = server('', { 'requirements.txt': '--no-index\n--find-links wheels\ntides==1.0', 'wheels/.keep': '' });
  for (const code of ['HIGH = 1', 'HIGH = 2']) {
    const cwd = folder({
      'tides.py': code,
      'tides-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: tides\nVersion: 1.0\n',
      'tides-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
      'tides-1.0.dist-info/RECORD': '',
    });
    const wheel = join(dir, 'wheels/tides-1.0-py3-none-any.whl');
    await run('python3.13', ['-m', 'zipfile', '-c', wheel, 'tides.py', 'tides-1.0.dist-info'], { cwd });
    const app = await buildApp(loadProduct(dir));
    expect(readFileSync(join(app.dir, PYTHON_PATHS.packages, 'tides.py'), 'utf8')).toBe(code);
  }
});

test("an edit in the seller's .venv, which uv links to its cache, reaches no check and no image", async () => {
  const dir = server('import iniconfig\ndef answer(): return 1', {
    'pyproject.toml':
      '[project]\nname = "sums"\nversion = "1"\nrequires-python = ">=3.13"\ndependencies = ["iniconfig"]',
  });
  const [UV_CACHE_DIR, warm, cold] = [folder(), folder(), folder()];
  await run('uv', ['sync', '--python', '3.13', '--link-mode', 'hardlink', '--cache-dir', UV_CACHE_DIR], { cwd: dir });
  const before = await json(['image', dir], { UV_CACHE_DIR, HIREABLE_CACHE: warm });

  appendFileSync(
    join(dir, '.venv/lib/python3.13/site-packages/iniconfig/__init__.py'),
    'raise SystemExit("Debugging")',
  );

  for (const HIREABLE_CACHE of [warm, cold]) {
    const env = { UV_CACHE_DIR, HIREABLE_CACHE };
    await json(['build', dir, '--out', folder()], env);
    expect((await json(['image', dir], env)).layers[0].digest).toBe(before.layers[0].digest);
  }
});

test("a dependency's URL, which may hold a password, stays out of a package's metadata", async () => {
  const dir = server('', {
    'pyproject.toml': `[project]
name = "shop"
version = "1.0"
optional-dependencies = { more = ["moon[full] @ http://deploy:hunter2@127.0.0.1:9/moon-1.0-py3-none-any.whl"] }
[build-system]
requires = ["setuptools"]`,
  });
  const app = await buildApp(loadProduct(dir));
  const metadata = readFileSync(join(app.dir, PYTHON_PATHS.site, 'shop-1.0.dist-info/METADATA'), 'utf8');
  expect(metadata).toContain('Requires-Dist: moon[full] ; extra == "more"');
});

test.each([
  ['a server that binds loopback', () => server('', {}, { host: '127.0.0.1' }), 'build', /bind-address.*127\.0\.0\.1/s],
  [
    'a package with no arm64 wheel',
    () => server('', { 'requirements.txt': 'intel-cmplr-lib-rt' }),
    'lock',
    /intel-cmplr-lib-rt has no wheel for linux\/arm64.*Dockerfile/,
  ],
  [
    'a package for Windows',
    () => server('', { 'requirements.txt': 'pywin32==308' }),
    'lock',
    /pywin32 is not made for Linux/,
  ],
  [
    'a hash that no file has',
    () => server('', { 'requirements.txt': `iniconfig==2.0.0 \\\n  --hash=sha256:${'0'.repeat(64)}` }),
    'lock',
    /No file of iniconfig 2\.0\.0 has a hash/,
  ],
  [
    'a program that the default base lacks',
    () => server('import subprocess\nsubprocess.run(["git", "--version"])', {}, { settings: '' }),
    'build',
    /The app starts "git", which .*python:3\.13-slim-trixie lacks/,
  ],
  ['a base with no Node', () => server('', {}, { settings: `image: { base: '${PYTHON}' }` }), 'to', /set image\.node/],
  ['a base with no Python', () => server('', {}, { settings: `image: { base: '${NODE}' }` }), 'to', /no python3\.13/],
])('%s is an error that says so', async (_, project, how, message) => {
  const args = { build: ['build', '--out', folder()], lock: ['lock'], to: ['image', '--to', `oci:${folder()}/i`] };
  const { code, stderr } = await hireable([...args[how], project()]);
  expect(stderr).toMatch(message);
  expect(code).not.toBe(0);
});

test('without uv, the error says how to get it', async () => {
  const { stderr } = await hireable(['image', server('')], { env: { PATH: folder(), HIREABLE_CACHE: folder() } });
  expect(stderr).toContain('needs uv, which is not on PATH. Install it with `pip install uv`');
});
