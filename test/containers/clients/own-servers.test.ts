import { request as httpRequest } from 'node:http';
import { pipeline } from 'node:stream';
import { beforeAll, describe, expect, it } from 'vitest';
import type { Question } from '../../../containers/shared/offering.js';
import { CONTRACTS, type Protocol } from '../../../containers/shared/protocols.js';
import { open } from '../../support/connections.js';
import { project } from '../../support/project.js';
import { listen } from '../../support/sdk-servers.js';
import { bundled, type Served, servers } from '../../support/served.js';

const serve = servers();
const app = await bundled(
  project({
    'hireable.yaml': 'name: own\ndescription: Ours.\nsource: { agent: ./agent.ts }\nprotocols: [mcp, a2a, http, agui]',
    'agent.ts': `import { defineAgent, skill, SkillError } from 'hireable/agent';
import * as z from 'zod';
const input = z.object({ text: z.string() });
export default defineAgent({ skills: {
  work: skill({ description: '', input, run({ text }, ctx) {
    if (!text) throw new SkillError('Say something');
    ctx.progress('Half', { done: 1, total: 2 });
    ctx.write('a');
    ctx.write('b');
    ctx.attach({ mediaType: 'image/png', base64: 'AAEC' });
    return { text };
  } }),
  recite: skill({ description: '', input, run({ text }, ctx) {
    ctx.write(text);
    ctx.attach({ mediaType: 'image/png', base64: 'AAEC' });
  } }),
  ask: skill({ description: '', input, durable: true,
    questions: { sure: z.boolean(), sizes: z.array(z.number()), who: z.object({ name: z.string() }) },
    run: async (_, { ask }) => ({ all: [await ask('sure', '?'), ...(await Promise.all([ask('sizes', '?'), ask('who', '?')]))] }) }),
  pay: skill({ description: '', input, questions: { sure: z.boolean() }, async run(_, { ask, progress }) {
    progress('Paying');
    await ask('sure', 'One?');
    await ask('sure', 'Two?');
    progress('Paid');
    return {};
  } }),
  hang: skill({ description: '', input, run: ({ text }, ctx) => new Promise(() => {
    ctx.progress('Waiting');
    ctx.signal.onabort = () => ctx.log('stopped ' + text);
  }) }),
} });`,
  }),
);

describe.each<[Protocol, string?]>([['mcp'], ['mcp', '2025-11-25'], ['a2a'], ['a2a', '0.3'], ['http'], ['agui']])(
  '%s %s',
  (protocol, version) => {
    let server: Served;
    beforeAll(async () => {
      server = await serve(app, protocol);
    });
    const connected = () => open({ protocol, version, url: server.endpoint });

    it('gives progress, partial output, the result and its files', async () => {
      const seen: unknown[] = [];
      const see = (event: unknown) => seen.push(event);
      const result = await (await connected()).call('work', 'hi', { onProgress: see, onText: see });
      expect(result).toMatchObject({
        output: { text: 'hi' },
        attachments: [{ mediaType: 'image/png', base64: 'AAEC' }],
      });
      expect(seen).toEqual([{ message: 'Half', done: 1, total: 2 }, 'a', 'b']);
    });

    it('gives what a skill wrote as its text, if it returned nothing', async () => {
      expect(await (await connected()).call('recite', 'verse')).toMatchObject({ text: 'verse', attachments: [{}] });
    });

    it("gives the skill's failure", async () => {
      await expect((await connected()).call('work', { text: '' })).rejects.toMatchObject({
        kind: 'skill',
        message: 'Say something',
      });
    });

    it('answers questions of any shape by their names', async () => {
      const answers: Record<string, unknown> = { sure: false, sizes: [1, 2], who: { name: 'x' } };
      const onQuestion = ({ name }: Question) => answers[name];
      expect((await (await connected()).call('ask', 'hi', { onQuestion })).output).toEqual({
        all: Object.values(answers),
      });
    });

    it('gives no progress again after an answer', async () => {
      const seen: string[] = [];
      const onProgress = ({ message }: { message: string }) => seen.push(message);
      await (await connected()).call('pay', 'hi', { onProgress, onQuestion: () => true });
      expect(seen).toEqual(['Paying', 'Paid']);
    });

    it('declines', async () => {
      await expect((await connected()).call('ask', 'hi', { onQuestion() {} })).rejects.toThrow('declined');
    });

    it('cancels', async () => {
      const abort = new AbortController();
      const call = (await connected()).call('hang', 'it', { signal: abort.signal, onProgress: () => abort.abort() });
      await expect(call).rejects.toThrow('aborted');
      await expect.poll(server.logs).toContainEqual(expect.objectContaining({ message: 'stopped it' }));
    });
  },
);

it.each([
  ['application/json', '{"answer":42}', { answer: 42 }],
  ['text/plain', 'Hello', 'Hello'],
  ['text/event-stream', 'data: a\n\ndata: b\n\n', 'a\nb'],
])("takes the %s of someone else's HTTP server as the output", async (type, body, output) => {
  const { url } = await listen((_, response) => response.setHeader('content-type', type).end(body));
  expect((await (await open({ protocol: 'http', url })).call(undefined, 'hi')).output).toEqual(output);
});

it.each(['a2a', 'http', 'agui'] as const)(
  'says that %s broke off when a crash leaves a blank instance',
  async (protocol) => {
    const [crashing, blank] = await Promise.all([serve(app, protocol), serve(app, protocol)]);
    let target = crashing;
    const platform = await listen((request, response) => {
      const { method, headers } = request;
      const forward = httpRequest(target.url + request.url, { method, headers }, (reply) =>
        pipeline(reply, response.writeHead(200, reply.headers), () => {}),
      );
      request.pipe(forward);
    });
    const agent = await open({ protocol, url: platform.url + CONTRACTS[protocol].path });
    const onProgress = () => {
      target = blank;
      void crashing.stop();
    };
    await expect(agent.call('hang', 'it', { onProgress })).rejects.toThrow('broke off before the result');
  },
);
