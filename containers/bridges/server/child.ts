import { type ChildProcess, spawn } from 'node:child_process';
import { addAbortListener, once, setMaxListeners } from 'node:events';
import { Agent, type IncomingMessage, type RequestOptions, request } from 'node:http';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { relayLines } from '../../core/child-output.js';
import { SetupError } from '../../core/errors.js';
import { fieldsOf, parseJson } from '../../shared/json.js';
import { PING_PATH } from '../../shared/protocols.js';
import type { Program } from '../stdio/program.js';
import { interrupted } from '../stdio/supervisor.js';

const LOOPBACK = '127.0.0.1';
const START_MS = 60_000;
/** How long a server that has opened some other port is given to open its own too. */
const OTHER_PORT_MS = 20_000;
const PING_MS = 2000;
/** For a child that should exit, and for the last output of one that has. */
const GRACE_MS = 1000;
/** Servers close an idle connection after as little as 2 s, which would fail a call that is sent at that moment. */
const IDLE_CONNECTION_MS = 1500;

/** What AgentCore tells a server, and what its SDKs read. */
const PLATFORM = /^((OTEL|AGENTCORE|BEDROCK)_\w+|AGENT_OBSERVABILITY_ENABLED|DOCKER_CONTAINER)$/;

interface Contract {
  /** The port that the server asks for. */
  readonly port: number;
  readonly hasPing: boolean;
}

/** `fetch` would take most of the millisecond that standing in front may add to a call. */
export function sendOnLoopback(options: RequestOptions, body?: string): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const outgoing = request({ ...options, host: LOOPBACK }, resolve).on('error', reject);
    // An abort that meets a whole but unread reply fails the socket after Node has stopped listening to it.
    outgoing.once('socket', (socket) => outgoing.reusedSocket || socket.on('error', () => {})).end(body);
  });
}

/** What a client needs of a child. */
export type Connection = Pick<ChildServer, 'origin' | 'send' | 'signal' | 'alive' | 'ended' | 'close'>;

/** One life of a server's process. A preload gives it a free loopback port in place of the one that it asks for. */
export class ChildServer {
  static readonly #running = new Set<ChildServer>();

  /** Resolves with how it ended. */
  readonly ended: Promise<string>;
  readonly #life = new AbortController();
  readonly #process: ChildProcess;
  readonly #hasPing: boolean;
  readonly #agent = new Agent({ keepAlive: true, timeout: IDLE_CONNECTION_MS });
  #port = 0;

  private constructor({ command, args, cwd, env }: Program, { port, hasPing }: Contract, control: Server) {
    const child = spawn(command, args, {
      cwd,
      stdio: ['ignore', 'pipe', 'pipe'],
      env: {
        ...Object.fromEntries(Object.entries(process.env).filter(([name]) => PLATFORM.test(name))),
        ...env,
        PORT: String(port),
        HIREABLE_BOOT: JSON.stringify({
          control: (control.address() as AddressInfo).port,
          contractPort: port,
          port: 0,
        }),
        NODE_OPTIONS: `--require ${JSON.stringify(require.resolve('../../shared/listen-preload.cjs'))} ${env.NODE_OPTIONS ?? ''}`,
      },
    });
    this.#process = child;
    this.#hasPing = hasPing;
    setMaxListeners(0, this.signal);
    ChildServer.#running.add(this);
    for (const output of [child.stdout, child.stderr]) {
      relayLines(output, process.stderr);
      child.on('exit', () => setTimeout(() => output.destroy(), GRACE_MS).unref());
    }
    child.on('exit', () => this.#end()).on('error', () => this.#end());
    this.ended = new Promise((resolve) => {
      child.on('error', (error) => resolve(error.message));
      child.on('close', (code, signal) => resolve(signal ?? `exit code ${code}`));
    });
  }

  /** Resolves once it listens. */
  static async start(program: Program, contract: Contract, signal: AbortSignal): Promise<ChildServer> {
    signal.throwIfAborted();
    const control = createServer().listen(0, LOOPBACK);
    await once(control, 'listening');
    const child = new ChildServer(program, contract, control);
    addAbortListener(child.signal, () => control.close());

    const listening = new Promise<string | undefined>((resolve) => {
      control.on('connection', (socket) => {
        // Each of the server's processes ends when its connection does, so none outlives it, or us.
        const listener = addAbortListener(child.signal, () => socket.destroy());
        socket.on('close', () => listener[Symbol.dispose]());
        const hear = (line: string) => {
          const { port, boundPort } = fieldsOf(parseJson(line));
          if (port === contract.port) {
            child.#port ||= Number(boundPort);
            resolve(undefined);
          } else if (port !== undefined) {
            const fault = `listens on port ${Number(port)}, not ${contract.port}. If that is its port, add env: { PORT: { value: ${Number(port)} } }`;
            setTimeout(resolve, OTHER_PORT_MS, fault).unref();
          }
        };
        createInterface(socket)
          .on('line', hear)
          .on('error', () => {});
      });
    });
    const late = () => `did not listen on port ${contract.port} within ${START_MS / 1000} s`;
    const fault = await Promise.race([
      listening,
      child.ended.then((how) => `ended (${how}) before it listened. Check that env declares the variables it needs`),
      sleep(START_MS, undefined, { signal: AbortSignal.any([signal]), ref: false }).then(late, late),
    ]);
    if (!fault) return child;
    await child.#stop();
    throw new SetupError(`The server ${fault}.`);
  }

  static async anyBusy(): Promise<boolean> {
    return (await Promise.all([...ChildServer.#running].map((child) => child.#isBusy()))).includes(true);
  }

  /** Busy or not. */
  static async stopAll(): Promise<void> {
    await Promise.all([...ChildServer.#running].map((child) => child.#stop()));
  }

  get origin(): string {
    return `http://${LOOPBACK}:${this.#port}`;
  }

  /** Aborts when the process ends, with the error for its callers. */
  get signal(): AbortSignal {
    return this.#life.signal;
  }

  get alive(): boolean {
    return !this.signal.aborted;
  }

  send(options: RequestOptions, body?: string): Promise<IncomingMessage> {
    return sendOnLoopback({ ...options, port: this.#port, agent: this.#agent }, body);
  }

  /** Stops it once it has no work of its own left, as AgentCore would. */
  async close(): Promise<void> {
    while (await this.#isBusy()) await Promise.race([sleep(PING_MS), this.ended]);
    await this.#stop();
  }

  async #isBusy(): Promise<boolean> {
    if (!this.#hasPing || !this.#port || !this.alive) return false;
    const reply = this.send({ path: PING_PATH, signal: AbortSignal.timeout(PING_MS) }).then(json);
    return fieldsOf(await reply.catch(() => {})).status === 'HealthyBusy';
  }

  async #stop(): Promise<void> {
    this.#process.kill();
    setTimeout(() => this.#process.kill('SIGKILL'), GRACE_MS).unref();
    await this.ended;
  }

  #end(): void {
    ChildServer.#running.delete(this);
    this.#life.abort(interrupted());
    this.#agent.destroy();
  }
}
