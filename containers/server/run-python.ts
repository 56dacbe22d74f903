import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { resolve } from 'node:path';
import { relayLines } from '../core/child-output.js';
import type { Manifest } from '../shared/contract.js';
import { type PythonProgram, pythonCommand } from '../shared/python.js';

/** For the last output of a server that has exited, whose own children may hold the pipes open. */
const DRAIN_MS = 200;

/** Runs a Python server that has secrets as a child. It gets our signals, and we end as it does. */
export async function runPython(appDir: string, program: PythonProgram, manifest: Manifest) {
  const { command, args, env } = pythonCommand(appDir, program.entry, program.python, process.env);
  const output = Object.values(manifest.env).some(({ secret }) => secret) ? 'pipe' : 'inherit';
  const child = spawn(command, [...args, ...program.args], {
    cwd: resolve(appDir, program.cwd),
    env,
    stdio: ['ignore', output, output],
  });
  for (const name of ['stdout', 'stderr'] as const) {
    if (child[name]) relayLines(child[name], process[name]);
  }
  for (const signal of ['SIGTERM', 'SIGINT'] as const) process.on(signal, () => child.kill(signal));
  const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  process.exitCode = code ?? 128 + constants.signals[signal];
  setTimeout(() => process.exit(), DRAIN_MS).unref();
}
