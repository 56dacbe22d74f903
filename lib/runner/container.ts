import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { onExit } from 'signal-exit';
import { ENV } from '../../containers/shared/contract.js';
import { CONTRACTS, PING_PATH, type Protocol } from '../../containers/shared/protocols.js';
import type { Variables } from '../../containers/shared/variables.js';
import { BootError, isAllInterfaces, type ListenAddress, OTHER_PORT_GRACE_MS, START_TIMEOUT_MS } from './boot.js';
import { type ChildOptions, startChild, withOutput } from './child.js';
import { type Engine, PLATFORM } from './engine.js';
import { PROBE_TIMEOUT_MS, type RunningServer, type ServerProcess } from './runner.js';

const POLL_MS = 250;
const IS_EMULATED = process.arch !== 'arm64';
const SLOWDOWN = IS_EMULATED ? 4 : 1;
/** The first that Linux picks for a listener that asks for any. */
const FIRST_FREE_PORT = 32768;

/** Runs `image` with the contract's port published on loopback. */
export function containerRunner(engine: Engine, image: string, onOutput?: ChildOptions['onOutput']) {
  return async (protocol: Protocol, given: Variables): Promise<RunningServer & { launch: ServerProcess }> => {
    const variables = { ...given, [ENV.protocol]: protocol };
    const { port } = CONTRACTS[protocol];
    const name = `hireable-${randomUUID()}`;
    const published = `127.0.0.1:${await freePort()}`;
    const url = `http://${published}`;

    // The values go by name, so that no secret shows in the list of processes.
    const names = Object.keys(variables).flatMap((variable) => ['--env', variable]);
    const settings = [...PLATFORM, '--publish', `${published}:${port}`, ...names];
    const args = ['run', '--rm', '--pull', 'never', '--name', name, ...settings, image];
    const startedAt = performance.now();
    const child = startChild(engine.command, args, { env: { ...process.env, ...variables }, onOutput });
    const removal = ['rm', '--force', name];
    const forget = onExit(() => void engine.query(...removal));
    const stop = async () => {
      await engine.queryAsync(...removal);
      forget();
      await child.stop();
    };

    let otherPortDeadline = Number.POSITIVE_INFINITY;
    for (;;) {
      const how = await Promise.race([child.ended, delay(POLL_MS)]);
      const waitedMs = performance.now() - startedAt;
      if (how || waitedMs > START_TIMEOUT_MS * SLOWDOWN) {
        await stop();
        const what = how ? `${how} before it answered` : `did not answer within ${Math.floor(waitedMs / 1000)} s`;
        throw new BootError(withOutput(`The container ${what}`, child.output()));
      }
      // A published port takes connections before anything listens behind it, so only a reply shows that it is up.
      const answers = await answersPing(url);
      const table = await engine.queryAsync('exec', name, 'sh', '-c', 'cat /proc/net/tcp*');
      const listeners = table === undefined ? undefined : listenersIn(table);
      const isOnContract = listeners?.some((listener) => listener.port === port && isAllInterfaces(listener.host));
      const isMisplaced = listeners?.some((listener) => listener.port === port || listener.port === Number(given.PORT));
      // A private listener, such as the one on which ours waits for a child, is not the server's.
      if (listeners?.some((listener) => isAllInterfaces(listener.host) || listener.port < FIRST_FREE_PORT))
        otherPortDeadline = Math.min(otherPortDeadline, waitedMs + OTHER_PORT_GRACE_MS * SLOWDOWN);
      // A server that listens where it cannot be reached is handed over too, for the rules to say so.
      if (answers || (!isOnContract && (isMisplaced || waitedMs > otherPortDeadline))) {
        const launch = { ...child, listeners, startMs: IS_EMULATED ? undefined : waitedMs };
        return { url, launch, stop, timeoutMs: PROBE_TIMEOUT_MS * SLOWDOWN };
      }
    }
  };
}

/** With any status. */
async function answersPing(url: string): Promise<boolean> {
  const reply = await fetch(url + PING_PATH, { signal: AbortSignal.timeout(1000), redirect: 'manual' }).catch(() => {});
  await reply?.body?.cancel().catch(() => {});
  return reply !== undefined;
}

/** Reads the kernel's table of sockets, in which state 0A is LISTEN. */
export function listenersIn(table: string): ListenAddress[] {
  return [...table.matchAll(/^ *\d+: ([0-9A-F]+):([0-9A-F]{4}) \S+ 0A /gm)].map(([, address = '', port = '']) => {
    const bytes = Buffer.from(address, 'hex').swap32();
    const ipv6 = () => new URL(`http://[${bytes.toString('hex').replace(/.{4}(?!$)/g, '$&:')}]`).hostname.slice(1, -1);
    return { host: bytes.length === 4 ? bytes.join('.') : ipv6(), port: Number.parseInt(port, 16) };
  });
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
