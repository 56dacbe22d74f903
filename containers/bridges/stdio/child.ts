import { type ChildProcessByStdio, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { SkillError } from '../../agent/errors.js';
import { fieldsOf, isRecord, type JsonObject, parseJson } from '../../agent/json.js';
import { METHOD_NOT_FOUND, RpcError } from '../../agent/rpc.js';
import { onLines } from './lines.js';
import { PRELOAD_URL } from './preload.js';

export interface Program {
  readonly entry: string;
  readonly cwd: string;
  readonly args: readonly string[];
  readonly env: NodeJS.ProcessEnv;
}

/** Whoever a request is made for. */
export interface Requester {
  readonly signal?: AbortSignal;
  readonly onProgress?: (params: JsonObject) => void;
  /** Takes the params of an `elicitation/create`, and gives its result. */
  readonly elicit?: (params: JsonObject, name?: string) => Promise<JsonObject>;
}

interface Pending {
  readonly requester: Requester;
  readonly resolve: (result: JsonObject) => void;
  readonly reject: (error: unknown) => void;
}

/** For the last output of a child that has exited, and for a child that should exit. */
const GRACE_MS = 500;

/** One life of a server's process, and JSON-RPC with it. */
export class Child {
  /** Resolves, with how it ended, once nothing more can be asked of it. */
  readonly ended: Promise<string>;
  readonly #process: ChildProcessByStdio<Writable, Readable, null>;
  readonly #pending = new Map<unknown, Pending>();
  #lastId = 0;
  #unsent = '';
  #alive = true;
  /** Whether `during` has been right on every reply. A server with a work queue of its own can confuse it. */
  #traceable = true;
  /** Whether a call was cancelled, and so may be at work without being pending. */
  #abandoned = false;

  constructor({ entry, cwd, args, env }: Program) {
    const argv = ['--import', PRELOAD_URL, entry, ...args];
    const child = spawn(process.execPath, argv, { cwd, env, stdio: ['pipe', 'pipe', 'inherit'] });
    this.#process = child;
    onLines(child.stdout, (line) => this.#receive(line));
    child.stdin.on('error', () => this.stop());
    child.stdout.on('close', () => this.stop());
    // A grandchild may hold the pipe open.
    child.on('exit', () => setTimeout(() => child.stdout.destroy(), GRACE_MS).unref());
    this.ended = new Promise((resolve) => {
      child.on('error', (error) => resolve(error.message));
      child.on('close', (code, signal) => resolve(signal ?? `exit code ${code}`));
    });
    void this.ended.then(() => {
      this.#alive = false;
      for (const { reject } of this.#pending.values()) reject(stopped());
      this.#pending.clear();
    });
  }

  get alive(): boolean {
    return this.#alive && this.#process.exitCode === null && this.#process.signalCode === null;
  }

  request(method: string, params: JsonObject, requester: Requester = {}): Promise<JsonObject> {
    return new Promise((resolve, reject) => {
      const { signal, onProgress } = requester;
      signal?.throwIfAborted();
      if (!this.alive) throw stopped();
      const id = ++this.#lastId;
      this.#pending.set(id, { requester, resolve, reject });
      signal?.addEventListener('abort', () => {
        if (!this.#pending.delete(id)) return;
        this.#abandoned = true;
        this.notify('notifications/cancelled', { requestId: id });
        reject(signal.reason);
      });
      const sent = onProgress ? { ...params, _meta: { ...fieldsOf(params._meta), progressToken: id } } : params;
      // The preload looks for the id at the end.
      this.#send({ jsonrpc: '2.0', method, params: sent, id });
    });
  }

  notify(method: string, params?: JsonObject): void {
    this.#send({ jsonrpc: '2.0', method, params });
  }

  /** Asks it to end, as MCP says, and then makes sure. */
  stop(): void {
    this.#alive = false;
    this.#process.stdin.end();
    setTimeout(() => this.#process.kill(), GRACE_MS / 10).unref();
    setTimeout(() => this.#process.kill('SIGKILL'), GRACE_MS).unref();
  }

  /** The messages of one turn of the event loop share a system call. */
  #send(message: JsonObject): void {
    if (!this.#unsent) {
      setImmediate(() => {
        if (this.#process.stdin.writable) this.#process.stdin.write(this.#unsent);
        this.#unsent = '';
      });
    }
    this.#unsent += `${JSON.stringify(message)}\n`;
  }

  #receive(line: string): void {
    const message = messageIn(line);
    if (!message) {
      process.stderr.write(`${line}\n`);
      return;
    }
    const { id, method, during } = message;
    const params = fieldsOf(message.params);
    if (method === undefined) this.#settle(message);
    else if (id !== undefined) void this.#reply(id, this.#answer(method, params, during));
    else if (method === 'notifications/progress')
      this.#pending.get(params.progressToken)?.requester.onProgress?.(params);
  }

  #settle({ id, during, result, error }: JsonObject): void {
    if (during !== id) this.#traceable = false;
    const pending = this.#pending.get(id);
    this.#pending.delete(id);
    if (isRecord(error)) pending?.reject(new RpcError(Number(error.code), String(error.message), error.data));
    else pending?.resolve(fieldsOf(result));
  }

  async #answer(method: unknown, params: JsonObject, during: unknown): Promise<JsonObject> {
    if (method === 'ping') return {};
    if (method !== 'elicitation/create') throw new RpcError(METHOD_NOT_FOUND, 'Method not found.');
    const elicit = this.#askerOf(during)?.elicit;
    if (!elicit) throw new Error('The question was not asked: it cannot be tied to a call that is waiting.');
    return elicit(params);
  }

  /** A question that could be another caller's is put to nobody. */
  #askerOf(during: unknown): Requester | undefined {
    if (this.#traceable) return this.#pending.get(during)?.requester;
    const [only] = this.#pending.values();
    return this.#pending.size === 1 && !this.#abandoned ? only?.requester : undefined;
  }

  async #reply(id: unknown, answer: Promise<JsonObject>): Promise<void> {
    try {
      this.#send({ id, jsonrpc: '2.0', result: await answer });
    } catch (error) {
      const { code, message } = fieldsOf(error);
      this.#send({ id, jsonrpc: '2.0', error: { code: typeof code === 'number' ? code : -32603, message } });
    }
  }
}

function stopped(): SkillError {
  return new SkillError('The server stopped before it answered. It starts again at the next call.', {
    code: 'interrupted',
  });
}

/** Stray output with no line break leaves the next message partway along a line. */
function messageIn(line: string): JsonObject | undefined {
  const parsed = parseJson(line) ?? parseJson(line.slice(Math.max(0, line.search(/{"(jsonrpc|result|id|method)":/))));
  return isRecord(parsed) && parsed.jsonrpc === '2.0' ? parsed : undefined;
}
