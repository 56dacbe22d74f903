import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { fieldsOf, type JsonObject } from '../../shared/json.js';
import { type Connection, sendOnLoopback } from './child.js';

/**
 * Code takes many times longer on its first run. So while the child starts, `exchange` runs once against a listener of
 * our own, which sends what `answer` gives as an event. Nothing depends on how that ends.
 */
export async function warmUp(
  answer: (body: JsonObject) => unknown,
  exchange: (connection: Connection) => Promise<unknown>,
): Promise<void> {
  const life = new AbortController();
  async function reply(incoming: IncomingMessage, response: ServerResponse) {
    const event = answer(fieldsOf(await json(incoming).catch(() => {})));
    response.writeHead(event ? 200 : 202, { 'content-type': 'text/event-stream' });
    response.end(event ? `data: ${JSON.stringify(event)}\n\n` : undefined);
  }
  const server = createServer((incoming, response) => void reply(incoming, response));
  try {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const { port } = server.address() as AddressInfo;
    const origin = `http://127.0.0.1:${port}`;
    const send: Connection['send'] = (options, body) => sendOnLoopback({ ...options, port, agent: false }, body);
    await exchange({ origin, send, signal: life.signal, alive: true, ended: Promise.resolve(''), async close() {} });
  } catch {
    // The real call is only slower.
  } finally {
    life.abort();
    server.close().closeAllConnections();
  }
}
