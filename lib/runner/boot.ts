import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { ENV } from '../../containers/shared/contract.js';
import { CONTRACTS, type Protocol } from '../../containers/shared/protocols.js';
import { localPython, PYTHON_PATHS, starterArguments } from '../../containers/shared/python.js';
import { workingCopyOf } from '../build/working-copy.js';
import { APP_DIR } from '../oci/settings.js';
import { HireableError } from '../util/errors.js';
import { builtFile } from '../util/paths.js';
import { type ChildOptions, startChild, withOutput } from './child.js';

/** AgentCore gives up on a container that has not started by then. */
export const START_TIMEOUT_MS = 30_000;

/** How long an app that has opened some other port is given to open the contract's too. */
export const OTHER_PORT_GRACE_MS = 4000;

export interface BootOptions extends Pick<ChildOptions, 'onOutput'> {
  readonly protocol: Protocol;
  /** The app's whole environment: nothing is inherited. */
  readonly env: NodeJS.ProcessEnv;
  /** The loopback port that stands in for the contract's. Default: a free one. */
  readonly port?: number;
  readonly timeoutMs?: number;
  /** The loopback port on which a debugger may attach, or 0 for a free one. */
  readonly inspectPort?: number;
}

/** An address that a server asked to listen on. */
export interface ListenAddress {
  readonly host: string;
  readonly port: number;
}

export function isAllInterfaces(host: string): boolean {
  return ['0.0.0.0', '::', '::0'].includes(host);
}

export class BootError extends HireableError {
  override name = 'BootError';
}

/** Starts a copy of the app in `dir` on loopback and waits until it listens. It is killed when this process ends. */
export async function boot(dir: string, options: BootOptions) {
  const { protocol, env, port = 0, timeoutMs = START_TIMEOUT_MS, inspectPort, onOutput } = options;
  const contractPort = CONTRACTS[protocol].port;
  const copy = workingCopyOf(dir);
  const control = createServer().listen(0, '127.0.0.1');
  await once(control, 'listening');

  const startedAt = performance.now();
  const flags = inspectPort === undefined ? [] : [`--inspect=127.0.0.1:${inspectPort}`];
  const python = starterIn(copy.dir, env);
  const starter = python ? [...starterArguments(copy.dir), process.execPath] : [];
  const child = startChild(python?.command ?? process.execPath, [...starter, ...flags, copy.dir], {
    cwd: copy.dir,
    onOutput,
    env: {
      ...(python?.env ?? env),
      [ENV.protocol]: protocol,
      HIREABLE_BOOT: JSON.stringify({ control: (control.address() as AddressInfo).port, contractPort, port }),
      // Unlike a flag, this reaches the Node processes that the app starts.
      NODE_OPTIONS: `--require ${JSON.stringify(builtFile('containers/shared/listen-preload.cjs'))} ${env.NODE_OPTIONS ?? ''}`,
    },
  });
  // Each start has a copy of its own, whose path would make one crash look like several.
  const output = () => child.output().replaceAll(copy.dir, APP_DIR);
  const connections = new Set<Socket>();
  void child.ended.then(() => {
    copy.release();
    control.close();
    for (const socket of connections) socket.destroy();
  });

  const listeners: (ListenAddress & { boundPort: number })[] = [];
  const timers: NodeJS.Timeout[] = [];
  try {
    const boundPort = await new Promise<number>((resolve, reject) => {
      const fail = (what: string) => reject(new BootError(withOutput(`The server ${what}`, output())));
      const record = (line: string) => {
        const listener: (typeof listeners)[number] = JSON.parse(line);
        // The workers of a cluster share one listener.
        if (listeners.some(({ boundPort }) => boundPort === listener.boundPort)) return;
        listeners.push(listener);
        if (listener.port === contractPort || listener.port === Number(env.PORT)) resolve(listener.boundPort);
        else timers.push(setTimeout(resolve, Math.min(OTHER_PORT_GRACE_MS, timeoutMs / 2), listener.boundPort).unref());
      };
      control.on('connection', (socket) => {
        connections.add(socket.on('close', () => connections.delete(socket)));
        // Anything on this machine may connect, so what is not a report is ignored.
        createInterface(socket)
          .on('line', (line) => line.startsWith('{"host"') && record(line))
          .on('error', () => {});
      });
      timers.push(setTimeout(fail, timeoutMs, `did not listen within ${timeoutMs / 1000} s`));
      void child.ended.then((how) => fail(`${how} before it listened`));
    });
    // Node carries on without a debugger.
    if (/^Starting inspector on \S+ failed/.test(output()))
      throw new BootError(`Port ${inspectPort} is in use. Pick another with --inspect-port.`);
    const startMs = performance.now() - startedAt;
    return { ...child, output, url: `http://127.0.0.1:${boundPort}`, listeners, startMs };
  } catch (error) {
    await child.stop();
    throw error;
  } finally {
    timers.forEach(clearTimeout);
  }
}

/** The Python that starts the app, if Python starts its image. On Windows no process can become another. */
function starterIn(dir: string, env: NodeJS.ProcessEnv) {
  return process.platform !== 'win32' && existsSync(join(dir, PYTHON_PATHS.starter))
    ? localPython(dir, env)
    : undefined;
}
