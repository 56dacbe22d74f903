import { chmodSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import timers from 'undici/lib/util/timers.js';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { baseCredentials } from '../../lib/constructs/image/base-credentials.js';
import { findCredentials } from '../../lib/oci/credentials.js';
import { digestOf } from '../../lib/oci/digest.js';
import { type Image, MEDIA_TYPES } from '../../lib/oci/image.js';
import { readImage, writeImage } from '../../lib/oci/location.js';
import { listen } from '../support/listen.js';
import { folder, hireable, SUMMARIZER } from '../support/project.js';
import { tinyImage } from '../support/tiny-images.js';

const [arm, amd] = [await tinyImage(), await tinyImage({ architecture: 'amd64' })];
const BASIC = `Basic ${btoa('seller:pass:word')}`;

beforeEach(() => void vi.stubEnv('DOCKER_CONFIG', folder()));
afterEach(() => void vi.unstubAllEnvs());

const dockerConfig = (config: object) => vi.stubEnv('DOCKER_CONFIG', folder({ 'config.json': JSON.stringify(config) }));

/** Serves `agent:arm`, and the index `agent:both`. `intercept` comes first, and answers by returning something. */
async function registry(intercept: (request: IncomingMessage, response: ServerResponse) => unknown = () => {}) {
  const entry = ({ digest, manifest, mediaType }: Image, os: string, architecture: string) => ({
    digest,
    mediaType,
    size: manifest.length,
    platform: { os, architecture },
  });
  const manifests = [entry(amd, 'unknown', 'unknown'), entry(amd, 'linux', 'amd64'), entry(arm, 'linux', 'arm64')];
  const content = new Map<string, Uint8Array>([
    ['arm', arm.manifest],
    ['both', Buffer.from(JSON.stringify({ mediaType: MEDIA_TYPES.ociIndex, manifests }))],
  ]);
  for (const image of [arm, amd]) {
    content.set(image.digest, image.manifest);
    for (const blob of [image.configBlob, ...image.layers]) content.set(blob.digest, await buffer(blob.open()));
  }
  const server = await listen(async (request, response) => {
    if (await intercept(request, response)) return;
    const body = content.get(request.url?.split('/').at(-1) ?? '');
    response
      .writeHead(body ? 200 : 404)
      .end(body ?? '{"errors":[{"code":"MANIFEST_UNKNOWN","message":"no such tag"}]}');
  });
  onTestFinished(server.stop);
  return { ...server, content };
}

const challenge = (response: ServerResponse, value: string) =>
  response.writeHead(401, { 'www-authenticate': value }).end();
const needsPassword = (request: IncomingMessage, response: ServerResponse) =>
  request.headers.authorization !== BASIC && challenge(response, 'Basic realm="x"');

test('an index gives its arm64 image', async () => {
  const image = await readImage(`${(await registry()).host}/agent:both`);

  expect(image.digest).toBe(arm.digest);
  expect(image.index).toHaveLength(3);
});

test.each([
  ['no credentials', undefined, { method: 'GET', authorization: undefined, body: '' }],
  ['a password', { auth: btoa('seller:pass:word') }, { method: 'GET', authorization: BASIC }],
  [
    'an identity token',
    { identitytoken: 'refresh' },
    { method: 'POST', body: expect.stringContaining('refresh_token=refresh') },
  ],
])('a token challenge is answered once, with %s', async (_, stored, expected) => {
  const asked: any[] = [];
  const tokens = await registry(async (request, response) => {
    const { method, url, headers } = request;
    asked.push({ method, url, authorization: headers.authorization, body: await text(request) });
    return response.end('{"access_token":"granted"}');
  });
  const { host } = await registry(
    ({ headers }, response) =>
      headers.authorization !== 'Bearer granted' &&
      challenge(response, `Bearer realm="${tokens.url}/token",service="hub",scope="a,b"`),
  );
  dockerConfig({ auths: { [`https://${host}/v1/`]: stored } });

  expect((await readImage(`${host}/agent:both`)).digest).toBe(arm.digest);
  expect(asked).toMatchObject([expected]);
  expect(asked[0].url + asked[0].body).toContain('service=hub&scope=repository%3Aagent%3Apull');
});

test.each([
  ['the token service', 401, 401],
  ['the registry with 403', 200, 403],
  ['the registry with 400', 200, 400],
])('a stale login that is refused by %s still pulls a public image', async (_, tokenStatus, status) => {
  const { host } = await registry(({ url = '', headers: { authorization, host } }, response) => {
    if (url.startsWith('/token')) {
      const token = authorization ? 'stale' : 'anonymous';
      return response.writeHead(authorization ? tokenStatus : 200).end(JSON.stringify({ token }));
    }
    if (authorization === 'Bearer stale')
      return response.writeHead(status).end('{"errors":[{"code":"DENIED","message":"Your token has expired"}]}');
    return (!authorization || url.includes('private')) && challenge(response, `Bearer realm="http://${host}/token"`);
  });
  dockerConfig({ auths: { [host]: { auth: btoa('AWS:stale') } } });

  expect((await readImage(`${host}/agent:both`)).digest).toBe(arm.digest);
  await expect(readImage(`${host}/private:arm`)).rejects.toThrow(new RegExp(`with ${status}.*docker login`));
  await expect(writeImage(arm, `${host}/agent:new`)).rejects.toThrow(new RegExp(`Cannot push .* with ${status}`));
});

test("the image's function signs in to ECR Public, and pulls anonymously if it may not", async () => {
  const answers = [{ authorizationData: { authorizationToken: btoa('AWS:public') } }];
  const api = await registry(({ headers }, response) => {
    const isRight = headers.authorization?.includes('/us-east-1/ecr-public/') && answers.length > 0;
    return response.writeHead(isRight ? 200 : 400).end(JSON.stringify(answers.pop() ?? {}));
  });
  vi.stubEnv('AWS_ENDPOINT_URL', api.url).stubEnv('AWS_REGION', 'eu-west-1');
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const own = { host: 'own.invalid', credentials: { username: 'AWS', password: 'private' } };

  expect(await baseCredentials('other.invalid', own)).toBeUndefined();
  expect(await baseCredentials('public.ecr.aws', own)).toEqual({ username: 'AWS', password: 'public' });
  expect(await baseCredentials('public.ecr.aws', own)).toBeUndefined();
  expect(warn).toHaveBeenCalledOnce();
});

test("Docker's credential helper is asked for the host", async () => {
  const { host } = await registry(needsPassword);
  const script = `#!/bin/sh\n[ "$1 $(cat)" = "get ${host}" ] && echo '{"Username":"seller","Secret":"pass:word"}'`;
  const bin = folder({ 'docker-credential-vault': script });
  chmodSync(join(bin, 'docker-credential-vault'), 0o755);
  vi.stubEnv('PATH', `${bin}:${process.env.PATH}`);
  dockerConfig({ credsStore: 'missing', credHelpers: { [host]: 'vault' } });

  expect((await readImage(`${host}/agent:arm`)).digest).toBe(arm.digest);
});

test('for ECR a fresh password is taken over a stored one, which serves only without AWS credentials', async () => {
  const host = '111122223333.dkr.ecr.us-east-1.amazonaws.com';
  const answers = [
    { authorizationData: [{ authorizationToken: btoa('AWS:fresh'), proxyEndpoint: `https://${host}` }] },
  ];
  const api = await registry((_, response) =>
    response.writeHead(answers.length > 0 ? 200 : 400).end(JSON.stringify(answers.pop() ?? {})),
  );
  vi.stubEnv('AWS_ENDPOINT_URL_ECR', api.url);
  dockerConfig({ auths: { [host]: { auth: btoa('AWS:stored') } } });

  expect((await findCredentials(host))?.password).toBe('fresh');
  expect((await findCredentials(host))?.password).toBe('stored');
});

test('a refusal says how to log in, and a missing tag what the registry said', async () => {
  const [locked, open] = [await registry(needsPassword), await registry()];

  await expect(readImage(`${locked.host}/agent:arm`)).rejects.toThrow(`docker login ${locked.host}`);
  await expect(readImage(`${open.host}/agent:none`)).rejects.toThrow('404 (MANIFEST_UNKNOWN: no such tag)');
});

test('a storage host that a blob is redirected to sees no credentials', async () => {
  const seen: unknown[] = [];
  const storage = await registry(({ headers }) => void seen.push(headers.authorization));
  const { host } = await registry(
    (request, response) =>
      needsPassword(request, response) ||
      (request.url?.includes('/blobs/') && response.writeHead(307, { location: storage.url + request.url }).end()),
  );

  const image = await readImage(`${host}/agent:arm`, { credentials: { username: 'seller', password: 'pass:word' } });

  expect(digestOf(await buffer(image.layers[0].open()))).toBe(arm.layers[0].digest);
  expect(seen).toEqual([undefined, undefined]);
});

test('a redirect that never ends is given up', async () => {
  const { host } = await registry(({ url }, response) => response.writeHead(302, { location: url }).end());

  await expect(readImage(`${host}/agent:arm`)).rejects.toThrow('redirected more than 5 times');
});

test('content that does not match its digest is refused', async () => {
  const { host, content } = await registry();
  const { digest, size } = arm.layers[0];
  content.set(digest, Buffer.alloc(size));
  content.set(amd.digest, arm.manifest);
  content.set('odd', Buffer.from('{"manifests":[{"digest":"../../other","size":1}]}'));

  await expect(writeImage(await readImage(`${host}/agent:arm`), `oci:${folder()}`)).rejects.toThrow(
    `${digest} is damaged`,
  );
  await expect(readImage(`${host}/agent@${amd.digest}`)).rejects.toThrow('does not match');
  await expect(readImage(`${host}/agent:odd`)).rejects.toThrow('no SHA-256 digest');
});

test.each(['oci', 'docker-archive'])(
  'throttling and a cut download are tried again, on the way to %s',
  async (kind) => {
    const faults = new Map([
      ['arm', (response: ServerResponse) => response.writeHead(429).end()],
      [arm.layers[0].digest, (response: ServerResponse) => response.write('half', () => response.destroy()) || true],
    ]);
    const { host } = await registry(({ url }, response) => {
      const name = url?.split('/').at(-1) ?? '';
      return faults.get(name)?.(response) && faults.delete(name);
    });
    const copy = `${kind}:${folder()}/copy`;

    await writeImage(await readImage(`${host}/agent:arm`), copy);

    expect(faults.size).toBe(0);
    expect(digestOf(await buffer((await readImage(copy)).layers[0].open()))).toBe(arm.layers[0].digest);
  },
);

test('a push starts a cut upload again, and writes the manifest last', async () => {
  const calls: string[] = [];
  const layer = arm.layers[0].digest;
  const { host } = await registry(async (request, response) => {
    const { method, url = '' } = request;
    if (method === 'HEAD') return url.endsWith(layer) && response.writeHead(404).end();
    calls.push(`${method} ${decodeURIComponent(url)} ${(await buffer(request)).length}`);
    return calls.length === 2 ? response.destroy() : response.writeHead(202, { location: '/upload?state=a' }).end();
  });

  await writeImage(arm, `${host}/agent:new`);

  const upload = ['POST /v2/agent/blobs/uploads/ 0', `PATCH /upload?state=a ${arm.layers[0].size}`];
  const finish = [`PUT /upload?state=a&digest=${layer} 0`, `PUT /v2/agent/manifests/new ${arm.manifest.length}`];
  expect(calls).toEqual([...upload, ...upload, ...finish]);
});

test('a remote registry is reached through the proxy', async () => {
  const tunnels: unknown[] = [];
  const proxy = await registry();
  proxy.server.on('connect', ({ url }, socket) => {
    tunnels.push(url);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
  const env = { https_proxy: proxy.url, HTTPS_PROXY: proxy.url, no_proxy: '', NO_PROXY: '' };

  const { code, stderr } = await hireable(
    ['image', SUMMARIZER, '--base', 'registry.invalid/node', '--to', `oci:${folder()}`],
    { env },
  );

  expect(tunnels).toEqual(['registry.invalid:443']);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/proxy refused a tunnel to registry.invalid with 403/)]);
});

test('`image --to` asks about each blob once', async () => {
  const asked: string[] = [];
  const { host } = await registry(({ method, url = '' }, response) => {
    if (method === 'HEAD') asked.push(url.split('/').at(-1)!);
    return method !== 'GET' && response.end();
  });

  const { code } = await hireable(['image', SUMMARIZER, '--base', `${host}/agent:arm`, '--to', `${host}/mine:1`]);

  expect([code, asked]).toEqual([0, [...new Set(asked)]]);
  expect(asked).toContain(arm.layers[0].digest);
});

test('a proxy that never answers is given up on', async () => {
  const proxy = await registry();
  vi.stubEnv('https_proxy', proxy.url).stubEnv('no_proxy', '').stubEnv('NO_PROXY', '');
  proxy.server.on('connect', (_, socket) => {
    socket.on('error', () => {}).on('end', () => socket.end());
    // undici keeps a clock of its own. The first tick starts its timers.
    timers.tick(1000);
    timers.tick(130_000);
  });

  await expect(readImage('registry.invalid/node')).rejects.toThrow('proxy did not open a tunnel to registry.invalid');
});
