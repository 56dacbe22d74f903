// A Python MCP server, against the usual Dockerfile under buildah: `uv sync` with bytecode on. The base has no bytecode for
// the standard library, like the official one. Both sides have a full uv cache, so neither waits for a network.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, cpSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tsImport } from 'tsx/esm/api';
import { localPython, starterArguments } from '../dist/containers/shared/python.js';
import { QEMU_CPU } from '../test/system/support/qemu.mjs';
import { CLI, ENV, folder, interleaved, ROOT, timeCommand } from './support.mjs';

const ROUNDS = Number(process.env.ROUNDS ?? 3);
const FOR_ARM64 = ['--python', '3.13', '--python-platform', 'aarch64-manylinux_2_34'];
const SERVER = `import os
from mcp.server.mcpserver import MCPServer
mcp = MCPServer("bench")
@mcp.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b
mcp.run("streamable-http", host=os.getenv("HOST", "0.0.0.0"), port=int(os.getenv("PORT", 8000)), stateless_http=True, json_response=True)
`;

function project(base, node) {
  return folder({
    'hireable.yaml': `name: bench\ndescription: A benchmark.\nsource: { server: ./server.py }\nimage: { base: '${base}', node: '${node}' }`,
    'pyproject.toml': `[project]
name = "bench"
version = "1.0.0"
requires-python = ">=3.13"
dependencies = ["mcp==2.4.1", "boto3", "numpy"]`,
    'server.py': SERVER,
    Dockerfile: `FROM ${base}
      ENV QEMU_CPU=${QEMU_CPU}
      WORKDIR /app
      COPY pyproject.toml uv.lock ./
      RUN /uv/bin/uv sync --frozen --no-dev --compile-bytecode --link-mode copy --offline --cache-dir /uv-cache
      COPY server.py ./
      USER 1000
      CMD ["/app/.venv/bin/python", "server.py"]`,
  });
}

async function call(url) {
  const params = { name: 'add', arguments: { a: 1, b: 2 } };
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }),
  });
  const reply = await response.text();
  if (!reply.includes('"result":3')) throw new Error(reply);
}

/** Calls until the server that `child` runs takes the connection. */
function firstCall(url, child) {
  const isEarly = (error) => error.cause && child.exitCode === null;
  return call(url).catch((error) =>
    isEarly(error) ? sleep(10).then(() => firstCall(url, child)) : Promise.reject(error),
  );
}

/** Milliseconds from the start of a command on this machine to the result of its first call. */
async function firstNativeReply([command, ...args], env) {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  const started = performance.now();
  const variables = { ...ENV, ...env, HOST: '127.0.0.1', PORT: port, PYTHONDONTWRITEBYTECODE: '1' };
  const child = spawn(command, args, { env: variables, stdio: 'ignore' });
  const closed = once(child, 'close');
  const ms = await firstCall(`http://127.0.0.1:${port}/mcp`, child)
    .then(() => performance.now() - started)
    .finally(() => child.kill());
  await closed;
  return ms;
}

export default async function () {
  process.env.TMPDIR = ENV.TMPDIR;
  const support = (name) => tsImport(`../test/system/support/${name}.ts`, import.meta.url);
  const [{ startRegistry }, { skopeoCopy, testBase }] = [await support('registry'), await support('tools')];
  const { launchContainer, unpackImage } = await support('container');
  async function withRegistry(work) {
    const registry = await startRegistry();
    return work(registry.host).finally(() => registry.stop());
  }

  /** Milliseconds from the start of a container to the result of its first call. */
  async function firstReply(image) {
    const started = performance.now();
    // Otherwise the first round would write the bytecode for the next, which a user who is not root cannot.
    const env = { PYTHONDONTWRITEBYTECODE: '1' };
    const container = await launchContainer(image, { protocol: 'mcp', env });
    await firstCall(container.url, container.child);
    const ms = performance.now() - started;
    await container.stop();
    return ms;
  }

  return withRegistry(async (upstream) => {
    const [base, node] = [`${upstream}/python:latest`, `${upstream}/node:latest`];
    await skopeoCopy(await testBase('python3'), base);
    await skopeoCopy(await testBase(), node);
    const [dir, UV_CACHE_DIR, uvForArm64] = [project(base, node), folder(), folder()];
    const online = { ...process.env, UV_CACHE_DIR, UV_PROJECT_ENVIRONMENT: folder(), HIREABLE_CACHE: folder() };
    const run = (command, args, env = online) => execFileSync(command, args, { cwd: dir, env, encoding: 'utf8' });
    const [, version] = run('uv', ['--version']).split(/\s/);
    run('uv', ['pip', 'install', '--quiet', ...FOR_ARM64, '--target', uvForArm64, `uv==${version}`]);
    run('uv', ['sync', '--quiet', ...FOR_ARM64]);
    run(process.execPath, [CLI, 'image']);

    const cached = (HIREABLE_CACHE) => ({ HIREABLE_CACHE, UV_CACHE_DIR, UV_OFFLINE: '1' });
    const ours = (to, cache) => timeCommand([process.execPath, CLI, 'image', dir, '--to', to], { env: cached(cache) });
    function buildah(to, store) {
      const command = `buildah --storage-driver overlay --root ${store}/root --runroot ${store}/run`;
      const volumes = `-v ${uvForArm64}:/uv:ro -v ${UV_CACHE_DIR}:/uv-cache`;
      const script = `${command} build --quiet --layers --isolation chroot --platform linux/arm64 --tls-verify=false ${volumes} -t image ${dir}
        ${command} push --quiet --tls-verify=false image ${to}`;
      return timeCommand([join(ROOT, 'bench/emulated.sh'), 'sh', '-ec', script]);
    }
    let cache, store;
    const cold = await interleaved(ROUNDS, {
      ours: () => withRegistry((host) => ours(`${host}/ours`, (cache = folder()))),
      theirs: () => withRegistry((host) => buildah(`${host}/theirs`, (store = folder()))),
    });

    const [ourName, theirName] = [`${upstream}/ours:latest`, `${upstream}/theirs:latest`];
    await Promise.all([ours(ourName, cache), buildah(theirName, store)]);
    const images = await Promise.all([ourName, theirName].map(unpackImage));
    // On Node 20, a process's first fetch never settles if the connection closes at once, as a container's relay may.
    await (await fetch(`http://${upstream}/v2/`)).text();
    const reply = await interleaved(ROUNDS + 2, {
      ours: () => firstReply(images[0]),
      theirs: () => firstReply(images[1]),
    });

    // The same files are also run natively: with all bytecode, and with that of the packages alone.
    const [venv, bare, out] = [folder(), folder(), folder()];
    run('uv', ['sync', '--quiet', '--python', '3.13', '--compile-bytecode'], {
      ...online,
      UV_PROJECT_ENVIRONMENT: venv,
    });
    const python = join(venv, 'bin/python');
    const library = run(python, ['-c', 'import os; print(os.path.dirname(os.__file__), end="")']);
    cpSync(library, join(bare, 'lib/python3.13'), { recursive: true, filter: (path) => !path.endsWith('__pycache__') });
    run(process.execPath, [CLI, 'build', '--out', out], { ...ENV, ...cached(cache) });
    const app = join(out, 'app');
    const starter = [localPython(app, ENV).command, ...starterArguments(app)];
    const native = await interleaved(3 * ROUNDS, {
      ours: () => firstNativeReply([...starter, process.execPath, app]),
      theirs: () => firstNativeReply([python, join(dir, 'server.py')], { PYTHONHOME: bare }),
    });

    appendFileSync(join(dir, 'server.py'), '# An edit.\n');
    const edited = run(process.execPath, [CLI, 'image', '--to', ourName, '--json'], { ...ENV, ...cached(cache) });
    return [
      { name: 'Cold build and push', unit: 'ms', ...cold, against: 'buildah, `RUN uv sync` for arm64', sooner: 10 },
      { name: 'First reply, under qemu', unit: 'ms', ...reply, against: "buildah's image", sooner: 2 },
      { name: 'First reply, natively', unit: 'ms', ...native, against: 'no bytecode for the library', sooner: 2 },
      { name: 'Uploaded by a one-line edit', unit: 'kB', ours: JSON.parse(edited).written / 1000 },
    ];
  });
}
