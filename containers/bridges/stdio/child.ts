import { type ChildProcessByStdio, spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import {
  deserializeMessage,
  type JSONRPCMessage,
  serializeMessage,
  type Transport,
} from '@modelcontextprotocol/client';
import { exactMcpMessage } from '../../clients/integers.js';
import { relayLines } from '../../core/child-output.js';
import type { Program } from './program.js';

/** More than the platform lets a reply hold. */
const MAX_MESSAGE_LENGTH = 128 * 2 ** 20;
/** For the last output of a child that has exited, and for a child that should exit. */
const GRACE_MS = 500;

/**
 * One life of a server's process. The SDK's `StdioClientTransport` would not do: it notices a death only when the pipes
 * close, which a grandchild can put off for ever, and it does not say how the process ended.
 */
export class Child implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  /** Resolves with how it ended. */
  readonly ended: Promise<string>;
  readonly #process: ChildProcessByStdio<Writable, Readable, Readable>;
  #unfinishedLine = '';

  constructor({ command, args, cwd, env }: Program) {
    const child = spawn(command, args, { cwd, env, stdio: 'pipe' });
    this.#process = child;
    child.stdin.on('error', () => void this.close());
    child.stdout.setEncoding('utf8').on('data', (text: string) => this.#receive(text));
    child.stdout.on('close', () => void this.close());
    relayLines(child.stderr, process.stderr);
    child.on('exit', () => {
      for (const output of [child.stdout, child.stderr]) setTimeout(() => output.destroy(), GRACE_MS).unref();
    });
    this.ended = new Promise<string>((resolve) => {
      child.on('error', (error) => resolve(error.message));
      child.on('close', (code, signal) => resolve(signal ?? `exit code ${code}`));
    }).finally(() => this.onclose?.());
  }

  get alive(): boolean {
    return this.#process.stdin.writable;
  }

  async start(): Promise<void> {}

  /** The messages of one turn of the event loop share a system call. */
  async send(message: JSONRPCMessage): Promise<void> {
    const { stdin } = this.#process;
    if (!this.alive) return;
    if (!stdin.writableCorked) {
      stdin.cork();
      setImmediate(() => stdin.uncork());
    }
    stdin.write(serializeMessage(message));
  }

  /** Asks it to end, as MCP says, and then makes sure. */
  async close(): Promise<void> {
    this.#process.stdin.end();
    setTimeout(() => this.#process.kill(), GRACE_MS / 10).unref();
    setTimeout(() => this.#process.kill('SIGKILL'), GRACE_MS).unref();
    await this.ended;
  }

  /** The SDK's `ReadBuffer` would round a 64-bit integer. */
  #receive(text: string): void {
    const lines = text.split('\n');
    lines[0] = this.#unfinishedLine + lines[0];
    this.#unfinishedLine = lines.pop() ?? '';
    if (this.#unfinishedLine.length > MAX_MESSAGE_LENGTH) this.#process.stdout.destroy();
    for (const line of lines) {
      try {
        this.onmessage?.(deserializeMessage(exactMcpMessage(line)));
      } catch {
        // A line that is no message, such as a log entry.
      }
    }
  }
}
