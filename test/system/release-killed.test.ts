import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { loadProduct } from '../../lib/product/load.js';
import { CLI, folder, hireable, project, SUMMARIZER } from '../support/project.js';
import { LISTING } from '../support/seller.js';
import { startMarketplace, tinyImage } from './support/marketplace.js';
import { run } from './support/tools.js';

/** A product file takes only an https guide, so the command is given a certificate of ours to trust. */
async function hostGuideOverTls() {
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => join(folder(), name));
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=guide -addext subjectAltName=IP:127.0.0.1'.split(' ');
  await run('openssl', [...request, '-keyout', key, '-out', cert]);
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) =>
    response.end('Guide'),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { guideUrl: `https://127.0.0.1:${(server.address() as any).port}/guide.html`, cert };
}

async function seller(protocols: string[]) {
  const market = await startMarketplace();
  onTestFinished(market.stop);
  const { guideUrl, cert } = await hostGuideOverTls();
  const file = {
    name: 'summarizer',
    description: 'Cuts a text short.',
    version: '1.0.0',
    source: { agent: 'agent.ts' },
  };
  const dir = project({
    'hireable.yaml': stringify({
      ...file,
      protocols,
      image: { base: await tinyImage() },
      listing: { ...LISTING, guideUrl },
    }),
    'agent.ts': readFileSync(join(SUMMARIZER, 'agent.ts')),
  });
  return { market, dir, env: { ...process.env, ...market.env, NODE_EXTRA_CA_CERTS: cert } };
}

test('release, killed after each step and run again, ends with one product and one version for each protocol', async () => {
  const { market, dir, env } = await seller(['mcp', 'a2a']);
  const { catalog, ecr } = market;
  const done = async () => [
    ...catalog.sets.flatMap(({ ChangeSetName, Status }) => {
      const label = ChangeSetName.split(': ')[1];
      return Status === 'SUCCEEDED' ? [`asked to ${label}`, `did ${label}`] : `asked to ${label}`;
    }),
    ...(loadProduct(dir).listing.productId ? ['recorded the id'] : []),
    ...(ecr.traffic.uploaded > 0 ? ['began to upload'] : []),
    ...(await market.tags()).map((tag) => `pushed ${tag}`),
  ];

  // Whenever the command calls Marketplace and something new has happened, it dies before it hears back.
  const killedAfter: string[] = [];
  let child: ChildProcess;
  async function killAfterNews() {
    const news = (await done()).filter((step) => !killedAfter.includes(step));
    if (news.length > 0 && child.kill('SIGKILL')) killedAfter.push(...news);
    return true;
  }
  catalog.beforeReply = killAfterNews;
  market.allows = killAfterNews;

  let runs = 0;
  let ending: { code: number | null; stdout: string; stderr: string };
  do {
    runs++;
    child = spawn(process.execPath, [CLI, 'release', '--create', '--yes', '--json'], { cwd: dir, env });
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout!), text(child.stderr!), once(child, 'exit')]);
    ending = { code, stdout, stderr };
  } while (ending.code === null);

  expect(ending).toMatchObject({ code: 0 });
  expect(killedAfter).toEqual([
    'asked to create the listing',
    'did create the listing',
    'recorded the id',
    'began to upload',
    'pushed 1.0.0-mcp',
    'pushed 1.0.0-a2a',
    'asked to add version 1.0.0-mcp',
    'did add version 1.0.0-mcp',
    'asked to add version 1.0.0-a2a',
    'did add version 1.0.0-a2a',
  ]);
  expect(runs).toBe(killedAfter.length + 1);
  expect(catalog.sets.map(({ Status }) => Status)).toEqual(['SUCCEEDED', 'SUCCEEDED', 'SUCCEEDED']);
  expect([catalog.products().length, catalog.offers().length]).toEqual([1, 1]);
  const { images, plan } = JSON.parse(ending.stdout);
  expect(plan.steps).toEqual([]);
  expect(readFileSync(join(dir, 'hireable.out/release/guide.md'), 'utf8')).toContain(images.a2a);
});

test('release changes nothing on a dry run or a no, and goes ahead on a yes', async () => {
  const { market, dir, env } = await seller(['mcp']);
  const dry = await hireable(['release', '--create', '--dry-run'], { cwd: dir, env });
  expect(dry).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('3. Add the version 1.0.0-mcp (cannot be undone)'),
  });

  async function onTerminal(answer: string) {
    const command = `"${process.execPath}" "${CLI}" release --create`;
    const terminal = spawn('script', ['--quiet', '--return', '--command', command, '/dev/null'], { cwd: dir, env });
    let screen = '';
    terminal.stdout.on('data', (chunk) => {
      if (!screen.includes('Go ahead?') && (screen + chunk).includes('Go ahead?')) terminal.stdin.write(answer);
      screen += chunk;
    });
    const [code] = await once(terminal, 'close');
    return { code, screen };
  }
  expect(await onTerminal('\r')).toEqual({ code: 1, screen: expect.stringContaining('Nothing was changed.') });
  expect(market.catalog.sets).toEqual([]);
  expect(await onTerminal('y\r')).toEqual({
    code: 0,
    screen: expect.stringContaining('Next: `hireable release --public`'),
  });
});
