// Build and push, from one loopback registry to another, against buildah with a conventional Dockerfile.
// buildah's `npm ci` is given a full npm cache, so neither side waits for a network.
import { execFileSync } from 'node:child_process';
import { appendFileSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tsImport } from 'tsx/esm/api';
import { CLI, ENV, folder, interleaved, ROOT, SUMMARIZER, timeCommand } from './support.mjs';

const SMALL = [
  '@modelcontextprotocol/server@2.6.0',
  '@modelcontextprotocol/node@2.1.2',
  'express@5',
  'zod@4',
  '@aws-sdk/client-s3@3.1200.0',
];
const LARGE = [...SMALL, 'aws-sdk@2', 'date-fns@4', 'lodash@4', 'rxjs@7', 'three@0.170', 'typescript@5'];
const NPM = dirname(dirname(realpathSync(execFileSync('which', ['npm'], { encoding: 'utf8' }).trim())));
const example = (path) => readFileSync(join(ROOT, 'examples', path), 'utf8');

/** One project that holds both an agent and an Express server, with its packages installed on the host. */
function project({ source, packages, install, base }) {
  const usesS3 = "import { S3Client } from '@aws-sdk/client-s3';\nglobalThis.s3 = new S3Client();\n";
  const dir = folder({
    'hireable.yaml': `name: bench\ndescription: A benchmark.\nsource: { ${source} }\nimage: { base: '${base}' }`,
    'package.json': '{ "name": "bench", "version": "1.0.0", "type": "module" }',
    'agent.ts': usesS3 + readFileSync(join(SUMMARIZER, 'agent.ts'), 'utf8'),
    'server.ts': usesS3 + example('express-server/server.ts'),
    'units.json': example('express-server/units.json'),
    '.dockerignore': 'node_modules',
    Dockerfile: `FROM ${base}
      WORKDIR /app
      COPY package.json package-lock.json ./
      RUN ${install}
      COPY server.ts units.json ./
      CMD ["node", "server.ts"]`,
  });
  const npmCache = folder();
  execFileSync(
    'npm',
    [
      'install',
      '--ignore-scripts',
      '--no-audit',
      '--omit-lockfile-registry-resolved=false',
      '--loglevel=error',
      '--cache',
      npmCache,
      ...packages,
    ],
    { cwd: dir },
  );
  return { dir, npmCache };
}

function ours({ dir }, cache, to) {
  return timeCommand([process.execPath, CLI, 'image', dir, '--to', to], { env: { HIREABLE_CACHE: cache } });
}

function buildah({ dir, npmCache }, store, to) {
  const command = `buildah --storage-driver overlay --root ${store}/root --runroot ${store}/run`;
  const volumes = `-v ${NPM}:/npm:ro -v ${npmCache}:/npm-cache -v ${dir}/node_modules:/installed:ro`;
  const script = `${command} build --quiet --layers --isolation chroot --platform linux/arm64 --tls-verify=false ${volumes} -t image ${dir}
    ${command} push --quiet --tls-verify=false image ${to}`;
  return timeCommand([join(ROOT, 'bench/emulated.sh'), 'sh', '-ec', script]);
}

export default async function () {
  process.env.TMPDIR = ENV.TMPDIR;
  const support = (name) => tsImport(`../test/system/support/${name}.ts`, import.meta.url);
  const [{ startRegistry }, { skopeoCopy, testBase }] = [await support('registry'), await support('tools')];
  async function withRegistry(work) {
    const registry = await startRegistry();
    return work(registry.host).finally(() => registry.stop());
  }

  return withRegistry(async (upstream) => {
    const base = `${upstream}/node:latest`;
    await skopeoCopy(await testBase(), base);

    const install = 'node /npm/bin/npm-cli.js ci --omit=dev --offline --no-audit --cache /npm-cache';
    const small = project({ source: 'agent: ./agent.ts', packages: SMALL, install, base });
    const cold = await interleaved(3, {
      ours: () => withRegistry((host) => ours(small, folder(), `${host}/ours`)),
      theirs: () => withRegistry((host) => buildah(small, folder(), `${host}/theirs`)),
    });

    // Only edits are timed here, so how buildah's cached layer came to be makes no difference.
    const large = project({
      source: 'server: ./server.ts',
      packages: LARGE,
      install: 'busybox cp -r /installed node_modules',
      base,
    });
    const [cache, store] = [folder(), folder()];
    const edit = () => appendFileSync(join(large.dir, 'server.ts'), `console.log(${performance.now()});\n`);
    const { warm, written } = await withRegistry(async (host) => {
      const builds = {
        ours: () => (edit(), ours(large, cache, `${host}/ours`)),
        theirs: () => (edit(), buildah(large, store, `${host}/theirs`)),
      };
      await interleaved(1, builds);
      const warm = await interleaved(7, builds);
      edit();
      const args = [CLI, 'image', large.dir, '--to', `${host}/ours`, '--json'];
      return { warm, ...JSON.parse(execFileSync(process.execPath, args, { env: { ...ENV, HIREABLE_CACHE: cache } })) };
    });

    const files = readdirSync(join(large.dir, 'node_modules'), { recursive: true, withFileTypes: true }).filter(
      (entry) => entry.isFile(),
    );
    const megabytes = Math.round(
      files.reduce((sum, { parentPath, name }) => sum + statSync(join(parentPath, name)).size, 0) / 1e6,
    );
    return [
      { name: 'Cold build and push', unit: 'ms', ...cold, against: 'buildah, `RUN npm ci` for arm64', sooner: 20 },
      {
        name: `One-line edit, ${megabytes} MB in ${files.length} files of dependencies`,
        unit: 'ms',
        ...warm,
        against: 'warm buildah',
        sooner: 1,
      },
      { name: 'Uploaded by that edit', unit: 'kB', ours: written / 1000 },
    ];
  });
}
