import { join } from 'node:path';
import { afterAll } from 'vitest';
import { CONTRACTS, type Protocol } from '../../containers/contract.js';
import { bundleApp } from '../../lib/image/bundle.js';
import { loadProduct } from '../../lib/product/load.js';
import { boot } from '../../lib/verify/boot.js';
import { folder } from './project.js';

/** Bundles the product in `dir`, and gives the app's folder. */
export async function bundled(dir: string) {
  const app = join(folder(), 'app');
  await bundleApp(loadProduct(dir), app);
  return app;
}

export type Served = Awaited<ReturnType<ReturnType<typeof servers>>>;

/** Gives a function that starts an app. All that it started are stopped when the test file ends. */
export function servers() {
  const started: { stop(): Promise<void> }[] = [];
  afterAll(() => Promise.all(started.map((server) => server.stop())));

  return async (app: string, protocol: Protocol, env: Record<string, string | undefined> = {}) => {
    let stdout = '';
    const onOutput = (text: string, stream: string) => {
      if (stream === 'stdout') stdout += text;
    };
    const server = await boot(app, { protocol, env: { AGENT_STORE: 'memory', ...env }, onOutput });
    started.push(server);
    const endpoint = server.url + CONTRACTS[protocol].path;
    const send = (body: unknown, headers: Record<string, string> = {}, signal?: AbortSignal) =>
      fetch(endpoint, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...headers },
        body: typeof body === 'string' ? body : JSON.stringify(body),
        signal,
      });
    return {
      ...server,
      endpoint,
      send,
      post: async (body: unknown, headers?: Record<string, string>): Promise<any> => (await send(body, headers)).json(),
      ping: async (): Promise<any> => (await fetch(`${server.url}/ping`)).json(),
      /** The whole lines that it has logged so far. */
      logs: (): any[] =>
        stdout
          .split('\n')
          .slice(0, -1)
          .map((line) => JSON.parse(line)),
    };
  };
}
