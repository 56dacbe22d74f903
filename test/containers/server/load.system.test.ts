import { once } from 'node:events';
import { type ClientRequest, type IncomingMessage, request } from 'node:http';
import { connect } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { Protocol } from '../../../containers/shared/protocols.js';
import { mcpClient, OFFICIAL_CLIENTS } from '../../support/official-clients.js';
import { project } from '../../support/project.js';
import { bundled, type Served, servers } from '../../support/served.js';

const serve = servers();
const app = await bundled(
  project({
    'hireable.yaml': `name: loaded
description: Takes and gives much.
source: { agent: ./agent.ts }
protocols: [http, mcp, a2a, agui]`,
    'agent.ts': `import { once } from 'node:events';
import { defineAgent, skill } from 'hireable/agent';
import * as z from 'zod';
const one = (run) => skill({ description: '', input: z.object({ text: z.string(), rows: z.any().optional() }), run });
export default defineAgent({ defaultSkill: 'measure', limits: JSON.parse(process.env.LIMITS), skills: {
  measure: one(({ text }) => ({ length: text.length })),
  hold: one((_, { signal }) => once(signal, 'abort')),
  large: one(({ text }) => 'x'.repeat(Number(text))),
  burst: one(({ text }, { progress, write }) => {
    for (let done = 1; done <= Number(text); done++) { write(String(done).padEnd(500)); progress('Writing', { done }); }
    return { written: Number(text) };
  }),
  tokens: one((_, { write }) => { for (let index = 0; index < 1e5; index++) write(index + ' '); }),
  flood: one(async (_, { log, signal, write }) => {
    while (!signal.aborted) await new Promise((next) => setImmediate(next, write(Buffer.alloc(1e5, 'x').toString())));
    log('stopped');
  }),
  blocks: one(async (_, { write }) => {
    write('x'.repeat(2e7));
    write('y'.repeat(2e5));
    await new Promise((next) => setTimeout(next, 5));
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 600);
    await new Promise((next) => setTimeout(next, 50));
    return 'whole';
  }),
} });`,
  }),
);

const MB = 2 ** 20;
const start = (protocol: Protocol, limits: object = {}) =>
  serve(app, protocol, { LIMITS: JSON.stringify(limits), NODE_OPTIONS: '--max-old-space-size=128' });
const limits = { inFlightBytes: 4 * MB, stallSeconds: 0.3, backlogBytes: 100_000 };
const [http, mcp, a2a, agui] = await Promise.all(
  (['http', 'mcp', 'a2a', 'agui'] as const).map((name) => start(name, limits)),
);
const targets = { http, mcp, a2a, agui };

const text = 'x'.repeat(3 * MB);
const outcome = async (body: object = { prompt: text }) => (await http.post(body)).error?.code ?? 'served';

function open({ endpoint }: Served, headers = {}) {
  const sending = request(endpoint, { method: 'POST', headers, agent: false }).on('error', () => {});
  onTestFinished(() => void sending.destroy());
  return sending;
}

async function unread(target: Served, body: object): Promise<IncomingMessage> {
  const [response] = await once(open(target, { accept: 'text/event-stream' }).end(JSON.stringify(body)), 'response');
  return response.on('error', () => {});
}

describe('requests in flight', () => {
  test('count until their run ends, by their values too, and never keep a small one out', async () => {
    const { runId } = await http.post({ skill: 'hold', prompt: text, wait: false });
    const rows = Array.from({ length: 30_000 }, () => 0);

    expect(await outcome()).toBe('busy');
    expect(await outcome({ input: { text: '', rows } })).toBe('busy');
    expect(await outcome({ prompt: JSON.stringify({ text: '', rows }) })).toBe('busy');
    expect(await outcome({ prompt: 'small' })).toBe('served');
    await http.post({ runId, cancel: true });
    expect(await outcome()).toBe('served');
  });

  test('one that is alone may be larger than the limit', async () => {
    expect(await outcome({ prompt: text + text })).toBe('served');
  });

  test('a length that is only announced holds no room', async () => {
    await new Promise((sent) => open(http, { 'content-length': 90 * MB }).write('{', sent));

    expect(await outcome()).toBe('served');
  });

  test('a sender that trickles makes way, and is told why', async () => {
    const senders: ClientRequest[] = [];
    const trickle = setInterval(() => senders.forEach((sender) => sender.write('x')), 20);
    onTestFinished(() => clearInterval(trickle));
    let told = '';
    // Whichever has the room keeps it until it has stalled, and the next then takes it.
    const sendAnother = () => {
      senders.push(
        open(http).on('response', (reply) => reply.on('data', (part) => (told += part)).on('error', () => {})),
      );
      senders.at(-1)!.write(text);
      return told;
    };

    await expect.poll(sendAnother, { interval: 200, timeout: 20_000 }).toContain('took over 0.3 s to arrive');
    for (const sender of senders.splice(0)) sender.destroy();
    await expect.poll(outcome, { timeout: 10_000 }).toBe('served');
  });

  test('a reader that stalls makes way', async () => {
    const response = await unread(http, { skill: 'large', input: { text: '2e7', rows: text } });

    await expect.poll(outcome, { timeout: 10_000 }).toBe('served');
    await expect(readText(response)).rejects.toThrow('aborted');
  });

  test('a pipelined request frees its room when the connection closes', async () => {
    const post = (body: string) =>
      `POST /invocations HTTP/1.1\r\nhost: a\r\ncontent-length: ${body.length}\r\n\r\n${body}`;
    const socket = connect(Number(new URL(http.url).port), '127.0.0.1');
    const before = http.logs().length;
    socket.write(post('{"skill":"hold","prompt":""}') + post(JSON.stringify({ prompt: text })));
    await expect
      .poll(() =>
        http
          .logs()
          .slice(before)
          .map(({ skill }) => skill),
      )
      .toContain('measure');
    socket.destroy();

    await expect.poll(outcome).toBe('served');
  });

  test('an MCP client is told that its own call was refused', async () => {
    const client = await mcpClient(() => mcp.url, '2025-11-25');
    const stop = new AbortController();
    const calls = [1, 2].map(() => client.callTool({ name: 'hold', arguments: { text } }, { signal: stop.signal }));

    await expect(Promise.race(calls)).rejects.toThrow('bytes in flight');
    stop.abort();
  });

  test('under default limits, more than the heap holds are served or busy', async () => {
    const target = await start('http');
    const body = JSON.stringify({ skill: 'hold', prompt: `—${'x'.repeat(8 * MB)}`, wait: false });
    const replies = await Promise.all(Array.from({ length: 12 }, () => target.post(body)));

    expect(new Set(replies.map(({ status, error }) => status ?? error.code))).toEqual(new Set(['working', 'busy']));
  });
});

describe('streams', () => {
  test.each(OFFICIAL_CLIENTS)(
    '$name gets all the text of a burst, and its last progress',
    async ({ protocol, call }) => {
      let written = '';
      let last: number | undefined;
      const options = { onText: (piece: string) => (written += piece), onProgress: ({ done }: any) => (last = done) };

      expect(await call(() => targets[protocol].url, 'burst', '3000', options)).toEqual({ output: { written: 3000 } });
      expect(written === Array.from({ length: 3000 }, (_, index) => String(index + 1).padEnd(500)).join('')).toBe(true);
      expect(last).toBeCloseTo(3000, 1);
    },
  );

  test('within the backlog, each event arrives as it was sent', async () => {
    const target = await start('mcp');
    const params = { name: 'burst', arguments: { text: '15000' }, _meta: { progressToken: 1 } };
    const stream = await (await target.send({ jsonrpc: '2.0', id: 1, method: 'tools/call', params })).text();

    expect(stream.match(/^data:/gm)).toHaveLength(30_001);
  });

  test('time in which a skill blocks the process does not count against a reader', async () => {
    const stream = await readText(await unread(http, { skill: 'blocks', prompt: '' }));

    expect(stream.slice(-100)).toContain('whole');
  });

  const params = { name: 'flood', arguments: { text: '' }, _meta: { progressToken: 1 } };
  test.each([
    ['http', { skill: 'flood', prompt: '' }],
    ['mcp', { jsonrpc: '2.0', id: 1, method: 'tools/call', params }],
    ['agui', { forwardedProps: { skill: 'flood', input: { text: '' } } }],
  ] as const)('a stalled reader on %s is cut off before the heap is full', async (protocol, body) => {
    const target = await start(protocol);
    await unread(target, body);

    await target.logged('stopped');
    expect(await target.ping()).toEqual({ status: 'Healthy' });
  });

  test('runs that wrote many small pieces are retained at the size of their text', async () => {
    const target = await start('http');
    for (let run = 0; run < 20; run++) {
      const { runId } = await target.post({ skill: 'tokens', prompt: '', wait: false });
      expect((await target.post({ runId, wait: true })).text.endsWith('99998 99999 ')).toBe(true);
    }
  });

  test('A2A does not send a large message back, unless history is asked for', async () => {
    const historyOf = async (configuration?: object) => {
      const message = { messageId: crypto.randomUUID(), role: 'ROLE_USER', parts: [{ text }] };
      return (await a2a.post({ jsonrpc: '2.0', id: 1, method: 'SendMessage', params: { message, configuration } }))
        .result.task.history;
    };

    expect(await historyOf()).toBeUndefined();
    expect(await historyOf({ historyLength: 1 })).toHaveLength(1);
  });
});
